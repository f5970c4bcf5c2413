"""Packed arrays come back with every value and their type."""

import pickle

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from skdreval._runtime.packing import packed, unpacked

TYPES = st.sampled_from([np.int32, np.int64, np.float32, np.float64, np.bool_])


@given(arrays(TYPES, st.integers(1, 4)), st.sampled_from(["C", "F"]))
def test_any_array_comes_back(values, order):
    array = np.tile(values, (1000, 1)).copy(order)
    restored = unpacked(packed({"outer": {"parts": (array, 3)}, "name": "text"}))
    assert restored["name"] == "text"
    assert restored["outer"]["parts"][1] == 3
    np.testing.assert_array_equal(restored["outer"]["parts"][0], array, strict=True)


def test_small_numbers_take_little_room():
    labels = np.arange(10_000) % 100
    assert len(pickle.dumps(packed({"labels": labels}))) < labels.nbytes / 7
