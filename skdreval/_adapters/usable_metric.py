"""A step's metric in a form that `data_space` takes, with its library's meaning and the user's arguments."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial import distance
from sklearn.base import BaseEstimator

from skdreval._adapters.libraries import library_of
from skdreval._adapters.metric import given_metric, input_metric, metric_arguments
from skdreval._adapters.roles import is_umap_search
from skdreval._distances.families import Metric
from skdreval._distances.inputs import METRICS
from skdreval._validation.data import listing
from skdreval._validation.optional import import_compiled

_OTHER_IN_UMAP = ("haversine", "mahalanobis", "seuclidean")  # umap-learn means something else by these.


def usable_metric(step: BaseEstimator) -> Metric | None:
    """Give the input metric of any step, or None if it states none."""
    metric = input_metric(step)
    if metric is None:
        return None
    if isinstance(metric, str) and _runs_umap(step) and (metric not in METRICS or metric in _OTHER_IN_UMAP):
        metric = _umap_metrics().get(metric, metric)
    if callable(metric):
        arguments = metric_arguments(step)
        if arguments:
            return partial(metric, **arguments)
    elif metric not in METRICS:
        raise ValueError(
            f"New rows cannot be placed under {type(step).__name__}'s metric {metric!r}. Give it one of "
            "scikit-learn's names, or a function."
        )
    return metric


def placing_metric(reducer: BaseEstimator, method: str) -> Metric:
    """Give the metric under which one of `make_reducer`'s, which runs `method`, places new rows."""
    metric = given_metric(reducer)
    arguments = metric_arguments(reducer)
    as_written = getattr(reducer, "metric", metric)
    if as_written == "minkowski" and set(arguments) <= {"p"}:
        return metric  # It has its power already.
    if not arguments and (callable(metric) or metric in METRICS):
        return metric
    if callable(as_written):
        function = as_written
    elif method == "umap":
        function = _umap_metrics()[as_written]
    elif hasattr(distance, as_written):
        function = getattr(distance, as_written)
    else:
        raise ValueError(
            f"{reducer.name} cannot place new rows under the metric {as_written!r}. Use fit_transform on all the "
            f"rows, or one of {listing(METRICS, 50)}."
        )
    if method == "umap":  # umap-learn passes the arguments by position.
        return partial(_with_arguments, function, tuple(arguments.values()))
    return partial(function, **arguments)


def _runs_umap(step: BaseEstimator) -> bool:
    return library_of(step) == "umap" or getattr(step, "name", None) == "umap" or is_umap_search(step)


def _umap_metrics() -> dict[str, Callable[..., float]]:
    return import_compiled("umap.distances").named_distances


def _with_arguments(
    function: Callable[..., float], arguments: tuple[object, ...], a: np.ndarray, b: np.ndarray
) -> float:
    return function(a, b, *arguments)
