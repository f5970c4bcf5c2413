"""Spreading work over threads, and keeping BLAS from doing the same."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  Its BLAS must be loaded before `_blas` looks for libraries.
from threadpoolctl import ThreadpoolController

from skdreval._validation.allowance import allowed_cores

Item = TypeVar("Item")
Result = TypeVar("Result")


def fork_safe_lock() -> Any:
    """Give a lock that no forked child inherits in the locked state."""
    lock = threading.Lock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock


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
