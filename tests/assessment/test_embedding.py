import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from scipy import sparse, stats
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from skdreval._assessment.embedding import assess_embedding
from skdreval._evidence import misplaced
from skdreval.metrics import evaluate, row_scores
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._misplaced import Rule
from skdreval.metrics._options import Options
from skdreval.metrics._sampling import Sizes
from skdreval.plot._embedding_assessment import EmbeddingAssessmentDisplay
from tests import datasets, oracles
from tests.metrics.test_misplaced import remoteness_by_sorting
from tests.quality.misplaced import flagged_shares, umap

CENTRES = 20 * np.array([[0, 0], [1, 0], [0, 1], [1, 1]])


@pytest.fixture
def flat():
    """Four groups in a plane, sorted by class."""
    return make_blobs(400, centers=CENTRES, shuffle=False, random_state=0)


@pytest.fixture
def rough():
    X, y = make_blobs(300, 8, centers=4, cluster_std=3, random_state=0)
    return X, X[:, :2] / 8, y


@pytest.mark.parametrize("geometry", oracles.GEOMETRIES)
def test_rows_and_measures_equal_the_slow_formula_and_the_public_functions(rough, geometry):
    X, Y, y = rough
    found = assess_embedding(X, Y, y, output_metric=geometry)
    D, E = cdist(X, X), oracles.geodesics(Y, geometry)
    np.testing.assert_allclose(found.rows.false_remoteness, remoteness_by_sorting(E, D, 10))
    np.testing.assert_allclose(found.rows.torn_remoteness, remoteness_by_sorting(D, E, 10))
    assert found.rows.misplaced.dtype == bool
    np.testing.assert_array_equal(
        found.rows.misplaced, row_scores(X, Y, "misplaced_share", output_metric=geometry)
    )
    names = found.measures.index
    assert found.measures.value.to_dict() == pytest.approx(evaluate(X, Y, names, y, output_metric=geometry))
    assert found.measures.pca.to_dict() == pytest.approx(evaluate(X, PCA(2).fit_transform(X), names, y))
    np.testing.assert_allclose(found.measures.chance, [1, 0.5, 0.5, 0.05, 0, 0.25], atol=0.07)


def test_a_perfect_picture_has_no_fault(flat):
    X, y = flat
    found = assess_embedding(X, 3 * X[:, ::-1] + 5, y)
    assert not found.rows.remoteness.any()
    assert found.worst().empty
    assert not found.classes[["torn_apart", "overlaid"]].any(axis=None)
    assert "None of the 400 rows" in str(found)
    assert "No class is found torn" in str(found)


@pytest.mark.parametrize("kind", ["random", "collapsed", "all but one collapsed"])
def test_a_useless_picture_is_condemned(flat, kind):
    X, y = flat
    Y = np.zeros((400, 2))
    if kind == "random":
        Y = np.random.default_rng(0).normal(size=(400, 2))
    elif kind == "all but one collapsed":
        Y[0] = 1
    found = assess_embedding(X, Y, y)
    assert found.rows.misplaced.mean() > 0.95
    assert found.classes.overlaid.all()
    assert str(found).startswith("Do not trust")


def test_the_two_faults_are_told_apart(flat):
    X, y = flat
    laid_over = X - CENTRES[y] * (y == 3)[:, None] / [1, np.inf]  # Class 3 goes on class 2, and stays whole.
    rows = assess_embedding(X, laid_over).rows
    assert rows.false_neighbors[y >= 2].any()
    assert not rows.torn.any()

    exiled = X.copy()
    exiled[7] = [-500, 0]  # Still nearest to its own class, but its real neighbours are lost among the others.
    exiled[150] = CENTRES[2]
    worst = assess_embedding(X, exiled).worst()
    assert worst.index[0] == 150
    assert set(worst.index) <= {7, 150}
    assert worst.loc[150, ["false_neighbors", "torn"]].all()


def test_classes_that_the_picture_tears_or_overlays_are_named(flat):
    X, y = flat
    Y = X.copy()
    Y[:100:2] -= 40
    Y[y == 3] -= [20, 0]
    found = assess_embedding(X, Y, np.array(["$a", "_b", "<c>", "d"])[y])
    assert found.classes.torn_apart.to_dict() == {"$a": True, "_b": False, "<c>": False, "d": False}
    assert found.classes.overlaid_with.dropna().to_dict() == {"<c>": "d", "d": "<c>"}
    assert "$a (2 pieces)" in str(found)
    assert ("<c> and d" in str(found)) != ("d and <c>" in str(found))


def test_classes_that_are_so_in_the_data_are_not_named(flat):
    X, y = flat
    labels = np.where(y < 2, 0, 1 + np.arange(400) % 2)  # One class in two places, and two classes in one.
    labels[:5] = 3
    found = assess_embedding(X, X + np.random.default_rng(0).normal(size=X.shape), labels)
    assert found.classes.n_pieces.tolist() == [2, 2, 2, 0]
    assert not found.classes[["torn_apart", "overlaid"]].any(axis=None)
    assert "too small to judge: 3." in str(found)


def test_moved_rows_of_real_data_are_flagged():
    X, y = datasets.load("digits")
    shares = flagged_shares(X, umap(X), y)
    assert shares["moved"] >= 0.95
    assert shares["others"] <= 0.02


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation", "manhattan"])
def test_sparse_rows_and_distances_give_the_dense_result(rough, metric):
    X, Y, y = rough
    X = np.where(np.abs(X) > 1, X, 0)
    expected = assess_embedding(X, Y, y, metric=metric)
    found = assess_embedding(sparse.coo_matrix(X), Y, y, metric=metric)
    for table in "rows", "measures", "classes":
        pd.testing.assert_frame_equal(getattr(found, table), getattr(expected, table))
    found = assess_embedding(pdist(X, metric.replace("manhattan", "cityblock")), Y, y, metric="precomputed")
    pd.testing.assert_frame_equal(found.rows, expected.rows)
    if metric == "euclidean":
        pd.testing.assert_frame_equal(found.measures, expected.measures)


def test_a_metric_takes_its_arguments(rough):
    X, Y, _ = rough
    found = assess_embedding(X, Y, metric="minkowski", metric_kwds={"p": 3})
    expected = assess_embedding(pdist(X, "minkowski", p=3), Y, metric="precomputed")
    pd.testing.assert_frame_equal(found.rows, expected.rows)
    pd.testing.assert_series_equal(found.measures.value, expected.measures.value)


@pytest.mark.parametrize("distort", [lambda X: X + 1e9, lambda X: X * 1e150, lambda X: X * 1e-170])
def test_units_and_origin_do_not_matter(rough, distort):
    X, Y, _ = rough
    expected = assess_embedding(X, Y).measures
    pd.testing.assert_frame_equal(assess_embedding(distort(X), distort(Y)).measures, expected, atol=1e-3)


def test_frames_keep_their_index_and_labels_may_be_missing(rough):
    X, Y, y = rough
    index = [f"cell {i}" for i in range(300, 0, -1)]
    labels = pd.Series(np.array(["a", "b", "c", None])[y], index)
    found = assess_embedding(pd.DataFrame(X, index), Y, labels)
    assert found.rows.index.tolist() == index
    assert found.rows.label.isna().sum() == (y == 3).sum()
    assert found.classes["size"].to_dict() == labels.value_counts().to_dict()
    plain = assess_embedding(
        pl.DataFrame(X), pl.DataFrame(Y), pl.Series(labels.astype(object).fillna("").tolist())
    )
    pd.testing.assert_frame_equal(plain.rows, found.rows.reset_index(drop=True))
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


def test_missing_values_under_their_metric(rough):
    X, Y, y = rough
    X = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)
    measures = assess_embedding(X, Y, y, metric="nan_euclidean").measures
    assert measures.pca["trustworthiness"] > 0.85


@pytest.mark.parametrize("n", [3, 5, 12])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("d", [1, 4])
def test_tiny_data(n, d, form):
    rng = np.random.default_rng(n)
    found = assess_embedding(form(rng.normal(size=(n, d))), rng.normal(size=(n, 3)), np.arange(n) % 2)
    assert np.isfinite(found.measures[["value", "pca", "chance"]]).all(axis=None)
    assert "too small to judge" in str(found)


def test_bad_input_is_refused(rough):
    X, Y, y = rough
    for arguments, options, message in [
        ((X, Y[1:]), {}, "300 rows, but X_embedded has 299"),
        ((X, Y, y[1:]), {}, "one label for each of 300 rows"),
        ((X, Y, y * 0), {}, "at least 2 classes"),
        ((X, Y, X[:, 0]), {}, "more rows than classes"),
        ((pd.DataFrame(X), pd.DataFrame(Y)[::-1]), {}, "different row indexes"),
        ((X, pd.DataFrame(Y), pd.Series(y)[::-1]), {}, "different row indexes"),
        ((X, np.where(Y > 1, np.nan, Y)), {}, "rows with NaN"),
        ((X * 0, Y), {}, "All rows of X are equal"),
        ((X[:2], Y[:2]), {}, "at least 3 rows"),
        ((X, Y), {"n_neighbors": 150}, "n_neighbors"),
        ((X, Y), {"output_metric": "torus"}, "output_metric"),
        ((sparse.eye_array(200_001), np.arange(200_001.0)[:, None]), {"metric": "l1"}, "limit is 200,000"),
    ]:
        with pytest.raises(ValueError, match=message):
            assess_embedding(*arguments, **options)


@pytest.mark.parametrize(
    ("metric", "geometry", "size"),
    [
        ("euclidean", "euclidean", 2),
        ("cosine", "haversine", 2),
        ("correlation", "hyperboloid", 2),
        ("l2", "euclidean", 7),
    ],
)
def test_the_estimate_for_large_data_is_near_the_exact_value(metric, geometry, size):
    X, _ = make_blobs(3000, 10, centers=6, cluster_std=3, random_state=0)
    Y = X[:, :size] / 8
    Y[:100] = Y[100:200] + 0.001
    comparison = Comparison.of(X, Y, None, Options(metric=metric, output_metric=geometry))
    rule = Rule.of(comparison)
    exact = misplaced.remoteness_of_rows(comparison, rule)
    estimated = misplaced.estimated_remoteness(comparison, rule)
    assert np.quantile(np.abs(estimated - exact), 0.99) < 0.02
    assert ((estimated > 0.1) == (exact > 0.1)).mean() > 0.97


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "jaccard"])
def test_the_estimate_for_sparse_data_is_near_the_exact_value(metric):
    X, _ = make_blobs(2000, 60, centers=6, cluster_std=6, random_state=0)
    X = np.where(X > 3, X, 0)
    comparison = Comparison.of(sparse.csr_array(X), PCA(2).fit_transform(X), None, Options(metric=metric))
    rule = Rule.of(comparison)
    exact = misplaced.remoteness_of_rows(comparison, rule)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(misplaced, "_REFERENCE_ROWS", 1000)
        estimated = misplaced.estimated_remoteness(comparison, rule)
    assert np.quantile(np.abs(estimated - exact), 0.95) < 0.025


def test_large_data_with_copies_and_collapsed_pictures(monkeypatch):
    monkeypatch.setattr(misplaced, "ROW_SIZES", Sizes(100, 100, 100))
    rng = np.random.default_rng(0)
    X = np.vstack([np.full((1000, 2), 9), rng.integers(40, size=(2000, 2)) / 10])
    assert not assess_embedding(X, X).rows.misplaced.any()
    spread = X + np.where(X == 9, rng.normal(scale=0.1, size=X.shape), 0)
    assert not assess_embedding(X, spread).rows.misplaced.any()
    found = []
    for threads in 1, 2:
        with threadpool_limits(threads):
            found.append(assess_embedding(X, X == 9).rows)
    pd.testing.assert_frame_equal(*found)
    # A random row of the 2,000 at one place is among the nearest tenth of all 3,000 with probability 0.15.
    assert found[0].misplaced[1000:].mean() == pytest.approx(stats.binom.cdf(2, 10, 0.15), abs=0.04)


@pytest.mark.parametrize(("geometry", "size"), [*((name, 2) for name in oracles.GEOMETRIES), ("euclidean", 1)])
def test_the_display_draws_each_row_once_by_its_fault(rough, geometry, size):
    X, Y, y = rough
    display = EmbeddingAssessmentDisplay.from_predictions(X, Y[:, :size], y, output_metric=geometry)
    display.figure_.canvas.draw()
    picture, measures = display.ax_
    counts = display.assessment.rows.groupby(["torn", "false_neighbors"]).size()
    assert [len(points.get_offsets()) for points in picture.collections] == counts.tolist()
    np.testing.assert_array_equal(measures.lines[0].get_xdata()[1:], display.assessment.measures.value[1:])
    with pytest.raises(ValueError, match="two axes"):
        display.plot(picture)
    pyplot.close(display.figure_)
