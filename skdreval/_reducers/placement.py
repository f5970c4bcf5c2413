"""Placing new rows among the training rows, for a method without a usable `transform`."""

from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from skdreval._adapters.input_form import Form, affinity_function
from skdreval._adapters.usable_metric import placing_metric
from skdreval._distances.inputs import data_space
from skdreval._distances.placement import Placement
from skdreval._distances.precomputed import PrecomputedSpace
from skdreval._reducers.methods import method_name
from skdreval._validation.data import Matrix, dense

_UNRELATED = 1e300  # The key of a pair that a graph or an affinity matrix does not join.


def place(reducer: BaseEstimator, training: Matrix, rows: Matrix, form: Form) -> Placement:
    """Find new rows' neighbours among the training rows, as near as the method itself would take them to be."""
    if form == "graph":
        return Placement.find(_GraphSpace(training, "precomputed"), rows)
    if form == "similarities":
        return Placement.find(_AffinitySpace(training, "precomputed"), rows)
    affinity = affinity_function(reducer)
    if affinity is not None:
        n_training = len(training)
        to_training = dense(affinity(np.vstack([training, rows])))[:, :n_training]
        return Placement.find(_AffinitySpace(to_training[:n_training], "precomputed"), to_training[n_training:])
    metric = placing_metric(reducer, method_name(reducer.name))
    return Placement.find(data_space(training, metric), rows)


class _GraphSpace(PrecomputedSpace):
    def _raw_keys(self, queries: Matrix) -> np.ndarray:
        if not sparse.issparse(queries):
            return super()._raw_keys(queries)
        keys = np.full(queries.shape, _UNRELATED)
        pairs = queries.tocoo()
        keys[pairs.row, pairs.col] = pairs.data
        return keys

    def to_distances(self, keys: np.ndarray) -> np.ndarray:
        return np.where(keys < _UNRELATED / 2, keys, np.inf)


class _AffinitySpace(_GraphSpace):
    """Reads affinities as a Gaussian kernel's, which gives that kernel's distances back."""

    @cached_property
    def _greatest(self) -> float:
        return float(self.data.max())

    def _raw_keys(self, queries: Matrix) -> np.ndarray:
        shares = dense(queries).astype(np.float64) / self._greatest
        keys = np.full(shares.shape, _UNRELATED)
        related = shares > 0
        keys[related] = np.sqrt(np.log(1 / shares[related].clip(1e-300, 1)))
        return keys
