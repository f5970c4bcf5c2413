"""The approximations are within 1e-3 of NumPy's functions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skdreval._simd.approximations import (
    arc_over_chord,
    at_least,
    log2,
    power_offset,
    sine_and_cosine,
    times_power,
)
from tests.simd.harness import on_lanes

TOLERANCE = 1e-3


def test_a_lower_bound_also_replaces_nan():
    x = np.float32([*range(-7, 8), np.nan])
    assert_array_equal(on_lanes(lambda a, b: at_least(a, 0.5), x), np.fmax(x, 0.5))


def test_the_logarithm():
    x = np.geomspace(1e-30, 1e30, 4096, dtype=np.float32)
    assert_allclose(on_lanes(lambda a, b: log2(a), x), np.log2(x), rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize(("a", "b"), [(1.93, 0.79), (1.58, 0.9), (0.115, 1.93)], ids=["0", "0.1", "1"])
def test_the_power_for_the_curve_of_a_min_dist(a, b):
    x = np.geomspace(1e-12, 1e8, 4096, dtype=np.float32)
    factors = np.linspace(1, 3, len(x), dtype=np.float32)
    offset = power_offset(a, b)
    found = on_lanes(lambda x, factor: times_power(factor, x, b, offset), x, factors)
    # The logarithm's error is multiplied by b.
    assert_allclose(found, factors * a * x.astype(float) ** b, rtol=TOLERANCE * (1 + b))


def test_sine_and_cosine():
    x = np.linspace(-100, 100, 4096, dtype=np.float32)
    assert_allclose(on_lanes(lambda a, b: sine_and_cosine(a)[0], x), np.sin(x), rtol=0, atol=TOLERANCE)
    assert_allclose(on_lanes(lambda a, b: sine_and_cosine(a)[1], x), np.cos(x), rtol=0, atol=TOLERANCE)


def test_an_arc_over_its_chord():
    angles = np.linspace(1e-6, np.pi, 1024)
    found = on_lanes(lambda a, b: arc_over_chord(a), np.cos(angles / 2).astype(np.float32))
    assert_allclose(found, angles / (2 * np.sin(angles / 2)), rtol=TOLERANCE)
