"""Rows with missing values, under scikit-learn's "nan_euclidean"."""

from functools import cached_property

import numpy as np
from scipy import sparse

from skdreval._distances.families import Metric
from skdreval._distances.library import LibrarySpace
from skdreval._distances.space import Space, unit_scale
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
        values = self.data
        if sparse.issparse(values):
            values = values.data
        largest = max(np.nanmax(values, initial=0), -np.nanmin(values, initial=0))
        return unit_scale(float(largest))

    def _distances_from(self, queries: Matrix) -> np.ndarray:
        """Give infinity for two rows that have no column in common."""
        from skdreval._distances.kernels import incomplete_distances

        points = np.multiply(dense(queries), self._scale, dtype=np.float64, order="C")
        parts = []
        for block in self._dense_blocks():
            columns = np.multiply(block.T, self._scale, dtype=np.float64, order="C")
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
        highest = np.fmax.reduce([np.fmax.reduce(block) for block in self._dense_blocks()])
        return any((block < highest).any() for block in self._dense_blocks())

    def take(self, rows: np.ndarray) -> Space:
        return IncompleteSpace(self.data[rows], self.metric, allow_undefined=self.allow_undefined)

    def filled(self) -> Matrix:
        """Give the data with each column's mean in its gaps, for rough positions such as a layout's start."""
        sums = sum(np.nansum(block, axis=0) for block in self._dense_blocks())
        counts = sum((~np.isnan(block)).sum(axis=0) for block in self._dense_blocks())
        means = sums / np.maximum(counts, 1)
        if not sparse.issparse(self.data):
            return np.where(np.isnan(self.data), means, self.data)
        filled = self.data.copy()
        filled.data = np.where(np.isnan(filled.data), means[filled.indices], filled.data)
        return filled
