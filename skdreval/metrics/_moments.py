"""Sums over two blocks of distances, in one pass."""

from typing import Any

import numpy as np

from skdreval._base.jit import inlined, kernel
from skdreval._base.lanes import constant, load, store

_ONE, _WIDTH = constant(1), 8


@inlined
def _add(sums: Any, x: Any, y: Any) -> Any:
    return sums[0] + x, sums[1] + y, sums[2] + x * y, sums[3] + x * x, sums[4] + y * y


@kernel
def row_moments(a: Any, b: Any, own: Any, scales: Any, shifts: Any) -> np.ndarray:
    """Give each row's means of x, y, xy, xx and yy but for its `own` column; x, y are `a`, `b` moved."""
    (m, n), lanes = a.shape, np.zeros(_WIDTH)
    means, zero, whole = np.empty((m, 5)), load(lanes, 0, _ONE, _ONE), n - n % _WIDTH
    (scale_a, scale_b), (shift_a, shift_b) = scales, shifts
    for i in range(m):
        wide, rest = (zero, zero, zero, zero, zero), (0.0, 0.0, 0.0, 0.0, 0.0)
        skipped = own[i] - own[i] % _WIDTH
        for j in range(0, whole, _WIDTH):
            if j != skipped:
                x, y = load(a, i * n + j, _ONE, _ONE), load(b, i * n + j, _ONE, _ONE)
                wide = _add(wide, x * scale_a - shift_a, y * scale_b - shift_b)
        for first, last in (skipped, min(skipped + _WIDTH, whole)), (whole, n):
            for j in range(first, last):
                if j != own[i]:
                    rest = _add(rest, a[i, j] * scale_a - shift_a, b[i, j] * scale_b - shift_b)
        for part in range(5):
            store(lanes, 0, wide[part])
            means[i, part] = (lanes.sum() + rest[part]) / (n - 1)
    return means
