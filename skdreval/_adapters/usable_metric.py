"""A step's metric in a form that `data_space` takes, with its library's meaning and the user's arguments."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial import distance
from sklearn.base import BaseEstimator

from skdreval._adapters.libraries import library_of
from skdreval._adapters.metric import given_metric, input_metric, metric_arguments
from skdreval._adapters.roles import is_umap_search
from skdreval._distances.arguments import ARGUMENTS, bind_metric, unbound
from skdreval._distances.families import Metric
from skdreval._distances.inputs import METRICS
from skdreval._validation.data import listing
from skdreval._validation.optional import import_compiled

# Without `metric_kwds`, umap-learn means something else by the others.
SHARED_METRICS = set(METRICS) - {"haversine", "mahalanobis", "seuclidean"}


def usable_metric(step: BaseEstimator) -> Metric | None:
    """Give the input metric of any step, or None if it states none."""
    metric = input_metric(step)
    if metric is None:
        return None
    arguments = metric_arguments(step)
    if bound := _with_known_arguments(metric, arguments):
        return bound
    if isinstance(metric, str) and _runs_umap(step) and metric not in SHARED_METRICS:
        metric = _umap_metrics().get(metric, metric)
    if callable(metric):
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
    if as_written == "minkowski":
        return metric  # It has its arguments already.
    if bound := _with_known_arguments(metric, arguments):
        return bound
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


def in_umap_spelling(metric: str, metric_kwds: dict[str, object]) -> tuple[str, dict[str, object]]:
    """Give the `metric` and `metric_kwds` by which umap-learn means what `bind_metric` does by these."""
    _, arguments = unbound(bind_metric(metric, metric_kwds))
    if "V" in arguments:
        return metric, {"sigma": arguments["V"]}
    if "VI" in arguments:
        return metric, {"vinv": arguments["VI"]}
    if "w" in arguments:
        return "wminkowski", {"w": arguments["w"], "p": arguments.get("p", 2.0)}  # It passes them by position.
    if metric_kwds.get("p") == np.inf:
        return "chebyshev", {}
    return metric, {key: value for key, value in metric_kwds.items() if value is not None}


def _with_known_arguments(metric: Metric, arguments: dict[str, object]) -> Metric | None:
    """Bind the arguments if they are those of one of SciPy's metrics, which is then computed block by block."""
    name, bound = unbound(metric)
    if name == "wminkowski":  # umap-learn's name.
        name = "minkowski"
    if isinstance(name, str) and arguments and arguments.keys() <= ARGUMENTS.get(name, {}).keys():
        return bind_metric(name, bound | arguments)
    return None


def _runs_umap(step: BaseEstimator) -> bool:
    return library_of(step) == "umap" or getattr(step, "name", None) == "umap" or is_umap_search(step)


def _umap_metrics() -> dict[str, Callable[..., float]]:
    return import_compiled("umap.distances").named_distances


def _with_arguments(
    function: Callable[..., float], arguments: tuple[object, ...], a: np.ndarray, b: np.ndarray
) -> float:
    return function(a, b, *arguments)
