"""Sparse rows, at a cost that follows the entries which two rows share."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from skdreval._distances.dense import SquaredSpace, unit_rows
from skdreval._distances.families import ANGULAR_METRICS, MANHATTAN_METRICS, OVERLAP_METRICS
from skdreval._validation.data import Matrix, dense

if TYPE_CHECKING:
    from skdreval._distances.kernels import Compressed


class SparseSpace(SquaredSpace):
    """Sparse rows under one of `SPARSE_METRICS`. They are never made dense."""

    def _mapped(self, X: Matrix) -> sparse.csr_array:
        X = sparse.csr_array(X, dtype=np.float64)
        if self.metric in OVERLAP_METRICS:
            return (X != 0).astype(np.float64)
        if self.metric == "correlation":
            return _uncentred_unit_rows(X)
        if self.metric in ANGULAR_METRICS:
            return unit_rows(X)
        return X * self.scale

    @cached_property
    def _index(self) -> "tuple[Compressed, Compressed, np.ndarray, np.ndarray | None]":
        """The mapped data by row and by column, each row's key to an empty row, and its sum where that counts."""
        rows = self._mapped(self.data)
        norms = self._norms(rows)
        sums = None
        if self.metric in ("correlation", *OVERLAP_METRICS):
            sums = self._sums(rows)
        return _compressed(rows), _compressed(rows.tocsc()), norms, sums

    def _norms(self, rows: sparse.csr_array) -> np.ndarray:
        if self.metric in MANHATTAN_METRICS:
            return abs(rows).sum(axis=1)
        return (rows * rows).sum(axis=1)

    def _sums(self, rows: sparse.csr_array) -> np.ndarray:
        return rows[:, : self.data.shape[1]].sum(axis=1)  # Without the extra axis of unit rows.

    def _raw_keys(self, queries: Matrix) -> np.ndarray:
        from skdreval._distances.kernels import sparse_keys

        queries = self._mapped(queries)
        by_row, by_column, norms, sums = self._index
        keys = sparse_keys(_compressed(queries), by_row, by_column, norms, self.metric in MANHATTAN_METRICS)
        if self.metric == "correlation":
            due_to_means = np.square(self._sums(queries)[:, None] - sums) / self.data.shape[1]
            return np.maximum(keys - due_to_means, 0)
        if self.metric in OVERLAP_METRICS:  # So far the keys count the mismatches.
            sizes = self._sums(queries)[:, None] + sums
            if self.metric == "jaccard":
                sizes = (sizes + keys) / 2  # Of the unions.
            return keys / np.maximum(sizes, 1)
        return keys

    def to_distances(self, keys: np.ndarray) -> np.ndarray:
        if self.metric in OVERLAP_METRICS:
            return keys
        if self.metric in MANHATTAN_METRICS:
            return keys / self.scale
        return super().to_distances(keys)


def _uncentred_unit_rows(X: sparse.csr_array) -> sparse.csr_array:
    """Scale rows so that they would have unit length once centred. Centring itself would fill them."""
    n_columns = X.shape[1]
    counts = np.diff(X.indptr)
    # A row that holds a zero is not far from its centre. A full one is given one, and a constant one becomes 0.
    shifts = np.where(counts == n_columns, dense(X[:, :1]).ravel(), 0)
    shifted = sparse.csr_array((X.data - np.repeat(shifts, counts), X.indices, X.indptr), X.shape)
    rows = unit_rows(shifted)
    centred_lengths = np.sqrt(1 - np.square(rows[:, :n_columns].sum(axis=1)) / n_columns)
    return sparse.csr_array(rows * (1 / centred_lengths)[:, None])


def _compressed(X: sparse.csr_array | sparse.csc_array) -> "Compressed":
    X.sort_indices()
    return X.data, X.indices.astype(np.int32, copy=False), X.indptr.astype(np.int64)
