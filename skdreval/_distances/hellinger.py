"""Hellinger's distance between rows of counts or shares, as umap-learn defines it.

The roots of a row's shares are a point of unit length, and the distance is that between such points, over the
root of 2. An empty row is at 1 from all rows but other empty ones.
"""

import numpy as np
from scipy import sparse

from skdreval._distances.dense import PointSpace, unit_rows
from skdreval._distances.space import Space
from skdreval._distances.sparse import SparseSpace
from skdreval._validation.data import Matrix


class HellingerSpace(PointSpace):
    """Dense rows."""

    scale = 1.0

    def _mapped(self, X: np.ndarray) -> np.ndarray:
        return unit_rows(np.sqrt(X, dtype=np.float64))

    def to_distances(self, keys: np.ndarray) -> np.ndarray:
        return np.sqrt(keys / 2)

    def distance_to_key(self, distance: float) -> float:
        return 2 * distance**2

    def take(self, rows: np.ndarray) -> Space:
        return HellingerSpace(self.data[rows], self.metric)


class SparseHellingerSpace(SparseSpace):
    """Sparse rows, which are never made dense."""

    scale = 1.0

    def _mapped(self, X: Matrix) -> sparse.csr_array:
        return unit_rows(sparse.csr_array(X, dtype=np.float64).sqrt())

    def to_distances(self, keys: np.ndarray) -> np.ndarray:
        return np.sqrt(keys / 2)


def check_no_negative_values(X: Matrix, name: str) -> None:
    if X.min() < 0:
        raise ValueError(
            f"metric='hellinger' needs counts or shares, but {name} has negative values. Pass the data before "
            "they are centred or reduced, or choose another metric, such as 'cosine'."
        )
