"""A space made ready for many searches from new rows."""

import numpy as np

from skdreval._distances.dense import PointSpace
from skdreval._distances.neighbors import Neighbors, nearest_to
from skdreval._distances.space import Space
from skdreval._distances.unrelated import cut_unrelated
from skdreval._validation.data import Matrix

_MOST_EXACT_ROWS = 20_000


class Index:
    """Finds a new row's `k` nearest rows: exactly, or among many dense rows 95% or more of them, on average.

    The answer for a row never depends on the others in its batch, and a row of the space finds itself.
    """

    def __init__(self, space: Space, k: int) -> None:
        self.space = space
        self.k = min(k, space.n)
        self._cells = None
        if isinstance(space, PointSpace) and space.n > _MOST_EXACT_ROWS and space.metric != "nan_euclidean":
            from skdreval._distances.index_cells import CellSearch

            self._cells = CellSearch(space, self.k)

    def nearest_to(self, queries: Matrix) -> Neighbors:
        if self._cells is None:
            return nearest_to(self.space, queries, self.k)
        indices, keys = self._cells.search(queries)
        distances = cut_unrelated(self.space.to_distances(keys), queries, self.space.metric)
        too_few = np.flatnonzero(np.isinf(keys[:, -1]))
        if len(too_few):
            indices[too_few], distances[too_few] = nearest_to(self.space, queries[too_few], self.k)
        return Neighbors(indices, distances)
