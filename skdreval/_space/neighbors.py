"""Nearest neighbours, and placing new rows from them."""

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


def smallest(keys: np.ndarray, k: int, tie_keys: np.ndarray | None = None) -> np.ndarray:
    """Give the columns of each row's `k` smallest keys, in order. Ties go by `tie_keys`, then by column."""
    m, n = keys.shape
    # The k-th smallest of a few group minima is a cheap, tight bound on the k-th smallest key.
    groups = min(n, max(8 * k, 256))
    minima = keys[:, : n - n % groups].reshape(m, -1, groups).min(axis=1)
    minima.partition(k - 1, axis=1)
    found = np.flatnonzero(keys <= minima[:, k - 1 : k])
    rows, columns = np.divmod(found, n)
    counts = np.bincount(rows, minlength=m)
    slots = np.arange(len(found)) - (np.cumsum(counts) - counts)[rows]
    candidates = np.zeros((m, counts.max()), np.intp)
    candidates[rows, slots] = columns
    criteria = np.full((1 if tie_keys is None else 2, *candidates.shape), np.inf)
    criteria[-1, rows, slots] = keys[rows, columns]
    if tie_keys is not None:
        criteria[0, rows, slots] = tie_keys[rows, columns]
    return np.take_along_axis(candidates, np.lexsort(criteria)[:, :k], axis=1)


def nearest_rows(space: Space, k: int) -> Neighbors:
    """Find each row's `k` nearest rows exactly, the first being the row itself."""
    return _search(space, space.data, k, own=True)


def nearest_to(space: Space, queries: Matrix, k: int) -> Neighbors:
    return _search(space, queries, k, own=False)


def _search(space: Space, queries: Matrix, k: int, *, own: bool) -> Neighbors:
    """`own` says that the queries are the space's rows."""

    def at_once(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        keys = space.keys(rows) if own else space.keys_from(queries[rows])
        if own:
            keys[np.arange(len(rows)), rows] = -np.inf
        indices = smallest(keys, k)
        return indices, np.take_along_axis(keys, indices, axis=1)

    def in_tiles(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from skdreval._space.kernels import keep_smallest

        indices, best = np.zeros((len(rows), k), np.intp), np.full((len(rows), k), np.inf)
        for first, keys in cast(PointSpace, space).key_tiles(queries[rows], _TILE_WIDTH):
            if own:
                inside = np.flatnonzero((rows >= first) & (rows < first + keys.shape[1]))
                keys[inside, rows[inside] - first] = -np.inf
            keep_smallest(keys, first, best, indices)
        return indices, best

    # On long data a whole row of keys leaves the cache, and reading it back costs more than making it.
    tiled = isinstance(space, PointSpace) and space.n > _MOST_ROWS_UNTILED and k <= _MOST_TILED_NEIGHBORS
    blocks = row_blocks(np.arange(queries.shape[0]), 4 * _TILE_WIDTH if tiled else space.n)
    indices, keys = map(np.vstack, zip(*map_threads(in_tiles if tiled else at_once, blocks), strict=True))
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
