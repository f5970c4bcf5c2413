"""Nearest neighbours, and placing new rows from them."""

from typing import NamedTuple, cast

import numpy as np
from scipy import sparse

from skdreval._distances.incomplete import IncompleteSpace
from skdreval._distances.points import PointSpace
from skdreval._distances.relations import Zeros, cut_unrelated, has_false_zeros
from skdreval._distances.space import Space
from skdreval._geometry.geometry import Geometry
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
    return _Search(space, space.data, k, own=True).run()


def nearest_to(space: Space, queries: Matrix, k: int) -> Neighbors:
    return _Search(space, queries, k, own=False).run()


class _Search:
    """An exact search. `own` says that the queries are the space's rows."""

    def __init__(self, space: Space, queries: Matrix, k: int, *, own: bool) -> None:
        from skdreval._distances.ties import Lots

        if space.metric == "nan_euclidean" and not (is_finite(space.data) and is_finite(queries)):
            space = IncompleteSpace(space.data, space.metric, allow_undefined=True)
        self.space = space
        self.queries = queries
        self.k = k
        self.own = own
        self.lots = Lots(space)
        self.vague_rows = np.empty(0, np.intp)
        # On long data a whole row of keys leaves the cache, and reading it back costs more than making it.
        self.tiled = isinstance(space, PointSpace) and space.n > _MOST_ROWS_UNTILED and k <= _MOST_TILED_NEIGHBORS

    def run(self) -> Neighbors:
        found = self._find()
        if has_false_zeros(self.space):
            zeros = Zeros(self.space)
            found = self._without_false_zeros(self._without_vague_rows(found, zeros), zeros)
        if self.own:
            found.distances[:, 0] = 0
        return found

    def _find(self) -> Neighbors:
        width = 4 * _TILE_WIDTH if self.tiled else self.space.n
        parts = map_threads(self._find_block, row_blocks(np.arange(self.queries.shape[0]), width))
        indices, keys = map(np.vstack, zip(*parts, strict=True))
        distances = self.space.to_distances(np.maximum(keys, 0))
        return Neighbors(indices.astype(np.int32), cut_unrelated(distances, self.queries, self.space.metric))

    def _find_block(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from skdreval._distances.selection import Smallest

        # One more neighbour shows whether the last is tied. Only rows with a tie are looked at again.
        smallest = Smallest(len(rows), min(self.k + 1, self.space.n))
        whole = None
        if self.tiled:
            for first, tile in cast(PointSpace, self.space).key_tiles(self.queries[rows], _TILE_WIDTH):
                smallest.add(self._with_self_first(tile, rows, first), first_column=first)
        else:
            whole = self._keys(rows)
            smallest.add(whole)
        indices, keys = smallest.finish()
        tied = np.flatnonzero((keys[:, 1:] == keys[:, :-1]).any(axis=1))
        for part in row_blocks(tied, self.space.n):
            part_keys = self._keys(rows[part]) if whole is None else whole[part]
            indices[part, : self.k] = self._break_ties(rows[part], part_keys, keys[part, self.k - 1])
        return indices[:, : self.k], keys[:, : self.k]

    def _break_ties(self, rows: np.ndarray, keys: np.ndarray, limits: np.ndarray) -> np.ndarray:
        from skdreval._distances.selection import Smallest

        if self.own:
            lots = self.lots.of_own_rows(rows, keys, limits)
        else:
            lots = self.lots.of_new_rows(self.queries[rows], keys, limits)
        return Smallest(len(rows), self.k).add(keys, lots).finish()[0]

    def _keys(self, rows: np.ndarray) -> np.ndarray:
        keys = self.space.keys(rows) if self.own else self.space.keys_from(self.queries[rows])
        keys[:, self.vague_rows] = np.inf
        return self._with_self_first(keys, rows, 0)

    def _with_self_first(self, keys: np.ndarray, rows: np.ndarray, first: int) -> np.ndarray:
        if self.own and first <= rows[-1] and rows[0] < first + keys.shape[1]:
            inside = np.flatnonzero((rows >= first) & (rows < first + keys.shape[1]))
            keys[inside, rows[inside] - first] = -np.inf
        return keys

    def _without_vague_rows(self, found: Neighbors, zeros: Zeros) -> Neighbors:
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

    def _without_vague_nearest(self, found: Neighbors, zeros: Zeros) -> Neighbors:
        """Judge all rows only if one of the nearest is vague, so that a few new rows stay cheap."""
        data = self.space.data
        rivals = found.distances == found.distances[:, :1]
        if not zeros.are_vague(data, np.unique(found.indices[rivals])).any():
            return found
        self.vague_rows = np.flatnonzero(zeros.are_vague(data, np.arange(self.space.n)))
        return self._find()

    def _without_false_zeros(self, found: Neighbors, zeros: Zeros) -> Neighbors:
        """Move a row that is at 0, but is no copy, a little away."""
        indices, distances = found
        at_zero = distances == 0
        if self.own:
            at_zero[:, 0] = False
        rows, places = np.nonzero(at_zero)
        if not len(rows):
            return found
        false = ~zeros.are_copies(self.queries, rows, indices[rows, places])
        least = distances.min(axis=1, where=distances > 0, initial=zeros.mean_key or 1)
        distances[rows[false], places[false]] = _ALMOST_ZERO * least[rows[false]]
        order = np.argsort(distances, axis=1, kind="stable")
        return Neighbors(np.take_along_axis(indices, order, axis=1), np.take_along_axis(distances, order, axis=1))


class Placement(NamedTuple):
    """New rows as mixtures of known rows. A copy of a known row is that row alone."""

    indices: np.ndarray
    weights: np.ndarray  # Each row sums to 1, or to 0 if it is related to no known row.

    @classmethod
    def find(cls, space: Space, queries: Matrix) -> "Placement":
        if _are_equal(queries, space.data):
            return cls(np.arange(space.n)[:, None], np.ones((space.n, 1)))  # Only saves the search.
        indices, distances = nearest_to(space, queries, min(_PLACING_NEIGHBORS, space.n))
        with np.errstate(invalid="ignore"):
            weights = np.nan_to_num((distances[:, :1] / distances) ** _SHARPNESS)
        weights[distances[:, 0] == 0, 0] = 1
        return cls(indices, _normalized(weights))

    def average(self, values: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ijk->ik", self.weights, values[self.indices])

    def locate(self, embedding: np.ndarray, geometry: Geometry) -> np.ndarray:
        """Give the neighbours' weighted mean around their medoid. The plain mean can fall between clusters."""
        points = embedding[self.indices].astype(np.float64)
        known = np.isfinite(points).all(axis=2)
        points[~known] = 0
        prior = _normalized(self.weights * known)
        costs = [(geometry.distance(points, points[:, [j]]) * prior).sum(axis=1) for j in range(prior.shape[1])]
        medoids = np.where(prior > 0, np.transpose(costs), np.inf).argmin(axis=1)
        gaps = geometry.distance(points, points[np.arange(len(points)), medoids][:, None])
        reach = np.quantile(gaps, 1 / 3, axis=1, keepdims=True) + 1e-150
        centres = geometry.mean(points, _normalized(prior * np.exp(-gaps / reach)))
        # Means on the sphere wrap the angles, which must not happen to a known row.
        alone = prior[:, 0] > 1 - 1e-9
        centres[alone] = points[alone, 0]
        centres[~prior.any(axis=1)] = np.nan
        return centres.astype(embedding.dtype)


def _are_equal(a: Matrix, b: Matrix) -> bool:
    return a.shape == b.shape and sparse.issparse(a) == sparse.issparse(b) and not (a != b).max()


def _normalized(weights: np.ndarray) -> np.ndarray:
    totals = weights.sum(axis=1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)
