"""Running an operation on lanes from Python."""

import numba
import numpy as np

from skdreval._simd.jit import inlined
from skdreval._simd.lanes import constant, load, store

ONE = constant(1)


def lanes_per_vector(dtype):
    return 64 // np.dtype(dtype).itemsize


def on_lanes(function, a, b=None):
    """Give `function(a, b)` for flat arrays, one machine vector at a time."""
    function = inlined(function)
    step = lanes_per_vector(a.dtype)
    assert len(a) % step == 0

    @numba.njit
    def run(a, b, result):
        for i in range(0, len(a), step):
            store(result, i, function(load(a, i, ONE, ONE), load(b, i, ONE, ONE)))

    result = np.empty_like(a)
    run(a, a if b is None else b, result)
    return result
