"""What a method reads, be it features or a matrix of pairs, and the space in which it places new rows."""

from collections.abc import Callable
from enum import Enum, auto
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import distance
from sklearn.utils import check_array

from skdreval._adapters.steps import input_metric, metric_arguments, reads_similarities
from skdreval._distances.neighbors import Placement
from skdreval._distances.space import Metric, PrecomputedSpace
from skdreval._distances.spaces import METRICS, as_rows, check_data, check_new_data, data_space
from skdreval._reducers.methods import METHODS, method_name
from skdreval._validation import data as checks
from skdreval._validation.data import Matrix
from skdreval._validation.optional import import_compiled

METRIC_NAMES = frozenset(
    ("metric", "distance", "knn_dist", "knn_distance_metric", "kernel", "affinity", "use_dist_matrix")
)
_UNRELATED = 1e300  # The key of a pair that a graph or an affinity matrix does not join.
_ROUNDING = 1e-3


class Form(Enum):
    FEATURES = auto()
    DISTANCES = auto()
    GRAPH = auto()  # The distances to each row's neighbours, as a sparse matrix.
    SIMILARITIES = auto()


def takes_pairs(reducer: Any) -> bool:
    return _given_metric(reducer) == "precomputed"


def _given_metric(reducer: Any) -> Metric:
    if METRIC_NAMES.isdisjoint(reducer.get_params(deep=False)):
        return "euclidean"
    return input_metric(reducer) or "euclidean"


def form_of(reducer: Any, X: Any) -> Form:
    """Tell how a reducer reads the training data `X`."""
    if not takes_pairs(reducer):
        return Form.FEATURES
    if reads_similarities(reducer):
        return Form.SIMILARITIES
    if getattr(reducer, "knn_dist", None) == "precomputed":  # PHATE tells by the diagonal.
        matrix = checks.as_numbers(as_rows(X, "precomputed"))
        if matrix.diagonal().min() > _ROUNDING * matrix.max():
            return Form.SIMILARITIES
    if sparse.issparse(X) and METHODS[method_name(reducer.name)].takes_graph:
        return Form.GRAPH
    return Form.DISTANCES


def check_training_data(reducer: Any, X: Any, form: Form, min_rows: int) -> Matrix:
    if form is Form.GRAPH:
        data = _check_graph(X)
    elif form is Form.SIMILARITIES:
        data = checks.check_matrix(X, min_rows=min_rows)
    else:
        data = check_data(X, _checking_metric(reducer), min_rows=min_rows)
    if form is Form.FEATURES and _given_metric(reducer) == "nan_euclidean":
        checks.check_matrix(X)  # The libraries list that metric, but refuse NaN themselves.
    if form is not Form.FEATURES and data.shape[0] != data.shape[1]:
        raise ValueError(f"A precomputed matrix must be square, but X is {data.shape[0]} x {data.shape[1]}.")
    # An affinity matrix may be a directed graph, which the methods make symmetric. Of a kernel they read one half.
    is_kernel = form is Form.SIMILARITIES and getattr(reducer, "kernel", None) == "precomputed"
    if is_kernel and abs(data - data.T).max() > _ROUNDING * abs(data).max():
        raise ValueError("kernel='precomputed' needs a symmetric matrix, with both triangles filled.")
    checks.check_varied(data_space(data, "euclidean").is_varied)
    return data


def check_new_rows(reducer: Any, X: Any, form: Form) -> Matrix:
    if form is Form.SIMILARITIES:
        return checks.check_new_rows(reducer, X)
    if form is Form.GRAPH and sparse.issparse(X):
        return checks.check_new_rows(reducer, X, _check_graph)
    return check_new_data(reducer, X, _checking_metric(reducer))


def _checking_metric(reducer: Any) -> Metric:
    """Give the metric if it is one of ours, since some have rules for their data."""
    metric = _given_metric(reducer)
    return metric if metric in METRICS else "euclidean"


def _check_graph(X: Matrix) -> Matrix:
    """Keep stored zeros, which are neighbours at distance 0."""
    graph = sparse.csr_array(check_array(X, accept_sparse="csr", dtype=np.float64, copy=True, input_name="X"))
    if graph.min() < -_ROUNDING * graph.max():
        raise ValueError("A precomputed neighbour graph must hold distances, but X has negative values.")
    np.maximum(graph.data, 0, out=graph.data)
    return graph


def place(reducer: Any, training: Matrix, rows: Matrix, form: Form) -> Placement:
    """Find new rows' neighbours among the training rows, as near as the method itself would take them to be."""
    if form is Form.GRAPH:
        return Placement.find(_GraphSpace(training, "precomputed"), rows)
    if form is Form.SIMILARITIES:
        return Placement.find(_AffinitySpace(training, "precomputed"), rows)
    if callable(affinity := getattr(reducer, "affinity", None)):
        n = len(training)
        matrix = checks.dense(affinity(np.vstack([training, rows])))
        return Placement.find(_AffinitySpace(matrix[:n, :n], "precomputed"), matrix[n:, :n])
    return Placement.find(data_space(training, _placing_metric(reducer)), rows)


def _placing_metric(reducer: Any) -> Metric:
    metric = _given_metric(reducer)
    arguments = metric_arguments(reducer)
    name = getattr(reducer, "metric", metric)
    if name == "minkowski" and set(arguments) <= {"p"}:
        return metric  # It has its power already.
    if not arguments and (callable(metric) or metric in METRICS):
        return metric
    if method_name(reducer.name) == "umap":
        function = name if callable(name) else import_compiled("umap").distances.named_distances[name]
        return partial(_with_arguments, function, tuple(arguments.values()))  # umap-learn passes them by position.
    function = name if callable(name) else getattr(distance, name, None)
    if function is None:
        raise ValueError(
            f"{reducer.name} cannot place new rows under the metric {name!r}. Use fit_transform on all the "
            f"rows, or one of {checks.listing(METRICS, 50)}."
        )
    return partial(function, **arguments)


def _with_arguments(function: Callable[..., float], arguments: tuple[Any, ...], a: Any, b: Any) -> float:
    return function(a, b, *arguments)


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
        shares = checks.dense(queries).astype(np.float64) / self._greatest
        keys = np.full(shares.shape, _UNRELATED)
        related = shares > 0
        keys[related] = np.sqrt(np.log(1 / shares[related].clip(1e-300, 1)))
        return keys
