import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from saturnscore.Saturn_coefficient import SaturnCoefficient
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import nan_euclidean_distances
from sklearn.preprocessing import scale

from skdreval._runtime import memo
from skdreval.metrics import _saturn, estimate, saturn_score
from tests import datasets, oracles


def pca(X, d=2):
    return PCA(d, random_state=0).fit_transform(X)


@given(st.integers(4, 60), st.integers(1, 80), st.integers(1, 4), st.integers(0, 2**31))
def test_equals_saturnscore_on_random_data(n, d, e, seed):
    rng = np.random.default_rng(seed)
    X, Y = rng.exponential(size=(n, d)), rng.normal(size=(n, e))
    assert saturn_score(X, Y) == pytest.approx(SaturnCoefficient(X, Y), abs=1e-8)


@pytest.mark.parametrize(
    ("name", "n"), [("digits", 400), ("digits", 401), ("tcga_brca", 1083), ("cord_blood_cells", 2000)]
)
def test_equals_saturnscore_on_real_data(name, n):
    X = datasets.load(name)[0][:n]
    assert saturn_score(X, pca(X)) == pytest.approx(SaturnCoefficient(X, pca(X)), abs=1e-6)


@given(
    st.integers(_saturn._FEWEST_THIN_ROWS, _saturn._FEWEST_THIN_ROWS + 100),
    st.sampled_from(["normal", "standard_cauchy", "poisson"]),
    st.integers(0, 2**31),
)
@settings(max_examples=15)
def test_flat_pictures_lose_nothing_by_their_shortcut(n, kind, seed):
    rng = np.random.default_rng(seed)
    X = getattr(rng, kind)(size=(n, rng.choice([3, 20, 300]))).astype(float)
    Y = X[:, : rng.integers(1, 4)] + rng.normal(size=(n, 1)) * 10 ** rng.uniform(-3, 1)
    assert saturn_score(X, Y) == pytest.approx(oracles.saturn(X, Y), abs=1e-6)


def test_many_copies_of_a_few_rows():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.poisson(0.3, (1200, 2)).astype(float)
        Y = X + rng.normal(size=X.shape) / 100
        assert saturn_score(X, Y) == pytest.approx(oracles.saturn(X, Y), abs=3e-7)


@pytest.mark.parametrize(
    ("name", "n", "d"), [("cord_blood_cells", 2001, 2), ("cord_blood_cells", 3000, 32), ("chameleon", 3000, 1)]
)
def test_the_sketch_is_close_on_real_data(name, n, d):
    X = np.random.default_rng(0).permutation(datasets.load(name)[0])[:n]
    score = saturn_score(X, pca(X, d))
    assert score == pytest.approx(oracles.saturn(X, pca(X, d)), abs=1e-4)
    memo.forget()
    assert saturn_score(X, pca(X, d)) == score


@pytest.mark.parametrize(("columns", "d"), [(200, 2), (500, 32), (2000, 2)])
def test_the_sketch_is_close_on_wide_noise(columns, d):
    X = np.random.default_rng(0).normal(size=(2200, columns))
    assert saturn_score(X, pca(X, d)) == pytest.approx(oracles.saturn(X, pca(X, d)), abs=1e-3)


def test_the_sketch_states_its_error_and_gives_way_if_asked():
    X = np.random.default_rng(0).normal(size=(2200, 500))
    Y = pca(X)
    expected = oracles.saturn(X, Y)
    sketched = estimate(X, Y, "saturn")["saturn"]
    assert abs(sketched.value - expected) < 3 * sketched.standard_error < 1e-3
    assert estimate(X, Y, "saturn", sample_size=None)["saturn"][:2] == (pytest.approx(expected, abs=1e-6), 0)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_columns_with_missing_values_are_scaled_too(blobs, form):
    X = blobs[0] * np.arange(1, 7)
    Y = X[:, :2].copy()
    X[::7, 3] = np.nan
    expected = oracles.saturn_of_distances(nan_euclidean_distances(scale(X)), oracles.scaled_distances(Y))
    assert saturn_score(form(X), Y, metric="nan_euclidean") == pytest.approx(expected, abs=1e-7)


def test_the_sketch_of_few_distinct_rows():
    X = np.random.default_rng(0).integers(2, size=(2100, 3)).astype(float)
    assert saturn_score(X, X[:, :2]) == pytest.approx(oracles.saturn(X, X[:, :2]), abs=1e-4)


def test_the_sketch_holds_no_square_matrix():
    import tracemalloc

    X = np.random.default_rng(0).normal(size=(12_000, 5))
    tracemalloc.start()
    saturn_score(X, X[:, :2])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 12_000**2 / 2


def test_unrelated_data_may_score_below_zero():
    rng = np.random.default_rng(0)
    assert min(saturn_score(rng.normal(size=(30, 5)), rng.normal(size=(30, 2))) for _ in range(20)) < 0


@pytest.mark.parametrize("geometry", ["haversine", "hyperboloid"])
def test_curved_embeddings_use_unscaled_geodesics(blobs, geometry):
    X = blobs[0]
    expected = oracles.saturn_of_distances(oracles.scaled_distances(X), oracles.geodesics(X[:, :2], geometry))
    assert saturn_score(X, X[:, :2], output_metric=geometry) == pytest.approx(expected, abs=1e-8)


def test_other_metrics_are_taken_as_they_are(blobs):
    X = blobs[0]
    expected = oracles.saturn_of_distances(cdist(X, X, "cosine"), cdist(X[:, :2], X[:, :2]))
    assert saturn_score(X, X[:, :2], metric="cosine") == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("metric", ["precomputed", "manhattan"])
def test_the_embedding_is_not_scaled_where_the_data_cannot_be(metric):
    points = np.random.default_rng(0).normal(size=(200, 2)) * [5, 1]
    X = cdist(points, points) if metric == "precomputed" else points
    distances = cdist(points, points, "euclidean" if metric == "precomputed" else "cityblock")
    expected = oracles.saturn_of_distances(distances, cdist(points, points))
    assert saturn_score(X, points, metric=metric) == pytest.approx(expected, abs=1e-8)
    assert expected > 0.99


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n", "unit"), [(100, 1), (100, 1e-200), (500, 1e200)])
def test_without_standardizing_distances_are_taken_as_they_are(form, n, unit):
    X = np.random.default_rng(0).normal(size=(n, 5)) * [9, 4, 2, 1, 0] + 1000
    expected = oracles.saturn_of_distances(cdist(X, X), cdist(X[:, 1:3], X[:, 1:3]))
    saturn_score(form(X * unit), X[:, 1:3])  # What this remembers must not be used.
    assert saturn_score(form(X * unit), X[:, 1:3] / unit, standardize=False) == pytest.approx(expected, abs=1e-6)


def test_without_standardizing_all_principal_components_are_perfect():
    X = scale(load_wine().data)
    scores = [saturn_score(X, pca(X, d), standardize=False) for d in (1, 3, 13)]
    assert scores[0] < scores[1] < scores[2] == pytest.approx(1)
    with pytest.raises(TypeError, match="standardize must be True or False"):
        saturn_score(X, X, standardize="no")


def test_work_on_the_data_is_done_once_and_keyed_by_content(blobs, monkeypatch):
    X, widths, summarize = blobs[0], [], _saturn._summarize
    monkeypatch.setattr(
        _saturn, "_summarize", lambda s, *rest: widths.append(s.data.shape[1]) or summarize(s, *rest)
    )
    memo.forget()
    for d in 1, 2, 3:
        saturn_score(X.copy(), X[:, :d])
    assert widths == [6, 1, 2, 3]
    X[:75] *= 5
    assert saturn_score(X, X[:, :2]) == pytest.approx(oracles.saturn(X, X[:, :2]))


def test_what_is_remembered_is_bounded(monkeypatch):
    monkeypatch.setattr(memo, "BUDGET_BYTES", 2**20)
    memo.forget()
    for seed in range(20):
        X = np.random.default_rng(seed).normal(size=(150, 3))
        saturn_score(X, X)
    assert 2**19 < memo.remembered_bytes() <= 2**20
