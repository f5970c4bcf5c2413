"""What the layout loop needs to know of each geometry.

Runs move in umap-learn's own coordinates, with plain gradient steps. A step along the true
surface would be another algorithm, and gives other layouts.

A geometry is a pair of functions. `lift(y)` does the work that depends on the other point
alone. `measure(x, lifted)` gives the squared distance and half its gradient at `x`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from skdreval._simd.approximations import arc_over_chord, at_least, log2, sine_and_cosine
from skdreval._simd.jit import inlined
from skdreval._simd.lanes import sqrt, stack, total, unstack, where_less

_TINY = 1e-12  # Keeps the logarithm and the quotient finite where two points coincide.


@inlined
def _unchanged(y: Any) -> Any:
    return y


@inlined
def _measure_flat(x: Any, y: Any) -> tuple[Any, Any]:
    delta = x - y
    return total(delta * delta, _TINY), delta


@inlined
def _unit_vector(y: Any) -> Any:
    sines, cosines = sine_and_cosine(y)
    (sin_polar, sin_azimuth), (cos_polar, cos_azimuth) = unstack(sines), unstack(cosines)
    return stack((sin_polar * cos_azimuth, sin_polar * sin_azimuth, cos_polar))


@inlined
def _measure_sphere(x: Any, v: Any) -> tuple[Any, Any]:
    sines, cosines = sine_and_cosine(x)
    (sin_polar, sin_azimuth), (cos_polar, cos_azimuth) = unstack(sines), unstack(cosines)
    # Turn v so that x lies at azimuth 0. The two tangents at x are then simple.
    v0, v1, up = unstack(v)
    outward, sideways = v0 * cos_azimuth + v1 * sin_azimuth, v0 * sin_azimuth - v1 * cos_azimuth
    across, down = sin_polar - outward, cos_polar - up
    chord2 = across * across + down * down + sideways * sideways
    half_cosine = sqrt(at_least(1.0 - 0.25 * chord2, 1e-6))
    stretch = arc_over_chord(half_cosine)
    slope = stack((across * cos_polar - down * sin_polar, sideways * sin_polar))
    return chord2 * stretch * stretch + _TINY, slope * (stretch / half_cosine)


@inlined
def _measure_hyperboloid(x: Any, y: Any) -> tuple[Any, Any]:
    delta = x - y
    time_x, time_y = sqrt(total(x * x, 1.0)), sqrt(total(y * y, 1.0))
    # (time_x - time_y) / time_x, without subtracting two large numbers.
    lag = total(delta * (x + y), -0.0) / (time_x * (time_x + time_y))
    time_gap = lag * time_x
    excess = at_least(0.5 * (total(delta * delta, -0.0) - time_gap * time_gap), _TINY)  # cosh - 1
    sinh = sqrt(excess * (excess + 2.0))
    series = 1.0 + excess * (excess * (2 / 15) - 1 / 3)
    shrink = where_less(excess, 0.1, series, log2(1.0 + excess + sinh) * (np.log(2) / sinh))
    distance = shrink * sinh
    return distance * distance, (delta - x * lag) * shrink


# Each geometry is a type of its own, so that numba compiles and caches one loop for each.
# `softening` bounds the repulsion of close points; umap-learn applies it in flat space only.
class Flat(NamedTuple):
    softening: float = 0.001


class Sphere(NamedTuple):
    softening: float = 0.0


class Hyperboloid(NamedTuple):
    softening: float = 0.0


SURFACES = {"euclidean": Flat(), "haversine": Sphere(), "hyperboloid": Hyperboloid()}
_FUNCTIONS = {
    Flat: (_unchanged, _measure_flat),
    Sphere: (_unit_vector, _measure_sphere),
    Hyperboloid: (_unchanged, _measure_hyperboloid),
}


def lift(surface: Any, y: Any) -> Any:
    raise TypeError("lift can be called from compiled code only.")


def measure(surface: Any, x: Any, lifted: Any) -> Any:
    raise TypeError("measure can be called from compiled code only.")


@overload(lift, jit_options={"forceinline": True}, strict=False)
def _choose_lift(surface: Any, y: Any) -> Any:
    function = _FUNCTIONS[surface.instance_class][0]
    return lambda surface, y: function(y)


@overload(measure, jit_options={"forceinline": True}, strict=False)
def _choose_measure(surface: Any, x: Any, lifted: Any) -> Any:
    function = _FUNCTIONS[surface.instance_class][1]
    return lambda surface, x, lifted: function(x, lifted)
