"""The default consensus: its levels, and the groups that it must and must not find."""

import itertools
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage
from sklearn.cluster import HDBSCAN
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from skdreval import ConsensusUMAPClusterer
from tests import datasets, oracles
from tests.quality import tables


def consensus(n_runs=16, **params):
    return ConsensusUMAPClusterer(n_runs, **{"random_state": 0} | params)


def gaussian(n, d, shift=0, seed=0):
    X = np.random.default_rng([seed, n]).normal(size=(n, d))
    X[:, 0] += shift
    return X


def is_nested(coarse, fine):
    return len(set(zip(coarse, fine, strict=True))) == len(set(fine))


def with_strays(X):
    far = np.random.default_rng(0).normal(0, 1000 * X.std(), (6, X.shape[1]))
    return np.vstack([X, far[:4], np.repeat(far[4:], 7, axis=0)])


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"output_metric": "haversine"},
        {"output_metric": "hyperboloid"},
        {"n_clusters": 4},
        {"n_clusters": 30},
        {"noise": "cluster"},
        {"metric": "manhattan", "min_cluster_size": 7},
        {"n_runs": 2, "row_fraction": 0.6},
        {"clusterer": HDBSCAN(20)},
    ],
    ids=str,
)
def test_the_levels_the_tables_and_the_linkage_tell_one_tree(params):
    model = consensus(**params).fit(with_strays(datasets.load("digits")[0][:400]))
    levels = model.level_labels_
    assert 3 <= len(levels) <= 8
    assert all(is_nested(*pair) for pair in itertools.pairwise(levels))
    np.testing.assert_array_equal(levels[model.levels_.chosen], [model.labels_])
    np.testing.assert_array_equal(model.levels_.n_clusters, levels.max(axis=1) + 1)
    assert model.levels_.smallest.min() >= params.get("min_cluster_size", 4)
    assert model.n_clusters_ == params.get("n_clusters", model.n_clusters_)

    assert is_valid_linkage(model.linkage_) and is_monotonic(model.linkage_)
    clustered = model.labels_ >= 0
    for level in levels:
        undone = model.linkage_.copy()
        undone[:, 2] = np.arange(len(undone))  # Equal heights would hide a level.
        from_linkage = fcluster(undone, level.max() + 1, "maxclust")[levels[-1]]
        assert adjusted_rand_score(level[clustered], from_linkage[clustered]) == 1

    clusters = model.clusters_
    np.testing.assert_array_equal(clusters["size"], np.bincount(model.labels_[clustered]))
    np.testing.assert_array_equal(clusters.stability, model.cluster_stability_)
    assert set(clusters.verdict) <= {"gap", "no gap", "too few rows"}
    assert (clusters.nearest_cluster != clusters.index).all()
    assert all((model.labels_[rows] == label).all() for label, rows in clusters.typical_rows.items())
    own_memberships = model.memberships_[clustered, model.labels_[clustered]]
    linked = model.confidence_[clustered] > 0
    np.testing.assert_allclose(model.probabilities_[clustered][linked], own_memberships[linked])
    np.testing.assert_array_equal(model.probabilities_[~clustered], 0)


def test_the_best_level_is_at_height_1():
    model = consensus().fit(datasets.load("digits")[0][:400])
    at_one = fcluster(model.linkage_, 1, "distance")[model.level_labels_[-1]]
    assert adjusted_rand_score(model.labels_, at_one) == 1


CLOUDS = {
    "plain": lambda X: X,
    "rounded": lambda X: (2 * X).round(),
    "coarsely rounded": lambda X: X[:, :2].round(),
    "binary": lambda X: (np.hstack([X, X[::-1]]) > 0).astype(float),
    "with copies": lambda X: np.vstack([X, np.repeat(X[:1], 15, axis=0)]),
    "one large column": lambda X: X * [1000, 1, 1, 1, 1],
    "one column": lambda X: X[:, :1],
}


@pytest.mark.parametrize("params", [{}, {"min_cluster_size": 20}], ids=str)
@pytest.mark.parametrize("change", CLOUDS.values(), ids=list(CLOUDS))
def test_one_cloud_is_one_cluster(change, params):
    model = consensus(**params).fit(change(gaussian(500, 5)))
    assert model.n_clusters_ == 1
    assert np.mean(model.labels_ == 0) > 0.98
    assert model.levels_.n_clusters.max() > 2
    assert model.recut(n_clusters=2).clusters_.verdict.tolist() != ["gap", "gap"]


@pytest.mark.parametrize("geometry", oracles.GEOMETRIES)
@pytest.mark.parametrize("d", [2, 3])
def test_a_thin_cloud_is_whole_until_it_is_pulled_apart(d, geometry):
    X = np.random.default_rng(d).normal(size=(400, d))
    assert consensus(output_metric=geometry).fit(X).n_clusters_ == 1
    X[::2, 0] += 7
    assert adjusted_rand_score(np.arange(400) % 2, consensus(output_metric=geometry).fit_predict(X)) > 0.85


@pytest.mark.parametrize(
    ("X", "y"),
    [make_moons(150, noise=0.05, random_state=0), make_circles(400, noise=0.04, factor=0.5, random_state=0)],
    ids=["moons", "circles"],
)
def test_shapes_that_nearly_touch_survive(X, y):
    assert adjusted_rand_score(y, consensus().fit_predict(X)) > 0.7


def test_groups_too_few_to_show_a_gap_are_on_offer():
    X, y = make_blobs(150, random_state=0)
    assert max(adjusted_rand_score(y, level) for level in consensus().fit(X).level_labels_) > 0.7


@pytest.mark.parametrize(("size", "d", "shift"), [(5, 2, 15), (8, 50, 14), (14, 10, 10), (22, 30, 10)])
def test_a_small_group_across_a_clear_gap_stands_alone(size, d, shift):
    X = np.vstack([gaussian(1500, d), gaussian(size, d, shift)])
    model = consensus().fit(X)
    assert model.n_clusters_ == 2
    np.testing.assert_array_equal(np.flatnonzero(model.labels_ == 1), np.arange(1500, len(X)))
    assert model.clusters_.verdict.tolist() == ["gap", "gap"]


def test_a_group_under_the_least_size_is_noise():
    X = np.vstack([gaussian(300, 5), gaussian(200, 5, 10), gaussian(20, 5, -30)])
    labels = consensus(min_cluster_size=25).fit_predict(X)
    np.testing.assert_array_equal(labels, np.repeat([0, 1, -1], [300, 200, 20]))


def test_copies_and_outliers_change_no_other_row():
    X, _ = make_blobs(800, 10, centers=8, cluster_std=3.5, random_state=0)
    plain = consensus().fit(X)
    far = np.random.default_rng(0).normal(0, 3500, (11, 10))
    model = consensus().fit(
        np.vstack([X, np.repeat(X[:1], 30, axis=0), far[:10], np.repeat(far[10:], 50, axis=0)])
    )
    assert plain.n_clusters_ == 8
    assert model.n_clusters_ == 9
    assert oracles.same_partition(model.labels_[:800], plain.labels_)
    np.testing.assert_array_equal(model.labels_[800:], np.repeat([model.labels_[0], -1, 8], [30, 10, 50]))
    np.testing.assert_array_equal(model.confidence_[830:840], 0)
    assert np.isfinite(model.embedding_).all()
    assert np.linalg.norm(model.embedding_[:800] - model.embedding_[-1], axis=1).min() > 1
    assert model.recut(noise="cluster").n_clusters_ == 10


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_points", [2, 3, 12])
def test_a_few_points_many_times_over_are_that_many_clusters(n_points, form):
    model = consensus(4).fit(form(np.repeat(gaussian(n_points, 4), 30, axis=0)))
    np.testing.assert_array_equal(model.labels_, np.repeat(np.arange(n_points), 30))
    np.testing.assert_array_equal(model.cluster_stability_, 1)


@pytest.mark.parametrize("metric", ["cosine", "jaccard"])
def test_categories_that_share_nothing_are_clusters(metric):
    categories = np.repeat([0, 1, 2], [40, 30, 20])
    np.testing.assert_array_equal(consensus(4, metric=metric).fit_predict(np.eye(3)[categories]), categories)


@pytest.mark.parametrize("metric", ["euclidean", "hamming", "jaccard"])
def test_in_a_few_binary_columns_the_copies_are_the_density(metric):
    rng = np.random.default_rng(0)
    kinds = np.arange(600) % 3
    flipped = rng.random((600, 6)) < 0.05
    X = np.repeat(np.eye(3, dtype=bool), 2, axis=1)[kinds] ^ flipped
    assert adjusted_rand_score(kinds, consensus(4, metric=metric).fit_predict(X * 1.0)) > 0.85
    assert consensus(4, metric=metric).fit(1.0 * (rng.random((600, 6)) < 0.4)).n_clusters_ == 1


@pytest.mark.parametrize(("n_groups", "n"), [(40, 1000), pytest.param(2000, 40_000, marks=pytest.mark.slow)])
def test_many_groups(n_groups, n):
    X, y = make_blobs(n, 30, centers=n_groups, random_state=0)
    model = consensus().fit(X)
    assert model.n_clusters_ == n_groups
    assert adjusted_rand_score(y, model.labels_) == 1


def test_no_matrix_of_all_pairs_is_made():
    X, y = make_blobs(12_000, 5, centers=4, random_state=0)
    consensus(4, row_fraction=0.9, n_epochs=30).fit(X[:300])
    tracemalloc.start()
    try:
        labels = consensus(4, row_fraction=0.9, n_epochs=30).fit_predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < len(X) ** 2
    assert adjusted_rand_score(y, labels) > 0.99


def test_a_small_study_has_its_clusters():
    X, y = tables.load("bulk_alizadeh_lymphoma")
    assert adjusted_rand_score(y, consensus().fit_predict(X)) > 0.85


def test_rare_cell_types_are_found():
    X, y = datasets.load("cord_blood_cells")
    labels = consensus().fit_predict(X)
    for kind in "pDC", "DC":
        found = np.bincount(labels[(y == kind) & (labels >= 0)]).argmax()
        assert np.mean(y[labels == found] == kind) > 0.7


def test_a_recut_gives_groups_of_real_size():
    model = consensus().fit(datasets.load("tcga_brca")[0]).recut(n_clusters=5)
    assert model.n_clusters_ == 5
    assert model.clusters_["size"].min() >= 30
