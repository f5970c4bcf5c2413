"""The benchmark paper's procedure, on anyone's data."""

import itertools
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Memory
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from skdreval._adapters.geometry import geometry_of
from skdreval._adapters.refit import unfitted_copy
from skdreval._adapters.size import stated_size, with_size
from skdreval._distances.families import Metric
from skdreval._reducers.reducer import Reducer
from skdreval._runtime.jobs import Jobs
from skdreval._runtime.store import Store
from skdreval._validation.parameters import check_count, check_number
from skdreval._validation.seeds import RandomState, run_seed
from skdreval.benchmark import _inputs
from skdreval.benchmark._data_sets import DataSet, LabelColumns, check_data_sets
from skdreval.benchmark._result import ComparisonResult, EmbeddingName
from skdreval.benchmark._trial import Settings, Trial, run_trial

_FIRST_COLUMNS = ["dataset", "labels", "method", "n_components", "seed", "status"]
_LAST_COLUMNS = ["seconds", "peak_mb", "adapted", "reason"]


class _Case(NamedTuple):
    position: int  # Of the data set.
    method: str
    size: int | None
    seed: int  # Counted from 0.


def compare_reducers(
    X: ArrayLike | Mapping[str, ArrayLike],
    y: LabelColumns | Mapping[str, LabelColumns] | None = None,
    *,
    methods: _inputs.Methods | None = None,
    n_components: int | Iterable[int] | None = None,
    metric: Metric | None = None,
    measures: Iterable[str] | None = None,
    clusterers: _inputs.Clusterers | None = None,
    n_seeds: int = 1,
    timeout: float | None = 1800,
    n_jobs: int | None = None,
    memory: str | PathLike[str] | Memory | None = None,
    random_state: RandomState = 0,
    verbose: int = 1,
) -> ComparisonResult:
    """Embed the data with many methods, and score every embedding.

    Each method runs in a process of its own, on one thread, and never sees the labels. One that
    raises, hangs or kills its process becomes a failed row with the reason, and the rest go on.

    Parameters
    ----------
    X : array-like or sparse matrix, or a dict of them
        One data set, or several by name.
    y : array-like, DataFrame or dict, default=None
        Labels, or several columns of them, which share each embedding. With several data sets, a
        dict of those under the same names.
    methods : list or dict, default=None
        Names from `list_methods`, your own estimators, or `(name, either)` pairs. None is every
        installed method; the result's `missing` lists the others.
    n_components : int or list of int, default=None
        Embedding sizes. None is 2 for methods given by name, and leaves your estimators as they are.
        A fit that comes out at another size than the one asked for is a failed row.
    metric : str or callable, default=None
        The data's metric, for the measures. None is the one that you gave to all the methods, if there is
        one, and otherwise "euclidean". With "precomputed", `X` holds distances.
    measures : list of str, default=None
        Names from `skdreval.metrics.list_measures`. None is Saturn, trustworthiness, continuity and
        Spearman's correlation; with labels also the paper's five; and "label_order" for labels that
        are an ordered categorical or amounts, such as 0.5 or "10 nM".
    clusterers : list or dict, default=None
        From "ward", "kmeans", "kmedoids", "hdbscan" and "affinity_propagation", or your estimators.
        Those of one class are numbered, as in `ari_KMeans_2`.
        The first gives `ari` and `nmi`. None is those five, less k-medoids if it is not installed,
        and less that and affinity propagation above 2,000 rows.
    n_seeds : int, default=1
        Fits of each method. One that is not random in substance, such as PCA, is fitted once.
    timeout : float or None, default=1800
        Seconds allowed for one fit.
    n_jobs : int, default=None
        Number of methods that run at once, through joblib.
    memory : str, path or joblib.Memory, default=None
        Where to keep finished fits and scores, so that a killed comparison resumes. Failures are retried,
        and so is a method whose code has changed.
    random_state : int, RandomState or None, default=0
        Seeds the fits, the clusterers and the measures' samples.
    verbose : int, default=1
        Whether to show a progress bar.

    Returns
    -------
    ComparisonResult
        The table of scores, the embeddings, and the analyses of them.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(n_class=4, return_X_y=True)
    >>> result = compare_reducers(X, y, methods=["grp", "pca", "tsne"], verbose=0)
    >>> list(result.ranking("clusters").index)
    ['tsne', 'pca', 'grp']
    """
    estimators, missing = _inputs.check_methods(methods)
    metric = _inputs.choose_metric(metric, estimators)
    data_sets = check_data_sets(X, y, metric)
    sizes = _inputs.check_sizes(n_components)
    output_metrics = {name: geometry_of(estimator).name for name, estimator in estimators.items()}
    seeds = range(check_count(n_seeds, "n_seeds"))
    store = Store(memory)
    jobs = Jobs(n_jobs, verbose)
    measures = _inputs.choose_measures(measures, data_sets)
    clusterers = _inputs.check_clusterers(clusterers, data_sets)
    if timeout is not None:
        timeout = check_number(timeout, "timeout", 0, np.inf, open_low=True)
    master_seed = store.seed(random_state, tuple(data.fingerprint for data in data_sets))
    settings = Settings(metric, measures, clusterers, timeout, master_seed, store)

    cases = [_Case(*case) for case in itertools.product(range(len(data_sets)), estimators, sizes, seeds)]
    trials = _run_trials(cases, data_sets, estimators, settings, jobs)
    table, embeddings = _tabulate(trials, data_sets, estimators)
    return ComparisonResult(table, embeddings, output_metrics, missing, _metric_name(metric))


def _run_trials(
    cases: list[_Case],
    data_sets: list[DataSet],
    estimators: dict[str, BaseEstimator],
    settings: Settings,
    jobs: Jobs,
) -> dict[_Case, Trial]:
    """Give each case its trial. The seeds of a method that is not random share the first one's."""
    to_fit = [case for case in cases if case.seed == 0 or _is_random(estimators[case.method])]
    tasks = []
    for case in to_fit:
        estimator = _sized_copy(estimators[case.method], case.size)
        tasks.append((case.position, estimator, case.size, run_seed(settings.seed, case.seed), settings))
    fitted = dict(zip(to_fit, jobs.run("Comparing", run_trial, tasks, shared=data_sets), strict=True))
    return {case: fitted.get(case, fitted[case._replace(seed=0)]) for case in cases}


def _is_random(estimator: BaseEstimator) -> bool:
    return not isinstance(estimator, Reducer) or estimator.is_random


def _sized_copy(estimator: BaseEstimator, n_components: int | None) -> BaseEstimator:
    """Give a copy that embeds in `n_components` dimensions, if it can be told. Its fit shows whether it does."""
    try:
        return with_size(estimator, n_components)
    except ValueError:
        return unfitted_copy(estimator)  # The size may be its own.


def _tabulate(
    trials: dict[_Case, Trial], data_sets: list[DataSet], estimators: dict[str, BaseEstimator]
) -> tuple[pd.DataFrame, dict[EmbeddingName, np.ndarray]]:
    rows = []
    embeddings = {}
    for case, trial in trials.items():
        data = data_sets[case.position]
        if trial.embedding is None:
            size = case.size or stated_size(estimators[case.method])
        else:
            size = trial.embedding.shape[1]
            embeddings[data.name, case.method, size, case.seed] = trial.embedding
        label_columns: list[str | None] = list(data.labels) or [None]
        for column in label_columns:
            row = {
                "dataset": data.name,
                "labels": column,
                "method": case.method,
                "n_components": size,
                "seed": case.seed,
                "adapted": "",
                "reason": "",
            }
            rows.append(row | trial.facts | trial.scores.get(column, {}))
    table = pd.DataFrame(rows)
    score_columns = table.columns.drop(_FIRST_COLUMNS + _LAST_COLUMNS, errors="ignore")
    return table.reindex(columns=[*_FIRST_COLUMNS, *score_columns, *_LAST_COLUMNS]), embeddings


def _metric_name(metric: Metric) -> str:
    if isinstance(metric, str):
        return metric
    return getattr(metric, "__name__", repr(metric))
