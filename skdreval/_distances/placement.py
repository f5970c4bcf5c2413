"""Placing new rows from their nearest known rows."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skdreval._distances.neighbors import Neighbors, nearest_to
from skdreval._distances.space import Space
from skdreval._geometry import Geometry
from skdreval._validation.data import Matrix

PLACING_NEIGHBORS = 15
_SHARPNESS = 6  # In many dimensions all neighbours are about equally far, so small gaps must count.


class Placement(NamedTuple):
    """New rows as mixtures of known rows. A copy of a known row is that row alone."""

    indices: np.ndarray
    weights: np.ndarray  # Each row sums to 1, or to 0 if it is related to no known row.

    @classmethod
    def find(cls, space: Space, queries: Matrix) -> "Placement":
        """Weigh each query's nearest rows of the space by how near they are."""
        if are_equal(queries, space.data):
            return cls.of_known_rows(space.n)  # Only saves the search.
        return cls.among(nearest_to(space, queries, min(PLACING_NEIGHBORS, space.n)))

    @classmethod
    def of_known_rows(cls, n: int) -> "Placement":
        return cls(np.arange(n)[:, None], np.ones((n, 1)))

    @classmethod
    def among(cls, neighbors: Neighbors) -> "Placement":
        indices, distances = neighbors
        with np.errstate(invalid="ignore"):
            weights = np.nan_to_num((distances[:, :1] / distances) ** _SHARPNESS)
        weights[distances[:, 0] == 0, 0] = 1
        return cls(indices, _normalized(weights))

    def without(self, rows: np.ndarray) -> "Placement":
        """Treat the new rows under a mask as related to no known row."""
        return self._replace(weights=np.where(rows[:, None], 0, self.weights))

    def vote(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give each new row's weightiest label, the lowest in a tie, and its weight. With no weight it is -1."""
        votes = labels[self.indices]
        tallies = np.einsum("ijk,ik->ij", votes[:, :, None] == votes[:, None, :], self.weights)
        most = tallies.max(axis=1)
        winners = np.where(tallies == most[:, None], votes, votes.max()).min(axis=1)
        return np.where(most > 0, winners, -1).astype(np.intp), most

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


def are_equal(a: Matrix, b: Matrix) -> bool:
    if a.shape != b.shape or sparse.issparse(a) != sparse.issparse(b):
        return False
    return not (a != b).max()


def _normalized(weights: np.ndarray) -> np.ndarray:
    totals = weights.sum(axis=1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)
