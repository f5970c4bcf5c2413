"""Rows that share nothing. They are all equally far apart, so none is another's neighbour."""

import numpy as np

from skdreval._distances.families import ANGULAR_METRICS, UNRELATED_AT_ONE, Metric
from skdreval._validation.data import Matrix, dense

_ROUNDING = 1e-10


def cut_unrelated(distances: np.ndarray, queries: Matrix, metric: Metric) -> np.ndarray:
    """Make infinite each query's sorted distances, from the first row on with which it shares nothing."""
    if metric not in UNRELATED_AT_ONE:
        return distances
    unrelated = np.abs(distances - 1) < _ROUNDING
    if metric in ANGULAR_METRICS:
        unrelated |= distances >= 2  # As in umap-learn.
    unrelated[_are_empty(queries, metric)] = True  # Two empty rows are at 0, but they share nothing either.
    return np.where(np.logical_or.accumulate(unrelated, axis=1), np.inf, distances)


def _are_empty(X: Matrix, metric: Metric) -> np.ndarray:
    highest = dense(X.max(axis=1)).ravel()
    lowest = dense(X.min(axis=1)).ravel()
    is_constant = highest == lowest
    if metric == "correlation":
        return is_constant
    return is_constant & (highest == 0)
