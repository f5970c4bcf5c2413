"""The exact search for nearest neighbours."""

from typing import NamedTuple, cast

import numpy as np

from skdreval._distances.dense import PointSpace
from skdreval._distances.false_zeros import ZeroDistances, may_have_false_zeros
from skdreval._distances.graph import GraphSpace
from skdreval._distances.incomplete import IncompleteSpace
from skdreval._distances.space import Space
from skdreval._distances.unrelated import cut_unrelated
from skdreval._runtime.blocks import row_blocks
from skdreval._runtime.threads import map_threads
from skdreval._validation.data import Matrix, is_finite

_TILE_WIDTH = 1024
_MOST_ROWS_UNTILED = 30_000
_MOST_TILED_NEIGHBORS = 100
_ALMOST_ZERO = 1e-3  # Of the least distance above 0.


class Neighbors(NamedTuple):
    """For each row, its neighbours from near to far. An unrelated row is at an infinite distance."""

    indices: np.ndarray
    distances: np.ndarray


def nearest_rows(space: Space, k: int) -> Neighbors:
    """Find each row's `k` nearest rows exactly, the first being the row itself. Only copies are at 0.

    A graph gives the neighbours that it stores. Those that it lacks are at an infinite distance.
    """
    if isinstance(space, GraphSpace):
        indices, distances = space.stored_neighbors(space.links, k - 1)
        own = np.arange(space.n, dtype=np.int32)
        return Neighbors(np.column_stack([own, indices]), np.column_stack([np.zeros(space.n), distances]))
    return _ExactSearch(space, space.data, k, own=True).run()


def nearest_to(space: Space, queries: Matrix, k: int) -> Neighbors:
    """Find each query's `k` nearest rows of the space exactly."""
    if isinstance(space, GraphSpace):
        return Neighbors(*space.stored_neighbors(queries, k))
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
        from skdreval._distances.smallest import Smallest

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
        from skdreval._distances.smallest import Smallest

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
