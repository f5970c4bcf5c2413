"""Any other metric, through scikit-learn."""

from functools import cached_property
from typing import Any

import numpy as np

from skdreval._distances.space import Space
from skdreval._validation.data import Matrix, dense, is_finite
from skdreval._validation.limits import check_fits_memory

_BOOLEAN_METRICS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
LIBRARY_METRICS = (
    *_BOOLEAN_METRICS,
    *("braycurtis", "canberra", "chebyshev", "cityblock", "hamming", "haversine"),
    *("l1", "mahalanobis", "manhattan", "seuclidean"),
)
_DENSE_ENTRIES = 2**22  # The most that a sparse matrix is densified at a time.


class LibrarySpace(Space):
    @cached_property
    def _options(self) -> dict[str, np.ndarray]:
        """Fix on all rows what scikit-learn would estimate anew for each block."""
        if self.metric not in ("seuclidean", "mahalanobis"):
            return {}
        mean = np.asarray(self.data.mean(axis=0, dtype=np.float64))
        centred = (chunk - mean for chunk in self._dense_chunks())
        if self.metric == "mahalanobis":
            d = self.data.shape[1]
            check_fits_memory(40 * d * d, f"metric='mahalanobis' on {d:,} columns", "Reduce them first.")
            return {"VI": np.linalg.pinv(sum(chunk.T @ chunk for chunk in centred) / (self.n - 1))}
        variances = sum(np.square(chunk).sum(axis=0) for chunk in centred) / (self.n - 1)
        return {"V": np.where(variances > 0, variances, 1)}

    def _dense_chunks(self) -> Any:
        size = max(1, _DENSE_ENTRIES // self.data.shape[1])
        return (dense(self.data[start : start + size]) for start in range(0, self.n, size))

    def _raw_keys(self, queries: Matrix) -> np.ndarray:
        from sklearn.metrics import pairwise_distances

        dtype = bool if self.metric in _BOOLEAN_METRICS else np.float64
        queries = dense(queries).astype(dtype)
        keys = np.hstack(
            [
                pairwise_distances(queries, chunk.astype(dtype, copy=False), metric=self.metric, **self._options)
                for chunk in self._dense_chunks()
            ]
        )
        if self.metric in ("braycurtis", "dice", "sokalsneath"):
            keys[np.isnan(keys)] = 0  # Two empty rows.
        if not is_finite(keys):
            raise ValueError(f"metric={self.metric!r} gives NaN or infinite distances on these rows.")
        return keys

    def take(self, rows: np.ndarray) -> Space:
        part = LibrarySpace(self.data[rows], self.metric)
        part._options = self._options
        return part
