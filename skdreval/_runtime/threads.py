"""Spreading work over threads, and keeping BLAS from doing the same."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401  Its BLAS must be loaded before `_blas` looks for libraries.
from threadpoolctl import ThreadpoolController

from skdreval._validation.allowance import allowed_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEWEST_ITEMS_PER_THREAD = 8  # With this many, it costs little to let the first go alone.


def fork_safe_lock() -> threading.Lock:
    """Give a lock that no forked child inherits in the locked state."""
    lock = threading.Lock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _blas_threads() -> int:
    counts = [library.num_threads for library in _blas().lib_controllers]
    if not counts:  # threadpoolctl cannot see Apple's Accelerate.
        return allowed_cores()
    return min(counts)


class _BlasLimit:
    """The limit holds for the whole process, so it is lifted only when the last thread has left."""

    def __init__(self) -> None:
        self._lock = fork_safe_lock()
        self._holders = 0
        self._threads_before = 1
        self._undo = ExitStack()

    def enter(self) -> None:
        with self._lock:
            if self._holders == 0:
                self._threads_before = _blas_threads()
                self._undo.enter_context(_blas().limit(limits=1))
            self._holders += 1

    def leave(self) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self._undo.close()

    def threads_without(self) -> int:
        """Give the number of threads that BLAS would use without this limit."""
        with self._lock:
            if self._holders:
                return self._threads_before
            return _blas_threads()


_blas_limit = _BlasLimit()


def thread_count() -> int:
    """Use as many threads as BLAS may, so that joblib's and threadpoolctl's limits hold for us too."""
    if threading.current_thread() is not threading.main_thread():
        return 1  # Somebody has gone parallel already.
    return _blas_limit.threads_without()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS's rounding from depending on the number of threads. `map_threads` still uses them all."""
    _blas_limit.enter()
    try:
        yield
    finally:
        _blas_limit.leave()


def map_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    items = list(items)
    if len(items) < 2 or (n_threads := min(len(items), thread_count())) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(n_threads) as pool:
        if len(items) < _FEWEST_ITEMS_PER_THREAD * n_threads:
            return list(pool.map(function, items))
        # The first goes alone, so that threads do not race to build large things that all share.
        return [function(items[0]), *pool.map(function, items[1:])]
