import functools
import pickle

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE, trustworthiness
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.preprocessing import FunctionTransformer
from umap import UMAP

from skdreval import EmbeddingScorer, HDBSCANessScorer, SaturnScorer, WholeDataSplit, metrics
from skdreval._adapters import stages

TABLE = metrics.list_measures()


def shuffled(X):
    """Worse by every measure, but for two that ask other questions."""
    return np.random.default_rng(0).permutation(X[:, :2])


@pytest.mark.filterwarnings("ignore:Do not choose between")
@pytest.mark.parametrize("name", TABLE.index.drop(["label_order", "label_continuity"]))
def test_greater_is_better(blobs, name):
    X, y = PCA().fit_transform(blobs[0]), blobs[1]
    scorer = EmbeddingScorer(name)
    assert scorer(PCA(2).fit(X), X, y) > scorer(FunctionTransformer(shuffled), X, y)


def test_a_list_embeds_once_and_serves_a_search(blobs, monkeypatch):
    X, y = blobs
    scorer = pickle.loads(
        pickle.dumps(clone(EmbeddingScorer(["saturn", "davies_bouldin", "lcmc"], n_neighbors=5)))
    )
    search = GridSearchCV(PCA(), {"n_components": [1, 4]}, scoring=scorer, refit="lcmc", cv=WholeDataSplit()).fit(
        X, y
    )
    Y = search.transform(X)
    assert search.best_score_ == pytest.approx(metrics.lcmc_score(X, Y, n_neighbors=5))
    assert search.cv_results_["mean_test_davies_bouldin"][1] == pytest.approx(
        -metrics.davies_bouldin_score(X, Y, y)
    )
    fits, fit_copy = [], stages.fit_copy
    monkeypatch.setattr(stages, "fit_copy", lambda *arguments: fits.append(1) or fit_copy(*arguments))
    scorer(TSNE(max_iter=250), X, y)
    assert len(fits) == 1


def test_one_broken_candidate_does_not_end_a_search(blobs):
    grid = {"func": [lambda X: X * np.nan, lambda X: X[:, :2]]}
    search = GridSearchCV(
        FunctionTransformer(), grid, scoring=EmbeddingScorer(["saturn", "pearson"]), refit="saturn"
    )
    with pytest.warns(UserWarning, match="30 of 30 rows with NaN|non-finite"):
        assert search.fit(blobs[0]).best_index_ == 1


def test_any_function_is_a_measure(blobs):
    X, y = blobs
    model = PCA(2).fit(X)
    Y = model.transform(X)
    assert EmbeddingScorer(trustworthiness, n_neighbors=9)(model, X, y) == trustworthiness(X, Y, n_neighbors=9)
    assert EmbeddingScorer(metrics.silhouette_score)(model, X, y) == metrics.silhouette_score(X, Y, y)
    assert EmbeddingScorer(metrics.davies_bouldin_score)(model, X, y) == -metrics.davies_bouldin_score(X, Y, y)


def test_routed_labels_reach_the_scorer_and_not_the_reducer():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 5)), rng.integers(2, size=200)
    model = UMAP(compatibility_layout=True, n_jobs=1, random_state=0, n_epochs=100)
    options = {"scoring": EmbeddingScorer("knn_accuracy"), "cv": WholeDataSplit(), "error_score": "raise"}
    assert cross_validate(model, X, y, **options)["test_score"] > 0.9  # The pitfall.
    with config_context(enable_metadata_routing=True):
        assert GridSearchCV(model, {}, **options).fit(X, labels=y).best_score_ < 0.62
        options["scoring"] = {"a": options["scoring"], "b": EmbeddingScorer("saturn")}
        assert cross_validate(model, X, params={"labels": y}, **options)["test_a"] < 0.62


def test_folds_smaller_than_k(blobs):
    X = blobs[0][:50]
    search = GridSearchCV(
        PCA(), {"n_components": [1, 6]}, scoring=EmbeddingScorer("trustworthiness"), error_score="raise"
    )
    assert search.fit(X).best_params_ == {"n_components": 6}
    with pytest.raises(ValueError, match=r"n_neighbors=20 .* n_samples=10.*WholeDataSplit"):
        search.set_params(scoring__n_neighbors=20).fit(X)


@pytest.mark.parametrize("scorer", [EmbeddingScorer("saturn"), SaturnScorer(), HDBSCANessScorer()], ids=repr)
def test_keywords_are_shown_but_not_taken_for_given(scorer):
    assert {"metric", "output_metric", "sample_size", "random_state"} <= set(scorer.get_params())
    restored = pickle.loads(pickle.dumps(clone(scorer).set_params(reference="raw")))
    assert restored.options == {}
    assert restored.leaves_metric_open
    assert restored.with_metric("cosine").metric == "cosine"
    assert restored.metric is None


def test_a_function_gets_just_the_options_that_were_given(blobs):
    def measure(X, Y, random_state="own", n_neighbors="own", depth="own"):
        seen.append((random_state, n_neighbors, depth))
        return 0

    seen = []
    for options in {}, {"random_state": 0, "n_neighbors": None, "depth": 2}:
        clone(EmbeddingScorer(measure, **options)).score_embedding(blobs[0], blobs[0])
    assert seen == [("own", "own", "own"), (0, None, 2)]


def test_a_wrapper_is_offered_only_what_it_takes(blobs):
    @functools.wraps(metrics.saturn_score)
    def doubled(X, Y):
        return 2 * metrics.saturn_score(X, Y)

    X = blobs[0]
    assert EmbeddingScorer(doubled)(PCA(6).fit(X), X) == doubled(X, PCA(6).fit(X).transform(X))


def test_a_scorers_own_options_win_over_what_is_known_of_an_embedding(blobs):
    X = blobs[0]
    Y = X[:, :2]
    for scorer, metric in (SaturnScorer(n_neighbors=3), "cosine"), (SaturnScorer(metric="l1"), "l1"):
        assert scorer.score_embedding(X, Y, metric="cosine") == metrics.saturn_score(X, Y, metric=metric)


def test_a_clusterers_parameters_can_be_set():
    scorer = EmbeddingScorer("ari", clusterer=KMeans()).set_params(clusterer__n_clusters=3)
    assert scorer.clusterer.n_clusters == scorer.get_params()["clusterer__n_clusters"] == 3
