"""Approximate neighbours, whose search is tuned and checked by an exact one for a sample of the rows."""

from typing import TYPE_CHECKING

import numpy as np

from skdreval._distances.dense import PointSpace
from skdreval._distances.families import MANHATTAN_METRICS
from skdreval._distances.neighbors import Neighbors, nearest_rows, nearest_to
from skdreval._distances.space import Space
from skdreval._distances.sparse import SparseSpace
from skdreval._distances.unrelated import cut_unrelated
from skdreval._runtime.blocks import row_blocks
from skdreval._runtime.threads import map_threads

if TYPE_CHECKING:
    from skdreval._distances.cells import Cells, Rows

_FEWEST_ROWS_PER_NEIGHBOR = 100
_MOST_EXACT_STEPS = 6e10  # They take two seconds on one core, as compiling the approximate search does.
_STEPS_PER_DENSE_PAIR = 20  # Besides one for each column.
_STEPS_PER_SPARSE_PAIR = 100
_STEPS_PER_SHARED_ENTRY = 20
_CHECKED_ROWS = 500
_AIMED_RECALL = 0.97  # In the sample, so that all rows have 0.95.
_LEAST_RECALL = 0.965  # Less shows that rounding has misled the search.
_FLOAT32_RESOLVES = 1e-5  # Distances down to this share of a row's length.
_SMALLEST_IN_FLOAT32 = 1e-12  # The squared differences of smaller coordinates would vanish.


def approximation_pays(space: Space, k: int) -> bool:
    """Tell whether the space has an approximate search, and is large enough to gain by it."""
    if k < 2 or space.n <= _FEWEST_ROWS_PER_NEIGHBOR * k:
        return False
    if isinstance(space, PointSpace):
        return space.n**2 * (space.data.shape[1] + _STEPS_PER_DENSE_PAIR) > _MOST_EXACT_STEPS
    if isinstance(space, SparseSpace) and space.metric not in MANHATTAN_METRICS:
        n_shared = np.square(np.bincount(space.data.indices), dtype=np.float64).sum()
        return space.n**2 * _STEPS_PER_SPARSE_PAIR + n_shared * _STEPS_PER_SHARED_ENTRY > _MOST_EXACT_STEPS
    return False


def approximate_neighbors(space: PointSpace | SparseSpace, k: int) -> Neighbors:
    """Find 95% or more of each row's `k` nearest rows, on average, the first being the row itself."""
    from skdreval._distances.cells import Cells
    from skdreval._distances.ties import TieBreakers

    ties = TieBreakers(space)  # In its order, random choices fall on the same rows however they came.
    sample = ties.order[np.unique(np.linspace(0, space.n - 1, _CHECKED_ROWS).astype(np.intp))]
    exact = nearest_to(space, space.data[sample], k)
    related = np.isfinite(exact.distances[:, 1:])
    radii = exact.distances[:, 1:].max(axis=1, where=related, initial=0, keepdims=True)

    cells = Cells(_search_rows(space, ties.order, sample, radii), k - 1)
    lists = _search(cells, ties.order, sample, exact)
    near_rows_together = ties.order[cells.order]
    del cells  # They hold two copies of the data.
    _link_copies(lists, *ties.next_copies())
    found = _measured(space, lists, near_rows_together)
    recalled = related & (found.distances[sample, 1:] <= radii * (1 + 1e-9))
    if recalled.sum() < _LEAST_RECALL * related.sum():
        return nearest_rows(space, k)
    _mend_loneliest(space, found, ties.order)
    return found


def _mend_loneliest(space: Space, found: Neighbors, order: np.ndarray) -> None:
    """Search exactly for the rows with the farthest neighbours. A row that missed its own group is among them."""
    k = found.indices.shape[1]
    remoteness = np.where(found.distances[:, 1] > 0, found.distances[:, k // 2], 0)  # Copies keep their links.
    rows = order[np.argsort(remoteness[order], kind="stable")[-_CHECKED_ROWS:]]
    exact = nearest_to(space, space.data[rows], k)
    itself_first = exact.indices[:, 0] == rows
    found.indices[rows[itself_first], 1:] = exact.indices[itself_first, 1:]
    found.distances[rows[itself_first], 1:] = exact.distances[itself_first, 1:]


def _search(cells: "Cells", order: np.ndarray, sample: np.ndarray, exact: Neighbors) -> np.ndarray:
    """List each row and its neighbours. The cells hold the rows in `order`."""
    places = np.argsort(order)
    cosines = cells.needed_cosines(places[sample], places[exact.indices[:, 1:]])
    cosines = cosines[np.isfinite(exact.distances[:, 1:])]
    limit = np.quantile(cosines, _AIMED_RECALL, method="higher") if len(cosines) else 0
    others = order.astype(np.int32)[cells.search(float(limit))][places]
    return np.column_stack([np.arange(len(order), dtype=np.int32), others])


def _search_rows(
    space: PointSpace | SparseSpace, order: np.ndarray, sample: np.ndarray, radii: np.ndarray
) -> "Rows":
    """Give float32, which halves the work, unless it would blur tight groups of points that lie far apart."""
    from skdreval._distances.cell_rows import DenseRows, SparseRows

    if isinstance(space, SparseSpace):
        return SparseRows(space.mapped_rows.astype(np.float32)[order], space)
    points, _ = space.points(space.data[sample])
    centre = np.median(points, axis=0)
    points -= centre
    lengths = space.to_distances(np.square(points).sum(axis=1, keepdims=True))
    blurred = (radii > 0) & (radii < _FLOAT32_RESOLVES * lengths)
    dtype: type = np.float32
    if blurred.any() or np.median(np.abs(points).max(axis=1)) < _SMALLEST_IN_FLOAT32:
        dtype = np.float64
        centre[:] = 0

    def convert(rows: np.ndarray) -> np.ndarray:
        return (space.points(space.data[rows])[0] - centre).astype(dtype)

    return DenseRows(np.vstack(map_threads(convert, row_blocks(order, len(centre)))))


def _link_copies(lists: np.ndarray, rows: np.ndarray, next_copies: np.ndarray) -> None:
    """List each row's next copy, lest many copies fall into sets that list only each other."""
    lacks_next = (lists[rows] != next_copies[:, None]).all(axis=1)
    lists[rows[lacks_next], -1] = next_copies[lacks_next]


def _measured(space: PointSpace | SparseSpace, lists: np.ndarray, order: np.ndarray) -> Neighbors:
    """Measure the lists in full precision, and sort them."""
    keys = space.listed_keys(lists, order)
    nearest_first = np.argsort(keys, axis=1, kind="stable")
    distances = space.to_distances(np.take_along_axis(keys, nearest_first, axis=1))
    distances = cut_unrelated(distances, space.data, space.metric)
    distances[:, 0] = 0
    return Neighbors(np.take_along_axis(lists, nearest_first, axis=1), distances)
