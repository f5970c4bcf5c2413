"""Approximate neighbours whose recall is checked against an exact search for a sample of the rows."""

import numpy as np

from skdreval._distances.dense import PointSpace
from skdreval._distances.neighbors import Neighbors, nearest_rows, nearest_to
from skdreval._distances.unrelated import cut_unrelated

_LEAST_WIDTH = 20  # The neighbours that the descent keeps for each row.
_CHECKED_ROWS = 500
_LEAST_RECALL = 0.97  # In the sample, so that all rows have 0.95.
_ROWS_PER_SQUARED_WIDTH = 20  # With fewer, the exact search is as quick as a wider descent.
_FLOAT32_RESOLVES = 1e-5  # Distances down to this share of a row's length.
_SMALLEST_IN_FLOAT32 = 1e-12  # The squared differences of smaller coordinates would vanish.


def approximate_neighbors(space: PointSpace, k: int) -> Neighbors:
    """Find 95% or more of each row's `k` nearest rows, on average, the first being the row itself."""
    from skdreval._distances.descent import descend
    from skdreval._distances.ties import TieBreakers

    order = TieBreakers(space).order  # The search's random choices then fall on the same rows in any order.
    points, _ = space.points(space.data[order])
    places = np.unique(np.linspace(0, space.n - 1, _CHECKED_ROWS).astype(np.intp))
    sample = order[places]
    exact = nearest_to(space, space.data[sample], k).distances[:, 1:]
    related = np.isfinite(exact)
    radii = exact.max(axis=1, where=related, initial=0, keepdims=True)
    search_points = _search_points(space, points, places, radii)

    width = max(k, _LEAST_WIDTH)
    while width < space.n:
        lists = descend(search_points, width)[:, : k - 1]
        found = _as_neighbors(space, points, order, lists)
        recalled = related & (found.distances[sample, 1:] <= radii * (1 + 1e-9))
        if recalled.sum() >= _LEAST_RECALL * related.sum():
            distances = cut_unrelated(found.distances, space.data, space.metric)
            distances[:, 0] = 0
            return Neighbors(found.indices, distances)
        width *= 2
        if space.n < _ROWS_PER_SQUARED_WIDTH * width**2:
            break
    return nearest_rows(space, k)


def _search_points(space: PointSpace, points: np.ndarray, places: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Give float32, which halves the reading, unless it would blur tight groups that lie far apart."""
    centred = points - np.median(points[places], axis=0)
    lengths = space.to_distances(np.square(centred[places]).sum(axis=1, keepdims=True))
    blurred = (radii > 0) & (radii < _FLOAT32_RESOLVES * lengths)
    typical_size = np.median(np.abs(centred[places]).max(axis=1))
    if blurred.any() or typical_size < _SMALLEST_IN_FLOAT32:
        return points
    return centred.astype(np.float32)


def _as_neighbors(space: PointSpace, points: np.ndarray, order: np.ndarray, lists: np.ndarray) -> Neighbors:
    """Measure lists of sorted `points` in full precision, and put them back in the order of the space."""
    from skdreval._distances.descent import listed_keys

    lists = np.column_stack([np.arange(space.n, dtype=np.int32), lists])
    _link_copies(points, lists)
    keys = listed_keys(points, lists)
    nearest_first = np.argsort(keys, axis=1, kind="stable")
    indices = np.empty_like(lists)
    indices[order] = order[np.take_along_axis(lists, nearest_first, axis=1)]
    distances = np.empty_like(keys)
    distances[order] = space.to_distances(np.take_along_axis(keys, nearest_first, axis=1))
    return Neighbors(indices, distances)


def _link_copies(points: np.ndarray, lists: np.ndarray) -> None:
    """List each row's next copy, lest many copies fall into sets that list only each other."""
    next_is_copy = (points[:-1] == points[1:]).all(axis=1)
    rows = np.flatnonzero(next_is_copy)
    lacks_next = (lists[rows] != rows[:, None] + 1).all(axis=1)
    rows = rows[lacks_next]
    lists[rows, -1] = rows + 1
