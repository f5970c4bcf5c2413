"""Verdicts on anyone's clusters."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from skdreval import ConsensusUMAPClusterer
from skdreval._assessment.clusters import assess_clusters
from skdreval.plot._cluster_assessment import ClusterAssessmentDisplay


def k_means(X, k):
    return KMeans(k, random_state=0).fit_predict(X)


def two_groups(n, distance, d=20, seed=0):
    labels = np.arange(2 * n) % 2
    return np.random.default_rng(seed).normal(size=(2 * n, d)) + labels[:, None] * distance / d**0.5, labels


@pytest.fixture(scope="module")
def cut_blobs():
    """Three groups, of which the first is cut into clusters 0 and 3, the larger being 0."""
    X, groups = make_blobs(450, 8, centers=3, random_state=0)
    labels = groups.copy()
    labels[(groups == 0) & (X[:, 0] > np.quantile(X[groups == 0, 0], 0.6))] = 3
    return X, labels, groups


def test_the_tables_and_the_summary(cut_blobs):
    X, labels, groups = cut_blobs
    result = assess_clusters(X, labels)
    assert list(result.pairs) == ["first", "second", "verdict", "p_value", "depth", "separation", "reason"]
    assert result.pairs.query("verdict != 'gap'")[["first", "second"]].to_numpy().tolist() == [[0, 3]]
    assert result.clusters["size"].tolist() == [90, 150, 150, 60]
    assert result.clusters.verdict.tolist() == ["no gap", "gap", "gap", "no gap"]
    assert result.clusters.nearest_cluster[[0, 3]].tolist() == [3, 0]
    np.testing.assert_array_equal(result.labels, labels)
    np.testing.assert_array_equal(result.merged_labels, groups)
    for words in "No gap, so joined: 0, 3.", "neighbours: 1, 2.", "has 3 clusters", "continuum":
        assert words in str(result)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


@given(st.integers(0, 2**31), st.integers(2, 14), st.floats(0.5, 5))
@settings(max_examples=25)
def test_exactly_the_pairs_with_no_gap_are_joined(seed, k, spread):
    X, _ = make_blobs(500, 2 + seed % 6, centers=4, cluster_std=spread, random_state=seed)
    labels = k_means(X, k)
    result = assess_clusters(X, labels)
    pairs = result.pairs
    targets = result.clusters.merged_into.to_numpy()
    np.testing.assert_array_equal(result.merged_labels, targets[labels])
    np.testing.assert_array_equal(targets[pairs["first"]] == targets[pairs.second], pairs.verdict == "no gap")
    np.testing.assert_array_equal(pairs.p_value < 0.05, pairs.verdict == "gap")
    np.testing.assert_array_equal(pairs.reason != "", pairs.verdict == "too few rows")
    joins = pairs[pairs.verdict == "no gap"]
    graph = sparse.coo_array((np.ones(len(joins)), (joins["first"], joins.second)), (k, k))
    assert adjusted_rand_score(connected_components(graph, directed=False)[1], targets) == 1


def test_a_mixed_cluster_does_not_chain_two_groups_together():
    X, groups = two_groups(400, 5, d=5)
    labels = np.where(np.arange(800) < 200, 2, groups)
    result = assess_clusters(X, labels)
    assert result.clusters.merged_into[0] != result.clusters.merged_into[1]


def test_a_valley_that_only_the_joined_pieces_show_keeps_them_apart():
    X, groups = two_groups(1200, 3.6, d=8)
    labels = np.empty(len(X), int)
    for group in 0, 1:
        labels[groups == group] = 20 * group + k_means(X[groups == group], 20)
    result = assess_clusters(X, labels)
    assert "valley if joined" in set(result.pairs.reason)
    assert "gap" not in set(result.pairs.verdict)
    assert len(set(result.merged_labels)) == 2
    assert adjusted_rand_score(groups, result.merged_labels) > 0.7  # The groups overlap: a plane gives 0.86.


def test_a_weak_valley_forbids_a_join_unless_a_cloud_vouches_for_it():
    """Both are the same two groups, too few to be a cloud until a third piece is added on the far side."""
    quantiles = stats.norm.ppf(np.linspace(0.005, 0.995, 150))
    X = np.concatenate([quantiles, quantiles + 3.2, np.linspace(-12, -1.5, 200)])[:, None]
    labels = np.repeat([0, 1, 2], [150, 150, 200])
    assert assess_clusters(X[:300], labels[:300]).pairs.reason.tolist() == ["possible valley"]
    assert assess_clusters(X, labels).pairs.verdict[0] == "no gap"


@pytest.mark.parametrize("d", [2, 10, 50])
def test_a_cloud_becomes_whole(d):
    X = np.random.default_rng(d).normal(size=(800, d))
    assert len(set(assess_clusters(X, k_means(X, 8)).merged_labels)) == 1


def test_small_clusters_are_left_alone():
    X = np.random.default_rng(0).normal(size=(60, 10))
    labels = k_means(X, 4)
    result = assess_clusters(X, labels)
    assert set(result.pairs.reason) == {"small cluster"}
    np.testing.assert_array_equal(result.merged_labels, labels)


@pytest.mark.parametrize("n", [1000, 6000])  # The larger pair is thinned.
def test_the_effect_is_that_of_the_true_density(n):
    pair = assess_clusters(*two_groups(n, 4, d=5)).pairs.iloc[0]
    quartile = stats.norm.ppf(0.75)
    half_width = (4 - 2 * quartile) / 4
    valley = (stats.norm.cdf(2 + half_width) - stats.norm.cdf(2 - half_width)) / half_width
    assert pair.verdict == "gap"
    assert pair.separation == pytest.approx(4, abs=0.2)
    assert pair.depth == pytest.approx(1 - valley / (0.5 / (2 * quartile)), abs=0.08)


def test_thinning_is_unrelated_to_labels_drawn_with_a_common_seed():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=6000)
    pair = assess_clusters(rng.normal(size=(6000, 2)) + labels[:, None] * [4, 0], labels).pairs.iloc[0]
    assert pair.verdict == "gap"
    assert pair.separation == pytest.approx(4, abs=0.2)


@pytest.mark.parametrize("d", [2, 20])
def test_noise_between_two_clusters_is_no_gap(d):
    X = np.random.default_rng(0).normal(size=(1500, d))
    is_noise = np.abs(X[:, 0]) < 0.6
    labels = np.where(is_noise, -1, X[:, 0] > 0)
    assert assess_clusters(X[~is_noise], labels[~is_noise]).pairs.verdict.tolist() == ["gap"]
    result = assess_clusters(X, labels)
    assert result.pairs.verdict.tolist() == ["no gap"]
    np.testing.assert_array_equal(result.merged_labels == -1, is_noise)


def test_copies_and_outliers_change_no_verdict(cut_blobs):
    X, labels, _ = cut_blobs
    more = np.vstack([X, np.repeat(X[:5], 40, axis=0), np.full((1, 8), 1e6), np.full((9, 8), -1e4)])
    result = assess_clusters(more, np.concatenate([labels, np.repeat(labels[:5], 40), [4], [5] * 9]))
    pd.testing.assert_frame_equal(result.pairs, assess_clusters(X, labels).pairs)
    assert result.clusters.verdict[[4, 5]].tolist() == ["too few rows", "gap"]
    assert result.clusters.nearest_cluster.tolist()[3:] == [0, None, None]


def test_few_points_with_many_copies_have_gaps():
    labels = np.arange(300) % 3
    assert assess_clusters(np.eye(3)[labels], labels).clusters.verdict.tolist() == ["gap"] * 3


@pytest.mark.parametrize("n_clusters", [None, 25])
def test_the_consensus_carries_the_same_verdicts(n_clusters):
    X = load_digits().data[:500]
    X = np.vstack([X, X[:30], np.full((1, 64), 1e4), np.full((6, 64), -1e3)])
    model = ConsensusUMAPClusterer(n_runs=8, n_clusters=n_clusters, random_state=0).fit(X)
    ours = assess_clusters(X, model.labels_).clusters
    assert ours.verdict.tolist() == model.clusters_.verdict.tolist()
    assert [-1 if name is None else name for name in ours.nearest_cluster] == list(model.clusters_.nearest_cluster)
    np.testing.assert_allclose(ours.p_value, model.clusters_.p_value)
    assert n_clusters is None or ours.verdict.nunique() > 1


@pytest.mark.parametrize(
    ("convert", "metric"),
    [
        (sparse.csc_matrix, "euclidean"),
        (sparse.csr_array, "cosine"),
        (pd.DataFrame, "manhattan"),
        (pl.DataFrame, "correlation"),
        (np.float32, "chebyshev"),
        (lambda X: X * 1e-30 + 1e-25, "euclidean"),
        (lambda X: sparse.hstack([X, sparse.csr_array((len(X), 5000))]), "euclidean"),
        (pdist, "precomputed"),
        (lambda X: squareform(pdist(X)), "precomputed"),
        (lambda X: kneighbors_graph(X, 14, mode="distance"), "precomputed"),
        (lambda X: kneighbors_graph(X, 9, mode="distance"), "precomputed"),
    ],
)
def test_each_kind_of_data(cut_blobs, convert, metric):
    X, labels, groups = cut_blobs
    np.testing.assert_array_equal(assess_clusters(convert(X), labels, metric=metric).merged_labels, groups)


def test_a_metric_takes_its_arguments():
    X, labels = two_groups(200, 0, d=3)
    X[:, 0] += 10 * labels
    for weights, verdict in ([1, 1, 1], "gap"), ([0, 1, 1], "no gap"):
        result = assess_clusters(X, labels, metric="minkowski", metric_kwds={"p": 3, "w": weights})
        assert result.pairs.verdict.tolist() == [verdict]


def test_a_graph_tells_a_gap_from_a_cut():
    for distance, verdict in (6, "gap"), (0, "no gap"):
        X, _ = two_groups(300, distance, d=10)
        result = assess_clusters(kneighbors_graph(X, 14, mode="distance"), k_means(X, 2), metric="precomputed")
        assert result.pairs.verdict.tolist() == [verdict]


@pytest.mark.parametrize("kind", [list, pd.Series, pd.Categorical, pl.Series, lambda y: pd.array(y, "string")])
def test_names_and_missing_labels_are_kept(cut_blobs, kind):
    X, labels, groups = cut_blobs
    names = np.array(["T", "B", "NK", "T2"], object)
    given_labels = kind([None, *names[labels[1:]]])
    result = assess_clusters(X, given_labels)
    assert result.clusters.merged_into.to_dict() == {"B": "B", "NK": "NK", "T": "T", "T2": "T"}
    assert isinstance(result.merged_labels, np.ndarray if kind is list else type(given_labels))
    assert pd.isna(result.merged_labels[0])
    assert list(result.merged_labels[1:]) == list(names[groups[1:]])


def test_a_categorical_column_keeps_its_index(cut_blobs):
    X, labels, groups = cut_blobs
    index = [f"cell {i}" for i in range(len(X))]
    column = pd.Series(labels.astype(str), index, "category", "leiden")
    merged = assess_clusters(pd.DataFrame(X, index), column).merged_labels
    pd.testing.assert_series_equal(merged, pd.Series(groups.astype(str), index, "category", "leiden"))
    with pytest.raises(ValueError, match="different row indexes"):
        assess_clusters(pd.DataFrame(X), column)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.zeros(50), "at least 2 clusters, but labels has 1"),
        (np.full(50, -1), "labels has 0"),
        (np.linspace(0, 1, 50), "All 50 labels differ"),
        (np.arange(49) % 2, "one label for each of 50 rows"),
        (np.zeros((50, 2)), "one label for each"),
    ],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        assess_clusters(np.random.default_rng(0).normal(size=(50, 3)), labels)


def test_bad_data_are_refused():
    with pytest.raises(ValueError, match="All rows of X are equal"):
        assess_clusters(np.ones((10, 2)), np.arange(10) % 2)
    with pytest.raises(ValueError, match="missing"):
        assess_clusters(np.full((10, 2), np.nan), np.arange(10) % 2)


@pytest.mark.parametrize("n", [3, 5, 12])
def test_tiny_data_cannot_tell(n):
    result = assess_clusters(np.random.default_rng(0).normal(size=(n, 2)), np.arange(n) % 2)
    assert result.clusters.verdict.tolist() == ["too few rows"] * 2


def test_the_display_shows_each_pair_and_the_names_as_typed(cut_blobs):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    X, labels, _ = cut_blobs
    labels = np.array(["$a^$", "<b>", "_c", "d"])[labels]
    display = ClusterAssessmentDisplay.from_predictions(X, labels)
    display.figure_.canvas.draw()
    assert [text.get_text() for text in display.ax_.get_yticklabels()] == ["$a^$", "d", "<b>", "_c"]
    assert len(display.cells_.get_paths()) == 2 * len(assess_clusters(X, labels).pairs)
    assert display.pairs[display.verdicts == "no gap"].tolist() == [[0, 1]]
    assert [frame.get_width() for frame in display.ax_.patches] == [2]
    pyplot.close(display.figure_)
