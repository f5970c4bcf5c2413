"""Each operation on lanes, against NumPy."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skdreval._simd import lanes
from skdreval._simd.lanes import constant, load, prefetch, stack, store, total, unstack
from tests.simd.harness import ONE, lanes_per_vector, on_lanes

TWO = constant(2)
THREE = constant(3)
either_precision = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def operands(dtype):
    """Give ordinary numbers, and every pair of some special ones."""
    special = [0.0, -0.0, 1.0, -2.5, 1e-40, np.inf, -np.inf, np.nan]
    pairs = np.reshape(np.meshgrid(special, special), (2, -1))
    return np.hstack([np.random.default_rng(0).normal(size=(2, 64)) * 10, pairs]).astype(dtype)


def matrix(dtype, rows=3, vectors=2):
    """Give whole numbers, whose sums and products are exact."""
    return np.random.default_rng(1).integers(-99, 99, (rows, vectors * lanes_per_vector(dtype))).astype(dtype)


OPERATIONS = {
    "add": (lambda a, b: a + b, np.add),
    "subtract": (lambda a, b: a - b, np.subtract),
    "multiply": (lambda a, b: a * b, np.multiply),
    "divide": (lambda a, b: a / b, np.divide),
    "scalar on the left": (lambda a, b: 3 - a, lambda a, b: 3 - a),
    "scalar on the right": (lambda a, b: a / 0.1, lambda a, b: a / 0.1),
    "sqrt": (lambda a, b: lanes.sqrt(a), lambda a, b: np.sqrt(a)),
    "floor": (lambda a, b: lanes.floor(a), lambda a, b: np.floor(a)),
    "where_less": (lambda a, b: lanes.where_less(a, b, a, 7.0), lambda a, b: np.where(a < b, a, 7)),
    "where_equal": (lambda a, b: lanes.where_equal(a, b, 7.0, b), lambda a, b: np.where(a == b, 7, b)),
}


@either_precision
@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_is_exactly_numpys(name, dtype):
    ours, numpys = OPERATIONS[name]
    a, b = operands(dtype)
    with np.errstate(all="ignore"):
        assert_array_equal(on_lanes(ours, a, b), numpys(a, b), strict=True)


def test_the_parts_of_a_float():
    x = np.geomspace(1e-30, 1e30, 64, dtype=np.float32)
    bits = x.view(np.int32).astype(np.float32)
    assert_array_equal(on_lanes(lambda a, b: lanes.mantissa(a), x), 2 * np.frexp(x)[0])
    assert_array_equal(on_lanes(lambda a, b: lanes.bits_to_number(a), x), bits)
    assert_array_equal(on_lanes(lambda a, b: lanes.number_to_bits(a), bits).view(np.int32), bits.astype(np.int32))


def test_shortening_rounds_to_the_nearest():
    x = np.concatenate([np.geomspace(1e-300, 1e300, 61), [0, np.nextafter(2, 0), np.inf]])
    fraction, exponent = np.frexp(x)
    scale = 2.0 ** (53 - lanes.DROPPED_BITS)
    expected = np.ldexp(np.floor(fraction * scale + 0.5) / scale, exponent)
    assert_array_equal(on_lanes(lambda a, b: lanes.shortened(a), x), expected)


@either_precision
def test_loads_and_stores_touch_only_their_entries_at_any_offset(dtype):
    @numba.njit
    def copy(source, target):
        prefetch(source, 1, THREE, TWO)
        store(target, np.int32(3), load(source, np.uint8(1), THREE, TWO))

    size = 6 * lanes_per_vector(dtype)
    source = np.arange(size + 8, dtype=dtype)
    target = np.zeros_like(source)
    copy(source, target)
    assert_array_equal(target, np.pad(source[1 : size + 1], (3, 5)))
    assert "llvm.prefetch" in copy.inspect_llvm(copy.signatures[0])


@either_precision
def test_rows_are_broadcast_summed_and_stacked(dtype):
    @numba.njit
    def run(values, row, scaled, summed, rolled):
        x = load(values, 0, THREE, TWO)
        single = load(row, 0, ONE, TWO)
        store(scaled, 0, single - x * single)
        store(summed, 0, stack((total(x, -0.0), total(x, single))))
        first, second, third = unstack(x)
        store(rolled, 0, stack((third, first, second)))

    values = matrix(dtype)
    row = values[0, ::-1].copy()
    scaled, summed, rolled = np.zeros((3, *values.shape), dtype)
    run(values, row, scaled, summed, rolled)
    assert_array_equal(scaled, row - values * row)
    assert_array_equal(summed[:2], [values.sum(axis=0), values.sum(axis=0) + row])
    assert_array_equal(rolled, np.roll(values, 1, axis=0))


@either_precision
@pytest.mark.parametrize("shape", [(1,), (3, 5), (1000, 16)])
def test_aligned_zeros(shape, dtype):
    array = lanes.aligned_zeros(shape, dtype)
    assert array.ctypes.data % 64 == 0
    assert_array_equal(array, np.zeros(shape, dtype), strict=True)
