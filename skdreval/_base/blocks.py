"""Cutting work into blocks of rows, and spreading the blocks over threads."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  Its BLAS must be loaded before `_blas` looks for libraries.
from threadpoolctl import ThreadpoolController

from skdreval._base.allowance import allowed_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_CACHE_BYTES = 2**21
_DEFAULT_WORKING_MEGABYTES = 1024
_FEWEST_ROWS = 16  # With fewer, reading the data costs more than the arithmetic.
_BLOCKS_ALIVE = 8  # Two spaces and their temporaries.

# glibc hands free memory back to the system once it exceeds twice the largest array yet freed (of up to 32 MB).
# Each block would then be paged in anew, which takes longer than filling it. This array is never touched.
np.empty(31 * 2**20, np.uint8)


def fork_safe_lock() -> Any:
    """Give a lock that no forked child inherits in the locked state."""
    lock = threading.Lock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock


def working_bytes() -> int:
    """Give scikit-learn's `working_memory`, without the second that it takes to import it."""
    if sklearn := sys.modules.get("sklearn"):
        return int(sklearn.get_config()["working_memory"] * 2**20)
    return int(os.environ.get("SKLEARN_WORKING_MEMORY", _DEFAULT_WORKING_MEGABYTES)) * 2**20


def row_blocks(rows: np.ndarray, n_columns: int, *, fewest: int = _FEWEST_ROWS) -> list[np.ndarray]:
    """Cut `rows` so that a block of float64 distances fits the cache, and always `working_memory`."""
    row_bytes = 8 * n_columns
    size = max(1, min(max(fewest, _CACHE_BYTES // row_bytes), working_bytes() // (_BLOCKS_ALIVE * row_bytes)))
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def even_slices(n: int, count: int) -> list[slice]:
    return [slice(i * n // count, (i + 1) * n // count) for i in range(count)]


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def thread_count() -> int:
    """Use as many threads as BLAS may, so that joblib's and threadpoolctl's limits hold for us too."""
    if threading.current_thread() is not threading.main_thread():
        return 1  # Somebody has gone parallel already.
    with _limits_lock:
        return _limits[0][0] if _limits else _blas_threads()


def _blas_threads() -> int:
    counts = [library.num_threads for library in _blas().lib_controllers]
    return min(counts) if counts else allowed_cores()  # threadpoolctl cannot see Apple's Accelerate.


_limits: list[Any] = []
_limits_lock = fork_safe_lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS's rounding from depending on the number of threads. `map_threads` still uses them all.

    The limit holds for the whole process, so it is lifted only when the last thread has left.
    """
    with _limits_lock:
        _limits.append(None if _limits else (_blas_threads(), _blas().limit(limits=1)))
    try:
        yield
    finally:
        with _limits_lock:
            if first := _limits.pop():
                first[1].restore_original_limits()


def map_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    items = list(items)
    n_threads = min(len(items), thread_count()) if len(items) > 1 else 1
    if n_threads < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(n_threads) as pool:
        if len(items) < 8 * n_threads:
            return list(pool.map(function, items))
        # The first goes alone, so that threads do not race to build large things that all share.
        return [function(items[0]), *pool.map(function, items[1:])]
