"""Sums over two blocks of distances, in one pass."""

import numpy as np

from skdreval._simd.jit import kernel


@kernel
def row_sums(
    a: np.ndarray, b: np.ndarray, own: np.ndarray, and_later: bool, scales: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    """Give each row's sums of x, y, xy, xx and yy, where x and y are `a` and `b` scaled and shifted.

    They cover the columns before its `own`, `and_later` those after it too.
    """
    sums = np.empty((len(a), 5))
    for i in range(len(a)):
        sum_x = sum_y = sum_xy = sum_xx = sum_yy = 0.0
        for j in range(a.shape[1] if and_later else own[i]):
            if j != own[i]:
                x = a[i, j] * scales[0] - shifts[0]
                y = b[i, j] * scales[1] - shifts[1]
                sum_x += x
                sum_y += y
                sum_xy += x * y
                sum_xx += x * x
                sum_yy += y * y
        sums[i] = (sum_x, sum_y, sum_xy, sum_xx, sum_yy)
    return sums
