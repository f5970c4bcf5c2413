"""Hyperbolic space."""

from typing import NamedTuple

import numpy as np

from skdreval._geometry.base import TINY, Geometry, Gradient, Projection, weighted_sum

_LARGEST_COORDINATE = 1e150
_LARGEST_DISTANCE = 700  # The key of a longer one would overflow.


class HyperboloidSurface(NamedTuple):
    softening: float = 0.0


class Hyperboloid(Geometry):
    """The spatial coordinates of points on the unit hyperboloid; the time coordinate is implied.

    A key is sinh^2(distance / 2).
    """

    name = "hyperboloid"
    curved = True
    bounded = False
    default_dimensions = 2
    short_epochs = 300  # Far from the origin, a step moves a point only a little way.
    surface = HyperboloidSurface()

    def check_points(self, Y: np.ndarray) -> None:
        largest = float(np.abs(Y).max(initial=0))
        if largest > _LARGEST_COORDINATE:
            raise ValueError(
                f"Distances on the hyperboloid overflow: a coordinate is {largest:.3g}, and the limit is "
                f"{_LARGEST_COORDINATE:g}. Did the layout diverge?"
            )

    def cartesian(self, Y: np.ndarray) -> np.ndarray:
        """Give points of the Poincare disc."""
        return Y / (1 + _time(Y))[..., None]

    def weights(self, Y: np.ndarray) -> np.ndarray:
        """Give 1 / (1 - |p|^2) for each point p of the disc."""
        return (1 + _time(Y)) / 2

    def key_to_distance(self, keys: np.ndarray) -> np.ndarray:
        return 2 * np.arcsinh(np.sqrt(keys))

    def distance_to_key(self, distance: float) -> float:
        return float(np.sinh(min(distance, _LARGEST_DISTANCE) / 2)) ** 2

    def mean(self, Y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Give the Lorentzian centroid."""
        centre = weighted_sum(Y, weights)
        time = (weights * _time(Y)).sum(axis=-1)
        squared_norm = time * time - np.square(centre).sum(axis=-1)
        return centre / np.sqrt(np.maximum(squared_norm, 1))[..., None]

    def projection(self, wanted: str = "map") -> Projection:
        return Projection("disc")

    def gradient(self) -> Gradient:
        from skdreval._simd.approximations import at_least, log2
        from skdreval._simd.lanes import LaneValue, sqrt, total, where_less

        def measure(x: LaneValue, y: LaneValue) -> tuple[LaneValue, LaneValue]:
            delta = x - y
            time_x = sqrt(total(x * x, 1.0))
            time_y = sqrt(total(y * y, 1.0))
            # (time_x - time_y) / time_x, without subtracting two large numbers.
            lag = total(delta * (x + y), -0.0) / (time_x * (time_x + time_y))
            time_gap = lag * time_x
            squared_interval = total(delta * delta, -0.0) - time_gap * time_gap
            excess = at_least(0.5 * squared_interval, TINY)  # cosh(distance) - 1
            sinh = sqrt(excess * (excess + 2.0))
            # distance / sinh(distance), by a series where the logarithm would lose its digits.
            by_series = 1.0 + excess * (excess * (2 / 15) - 1 / 3)
            by_logarithm = log2(1.0 + excess + sinh) * (np.log(2) / sinh)
            shrink = where_less(excess, 0.1, by_series, by_logarithm)
            distance = shrink * sinh
            return distance * distance, (delta - x * lag) * shrink

        return Gradient(measure)


def _time(Y: np.ndarray) -> np.ndarray:
    return np.sqrt(1 + np.square(Y, dtype=np.float64).sum(axis=-1))
