"""Giving a place to the rows that a run left out."""

import numpy as np

from skdreval._consensus.core import Core
from skdreval._distances.placement import Placement
from skdreval._distances.space import Space
from skdreval._geometry import Geometry

_BEYOND = 1.3  # Times the layout's radius.


def completed_layout(layout: np.ndarray, space: Space, core: Core, geometry: Geometry) -> np.ndarray:
    """Place the missing rows among their nearest. Far rows go outside, on the side of their nearest."""
    layout = layout.copy()
    missing = np.isnan(layout[:, 0])
    if not missing.any():
        return layout
    drawn = np.flatnonzero(~missing)
    queries = space.data[missing]
    if space.metric == "precomputed":
        queries = queries[:, drawn]
    layout[missing] = Placement.find(space.take(drawn), queries).locate(layout[drawn], geometry)

    outside = missing & (core.places < 0)
    if not geometry.bounded:
        centre = layout[drawn].mean(axis=0)
        radius = np.linalg.norm(layout[drawn] - centre, axis=1).max()
        offsets = layout[outside] - centre
        lengths = np.linalg.norm(offsets, axis=1, keepdims=True) + np.finfo(np.float32).tiny
        layout[outside] = centre + offsets / lengths * (_BEYOND * radius)
    return layout
