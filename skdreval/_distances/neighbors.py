"""Nearest neighbours, and placing new rows from them."""

from typing import NamedTuple, cast

import numpy as np
from scipy import sparse

from skdreval._distances.false_zeros import ZeroDistances, may_have_false_zeros
from skdreval._distances.incomplete import IncompleteSpace
from skdreval._distances.points import PointSpace
from skdreval._distances.space import Space
from skdreval._distances.unrelated import cut_unrelated
from skdreval._geometry import Geometry
from skdreval._runtime.blocks import row_blocks
from skdreval._runtime.threads import map_threads
from skdreval._validation.data import Matrix, is_finite

_TILE_WIDTH = 1024
_MOST_ROWS_UNTILED = 30_000
_MOST_TILED_NEIGHBORS = 100
_ALMOST_ZERO = 1e-3  # Of the least distance above 0.
_PLACING_NEIGHBORS = 15
_SHARPNESS = 6  # In many dimensions all neighbours are about equally far, so small gaps must count.


class Neighbors(NamedTuple):
    """For each row, its neighbours from near to far. An unrelated row is at an infinite distance."""

    indices: np.ndarray
    distances: np.ndarray


def nearest_rows(space: Space, k: int) -> Neighbors:
    """Find each row's `k` nearest rows exactly, the first being the row itself. Only copies are at 0."""
    return _ExactSearch(space, space.data, k, own=True).run()


def nearest_to(space: Space, queries: Matrix, k: int) -> Neighbors:
    """Find each query's `k` nearest rows of the space exactly."""
    return _ExactSearch(space, queries, k, own=False).run()


class _ExactSearch:
    """An exact search. `own` says that the queries are the space's rows."""

    def __init__(self, space: Space, queries: Matrix, k: int, *, own: bool) -> None:
        from skdreval._distances.ties import TieBreakers

        if space.metric == "nan_euclidean" and not (is_finite(space.data) and is_finite(queries)):
            space = IncompleteSpace(space.data, space.metric, allow_undefined=True)
        self.space = space
        self.queries = queries
        self.k = k
        self.own = own
        self.tie_breakers = TieBreakers(space)
        self.vague_rows = np.empty(0, np.intp)
        # On long data a whole row of keys leaves the cache, and reading it back costs more than making it.
        self.tiled = isinstance(space, PointSpace) and space.n > _MOST_ROWS_UNTILED and k <= _MOST_TILED_NEIGHBORS

    def run(self) -> Neighbors:
        found = self._find()
        if may_have_false_zeros(self.space):
            zeros = ZeroDistances(self.space)
            found = self._without_vague_rows(found, zeros)
            found = self._without_false_zeros(found, zeros)
        if self.own:
            found.distances[:, 0] = 0
        return found

    def _find(self) -> Neighbors:
        width = self.space.n
        if self.tiled:
            width = 4 * _TILE_WIDTH
        blocks = row_blocks(np.arange(self.queries.shape[0]), width)
        indices, keys = zip(*map_threads(self._find_block, blocks), strict=True)
        distances = self.space.to_distances(np.maximum(np.vstack(keys), 0))
        distances = cut_unrelated(distances, self.queries, self.space.metric)
        return Neighbors(np.vstack(indices).astype(np.int32), distances)

    def _find_block(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from skdreval._distances.selection import Smallest

        # One more neighbour shows whether the last is tied. Only rows with a tie are looked at again.
        smallest = Smallest(len(rows), min(self.k + 1, self.space.n))
        all_keys = None
        if self.tiled:
            for first, tile in cast(PointSpace, self.space).key_tiles(self.queries[rows], _TILE_WIDTH):
                smallest.add(self._with_self_first(tile, rows, first), first_column=first)
        else:
            all_keys = self._keys(rows)
            smallest.add(all_keys)
        indices, keys = smallest.finish()
        tied = np.flatnonzero((keys[:, 1:] == keys[:, :-1]).any(axis=1))
        for part in row_blocks(tied, self.space.n):
            part_keys = self._keys(rows[part]) if all_keys is None else all_keys[part]
            indices[part, : self.k] = self._break_ties(rows[part], part_keys, keys[part, self.k - 1])
        return indices[:, : self.k], keys[:, : self.k]

    def _break_ties(self, rows: np.ndarray, keys: np.ndarray, limits: np.ndarray) -> np.ndarray:
        from skdreval._distances.selection import Smallest

        if self.own:
            tie_breakers = self.tie_breakers.of_own_rows(rows, keys, limits)
        else:
            tie_breakers = self.tie_breakers.of_new_rows(self.queries[rows], keys, limits)
        indices, _ = Smallest(len(rows), self.k).add(keys, tie_breakers).finish()
        return indices

    def _keys(self, rows: np.ndarray) -> np.ndarray:
        keys = self.space.keys(rows) if self.own else self.space.keys_from(self.queries[rows])
        keys[:, self.vague_rows] = np.inf
        return self._with_self_first(keys, rows, 0)

    def _with_self_first(self, keys: np.ndarray, rows: np.ndarray, first: int) -> np.ndarray:
        """Put each row before its copies, in keys that start at column `first`."""
        stop = first + keys.shape[1]
        if self.own and first <= rows[-1] and rows[0] < stop:
            inside = np.flatnonzero((rows >= first) & (rows < stop))
            keys[inside, rows[inside] - first] = -np.inf
        return keys

    def _without_vague_rows(self, found: Neighbors, zeros: ZeroDistances) -> Neighbors:
        """Make unrelated the rows that are at 0 from rows far apart, which they would join."""
        suspects = np.flatnonzero((found.distances[:, :3] == 0).all(axis=1))
        vague_queries = suspects[zeros.are_vague(self.queries, suspects)]
        if not self.own:
            found = self._without_vague_nearest(found, zeros)
        elif len(vague_queries):
            self.vague_rows = vague_queries
            found = self._find()
        found.distances[vague_queries] = np.inf
        return found

    def _without_vague_nearest(self, found: Neighbors, zeros: ZeroDistances) -> Neighbors:
        """Judge all rows only if one of the nearest is vague, so that a few new rows stay cheap."""
        data = self.space.data
        is_nearest = found.distances == found.distances[:, :1]
        if not zeros.are_vague(data, np.unique(found.indices[is_nearest])).any():
            return found
        self.vague_rows = np.flatnonzero(zeros.are_vague(data, np.arange(self.space.n)))
        return self._find()

    def _without_false_zeros(self, found: Neighbors, zeros: ZeroDistances) -> Neighbors:
        """Move a row that is at 0, but is no copy, a little away."""
        indices, distances = found
        at_zero = distances == 0
        if self.own:
            at_zero[:, 0] = False
        rows, places = np.nonzero(at_zero)
        if not len(rows):
            return found
        is_false = ~zeros.are_copies(self.queries, rows, indices[rows, places])
        least = distances.min(axis=1, where=distances > 0, initial=zeros.mean_key or 1)
        rows = rows[is_false]
        distances[rows, places[is_false]] = _ALMOST_ZERO * least[rows]
        order = np.argsort(distances, axis=1, kind="stable")
        return Neighbors(np.take_along_axis(indices, order, axis=1), np.take_along_axis(distances, order, axis=1))


class Placement(NamedTuple):
    """New rows as mixtures of known rows. A copy of a known row is that row alone."""

    indices: np.ndarray
    weights: np.ndarray  # Each row sums to 1, or to 0 if it is related to no known row.

    @classmethod
    def find(cls, space: Space, queries: Matrix) -> "Placement":
        """Weigh each query's nearest rows of the space by how near they are."""
        if _are_equal(queries, space.data):
            return cls(np.arange(space.n)[:, None], np.ones((space.n, 1)))  # Only saves the search.
        indices, distances = nearest_to(space, queries, min(_PLACING_NEIGHBORS, space.n))
        with np.errstate(invalid="ignore"):
            weights = np.nan_to_num((distances[:, :1] / distances) ** _SHARPNESS)
        weights[distances[:, 0] == 0, 0] = 1
        return cls(indices, _normalized(weights))

    def average(self, values: np.ndarray) -> np.ndarray:
        """Give each new row the weighted mean of the known rows' `values`."""
        return np.einsum("ij,ijk->ik", self.weights, values[self.indices])

    def locate(self, embedding: np.ndarray, geometry: Geometry) -> np.ndarray:
        """Give the neighbours' weighted mean around their medoid. The plain mean can fall between clusters."""
        points = embedding[self.indices].astype(np.float64)
        known = np.isfinite(points).all(axis=2)
        points[~known] = 0
        weights = _normalized(self.weights * known)
        gaps = geometry.distance(points, _medoids(points, weights, geometry)[:, None])
        bandwidth = np.quantile(gaps, 1 / 3, axis=1, keepdims=True) + 1e-150
        centres = geometry.mean(points, _normalized(weights * np.exp(-gaps / bandwidth)))
        # Means on the sphere wrap the angles, which must not happen to a known row.
        alone = weights[:, 0] > 1 - 1e-9
        centres[alone] = points[alone, 0]
        centres[~weights.any(axis=1)] = np.nan
        return centres.astype(embedding.dtype)


def _medoids(points: np.ndarray, weights: np.ndarray, geometry: Geometry) -> np.ndarray:
    """Give, of each row's points that have weight, the one with the least weighted distance to the others."""
    costs = [(geometry.distance(points, points[:, [j]]) * weights).sum(axis=1) for j in range(weights.shape[1])]
    cheapest = np.where(weights > 0, np.transpose(costs), np.inf).argmin(axis=1)
    return points[np.arange(len(points)), cheapest]


def _are_equal(a: Matrix, b: Matrix) -> bool:
    if a.shape != b.shape or sparse.issparse(a) != sparse.issparse(b):
        return False
    return not (a != b).max()


def _normalized(weights: np.ndarray) -> np.ndarray:
    totals = weights.sum(axis=1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)
