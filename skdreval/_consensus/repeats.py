"""Telling runs that agree from one run that was made again and again."""

import numpy as np

from skdreval._density.agreement import adjusted_rand
from skdreval._geometry import Geometry

_PROBES = 200
_TOLERANCE = 1e-3  # Of the widest distance: above what iterative eigensolvers leave, far below what a seed does.


def runs_repeat(layouts: np.ndarray, labels: np.ndarray | None, geometry: Geometry) -> bool:
    """Whether several runs all have the same layout and labels, be it turned or mirrored."""
    present = np.isfinite(layouts).all(axis=2)
    if len(layouts) == 1 or (present != present[0]).any():
        return False
    rows = np.flatnonzero(present[0])
    probes = np.random.default_rng(0).permutation(rows)[:_PROBES]

    def distances(layout: np.ndarray) -> np.ndarray:
        points = layout[probes].astype(np.float64)
        return geometry.distance(points[1:], points[:-1])

    first = distances(layouts[0])
    tolerance = _TOLERANCE * first.max(initial=0)
    if any(np.abs(distances(layout) - first).max(initial=0) > tolerance for layout in layouts[1:]):
        return False
    return labels is None or all(adjusted_rand(run[rows], labels[0, rows]) == 1 for run in labels[1:])
