"""Sums over two blocks of distances, in one pass."""

import numba
import numpy as np

from skdreval._simd.jit import kernel


@kernel
def row_sums(
    a: np.ndarray, b: np.ndarray, own: np.ndarray, and_later: bool, scales: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    """Give each row's sums of x, y, xy, xx and yy, where x and y are `a` and `b` scaled and shifted.

    They cover the columns before its `own`, `and_later` those after it too.
    """
    sums = np.zeros((len(a), 5))
    for i in range(len(a)):
        _add_sums(a[i, : own[i]], b[i, : own[i]], scales, shifts, sums[i])
        if and_later:
            _add_sums(a[i, own[i] + 1 :], b[i, own[i] + 1 :], scales, shifts, sums[i])
    return sums


@numba.njit(fastmath={"reassoc"})  # Free to reorder the sums, the compiler vectorises the loop.
def _add_sums(a: np.ndarray, b: np.ndarray, scales: np.ndarray, shifts: np.ndarray, sums: np.ndarray) -> None:
    sum_x = sum_y = sum_xy = sum_xx = sum_yy = 0.0
    for j in range(len(a)):
        x = a[j] * scales[0] - shifts[0]
        y = b[j] * scales[1] - shifts[1]
        sum_x += x
        sum_y += y
        sum_xy += x * y
        sum_xx += x * x
        sum_yy += y * y
    for part, total in enumerate((sum_x, sum_y, sum_xy, sum_xx, sum_yy)):
        sums[part] += total
