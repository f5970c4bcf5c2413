"""Elementary functions on float32 lanes. A call into libm would work on one lane at a time.

Errors are about 1e-4 or less, far below the noise of a stochastic gradient.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from skdreval._base.jit import inlined
from skdreval._base.lanes import bits_to_number, floor, mantissa, number_to_bits, where_less


def _fit(function: Callable[..., Any], degree: int, low: float, high: float) -> tuple[float, ...]:
    """Give polynomial coefficients, highest first, rounded so that all machines get the same."""
    series = Chebyshev.interpolate(function, degree, domain=[low, high]).convert(kind=Polynomial)
    return tuple(round(float(c), 7) for c in series.coef[::-1])


# A float's bits, read as an integer, are a piecewise linear log2. Two fits correct that.
_LOG2 = _fit(lambda m: np.log2(m) - (m - 1), 4, 1, 2)
_EXP2 = _fit(lambda r: (2**r - 1 - r) * 2**23, 3, 0, 1)
_SINE = _fit(lambda r2: np.sin(np.pi * np.sqrt(r2)) / np.sqrt(r2), 3, 0, 0.25)
_COSINE = _fit(lambda r2: np.cos(np.pi * np.sqrt(r2)), 3, 0, 0.25)
_ARC = _fit(lambda q: np.arccos(q) / np.sqrt(1 - q * q), 4, 0, 1)


@inlined
def at_least(x: Any, low: Any) -> Any:
    return where_less(low, x, x, low)


@inlined
def _cubic(c: tuple[float, ...], x: Any) -> Any:
    return ((c[0] * x + c[1]) * x + c[2]) * x + c[3]


@inlined
def _quartic(c: tuple[float, ...], x: Any) -> Any:
    # Two short chains, not Horner's long one: the layout is bound by latency.
    square = x * x
    return (c[0] * square + (c[1] * x + c[2])) * square + (c[3] * x + c[4])


@inlined
def log2(x: Any) -> Any:
    return (bits_to_number(x) * 2.0**-23 - 127.0) + _quartic(_LOG2, mantissa(x))


@inlined
def exp2(x: Any) -> Any:
    """Valid from -126 to 127."""
    r = x - floor(x)
    linear = x * 2.0**23 + (127 * 2.0**23 + _EXP2[3])
    return number_to_bits((_EXP2[0] * r + _EXP2[1]) * (r * r) + (_EXP2[2] * r + linear))


@inlined
def sine_and_cosine(x: Any) -> tuple[Any, Any]:
    turns = x * (0.5 / np.pi)
    r = turns - floor(turns + 0.5)
    half_sine, half_cosine = r * _cubic(_SINE, r * r), _cubic(_COSINE, r * r)
    twice = half_sine + half_sine
    return twice * half_cosine, 1.0 - twice * half_sine


@inlined
def arc_over_chord(half_cosine: Any) -> Any:
    """How much longer an arc of the unit circle is than its chord, from the cosine of half its angle."""
    return _quartic(_ARC, half_cosine)
