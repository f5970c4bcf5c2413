import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.exceptions import FitFailedWarning
from sklearn.manifold import trustworthiness
from sklearn.metrics import silhouette_score
from sklearn.model_selection import ParameterGrid, cross_validate
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks
from umap import UMAP
from umap.distances import euclidean_grad

from skdreval import EmbeddingScorer, HDBSCANessScorer, SaturnScorer, UMAPSearch
from skdreval._search import layouts, trials
from skdreval._search.grid import COMMON_METRICS, FAST_DEFAULTS, make_candidates
from skdreval._search.results import pareto_optimal, tied_with_best
from skdreval._umap import runs
from skdreval.metrics import saturn_score
from tests import datasets
from tests.spies import count_calls

GRID = {"n_neighbors": [5, 30], "min_dist": [0.0, 0.8]}


def umap_search(grid=GRID, **params):
    return UMAPSearch(grid, **{"random_state": 0, "n_seeds": 4} | params)


def seed_scores(model, name="score"):
    return np.transpose([model.cv_results_[f"split{seed}_test_{name}"] for seed in range(model.n_splits_)])


def kept(X, embedding, metric="euclidean"):
    """Give the share of each row's 15 neighbours that the embedding keeps, by scikit-learn."""
    before = kneighbors_graph(X, 15, metric=metric)
    return before.multiply(kneighbors_graph(embedding.astype(float), 15)).sum() / before.sum()


@pytest.fixture(scope="module")
def rays():
    """Three directions at very different lengths, so that the metric matters."""
    X = np.abs(make_blobs(120, 8, random_state=0)[0])
    return X * np.random.default_rng(0).lognormal(0, 1, (120, 1))


@pytest.fixture(scope="module")
def digits():
    X, y = datasets.load("digits")
    return X[:250], y[:250]


@parametrize_with_checks([UMAPSearch({"n_neighbors": [3, 5]}, scoring=SaturnScorer(), n_seeds=2)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_feels_like_grid_search(digits, capsys):
    X = digits[0]
    model = umap_search(scoring="saturn", verbose=1).fit(X)
    shown = capsys.readouterr().err
    assert all(part in shown for part in ("Finding neighbours: 100%", "16/16", "Refitting the best: 100%"))
    table = pd.DataFrame(model.cv_results_)
    scores = seed_scores(model)
    assert table.params.tolist() == list(ParameterGrid(GRID))
    assert table.param_n_neighbors.tolist() == [5, 30, 5, 30]
    assert len(np.unique(scores)) == 16
    np.testing.assert_allclose(table[["mean_test_score", "std_test_score"]], np.c_[scores.mean(1), scores.std(1)])
    assert table.rank_test_score[model.best_index_] == 1
    assert model.best_score_ == scores.mean(axis=1).max()
    assert model.tied_params_[0] == model.best_params_ == table.params[model.best_index_]
    assert [saturn_score(X, Y) for Y in model.embeddings_] == pytest.approx(np.sort(scores)[:, 2])

    assert type(model.best_estimator_) is UMAP
    assert model.best_params_.items() <= model.best_estimator_.get_params().items()
    np.testing.assert_array_equal(model.best_estimator_.transform(X), model.best_embedding_)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).transform(X[:9]), model.best_embedding_[:9])


def test_a_place_in_a_pipeline(blobs):
    X, y = blobs
    pipeline = make_pipeline(StandardScaler(), umap_search({"output_metric": ["hyperboloid"]}), KMeans(3)).fit(
        X, y
    )
    assert pipeline.predict(X + 0.01).shape == (150,)
    expected = saturn_score(X, pipeline[1].best_embedding_, output_metric="hyperboloid")
    assert SaturnScorer()(pipeline, X) == pytest.approx(expected)


def test_work_is_shared(digits, monkeypatch):
    searches = count_calls(monkeypatch, layouts, "find_neighbors")
    batches = count_calls(monkeypatch, runs, "optimize")
    grid = {"n_neighbors": [20, 30], "min_dist": [0, 0.3], "spread": [1, 2], "metric": ["euclidean", "cosine"]}
    model = umap_search(grid, refit=False).fit(digits[0])
    assert (len(searches), len(batches)) == (2, 4)
    np.testing.assert_array_equal(model.transform(digits[0]), model.best_embedding_)
    assert model.best_embedding_.shape == (250, 2)


def test_several_scores_and_their_trade_offs(digits):
    X, y = digits
    scoring = {"global": SaturnScorer(), "local": "trustworthiness", "clusters": HDBSCANessScorer()}
    model = umap_search(scoring=scoring, refit="local").fit(X)
    assert model.best_index_ == model.cv_results_["mean_test_local"].argmax()
    for name in scoring:
        assert model.cv_results_["pareto_optimal"][model.cv_results_[f"mean_test_{name}"].argmax()]
    listed = umap_search(scoring=["saturn", "knn_accuracy"], refit=False).fit(X, y)
    np.testing.assert_array_equal(seed_scores(listed, "saturn"), seed_scores(model, "global"))
    assert not hasattr(listed, "best_params_")
    assert umap_search(scoring=scoring, refit=lambda results: 2).fit(X).best_index_ == 2


def test_pareto():
    means = np.array([[1, 1], [2, 0], [1, 1], [1, 0], [np.nan, 9]])
    assert pareto_optimal(means).tolist() == [True, True, True, False, False]


def test_ties_keep_the_truly_best_and_drop_the_clearly_worse():
    rng = np.random.default_rng(0)
    truth = np.array([0] + [-0.1] * 15 + [-9])
    tied = np.array([tied_with_best(rng.normal(truth[:, None], 1, (17, 8))) for _ in range(400)])
    assert tied[:, 0].mean() >= 0.95
    assert not tied[:, -1].any()
    assert tied_with_best(np.array([[1.0, 1], [1, 1], [0, 0], [np.nan, 1]])).tolist() == [True, True, False, False]


def test_other_parameters_go_through_umap_learn(digits):
    model = umap_search([{"n_epochs": [np.int64(2), 100], "init": ["random"]}, {}], scoring="trustworthiness").fit(
        digits[0]
    )
    scores = seed_scores(model)
    assert scores[0].max() < 0.7 < 0.95 < scores[1:].min()
    assert len(np.unique(scores)) == 12


def test_labels_never_reach_umap():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 5))
    y = rng.integers(2, size=200)
    model = umap_search([{}, {"n_epochs": [50]}], scoring="knn_accuracy").fit(X, y)
    assert seed_scores(model).max() < 0.65
    assert EmbeddingScorer("knn_accuracy")(model.best_estimator_, X, y) < 0.65


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"grid": {"n_neighbours": [5]}}, "n_neighbours"),
        ({"grid": {"n_neighbors": [5, 1]}}, "n_neighbors"),
        ({"grid": {"n_neighbors": [999]}}, "n_samples=250"),
        ({"grid": {"min_dist": [2]}}, "min_dist"),
        ({"grid": {"metric": ["nope"]}}, "metric"),
        ({"grid": {"learning_rate": [-1]}}, "learning_rate"),
        ({"grid": {"n_components": [3], "output_metric": ["haversine"]}}, "n_components"),
        ({"grid": []}, "no cand"),
        ({"grid": {"random_state": [1]}}, "n_seeds"),
        ({"n_seeds": 0}, "n_seeds"),
        ({"scoring": "nope"}, "measure"),
        ({"grid": {"metric": ["precomputed", "cosine"]}}, "all candidates or for none"),
        ({"grid": {"metric": ["nope"]}, "refit": False}, "metric"),
        ({"grid": {"output_metric": ["nope"]}, "refit": False}, "output_metric"),
        ({"grid": {"n_neighbours": [5]}, "refit": False}, "n_neighbours"),
        ({"scoring": "stress"}, "cannot choose between candidates: it changes with"),
        ({"scoring": ["procrustes"], "refit": False}, "procrustes cannot choose"),
        ({"scoring": ["saturn", "stress"], "refit": "stress"}, "stress cannot choose"),
        ({"scoring": {"a": "saturn", "b": "stress"}, "refit": "b"}, "stress cannot choose"),
        ({"scoring": None}, "scoring"),
        ({"scoring": ["saturn", "lcmc"]}, "refit"),
        ({"scoring": "ari"}, "labels"),
    ],
    ids=str,
)
def test_the_impossible_is_refused_before_any_fit(digits, params, message, monkeypatch):
    monkeypatch.delattr(trials, "lay_out_all")
    with pytest.raises((ValueError, TypeError), match=message):
        umap_search(**params).fit(digits[0])


def test_failures(digits):
    def needs_three(estimator, X):
        return estimator.transform(X)[0, 2]

    with pytest.warns(FitFailedWarning, match="1 of 2 candidates failed. IndexError"):
        assert umap_search({"n_components": [2, 3]}, scoring=needs_three).fit(digits[0]).best_index_ == 1
    for scoring in needs_three, lambda estimator, X: np.nan:
        with pytest.raises(ValueError, match="All 4 candidates failed"):
            umap_search(scoring=scoring).fit(digits[0])


def one_seed(grid, X, **params):
    return umap_search(grid, n_seeds=1, refit=False, **params).fit(X)


def test_the_default_score_is_the_share_of_neighbours_kept(rays):
    model = one_seed({}, rays)
    assert model.best_score_ == pytest.approx(kept(rays, model.best_embedding_))


def test_a_measure_that_cannot_rank_may_stand_beside_one_that_decides(rays):
    model = umap_search({}, n_seeds=1, scoring=["stress", "lcmc"], refit="lcmc").fit(rays)
    assert np.isfinite(model.cv_results_["mean_test_stress"]).all()


def hellinger(x, y):
    return np.linalg.norm(np.sqrt(x / x.sum()) - np.sqrt(y / y.sum()))


@pytest.mark.parametrize(
    ("grid", "metric"),
    [
        ({"metric": ["cosine"], "min_dist": [0, 0.5]}, "cosine"),
        ([{"metric": ["manhattan"]}, {"metric": ["manhattan"], "n_epochs": [20]}], "manhattan"),
        ({"metric": ["cosine", "manhattan"]}, "euclidean"),
        ([{"metric": ["cosine"]}, {}], "euclidean"),
        ({"metric": ["hellinger"]}, hellinger),
        ({"metric": ["minkowski"], "metric_kwds": [{"p": 1}]}, "manhattan"),
        ({"metric": ["minkowski"], "metric_kwds": [{"p": 1}, {"p": 3}]}, "euclidean"),
        ({"metric": [euclidean_grad]}, "euclidean"),
    ],
)
def test_scores_are_under_the_metric_that_the_candidates_share(rays, grid, metric):
    model = one_seed(grid, rays)
    expected = [kept(rays, embedding, metric) for embedding in model.embeddings_]
    assert model.cv_results_["mean_test_score"] == pytest.approx(expected)


def test_a_scorers_own_metric_holds(rays):
    scoring = {
        "open": EmbeddingScorer("neighbors_kept"),
        "own": EmbeddingScorer("neighbors_kept", metric="euclidean"),
        "open function": EmbeddingScorer(trustworthiness),
        "own function": EmbeddingScorer(partial(trustworthiness, metric="manhattan")),
        "our function": EmbeddingScorer(saturn_score),
    }
    model = one_seed({"metric": ["cosine"]}, rays, scoring=scoring)
    Y = model.embeddings_[0]
    assert {name: seed_scores(model, name).item() for name in scoring} == pytest.approx(
        {
            "open": kept(rays, Y, "cosine"),
            "own": kept(rays, Y),
            "open function": trustworthiness(rays, Y, metric="cosine"),
            "own function": trustworthiness(rays, Y, metric="manhattan"),
            "our function": saturn_score(rays, Y, metric="cosine"),
        }
    )
    assert scoring["open"].get_params()["metric"] is None


def test_the_geometry_is_known_without_a_refit(rays):
    assert umap_search({"output_metric": ["haversine"]}).output_metric == "haversine"
    grid = {"output_metric": ["hyperboloid", "haversine"]}
    assert not hasattr(umap_search(grid), "output_metric")
    model = one_seed(grid, rays)
    assert model.output_metric == model.best_params_["output_metric"]
    assert one_seed({}, rays).output_metric == "euclidean"


@pytest.mark.filterwarnings("ignore:using precomputed metric")
def test_a_search_on_distances(rays):
    grid = {"metric": ["precomputed"]}
    unit = normalize(rays).astype(np.float32)
    distances = 1 - unit @ unit.T
    assert distances.min() < 0
    model = umap_search(grid, n_seeds=1).fit(distances)
    clean = np.maximum(distances, 0)
    assert model.best_score_ == pytest.approx(kept(clean, model.embeddings_[0], "precomputed"), abs=0.002)
    assert EmbeddingScorer("neighbors_kept")(model, distances) == pytest.approx(
        kept(clean, model.best_embedding_, "precomputed"), abs=0.002
    )
    np.testing.assert_array_equal(model.transform(distances), model.best_embedding_)
    vector = pdist(rays)
    np.testing.assert_array_equal(
        umap_search(grid, n_seeds=1).fit_transform(vector),
        umap_search(grid, n_seeds=1).fit_transform(squareform(vector)),
    )


@pytest.mark.filterwarnings("ignore:using precomputed metric")
def test_folds_cut_a_distance_matrix_both_ways(rays):
    model = umap_search({"metric": ["precomputed"]}, n_seeds=1)
    assert not get_tags(umap_search()).input_tags.pairwise
    results = cross_validate(
        model,
        squareform(pdist(rays)),
        cv=2,
        scoring=lambda fitted, X: len(fitted.transform(X)),
        error_score="raise",
    )
    assert results["test_score"].tolist() == [60, 60]


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.filterwarnings("error:X does not have valid feature names", "error:X has feature names")
def test_columns_are_checked_in_any_frame(rays, library):
    frame = library.DataFrame(dict(zip("abcdefgh", rays.T, strict=True)))
    model = umap_search({}, n_seeds=1).fit(frame)
    assert model.feature_names_in_.tolist() == list("abcdefgh")
    np.testing.assert_array_equal(model.transform(frame), model.best_embedding_)
    with pytest.raises(ValueError, match="same order"):
        model.transform(frame[list("hgfedcba")])


def test_what_the_fast_path_assumes_of_umap_learn(rays):
    assert FAST_DEFAULTS.items() <= UMAP().get_params().items()
    for metric in set(COMMON_METRICS) - {"precomputed"}:
        for X in rays[:1], sparse.csr_array(rays[:1]):
            model = make_candidates([{"metric": metric}], rays, refit=False)[0].fit_quietly(X)
            assert model.embedding_.shape == (1, 2)


@pytest.mark.parametrize("as_labels", [list, np.array, pd.Series, pl.Series])
def test_an_unrelated_row_is_left_out_of_every_candidates_scores(rays, as_labels):
    related = rays * (np.random.default_rng(0).random(rays.shape) < 0.8)
    X = np.insert(related, 7, 0, axis=0)
    y = np.arange(len(X)) % 3
    model = umap_search({"metric": ["jaccard", "euclidean"]}, n_seeds=1, refit=False)
    with pytest.warns(UserWarning, match="1 of 121 rows .* rows 7"):
        model.set_params(scoring=["neighbors_kept", "silhouette"]).fit(X, as_labels(y.tolist()))
    assert np.isnan(model.embeddings_[0][7]).all()
    rest = [np.delete(embedding, 7, axis=0) for embedding in model.embeddings_]
    assert model.cv_results_["mean_test_neighbors_kept"] == pytest.approx([kept(related, Y) for Y in rest])
    expected = [silhouette_score(Y, np.delete(y, 7)) for Y in rest]
    assert model.cv_results_["mean_test_silhouette"] == pytest.approx(expected, abs=1e-5)
