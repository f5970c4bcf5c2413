"""The three spaces that an embedding can live in, in umap-learn's coordinates.

Each maps its points to Cartesian ones with weights, such that the *key*
`|p - q|^2 * weight(p) * weight(q)` rises with the geodesic distance. One distance kernel and one
k-d tree then serve all three, in float64 and free of cancellation.
"""

from typing import Any

import numpy as np

from skdreval._validation.parameters import check_choice

_LARGEST_HYPERBOLIC = 1e150


class Geometry:
    """Flat space, and the interface of the curved ones. Points lie along the last axis."""

    name = "euclidean"
    curved = False

    def check_dimensions(self, n_components: int) -> None:
        """Refuse a number of coordinates that the space cannot have."""

    def check_points(self, Y: np.ndarray) -> None:
        self.check_dimensions(Y.shape[1])

    def cartesian(self, Y: np.ndarray) -> np.ndarray:
        return np.asarray(Y, np.float64)

    def weights(self, Y: np.ndarray) -> np.ndarray:
        return np.ones(Y.shape[:-1])

    def key_to_distance(self, keys: np.ndarray) -> np.ndarray:
        return np.sqrt(keys)

    def distance_to_key(self, distance: float) -> float:
        return distance * distance

    def mean(self, Y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Average `Y` (..., points, coordinates) with `weights` (..., points) that sum to 1."""
        return _weighted_sum(Y, weights)

    def distance(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """Give the geodesic distance of each point of `A` from the matching point of `B`."""
        gaps = np.square(self.cartesian(A) - self.cartesian(B)).sum(axis=-1)
        return self.key_to_distance(gaps * (self.weights(A) * self.weights(B)))


class Sphere(Geometry):
    """Polar angle (from the pole: not latitude) and azimuth, in radians and never wrapped."""

    name = "haversine"
    curved = True

    def check_dimensions(self, n_components: int) -> None:
        if n_components != 2:
            raise ValueError(f"output_metric='haversine' needs n_components=2 (two angles), not {n_components}.")

    def cartesian(self, Y: np.ndarray) -> np.ndarray:
        """Give unit vectors."""
        polar, azimuth = np.moveaxis(np.asarray(Y, np.float64), -1, 0)
        return np.stack([np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)], -1)

    def key_to_distance(self, keys: np.ndarray) -> np.ndarray:
        return 2 * np.arcsin(np.minimum(np.sqrt(keys) / 2, 1))

    def distance_to_key(self, distance: float) -> float:
        return float(2 * np.sin(distance / 2)) ** 2 if distance < np.pi else np.inf

    def mean(self, Y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        x, y, z = np.moveaxis(_weighted_sum(self.cartesian(Y), weights), -1, 0)
        return np.stack([np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)], -1)


class Hyperboloid(Geometry):
    """The spatial coordinates of points on the unit hyperboloid; the time coordinate is implied."""

    name = "hyperboloid"
    curved = True

    def check_points(self, Y: np.ndarray) -> None:
        if (largest := float(np.abs(Y).max(initial=0))) > _LARGEST_HYPERBOLIC:
            raise ValueError(
                f"Distances on the hyperboloid overflow: a coordinate is {largest:.3g}, and the limit is "
                f"{_LARGEST_HYPERBOLIC:g}. Did the layout diverge?"
            )

    def cartesian(self, Y: np.ndarray) -> np.ndarray:
        """Give points of the Poincare disc."""
        return Y / (1 + _time(Y))[..., None]

    def weights(self, Y: np.ndarray) -> np.ndarray:
        return (1 + _time(Y)) / 2  # 1 / (1 - |p|^2), which makes the key sinh^2(distance / 2)

    def key_to_distance(self, keys: np.ndarray) -> np.ndarray:
        return 2 * np.arcsinh(np.sqrt(keys))

    def distance_to_key(self, distance: float) -> float:
        return float(np.sinh(min(distance, 700) / 2)) ** 2

    def mean(self, Y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Give the Lorentzian centroid."""
        centre, time = _weighted_sum(Y, weights), (weights * _time(Y)).sum(axis=-1)
        return centre / np.sqrt(np.maximum(time * time - np.square(centre).sum(axis=-1), 1))[..., None]


def _time(Y: np.ndarray) -> np.ndarray:
    return np.sqrt(1 + np.square(Y, dtype=np.float64).sum(axis=-1))


def _weighted_sum(Y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (Y * weights[..., None]).sum(axis=-2)


GEOMETRIES = {geometry.name: geometry for geometry in (Geometry(), Sphere(), Hyperboloid())}
FLAT = GEOMETRIES["euclidean"]


def get_geometry(output_metric: Any) -> Geometry:
    check_choice(output_metric, "output_metric", GEOMETRIES)
    return GEOMETRIES[output_metric]
