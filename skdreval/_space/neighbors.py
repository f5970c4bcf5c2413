"""Nearest neighbours, and placing new rows from them."""

from collections.abc import Iterable
from typing import NamedTuple, cast

import numpy as np
from scipy import sparse

from skdreval._base.blocks import map_threads, row_blocks
from skdreval._base.checks import Matrix
from skdreval._space.geometry import Geometry
from skdreval._space.points import PointSpace
from skdreval._space.space import Space

# umap-learn takes rows this far apart to be unrelated, and never joins them.
_DISCONNECTED_AT = {"cosine": 2, "correlation": 2, "jaccard": 1, "dice": 1}
_TILE_WIDTH, _MOST_ROWS_UNTILED, _MOST_TILED_NEIGHBORS = 1024, 30_000, 100
_PLACING_NEIGHBORS = 15
_SHARPNESS = 6  # In many dimensions all neighbours are about equally far, so small gaps must count.


class Neighbors(NamedTuple):
    """For each row, its neighbours from near to far. An unrelated row is at an infinite distance."""

    indices: np.ndarray
    distances: np.ndarray


def nearest_rows(space: Space, k: int) -> Neighbors:
    """Find each row's `k` nearest rows exactly, the first being the row itself."""
    return _search(space, space.data, k, own=True)


def nearest_to(space: Space, queries: Matrix, k: int) -> Neighbors:
    return _search(space, queries, k, own=False)


def _search(space: Space, queries: Matrix, k: int, *, own: bool) -> Neighbors:
    """`own` says that the queries are the space's rows."""
    from skdreval._space.selection import Smallest

    # On long data a whole row of keys leaves the cache, and reading it back costs more than making it.
    tiled = isinstance(space, PointSpace) and space.n > _MOST_ROWS_UNTILED and k <= _MOST_TILED_NEIGHBORS

    def tiles(rows: np.ndarray) -> Iterable[tuple[int, np.ndarray]]:
        if tiled:
            return cast(PointSpace, space).key_tiles(queries[rows], _TILE_WIDTH)
        return [(0, space.keys(rows) if own else space.keys_from(queries[rows]))]

    def nearest(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = Smallest(len(rows), k)
        for first, keys in tiles(rows):
            if own and first <= rows[-1] and rows[0] < first + keys.shape[1]:
                inside = np.flatnonzero((rows >= first) & (rows < first + keys.shape[1]))
                keys[inside, rows[inside] - first] = -np.inf
            found.add(keys, first_column=first)
        return found.finish()

    blocks = row_blocks(np.arange(queries.shape[0]), 4 * _TILE_WIDTH if tiled else space.n)
    indices, keys = map(np.vstack, zip(*map_threads(nearest, blocks), strict=True))
    return Neighbors(indices.astype(np.int32), cut_unrelated(space.to_distances(np.maximum(keys, 0)), space))


def cut_unrelated(distances: np.ndarray, space: Space) -> np.ndarray:
    return np.where(distances < _DISCONNECTED_AT.get(str(space.metric), np.inf), distances, np.inf)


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
