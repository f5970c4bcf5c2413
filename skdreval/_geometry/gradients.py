"""Calling a geometry's `Gradient` from compiled code, where its `Surface` stands for it."""

from collections.abc import Callable
from functools import cache

from numba import types
from numba.extending import overload

from skdreval._geometry.base import Gradient, Surface
from skdreval._geometry.lookup import GEOMETRIES
from skdreval._simd.jit import inlined
from skdreval._simd.lanes import LaneValue

_GEOMETRY_OF_SURFACE = {type(geometry.surface): geometry for geometry in GEOMETRIES.values()}


def lift(surface: Surface, y: LaneValue) -> LaneValue:
    """Do the part of `measure` that depends on the other point alone."""
    raise TypeError("lift can be called from compiled code only.")


def measure(surface: Surface, x: LaneValue, lifted: LaneValue) -> tuple[LaneValue, LaneValue]:
    """Give the squared distance, and half its gradient at `x`."""
    raise TypeError("measure can be called from compiled code only.")


@cache
def _compiled_gradient(surface_class: type[Surface]) -> Gradient:
    gradient = _GEOMETRY_OF_SURFACE[surface_class].gradient()
    return Gradient(inlined(gradient.measure), inlined(gradient.lift))


@overload(lift, jit_options={"forceinline": True}, strict=False)
def _choose_lift(surface: types.BaseNamedTuple, y: types.Type) -> Callable[..., LaneValue]:
    function = _compiled_gradient(surface.instance_class).lift
    return lambda surface, y: function(y)


@overload(measure, jit_options={"forceinline": True}, strict=False)
def _choose_measure(surface: types.BaseNamedTuple, x: types.Type, lifted: types.Type) -> Callable[..., LaneValue]:
    function = _compiled_gradient(surface.instance_class).measure
    return lambda surface, x, lifted: function(x, lifted)
