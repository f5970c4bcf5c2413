"""Flat space."""

from typing import NamedTuple

import numpy as np

from skdreval._geometry.base import TINY, Geometry, Gradient, Projection, weighted_sum


class FlatSurface(NamedTuple):
    softening: float = 0.001


class Flat(Geometry):
    """Ordinary coordinates. A key is a squared distance."""

    name = "euclidean"
    curved = False
    bounded = False
    default_dimensions = 3
    surface = FlatSurface()

    def cartesian(self, Y: np.ndarray) -> np.ndarray:
        return np.asarray(Y, np.float64)

    def key_to_distance(self, keys: np.ndarray) -> np.ndarray:
        return np.sqrt(keys)

    def distance_to_key(self, distance: float) -> float:
        return distance * distance

    def mean(self, Y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return weighted_sum(Y, weights)

    def projection(self, wanted: str = "map") -> Projection:
        return Projection("plane", allows_3d=True)

    def gradient(self) -> Gradient:
        from skdreval._simd.lanes import LaneValue, total

        def measure(x: LaneValue, y: LaneValue) -> tuple[LaneValue, LaneValue]:
            delta = x - y
            return total(delta * delta, TINY), delta

        return Gradient(measure)
