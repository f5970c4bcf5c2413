"""Interleaving and short copies, against NumPy."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skdreval._simd.interleaving import copy_entries, deinterleave, interleave
from skdreval._simd.lanes import constant, load, store


@numba.njit
def regroup(values, interleaved, deinterleaved, rows, vectors, group):
    store(interleaved, 0, interleave(load(values, 0, rows, vectors), group))
    store(deinterleaved, 0, deinterleave(load(interleaved, 0, rows, vectors), group))


@numba.njit
def copy(array, source, target, count):
    copy_entries(array, source, target, count)


@pytest.mark.parametrize(
    ("rows", "vectors", "group"), [(2, 1, 1), (2, 1, 2), (3, 2, 3), (4, 4, 4), (6, 1, 3), (10, 2, 5)]
)
def test_interleaving_transposes_each_group_of_rows(rows, vectors, group):
    values = np.arange(rows * vectors * 16, dtype=np.float32)
    interleaved, deinterleaved = np.zeros((2, len(values)), np.float32)
    regroup(values, interleaved, deinterleaved, constant(rows), constant(vectors), constant(group))
    assert_array_equal(
        interleaved, np.concatenate([part.T for part in values.reshape(-1, group, 16 * vectors)], None)
    )
    assert_array_equal(deinterleaved, values)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5])
def test_a_copy_leaves_the_entries_after_it_alone(count):
    array = np.arange(24, dtype=np.float32)
    expected = array.copy()
    expected[13 : 13 + count] = array[1 : 1 + count]
    copy(array, 1, 13, constant(count))
    assert_array_equal(array, expected)
