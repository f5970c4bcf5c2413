"""The Saturn paper's protocol."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.model_selection import ParameterGrid

from skdreval._adapters.geometry import geometry_of
from skdreval._adapters.metric import input_metric, reads_similarities
from skdreval._adapters.refit import fit_fresh, unfitted_copy
from skdreval._distances.families import Metric
from skdreval._distances.inputs import METRICS, check_data
from skdreval._reducers.reducer import make_reducer
from skdreval._runtime.jobs import Jobs
from skdreval._search.grid import ParamGrid, Params, checked_copy, list_settings, make_candidates, values_in
from skdreval._search.scoring import FittedLayout, Scorers
from skdreval._search.trials import run_trials
from skdreval._validation.data import Matrix, UserData
from skdreval._validation.parameters import check_count
from skdreval._validation.seeds import RandomState, draw_seed, run_seed
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._estimation import estimate_all
from skdreval.metrics._hdbscaness import best_match
from skdreval.metrics._options import Options

PAPER_NEIGHBORS = (2, 5, 10, 15, 30, 50)
PAPER_MIN_DISTS = (0.0001, 0.001, 0.01, 0.1, 0.4, 0.5, 0.99)
_MOST_ROWS = 100_000


def saturn_protocol(
    X: UserData,
    reducer: BaseEstimator | str | None = None,
    param_grid: ParamGrid | None = None,
    *,
    n_seeds: int = 1,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    verbose: int = 0,
) -> pd.DataFrame:
    """Choose a reducer's setting by HDBSCANess, and set Saturn, trustworthiness and continuity beside it.

    This is how Chicco et al. (2026) validate Saturn.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        At most 100,000 rows. They are measured under the metric that all settings share, or else under
        Euclidean distance.
    reducer : estimator or str, default=None
        Any embedding estimator, or a name for `make_reducer`. None is UMAP, run as in `UMAPSearch`.
    param_grid : dict or list of dicts, default=None
        None is the paper's 42 settings for UMAP, less those with too many neighbours for the rows;
        for another reducer, its settings as they are.
    n_seeds : int, default=1
        Runs of each setting, which are averaged. The paper has one.
    n_jobs : int, default=None
        Number of joblib workers; None is one. The result does not depend on it.
    random_state : int, RandomState or None, default=0
        Decides the seeds of all the runs.
    verbose : int, default=0
        Whether to show progress bars.

    Returns
    -------
    DataFrame
        One row for each setting, from the highest HDBSCANess down: the first is the row that the paper
        reports. `hdbscaness` is the mean of the seeds at which it is defined, and `defined` their share.
        Trustworthiness and continuity, at k = the number of columns, are given as scores and as the
        `_penalty` (1 minus the score) that the paper prints. Each `_gap` is the distance from HDBSCANess.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> table = saturn_protocol(load_wine().data, "pca", {"n_components": [1, 5]})
    >>> table.loc[0, ["n_components", "hdbscaness"]].tolist()
    [5.0, 1.0]
    """
    n_seeds = check_count(n_seeds, "n_seeds")
    jobs = Jobs(n_jobs, verbose)
    seed = draw_seed(random_state)
    if reducer is None:
        grid, runs = _score_umap(X, param_grid, n_seeds, seed, jobs)
    else:
        grid, runs = _score_reducer(X, reducer, param_grid, n_seeds, seed, jobs)
    return _table(grid, runs, n_seeds)


def _score_umap(
    X: UserData, param_grid: ParamGrid | None, n_seeds: int, seed: int, jobs: Jobs
) -> tuple[list[Params], pd.DataFrame]:
    """Give the settings, and a row of scores for each setting and seed."""
    metric = _shared_metric(values_in(param_grid or {}, "metric"))
    data = _checked(X, metric)
    if not param_grid:
        n_neighbors = [k for k in PAPER_NEIGHBORS if k < data.shape[0]]
        param_grid = {"n_neighbors": n_neighbors, "min_dist": PAPER_MIN_DISTS}
    grid = list_settings(param_grid)
    data = checked_copy(data, param_grid)
    candidates = make_candidates(grid, data, refit=False)
    scorers: Scorers = {"all": partial(_score_layout, metric=metric)}
    trials = run_trials(data, None, candidates, scorers, n_seeds=n_seeds, seed=seed, jobs=jobs)
    trials.report_failures("score")
    return grid, pd.DataFrame({name: scores.ravel() for name, scores in trials.scores.items()})


def _score_reducer(
    X: UserData, reducer: BaseEstimator | str, param_grid: ParamGrid | None, n_seeds: int, seed: int, jobs: Jobs
) -> tuple[list[Params], pd.DataFrame]:
    """Do as `_score_umap`, for any reducer."""
    if isinstance(reducer, str):
        reducer = make_reducer(reducer)
    grid = list(ParameterGrid(param_grid or {}))
    models = [unfitted_copy(reducer).set_params(**params) for params in grid]
    if any(map(reads_similarities, models)):
        raise ValueError("The protocol needs features or distances, not a precomputed kernel or affinity.")
    metric = _shared_metric([input_metric(model) or "euclidean" for model in models])
    data = _checked(X, metric)
    tasks = [(model, run_seed(seed, run), metric) for model in models for run in range(n_seeds)]
    runs = jobs.run("Embedding", _fit_and_score, tasks, shared=data, prefer="processes")
    return grid, pd.DataFrame(runs)


def _shared_metric(metrics: list[Metric]) -> Metric:
    """Give the metric to score under. Settings that differ in theirs compare under Euclidean distance."""
    if len(set(metrics)) != 1:
        if "precomputed" in metrics:
            raise ValueError("metric='precomputed' must hold for all settings or for none.")
        return "euclidean"
    metric = metrics[0]
    if not (callable(metric) or metric in METRICS):
        raise ValueError(
            f"The measures do not know metric={metric!r}. Pass its distances as X, with metric='precomputed'."
        )
    return metric


def _checked(X: UserData, metric: Metric) -> Matrix:
    data = check_data(X, metric, min_rows=3)
    if data.shape[0] > _MOST_ROWS:
        raise ValueError(
            f"The protocol clusters all {data.shape[0]:,} rows; the limit is {_MOST_ROWS:,}. Pass a sample."
        )
    return data


def _scores(X: Matrix, embedding: np.ndarray, metric: Metric, output_metric: str) -> dict[str, float]:
    k = max(1, min(X.shape[1], (X.shape[0] - 1) // 2))
    options = Options(metric=metric, output_metric=output_metric, n_neighbors=k, on_mismatch="penalize")
    comparison = Comparison.of(X, embedding, None, options)
    estimates = estimate_all(comparison, ["saturn", "trustworthiness", "continuity"])
    return best_match(comparison)._asdict() | {name: estimate.value for name, estimate in estimates.items()}


def _score_layout(layout: FittedLayout, X: Matrix, metric: Metric) -> dict[str, float]:
    return _scores(X, layout.embedding_, metric, geometry_of(layout).name)


def _fit_and_score(X: Matrix, model: BaseEstimator, seed: int, metric: Metric) -> dict[str, float]:
    return _scores(X, fit_fresh(model, X, seed), metric, geometry_of(model).name)


def _table(grid: list[Params], runs: pd.DataFrame, n_seeds: int) -> pd.DataFrame:
    # "score" is HDBSCANess with a penalty where it is undefined. It only orders the rows.
    runs.insert(0, "hdbscaness", runs["score"].where(runs["defined"] == 1))
    means = runs.groupby(runs.index // n_seeds).mean()
    table = pd.DataFrame(grid, index=range(len(grid))).join(means)
    for name in "trustworthiness", "continuity":
        table[f"{name}_penalty"] = 1 - table[name]
    for name in "saturn", "trustworthiness", "continuity", "trustworthiness_penalty", "continuity_penalty":
        table[f"{name}_gap"] = (table[name] - table["hdbscaness"]).abs()
    table = table.sort_values("score", ascending=False, kind="stable", ignore_index=True)
    return table.drop(columns="score")
