"""The data that an embedding is judged against: the rows once they are prepared, and before they are reduced."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skdreval._adapters import columns
from skdreval._adapters.placing import fit_front, usable_metric
from skdreval._adapters.refit import fit_copy
from skdreval._adapters.stages import Stage, stages_of
from skdreval._adapters.steps import input_metric, is_reducer, makes_graph, reads_similarities, shared_metric
from skdreval._adapters.wrappers import Branch, branches_of, chain_of, does_nothing, join_names
from skdreval._runtime.memo import fingerprint
from skdreval._validation.data import as_numbers, check_matrix, dense, listing

_KERNEL_TOLERANCE = 1e-4  # Of the largest entry; rounding in single precision stays below it.
_NAME_A_STEP = "Say what to judge the embedding against, with reference='raw' or a step's name."


class Reference(NamedTuple):
    """What `EmbeddingScorer.find_reference` gives.

    Attributes
    ----------
    data : array-like or sparse matrix
        The prepared rows, or their distances.
    metric : str or callable
        The metric under which they are read.
    step : str
        The step whose input they are; empty for an estimator that is no pipeline.
    skipped : tuple of str
        The selectors whose dropped columns they still hold.
    """

    data: Any
    metric: Any
    step: str
    skipped: tuple[str, ...]


class _Prepared(NamedTuple):
    """How far the preparation goes in some steps."""

    data: Any
    skipped: tuple[str, ...] = ()
    ended: bool = False  # Whether a step was met that is no preparation.
    name: str = ""
    reader: Any = None  # That step, if there is just one.


def find_reference(stages: list[Stage], reference: str) -> Reference:
    """Give the reference of the embedding that the last stage makes, as `reference` chooses it."""
    if reference == "auto":
        found = _prepare(stages, must_end=True)
    else:
        stage = _named_stage(stages, reference)
        found = _Prepared(stage.input, ended=True, name=stage.name, reader=stage.step)
    data = _kernel_distances(found.data) if reads_similarities(found.reader) else found.data
    return Reference(data, _metric(found.reader), found.name, found.skipped)


def _metric(reader: Any) -> Any:
    """A step's own metric is not taken, as the candidates of a search must be judged in one space."""
    if input_metric(reader) == "precomputed":
        return "precomputed"
    if shared_metric(reader) is None:
        return "euclidean"
    return usable_metric(reader)


def _named_stage(stages: list[Stage], reference: str) -> Stage:
    if reference == "raw":
        return stages[0]
    for stage in stages:
        if stage.name == reference or stage.name.startswith(f"{reference}__"):
            return stage
    names = ["auto", "raw", *(stage.name for stage in stages if stage.name)]
    raise ValueError(f"reference must be one of {listing(names, 50)}; got {reference!r}.")


def _prepare(stages: list[Stage], must_end: bool) -> _Prepared:
    """Follow the preparation. With `must_end` the last stage is the embedding, whatever it does.

    A selector is skipped, and the steps after it are fitted anew on all the columns. Otherwise the one
    that keeps the fewest would have the easiest reference, and win any search.
    """
    state = _Prepared(stages[0].input)
    for stage, following in zip(stages, [*stages[1:], None], strict=True):
        last = must_end and following is None
        if branches_of(stage.step):
            if state.skipped:
                raise ValueError(
                    f"The columns that {listing(state.skipped)} left out cannot be passed through "
                    f"{stage.name!r}. {_NAME_A_STEP}"
                )
            state = _prepare_branches(stage, last)
        elif not last and _selects(stage):
            state = state._replace(skipped=(*state.skipped, stage.name))
        elif last or _ends_preparation(stage, following):
            state = _end_at(stage, state)
        elif state.skipped:
            state = state._replace(data=_prepare_anew(stage, state))
        else:
            state = _Prepared(stage.output)
        if state.ended:
            break
    return state


def _selects(stage: Stage) -> bool:
    if columns.is_selector(stage.step):
        return True
    return (
        not is_reducer(stage.step)
        and _narrows(stage)
        and columns.has_number_to_tune(stage.step, stage.output.shape[1])
        and columns.only_drops_columns(stage.input, stage.output)
    )


def _ends_preparation(stage: Stage, following: Stage | None) -> bool:
    if makes_graph(stage.step):
        return True
    if is_reducer(stage.step):
        # Some encoders of text and some imputers have a size too.
        if columns.finite_numbers(stage.input) is not None:
            return True
        return input_metric(stage.step) == "nan_euclidean"
    if following is not None and input_metric(following.step) == "precomputed":
        # Whole distances are a reference. A kernel or a graph is not, if the data behind it are at hand.
        if not (reads_similarities(following.step) or sparse.issparse(stage.output)):
            return False
        numbers = columns.finite_numbers(stage.input)
        return numbers is not None and numbers.shape != stage.output.shape
    return _narrows(stage) and not columns.only_drops_columns(stage.input, stage.output)


def _narrows(stage: Stage) -> bool:
    """Whether a step lowered the column count of numeric, finite data."""
    before = getattr(stage.input, "shape", None)
    after: tuple[int, ...] = getattr(stage.output, "shape", ())
    if len(after) != 2 or (before is not None and before[1:] <= after[1:]):
        return False
    numbers = columns.finite_numbers(stage.input)
    return numbers is not None and after[1] < numbers.shape[1]


def _end_at(stage: Stage, state: _Prepared) -> _Prepared:
    state = state._replace(ended=True, name=stage.name, reader=stage.step)
    if getattr(stage.step, "reducer", None) is None:
        return state
    # A consensus keeps no fitted reducer, so the preparation inside that is fitted here.
    front, reader = fit_front(stage.step.reducer, check_matrix(state.data), seed=0)
    if not front:
        return state._replace(reader=reader)
    inner = _prepare(stages_of([("reducer", step) for step in front], check_matrix(state.data)), must_end=False)
    return state._replace(data=inner.data, reader=inner.reader if inner.ended else reader)


def _prepare_anew(stage: Stage, state: _Prepared) -> Any:
    try:
        return fit_copy(stage.step, state.data, seed=0)[1]
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"{stage.name!r} cannot be fitted without labels on all the columns that {listing(state.skipped)} "
            f"chose from ({error}). {_NAME_A_STEP}"
        ) from error


def _prepare_branches(stage: Stage, last: bool) -> _Prepared:
    """Prepare each branch's columns, and set them side by side. Columns that no branch takes are gone."""
    branches = branches_of(stage.step)
    parts = [_prepare_branch(stage, branch, must_end=False) for branch in branches]
    if last and not any(part.ended for part in parts):
        parts = [_prepare_branch(stage, branch, must_end=True) for branch in branches]
        if not any(part.ended for part in parts):  # Picking columns is all that this embedding does.
            return _Prepared(stage.input, ended=True, name=stage.name)
    ended = any(part.ended for part in parts)
    skipped = tuple(name for part in parts for name in part.skipped)
    if not (ended or skipped):
        return _Prepared(stage.output)
    if len(parts) == 1 and ended:
        return parts[0]

    # Branches of a union that reduce the same data must not count them twice.
    matrices = [as_numbers(part.data) for part in parts]
    distinct = {fingerprint(matrix): i for i, matrix in enumerate(matrices)}
    if len(distinct) == 1 and ended:
        return next(part for part in parts if part.ended)
    if any(input_metric(part.reader) == "precomputed" for part in parts):
        raise ValueError(f"{stage.name!r} joins an embedding of distances to other columns. {_NAME_A_STEP}")
    is_union = all(branch.columns is None for branch in branches)
    kept = [matrices[i] * branches[i].weight for i in (distinct.values() if is_union else range(len(parts)))]
    if any(map(sparse.issparse, kept)) and (ended or sparse.issparse(stage.output)):
        return _Prepared(sparse.hstack([*map(sparse.csr_array, kept)], format="csr"), skipped, ended, stage.name)
    return _Prepared(np.hstack([*map(dense, kept)]), skipped, ended, stage.name)


def _prepare_branch(stage: Stage, branch: Branch, must_end: bool) -> _Prepared:
    rows = columns.select_columns(stage.step, stage.input, branch.columns)
    steps = [] if does_nothing(branch.transformer) else chain_of(branch.transformer)
    if not steps:
        return _Prepared(rows)
    prefix = join_names(stage.name, branch.name)
    return _prepare(stages_of([(join_names(prefix, name), step) for name, step in steps], rows), must_end)


def _kernel_distances(matrix: Any) -> np.ndarray:
    """Give the distances in the space in which the matrix holds the inner products."""
    advice = "Make the matrix in the pipeline, from the data, so that the embedding can be judged against those."
    if sparse.issparse(matrix):
        raise ValueError(f"A sparse precomputed affinity leaves the rows' distances unknown. {advice}")
    kernel = check_matrix(matrix).astype(np.float64)
    if kernel.shape[0] != kernel.shape[1]:
        raise ValueError(
            f"A precomputed kernel must be square to be scored, not {kernel.shape[0]} x {kernel.shape[1]}. A "
            "held-out fold has entries for the training rows only; use cv=WholeDataSplit()."
        )
    own = kernel.diagonal()
    squares = own[:, None] + own - (kernel + kernel.T)
    tolerance = _KERNEL_TOLERANCE * np.abs(kernel).max()
    if squares.min() < -tolerance or np.abs(kernel - kernel.T).max() > tolerance:
        raise ValueError(
            "This precomputed affinity is no kernel, so the rows' distances are unknown: it must be symmetric, "
            f"with each row most similar to itself. {advice}"
        )
    return np.sqrt(np.maximum(squares, 0))
