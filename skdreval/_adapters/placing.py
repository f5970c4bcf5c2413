"""Rows as a reducer sees them, so that new rows can be placed among the training rows in that space."""

from functools import partial
from typing import Any

from sklearn import config_context
from sklearn.pipeline import make_pipeline

from skdreval._adapters.refit import can_transform, fit_copy, library_of, transform_with, unfitted_copy
from skdreval._adapters.steps import (
    input_metric,
    is_reducer,
    is_umap_search,
    makes_graph,
    metric_arguments,
    reads_similarities,
    steps_of,
)
from skdreval._adapters.wrappers import branches_of, chain_of, does_nothing
from skdreval._distances.spaces import METRICS
from skdreval._validation.optional import import_compiled

_OTHER_IN_UMAP = ("haversine", "mahalanobis", "seuclidean")  # umap-learn means something else by these.


def fit_view(reducer: Any, X: Any, seed: int | None = None) -> tuple[list[Any], Any]:
    """Give fitted copies of the steps before the one that embeds, and the metric in which that one reads them.

    The metric is one that `data_space` takes, or None if the step states none. Neither part holds a class of
    this package, unless the reducer does.
    """
    if reads_similarities(reducer):
        raise ValueError(
            "The reducer reads a precomputed kernel or affinity, from which the distances of new rows cannot be "
            "known. Give it the data, or distances with metric='precomputed'."
        )
    steps, reader = fit_front(reducer, X, seed)
    return steps, usable_metric(reader)


def view_rows(steps: list[Any], X: Any) -> Any:
    """Pass rows through the steps that `fit_view` gave."""
    with config_context(transform_output="default"):
        for step in steps:
            X = transform_with(step, X)
    return X


def fit_front(reducer: Any, X: Any, seed: int | None = None) -> tuple[list[Any], Any]:
    """Give fitted copies of the steps before the one that embeds, and that step, which is not fitted."""
    front, reader = _split(reducer)
    fitted = []
    for step in front:
        step, X = fit_copy(step, X, seed)
        fitted.append(step)
    return fitted, reader


def _split(reducer: Any) -> tuple[list[Any], Any]:
    """Give the steps before the one that embeds, and that step; None if several embed side by side."""
    steps = [step for _, step in chain_of(reducer)]
    if not steps:
        return [], None
    position = max((i for i, step in enumerate(steps) if _holds_reducer(step)), default=len(steps) - 1)
    while position > 0 and input_metric(steps[position]) == "precomputed":
        position -= 1  # A matrix of pairs exists for the training rows only, so go back to what it is made from.
    position = next((i for i in range(position) if makes_graph(steps[i]) or not can_transform(steps[i])), position)
    front = steps[:position]
    branches = branches_of(steps[position])
    if not branches:
        return front, steps_of(steps[position])[0][1]

    container = unfitted_copy(steps[position])
    reader = None
    for branch in branches:
        if _holds_reducer(branch.transformer):
            inner, reader = _split(branch.transformer)
            container.set_params(**{branch.name: make_pipeline(*inner) if inner else "passthrough"})
    return [*front, container], reader if len(branches) == 1 else None


def _holds_reducer(estimator: Any) -> bool:
    if does_nothing(estimator):
        return False
    return any(
        is_reducer(step) or any(_holds_reducer(branch.transformer) for branch in branches_of(step))
        for _, step in steps_of(estimator)
    )


def usable_metric(step: Any) -> Any:
    """Give a step's input metric in a form that `data_space` takes, or None if it states none."""
    metric = input_metric(step)
    arguments = metric_arguments(step)
    is_umap = library_of(step) == "umap" or getattr(step, "name", None) == "umap" or is_umap_search(step)
    if isinstance(metric, str) and is_umap and (metric not in METRICS or metric in _OTHER_IN_UMAP):
        metric = import_compiled("umap.distances").named_distances.get(metric, metric)
    if callable(metric):
        return partial(metric, **arguments) if arguments else metric
    if metric is not None and metric not in METRICS:
        raise ValueError(
            f"New rows cannot be placed under {type(step).__name__}'s metric {metric!r}. Give it one of "
            "scikit-learn's names, or a function."
        )
    return metric
