"""A metric's arguments reach every measure and scorer."""

import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.decomposition import PCA

from skdreval import EmbeddingScorer, HDBSCANessScorer, SaturnScorer, metrics

X = np.random.default_rng(0).normal(size=(60, 4)) + np.repeat([[0], [6]], 30, axis=0)
CASES = [("minkowski", {"p": 3}), ("seuclidean", {"V": np.array([0.01, 1, 2, 30])})]


@pytest.mark.parametrize(("metric", "arguments"), CASES)
@pytest.mark.parametrize(
    "function",
    [metrics.trustworthiness_score, metrics.spearman_score, metrics.row_scores, metrics.neighbor_curves],
)
def test_measures_give_what_scipys_distances_give(function, metric, arguments):
    expected = function(cdist(X, X, metric, **arguments), X[:, :2], metric="precomputed")
    found = function(X, X[:, :2], metric=metric, metric_kwds=arguments)
    np.testing.assert_allclose(found, expected, atol=1e-9)
    assert not np.allclose(found, function(X, X[:, :2]), atol=1e-9)


@pytest.mark.parametrize(("metric", "arguments"), CASES)
@pytest.mark.parametrize("scorer", [EmbeddingScorer("lcmc"), SaturnScorer(), HDBSCANessScorer()], ids=repr)
def test_scorers_keep_their_arguments_through_clone_and_pickle(scorer, metric, arguments):
    pca = PCA(2).fit(X)
    expected = scorer.score_embedding(cdist(X, X, metric, **arguments), pca.transform(X), metric="precomputed")
    scorer = clone(scorer).set_params(metric=metric, metric_kwds=arguments)
    scorer = pickle.loads(pickle.dumps(clone(scorer)))
    assert scorer(pca, X) == pytest.approx(expected)
    assert scorer.find_reference(pca, X).metric(X[0], X[1]) == pytest.approx(
        cdist(X, X, metric, **arguments)[0, 1]
    )


def test_arguments_that_the_metric_lacks_are_refused_at_once():
    with pytest.raises(ValueError, match="'euclidean' takes no metric_kwds"):
        SaturnScorer(metric_kwds={"p": 3})
    with pytest.raises(ValueError, match="takes only"):
        metrics.evaluate(X, X, metric="minkowski", metric_kwds={"q": 3})
