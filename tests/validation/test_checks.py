"""Users' data under a metric, and frames of either library."""

import datetime
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.base import BaseEstimator
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import kneighbors_graph

from skdreval._distances.inputs import check_data, check_new_data, data_space
from skdreval._validation.data import check_columns, check_matrix

X = make_blobs(300, 10, centers=3, random_state=0)[0]
D = cdist(X, X)
GRAPH = kneighbors_graph(X, 15, mode="distance").toarray()
libraries = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])


def changed(matrix, where, value):
    matrix = matrix.copy()
    matrix[where] = value
    return matrix


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (np.triu(D), "upper triangle"),
        (np.tril(D), "lower triangle"),
        (changed(D, (3, 290), 1.1 * D[3, 290]), "symmetric"),
        (changed(changed(D, (3, 290), 1.1 * D[3, 290]), ([0, 1], [1, 0]), 1e9), "symmetric"),
        (GRAPH, "neighbour graph"),
        (np.maximum(GRAPH, GRAPH.T), "neighbour graph"),
        (GRAPH > 0, "neighbour graph"),
        (sparse.csr_array(GRAPH), "sparse"),
        (changed(D, ([0, 1], [1, 0]), np.inf), "finite distance beyond"),
        (changed(D, ([0, 1], [1, 0]), np.nan), "missing"),
        (np.exp(-D), "similarities"),
        (-D, "similarities"),
        (D[:10], "square"),
        (pdist(X)[1:], "number of pairs"),
    ],
)
def test_what_is_no_distance_matrix_is_refused_with_its_cause(matrix, cause):
    with pytest.raises(ValueError, match=cause):
        check_data(matrix, "precomputed")


def test_good_matrices_pass_uncopied():
    copies = np.repeat(X[:3], [200, 60, 40], axis=0)
    at_zero_from_all = changed(changed(D, 0, 0), (slice(None), 0), 0)
    for matrix in D, pairwise_distances(X), cdist(copies, copies), at_zero_from_all, np.zeros((5, 5)):
        assert check_data(matrix, "precomputed") is matrix


def test_rounding_is_cleaned_in_a_copy():
    unit = (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32)
    given = changed(1 - unit @ unit.T, (0, 5), np.float32(cdist(X, X, "cosine")[0, 5] + 2e-7))
    clean = check_data(given, "precomputed")
    assert given.min() < 0 == clean.min() == clean.diagonal().max()
    np.testing.assert_array_equal(clean, clean.T)
    np.testing.assert_allclose(clean, cdist(X, X, "cosine"), atol=1e-6)


def test_a_vector_from_pdist():
    np.testing.assert_allclose(check_data(pdist(X), "precomputed"), D)
    model = BaseEstimator()
    check_columns(model, D, reset=True)
    np.testing.assert_allclose(check_new_data(model, pdist(X), "precomputed"), D)
    assert check_new_data(model, D[:4] - 1e-9, "precomputed").min() == 0


def test_checking_a_matrix_needs_no_second_one():
    matrix = pairwise_distances(np.random.default_rng(0).normal(size=(1500, 3)))
    tracemalloc.start()
    check_data(matrix, "precomputed")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.nbytes / 16


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_missing_values_under_nan_euclidean(form):
    gappy = changed(X, np.random.default_rng(0).random(X.shape) < 0.1, np.nan)
    space = data_space(check_data(form(gappy), "nan_euclidean"), "nan_euclidean")
    expected = pairwise_distances(gappy, metric="nan_euclidean")
    np.testing.assert_allclose(space.distances(np.arange(300)), expected, atol=1e-6)
    assert space.is_varied
    assert not data_space(form(gappy * 0 + 1), "nan_euclidean").is_varied
    with pytest.raises(ValueError, match="no value at all in rows 7"):
        check_data(form(changed(gappy, 7, np.nan)), "nan_euclidean")
    with pytest.raises(ValueError, match="1 infinite"):
        check_data(form(changed(gappy, (7, 1), np.inf)), "nan_euclidean")


def test_degrees_are_refused():
    towns = np.array([[48.9, 2.4], [51.5, -0.1], [-33.9, 151.2]])
    with pytest.raises(ValueError, match="radians"):
        check_data(towns, "haversine")
    np.testing.assert_array_equal(check_data(np.radians(towns), "haversine"), np.radians(towns))


@pytest.mark.filterwarnings("error")
@libraries
@pytest.mark.parametrize("new_frame", [pd.DataFrame, pl.DataFrame])
def test_columns_are_checked_after_fit(frame, new_frame):
    model = BaseEstimator()
    check_columns(model, frame({"a": [1.0, 2], "b": [3, 4]}), reset=True)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert check_new_data(model, new_frame({"a": [1], "b": [2]}), "euclidean").tolist() == [[1, 2]]
    with pytest.raises(ValueError, match="same order"):
        check_new_data(model, new_frame({"b": [2], "a": [1]}), "euclidean")


@libraries
@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["x", "y"], "not numbers"),
        ([datetime.date(2020, 1, 1), None], "dates or durations"),
        ([datetime.datetime(2020, 1, 1), None], "dates or durations"),
        ([datetime.timedelta(1)] * 2, "dates or durations"),
        ([1, None], "missing"),
        ([True, None], "missing"),
    ],
)
def test_bad_columns_are_named(frame, values, cause):
    with pytest.raises(ValueError, match=f"{cause}.*'odd'"):
        check_matrix(frame({"fine": [1.0, 2.0], "odd": values}))


@libraries
def test_mixed_columns_become_floats(frame):
    table = frame({"a": [1, 2], "b": [True, False], "c": ["0.5", "2"]})
    assert check_matrix(table).tolist() == [[1, 1, 0.5], [2, 0, 2]]
