"""The unit sphere."""

from typing import NamedTuple

import numpy as np

from skdreval._geometry.base import TINY, Geometry, Gradient, Projection, weighted_sum


class SphereSurface(NamedTuple):
    softening: float = 0.0


class Sphere(Geometry):
    """Polar angle (from the pole: not latitude) and azimuth, in radians and never wrapped.

    A key is a squared chord.
    """

    name = "haversine"
    curved = True
    bounded = True
    default_dimensions = 2
    short_epochs = 64
    surface = SphereSurface()

    def check_dimensions(self, n_components: int) -> None:
        if n_components != 2:
            raise ValueError(f"output_metric='haversine' needs n_components=2 (two angles), not {n_components}.")

    def cartesian(self, Y: np.ndarray) -> np.ndarray:
        """Give unit vectors."""
        polar, azimuth = np.moveaxis(np.asarray(Y, np.float64), -1, 0)
        x = np.sin(polar) * np.cos(azimuth)
        y = np.sin(polar) * np.sin(azimuth)
        z = np.cos(polar)
        return np.stack([x, y, z], axis=-1)

    def key_to_distance(self, keys: np.ndarray) -> np.ndarray:
        half_chords = np.minimum(np.sqrt(keys) / 2, 1)
        return 2 * np.arcsin(half_chords)

    def distance_to_key(self, distance: float) -> float:
        if distance < np.pi:
            return float(2 * np.sin(distance / 2)) ** 2
        return np.inf

    def mean(self, Y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        x, y, z = np.moveaxis(weighted_sum(self.cartesian(Y), weights), -1, 0)
        polar = np.arctan2(np.hypot(x, y), z)
        azimuth = np.arctan2(y, x)
        return np.stack([polar, azimuth], axis=-1)

    def projection(self, wanted: str = "map") -> Projection:
        if wanted == "globe":
            return Projection("globe")
        return Projection("map", wide=True)

    def lifted_dimensions(self, n_components: int) -> int:
        return 3

    def gradient(self) -> Gradient:
        from skdreval._simd.approximations import arc_over_chord, at_least, sine_and_cosine
        from skdreval._simd.lanes import LaneValue, sqrt, stack, unstack

        def unit_vector(y: LaneValue) -> LaneValue:
            sines, cosines = sine_and_cosine(y)
            sin_polar, sin_azimuth = unstack(sines)
            cos_polar, cos_azimuth = unstack(cosines)
            return stack((sin_polar * cos_azimuth, sin_polar * sin_azimuth, cos_polar))

        def measure(x: LaneValue, vector: LaneValue) -> tuple[LaneValue, LaneValue]:
            sines, cosines = sine_and_cosine(x)
            sin_polar, sin_azimuth = unstack(sines)
            cos_polar, cos_azimuth = unstack(cosines)
            # Turn the vector so that x lies at azimuth 0. The two tangents at x are then simple.
            first, second, up = unstack(vector)
            outward = first * cos_azimuth + second * sin_azimuth
            sideways = first * sin_azimuth - second * cos_azimuth
            across = sin_polar - outward
            down = cos_polar - up
            squared_chord = across * across + down * down + sideways * sideways
            half_cosine = sqrt(at_least(1.0 - 0.25 * squared_chord, 1e-6))
            stretch = arc_over_chord(half_cosine)
            slope = stack((across * cos_polar - down * sin_polar, sideways * sin_polar))
            return squared_chord * stretch * stretch + TINY, slope * (stretch / half_cosine)

        return Gradient(measure, lift=unit_vector)
