"""What must not matter."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import config_context
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from skdreval import ConsensusUMAPClusterer, UMAPSearch
from skdreval._runtime.memo import forget
from skdreval.metrics import estimate, evaluate, list_measures
from tests import oracles

ALL = list(list_measures().query("extra == ''").index)
# Two measures draw rows at random, and HDBSCAN settles its ties by row order, as scikit-learn's does.
ORDER_FREE = [name for name in ALL if name not in ("triplet_accuracy", "svm_accuracy", "hdbscaness")]
pytestmark = pytest.mark.filterwarnings("ignore:HDBSCAN finds no cluster")


@st.composite
def cases(draw):
    seed, n = draw(st.integers(0, 2**31)), draw(st.integers(20, 120))
    X, y = make_blobs(n, draw(st.sampled_from([3, 12, 40])), cluster_std=4, random_state=seed)
    Y = X[:, :2] / 4 + np.random.default_rng(seed).normal(size=(n, 2))
    return (X / 4).round() if draw(st.booleans()) else X, Y, y


def scores(X, Y, y, names=ALL, **options):
    forget()
    return evaluate(X, Y, names, y, on_mismatch="ari", **options)


@given(cases(), st.sampled_from(oracles.GEOMETRIES))
def test_row_order(case, geometry):
    order = np.random.default_rng(0).permutation(len(case[0]))
    expected = scores(*case, ORDER_FREE, output_metric=geometry)
    assert scores(*(part[order] for part in case), ORDER_FREE, output_metric=geometry) == pytest.approx(
        expected, abs=1e-7
    )


@given(cases(), st.integers(-1000, 1000), st.sampled_from([1e-30, 0.1, 2.54, 1e30]))
def test_translation_and_units(case, shift, unit):
    X, Y, y = case
    expected = pytest.approx(scores(*case), abs=1e-7)
    assert scores(X + shift, Y - shift, y) == expected
    assert scores(X * unit, Y / unit, y) == expected


@given(cases(), st.sampled_from([1e-6, 0.03]), st.sampled_from([None, 100]))
def test_block_size(case, megabytes, sample_size):
    expected = scores(*case, sample_size=sample_size)
    with config_context(working_memory=megabytes):
        assert scores(*case, sample_size=sample_size) == pytest.approx(expected, abs=1e-12)


@given(cases(), st.sampled_from(["euclidean", "cosine", "correlation", "manhattan"]))
def test_sparse_or_dense(case, metric):
    X, Y, y = case
    X = np.where(np.abs(X) > np.quantile(np.abs(X), 0.3), X, 0)
    names = (
        ALL if metric in ("euclidean", "manhattan") else ["saturn", "pearson"]
    )  # Angles near 0 tie by rounding.
    assert scores(sparse.csr_array(X), Y, y, names, metric=metric) == pytest.approx(
        scores(X, Y, y, names, metric=metric), abs=1e-7
    )


@given(cases())
def test_float32_or_its_exact_float64(case):
    X, Y = (part.astype(np.float32) for part in case[:2])
    assert scores(X, Y, case[2]) == pytest.approx(scores(X.astype(float), Y.astype(float), case[2]), abs=1e-9)


@pytest.mark.parametrize("n", [700, 2500])
def test_threads(n):
    X, y = make_blobs(n, 40, cluster_std=6, random_state=0)
    found = []
    for threads in 1, 2:
        with threadpool_limits(threads):
            forget()
            found.append(
                estimate(X, X[:, :2], ["saturn", "hdbscaness", "rnx_area", "pearson", "spearman", "silhouette"], y)
            )
            found.append(ConsensusUMAPClusterer(4, random_state=0).fit_transform(X))
    np.testing.assert_equal(found[:2], found[2:])


def test_a_search_does_not_depend_on_its_jobs(blobs):
    grid = [{"n_neighbors": [5, 20], "min_dist": [0, 0.5]}, {"n_epochs": [30]}]
    serial, parallel = (UMAPSearch(grid, n_seeds=2, n_jobs=jobs, random_state=0).fit(blobs[0]) for jobs in (1, 2))
    np.testing.assert_equal(serial.cv_results_["mean_test_score"], parallel.cv_results_["mean_test_score"])
    np.testing.assert_equal(serial.best_embedding_, parallel.best_embedding_)


@given(st.integers(0, 2**31), st.sampled_from([1e-12, 1, 1e12]))
def test_clear_clusters_survive_order_shift_and_units(seed, unit):
    X, y = make_blobs(120, 20, centers=3, random_state=seed)
    order = np.random.default_rng(seed).permutation(120)
    assert (
        adjusted_rand_score(
            y[order], ConsensusUMAPClusterer(8, random_state=seed).fit_predict((X[order] + 50) * unit)
        )
        == 1
    )


@pytest.mark.parametrize(
    ("name", "n", "tolerance"),
    [("saturn", 400, 1e-6), ("saturn", 2000, 1e-4), ("trustworthiness", 2500, 1e-4), ("spearman", 10_000, 0.01)],
)
def test_both_sides_of_a_switch(name, n, tolerance):
    X = make_blobs(n + 1, 40, cluster_std=6, random_state=0)[0]
    if name == "saturn":
        for rows in X[:n], X:
            assert evaluate(rows, rows[:, :2], name)[name] == pytest.approx(
                oracles.saturn(rows, rows[:, :2]), abs=tolerance
            )
    else:
        assert evaluate(X, X[:, :2], name) == pytest.approx(evaluate(X[:n], X[:n, :2], name), abs=tolerance)
