"""Sparse rows, at a cost that follows the entries which two rows share."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from skdreval._distances.dense import SquaredSpace, unit_rows
from skdreval._distances.families import ANGULAR_METRICS, MANHATTAN_METRICS, OVERLAP_METRICS
from skdreval._runtime.blocks import row_blocks
from skdreval._runtime.threads import map_threads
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
    def mapped_rows(self) -> sparse.csr_array:
        """The rows whose squared or Manhattan distances `finished_keys` turns into keys."""
        return self._mapped(self.data)

    @cached_property
    def _index(self) -> "tuple[Compressed, Compressed, np.ndarray, np.ndarray]":
        """The mapped data by row and by column, and each row's key to an empty row and its sum."""
        rows = self.mapped_rows
        return compressed(rows), compressed(rows.tocsc()), self._norms(rows), self.sums(rows)

    def _norms(self, rows: sparse.csr_array) -> np.ndarray:
        if self.metric in MANHATTAN_METRICS:
            return abs(rows).sum(axis=1)
        return (rows * rows).sum(axis=1)

    def sums(self, rows: sparse.csr_array) -> np.ndarray:
        """Give the sums of mapped rows, without the extra axis of unit rows."""
        return rows @ (np.arange(rows.shape[1]) < self.data.shape[1])

    def _raw_keys(self, queries: Matrix) -> np.ndarray:
        from skdreval._distances.kernels import sparse_keys

        queries = self._mapped(queries)
        by_row, by_column, norms, sums = self._index
        keys = sparse_keys(compressed(queries), by_row, by_column, norms, self.metric in MANHATTAN_METRICS)
        return self.finished_keys(keys, self.sums(queries)[:, None], sums)

    def finished_keys(self, keys: np.ndarray, query_sums: np.ndarray, sums: np.ndarray) -> np.ndarray:
        """Give the metric's keys, from the squared or Manhattan distances between mapped rows and their sums."""
        if self.metric == "correlation":
            due_to_means = np.square(query_sums - sums) / self.data.shape[1]
            return np.maximum(keys - due_to_means, 0)
        if self.metric in OVERLAP_METRICS:  # So far the keys count the mismatches.
            sizes = query_sums + sums
            if self.metric == "jaccard":
                sizes = (sizes + keys) / 2  # Of the unions.
            return keys / np.maximum(sizes, 1)
        return keys

    def listed_keys(self, lists: np.ndarray, order: np.ndarray) -> np.ndarray:
        """Give the keys from each row to the rows in its list, going through them in `order`.

        It is quickest with near rows together. This is not for Manhattan distances.
        """
        from skdreval._distances.kernels import listed_sparse_keys, round_keys

        by_row, _, norms, sums = self._index
        n_columns = self.mapped_rows.shape[1]
        blocks = row_blocks(order, lists.shape[1] ** 2)
        keys = np.empty(lists.shape)
        map_threads(lambda rows: listed_sparse_keys(by_row, n_columns, norms, rows, lists, keys), blocks)
        keys = self.finished_keys(keys, sums[:, None], sums[lists])
        round_keys(keys.reshape(-1))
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


def compressed(X: sparse.csr_array | sparse.csc_array) -> "Compressed":
    X.sort_indices()
    return X.data, X.indices.astype(np.int32, copy=False), X.indptr.astype(np.int64)
