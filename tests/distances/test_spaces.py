from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances

from skdreval._distances import kernels, neighbors
from skdreval._distances.inputs import METRICS, data_space, embedding_space
from skdreval._distances.neighbors import nearest_rows
from skdreval._distances.smallest import Smallest
from skdreval._geometry import GEOMETRIES
from tests import oracles

seeds = st.integers(0, 2**31)


def all_distances(space):
    return space.distances(np.arange(space.n))


@pytest.mark.filterwarnings("ignore:Data was converted to boolean")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", sorted(set(METRICS) - {"precomputed", "haversine", "hellinger"}))
def test_metrics_equal_scikit_learn(metric, form):
    rng = np.random.default_rng(0)
    X = rng.random((37, 9)) * (rng.random((37, 9)) < 0.6)
    expected = pairwise_distances(X, metric=metric)
    np.fill_diagonal(expected, 0)
    np.testing.assert_allclose(all_distances(data_space(form(X), metric)), expected, atol=1e-9)


@given(st.sampled_from(["correlation", "cosine", "manhattan", "jaccard", "dice"]), seeds)
def test_sparse_rows_that_are_empty_full_constant_or_copies(metric, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(20, 12)) * (rng.random((20, 12)) < rng.random((20, 1)))
    X[0] = 0
    X[1] = 0
    X[2] = 7
    X[3] = 1e6 + rng.normal(size=12)
    X[4] = X[5]
    ours = data_space(sparse.csr_array(X), metric)
    expected = data_space(X, metric)
    np.testing.assert_allclose(all_distances(ours), all_distances(expected), atol=1e-9, rtol=1e-9)
    np.testing.assert_array_equal(ours.keys_from(X[:6]), ours.keys(np.arange(6)))
    assert all_distances(ours)[4, 5] == 0


@given(st.integers(1, 40), st.integers(1, 9) | st.sampled_from([2047, 2048, 2049, 4500]), seeds)
def test_every_shape_of_block(n, d, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    rows = rng.integers(n, size=rng.integers(1, 12))
    np.testing.assert_allclose(data_space(X, "euclidean").distances(rows), cdist(X[rows], X), rtol=1e-10)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_tight_groups_far_apart_in_any_unit(form, unit):
    X = np.random.default_rng(0).normal(size=(40, 3)) * 1e-3 + np.repeat([[1e8], [-1e8]], 20, axis=0)
    unit = 2.0 ** round(np.log2(unit))
    np.testing.assert_allclose(
        all_distances(data_space(form(X * unit), "euclidean")) / unit, cdist(X, X), rtol=1e-10
    )


@pytest.mark.parametrize("name", oracles.GEOMETRIES)
def test_geodesics_equal_the_textbook_and_umap(name):
    from umap.distances import named_distances_with_gradients

    Y = np.random.default_rng(0).normal(size=(50, 2)) * 20
    distances = all_distances(embedding_space(Y, GEOMETRIES[name]))
    np.testing.assert_allclose(distances, oracles.geodesics(Y, name), atol=1e-9)
    np.testing.assert_allclose(distances, GEOMETRIES[name].distance(Y[:, None], Y), atol=1e-9)
    np.testing.assert_allclose(
        distances[0, 1:], [named_distances_with_gradients[name](Y[0], y)[0] for y in Y[1:]], 1e-6
    )


@pytest.mark.parametrize(("name", "radius"), [("haversine", 1.0), ("hyperboloid", 1e4)])
def test_close_points_do_not_cancel(name, radius):
    step = (radius + 1e-9 * radius) - radius
    expected = step if name == "haversine" else step / np.hypot(1, radius)
    found = GEOMETRIES[name].distance(np.array([radius, 0]), np.array([radius + step, 0]))
    assert found == pytest.approx(expected, abs=1e-15 * radius)  # What the last digit of a coordinate is worth.


@given(st.sampled_from(oracles.GEOMETRIES), seeds)
def test_the_mean_of_two_points_is_their_midpoint(name, seed):
    geometry = GEOMETRIES[name]
    Y = np.random.default_rng(seed).normal(size=(2, 2)) * 5
    middle = geometry.mean(Y, np.array([0.5, 0.5]))
    np.testing.assert_allclose(geometry.distance(Y, middle), geometry.distance(*Y) / 2, rtol=1e-8)


@given(
    st.integers(1, 900), st.integers(1, 300), st.sampled_from([3, 10**9]), st.sampled_from([7, 200, 900]), seeds
)
def test_smallest_equals_a_stable_sort(n, k, levels, width, seed):
    keys, ties = np.random.default_rng(seed).integers(levels, size=(2, 5, n)).astype(float)
    keys[0] = np.sort(keys[0])
    keys[1] = -np.sort(-keys[1])
    keys[2, ::2] = np.inf
    k = min(k, n)
    plain = Smallest(5, k)
    tied = Smallest(5, k)
    for first in range(0, n, width):
        tile, tile_ties = (part[:, first : first + width].copy() for part in (keys, ties))
        plain.add(tile, first_column=first)
        tied.add(tile, tile_ties, first)
    np.testing.assert_equal(plain.finish(), (np.argsort(keys, kind="stable")[:, :k], np.sort(keys)[:, :k]))
    np.testing.assert_array_equal(tied.finish()[0], np.lexsort((ties, keys))[:, :k])


def test_smallest_gives_no_column_that_does_not_exist():
    with pytest.raises(ValueError, match="overflow"):
        Smallest(1, 2).add(np.array([[0, np.nan, np.nan]])).finish()


def test_a_row_comes_before_its_copies():
    indices, distances = nearest_rows(data_space(np.repeat(np.eye(2), 5, axis=0), "euclidean"), 3)
    np.testing.assert_array_equal(indices[:, 0], np.arange(10))
    assert not distances.any()


@given(st.integers(2, 150), st.sampled_from(["euclidean", "cosine"]), seeds)
def test_a_search_in_tiles_finds_the_same_neighbors_among_ties(n, metric, seed):
    rng = np.random.default_rng(seed)
    space = data_space(rng.integers(3, size=(n, 3)) * 1.0, metric)
    queries = rng.random((9, 3))
    k = min(n, 20)
    expected = neighbors.nearest_rows(space, k), neighbors.nearest_to(space, queries, k)
    with mock.patch.multiple(neighbors, _MOST_ROWS_UNTILED=0, _TILE_WIDTH=32):
        np.testing.assert_equal(
            (neighbors.nearest_rows(space, k), neighbors.nearest_to(space, queries, k)), expected
        )


@pytest.mark.parametrize(("n", "d"), [(1, 3), (37, 2), (41, 4100)])
def test_keys_are_the_same_with_and_without_avx512(n, d):
    X = np.random.default_rng(0).normal(size=(n, d))
    found = []
    for width in 8, 16:
        with mock.patch.object(kernels, "PANEL", width):
            found.append(data_space(X, "sqeuclidean").distances(np.arange(n)))
    np.testing.assert_array_equal(*found)
    np.testing.assert_allclose(found[0], cdist(X, X, "sqeuclidean"), rtol=1e-10)
