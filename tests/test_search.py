import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import parametrize_with_checks
from umap import UMAP

from skdreval import EmbeddingScorer, HDBSCANessScorer, SaturnScorer, UMAPSearch
from skdreval._layout import runs
from skdreval._search import candidates, search
from skdreval._search.results import pareto_optimal, tied_with_best
from skdreval.metrics import saturn_score
from tests import datasets
from tests.test_consensus_study import count_calls

GRID = {"n_neighbors": [5, 30], "min_dist": [0.0, 0.8]}


def umap_search(grid=GRID, **params):
    return UMAPSearch(grid, **{"random_state": 0, "n_seeds": 4} | params)


def seed_scores(model, name="score"):
    return np.transpose([model.cv_results_[f"split{seed}_test_{name}"] for seed in range(model.n_splits_)])


@pytest.fixture(scope="module")
def digits():
    X, y = datasets.load("digits")
    return X[:250], y[:250]


@parametrize_with_checks([UMAPSearch({"n_neighbors": [3, 5]}, scoring=SaturnScorer(), n_seeds=2)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_feels_like_grid_search(digits, capsys):
    X = digits[0]
    model = umap_search(verbose=1).fit(X)
    shown = capsys.readouterr().err
    assert all(part in shown for part in ("Finding neighbours: 100%", "16/16", "Refitting the best: 100%"))
    table, scores = pd.DataFrame(model.cv_results_), seed_scores(model)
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
    searches, passes = (
        count_calls(monkeypatch, candidates, "find_neighbors"),
        count_calls(monkeypatch, runs, "optimize"),
    )
    grid = {"n_neighbors": [20, 30], "min_dist": [0, 0.3], "spread": [1, 2], "metric": ["euclidean", "cosine"]}
    model = umap_search(grid, refit=False).fit(digits[0])
    assert (len(searches), len(passes)) == (2, 4)
    with pytest.raises(ValueError, match="refit"):
        model.transform(digits[0])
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
    rng, truth = np.random.default_rng(0), np.array([0] + [-0.1] * 15 + [-9])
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
    X, y = rng.normal(size=(200, 5)), rng.integers(2, size=200)
    model = umap_search([{}, {"n_epochs": [50]}], scoring="knn_accuracy").fit(X, y)
    assert seed_scores(model).max() < 0.65
    assert EmbeddingScorer("knn_accuracy")(model.best_estimator_, X, y) < 0.65


@pytest.mark.parametrize(
    ("params", "message"),
    [
        *[({"grid": {"n_neighbours": [5]}}, "n_neighbours"), ({"grid": {"n_neighbors": [5, 1]}}, "n_neighbors")],
        *[({"grid": {"n_neighbors": [999]}}, "n_samples=250"), ({"grid": {"min_dist": [2]}}, "min_dist")],
        *[({"grid": {"metric": ["nope"]}}, "metric"), ({"grid": {"learning_rate": [-1]}}, "learning_rate")],
        *[
            ({"grid": {"n_components": [3], "output_metric": ["haversine"]}}, "n_components"),
            ({"grid": []}, "no cand"),
        ],
        *[
            ({"grid": {"random_state": [1]}}, "n_seeds"),
            ({"n_seeds": 0}, "n_seeds"),
            ({"scoring": "nope"}, "measure"),
        ],
        *[
            ({"scoring": None}, "scoring"),
            ({"scoring": ["saturn", "lcmc"]}, "refit"),
            ({"scoring": "ari"}, "labels"),
        ],
    ],
    ids=str,
)
def test_the_impossible_is_refused_before_any_fit(digits, params, message, monkeypatch):
    monkeypatch.delattr(search, "lay_out_all")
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


@pytest.mark.slow
def test_the_choice_carries_over_to_umap_learn():
    X = scale(datasets.table("heart_failure").to_numpy(float))
    grid = {"n_neighbors": [5, 15, 50], "min_dist": [0.01, 0.1, 0.5]}

    def fit(params, seed):
        return UMAP(**params, random_state=seed, compatibility_layout=True, n_jobs=1).fit_transform(X)

    real = np.array([[saturn_score(X, fit(params, seed)) for seed in range(40)] for params in ParameterGrid(grid)])
    repeats = [UMAPSearch(grid, refit=False, random_state=seed).fit(X) for seed in range(30)]
    ours = np.hstack([seed_scores(model) for model in repeats])
    standard_errors = np.sqrt(real.var(axis=1) / real.shape[1] + ours.var(axis=1) / ours.shape[1])
    np.testing.assert_array_less(np.abs(ours.mean(axis=1) - real.mean(axis=1)), 4 * standard_errors)

    # A column of `real` is what GridSearchCV sees with one seed. Truth comes from umap-learn alone.
    truth = real.mean(axis=1)
    picks = np.array([model.best_index_ for model in repeats]), real.argmax(axis=0)
    print(
        truth,
        ours.mean(axis=1),
        real.std(axis=1),
        [(np.mean(p == truth.argmax()), truth[p].mean()) for p in picks],
    )
    # Two settings lead, closer together than 40 seeds can resolve, so either may be the truly best.
    variances = real.var(axis=1) / real.shape[1]
    leads = truth.max() - truth <= 2 * np.sqrt(variances + variances[truth.argmax()])
    assert leads.sum() <= 2
    assert leads[picks[0]].mean() > leads[picks[1]].mean()
    assert truth[picks[0]].mean() > truth[picks[1]].mean()
    # Thirty repeats cannot resolve how often the single best is hit, so deal their seeds out to many more.
    dealt = np.random.default_rng(0).choice(ours.shape[1], (5000, 8))
    hits = np.mean(ours[:, dealt].mean(axis=2).argmax(axis=0) == truth.argmax())
    print(hits, leads[picks[0]].mean(), leads[picks[1]].mean())
    assert hits > np.mean(picks[1] == truth.argmax())


@pytest.mark.parametrize(
    "params", [{"n_neighbors": 15}, {"n_neighbors": 30, "output_metric": "hyperboloid"}], ids=str
)
def test_scores_carry_over_where_the_starts_signs_matter(params):
    X = datasets.load("multishapes")[0][:: 1 if len(params) == 1 else 5]
    scorer, grid = SaturnScorer(), {name: [value] for name, value in params.items()}
    real = [
        scorer(UMAP(**params, random_state=s, compatibility_layout=True, n_jobs=1).fit(X), X) for s in range(8)
    ]
    ours = seed_scores(umap_search(grid, n_seeds=32, refit=False).fit(X))
    assert abs(ours.mean() - np.mean(real)) < 1.5 * ours.std()
