"""Graphs, metrics with arguments, distributions, and what can be done with the pick."""

import pickle

import numpy as np
import pytest
import umap.umap_
from scipy import sparse, stats
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsTransformer, kneighbors_graph
from sklearn.pipeline import make_pipeline
from umap.distances import euclidean_grad

from skdreval import EmbeddingScorer, UMAPSearch
from skdreval._distances.inputs import CheckedData
from skdreval._search import layouts, trials
from skdreval._search.grid import Candidate
from skdreval._search.scoring import score_layouts
from skdreval._search.together import can_score_together, score_together
from skdreval._umap import runs
from skdreval.plot import SearchDisplay
from tests.spies import count_calls

pytestmark = pytest.mark.filterwarnings("ignore:using precomputed metric")

X = np.random.default_rng(0).random((150, 4))
GRAPH = kneighbors_graph(X, 9, mode="distance")
ON_GRAPH = {"metric": ["precomputed"]}
WEIGHTS = np.array([0.01, 1, 2, 30])


def search(grid, **params):
    return UMAPSearch(grid, **{"random_state": 0, "n_seeds": 1, "refit": False} | params)


def kept(graph, embedding, k):
    return (graph != 0).multiply(kneighbors_graph(embedding.astype(float), k)).sum() / (k * len(embedding))


def test_a_graph_is_as_good_as_its_rows():
    model = search(ON_GRAPH).fit(GRAPH)
    assert model.best_score_ == pytest.approx(kept(GRAPH, model.best_embedding_, 9))
    from_rows = search({"n_neighbors": [10]}, scoring=EmbeddingScorer("neighbors_kept", n_neighbors=9)).fit(X)
    assert model.best_score_ == pytest.approx(from_rows.best_score_, abs=0.03)
    with_itself = KNeighborsTransformer(n_neighbors=9).fit_transform(X)
    np.testing.assert_array_equal(search(ON_GRAPH).fit_transform(with_itself), model.best_embedding_)


def test_a_graph_is_refitted_and_places_new_rows():
    grid = [ON_GRAPH, ON_GRAPH | {"n_epochs": [2]}, ON_GRAPH | {"n_neighbors": [3]}]
    pipeline = make_pipeline(KNeighborsTransformer(n_neighbors=9), search(grid, refit=True)).fit(X)
    model = pipeline[-1]
    assert np.isfinite(model.cv_results_["mean_test_score"]).all()
    assert model.best_estimator_.n_neighbors == 10
    assert kept(GRAPH, model.best_embedding_, 9) == pytest.approx(model.best_score_, abs=0.05)
    placed = pickle.loads(pickle.dumps(pipeline)).transform(X[:9] + 1e-4)
    np.testing.assert_allclose(placed, model.best_embedding_[:9], atol=1e-3)


def test_a_graph_in_many_pieces_with_copies_and_a_lone_row():
    rows, y = make_blobs(160, 5, centers=8, cluster_std=0.1, random_state=0)
    rows[1:4] = rows[0]
    graph = sparse.block_diag([kneighbors_graph(rows, 6, mode="distance"), sparse.csr_array((1, 1))])
    model = search(ON_GRAPH, scoring=["lcmc", "knn_accuracy"], refit="lcmc")
    with pytest.warns(UserWarning, match="1 of 161 rows"):
        model.fit(graph, [*y, 0])
    assert model.best_score_ > 0.5
    assert np.isnan(model.best_embedding_).any(axis=1).tolist() == [False] * 160 + [True]


@pytest.mark.parametrize(
    ("grid", "params", "data", "message"),
    [
        (ON_GRAPH | {"n_neighbors": [5, 11]}, {}, GRAPH, "n_neighbors=11 is more than the graph holds"),
        (ON_GRAPH, {"scoring": EmbeddingScorer("lcmc", n_neighbors=10)}, GRAPH, "the most is 9"),
        (ON_GRAPH, {"scoring": "trustworthiness"}, GRAPH, "trustworthiness needs the distances of all pairs"),
        (ON_GRAPH, {}, kneighbors_graph(X, 9), "connectivities"),
        ({"metric": ["hellinger"]}, {}, X - 0.5, "negative"),
        ({"metric": ["minkowski"], "metric_kwds": [{"q": 1}]}, {}, X, "takes only"),
        ({"metric": ["seuclidean"], "metric_kwds": [{"V": [1, 2]}]}, {}, X, "shape"),
        ({"min_dist": stats.uniform()}, {}, X, "Set n_iter"),
        ({"min_dist": stats.uniform()}, {"n_iter": 0}, X, "n_iter"),
        ({"metric": stats.uniform()}, {"n_iter": 2}, X, "Give a list"),
    ],
)
def test_the_impossible_is_refused_before_any_fit(grid, params, data, message, monkeypatch):
    monkeypatch.delattr(trials, "lay_out_all")
    with pytest.raises(ValueError, match=message):
        search(grid, **params).fit(data)


@pytest.mark.parametrize(
    ("metric", "arguments"),
    [
        ("minkowski", {"p": 3, "w": WEIGHTS}),
        ("seuclidean", {"V": WEIGHTS}),
        ("mahalanobis", {"VI": np.diag(WEIGHTS)}),
    ],
)
def test_arguments_take_the_fast_path_and_mean_the_same_in_the_refit(metric, arguments, monkeypatch):
    monkeypatch.setattr(layouts, "_fit_umap_learn", None)
    model = search({"metric": [metric], "metric_kwds": [arguments]}, refit=True).fit(X)
    graph = kneighbors_graph(cdist(X, X, metric, **arguments), 15, metric="precomputed")
    assert model.best_score_ == pytest.approx(kept(graph, model.embeddings_[0], 15))
    refitted = kept(graph, model.best_embedding_, 15)
    assert refitted == pytest.approx(model.best_score_, abs=0.05)
    assert EmbeddingScorer("neighbors_kept")(model, X) == pytest.approx(refitted)


def test_drawn_candidates_share_work_as_on_a_grid(monkeypatch):
    searches = count_calls(monkeypatch, layouts, "find_neighbors")
    batches = count_calls(monkeypatch, runs, "optimize")
    grid = {"n_neighbors": stats.randint(10, 12), "min_dist": stats.uniform(0, 0.9)}
    model = search(grid, n_iter=8, n_seeds=2).fit(X)
    assert (len(searches), len(batches)) == (1, 2)
    drawn = model.cv_results_["params"]
    assert len({params["min_dist"] for params in drawn}) == 8
    listed = search([{name: [value] for name, value in params.items()} for params in drawn], n_seeds=2).fit(X)
    np.testing.assert_array_equal(listed.best_embedding_, model.best_embedding_)
    assert clone(model).fit(X).cv_results_["params"] == drawn


@pytest.mark.parametrize("other", [{}, {"n_neighbors": stats.randint(5, 9)}, {"metric": ["cosine", "euclidean"]}])
def test_drawn_candidates_are_shown_as_points(other):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    model = search({"min_dist": stats.uniform(0, 0.9)} | other, n_iter=5, n_seeds=2).fit(X)
    display = SearchDisplay.from_estimator(model)
    pyplot.close(display.figure_)
    order = np.argsort(model.cv_results_["mean_test_score"])
    np.testing.assert_allclose(display.scatter_.get_array(), model.cv_results_["mean_test_score"][order])
    expected = model.cv_results_["param_min_dist"][order].astype(float)
    np.testing.assert_allclose(display.scatter_.get_offsets()[:, 0], expected, rtol=1e-5)


@pytest.mark.parametrize("metric", ["euclidean", "hellinger", euclidean_grad])
def test_transform_needs_no_refit(metric):
    model = search({"metric": [metric]}).fit(X)
    assert not hasattr(model, "best_estimator_")
    np.testing.assert_allclose(model.transform(X[:9] + 1e-4), model.best_embedding_[:9], atol=1e-3)
    assert len(model.get_feature_names_out()) == 2


def test_transform_needs_a_choice():
    model = search({}).fit(X).set_params(scoring=["lcmc", "continuity"]).fit(X)
    with pytest.raises(NotFittedError, match="refit must name one"):
        model.transform(X)


@pytest.mark.filterwarnings("error:compatibility_layout was not set")
@pytest.mark.parametrize("grid", [{"min_dist": [0.3]}, {"optimizer": [None]}])
def test_a_clone_of_the_pick_does_not_hang_on_the_default_layout(grid, monkeypatch):
    model = search(grid, refit=True).fit(X)
    resolve = umap.umap_._resolve_layout_options
    monkeypatch.setattr(umap.umap_, "_resolve_layout_options", lambda old, other: resolve(bool(old), other))
    assert umap.umap_._resolve_layout_options(None, None)[0] is False  # As umap-learn has announced.
    np.testing.assert_array_equal(clone(model.best_estimator_).fit_transform(X), model.best_embedding_)


@pytest.mark.parametrize("has_ties", [False, True])
@pytest.mark.parametrize("output_metric", ["euclidean", "hyperboloid"])
def test_layouts_score_together_as_they_do_alone(has_ties, output_metric):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(700, 4))
    points = (rows[:, :2] + rng.normal(0, 0.3, (2, 2, 700, 2))).astype(np.float32)
    if has_ties:
        rows = rows.round()
        points[0] = points[0].round(1)
    names = ["trustworthiness", "continuity", "lcmc", "mrre_false", "mrre_missing"]
    scorers = {
        "many": EmbeddingScorer(names),
        "one": EmbeddingScorer("neighbors_kept", n_neighbors=4, metric="l1"),
    }
    assert can_score_together(scorers, 5000)
    data = CheckedData(rows)
    candidates = [Candidate({"output_metric": output_metric}, 700)] * 2
    for own, scores in zip(points, score_together(data, scorers, list(points), candidates), strict=True):
        expected = score_layouts(data, None, scorers, own, "euclidean", output_metric).values
        assert list(scores.values) == list(expected)
        np.testing.assert_allclose(list(scores.values.values()), list(expected.values()), rtol=1e-12)


def test_a_long_graph_is_scored_in_one_pass(monkeypatch):
    passes = count_calls(monkeypatch, trials, "score_together")
    monkeypatch.delattr(trials, "score_layouts")
    graph = kneighbors_graph(np.random.default_rng(0).random((4100, 2)), 6, mode="distance")
    model = search(ON_GRAPH).fit(graph)
    assert len(passes) == 1
    assert model.best_score_ == pytest.approx(kept(graph, model.best_embedding_, 6))
