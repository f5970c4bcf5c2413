"""Opening scikit-learn's containers: pipelines, searches, frozen estimators and transformers side by side."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

NamedSteps = list[tuple[str, BaseEstimator]]
Columns = str | int | slice | Sequence[str | int] | np.ndarray  # As a `ColumnTransformer` takes them.


class Branch(NamedTuple):
    """One of the transformers in a `ColumnTransformer` or a `FeatureUnion`."""

    name: str
    transformer: BaseEstimator
    columns: Columns | None  # None is all that the branch is offered.
    weight: float


def chain_of(estimator: BaseEstimator) -> NamedSteps:
    """Give named steps that, run one after another, do what the estimator does. Frozen ones stay frozen."""
    if isinstance(estimator, FrozenEstimator):
        return [(name, FrozenEstimator(thawed(step))) for name, step in chain_of(estimator.estimator)]
    if hasattr(estimator, "best_estimator_") and hasattr(estimator, "estimator"):
        return chain_of(estimator.best_estimator_)
    if not isinstance(estimator, Pipeline):
        return [("", estimator)]
    steps = []
    for name, step in estimator.steps:
        if not does_nothing(step):
            steps += with_prefix(name, chain_of(step))
    return steps


def steps_of(estimator: BaseEstimator) -> NamedSteps:
    """Give the named steps that do something, with every wrapper around a single line of steps opened.

    They are for reading, and may be a frozen estimator's own. `chain_of` gives steps that can be run.
    """
    steps = []
    for name, step in chain_of(estimator):
        step = thawed(step)
        branches = branches_of(step)
        if len(branches) == 1 and branches[0].weight == 1 and not does_nothing(branches[0].transformer):
            prefix = join_names(name, branches[0].name)
            steps += with_prefix(prefix, steps_of(branches[0].transformer))
        else:
            steps.append((name, step))
    return steps


def first_step(estimator: BaseEstimator) -> BaseEstimator | None:
    """Give the step that reads the estimator's input, or None if no step does anything."""
    steps = steps_of(estimator)
    if not steps:
        return None
    return steps[0][1]


def last_step(estimator: BaseEstimator) -> BaseEstimator:
    """Give the step that makes the estimator's output."""
    return steps_of(estimator)[-1][1]


def branches_of(step: BaseEstimator) -> list[Branch]:
    """Give the branches that add to a step's output; none if it is no such container."""
    entries: list[tuple[str, BaseEstimator, Columns | None]]
    if isinstance(step, FeatureUnion):
        entries = [(name, transformer, None) for name, transformer in step.transformer_list]
    elif isinstance(step, ColumnTransformer):
        unfitted = [*step.transformers, ("remainder", step.remainder, None)]
        entries = getattr(step, "transformers_", unfitted)
    else:
        return []
    weights = step.transformer_weights or {}
    branches = []
    for name, transformer, columns in entries:
        is_dropped = isinstance(transformer, str) and transformer == "drop"
        if not is_dropped and not _selects_nothing(columns):
            branches.append(Branch(name, transformer, columns, weights.get(name, 1)))
    return branches


def inner_reducer(step: BaseEstimator) -> BaseEstimator | None:
    """Give the reducer that a consensus was told to run, or None."""
    return getattr(step, "reducer", None)


def grids_of(search: BaseEstimator) -> list[Mapping[str, Any]]:
    """Give a search's `param_grid` as a list of grids."""
    if isinstance(search.param_grid, Mapping):
        return [search.param_grid]
    return list(search.param_grid)


def refitted_steps(estimator: BaseEstimator) -> Iterator[BaseEstimator]:
    """Yield every step that a fit would change, at any depth."""
    for _, step in chain_of(estimator):
        if isinstance(step, FrozenEstimator):
            continue
        yield step
        for branch in branches_of(step):
            if not does_nothing(branch.transformer):
                yield from refitted_steps(branch.transformer)


def thawed(step: BaseEstimator) -> BaseEstimator:
    while isinstance(step, FrozenEstimator):
        step = step.estimator
    return step


def does_nothing(step: BaseEstimator | str | None) -> bool:
    if isinstance(step, str):
        return step == "passthrough"
    return step is None or (type(step) is FunctionTransformer and step.func is None)


def join_names(outer: str, inner: str) -> str:
    return "__".join(name for name in (outer, inner) if name)


def with_prefix(prefix: str, steps: NamedSteps) -> NamedSteps:
    return [(join_names(prefix, name), step) for name, step in steps]


def _selects_nothing(columns: Columns | None) -> bool:
    if columns is None or isinstance(columns, str) or not hasattr(columns, "__len__"):
        return False
    return all(isinstance(column, bool | np.bool_) and not column for column in columns)  # type: ignore[union-attr]
