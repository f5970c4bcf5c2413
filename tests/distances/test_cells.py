"""The approximate search through cells, dense and sparse, and the weights of the graph."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise_distances
from threadpoolctl import threadpool_limits

from skdreval._distances import approximate
from skdreval._distances.approximate import approximate_neighbors, approximation_pays
from skdreval._distances.cell_rows import DenseRows
from skdreval._distances.cells import Cells
from skdreval._distances.inputs import data_space
from skdreval._distances.neighbors import Neighbors
from skdreval._umap.graph import first_copies, fuzzy_graph
from tests.speed.counts import sparse_counts

COUNTS = sparse_counts(3000, 2000, length=60)[0].astype(np.float64)
CHECKED = np.arange(0, 3000, 5)


@pytest.fixture
def no_exact_search(monkeypatch):
    monkeypatch.delattr(approximate, "nearest_rows")


def assert_true_and_near(found, distances):
    """`distances` are those of the checked rows to all rows."""
    k = found.indices.shape[1]
    listed = np.take_along_axis(distances, found.indices[CHECKED], axis=1)
    np.testing.assert_allclose(found.distances[CHECKED], listed, rtol=1e-7, atol=1e-7 * np.median(listed))
    assert (listed[:, 1:] <= np.sort(distances)[:, k - 1 : k] * (1 + 1e-9)).mean() > 0.95
    assert (np.diff(np.sort(found.indices)) > 0).all()
    assert (found.indices[:, 0] == np.arange(len(found.indices))).all()


def count_distances(metric):
    if metric in ("cosine", "euclidean"):
        return pairwise_distances(COUNTS[CHECKED], COUNTS, metric=metric)
    X = COUNTS.toarray()
    if metric == "correlation":
        return 1 - np.corrcoef(X)[CHECKED]
    if metric == "hellinger":
        roots = np.sqrt(X / X.sum(axis=1, keepdims=True))
        return np.sqrt(np.maximum(1 - roots[CHECKED] @ roots.T, 0))
    present = (X > 0).astype(float)
    shared = present[CHECKED] @ present.T
    sizes = present.sum(axis=1)
    return 1 - shared / (sizes[CHECKED, None] + sizes - shared)


@pytest.mark.usefixtures("no_exact_search")
@pytest.mark.parametrize("metric", ["cosine", "euclidean", "correlation", "jaccard", "hellinger"])
def test_sparse_neighbors_are_near_and_the_same_in_any_order(metric):
    found = approximate_neighbors(data_space(COUNTS, metric), 15)
    assert_true_and_near(found, count_distances(metric))
    order = np.random.default_rng(0).permutation(3000)
    again = approximate_neighbors(data_space(COUNTS[order], metric), 15)
    np.testing.assert_array_equal(order[again.indices], found.indices[order])


@pytest.mark.usefixtures("no_exact_search")
def test_sparse_copies_empty_rows_and_strangers():
    stranger = sparse.csr_array(([1.0], ([0], [2000])), (1, 2001))
    rows = sparse.vstack([COUNTS[:1000], COUNTS[np.zeros(1500, int)], sparse.csr_array((30, 2000))])
    X = sparse.vstack([sparse.hstack([rows, sparse.csr_array((2530, 1))]), stranger], "csr")
    found = approximate_neighbors(data_space(X, "cosine"), 5)
    assert first_copies(found).tolist() == [*range(1000), *[0] * 1500, *range(2500, 2531)]
    assert np.isinf(found.distances[2500:, 1:]).all()


def test_sparse_rows_that_single_precision_blurs_are_searched_exactly():
    X = sparse.hstack([COUNTS[:500], np.full((500, 1), 1e6)], "csr")
    found = approximate_neighbors(data_space(X, "euclidean"), 15)
    np.testing.assert_allclose(found.distances, np.sort(pairwise_distances(COUNTS[:500]))[:, :15])


@pytest.mark.usefixtures("no_exact_search")
@pytest.mark.parametrize(("d", "k", "unit"), [(1, 2, 1), (2, 15, 1e-200), (30, 60, 1e200), (200, 15, 1)])
def test_dense_neighbors_of_any_width_and_unit(d, k, unit):
    X = make_blobs(3000, d, centers=5, random_state=0)[0]
    found = approximate_neighbors(data_space(X * unit, "euclidean"), k)
    assert_true_and_near(Neighbors(found.indices, found.distances / unit), cdist(X[CHECKED], X))


@pytest.mark.usefixtures("no_exact_search")
def test_small_groups_on_the_borders_of_cells_stay_whole():
    X, groups = make_blobs(12_000, 10, centers=300, cluster_std=0.3, random_state=0)
    graph = fuzzy_graph(approximate_neighbors(data_space(X, "euclidean"), 15))
    count, components = connected_components(graph)
    assert count == len(set(zip(groups, components, strict=True))) == 300


@pytest.mark.parametrize("X", [make_blobs(6000, 20, random_state=0)[0], sparse_counts(6000, 500, length=20)[0]])
def test_the_number_of_threads_changes_nothing(X):
    results = []
    for n_threads in 1, 3:
        with threadpool_limits(n_threads):
            results.append(approximate_neighbors(data_space(X, "cosine"), 10))
    np.testing.assert_array_equal(*results)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(2, 2500), st.integers(1, 12), st.integers(1, 40), st.booleans(), st.integers(0, 100))
def test_a_limit_of_one_is_exact(n, d, k, has_ties, seed):
    X = np.random.default_rng(seed).normal(size=(n, d))
    if has_ties:
        X = X.round()
    k = min(k, n - 1)
    lists = Cells(DenseRows(X), k).search(1.0)
    distances = cdist(X, X)
    np.fill_diagonal(distances, np.inf)
    np.testing.assert_allclose(np.take_along_axis(distances, lists, axis=1), np.sort(distances)[:, :k])


def test_only_large_data_under_some_metrics_are_approximated():
    X = np.zeros((30_000, 50))
    assert approximation_pays(data_space(X, "cosine"), 15)
    assert approximation_pays(data_space(sparse.csr_array(X), "cosine"), 15)
    assert not approximation_pays(data_space(X[:5000], "cosine"), 15)
    assert not approximation_pays(data_space(X, "cosine"), 1000)
    assert not approximation_pays(data_space(sparse.csr_array(X), "manhattan"), 15)


def weights_by_root_finding(distances):
    """UMAP's weights for one row's sorted distances, of which the first is to itself."""
    related = distances[np.isfinite(distances)]
    gaps = np.maximum(related[1:] - min(related[related > 0], default=0), 0)
    least = 1e-3 * related.mean() + 1e-300

    def excess(exponent):
        return np.exp(-gaps / np.exp(exponent)).sum() - np.log2(len(distances))

    width = 1e100
    if excess(np.log(least)) >= 0:
        width = least
    elif excess(np.log(width)) > 0:
        width = np.exp(optimize.brentq(excess, np.log(least), np.log(width)))
    return np.pad(np.exp(-gaps / width), (0, len(distances) - len(related)))


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([0, 1, np.inf]) | st.floats(1e-9, 1e3), min_size=1, max_size=40))
def test_weights_are_those_of_a_root_finder(others):
    k = len(others) + 1
    distances = np.full((k, k), np.inf)  # Only the first row has neighbours.
    distances[:, 0] = 0
    distances[0, 1:] = sorted(others)
    indices = (np.arange(k)[:, None] + np.arange(k)).astype(np.int32) % k
    graph = fuzzy_graph(Neighbors(indices, distances)).toarray()
    np.testing.assert_allclose(graph[0, 1:], weights_by_root_finding(distances[0]), atol=1e-6)
    np.testing.assert_array_equal(graph, graph.T)
