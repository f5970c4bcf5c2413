"""Opening scikit-learn's containers: pipelines, searches, frozen estimators and transformers side by side."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

NamedSteps = list[tuple[str, Any]]


class Branch(NamedTuple):
    """One of the transformers in a `ColumnTransformer` or a `FeatureUnion`."""

    name: str
    transformer: Any
    columns: Any  # None is all that the branch is offered.
    weight: float


def chain_of(estimator: Any) -> NamedSteps:
    """Give named steps that, run one after another, do what the estimator does. Frozen ones stay frozen."""
    if isinstance(estimator, FrozenEstimator):
        return [(name, FrozenEstimator(thawed(step))) for name, step in chain_of(estimator.estimator)]
    if hasattr(estimator, "best_estimator_") and hasattr(estimator, "estimator"):
        return chain_of(estimator.best_estimator_)
    if not isinstance(estimator, Pipeline):
        return [("", estimator)]
    return [
        (join_names(name, inner), leaf)
        for name, step in estimator.steps
        if not does_nothing(step)
        for inner, leaf in chain_of(step)
    ]


def branches_of(step: Any) -> list[Branch]:
    """Give the branches that add to a step's output; none if it is no such container."""
    entries: list[tuple[str, Any, Any]]
    if isinstance(step, FeatureUnion):
        entries = [(name, transformer, None) for name, transformer in step.transformer_list]
    elif isinstance(step, ColumnTransformer):
        unfitted = [*step.transformers, ("remainder", step.remainder, None)]
        entries = getattr(step, "transformers_", unfitted)
    else:
        return []
    weights = step.transformer_weights or {}
    return [
        Branch(name, transformer, columns, weights.get(name, 1))
        for name, transformer, columns in entries
        if not (isinstance(transformer, str) and transformer == "drop") and not _selects_nothing(columns)
    ]


def refitted_steps(estimator: Any) -> Iterator[Any]:
    """Yield every step that a fit would change, at any depth."""
    for _, step in chain_of(estimator):
        if isinstance(step, FrozenEstimator):
            continue
        yield step
        for branch in branches_of(step):
            if not does_nothing(branch.transformer):
                yield from refitted_steps(branch.transformer)


def thawed(step: Any) -> Any:
    while isinstance(step, FrozenEstimator):
        step = step.estimator
    return step


def does_nothing(step: Any) -> bool:
    if isinstance(step, str):
        return step == "passthrough"
    return step is None or (type(step) is FunctionTransformer and step.func is None)


def join_names(outer: str, inner: str) -> str:
    return "__".join(name for name in (outer, inner) if name)


def _selects_nothing(columns: Any) -> bool:
    if isinstance(columns, str) or not hasattr(columns, "__len__"):
        return False
    return all(isinstance(column, bool | np.bool_) and not column for column in columns)
