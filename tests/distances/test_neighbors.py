"""Neighbours among ties, unrelated rows and false zeros, and the approximate search."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.neighbors import NearestNeighbors

from skdreval import ConsensusUMAPClusterer
from skdreval._distances import approximate
from skdreval._distances.inputs import data_space
from skdreval._distances.neighbors import nearest_rows, nearest_to
from skdreval._distances.placement import Placement
from skdreval._umap.graph import find_neighbors, first_copies, fuzzy_graph

BLOBS, GROUPS = make_blobs(300, 10, centers=3, random_state=0)


def texts(n=300, vocabulary=60):
    """Four words each, from one of three topics that share none."""
    rng = np.random.default_rng(0)
    topics = np.arange(n) * 3 // n
    X = np.zeros((n, 3 * vocabulary))
    for row, topic in zip(X, topics, strict=True):
        row[topic * vocabulary + rng.choice(vocabulary, 4, replace=False)] = 1
    return X, topics


def consensus(**parameters):
    return ConsensusUMAPClusterer(8, random_state=0, **parameters)


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "jaccard", "manhattan", "precomputed"])
def test_tied_neighbors_are_true_and_the_same_in_any_order(metric):
    X = texts()[0]
    order = np.random.default_rng(1).permutation(len(X))
    expected = cdist(X, X, {"precomputed": "cosine", "manhattan": "cityblock"}.get(metric, metric))
    shuffled = X[order]
    if metric == "precomputed":
        X = expected
        shuffled = X[np.ix_(order, order)]
    found = nearest_rows(data_space(X, metric), 15)
    again = nearest_rows(data_space(shuffled, metric), 15)
    np.testing.assert_array_equal(order[again.indices], found.indices[order])
    np.testing.assert_allclose(
        np.take_along_axis(expected, found.indices, 1), np.sort(expected)[:, :15], atol=1e-9
    )
    np.testing.assert_array_equal(nearest_rows(data_space(X, metric), 7).indices, found.indices[:, :7])
    new = X[:20] + (X[:20] > 0)
    placed = nearest_to(data_space(shuffled, metric), new[:, order] if metric == "precomputed" else new, 15)
    np.testing.assert_array_equal(order[placed.indices], nearest_to(data_space(X, metric), new, 15).indices)


def test_sparse_rows_break_ties_as_dense_ones():
    X = texts()[0]
    found = nearest_rows(data_space(sparse.csr_array(X), "cosine"), 15)
    np.testing.assert_array_equal(found.indices, nearest_rows(data_space(X, "cosine"), 15).indices)


@pytest.mark.parametrize("X", [np.eye(300), np.ones((300, 2))])
def test_ties_favour_no_row(X):
    assert np.bincount(nearest_rows(data_space(X, "euclidean"), 11).indices.ravel()).max() < 30


@pytest.mark.parametrize("k", [2, 5])
def test_many_copies_are_found_with_few_neighbors(k):
    kinds = np.random.default_rng(0).integers(4, size=200)
    X = BLOBS[kinds]
    for space in data_space(X, "euclidean"), data_space(cdist(X, X), "precomputed"):
        np.testing.assert_array_equal(
            first_copies(nearest_rows(space, k)), (kinds[:, None] == kinds).argmax(axis=1)
        )


def test_short_texts_cluster_in_any_order():
    X, topics = texts()
    for order in np.arange(300), np.random.default_rng(0).permutation(300):
        labels = consensus(metric="cosine").fit(sparse.csr_array(X[order])).labels_
        assert adjusted_rand_score(topics[order], labels) > 0.95


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["cosine", "jaccard", "dice", "braycurtis"])
def test_only_rows_that_share_something_are_linked(metric, form):
    X = np.vstack([texts(90)[0], np.zeros((2, 180))])
    found = find_neighbors(data_space(form(X), metric), 40)
    np.testing.assert_array_equal(fuzzy_graph(found).toarray() > 0, (X @ X.T > 0) & ~np.eye(92, dtype=bool))
    assert first_copies(found)[-2:].tolist() == [90, 91]


def test_empty_and_unseen_texts_are_noise():
    X = np.pad(texts(150, 12)[0], ((0, 21), (0, 2)))
    X[-1, -2] = 1
    model = consensus(metric="cosine").fit(sparse.csr_array(X))
    assert model.n_clusters_ == 3
    assert set(model.labels_[150:]) == {-1}
    new = np.vstack([X[0], np.zeros(38), np.eye(38)[-1]])
    assert model.predict(sparse.csr_array(new)).tolist() == [model.labels_[0], -1, -1]


@pytest.mark.parametrize("n_vague", [1, 20])
@pytest.mark.parametrize("reach", [2, 3])
def test_a_row_at_zero_from_many_joins_no_clusters(n_vague, reach):
    D = cdist(BLOBS, BLOBS)
    D[:n_vague] = np.where(reach > GROUPS, 0, D.max())
    D[:, :n_vague] = D[:n_vague].T
    D[:n_vague, :n_vague] = 0
    model = consensus(metric="precomputed").fit(D[:240, :240])
    assert set(model.labels_[:n_vague]) == {-1}
    assert adjusted_rand_score(GROUPS[n_vague:240], model.labels_[n_vague:]) == 1
    assert adjusted_rand_score(GROUPS[240:], model.predict(D[240:, :240])) == 1
    np.testing.assert_array_equal(model.predict(D[:50, :240]), model.labels_[:50])


def test_copies_have_the_same_distances():
    X = np.vstack([BLOBS, BLOBS[5]])
    D = cdist(X, X)
    D[0, 1:4] = D[1:4, 0] = D[7, 8] = D[8, 7] = 0
    space = data_space(D, "precomputed")
    assert first_copies(find_neighbors(space, 15)).tolist() == [*range(300), 5]
    placement = Placement.find(space, D[[7, 8]])
    assert placement.average(np.arange(301.0)[:, None]).ravel().tolist() == [7, 8]


def test_rounded_distances_leave_rows_related():
    X = make_blobs(300, 2, centers=3, random_state=0)[0]
    assert np.isfinite(find_neighbors(data_space(cdist(X, X).round(), "precomputed"), 15).distances).all()


@pytest.mark.parametrize("share", [0, 0.3])
def test_neighbors_of_rows_with_gaps(share):
    rng = np.random.default_rng(0)
    X = np.where(rng.random(BLOBS.shape) < share, np.nan, BLOBS)
    new = np.where(rng.random((20, 10)) < 0.3, np.nan, BLOBS[:20] + 0.1)
    space = data_space(X, "nan_euclidean")
    for rows, found in (X, find_neighbors(space, 10)), (new, nearest_to(space, new, 10)):
        expected = np.sort(pairwise_distances(rows, X, metric="nan_euclidean"))[:, :10]
        np.testing.assert_allclose(found.distances, expected, atol=1e-5)


@pytest.fixture
def no_exact_search(monkeypatch):
    monkeypatch.delattr(approximate, "nearest_rows")


@pytest.mark.usefixtures("no_exact_search")
@pytest.mark.parametrize(("metric", "offset"), [("euclidean", 0), ("cosine", 0), ("euclidean", 1e9)])
def test_approximate_neighbors_recall_the_exact_ones_in_any_order(metric, offset):
    rng = np.random.default_rng(0)
    X = load_digits().data + rng.random((1797, 64))
    X[::2] += offset
    found = approximate.approximate_neighbors(data_space(X, metric), 15)
    distances = cdist(X, X, metric)
    exact = np.argsort(distances)[:, :15]
    assert (found.indices[:, 1:, None] == exact[:, None]).any(axis=2).mean() > 0.98
    np.testing.assert_allclose(found.distances, np.take_along_axis(distances, found.indices, 1), atol=1e-9)
    order = rng.permutation(len(X))
    again = approximate.approximate_neighbors(data_space(X[order], metric), 15)
    np.testing.assert_array_equal(order[again.indices], found.indices[order])


def test_recall_holds_without_structure():
    X = np.random.default_rng(0).normal(size=(3000, 100))
    found = approximate.approximate_neighbors(data_space(X, "euclidean"), 10)
    exact = NearestNeighbors(n_neighbors=9).fit(X).kneighbors()[1]
    assert (found.indices[:, 1:, None] == exact[:, None]).any(axis=2).mean() > 0.95


@pytest.mark.usefixtures("no_exact_search")
def test_approximate_neighbors_of_copies_and_empty_rows():
    X = np.vstack([BLOBS, np.tile(BLOBS[0], (400, 1)), np.zeros((30, 10))])
    found = approximate.approximate_neighbors(data_space(X, "cosine"), 5)
    assert first_copies(found).tolist() == [*range(300), *[0] * 400, *range(700, 730)]
    assert np.isinf(found.distances[700:, 1:]).all()


_THREADS_THEN_FORK = """
import multiprocessing, sys
from sklearn.datasets import make_blobs
from skdreval import ConsensusUMAPClusterer
from skdreval._distances import approximate

approximate._FEWEST_ROWS_PER_NEIGHBOR = approximate._MOST_EXACT_STEPS = 0
X = make_blobs(600, 10, centers=3, random_state=0)[0]

def fit(n_jobs):
    return ConsensusUMAPClusterer(4, feature_fraction=0.8, n_jobs=n_jobs, random_state=0).fit(X).run_embeddings_

threaded = fit(2)
assert "skdreval._distances.cells" in sys.modules
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert (pool.apply_async(fit, [1]).get(200) == threaded).all()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Needs fork.")
def test_approximate_neighbors_in_threads_and_after_a_fork():
    environment = os.environ | {"NUMBA_THREADING_LAYER": "workqueue"}
    subprocess.run([sys.executable, "-c", _THREADS_THEN_FORK], env=environment, check=True, timeout=400)


def test_many_groups_of_rows_with_gaps_are_clustered():
    X, groups = make_blobs(400, 20, centers=10, random_state=0)
    X[np.random.default_rng(0).random(X.shape) < 0.15] = np.nan
    assert adjusted_rand_score(groups, consensus(metric="nan_euclidean", n_neighbors=10).fit(X).labels_) == 1
