"""The compiled loops of the search through cells. They work in single precision wherever the rows do."""

import numpy as np

from skdreval._distances.kernels import Compressed
from skdreval._simd.jit import kernel
from skdreval._simd.lanes import Constant, constant, load, store, where_less

SPARSE_PANEL = 64  # The targets that a sparse query meets at once.
STRETCH = 32  # So many keys are compared with a row's farthest neighbour at once.
_ONE = constant(1)
_FOUR = constant(4)
_ROUNDING = 1e-6  # Of two rows' squared lengths. A smaller key is an error of rounding.


@kernel
def dense_block(
    points: np.ndarray, queries: np.ndarray, panels: np.ndarray, keys: np.ndarray, vectors: Constant
) -> None:
    """Write the squared distances from some points to all in the panels, four queries at once."""
    n_panels, d, width = panels.shape
    last = len(queries) - 1
    for panel in range(n_panels):
        for row0 in range(0, last + 1, 4):
            row1 = min(row0 + 1, last)
            row2 = min(row0 + 2, last)
            row3 = min(row0 + 3, last)
            query0 = np.uint64(queries[row0])
            query1 = np.uint64(queries[row1])
            query2 = np.uint64(queries[row2])
            query3 = np.uint64(queries[row3])
            sum0 = sum1 = sum2 = sum3 = where_less(0, 0, load(panels, 0, _ONE, vectors), 0)
            for j in range(np.uint64(d)):
                column = load(panels, (panel * d + np.int64(j)) * width, _ONE, vectors)
                gap0 = column - points[query0, j]
                gap1 = column - points[query1, j]
                gap2 = column - points[query2, j]
                gap3 = column - points[query3, j]
                sum0 = sum0 + gap0 * gap0
                sum1 = sum1 + gap1 * gap1
                sum2 = sum2 + gap2 * gap2
                sum3 = sum3 + gap3 * gap3
            store(keys, row0 * keys.shape[1] + panel * width, sum0)
            store(keys, row1 * keys.shape[1] + panel * width, sum1)
            store(keys, row2 * keys.shape[1] + panel * width, sum2)
            store(keys, row3 * keys.shape[1] + panel * width, sum3)


@kernel
def sparse_block(
    rows: Compressed,
    norms: np.ndarray,
    queries: np.ndarray,
    targets: Compressed,
    target_norms: np.ndarray,
    slot_of: np.ndarray,
    panel: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Write the squared distances from some sparse rows to all targets.

    The targets are spread into `panel`, a few at a time, with a slot for each column that they use. Slot 0
    stands for all other columns. `slot_of` and the panel's slot 0 hold zeros, before and after.
    """
    values, columns, starts = rows
    target_values, target_columns, target_starts = targets
    n_targets = len(target_starts) - 1
    for first in range(0, n_targets, SPARSE_PANEL):
        stop = min(first + SPARSE_PANEL, n_targets)
        zeros = load(panel, 0, _ONE, _FOUR)
        n_slots = 0
        for target in range(first, stop):
            for p in range(np.uint64(target_starts[target]), np.uint64(target_starts[target + 1])):
                column = np.uint64(target_columns[p])
                if slot_of[column] == 0:
                    n_slots += 1
                    slot_of[column] = n_slots
                    store(panel, n_slots * SPARSE_PANEL, zeros)
                panel[slot_of[column], target - first] = target_values[p]
        for i in range(len(queries)):
            query = queries[i]
            products = zeros
            for p in range(np.uint64(starts[query]), np.uint64(starts[query + 1])):
                slot = slot_of[np.uint64(columns[p])]
                products = products + load(panel, np.int64(slot) * SPARSE_PANEL, _ONE, _FOUR) * values[p]
            both_norms = load(target_norms, first, _ONE, _FOUR) + norms[query]
            key = both_norms - products * 2
            store(keys, i * keys.shape[1] + first, where_less(key, both_norms * _ROUNDING, 0, key))
        for p in range(np.uint64(target_starts[first]), np.uint64(target_starts[stop])):
            slot_of[np.uint64(target_columns[p])] = 0


@kernel
def keep_nearest(
    block: np.ndarray, queries: np.ndarray, first: int, stop: int, lists: np.ndarray, keys: np.ndarray
) -> None:
    """Put the rows from `first` to `stop` into the queries' sorted lists, where the block shows them nearer."""
    last = lists.shape[1] - 1
    for i in range(len(queries)):
        query = queries[i]
        limit = keys[query, last]
        for start in range(0, stop - first, STRETCH):
            any_nearer = False
            if start + STRETCH <= block.shape[1]:
                for j in range(STRETCH):  # A fixed count and no branch, so that it vectorises.
                    any_nearer |= block[i, np.uint64(start + j)] < limit
                if not any_nearer:
                    continue
            for j in range(start, min(start + STRETCH, stop - first)):
                key = block[i, np.uint64(j)]
                if key < limit and first + j != query:
                    place = last
                    while place > 0 and keys[query, np.uint64(place - 1)] > key:
                        lists[query, np.uint64(place)] = lists[query, np.uint64(place - 1)]
                        keys[query, np.uint64(place)] = keys[query, np.uint64(place - 1)]
                        place -= 1
                    lists[query, place] = first + j
                    keys[query, place] = key
                    limit = keys[query, last]
