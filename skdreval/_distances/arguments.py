"""A metric's own arguments, as in `metric_kwds`.

They are bound to the metric, so that one value stands for both everywhere. That value is a name, or a
`functools.partial` of SciPy's function or of the user's, and so a pickle of it names nothing of ours.
"""

import inspect
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np

from skdreval._distances.families import Metric
from skdreval._runtime.memo import fingerprint
from skdreval._validation.messages import listing
from skdreval._validation.parameters import check_number

# For each metric, SciPy's name for each spelling of an argument. "sigma" and "vinv" are umap-learn's.
ARGUMENTS = {
    "mahalanobis": {"VI": "VI", "vinv": "VI"},
    "minkowski": {"p": "p", "w": "w"},
    "seuclidean": {"V": "V", "sigma": "V"},
}
_MINKOWSKI_NAMES = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
_ROUNDING = 1e-6  # Of the largest eigenvalue.


def bind_metric(metric: Metric, metric_kwds: Mapping[str, Any] | None) -> Metric:
    """Check `metric_kwds`, and give a metric that holds them. Without any, that is `metric` itself."""
    if not isinstance(metric_kwds, Mapping | None):
        raise TypeError(f"metric_kwds must be a dict or None, not {metric_kwds!r}.")
    if not metric_kwds:
        return metric
    if callable(metric):
        _check_signature(metric, metric_kwds)
        return partial(metric, **metric_kwds)
    from scipy.spatial import distance

    arguments = _checked_arguments(metric, metric_kwds)
    if metric == "minkowski" and "w" not in arguments and arguments.get("p", 2) in _MINKOWSKI_NAMES:
        return _MINKOWSKI_NAMES[arguments.get("p", 2)]
    return partial(getattr(distance, metric), **arguments)


def unbound(metric: Metric) -> tuple[Metric, dict[str, Any]]:
    """Give the name and the arguments of a bound metric of SciPy's, and any other metric with no arguments."""
    if isinstance(metric, partial) and not metric.args:
        from scipy.spatial import distance

        for name, spellings in ARGUMENTS.items():
            if metric.func is getattr(distance, name) and set(metric.keywords) <= set(spellings.values()):
                return name, {key: value for key, value in metric.keywords.items() if value is not None}
    return metric, {}


def metric_identity(metric: Metric) -> Hashable:
    """Give what a cache knows a metric by."""
    name, arguments = unbound(metric)
    if callable(name):
        return uuid4().hex  # A function may change its behaviour unseen, so its work is never found again.
    if not arguments:
        return name
    return name, *((key, fingerprint(np.asarray(arguments[key], np.float64))) for key in sorted(arguments))


def check_argument_shapes(metric: Metric, n_columns: int) -> None:
    name, arguments = unbound(metric)
    shapes = {"p": (), "w": (n_columns,), "V": (n_columns,), "VI": (n_columns, n_columns)}
    for key, value in arguments.items():
        if np.shape(value) != shapes[key]:
            raise ValueError(
                f"On {n_columns} columns, metric={name!r} needs a {key} of shape {shapes[key]}, but that in "
                f"metric_kwds has shape {np.shape(value)}."
            )


def _check_signature(function: Callable[..., float], metric_kwds: Mapping[str, Any]) -> None:
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # A compiled function may not tell.
        return
    try:
        signature.bind(None, None, **metric_kwds)
    except TypeError as error:
        raise ValueError(f"The metric cannot be called with two rows and metric_kwds: {error}.") from error


def _checked_arguments(metric: str, metric_kwds: Mapping[str, Any]) -> dict[str, Any]:
    if metric not in ARGUMENTS:
        raise ValueError(
            f"metric={metric!r} takes no metric_kwds, but got {listing(list(metric_kwds))}. Only functions and "
            f"{listing(list(ARGUMENTS))} do."
        )
    spellings = ARGUMENTS[metric]
    unknown = [key for key in metric_kwds if key not in spellings]
    if unknown:
        raise ValueError(
            f"metric={metric!r} takes only {listing(list(spellings))} in metric_kwds; got {listing(unknown)}."
        )
    if len({spellings[key] for key in metric_kwds}) < len(metric_kwds):
        raise ValueError(f"{listing(list(metric_kwds))} in metric_kwds mean the same. Give one of them.")
    given = {spellings[key]: value for key, value in metric_kwds.items() if value is not None}
    return {key: _checked_value(key, value) for key, value in given.items()}


def _checked_value(key: str, value: Any) -> float | np.ndarray:
    if key == "p":
        return check_number(value, "p in metric_kwds", 0, np.inf, open_low=True)
    array = np.array(value, np.float64)
    if not np.isfinite(array).all():
        raise ValueError(f"{key} in metric_kwds has missing or infinite values.")
    if key == "w" and ((array < 0).any() or not array.any()):
        raise ValueError("The weights w in metric_kwds must not be negative, nor all 0.")
    if key == "V" and (array <= 0).any():
        raise ValueError("The variances V in metric_kwds must be above 0. Drop the constant columns.")
    if key == "VI" and not _is_semidefinite(array):
        raise ValueError("VI in metric_kwds must be the inverse of a covariance matrix: square and semidefinite.")
    return array


def _is_semidefinite(matrix: np.ndarray) -> bool:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        return False
    eigenvalues = np.linalg.eigvalsh(matrix + matrix.T)
    return bool(eigenvalues[0] >= -_ROUNDING * eigenvalues[-1])
