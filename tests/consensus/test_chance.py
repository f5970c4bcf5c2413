"""The default clusterer tells groups from the lumps of a shapeless cloud."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from skdreval._consensus.chance import deepest_valley, intrinsic_dimension
from skdreval._geometry import GEOMETRIES
from tests.chance_rates import labels, plain_labels


@given(st.integers(0, 2**32 - 1), st.integers(4, 30), st.integers(1, 3))
def test_the_deepest_valley_is_that_found_by_draining_a_flood(seed, n, n_links):
    rng = np.random.default_rng(seed)
    heights = rng.integers(0, 12, n).astype(float)
    links = np.array([rng.choice(np.delete(np.arange(n), row), n_links, replace=False) for row in range(n)])
    joined = np.zeros((n, n), bool)
    joined[np.arange(n)[:, None], links] = True
    passes = np.full(n, -np.inf)
    for level in np.unique(heights):
        dry = heights >= level
        islands = connected_components(joined & dry & dry[:, None], directed=False)[1]
        passes[islands == islands[heights.argmax()]] = level
    assert deepest_valley(heights, links) == (heights - passes).max()


@pytest.mark.parametrize("replicates", [1, 3])
@pytest.mark.parametrize("d", [1, 2, 4])
def test_the_dimension_of_a_sphere_in_fifty_columns(d, replicates):
    rng = np.random.default_rng(d)
    sphere = normalize(rng.normal(size=(2000, d + 1)))
    X = np.repeat(sphere, replicates, axis=0) @ np.linalg.qr(rng.normal(size=(50, d + 1)))[0].T
    distances = NearestNeighbors(n_neighbors=39).fit(X + rng.normal(0, 1e-6, X.shape)).kneighbors()[0]
    assert intrinsic_dimension(distances) == pytest.approx(d, rel=0.15)


@pytest.mark.parametrize("geometry", GEOMETRIES)
@pytest.mark.parametrize("d", [2, 3])
def test_a_thin_cloud_is_all_noise_until_it_is_pulled_apart(d, geometry):
    X = np.random.default_rng(d).normal(size=(400, d))
    assert plain_labels(X, geometry).max() > 0
    with pytest.warns(UserWarning, match="one cloud"):
        assert set(labels(X, geometry)) == {-1}
    X[::2, 0] += 7
    assert adjusted_rand_score(np.arange(400) % 2, labels(X, geometry)) > 0.85


@pytest.mark.parametrize(
    ("X", "y"),
    [
        make_blobs(150, random_state=0),
        make_moons(150, noise=0.05, random_state=0),
        make_circles(400, noise=0.04, factor=0.5, random_state=0),
    ],
)
def test_shapes_that_nearly_touch_survive(X, y):
    assert adjusted_rand_score(y, labels(X)) > 0.7
