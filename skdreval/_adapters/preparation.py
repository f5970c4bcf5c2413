"""How far the steps of a pipeline only prepare the rows, before one reduces them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from skdreval._adapters.columns import finite_numbers, only_drops_columns, select_columns
from skdreval._adapters.metric import input_metric, reads_similarities
from skdreval._adapters.placing import fit_front
from skdreval._adapters.refit import fit_copy
from skdreval._adapters.roles import has_number_to_tune, is_reducer, is_selector, makes_graph
from skdreval._adapters.stages import Stage, stages_of
from skdreval._adapters.table import Table
from skdreval._adapters.wrappers import (
    Branch,
    branches_of,
    chain_of,
    does_nothing,
    inner_reducer,
    join_names,
    with_prefix,
)
from skdreval._runtime.memo import fingerprint
from skdreval._validation.data import as_numbers, check_matrix, dense, listing

_NAME_A_STEP = "Say what to judge the embedding against, with reference='raw' or a step's name."


class Prepared(NamedTuple):
    """How far the preparation goes in some steps."""

    data: Table
    skipped: tuple[str, ...] = ()
    ended: bool = False  # Whether a step was met that is no preparation.
    name: str = ""
    reader: BaseEstimator | None = None  # That step, if there is just one.


def follow_preparation(stages: list[Stage], must_end: bool) -> Prepared:
    """Follow the preparation. With `must_end` the last stage is the embedding, whatever it does.

    A selector is skipped, and the steps after it are fitted anew on all the columns. Otherwise the one
    that keeps the fewest would have the easiest reference, and win any search.
    """
    state = Prepared(stages[0].input)
    for stage, following in zip(stages, [*stages[1:], None], strict=True):
        is_embedding = must_end and following is None
        if branches_of(stage.step):
            if state.skipped:
                raise ValueError(
                    f"The columns that {listing(state.skipped)} left out cannot be passed through "
                    f"{stage.name!r}. {_NAME_A_STEP}"
                )
            state = _prepare_branches(stage, is_embedding)
        elif not is_embedding and _selects(stage):
            state = state._replace(skipped=(*state.skipped, stage.name))
        elif is_embedding or _ends_preparation(stage, following):
            state = _end_at(stage, state)
        elif state.skipped:
            state = state._replace(data=_prepare_anew(stage, state))
        else:
            state = Prepared(stage.output)
        if state.ended:
            break
    return state


def _selects(stage: Stage) -> bool:
    if is_selector(stage.step):
        return True
    return (
        not is_reducer(stage.step)
        and _narrows(stage)
        and has_number_to_tune(stage.step, stage.output.shape[1])
        and only_drops_columns(stage.input, stage.output)
    )


def _ends_preparation(stage: Stage, following: Stage | None) -> bool:
    if makes_graph(stage.step):
        return True
    if is_reducer(stage.step):
        # Some encoders of text and some imputers have a size too.
        if finite_numbers(stage.input) is not None:
            return True
        return input_metric(stage.step) == "nan_euclidean"
    if following is not None and input_metric(following.step) == "precomputed":
        # Whole distances are a reference. A kernel or a graph is not, if the data behind it are at hand.
        if not (reads_similarities(following.step) or sparse.issparse(stage.output)):
            return False
        numbers = finite_numbers(stage.input)
        return numbers is not None and numbers.shape != stage.output.shape
    return _narrows(stage) and not only_drops_columns(stage.input, stage.output)


def _narrows(stage: Stage) -> bool:
    """Whether a step lowered the column count of numeric, finite data."""
    before = getattr(stage.input, "shape", None)
    after: tuple[int, ...] = getattr(stage.output, "shape", ())
    if len(after) != 2 or (before is not None and before[1:] <= after[1:]):
        return False
    numbers = finite_numbers(stage.input)
    return numbers is not None and after[1] < numbers.shape[1]


def _end_at(stage: Stage, state: Prepared) -> Prepared:
    state = state._replace(ended=True, name=stage.name, reader=stage.step)
    reducer = inner_reducer(stage.step)
    if reducer is None:
        return state
    # A consensus keeps no fitted reducer, so the preparation inside that is fitted here.
    data = check_matrix(state.data)
    front, reader = fit_front(reducer, data, seed=0)
    if not front:
        return state._replace(reader=reader)
    inner_stages = stages_of([("reducer", step) for step in front], data)
    inner = follow_preparation(inner_stages, must_end=False)
    if inner.ended:
        reader = inner.reader
    return state._replace(data=inner.data, reader=reader)


def _prepare_anew(stage: Stage, state: Prepared) -> Table:
    try:
        return fit_copy(stage.step, state.data, seed=0)[1]
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"{stage.name!r} cannot be fitted without labels on all the columns that {listing(state.skipped)} "
            f"chose from ({error}). {_NAME_A_STEP}"
        ) from error


def _prepare_branches(stage: Stage, is_embedding: bool) -> Prepared:
    """Prepare each branch's columns, and set them side by side. Columns that no branch takes are gone."""
    branches = branches_of(stage.step)
    parts = [_prepare_branch(stage, branch, must_end=False) for branch in branches]
    if is_embedding and not any(part.ended for part in parts):
        parts = [_prepare_branch(stage, branch, must_end=True) for branch in branches]
        if not any(part.ended for part in parts):  # Picking columns is all that this embedding does.
            return Prepared(stage.input, ended=True, name=stage.name)
    ended = any(part.ended for part in parts)
    skipped = tuple(name for part in parts for name in part.skipped)
    if not (ended or skipped):
        return Prepared(stage.output)
    if len(parts) == 1 and ended:
        return parts[0]

    # Branches of a union that reduce the same data must not count them twice.
    matrices = [as_numbers(part.data) for part in parts]
    distinct = {fingerprint(matrix): i for i, matrix in enumerate(matrices)}
    if len(distinct) == 1 and ended:
        return next(part for part in parts if part.ended)
    if any(input_metric(part.reader) == "precomputed" for part in parts):
        raise ValueError(f"{stage.name!r} joins an embedding of distances to other columns. {_NAME_A_STEP}")
    positions = list(range(len(parts)))
    if all(branch.columns is None for branch in branches):
        positions = list(distinct.values())
    kept = [matrices[i] * branches[i].weight for i in positions]
    if any(map(sparse.issparse, kept)) and (ended or sparse.issparse(stage.output)):
        joined = sparse.hstack([sparse.csr_array(matrix) for matrix in kept], format="csr")
    else:
        joined = np.hstack([dense(matrix) for matrix in kept])
    return Prepared(joined, skipped, ended, stage.name)


def _prepare_branch(stage: Stage, branch: Branch, must_end: bool) -> Prepared:
    rows = select_columns(stage.step, stage.input, branch.columns)
    if does_nothing(branch.transformer):
        return Prepared(rows)
    steps = with_prefix(join_names(stage.name, branch.name), chain_of(branch.transformer))
    if not steps:
        return Prepared(rows)
    return follow_preparation(stages_of(steps, rows), must_end)
