"""Sparse rows, at a cost that follows the entries which two rows share."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from skdreval._distances.points import POINT_METRICS, SquaredSpace, directions
from skdreval._validation.data import Matrix, dense

_MANHATTAN, _OVERLAP = ("cityblock", "l1", "manhattan"), ("dice", "jaccard")
SPARSE_METRICS = (*POINT_METRICS, *_MANHATTAN, *_OVERLAP)


class SparseSpace(SquaredSpace):
    def _mapped(self, X: Matrix) -> Any:
        X = sparse.csr_array(X, dtype=np.float64)
        if self.metric in _OVERLAP:
            return (X != 0).astype(np.float64)
        if self.metric == "correlation":
            return _uncentred_directions(X)
        return directions(X) if self._is_angular else X * self.scale

    @cached_property
    def _index(self) -> tuple[Any, Any, np.ndarray, np.ndarray]:
        rows = self._mapped(self.data)
        norms = (abs(rows) if self.metric in _MANHATTAN else rows * rows).sum(axis=1)
        return _parts(rows), _parts(rows.tocsc()), norms, self._sums(rows)

    def _sums(self, rows: Any) -> Any:
        return rows[:, : self.data.shape[1]].sum(axis=1) if self.metric in ("correlation", *_OVERLAP) else None

    def _raw_keys(self, queries: Matrix) -> np.ndarray:
        from skdreval._distances.kernels import sparse_keys

        queries, (*index, sums) = self._mapped(queries), self._index
        keys = sparse_keys(_parts(queries), *index, self.metric in _MANHATTAN)
        if self.metric == "correlation":
            return np.maximum(keys - np.square(self._sums(queries)[:, None] - sums) / self.data.shape[1], 0)
        if self.metric in _OVERLAP:  # The keys count the mismatches.
            sizes = self._sums(queries)[:, None] + sums
            return keys / np.maximum(sizes if self.metric == "dice" else (sizes + keys) / 2, 1)
        return keys

    def to_distances(self, keys: np.ndarray) -> np.ndarray:
        if self.metric in _OVERLAP:
            return keys
        return keys / self.scale if self.metric in _MANHATTAN else super().to_distances(keys)


def _uncentred_directions(X: Any) -> Any:
    """Scale rows so that they would have unit length once centred. Centring itself would fill them."""
    d, counts = X.shape[1], np.diff(X.indptr)
    # A row that holds a zero is not far from its centre. A full one is given one, and a constant one becomes 0.
    shifts = np.repeat(np.where(counts == d, dense(X[:, :1]).ravel(), 0), counts)
    rows = directions(sparse.csr_array((X.data - shifts, X.indices, X.indptr), X.shape))
    return sparse.csr_array(rows * (1 / np.sqrt(1 - np.square(rows[:, :d].sum(axis=1)) / d))[:, None])


def _parts(X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    X.sort_indices()
    return X.data, X.indices.astype(np.int32, copy=False), X.indptr.astype(np.int64)
