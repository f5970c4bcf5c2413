"""Long work in pieces: spread through joblib, shown as progress, and kept on disk."""

import os
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_memory
from tqdm.auto import tqdm

from skdreval._base.checks import check_count

Result = TypeVar("Result")

_CACHE_VERSION = 1  # Raise this when a stored piece would now come out differently.


def check_n_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and check_count(n_jobs, "n_jobs", -(2**31)) == 0:
        raise ValueError("n_jobs must not be 0; use None for one job or -1 for all cores.")


def run_jobs(
    function: Callable[..., Result],
    tasks: Sequence[tuple[Any, ...]],
    *,
    n_jobs: int | None,
    prefer: str,
    progress: str | None = None,
    sizes: Sequence[int] | None = None,
    unit: str = "run",
) -> list[Result]:
    """Call `function(*task)` for each task. A bar titled `progress` counts the tasks' `sizes`."""
    sizes = sizes or [1] * len(tasks)
    streams = progress and get_active_backend()[0].supports_return_generator
    parallel = Parallel(n_jobs, prefer=prefer, return_as="generator" if streams else "list")
    results = []
    with tqdm(total=sum(sizes), desc=progress, unit=unit, disable=not progress) as bar:
        for result, size in zip(parallel(delayed(function)(*task) for task in tasks), sizes, strict=True):
            results.append(result)
            bar.update(size)
    return results


class Store:
    """Results on disk by key, behind a `memory=` parameter. joblib writes each one atomically."""

    def __init__(self, memory: Any) -> None:
        self.memory = check_memory(os.fspath(memory) if isinstance(memory, os.PathLike) else memory)

    def get(self, key: Hashable, function: Callable[..., Result], *arguments: Any) -> Result:
        """Give `function(*arguments)`, which `key` must determine."""
        return self.memory.cache(_compute, ignore=["call"])((_CACHE_VERSION, key), (function, arguments))


def _compute(key: Hashable, call: Any) -> Any:
    function, arguments = call
    return function(*arguments)
