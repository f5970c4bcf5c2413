"""Rows with missing values, under scikit-learn's "nan_euclidean"."""

from functools import cached_property

import numpy as np
from scipy import sparse

from skdreval._distances.library import LibrarySpace
from skdreval._distances.space import Metric, Space, unit_scale
from skdreval._validation.data import Matrix, dense


class IncompleteSpace(LibrarySpace):
    """Two rows are compared in the columns that both have, and the sum is scaled up to all columns.

    Rows with no such column have no distance. They are refused, or with `allow_undefined` infinitely far apart.
    """

    def __init__(self, data: Matrix, metric: Metric, *, allow_undefined: bool = False) -> None:
        super().__init__(data, metric)
        self.allow_undefined = allow_undefined

    @cached_property
    def _scale(self) -> float:
        values = self.data.data if sparse.issparse(self.data) else self.data
        return unit_scale(float(max(np.nanmax(values, initial=0), -np.nanmin(values, initial=0))))

    def _distances_from(self, queries: Matrix) -> np.ndarray:
        """Give infinity for two rows that have no column in common."""
        from skdreval._distances.kernels import incomplete_distances

        points = np.multiply(dense(queries), self._scale, dtype=np.float64, order="C")
        parts = []
        for chunk in self._dense_chunks():
            columns = np.multiply(chunk.T, self._scale, dtype=np.float64, order="C")
            parts.append(incomplete_distances(points, columns))
        return np.hstack(parts) / self._scale

    def _raw_keys(self, queries: Matrix) -> np.ndarray:
        distances = self._distances_from(queries)
        if not self.allow_undefined and np.isinf(distances).any():
            raise ValueError(
                "Some pairs of rows have no column in which both have a value, so metric='nan_euclidean' gives "
                "them no distance. Remove the emptiest rows, or fill them in with sklearn.impute.SimpleImputer."
            )
        return distances

    @cached_property
    def is_varied(self) -> bool:
        highest = np.fmax.reduce([np.fmax.reduce(chunk) for chunk in self._dense_chunks()])
        return any((chunk < highest).any() for chunk in self._dense_chunks())

    def take(self, rows: np.ndarray) -> Space:
        return IncompleteSpace(self.data[rows], self.metric, allow_undefined=self.allow_undefined)

    def filled(self) -> Matrix:
        """Give the data with each column's mean in its gaps, for rough positions such as a layout's start."""
        sums = sum(np.nansum(chunk, axis=0) for chunk in self._dense_chunks())
        counts = sum((chunk == chunk).sum(axis=0) for chunk in self._dense_chunks())
        means = sums / np.maximum(counts, 1)
        if not sparse.issparse(self.data):
            return np.where(np.isnan(self.data), means, self.data)
        filled = self.data.copy()
        filled.data = np.where(np.isnan(filled.data), means[filled.indices], filled.data)
        return filled
