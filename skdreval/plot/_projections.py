"""Where the points of each space go on the page."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skdreval._geometry import HYPERBOLOID, SPHERE, Geometry, Projection

_TURN = np.linspace(-np.pi, np.pi, 181)  # In steps of 2 degrees.
_CIRCLE = np.column_stack([np.cos(_TURN), np.sin(_TURN)])


class Picture(NamedTuple):
    points: np.ndarray
    lines: list[np.ndarray]  # The outline, then guides.
    behind: np.ndarray  # Whether each point is on the far side.


def project(Y: np.ndarray, projection: Projection, in_3d: bool) -> Picture:
    if not in_3d:
        return _PROJECTIONS[projection.name](Y)
    if not projection.allows_3d:
        raise ValueError("A curved embedding is drawn on ordinary axes, not on 3-D ones.")
    return first_coordinates(Y, 3)


def first_coordinates(Y: np.ndarray, n_axes: int = 2) -> Picture:
    """Flat space as it is. Axes that `Y` lacks are random, which lifts one dimension off its line."""
    jitter = np.random.default_rng(0).random((len(Y), 2))
    points = np.hstack([Y, jitter])[:, :n_axes]
    return Picture(points, [], np.zeros(len(Y), bool))


def world_map(Y: np.ndarray) -> Picture:
    """Hammer's equal-area map, cut open along the emptiest meridian."""
    x, y, z = SPHERE.cartesian(Y).T
    polar = np.arccos(z.clip(-1, 1))
    azimuth = np.arctan2(y, x)
    counts, edges = np.histogram(azimuth, 36, (-np.pi, np.pi))
    beside_edges = counts + np.roll(counts, 1)
    seam = edges[beside_edges.argmin()]
    points = _hammer(polar, (azimuth - seam) % (2 * np.pi) - np.pi)
    outline = _CIRCLE * [2, 1]
    guides = [_hammer(*line.T) for line in _graticule()]
    return Picture(points, [outline, *guides], np.zeros(len(Y), bool))


def globe(Y: np.ndarray) -> Picture:
    """The sphere from outside, facing the middle of the points."""
    polar, azimuth = _middle(SPHERE, Y)
    right = [np.pi / 2, azimuth + np.pi / 2]
    up = [polar - np.pi / 2, azimuth]
    front = [polar, azimuth]
    view = SPHERE.cartesian(np.array([right, up, front])).T
    guides = []
    for line in _graticule():
        turned = SPHERE.cartesian(line) @ view
        in_front = turned[:, 2:] > 0
        guides.append(np.where(in_front, turned[:, :2], np.nan))
    points = SPHERE.cartesian(Y) @ view
    return Picture(points[:, :2], [_CIRCLE, *guides], points[:, 2] < 0)


def poincare_disc(Y: np.ndarray) -> Picture:
    """The Poincare disc, moved so that the middle of the points is at its centre, with rings 1 apart."""
    Y = Y.astype(np.float64)
    if Y.shape[1] == 1:
        Y = np.hstack([Y, np.zeros_like(Y)])
    centre = _middle(HYPERBOLOID, Y)
    centre_time = np.sqrt(1 + centre @ centre)
    times = np.sqrt(1 + np.square(Y).sum(axis=1))
    moved = Y + np.outer(Y @ centre / (1 + centre_time) - times, centre)  # A Lorentz boost keeps all distances.
    points = HYPERBOLOID.cartesian(moved)[:, :2]
    rings = [_CIRCLE * np.tanh(radius / 2) for radius in (1, 2, 3)]
    return Picture(points, [_CIRCLE, *rings], np.zeros(len(Y), bool))


_PROJECTIONS: dict[str, Callable[[np.ndarray], Picture]] = {
    "plane": first_coordinates,
    "map": world_map,
    "globe": globe,
    "disc": poincare_disc,
}


def _middle(geometry: Geometry, Y: np.ndarray) -> np.ndarray:
    return geometry.mean(Y, np.full(len(Y), 1 / len(Y)))


def _hammer(polar: np.ndarray, azimuth: np.ndarray) -> np.ndarray:
    x = 2 * np.sin(polar) * np.sin(azimuth / 2)
    y = np.cos(polar)
    divisor = np.sqrt(1 + np.sin(polar) * np.cos(azimuth / 2))
    return np.column_stack([x / divisor, y / divisor])


def _graticule() -> list[np.ndarray]:
    """Give meridians and parallels, 30 degrees apart, as (polar angle, azimuth)."""
    pole_to_pole = (_TURN + np.pi) / 2
    meridians = [np.column_stack([pole_to_pole, np.full_like(_TURN, azimuth)]) for azimuth in _TURN[::15]]
    parallels = [np.column_stack([np.full_like(_TURN, polar), _TURN]) for polar in pole_to_pole[30:-1:30]]
    return meridians + parallels
