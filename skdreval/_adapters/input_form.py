"""Whether a reducer reads features or a matrix of pairs, and of which kind."""

from collections.abc import Callable
from typing import Literal

from scipy import sparse
from sklearn.base import BaseEstimator

from skdreval._adapters.metric import given_metric, reads_similarities
from skdreval._adapters.table import Table
from skdreval._distances.inputs import as_rows
from skdreval._validation.data import Matrix, as_numbers

ROUNDING = 1e-3  # The share of a matrix's largest entry that rounding may explain.


# Plain strings, since a fitted reducer's pickle holds one. A graph is a sparse matrix of distances to neighbours.
Form = Literal["features", "distances", "graph", "similarities"]


def takes_pairs(reducer: BaseEstimator) -> bool:
    return given_metric(reducer) == "precomputed"


def takes_kernel(reducer: BaseEstimator) -> bool:
    return getattr(reducer, "kernel", None) == "precomputed"


def affinity_function(reducer: BaseEstimator) -> Callable[[Matrix], Matrix] | None:
    """Give the user's own function from rows to their affinity matrix, or None."""
    affinity = getattr(reducer, "affinity", None)
    if callable(affinity):
        return affinity
    return None


def form_of(reducer: BaseEstimator, X: Table, *, takes_graph: bool) -> Form:
    """Tell how one of `make_reducer`'s reads the training data. `takes_graph` says if its method can read one."""
    if not takes_pairs(reducer):
        return "features"
    if reads_similarities(reducer):
        return "similarities"
    if getattr(reducer, "knn_dist", None) == "precomputed":  # PHATE tells by the diagonal.
        matrix = as_numbers(as_rows(X, "precomputed"))
        if matrix.diagonal().min() > ROUNDING * matrix.max():
            return "similarities"
    if sparse.issparse(X) and takes_graph:
        return "graph"
    return "distances"
