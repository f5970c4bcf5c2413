"""Elementary functions on float32 lanes. A call into libm would work on one lane at a time.

Errors are about 1e-3 or less, far below the noise of a stochastic gradient.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from skdreval._simd.jit import inlined
from skdreval._simd.lanes import LaneValue, bits_to_number, floor, mantissa, number_to_bits, where_less


def _fit(function: Callable[[np.ndarray], np.ndarray], degree: int, low: float, high: float) -> tuple[float, ...]:
    """Give polynomial coefficients, highest first, rounded so that all machines get the same."""
    series = Chebyshev.interpolate(function, degree, domain=[low, high]).convert(kind=Polynomial)
    return tuple(round(float(c), 7) for c in series.coef[::-1])


# A float's bits, read as an integer, are a piecewise linear log2. Two fits correct that.
_OCTAVE = 2.0**23
_LOG2 = _fit(lambda m: (np.log2(m) - (m - 1)) * _OCTAVE, 3, 1, 2)
_EXP2 = _fit(lambda m: 2 ** (m - 1) / m, 3, 1, 2)
_BITS_OF_ONE = 127 * _OCTAVE
_SINE = _fit(lambda r2: np.sin(np.pi * np.sqrt(r2)) / np.sqrt(r2), 3, 0, 0.25)
_COSINE = _fit(lambda r2: np.cos(np.pi * np.sqrt(r2)), 3, 0, 0.25)
_ARC = _fit(lambda q: np.arccos(q) / np.sqrt(1 - q * q), 4, 0, 1)


@inlined
def at_least(x: LaneValue, low: LaneValue) -> LaneValue:
    return where_less(low, x, x, low)


@inlined
def _cubic(c: tuple[LaneValue, ...], x: LaneValue) -> LaneValue:
    # Two short chains, not Horner's long one: the layout is bound by latency.
    return (c[0] * x + c[1]) * (x * x) + (c[2] * x + c[3])


@inlined
def _quartic(c: tuple[float, ...], x: LaneValue) -> LaneValue:
    square = x * x
    return (c[0] * square + (c[1] * x + c[2])) * square + (c[3] * x + c[4])


@inlined
def _raw_log2(x: LaneValue) -> LaneValue:
    """Give log2(x) * _OCTAVE + _BITS_OF_ONE - _LOG2[3]."""
    return _cubic((_LOG2[0], _LOG2[1], _LOG2[2], bits_to_number(x)), mantissa(x))


@inlined
def log2(x: LaneValue) -> LaneValue:
    return _raw_log2(x) * (1 / _OCTAVE) + (_LOG2[3] - _BITS_OF_ONE) / _OCTAVE


def power_offset(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Fold `a` and the constants of `times_power` into one number."""
    return np.log2(a) * _OCTAVE + b * (_LOG2[3] - _BITS_OF_ONE) + _BITS_OF_ONE


@inlined
def times_power(factor: LaneValue, x: LaneValue, b: LaneValue, offset: LaneValue) -> LaneValue:
    """Give factor * a * x^b, where a * x^b lies in float32's range."""
    rough = number_to_bits(_raw_log2(x) * b + offset)
    return (factor * rough) * _cubic(_EXP2, mantissa(rough))


@inlined
def sine_and_cosine(x: LaneValue) -> tuple[LaneValue, LaneValue]:
    turns = x * (0.5 / np.pi)
    r = turns - floor(turns + 0.5)
    half_sine = r * _cubic(_SINE, r * r)
    half_cosine = _cubic(_COSINE, r * r)
    twice = half_sine + half_sine
    return twice * half_cosine, 1.0 - twice * half_sine


@inlined
def arc_over_chord(half_cosine: LaneValue) -> LaneValue:
    """How much longer an arc of the unit circle is than its chord, from the cosine of half its angle."""
    return _quartic(_ARC, half_cosine)
