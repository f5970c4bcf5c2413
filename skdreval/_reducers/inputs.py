"""Checking what a method is given, be it features or a matrix of pairs."""

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array

from skdreval._adapters.input_form import ROUNDING, Form, takes_kernel
from skdreval._adapters.metric import given_metric
from skdreval._adapters.table import Table
from skdreval._distances.families import Metric
from skdreval._distances.inputs import METRICS, check_data, check_new_data, data_space
from skdreval._validation import data as checks
from skdreval._validation.data import Matrix


def check_training_data(reducer: BaseEstimator, X: Table, form: Form, min_rows: int) -> Matrix:
    if form == "graph":
        data = _check_graph(X)
    elif form == "similarities":
        data = checks.check_matrix(X, min_rows=min_rows)
    else:
        data = check_data(X, _known_metric(reducer), min_rows=min_rows)
    if form == "features" and given_metric(reducer) == "nan_euclidean":
        checks.check_matrix(X)  # The libraries list that metric, but refuse NaN themselves.
    if form != "features" and data.shape[0] != data.shape[1]:
        raise ValueError(f"A precomputed matrix must be square, but X is {data.shape[0]} x {data.shape[1]}.")
    # An affinity matrix may be a directed graph, which the methods make symmetric. Of a kernel they read one half.
    is_kernel = form == "similarities" and takes_kernel(reducer)
    if is_kernel and abs(data - data.T).max() > ROUNDING * abs(data).max():
        raise ValueError("kernel='precomputed' needs a symmetric matrix, with both triangles filled.")
    checks.check_varied(data_space(data, "euclidean").is_varied)
    return data


def check_new_rows(reducer: BaseEstimator, X: Table, form: Form) -> Matrix:
    if form == "similarities":
        return checks.check_new_rows(reducer, X)
    if form == "graph" and sparse.issparse(X):
        return checks.check_new_rows(reducer, X, _check_graph)
    return check_new_data(reducer, X, _known_metric(reducer))


def _known_metric(reducer: BaseEstimator) -> Metric:
    """Give the metric if it is one of ours, since some have rules for their data."""
    metric = given_metric(reducer)
    if metric in METRICS:
        return metric
    return "euclidean"


def _check_graph(X: Matrix) -> Matrix:
    """Keep stored zeros, which are neighbours at distance 0."""
    graph = sparse.csr_array(check_array(X, accept_sparse="csr", dtype=np.float64, copy=True, input_name="X"))
    if graph.min() < -ROUNDING * graph.max():
        raise ValueError("A precomputed neighbour graph must hold distances, but X has negative values.")
    np.maximum(graph.data, 0, out=graph.data)
    return graph
