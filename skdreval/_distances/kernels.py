"""Compiled keys, for dense, sparse and incomplete rows.

Squared distances are summed from differences. The usual |x|^2 + |y|^2 - 2xy is no faster on current
processors, loses tight groups far from the origin, and breaks ties by rounding.

Unsigned indices spare numba its test for negative ones, which keeps loops from vectorising.
"""

import math

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_features

from skdreval._runtime.buffers import empty_block
from skdreval._simd.jit import inlined, kernel
from skdreval._simd.lanes import (
    DOUBLES_PER_VECTOR,
    Constant,
    aligned_zeros,
    constant,
    load,
    shortened,
    stack,
    store,
    unstack,
)

Compressed = tuple[np.ndarray, np.ndarray, np.ndarray]  # The data, indices and indptr of a CSR or CSC matrix.


def _panel_width() -> int:
    """A panel's sums for several queries must stay in the registers. The keys are the same at either width."""
    compiles_for_host = not numba.config.CPU_NAME
    if compiles_for_host and get_host_cpu_features().get("avx512f"):
        return 2 * DOUBLES_PER_VECTOR
    return DOUBLES_PER_VECTOR


PANEL = _panel_width()
_STRETCH = 2048  # So many columns of a panel stay in the cache for all the queries.
_CANCELLED = 1 / 64  # Of two rows' norms. A smaller key has lost digits, unless it is summed from differences.
_ONE = constant(1)
_FOUR = constant(4)


@kernel
def round_keys(keys: np.ndarray) -> None:
    """Round a flat array as the kernels here do: to about 11 digits, so that rounding errors make no ranks."""
    in_vectors = len(keys) - len(keys) % DOUBLES_PER_VECTOR
    for start in range(0, in_vectors, DOUBLES_PER_VECTOR):
        store(keys, start, shortened(load(keys, start, _ONE, _ONE)))
    padded = np.zeros(DOUBLES_PER_VECTOR)
    for i in range(in_vectors, len(keys)):
        padded[0] = keys[i]
        store(padded, 0, shortened(load(padded, 0, _ONE, _ONE)))
        keys[i] = padded[0]


def scaled_roots(keys: np.ndarray, factor: float) -> np.ndarray:
    """Give `np.sqrt(keys) * factor`. NumPy's own loop uses narrow vectors, and takes longer than the keys did."""
    roots = empty_block(keys.shape)
    _scaled_roots(keys.ravel(), factor, roots.ravel())
    return roots


@kernel
def _scaled_roots(keys: np.ndarray, factor: float, roots: np.ndarray) -> None:
    for i in range(len(keys)):
        roots[i] = np.sqrt(keys[i]) * factor


def pack(points: np.ndarray, scale: float) -> np.ndarray:
    """Lay scaled points out as (panels, coordinates, PANEL), so that a vector holds several points."""
    n, d = points.shape
    n_full, n_left = divmod(n, PANEL)
    panels = aligned_zeros((math.ceil(n / PANEL), d, PANEL), np.float64)
    panels[:n_full] = points[: n - n_left].reshape(n_full, PANEL, d).transpose(0, 2, 1)
    panels[n_full:, :, :n_left] = points[n - n_left :].T
    panels *= scale
    return panels


def dense_keys(
    queries: np.ndarray, query_weights: np.ndarray, panels: np.ndarray, weights: np.ndarray, n: int
) -> np.ndarray:
    """Give the keys of `queries` to the first `n` packed points; `weights` is padded like `panels`."""
    keys = empty_block((len(queries) * n + PANEL,))
    _dense_keys(queries, query_weights, panels, weights, n, keys, constant(PANEL // DOUBLES_PER_VECTOR))
    return keys[:-PANEL].reshape(-1, n)


@kernel
def _dense_keys(
    queries: np.ndarray,
    query_weights: np.ndarray,
    panels: np.ndarray,
    weights: np.ndarray,
    n: int,
    keys: np.ndarray,
    vectors: Constant,
) -> None:
    """Measure three or four queries at once against each panel. The last query stands in for missing ones."""
    last = len(queries) - 1
    d = queries.shape[1]
    width = DOUBLES_PER_VECTOR * len(vectors)
    at_once = 4 if len(vectors) > 1 else 3  # A sum that is never stored is compiled away.
    carried = np.empty((len(queries) + 3) * width)  # The sums, from one stretch of columns to the next.
    # Backwards, since the last panel's padding spills into the start of the next row.
    for panel in range((n - 1) // width, -1, -1):
        start = panel * width
        weight = load(weights, start, _ONE, vectors)
        for first in range(0, d, _STRETCH):
            for row0 in range(0, last + 1, at_once):
                row1 = min(row0 + 1, last)
                row2 = min(row0 + 2, last)
                row3 = min(row0 + 3, last)
                sum0 = sum1 = sum2 = sum3 = weight * 0.0
                if first:
                    sum0, sum1, sum2, sum3 = unstack(load(carried, row0 * width, _FOUR, vectors))
                for j in range(np.uint64(first), np.uint64(min(first + _STRETCH, d))):
                    column = load(panels, (panel * d + np.int64(j)) * width, _ONE, vectors)
                    gap0 = column - queries[row0, j]
                    gap1 = column - queries[row1, j]
                    gap2 = column - queries[row2, j]
                    gap3 = column - queries[row3, j]
                    sum0 = sum0 + gap0 * gap0
                    sum1 = sum1 + gap1 * gap1
                    sum2 = sum2 + gap2 * gap2
                    sum3 = sum3 + gap3 * gap3
                if first + _STRETCH < d:
                    store(carried, row0 * width, stack((sum0, sum1, sum2)))
                    if at_once == 4:
                        store(carried, (row0 + 3) * width, sum3)
                else:
                    store(keys, row0 * n + start, shortened(sum0 * (weight * query_weights[row0])))
                    store(keys, row1 * n + start, shortened(sum1 * (weight * query_weights[row1])))
                    store(keys, row2 * n + start, shortened(sum2 * (weight * query_weights[row2])))
                    if at_once == 4:
                        store(keys, row3 * n + start, shortened(sum3 * (weight * query_weights[row3])))


@kernel
def listed_dense_keys(points: np.ndarray, rows: np.ndarray, lists: np.ndarray, keys: np.ndarray) -> None:
    """Write the squared distances from each of `rows` to the rows in its list."""
    for i in rows:
        for slot in range(lists.shape[1]):
            keys[i, slot] = _squared_distance(points, np.uint64(i), np.uint64(lists[i, slot]))


@numba.njit(forceinline=True, fastmath={"reassoc", "contract"})  # Only a sum in any order can use vectors.
def _squared_distance(points: np.ndarray, i: np.uint64, j: np.uint64) -> float:
    total = 0.0
    for column in range(np.uint64(points.shape[1])):
        gap = points[i, column] - points[j, column]
        total += gap * gap
    return total


def sparse_keys(
    queries: Compressed, by_row: Compressed, by_column: Compressed, norms: np.ndarray, manhattan: bool
) -> np.ndarray:
    """Give squared or Manhattan distances: the norms of both rows, less twice what they share."""
    _, _, starts = queries
    keys = empty_block((len(starts) - 1, len(norms)))
    keys.fill(0)
    _sparse_keys(queries, by_row, by_column, norms, manhattan, keys)
    return keys


@kernel
def _sparse_keys(
    queries: Compressed,
    by_row: Compressed,
    by_column: Compressed,
    norms: np.ndarray,
    manhattan: bool,
    keys: np.ndarray,
) -> None:
    values, columns, starts = queries
    column_values, column_rows, column_starts = by_column
    for i in range(len(keys)):
        row = keys[i]
        norm = 0.0
        for p in range(starts[i], starts[i + 1]):
            value = values[p]
            norm += _term(value, manhattan)
            for q in range(column_starts[columns[p]], column_starts[columns[p] + 1]):
                other = column_values[np.uint64(q)]
                row[np.uint64(column_rows[np.uint64(q)])] += _shared(value, other, manhattan)
        for j in range(len(norms)):
            row[j] = norm + norms[j] - 2 * row[j]
            if row[j] < (norm + norms[j]) * _CANCELLED:
                row[j] = _key_from_differences(queries, i, by_row, j, manhattan)


@kernel
def listed_sparse_keys(
    by_row: Compressed, n_columns: int, norms: np.ndarray, rows: np.ndarray, lists: np.ndarray, keys: np.ndarray
) -> None:
    """Write the squared distances from each of `rows` to the rows in its list."""
    values, columns, starts = by_row
    spread = np.zeros(n_columns)
    for i in rows:
        for p in range(starts[i], starts[i + 1]):
            spread[columns[p]] = values[p]
        for slot in range(lists.shape[1]):
            j = np.int64(lists[i, slot])
            product = 0.0
            for q in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
                product += values[q] * spread[np.uint64(columns[q])]
            keys[i, slot] = norms[i] + norms[j] - 2 * product
            if keys[i, slot] < (norms[i] + norms[j]) * _CANCELLED:
                keys[i, slot] = _key_from_differences(by_row, i, by_row, j, False)
        for p in range(starts[i], starts[i + 1]):
            spread[columns[p]] = 0


@inlined
def _term(gap: float, manhattan: bool) -> float:
    """Give what a difference in one column adds to a key."""
    if manhattan:
        return abs(gap)
    return gap * gap


@inlined
def _shared(a: float, b: float, manhattan: bool) -> float:
    """Give half of `_term(a) + _term(b) - _term(a - b)`."""
    if manhattan:
        return (abs(a) + abs(b) - abs(a - b)) / 2
    return a * b


@inlined
def _key_from_differences(a: Compressed, i: int, b: Compressed, j: int, manhattan: bool) -> float:
    """Merge the sorted entries of row `i` of `a` and row `j` of `b`, with no branch on which comes next."""
    a_values, a_columns, a_starts = a
    b_values, b_columns, b_starts = b
    p = a_starts[i]
    q = b_starts[j]
    total = 0.0
    while p < a_starts[i + 1] or q < b_starts[j + 1]:
        from_a = q == b_starts[j + 1] or (p < a_starts[i + 1] and a_columns[p] <= b_columns[q])
        from_b = p == a_starts[i + 1] or (q < b_starts[j + 1] and b_columns[q] <= a_columns[p])
        a_value = a_values[p] if from_a else 0.0
        b_value = b_values[q] if from_b else 0.0
        total += _term(a_value - b_value, manhattan)
        p += from_a
        q += from_b
    return total


def incomplete_distances(queries: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Give scikit-learn's "nan_euclidean" distances to rows laid out as (columns, rows), with inf for its NaN."""
    distances = empty_block((len(queries), columns.shape[1]))
    distances.fill(0)
    _incomplete_distances(queries, columns, distances)
    return distances


@kernel
def _incomplete_distances(queries: np.ndarray, columns: np.ndarray, distances: np.ndarray) -> None:
    d, n = columns.shape
    for i in range(len(queries)):
        sums = distances[i]
        counts = np.zeros(n)
        for column in range(d):
            value = queries[i, column]
            for j in range(n):  # Without a branch, so that it vectorises.
                gap = value - columns[column, j]
                is_known = gap == gap
                sums[j] += gap * gap if is_known else 0.0
                counts[j] += is_known
        for j in range(n):
            if counts[j]:
                sums[j] = np.sqrt(sums[j] * d / counts[j])
            else:
                sums[j] = np.inf
