"""Each measure's value against ZADU, scikit-learn or a direct formula."""

import importlib
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import metrics as sk
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.datasets import load_digits, make_blobs
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness
from sklearn.model_selection import LeaveOneOut, StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from skdreval import metrics
from skdreval._distances.space import Space
from skdreval.metrics import evaluate, list_measures, neighbor_curves, row_scores
from skdreval.metrics._zadu import MEASURES as ZADU_MEASURES
from tests import oracles

TABLE = list_measures()
OURS = list(TABLE.index[TABLE.extra == ""])
seeds = st.integers(0, 2**31)


@pytest.fixture
def case():
    X, y = make_blobs(180, 7, centers=4, cluster_std=3, random_state=0)
    return X, X[:, :2] / 3, y


def zadu(module, *arguments, **options):
    return importlib.import_module(f"zadu.measures.{module}").measure(*arguments, **options)


@pytest.mark.parametrize("k", [1, 20, 89])
@pytest.mark.parametrize(
    "module", ["trustworthiness_continuity", "mean_relative_rank_error", "local_continuity_meta_criteria"]
)
def test_neighbor_measures_equal_zadu(case, module, k):
    X, Y, _ = case
    totals, per_row = zadu(module, X, Y, k=k, return_local=True)
    for name, value in totals.items():
        assert getattr(metrics, f"{name}_score")(X, Y, n_neighbors=k) == pytest.approx(value, abs=1e-12)
        np.testing.assert_allclose(row_scores(X, Y, name, n_neighbors=k), per_row[f"local_{name}"], atol=1e-12)


def test_other_measures_equal_zadu(case):
    X, Y, y = case
    assert metrics.spearman_score(X, Y) == pytest.approx(zadu("spearman_rho", X, Y)["spearman_rho"], abs=1e-12)
    assert metrics.pearson_score(X, Y) == pytest.approx(zadu("pearson_r", X, Y)["pearson_r"], abs=1e-10)
    expected = zadu("scale_normalized_stress", X, Y) | zadu("neighborhood_hit", Y, y, k=7)
    assert evaluate(X, Y, expected, y, n_neighbors=7) == pytest.approx(expected, abs=1e-10)


@given(st.integers(5, 90), st.sampled_from(["euclidean", "cosine", "manhattan", "correlation"]), seeds)
def test_trustworthiness_equals_scikit_learn(n, metric, seed):
    rng = np.random.default_rng(seed)
    X, Y, k = rng.normal(size=(n, 40)), rng.normal(size=(n, 2)), int(rng.integers(1, (n + 1) // 2))
    found = metrics.trustworthiness_score(X, Y, n_neighbors=k, metric=metric)
    assert found == pytest.approx(trustworthiness(X, Y, n_neighbors=k, metric=metric), abs=1e-12)


@given(st.integers(5, 60), seeds)
def test_sorting_and_counting_give_the_same_ranks_among_ties(n, seed):
    rng = np.random.default_rng(seed)
    X, Y = (np.vstack([np.full(d, 5), rng.integers(3, size=(n, d))]) for d in (3, 2))
    names, k = ["trustworthiness", "continuity", "mrre_false", "mrre_missing"], int(rng.integers(1, n // 2))
    counted = evaluate(X, Y, names, n_neighbors=k)
    with mock.patch("skdreval.metrics._neighbors._MOST_COUNTED_RANKS", 0):
        assert evaluate(X, Y, names, n_neighbors=k) == pytest.approx(counted, abs=1e-14)


@given(st.integers(8, 40), st.sampled_from(oracles.GEOMETRIES), st.booleans(), seeds)
def test_ranks_follow_the_tie_rule_in_every_geometry(n, geometry, tied, seed):
    rng = np.random.default_rng(seed)
    X, Y = rng.normal(size=(n, 4)), rng.normal(size=(n, 2)) * 2
    X, Y = (X.round() * 0.1, Y[rng.integers(n, size=n)]) if tied else (X, Y)
    DX, DY = cdist(X, X), oracles.geodesics(Y, geometry) * (cdist(Y, Y) > 0)
    k = 3
    by_row, kept = oracles.rank_scores(DX, DY, k)
    ks = np.arange(1, n - 1)
    kept = kept.mean(axis=0).clip(0)
    rescaled = ((n - 1) * kept - ks) / (n - 1 - ks)
    expected = {name: max(values.mean(), -1 if name == "rnx_area" else 0) for name, values in by_row.items()}
    expected |= {
        "spearman": stats.spearmanr(*(squareform(D, checks=False).round(9) for D in (DX, DY))).statistic,
        "pearson": stats.pearsonr(*(squareform(D, checks=False) for D in (DX, DY))).statistic,
    }
    assert evaluate(X, Y, expected, n_neighbors=k, output_metric=geometry) == pytest.approx(expected, abs=1e-9)
    np.testing.assert_allclose(neighbor_curves(X, Y, output_metric=geometry), np.c_[kept, rescaled], atol=1e-12)


def test_triplet_accuracy_estimates_all_triplets(case):
    X, Y, _ = case
    rows = zip(cdist(X, X), cdist(Y, Y), strict=True)
    exact = np.mean([(1 + stats.kendalltau(a[a > 0], b[a > 0]).statistic) / 2 for a, b in rows])
    assert metrics.triplet_accuracy_score(X, Y) == pytest.approx(exact, abs=0.005)


def test_label_measures_equal_scikit_learn(case):
    X, Y, y = case
    ward = AgglomerativeClustering(4).fit_predict(Y)
    votes = cross_val_predict(KNeighborsClassifier(15), Y, y, cv=LeaveOneOut(), method="predict_proba")
    wins = votes == votes.max(axis=1, keepdims=True)
    expected = {
        "silhouette": sk.silhouette_score(Y, y),
        "davies_bouldin": sk.davies_bouldin_score(Y, y),
        "variance_ratio": sk.calinski_harabasz_score(Y, y),
        "ari": sk.adjusted_rand_score(y, ward),
        "nmi": sk.normalized_mutual_info_score(y, ward),
        "homogeneity": sk.homogeneity_score(y, ward),
        "knn_accuracy": (wins[np.arange(len(y)), y] / wins.sum(axis=1)).mean(),
        "label_order": stats.spearmanr(pdist(y[:, None]), pdist(Y)).statistic,
    }
    for name, value in expected.items():
        assert getattr(metrics, f"{name}_score")(X, Y, y) == pytest.approx(value, rel=1e-9)
    svm = cross_val_score(SVC(), Y, y, cv=StratifiedKFold(shuffle=True, random_state=0)).mean()
    assert metrics.svm_accuracy_score(X, Y, y) == pytest.approx(svm, abs=0.04)
    clusterer = KMeans(3, random_state=0)
    assert metrics.ari_score(X, Y, y, clusterer=clusterer) == sk.adjusted_rand_score(y, clusterer.fit_predict(Y))


@pytest.mark.parametrize("geometry", ["haversine", "hyperboloid"])
def test_label_measures_in_curved_spaces(case, geometry):
    X, Y, y = case
    y[0] = 9  # A class of one.
    expected = sk.silhouette_samples(oracles.geodesics(Y, geometry), y, metric="precomputed")
    np.testing.assert_allclose(row_scores(X, Y, "silhouette", y, output_metric=geometry), expected, atol=1e-9)
    # A small patch is flat: at the equator, and at the hyperboloid's tip.
    patch, names = (
        Y * 1e-4 + [np.pi / 2 * (geometry == "haversine"), 0],
        ["davies_bouldin", "variance_ratio", "svm_accuracy"],
    )
    assert evaluate(X, patch, names, y, output_metric=geometry) == pytest.approx(
        evaluate(X, Y, names, y), rel=0.02
    )


@pytest.mark.parametrize("name", ZADU_MEASURES)
def test_zadus_measures_by_name_and_in_the_right_direction(case, name):
    X, _, y = case
    good = X[:, :2] * [3, 3]
    X = np.c_[good, X[:, 2:] / 20]
    bad = np.random.default_rng(0).permutation(good)
    if name == "label_continuity":  # It punishes only classes that are drawn further apart than they are.
        bad = good + 100 * y[:, None]
    better, worse = (evaluate(X, Y, name, y)[name] for Y in (good, bad))
    assert {"high": better > worse, "low": better < worse, "zero": abs(better) < abs(worse)}[TABLE.best[name]]


def test_zadus_measures_get_our_options(case):
    X, Y, y = case
    expected = zadu("procrustes", X, Y, k=9) | zadu("class_aware_trustworthiness_continuity", X, Y, y, k=9)
    assert evaluate(X, Y, expected, y, n_neighbors=9) == pytest.approx(expected)
    with pytest.raises(ValueError, match="ZADU, which needs"):
        evaluate(X, Y, "stress", metric="cosine")


@pytest.mark.parametrize("name", TABLE.index[TABLE.cannot_rank != ""])
def test_the_measures_that_cannot_rank_put_shuffled_rows_level_with_pca(name):
    X, y = (part[:200] for part in load_digits(return_X_y=True))
    Y = PCA(2).fit_transform(X)
    good = evaluate(X, Y * 10 ** (name == "stress"), name, y)[name]
    shuffled = evaluate(X, np.random.default_rng(0).permutation(Y), name, y)[name]
    assert shuffled >= good if TABLE.best[name] == "high" else shuffled < good * 1.01


@pytest.mark.filterwarnings("ignore:HDBSCAN finds no cluster")
def test_missing_values_under_their_metric(case):
    X, Y, y = case
    X = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)
    distances = sk.pairwise.nan_euclidean_distances(X)
    expected = evaluate(distances, Y, OURS, y, metric="precomputed", on_mismatch="ari")
    found = evaluate(X, Y, OURS, y, metric="nan_euclidean", on_mismatch="ari", standardize=False)
    assert found == pytest.approx(expected, abs=1e-7)
    with pytest.raises(ValueError, match="ZADU, which takes no missing"):
        evaluate(X, Y, "stress", metric="nan_euclidean")


def test_a_vector_from_pdist_is_a_distance_matrix(case):
    X, Y, y = case
    expected = evaluate(X, Y, y=y, standardize=False)
    assert evaluate(pdist(X), Y, y=y, metric="precomputed") == pytest.approx(expected)


def test_noise_and_masked_labels_are_left_out(case):
    X, Y, y = case
    names = list(TABLE.query("needs_labels and extra == ''").index.drop("dbcv"))  # It counts noise.
    hidden = np.arange(len(y)) < 20
    expected = evaluate(X[20:], Y[20:], names, y[20:])
    for labels in np.where(hidden, -1, y), np.ma.masked_array(y, hidden):
        with pytest.warns(UserWarning, match="20 rows have no label"):
            assert evaluate(X, Y, names, labels) == expected
    assert evaluate(X, Y, names, y % 2 * 2 - 1) == evaluate(X, Y, names, y % 2)


def test_labels_as_people_write_them(case):
    import polars as pl

    X, Y, y = case
    names = ["silhouette", "label_order"]
    expected = evaluate(X, Y, names, y)
    doses = np.array(["0.5 mg", "2 mg", "10 mg", "100 mg"])[y]
    padded = [dose + " " * (row % 2) for row, dose in enumerate(doses)]
    grades = ["none", "low", "medium", "high"]
    for labels in doses, padded, pl.Series(np.array(grades)[y], dtype=pl.Enum(grades)):
        assert evaluate(X, Y, names, labels) == expected
    with pytest.warns(UserWarning, match="differ only in case.*'Basal', 'basal'"):
        found = metrics.silhouette_score(X, Y, np.array(["Basal", "basal ", "LumA", "LumB"])[y])
    assert found == pytest.approx(expected["silhouette"])


def test_a_missing_extra_gives_the_install_line(case, monkeypatch):
    monkeypatch.setitem(importlib.sys.modules, "zadu", None)
    with pytest.raises(ImportError, match=r'pip install "skdreval\[zadu\]"'):
        evaluate(*case[:2], "stress")


def test_together_equals_alone_and_computes_each_distance_once(case, monkeypatch):
    X, Y, y = case
    assert evaluate(X, Y, OURS, y) == pytest.approx(
        {
            name: getattr(metrics, f"{name}_score")(X, Y, **({"y": y} if TABLE.needs_labels[name] else {}))
            for name in OURS
        },
        nan_ok=True,
    )
    rows, keys = [], Space.keys
    monkeypatch.setattr(Space, "keys", lambda space, some: rows.append(len(some)) or keys(space, some))
    evaluate(X, Y, ["trustworthiness", "continuity", "lcmc", "mrre_false", "rnx_area", "triplet_accuracy"])
    assert sum(rows) == 2 * len(X)


def test_row_scores_find_a_misplaced_point(case):
    X = case[1]
    Y = X.copy()
    Y[7] = X[cdist(X[7:8], X).argmax()] + 0.01
    assert row_scores(X, Y).argmin() == 7
    np.testing.assert_array_equal(row_scores(X, Y, rows=[7, 3]), row_scores(X, Y)[[7, 3]])
    with pytest.raises(ValueError, match="no value per row"):
        row_scores(X, Y, "pearson")
