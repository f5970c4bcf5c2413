"""The clusterer's score, which needs no labels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import kneighbors_graph

from skdreval import ConsensusUMAPClusterer, WholeDataSplit
from skdreval._consensus.score import neighbor_modularity
from skdreval._distances.inputs import data_space
from skdreval._distances.neighbors import nearest_rows

X, CLASSES = make_blobs(240, n_features=10, centers=6, cluster_std=3, random_state=0)
NEIGHBORS = nearest_rows(data_space(X, "euclidean"), 15)


def modularity(labels):
    """Newman's formula on the graph of five neighbours, with all rows equally likely as a link's end."""
    links = kneighbors_graph(X, 5).toarray() / 5
    together = (labels[:, None] == labels) & (labels >= 0)
    return ((links - 1 / len(X)) * together).sum() / len(X)


@pytest.fixture(scope="module")
def fitted():
    return ConsensusUMAPClusterer(16, random_state=0).fit(X)


def test_on_the_training_rows_it_is_a_modularity_in_any_order(fitted):
    assert fitted.score(X) == pytest.approx(modularity(fitted.labels_))
    assert fitted.score(X[::-1], CLASSES) == pytest.approx(fitted.score(X))


@given(st.integers(0, 2**32 - 1), st.integers(1, 30))
def test_random_labels_with_noise_score_chance(seed, n_clusters):
    labels = np.random.default_rng(seed).integers(-1, n_clusters, len(X))
    score = neighbor_modularity(NEIGHBORS, labels)
    assert score == pytest.approx(modularity(labels))
    assert abs(score) < 0.08


def test_new_rows_are_judged_by_their_nearest_training_rows(fitted):
    new = X[:50] + np.random.default_rng(0).normal(size=(50, 10))
    around = fitted.labels_[cdist(new, X).argsort(axis=1)[:, :6]]
    excess = [np.mean(row[1:] == row[0]) - np.mean(fitted.labels_ == row[0]) for row in around]
    assert fitted.score(new) == pytest.approx(np.mean(np.where(around[:, 0] >= 0, excess, 0)))


def test_copies_do_not_make_small_clusters_look_good():
    neighbors = nearest_rows(data_space(np.repeat(X, 6, axis=0), "euclidean"), 15)
    assert neighbor_modularity(neighbors, np.repeat(np.arange(len(X)), 6)) < 0


def test_a_few_giant_clusters_do_not_win(fitted):
    scores = [fitted.recut(n_clusters=count).score(X) for count in (1, 2, 6, 40)]
    assert scores[0] == 0
    assert np.argmax(scores) == 2


@pytest.mark.parametrize("cv", [WholeDataSplit(), 2])
def test_a_search_needs_no_scoring(cv):
    model = ConsensusUMAPClusterer(16, random_state=0)
    search = GridSearchCV(model, {"min_cluster_size": [50, 5]}, cv=cv, error_score="raise").fit(X)
    assert search.best_params_ == {"min_cluster_size": 5}


def test_bad_calls_are_refused(fitted):
    with pytest.raises(NotFittedError):
        ConsensusUMAPClusterer().score(X)
    with pytest.raises(ValueError, match="features"):
        fitted.score(X[:, :3])
