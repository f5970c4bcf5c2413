"""Rows as a reducer sees them, so that new rows can be placed among the training rows in that space."""

from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline

from skdreval._adapters.metric import input_metric, reads_similarities
from skdreval._adapters.refit import can_transform, fit_copy, transform_with, unfitted_copy
from skdreval._adapters.roles import holds_reducer, makes_graph
from skdreval._adapters.table import Table
from skdreval._adapters.usable_metric import usable_metric
from skdreval._adapters.wrappers import branches_of, chain_of, first_step
from skdreval._distances.families import Metric

# The steps before the one that embeds, and that step; None if several embed side by side.
_FrontAndReader = tuple[list[BaseEstimator], BaseEstimator | None]


def fit_view(
    reducer: BaseEstimator, X: Table, seed: int | None = None
) -> tuple[list[BaseEstimator], Metric | None]:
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


def view_rows(steps: list[BaseEstimator], X: Table) -> Table:
    """Pass rows through the steps that `fit_view` gave."""
    with config_context(transform_output="default"):
        for step in steps:
            X = transform_with(step, X)
    return X


def fit_front(reducer: BaseEstimator, X: Table, seed: int | None = None) -> _FrontAndReader:
    """Give fitted copies of the steps before the one that embeds, and that step, which is not fitted."""
    front, reader = _split(reducer)
    fitted = []
    for step in front:
        step, X = fit_copy(step, X, seed)
        fitted.append(step)
    return fitted, reader


def _split(reducer: BaseEstimator) -> _FrontAndReader:
    steps = [step for _, step in chain_of(reducer)]
    if not steps:
        return [], None
    position = _reader_position(steps)
    front = steps[:position]
    branches = branches_of(steps[position])
    if not branches:
        return front, first_step(steps[position])

    container = unfitted_copy(steps[position])
    reader = None
    for branch in branches:
        if holds_reducer(branch.transformer):
            branch_front, reader = _split(branch.transformer)
            preparation = make_pipeline(*branch_front) if branch_front else "passthrough"
            container.set_params(**{branch.name: preparation})
    if len(branches) > 1:
        reader = None
    return [*front, container], reader


def _reader_position(steps: list[BaseEstimator]) -> int:
    """Find the last reducer, or the step before it beyond which new rows cannot be passed."""
    reducers = [i for i, step in enumerate(steps) if holds_reducer(step)]
    position = max(reducers, default=len(steps) - 1)
    while position > 0 and input_metric(steps[position]) == "precomputed":
        position -= 1  # A matrix of pairs exists for the training rows only, so go back to what it is made from.
    for i, step in enumerate(steps[:position]):
        if makes_graph(step) or not can_transform(step):
            return i
    return position
