"""Finding the smallest keys of each row."""

from typing import Any

import numpy as np

from skdreval._simd.jit import inlined, kernel

_FEWEST_GROUPS = 128


class Smallest:
    """Each row's `k` smallest keys, from tiles of columns. Ties go by `tie_keys`, then by column."""

    def __init__(self, n_rows: int, k: int) -> None:
        self._heaps = np.full((n_rows, k, 3), np.inf)  # Of (key, tie key, column), the largest on top.

    def add(self, keys: np.ndarray, tie_keys: np.ndarray | None = None, first_column: int = 0) -> "Smallest":
        # After the first tile, the heaps bound the keys that matter, and the groups need not.
        groups = _FEWEST_GROUPS if first_column else max(8 * self._heaps.shape[1], 2 * _FEWEST_GROUPS)
        _offer(self._heaps, keys, keys if tie_keys is None else tie_keys, first_column, min(groups, keys.shape[1]))
        return self

    def finish(self) -> tuple[np.ndarray, np.ndarray]:
        """Give the columns and their keys, in order."""
        if not _sort(self._heaps):
            raise ValueError("The distances between these rows overflow float64. Rescale them first.")
        return self._heaps[..., 2].astype(np.intp), self._heaps[..., 0].copy()


@inlined
def kth_smallest(values: Any, count: int, k: int, spare: Any) -> float:
    """Quickselect without branches in its inner loop. Overwrites both arrays."""
    while True:
        pivot, below, above = values[count // 2], 0, 0
        for i in range(count):
            value = values[i]
            values[np.uint64(below)], spare[np.uint64(above)] = value, value
            below, above = below + (value < pivot), above + (value > pivot)
        if k < below:
            count = below
        elif k < count - above:
            return pivot
        else:
            values, spare, k, count = spare, values, k - (count - above), above


@inlined
def _entry(heaps: Any, i: int, place: int) -> Any:
    at = np.uint64(place)
    return heaps[i, at, 0], heaps[i, at, 1], heaps[i, at, 2]


@inlined
def _put(heaps: Any, i: int, place: int, entry: Any) -> None:
    at = np.uint64(place)
    heaps[i, at, 0], heaps[i, at, 1], heaps[i, at, 2] = entry


@inlined
def _before(a: Any, b: Any) -> bool:
    return (a[0] < b[0]) | ((a[0] == b[0]) & ((a[1] < b[1]) | ((a[1] == b[1]) & (a[2] < b[2]))))


@inlined
def _replace_top(heaps: Any, i: int, size: int, entry: Any) -> None:
    place = 0
    while 2 * place + 1 < size:
        left = 2 * place + 1
        child = left + _before(_entry(heaps, i, left), _entry(heaps, i, min(left + 1, size - 1)))
        if not _before(entry, _entry(heaps, i, child)):
            break
        _put(heaps, i, place, _entry(heaps, i, child))
        place = child
    _put(heaps, i, place, entry)


@kernel
def _offer(heaps: Any, keys: Any, tie_keys: Any, first_column: int, groups: int) -> None:
    """Deal a row's columns out to groups, and look only into those whose minimum is low enough.

    The k-th smallest of the minima is a cheap, tight bound on the k-th smallest key.
    """
    (m, n), k = keys.shape, heaps.shape[1]
    minima, copy, spare = np.empty(groups), np.empty(groups), np.empty(groups)
    for i in range(m):
        for g in range(groups):
            minima[g] = keys[i, g]
        for start in range(groups, n, groups):
            for g in range(np.uint64(min(groups, n - start))):
                key = keys[i, np.uint64(start) + g]
                minima[g] = key if key < minima[g] else minima[g]
        limit = heaps[i, 0, 0]
        if limit == np.inf and k <= groups:
            for g in range(groups):
                copy[g] = minima[g]
            limit = kth_smallest(copy, groups, k - 1, spare)
        for g in range(groups):
            if minima[g] <= limit:
                for j in range(g, n, groups):
                    if keys[i, j] <= limit:
                        entry = keys[i, j], tie_keys[i, j], float(first_column + j)
                        if _before(entry, _entry(heaps, i, 0)):
                            _replace_top(heaps, i, k, entry)
                            limit = min(limit, heaps[i, 0, 0])


@kernel
def _sort(heaps: Any) -> bool:
    """Say whether all heaps were full. Keys that are NaN never enter one."""
    for i in range(len(heaps)):
        if heaps[i, 0, 2] == np.inf:
            return False
        for size in range(heaps.shape[1] - 1, 0, -1):
            last = _entry(heaps, i, size)
            _put(heaps, i, size, _entry(heaps, i, 0))
            _replace_top(heaps, i, size, last)
    return True
