"""The metric under which an estimator says that it reads its input."""

from collections.abc import Mapping
from typing import Any

import joblib
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.preprocessing import FunctionTransformer

from skdreval._adapters.roles import is_imputer, is_umap_search
from skdreval._adapters.wrappers import first_step, grids_of, inner_reducer, steps_of
from skdreval._distances.arguments import bind_metric
from skdreval._distances.families import Metric

# The first that a step has counts: the `distance` of ivis is its loss.
_DISTANCE_PARAMETERS = ("dissimilarity", "metric", "knn_distance_metric", "distance", "knn_dist")
_SIMILARITY_PARAMETERS = ("kernel", "affinity")
_METRIC_PARAMETERS = frozenset((*_DISTANCE_PARAMETERS, *_SIMILARITY_PARAMETERS, "use_dist_matrix"))
_SYNONYMS = {
    "angular": "cosine",
    "l2": "euclidean",
    "precomputed_distance": "precomputed",
    "precomputed_affinity": "precomputed",
}


def input_metric(estimator: BaseEstimator) -> Metric | None:
    """Give the metric under which the first step reads its input, or None if it states none.

    Any matrix of pairs is "precomputed"; `reads_similarities` tells kernels from distances. A name is the
    step's own, and may be one that only its library knows.
    """
    step = first_step(estimator)
    reducer = inner_reducer(step)
    if reducer is not None and input_metric(reducer) == "precomputed":
        return "precomputed"
    if is_umap_search(step):
        return _only_one(searched_metrics(step, "metric", chosen=True))
    settings = _settings(step)
    for name in _SIMILARITY_PARAMETERS:
        if _text(settings, name).startswith("precomputed"):
            return "precomputed"
        if _text(settings, name) == "cosine":
            return "cosine"
    if settings.get("use_dist_matrix"):  # TriMap
        return "precomputed"
    for name in _DISTANCE_PARAMETERS:
        if _text(settings, name) == "minkowski":
            return bind_metric("minkowski", {"p": settings.get("p") or 2} | metric_arguments(step))
        # MDS has had a boolean `metric`, and a `dissimilarity` of "deprecated".
        if callable(settings.get(name)) or _text(settings, name) not in ("", "deprecated"):
            return canonical_metric(settings[name])
    return None


def sets_metric(reducer: BaseEstimator) -> bool:
    """Whether one of `make_reducer`'s was given a parameter about its metric. Asking imports no library."""
    return not _METRIC_PARAMETERS.isdisjoint(reducer.get_params(deep=False))


def given_metric(reducer: BaseEstimator) -> Metric:
    """Give the metric that one of `make_reducer`'s was given, or else "euclidean"."""
    if not sets_metric(reducer):
        return "euclidean"
    return input_metric(reducer) or "euclidean"


def checking_metric(estimator: BaseEstimator, *, precomputed: bool = False) -> str:
    """Give the metric that says what an estimator's input may be: pairs, rows with gaps, or finite rows.

    `precomputed` is the user's word that the input holds pairs, and counts if the estimator states no metric.
    """
    stated = input_metric(estimator)
    if stated == "precomputed" or (stated is None and precomputed):
        return "precomputed"
    if stated == "nan_euclidean" or any(is_imputer(step) for _, step in steps_of(estimator)):
        return "nan_euclidean"
    return "euclidean"


def metric_arguments(step: BaseEstimator) -> dict[str, Any]:
    """Give the keywords that a step passes to its metric."""
    if is_umap_search(step):
        if hasattr(step, "best_params_"):
            return dict(step.best_params_.get("metric_kwds") or {})
        return _shared_arguments(step) or {}
    return dict(getattr(step, "metric_kwds", None) or getattr(step, "metric_params", None) or {})


def reads_similarities(estimator: BaseEstimator) -> bool:
    """Whether the input is a kernel or an affinity matrix, in which greater is nearer."""
    step = first_step(estimator)
    reducer = inner_reducer(step)
    if reducer is not None:
        return reads_similarities(reducer)
    settings = _settings(step)
    if _text(settings, "knn_dist") == "precomputed_affinity":
        return True
    return any(_text(settings, name) == "precomputed" for name in _SIMILARITY_PARAMETERS)


def shared_metric(step: BaseEstimator) -> Metric | None:
    """Give the metric of a search over UMAP whose candidates all have the same one, and otherwise None."""
    if not is_umap_search(step) or _shared_arguments(step) is None:
        return None
    return _only_one(searched_metrics(step, "metric"))


def _shared_arguments(search: BaseEstimator) -> dict[str, Any] | None:
    """Give the `metric_kwds` that all candidates have, or None if they differ."""
    choices = [grid.get("metric_kwds", [None]) for grid in grids_of(search)]
    distinct = {joblib.hash(arguments or {}): arguments for values in choices for arguments in values}
    if len(distinct) != 1:
        return None
    return dict(distinct.popitem()[1] or {})


def searched_metrics(search: BaseEstimator, parameter: str, *, chosen: bool = False) -> list[Metric]:
    """Give the distinct metrics that the candidates have for a parameter; with `chosen`, the winner's if any."""
    if chosen and hasattr(search, "best_params_"):
        metrics = [search.best_params_.get(parameter, "euclidean")]
    else:
        metrics = [metric for grid in grids_of(search) for metric in grid.get(parameter, ["euclidean"])]
    distinct = dict.fromkeys(map(canonical_metric, metrics))
    return list(distinct) or ["euclidean"]


def canonical_metric(metric: Metric) -> Metric:
    """Give scikit-learn's name for a metric that another library spells otherwise."""
    if isinstance(metric, str):
        return _SYNONYMS.get(metric, metric)
    return metric


def _only_one(metrics: list[Metric]) -> Metric | None:
    if len(metrics) != 1:
        return None
    return metrics[0]


def _settings(step: BaseEstimator) -> Mapping[str, Any]:
    if isinstance(step, FunctionTransformer):
        return step.kw_args or {}
    if isinstance(step, np.ndarray):  # What openTSNE's `fit` returns keeps its metric in its neighbour index.
        affinities = getattr(step, "affinities", None)
        index = getattr(affinities, "knn_index", None)
        if type(index).__name__ == "PrecomputedDistanceMatrix":
            return {"metric": "precomputed"}
        return {"metric": getattr(index, "metric", None)}
    if hasattr(step, "get_params"):
        return step.get_params()
    return getattr(step, "__dict__", {})


def _text(settings: Mapping[str, object], name: str) -> str:
    """Give a setting if it is a string, and otherwise the empty one."""
    value = settings.get(name)
    if isinstance(value, str):
        return value
    return ""
