"""Whether a reducer reads features or a matrix of pairs, and of which kind."""

from collections.abc import Callable
from enum import Enum, auto

from scipy import sparse
from sklearn.base import BaseEstimator

from skdreval._adapters.metric import given_metric, reads_similarities
from skdreval._adapters.table import Table
from skdreval._distances.spaces import as_rows
from skdreval._validation.data import Matrix, as_numbers

ROUNDING = 1e-3  # The share of a matrix's largest entry that rounding may explain.


class Form(Enum):
    FEATURES = auto()
    DISTANCES = auto()
    GRAPH = auto()  # The distances to each row's neighbours, as a sparse matrix.
    SIMILARITIES = auto()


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
        return Form.FEATURES
    if reads_similarities(reducer):
        return Form.SIMILARITIES
    if getattr(reducer, "knn_dist", None) == "precomputed":  # PHATE tells by the diagonal.
        matrix = as_numbers(as_rows(X, "precomputed"))
        if matrix.diagonal().min() > ROUNDING * matrix.max():
            return Form.SIMILARITIES
    if sparse.issparse(X) and takes_graph:
        return Form.GRAPH
    return Form.DISTANCES
