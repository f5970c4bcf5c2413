import numpy as np
import pytest
from hdbscan.validity import validity_index
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs, make_moons

from skdreval.metrics import dbcv_score, silhouette_score
from tests import oracles


def in_our_order(X, y):
    order = np.lexsort(X.T)
    return X[order], y[order]


@given(st.integers(20, 120), st.integers(1, 8), st.booleans(), st.integers(0, 2**31))
def test_it_equals_hdbscans_index(n, d, has_noise, seed):
    X, y = in_our_order(*make_blobs(n, d, cluster_std=1.5, random_state=seed))
    if has_noise:
        y[:3] = -1
    assert dbcv_score(X, X, y) == pytest.approx(validity_index(X, y), abs=1e-6)


@pytest.mark.parametrize("geometry", oracles.GEOMETRIES)
def test_it_takes_geodesics(geometry):
    X, y = in_our_order(*make_blobs(90, centers=[[1, -3], [1, 3], [2, 0]], cluster_std=0.1, random_state=0))
    distances = oracles.geodesics(X, geometry)
    np.fill_diagonal(distances, 0)
    expected = validity_index(distances, y, metric="precomputed", d=2)
    assert dbcv_score(X, X, y, output_metric=geometry) == pytest.approx(expected, abs=1e-6)


def test_it_prefers_the_true_shapes_where_the_silhouette_does_not():
    X, y = make_moons(300, noise=0.04, random_state=0)
    halves = X[:, 0] > 0.5
    assert dbcv_score(X, X, y) > 0 > dbcv_score(X, X, halves)
    assert silhouette_score(X, X, y) < silhouette_score(X, X, halves)


@pytest.mark.parametrize("d", [2, 400])
def test_units_and_row_order_do_not_matter(d):
    X, y = make_blobs(120, d, cluster_std=0.5, random_state=1)
    expected = dbcv_score(X, X, y)
    assert 0.5 < expected < 1
    for unit in 1e-10, 1e10:
        assert dbcv_score(X[::-1], X[::-1] * unit, y[::-1]) == pytest.approx(expected)


def test_noise_and_lone_rows_score_0_and_missing_labels_are_left_out():
    X, y = make_blobs(100, cluster_std=0.3, random_state=0)
    hidden = np.arange(100) < 20
    rest = dbcv_score(X[20:], X[20:], y[20:])
    for labels in np.where(hidden, -1, y), np.where(hidden, -1, y).astype(str), np.where(hidden, np.r_[3:103], y):
        assert dbcv_score(X, X, labels) == pytest.approx(0.8 * rest)
    with pytest.warns(UserWarning, match="20 rows have no label"):
        assert dbcv_score(X, X, np.where(hidden, np.nan, y)) == rest


def test_classes_of_copies():
    X = np.repeat([[0.0, 0], [1, 1], [1, 1]], 10, axis=0)
    assert dbcv_score(X, X, np.repeat([0, 1, 1], 10)) == 1
    assert dbcv_score(X, X, np.repeat([0, 1, 2], 10)) == pytest.approx(1 / 3)
