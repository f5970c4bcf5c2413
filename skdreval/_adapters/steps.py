"""The steps of an estimator, and what they say of its embedding."""

from typing import Any

from sklearn.pipeline import Pipeline

from skdreval._space.geometry import Geometry, get_geometry


def steps_of(estimator: Any) -> list[tuple[str, Any]]:
    """Give the named steps that do something, with nested pipelines and fitted searches opened."""
    if hasattr(estimator, "best_estimator_") and hasattr(estimator, "estimator"):
        return steps_of(estimator.best_estimator_)
    if not isinstance(estimator, Pipeline):
        return [("", estimator)]
    return [
        (f"{name}__{inner}" if inner else name, leaf)
        for name, step in estimator.steps
        if step is not None and step != "passthrough"
        for inner, leaf in steps_of(step)
    ]


def geometry_of(estimator: Any) -> Geometry:
    """Give the space that an estimator's output lives in."""
    last = steps_of(estimator)[-1][1]
    if getattr(last, "reducer", None) is not None:
        return geometry_of(last.reducer)
    name = getattr(last, "output_metric", "euclidean")
    return get_geometry("euclidean" if name == "l2" else name)
