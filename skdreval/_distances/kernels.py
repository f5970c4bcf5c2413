"""Compiled squared distances.

They are summed from differences. The usual |x|^2 + |y|^2 - 2xy is no faster on current
processors, loses tight groups far from the origin, and breaks ties by rounding.
"""

from typing import Any

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_features

from skdreval._simd.jit import inlined, kernel
from skdreval._simd.lanes import (
    DOUBLES_PER_VECTOR,
    aligned_zeros,
    constant,
    load,
    shortened,
    stack,
    store,
    unstack,
)

# A panel's sums for several queries must stay in the registers. The keys are the same at either width.
# With NUMBA_CPU_NAME set, numba compiles for another processor than the host.
PANEL = DOUBLES_PER_VECTOR * (2 if get_host_cpu_features().get("avx512f") and not numba.config.CPU_NAME else 1)
_STRETCH = 2048  # So many columns of a panel stay in the cache for all the queries.
_ONE, _FOUR = constant(1), constant(4)


def pack(points: np.ndarray, scale: float) -> np.ndarray:
    """Lay scaled points out as (panels, coordinates, PANEL), so that a vector holds several points."""
    n, d = points.shape
    whole, rest = divmod(n, PANEL)
    panels = aligned_zeros((whole + bool(rest), d, PANEL), np.float64)
    panels[:whole] = points[: n - rest].reshape(whole, PANEL, d).transpose(0, 2, 1)
    panels[whole:, :, :rest] = points[n - rest :].T
    panels *= scale
    return panels


@kernel
def level(keys: np.ndarray) -> None:
    """Round a flat array as the kernels here do: to about 11 digits, so that rounding errors make no ranks."""
    whole, rest = len(keys) - len(keys) % DOUBLES_PER_VECTOR, np.zeros(DOUBLES_PER_VECTOR)
    for start in range(0, whole, DOUBLES_PER_VECTOR):
        store(keys, start, shortened(load(keys, start, _ONE, _ONE)))
    for i in range(whole, len(keys)):
        rest[0] = keys[i]
        store(rest, 0, shortened(load(rest, 0, _ONE, _ONE)))
        keys[i] = rest[0]


def scaled_roots(keys: np.ndarray, factor: float) -> np.ndarray:
    """Give `np.sqrt(keys) * factor`. NumPy's own loop uses narrow vectors, and takes longer than the keys did."""
    roots = np.empty(keys.shape)
    _scaled_roots(keys.ravel(), factor, roots.ravel())
    return roots


@kernel
def _scaled_roots(keys: np.ndarray, factor: float, roots: np.ndarray) -> None:
    for i in range(len(keys)):
        roots[i] = np.sqrt(keys[i]) * factor


def dense_keys(
    queries: np.ndarray, query_weights: np.ndarray, panels: np.ndarray, weights: np.ndarray, n: int
) -> np.ndarray:
    """Give the keys of `queries` to the first `n` packed points; `weights` is padded like `panels`."""
    keys = np.empty(len(queries) * n + PANEL)
    _dense_keys(queries, query_weights, panels, weights, n, keys, constant(PANEL // DOUBLES_PER_VECTOR))
    return keys[:-PANEL].reshape(-1, n)


@kernel
def _dense_keys(
    queries: Any, query_weights: Any, panels: Any, weights: Any, n: int, keys: Any, vectors: Any
) -> None:
    last, d, width = len(queries) - 1, queries.shape[1], DOUBLES_PER_VECTOR * len(vectors)
    together = 4 if len(vectors) > 1 else 3  # A sum that is never stored is compiled away.
    sums = np.empty((len(queries) + 3) * width)  # Carried from one stretch of columns to the next.
    # Backwards, since the last panel's padding spills into the start of the next row.
    for panel in range((n - 1) // width, -1, -1):
        start = panel * width
        weight = load(weights, start, _ONE, vectors)
        for first in range(0, d, _STRETCH):
            for r0 in range(0, last + 1, together):
                r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
                s0 = s1 = s2 = s3 = weight * 0.0
                if first:
                    s0, s1, s2, s3 = unstack(load(sums, r0 * width, _FOUR, vectors))
                for j in range(np.uint64(first), np.uint64(min(first + _STRETCH, d))):
                    column = load(panels, (panel * d + np.int64(j)) * width, _ONE, vectors)
                    g0, g1 = column - queries[r0, j], column - queries[r1, j]
                    g2, g3 = column - queries[r2, j], column - queries[r3, j]
                    s0, s1, s2, s3 = s0 + g0 * g0, s1 + g1 * g1, s2 + g2 * g2, s3 + g3 * g3
                if first + _STRETCH < d:
                    store(sums, r0 * width, stack((s0, s1, s2)))
                    if together == 4:
                        store(sums, (r0 + 3) * width, s3)
                else:
                    store(keys, r0 * n + start, shortened(s0 * (weight * query_weights[r0])))
                    store(keys, r1 * n + start, shortened(s1 * (weight * query_weights[r1])))
                    store(keys, r2 * n + start, shortened(s2 * (weight * query_weights[r2])))
                    if together == 4:
                        store(keys, r3 * n + start, shortened(s3 * (weight * query_weights[r3])))


@inlined
def _sparse_gap(a: Any, i: int, b: Any, j: int, manhattan: bool) -> float:
    (a_values, a_columns, a_starts), (b_values, b_columns, b_starts) = a, b
    p, q, total = a_starts[i], b_starts[j], 0.0
    while p < a_starts[i + 1] or q < b_starts[j + 1]:
        from_a = q == b_starts[j + 1] or (p < a_starts[i + 1] and a_columns[p] <= b_columns[q])
        from_b = p == a_starts[i + 1] or (q < b_starts[j + 1] and b_columns[q] <= a_columns[p])
        gap = (a_values[p] if from_a else 0.0) - (b_values[q] if from_b else 0.0)
        total += abs(gap) if manhattan else gap * gap
        p, q = p + from_a, q + from_b
    return total


@kernel
def sparse_keys(queries: Any, rows: Any, columns: Any, norms: np.ndarray, manhattan: bool) -> np.ndarray:
    """Give squared or Manhattan distances between CSR matrices, as (data, indices, indptr); `columns` is CSC."""
    (values, indices, starts), (column_values, column_rows, column_starts) = queries, columns
    keys = np.zeros((len(starts) - 1, len(norms)))
    for i in range(len(keys)):
        row, norm = keys[i], 0.0
        for p in range(starts[i], starts[i + 1]):
            value = values[p]
            norm += abs(value) if manhattan else value * value
            for q in range(column_starts[indices[p]], column_starts[indices[p] + 1]):
                other = column_values[np.uint64(q)]
                shared = (abs(value) + abs(other) - abs(value - other)) / 2 if manhattan else value * other
                row[np.uint64(column_rows[np.uint64(q)])] += shared
        for j in range(len(norms)):
            row[j] = norm + norms[j] - 2 * row[j]
            if row[j] < (norm + norms[j]) / 64:  # Digits were lost to cancellation.
                row[j] = _sparse_gap(queries, i, rows, j, manhattan)
    return keys


@kernel
def incomplete_distances(queries: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Give scikit-learn's "nan_euclidean" distances to rows laid out as (columns, rows), with inf for its NaN."""
    d, n = columns.shape
    distances = np.zeros((len(queries), n))
    for i in range(len(queries)):
        sums = distances[i]
        counts = np.zeros(n)
        for column in range(d):
            value = queries[i, column]
            for j in range(n):
                gap = value - columns[column, j]
                known = gap == gap
                sums[j] += gap * gap if known else 0.0
                counts[j] += known
        for j in range(n):
            sums[j] = np.sqrt(sums[j] * d / counts[j]) if counts[j] else np.inf
    return distances
