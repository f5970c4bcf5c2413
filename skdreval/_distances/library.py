"""Rows under any metric that has no kernel here, through scikit-learn."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from skdreval._distances.arguments import unbound
from skdreval._distances.families import BOOLEAN_METRICS, UNDEFINED_FOR_EMPTY_ROWS
from skdreval._distances.space import Space
from skdreval._validation.data import Matrix, dense, is_finite
from skdreval._validation.limits import check_fits_memory

_MOST_DENSE_ENTRIES = 2**22  # So much of a sparse matrix is made dense at a time.


class LibrarySpace(Space):
    """The keys are the distances of scikit-learn's `pairwise_distances`."""

    @cached_property
    def _metric_params(self) -> dict[str, np.ndarray]:
        """Fix on all rows what scikit-learn would estimate anew for each block."""
        name, arguments = unbound(self.metric)
        if arguments:
            return arguments
        if name == "mahalanobis":
            n_columns = self.data.shape[1]
            task = f"metric='mahalanobis' on {n_columns:,} columns"
            check_fits_memory(40 * n_columns**2, task, "Reduce them first.")
            covariance = sum(block.T @ block for block in self._centred_blocks()) / (self.n - 1)
            return {"VI": np.linalg.pinv(covariance)}
        if name == "seuclidean":
            variances = sum(np.square(block).sum(axis=0) for block in self._centred_blocks()) / (self.n - 1)
            return {"V": np.where(variances > 0, variances, 1)}
        return {}

    def _dense_blocks(self) -> Iterator[np.ndarray]:
        size = max(1, _MOST_DENSE_ENTRIES // self.data.shape[1])
        for start in range(0, self.n, size):
            yield dense(self.data[start : start + size])

    def _centred_blocks(self) -> Iterator[np.ndarray]:
        mean = np.asarray(self.data.mean(axis=0, dtype=np.float64))
        for block in self._dense_blocks():
            yield block - mean

    def _raw_keys(self, queries: Matrix) -> np.ndarray:
        from sklearn.metrics import pairwise_distances

        dtype = bool if self.metric in BOOLEAN_METRICS else np.float64
        queries = dense(queries).astype(dtype)
        metric, _ = unbound(self.metric)  # By its name, SciPy computes a whole block in one call.
        parts = [
            pairwise_distances(queries, block.astype(dtype, copy=False), metric=metric, **self._metric_params)
            for block in self._dense_blocks()
        ]
        keys = np.hstack(parts)
        if self.metric in UNDEFINED_FOR_EMPTY_ROWS:
            keys[np.isnan(keys)] = 0
        if not is_finite(keys):
            raise ValueError(f"metric={self.metric!r} gives NaN or infinite distances on these rows.")
        return keys

    def take(self, rows: np.ndarray) -> Space:
        part = LibrarySpace(self.data[rows], self.metric)
        part._metric_params = self._metric_params
        return part
