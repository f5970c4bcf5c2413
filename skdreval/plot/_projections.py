"""Flat pictures of the curved spaces."""

from typing import NamedTuple

import numpy as np

from skdreval._geometry.geometry import GEOMETRIES

_TURN = np.linspace(-np.pi, np.pi, 181)
_CIRCLE = np.column_stack([np.cos(_TURN), np.sin(_TURN)])


class Picture(NamedTuple):
    points: np.ndarray
    lines: list[np.ndarray]  # The outline, then guides.
    behind: np.ndarray | None = None  # Points on the far side.


def _graticule() -> list[np.ndarray]:
    """Give meridians and parallels, 30 degrees apart, as (polar angle, azimuth)."""
    half = (_TURN + np.pi) / 2
    meridians = [np.column_stack([half, np.full_like(half, azimuth)]) for azimuth in _TURN[::15]]
    return meridians + [np.column_stack([np.full_like(half, polar), _TURN]) for polar in half[30:-1:30]]


def world_map(Y: np.ndarray) -> Picture:
    """Hammer's equal-area map, cut open along the emptiest meridian."""

    def project(polar: np.ndarray, azimuth: np.ndarray) -> np.ndarray:
        xy = np.column_stack([2 * np.sin(polar) * np.sin(azimuth / 2), np.cos(polar)])
        return xy / np.sqrt(1 + np.sin(polar) * np.cos(azimuth / 2))[:, None]

    x, y, z = GEOMETRIES["haversine"].cartesian(Y).T
    counts, edges = np.histogram(np.arctan2(y, x), 36, (-np.pi, np.pi))
    seam = edges[(counts + np.roll(counts, 1)).argmin()]
    points = project(np.arccos(z.clip(-1, 1)), (np.arctan2(y, x) - seam) % (2 * np.pi) - np.pi)
    return Picture(points, [_CIRCLE * [2, 1], *(project(*line.T) for line in _graticule())])


def globe(Y: np.ndarray) -> Picture:
    """The sphere from outside, facing the middle of the points."""
    sphere = GEOMETRIES["haversine"]
    polar, azimuth = sphere.mean(Y, np.full(len(Y), 1 / len(Y)))
    view = sphere.cartesian(
        np.array([[np.pi / 2, azimuth + np.pi / 2], [polar - np.pi / 2, azimuth], [polar, azimuth]])
    ).T
    points, guides = sphere.cartesian(Y) @ view, [sphere.cartesian(line) @ view for line in _graticule()]
    return Picture(
        points[:, :2], [_CIRCLE, *(np.where(g[:, 2:] > 0, g[:, :2], np.nan) for g in guides)], points[:, 2] < 0
    )


def poincare_disc(Y: np.ndarray) -> Picture:
    """The Poincare disc, moved so that the middle of the points is at its centre, with rings 1 apart."""
    space = GEOMETRIES["hyperboloid"]
    Y = np.pad(Y.astype(np.float64), ((0, 0), (0, max(2 - Y.shape[1], 0))))
    centre = space.mean(Y, np.full(len(Y), 1 / len(Y)))
    times, centre_time = np.sqrt(1 + np.square(Y).sum(axis=1)), np.sqrt(1 + centre @ centre)
    moved = Y + np.outer(Y @ centre / (1 + centre_time) - times, centre)  # A Lorentz boost keeps all distances.
    return Picture(space.cartesian(moved)[:, :2], [_CIRCLE, *(_CIRCLE * np.tanh(r / 2) for r in (1, 2, 3))])
