"""Cutting work into blocks of rows, and spreading the blocks over threads."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numpy as np
from sklearn import get_config
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_CACHE_BYTES = 2**21
_FEWEST_ROWS = 16  # With fewer, reading the data costs more than the arithmetic.
_BLOCKS_ALIVE = 8  # Two spaces and their temporaries.


def working_bytes() -> int:
    return int(get_config()["working_memory"] * 2**20)


def row_blocks(rows: np.ndarray, n_columns: int, *, fewest: int = _FEWEST_ROWS) -> list[np.ndarray]:
    """Cut `rows` so that a block of float64 distances fits the cache, and always `working_memory`."""
    row_bytes = 8 * n_columns
    size = max(1, min(max(fewest, _CACHE_BYTES // row_bytes), working_bytes() // (_BLOCKS_ALIVE * row_bytes)))
    return [rows[start : start + size] for start in range(0, len(rows), size)]


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def thread_count() -> int:
    """Use as many threads as BLAS may, so that joblib's and threadpoolctl's limits hold for us too."""
    if threading.current_thread() is not threading.main_thread():
        return 1  # Somebody has gone parallel already.
    return min((library["num_threads"] for library in _blas().info()), default=1)


_serial_lock = threading.RLock()


def with_one_blas_thread(function: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
    """Keep rounding, which a layout amplifies, independent of the number of threads."""
    with _serial_lock, _blas().limit(limits=1):
        return function(*arguments, **options)


def map_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    items = list(items)
    n_threads = min(len(items), thread_count())
    if n_threads < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(n_threads) as pool:
        if len(items) < 8 * n_threads:
            return list(pool.map(function, items))
        # The first goes alone, so that threads do not race to build large things that all share.
        return [function(items[0]), *pool.map(function, items[1:])]
