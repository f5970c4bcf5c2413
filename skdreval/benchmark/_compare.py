"""The benchmark paper's procedure, on anyone's data."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from skdreval._adapters.steps import geometry_of
from skdreval._distances.space import Metric
from skdreval._reducers.reducer import Reducer
from skdreval._runtime.jobs import Jobs
from skdreval._runtime.store import Store
from skdreval._validation.parameters import check_count, check_number
from skdreval._validation.seeds import run_seed
from skdreval.benchmark import _inputs
from skdreval.benchmark._result import ComparisonResult
from skdreval.benchmark._trial import Settings, run_trial

_FIRST_COLUMNS = ["dataset", "labels", "method", "n_components", "seed", "status"]
_LAST_COLUMNS = ["seconds", "peak_mb", "adapted", "reason"]


def compare_reducers(
    X: Any,
    y: Any = None,
    *,
    methods: Any = None,
    n_components: Any = None,
    metric: Metric | None = None,
    measures: Any = None,
    clusterers: Any = None,
    n_seeds: int = 1,
    timeout: float | None = 1800,
    n_jobs: int | None = None,
    memory: Any = None,
    random_state: Any = 0,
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
    verbose : int, default=1
        Whether to show a progress bar.

    Returns
    -------
    ComparisonResult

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
    data_sets = _inputs.check_data_sets(X, y, metric)
    sizes = _inputs.check_sizes(n_components)
    geometries = {name: geometry_of(estimator).name for name, estimator in estimators.items()}
    seeds = range(check_count(n_seeds, "n_seeds"))
    store = Store(memory)
    jobs = Jobs(n_jobs, verbose)
    settings = Settings(
        metric,
        _inputs.choose_measures(measures, data_sets),
        _inputs.check_clusterers(clusterers, data_sets),
        None if timeout is None else check_number(timeout, "timeout", 0, np.inf, open_low=True),
        store.seed(random_state, tuple(data.key for data in data_sets)),
        store,
    )

    # Each cell of the table, and the fit that fills it.
    fit_of = {
        (which, name, size, seed): (which, name, size, seed if _is_random(estimators[name]) else 0)
        for which, name, size, seed in itertools.product(range(len(data_sets)), estimators, sizes, seeds)
    }
    fits = list(dict.fromkeys(fit_of.values()))
    tasks = [
        (which, _inputs.sized(estimators[name], size), size, run_seed(settings.seed, seed), settings)
        for which, name, size, seed in fits
    ]
    trials = dict(zip(fits, jobs.run("Comparing", run_trial, tasks, shared=data_sets), strict=True))

    rows = []
    embeddings = {}
    for (which, name, size, seed), fit in fit_of.items():
        data = data_sets[which]
        embedding, facts, scores = trials[fit]
        size = size or (
            getattr(estimators[name], "n_components", None) if embedding is None else embedding.shape[1]
        )
        cell = {
            "dataset": data.name,
            "method": name,
            "n_components": size,
            "seed": seed,
            "adapted": "",
            "reason": "",
        }
        rows += [cell | {"labels": column} | facts | scores.get(column, {}) for column in data.labels or [None]]
        if embedding is not None:
            embeddings[data.name, name, size, seed] = embedding
    table = pd.DataFrame(rows)
    columns = [
        *_FIRST_COLUMNS,
        *table.columns.drop(_FIRST_COLUMNS + _LAST_COLUMNS, errors="ignore"),
        *_LAST_COLUMNS,
    ]
    metric_name = metric if isinstance(metric, str) else getattr(metric, "__name__", repr(metric))
    return ComparisonResult(table.reindex(columns=columns), embeddings, geometries, missing, metric_name)


def _is_random(estimator: Any) -> bool:
    return not isinstance(estimator, Reducer) or estimator.is_random
