"""The compiled loops of the search through cells. They work in single precision wherever the rows do."""

from collections.abc import Sequence

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from skdreval._distances.kernels import Compressed
from skdreval._simd.codegen import INT32, Definition, VectorMemory
from skdreval._simd.jit import kernel
from skdreval._simd.lanes import Constant, constant, load, store, where_less

SPARSE_PANEL = 64  # The targets that a sparse query meets at once.
STRETCH = 32  # So many keys are compared with a row's farthest neighbour at once. Blocks are padded to it.
_ONE = constant(1)
_FOUR = constant(4)
_ROUNDING = 1e-6  # Of two rows' squared lengths. A smaller key is an error of rounding.


@kernel
def choose_queries(
    first_row: int, to_centre: np.ndarray, radii: np.ndarray, cosine: float, spreads: np.ndarray
) -> np.ndarray:
    """Give the rows that search a piece of a cell, and below them how many of its rows each searches.

    Rows count from `first_row`. `spreads` are the rising distances of the piece's rows from the centre.
    A key to the centre of -1 asks for all of them, and an infinite one for none.
    """
    chosen = np.empty((2, len(radii)), np.int64)
    queries = chosen[0]
    lengths = chosen[1]
    count = 0
    for i in range(len(radii)):
        slack = radii[i] - to_centre[i] * (1 - cosine * cosine)
        if radii[i] > 0 and slack >= 0 and to_centre[i] < np.inf:
            farthest = np.inf
            if to_centre[i] >= 0:
                farthest = cosine * np.sqrt(to_centre[i]) + np.sqrt(slack)
            length = 0
            while length < len(spreads) and spreads[length] <= farthest:
                length += STRETCH
            queries[count] = first_row + i
            lengths[count] = min(length, len(spreads))
            count += length > 0
    return chosen[:, :count]


@kernel
def dense_block(
    points: np.ndarray,
    queries: np.ndarray,
    lengths: np.ndarray,
    panels: np.ndarray,
    keys: np.ndarray,
    vectors: Constant,
) -> None:
    """Write the squared distances from each query to the first `lengths` points in the panels, or a few more."""
    n_panels, d, width = panels.shape
    active = np.empty(len(queries) + 1, np.int64)
    for panel in range(n_panels):
        last = -1
        for i in range(len(queries)):
            active[last + 1] = i
            last += lengths[i] > panel * width
        for place in range(0, last + 1, 4):
            row0 = active[place]
            row1 = active[min(place + 1, last)]
            row2 = active[min(place + 2, last)]
            row3 = active[min(place + 3, last)]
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
    lengths: np.ndarray,
    targets: Compressed,
    target_norms: np.ndarray,
    slot_of: np.ndarray,
    panel: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Write the squared distances from each sparse query to the first `lengths` targets, or a few more.

    The targets are spread into `panel`, a few at a time, with a slot for each column that they use. Slot 0
    stands for all other columns. `slot_of` and the panel's slot 0 hold zeros, before and after.
    """
    values, columns, starts = rows
    target_values, target_columns, target_starts = targets
    n_targets = len(target_starts) - 1
    longest = 0
    for length in lengths:
        longest = max(longest, length)
    for first in range(0, longest, SPARSE_PANEL):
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
            if lengths[i] <= first:
                continue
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
    block: np.ndarray, queries: np.ndarray, lengths: np.ndarray, first: int, lists: np.ndarray, keys: np.ndarray
) -> None:
    """Put the `lengths` rows from `first` on into the queries' sorted lists, where the block shows them nearer."""
    last = lists.shape[1] - 1
    for i in range(len(queries)):
        query = queries[i]
        limit = keys[query, last]
        for start in range(0, lengths[i], STRETCH):
            nearer = _bits_below(block, i * block.shape[1] + start, limit)
            while nearer:
                j = start + trailing_zeros(nearer)
                nearer &= nearer - 1
                key = block[i, j]
                if j < lengths[i] and key < limit and first + j != query:
                    place = last
                    while place > 0 and keys[query, np.uint64(place - 1)] > key:
                        lists[query, np.uint64(place)] = lists[query, np.uint64(place - 1)]
                        keys[query, np.uint64(place)] = keys[query, np.uint64(place - 1)]
                        place -= 1
                    lists[query, place] = first + j
                    keys[query, place] = key
                    limit = keys[query, last]


@intrinsic
def _bits_below(typing: Context, array: types.Array, offset: types.Integer, limit: types.Float) -> Definition:
    """Give a bit for each of `STRETCH` entries from a flat offset on, set if it is below the limit."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        vector = ir.VectorType(values[2].type, STRETCH)
        entries = VectorMemory(context, builder, array, values[0], values[1], vector).read(0)
        first = builder.insert_element(vector(ir.Undefined), values[2], INT32(0))
        limits = builder.shuffle_vector(first, first, ir.VectorType(INT32, STRETCH)(None))
        bits = builder.bitcast(builder.fcmp_ordered("<", entries, limits), ir.IntType(STRETCH))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(array, types.intp, array.dtype), generate
