"""Estimates from samples: unbiased, with standard errors that mean what they say."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.cluster import HDBSCAN
from sklearn.decomposition import PCA

from skdreval.benchmark._trial import _score
from skdreval.metrics import estimate, evaluate, list_measures, neighbor_curves
from skdreval.metrics._catalog import MEASURES
from skdreval.metrics._sampling import Sizes
from tests import datasets

CALIBRATED = ["trustworthiness", "continuity", "neighbors_kept", "rnx_area", "pearson", "scale_normalized_stress"]
CALIBRATED += ["triplet_accuracy", "silhouette", "knn_accuracy"]


@pytest.fixture(scope="module")
def cells():
    X, y = datasets.load("cord_blood_cells")
    X = X[:, ::10]  # Raw genes: some are seen in a few cells only.
    return X, PCA(2, random_state=0).fit_transform(X), y


def check_calibration(X, Y, y, names, sample_size, repeats, **options):
    exact = evaluate(X, Y, names, y, sample_size=None, **options)
    draws = [
        estimate(X, Y, names, y, sample_size=sample_size, random_state=seed, **options) for seed in range(repeats)
    ]
    for name in names:
        values, errors = np.array([draw[name][:2] for draw in draws]).T
        typical = np.sqrt(np.mean(errors**2))
        assert abs(values.mean() - exact[name]) < 0.6 * typical, name
        assert 0.6 < values.std() / typical < 1.35, name
        assert np.mean(np.abs(values - exact[name]) < 2 * errors) >= 0.85, name


def test_measures_by_rows_are_calibrated(cells):
    check_calibration(*(part[::3] for part in cells), CALIBRATED, 200, 50)


def test_measures_by_batches_are_calibrated(cells):
    check_calibration(*cells, ["saturn", "spearman"], 2500, 40)


def test_rare_columns_do_not_bias_saturn():
    """A plain subset of 1,000 digits scores about 0.01 too high, and one of 250 about 0.1."""
    X = np.tile(datasets.load("digits")[0], (6, 1))
    check_calibration(X, PCA(2).fit_transform(X), None, ["saturn"], 5000, 30)


@pytest.mark.parametrize("kind", ["one row", "a heavy tail", "a small group"])
def test_far_rows_leave_the_errors_true(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 5))
    far = {"one row": [-999], "a heavy tail": rng.standard_cauchy(400) * 5, "a small group": np.full(300, 200)}
    X[: len(far[kind]), 3] += far[kind]
    check_calibration(X, X[:, :2], None, ["pearson", "scale_normalized_stress"], 200, 40)
    if kind == "a small group":  # Scaled columns would bring it near.
        check_calibration(X, X[:, 2:4] / [1, 100], None, ["saturn"], 1000, 40, standardize=False)
    else:
        check_calibration(X, X[:, :2], None, ["saturn"], 1000, 40)


def test_one_wild_entry_just_over_the_threshold():
    X = np.random.default_rng(0).normal(size=(20_001, 5))
    X[7, 3] = -999
    names = ["pearson", "saturn"]
    exact = evaluate(X, X[:, :2], names, sample_size=None)
    for name, result in estimate(X, X[:, :2], names).items():
        assert abs(result.value - exact[name]) < 3 * result.standard_error < 0.015


def test_a_rough_value_is_not_given_in_silence(monkeypatch):
    X = np.random.default_rng(0).normal(size=(1000, 2))
    monkeypatch.setitem(MEASURES, "knn_accuracy", MEASURES["knn_accuracy"]._replace(sizes=Sizes(500, 20, 1000)))
    with pytest.warns(UserWarning, match="knn_accuracy is .* standard error of .* 120 of 1,000 rows"):
        evaluate(X, X, "knn_accuracy", np.arange(1000) % 2)


def small_groups(sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(0).normal(size=(len(y), 2)) + 100 * y[:, None], y


@pytest.mark.parametrize("last", [100, 101])
def test_hdbscaness_does_not_jump_where_sampling_begins(last):
    X, _ = small_groups([19_700, 100, 100, last])
    assert evaluate(X, X, "hdbscaness", min_cluster_size=50, on_mismatch="penalize") == {"hdbscaness": 1}


def test_small_classes_survive_a_subsample():
    X, y = small_groups([3700, 100, 100, 100])
    assert evaluate(X, X, "ari", y, clusterer=HDBSCAN(50, copy=True), sample_size=1000)["ari"] > 0.98
    X, y = small_groups([3994, 3, 3])
    assert evaluate(X, X, "ari", y, sample_size=200)["ari"] == 1
    assert evaluate(X, np.random.default_rng(1).normal(size=X.shape), "ari", y, sample_size=200)["ari"] < 0.05


def test_estimates_are_seeded_and_say_their_size(cells):
    X, Y, y = cells
    names = ["trustworthiness", "saturn", "hdbscaness", "nmi", "svm_accuracy"]
    first, again, other = (
        estimate(X, Y, names, y, sample_size=300, random_state=s, on_mismatch="ari") for s in (0, 0, 1)
    )
    assert first == again
    for name in names:
        assert first[name].sample_size == 300
        assert first[name].standard_error > 0
        assert first[name].value != other[name].value
    assert estimate(X[:200], Y[:200], "continuity", sample_size=300)["continuity"][1:] == (0, 200, 0)
    sampled, whole = (neighbor_curves(X[:2000], Y[:2000], sample_size=size) for size in (500, None))
    np.testing.assert_allclose(sampled.q_nx, whole.q_nx, atol=0.03)


def test_large_data_are_sampled_by_default_and_exact_values_refused():
    X = np.random.default_rng(0).normal(size=(300_000, 3)).astype(np.float32)
    result = estimate(X, X[:, :2], "spearman")["spearman"]
    assert result.sample_size == 100_000
    assert 0 < result.standard_error < 0.002
    table = list_measures().query("exact_up_to < 1e6")
    for name in table.index:
        with pytest.raises(ValueError, match=r"300,000 rows is too large.*sample_size='auto'"):
            evaluate(X, X[:, :2], name, X[:, 0] > 0, sample_size=None)


def test_memory_follows_working_memory():
    import tracemalloc

    X = np.random.default_rng(0).normal(size=(60_000, 2))
    names, peaks = ["trustworthiness", "pearson"], []
    evaluate(X[:50], X[:50], names)
    for megabytes in 4, 1024:
        with config_context(working_memory=megabytes):
            tracemalloc.start()
            evaluate(X, X[:, :1], names, sample_size=100)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[0] < 15e6 < 30e6 < peaks[1]


def test_the_smallest_sample_still_gives_saturn():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(101, 12)) * 4
        result = estimate(X, X[:, :2] + rng.normal(size=(101, 2)), "saturn", sample_size=100)["saturn"]
        assert -1 < result.value < 2
        assert result.standard_error > 0


def test_a_comparison_names_a_rough_value_too(monkeypatch):
    X = np.random.default_rng(0).normal(size=(1000, 2))
    monkeypatch.setitem(MEASURES, "triplet_accuracy", MEASURES["triplet_accuracy"]._replace(sizes=Sizes(9, 3, 99)))
    scores = _score(X, X[:, :1], "euclidean", "euclidean", {}, ["triplet_accuracy"], {}, 0)
    assert "standard error" in scores[None]["reason"]
