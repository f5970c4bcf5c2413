"""Cutting work into blocks of rows."""

import os
import sys

import numpy as np

_CACHE_BYTES = 2**21
_DEFAULT_WORKING_MEGABYTES = 1024
_FEWEST_ROWS = 16  # With fewer, reading the data costs more than the arithmetic.
_BLOCKS_ALIVE = 8  # Two spaces and their temporaries.

# glibc hands free memory back to the system once it exceeds twice the largest array yet freed (of up to 32 MB).
# `empty_block` spares our own arrays that, but NumPy's and SciPy's temporaries would be paged in anew for each
# block, which takes longer than filling them. This array is never touched.
np.empty(31 * 2**20, np.uint8)


def working_bytes() -> int:
    """Give scikit-learn's `working_memory`, without the second that it takes to import it."""
    if "sklearn" not in sys.modules:  # Then only the environment can have changed the default.
        return int(os.environ.get("SKLEARN_WORKING_MEMORY", _DEFAULT_WORKING_MEGABYTES)) * 2**20
    from sklearn import get_config

    return int(get_config()["working_memory"] * 2**20)


def row_blocks(rows: np.ndarray, n_columns: int, *, fewest: int = _FEWEST_ROWS) -> list[np.ndarray]:
    """Cut `rows` so that a block of float64 distances fits the cache, and always `working_memory`."""
    row_bytes = 8 * n_columns
    rows_in_cache = max(fewest, _CACHE_BYTES // row_bytes)
    rows_in_memory = working_bytes() // (_BLOCKS_ALIVE * row_bytes)
    size = max(1, min(rows_in_cache, rows_in_memory))
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def even_slices(n: int, count: int) -> list[slice]:
    return [slice(i * n // count, (i + 1) * n // count) for i in range(count)]
