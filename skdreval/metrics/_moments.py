"""Sums over two blocks of distances, in one pass."""

from typing import Any

import numpy as np

from skdreval._simd.jit import inlined, kernel
from skdreval._simd.lanes import DOUBLES_PER_VECTOR, constant, load, store

_ONE = constant(1)


@inlined
def _add(sums: Any, x: Any, y: Any) -> Any:
    return sums[0] + x, sums[1] + y, sums[2] + x * y, sums[3] + x * x, sums[4] + y * y


@kernel
def row_sums(a: Any, b: Any, own: Any, and_later: bool, scales: Any, shifts: Any) -> np.ndarray:
    """Give each row's sums of x, y, xy, xx and yy, where x and y are `a` and `b` scaled and shifted.

    They cover the columns before its `own`, `and_later` those after it too.
    """
    (m, n), lanes = a.shape, np.zeros(DOUBLES_PER_VECTOR)
    sums, zero = np.empty((m, 5)), load(lanes, 0, _ONE, _ONE)
    (scale_a, scale_b), (shift_a, shift_b) = scales, shifts
    for i in range(m):
        wide, rest = (zero, zero, zero, zero, zero), (0.0, 0.0, 0.0, 0.0, 0.0)
        for first, last in (0, own[i]), (own[i] + 1 if and_later else n, n):
            whole = last - (last - first) % DOUBLES_PER_VECTOR
            for j in range(first, whole, DOUBLES_PER_VECTOR):
                x, y = load(a, i * n + j, _ONE, _ONE), load(b, i * n + j, _ONE, _ONE)
                wide = _add(wide, x * scale_a - shift_a, y * scale_b - shift_b)
            for j in range(whole, last):
                rest = _add(rest, a[i, j] * scale_a - shift_a, b[i, j] * scale_b - shift_b)
        for part in range(5):
            store(lanes, 0, wide[part])
            sums[i, part] = lanes.sum() + rest[part]
    return sums
