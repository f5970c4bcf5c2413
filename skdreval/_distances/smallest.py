"""Finding the smallest keys of each row."""

import numpy as np

from skdreval._simd.jit import inlined, kernel

_Entry = tuple[float, float, float]  # A key, its tie-breaker and its column.
_KEY = 0
_TIE_BREAKER = 1
_COLUMN = 2
_FEWEST_BUCKETS = 128


class Smallest:
    """Each row's `k` smallest keys, from tiles of columns. Ties go by `tie_breakers`, then by column."""

    def __init__(self, n_rows: int, k: int) -> None:
        self._k = k
        self._heaps = np.full((n_rows, k, 3), np.inf)  # One heap of entries for each row, the largest on top.

    def add(self, keys: np.ndarray, tie_breakers: np.ndarray | None = None, first_column: int = 0) -> "Smallest":
        if tie_breakers is None:
            tie_breakers = keys
        n_buckets = _FEWEST_BUCKETS
        if first_column == 0:  # Later the heaps bound the keys that matter, and the buckets need not.
            n_buckets = max(8 * self._k, 2 * _FEWEST_BUCKETS)
        _push_tile(self._heaps, keys, tie_breakers, first_column, min(n_buckets, keys.shape[1]))
        return self

    def finish(self) -> tuple[np.ndarray, np.ndarray]:
        """Give the columns and their keys, in order."""
        all_full = _sort_heaps(self._heaps)
        if not all_full:
            raise ValueError("The distances between these rows overflow float64. Rescale them first.")
        return self._heaps[..., _COLUMN].astype(np.intp), self._heaps[..., _KEY].copy()


@inlined
def kth_smallest(values: np.ndarray, count: int, k: int, spare: np.ndarray) -> float:
    """Quickselect among the first `count` values, with `k` from 0. Overwrites both arrays."""
    while True:
        pivot = values[count // 2]
        n_below = 0
        n_above = 0
        for i in range(count):  # Without a branch: write to both sides, and advance on one at most.
            value = values[i]
            values[np.uint64(n_below)] = value
            spare[np.uint64(n_above)] = value
            n_below += value < pivot
            n_above += value > pivot
        if k < n_below:
            count = n_below
        elif k < count - n_above:
            return pivot
        else:
            k -= count - n_above
            count = n_above
            above = spare
            spare = values
            values = above


@kernel
def _push_tile(
    heaps: np.ndarray, keys: np.ndarray, tie_breakers: np.ndarray, first_column: int, n_buckets: int
) -> None:
    """Deal a row's columns out to buckets, and look only into those whose minimum is low enough.

    The k-th smallest of the minima is a cheap, tight bound on the k-th smallest key.
    """
    n_rows, n_columns = keys.shape
    k = heaps.shape[1]
    minima = np.empty(n_buckets)
    copy = np.empty(n_buckets)
    spare = np.empty(n_buckets)
    for row in range(n_rows):
        for bucket in range(n_buckets):
            minima[bucket] = keys[row, bucket]
        for start in range(n_buckets, n_columns, n_buckets):
            for bucket in range(np.uint64(min(n_buckets, n_columns - start))):
                key = keys[row, np.uint64(start) + bucket]
                minima[bucket] = key if key < minima[bucket] else minima[bucket]
        limit = heaps[row, 0, _KEY]
        if limit == np.inf and k <= n_buckets:
            for bucket in range(n_buckets):
                copy[bucket] = minima[bucket]
            limit = kth_smallest(copy, n_buckets, k - 1, spare)
        for bucket in range(n_buckets):
            if minima[bucket] <= limit:
                for column in range(bucket, n_columns, n_buckets):
                    if keys[row, column] <= limit:
                        entry = (keys[row, column], tie_breakers[row, column], float(first_column + column))
                        if _precedes(entry, _get(heaps, row, 0)):
                            _replace_top(heaps, row, k, entry)
                            limit = min(limit, heaps[row, 0, _KEY])


@kernel
def _sort_heaps(heaps: np.ndarray) -> bool:
    """Say whether all heaps were full. Keys that are NaN never enter one."""
    for row in range(len(heaps)):
        if heaps[row, 0, _COLUMN] == np.inf:
            return False
        for size in range(heaps.shape[1] - 1, 0, -1):
            last = _get(heaps, row, size)
            _put(heaps, row, size, _get(heaps, row, 0))
            _replace_top(heaps, row, size, last)
    return True


@inlined
def _replace_top(heaps: np.ndarray, row: int, size: int, entry: _Entry) -> None:
    place = 0
    while 2 * place + 1 < size:
        left = 2 * place + 1
        right = min(left + 1, size - 1)
        child = left + _precedes(_get(heaps, row, left), _get(heaps, row, right))  # The larger, without a branch.
        if not _precedes(entry, _get(heaps, row, child)):
            break
        _put(heaps, row, place, _get(heaps, row, child))
        place = child
    _put(heaps, row, place, entry)


@inlined
def _get(heaps: np.ndarray, row: int, place: int) -> _Entry:
    at = np.uint64(place)
    return heaps[row, at, _KEY], heaps[row, at, _TIE_BREAKER], heaps[row, at, _COLUMN]


@inlined
def _put(heaps: np.ndarray, row: int, place: int, entry: _Entry) -> None:
    at = np.uint64(place)
    key, tie_breaker, column = entry
    heaps[row, at, _KEY] = key
    heaps[row, at, _TIE_BREAKER] = tie_breaker
    heaps[row, at, _COLUMN] = column


@inlined
def _precedes(a: _Entry, b: _Entry) -> bool:
    """Give `a < b`, without a branch."""
    a_key, a_tie_breaker, a_column = a
    b_key, b_tie_breaker, b_column = b
    wins_a_tie = (a_tie_breaker < b_tie_breaker) | ((a_tie_breaker == b_tie_breaker) & (a_column < b_column))
    return (a_key < b_key) | ((a_key == b_key) & wins_a_tie)
