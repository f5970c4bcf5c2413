"""The geometry that an estimator's output lives in."""

from sklearn.base import BaseEstimator

from skdreval._adapters.metric import canonical_metric, searched_metrics
from skdreval._adapters.roles import embeds, is_reducer, is_umap_search
from skdreval._adapters.wrappers import branches_of, does_nothing, inner_reducer, steps_of
from skdreval._distances.families import Metric
from skdreval._geometry import FLAT, Geometry, get_geometry


def geometry_of(estimator: BaseEstimator) -> Geometry:
    """Give the space that an estimator's output lives in, or refuse if that cannot be known."""
    steps = [step for _, step in steps_of(estimator)]
    if len(steps) > 1 and not embeds(steps[-1], alone=False):
        steps.pop()
    later_step = None
    for step in reversed(steps):
        geometry = _stated_geometry(step)
        if geometry is None:
            later_step = step
        elif geometry.curved and later_step is not None:
            raise ValueError(
                f"{type(later_step).__name__} changes coordinates that are in output_metric={geometry.name!r}, so "
                "the geometry of the result is unknown. End with the step that embeds, or give a scorer or a "
                "display output_metric=."
            )
        else:
            return geometry
    return FLAT


def geometry_named(output_metric: Metric) -> Geometry:
    """Give the geometry that an estimator means by a value of `output_metric`."""
    return get_geometry(canonical_metric(output_metric))  # type: ignore[arg-type]  # It refuses a function.


def _stated_geometry(step: BaseEstimator) -> Geometry | None:
    reducer = inner_reducer(step)
    if reducer is not None:
        return geometry_of(reducer)
    for branch in branches_of(step):
        if not does_nothing(branch.transformer) and geometry_of(branch.transformer).curved:
            raise ValueError(
                f"{type(step).__name__} weights the curved embedding of {branch.name!r}, or joins it to other "
                "columns, so the result has no geometry. Use that embedding alone."
            )
    if is_umap_search(step):
        names = searched_metrics(step, "output_metric", chosen=True)
        if len(names) > 1:
            raise ValueError("This search's candidates differ in output_metric, and it has chosen none of them.")
        return geometry_named(names[0])
    if hasattr(step, "output_metric"):
        return geometry_named(step.output_metric)
    if is_reducer(step):
        return FLAT
    return None
