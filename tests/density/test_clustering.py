from unittest import mock

import hdbscan
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import cluster, config_context
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from skdreval._density.agreement import adjusted_rand
from skdreval._density.clusterers import cluster_points
from skdreval._density.hdbscan import hdbscan_at_sizes
from skdreval._density.own_fits import fast_path
from skdreval._distances.inputs import data_space, embedding_space
from skdreval._geometry import FLAT, GEOMETRIES
from tests import datasets, oracles

seeds = st.integers(0, 2**31)


def layout(seed, n=300, d=2):
    return make_blobs(n, d, centers=5, cluster_std=0.2, center_box=(-2, 2), random_state=seed)[0]


def with_and_without_tree(space, sizes):
    found = []
    for fewest in 0, np.inf:
        with mock.patch("skdreval._density.hdbscan._FEWEST_TREE_ROWS_PER_SIZE", fewest):
            found.append(hdbscan_at_sizes(space, sizes))
    return found


@given(st.integers(10, 250), st.sampled_from([1, 2, 10, 11]), st.booleans(), seeds)
def test_hdbscan_equals_scikit_learn_even_with_ties(n, d, tied, seed):
    X = (layout(seed, n, d) * 4).round() if tied else layout(seed, n, d)
    found = with_and_without_tree(data_space(X, "euclidean"), (2, 5, 10))
    for size, *both in zip((2, 5, 10), *found, strict=True):
        expected = cluster.HDBSCAN(size, copy=True).fit_predict(X)
        assert all(oracles.same_partition(labels, expected) for labels in both)


@given(st.integers(10, 250), st.sampled_from(["haversine", "hyperboloid"]), seeds)
def test_the_tree_changes_no_label_in_a_curved_space(n, name, seed):
    np.testing.assert_equal(*with_and_without_tree(embedding_space(layout(seed, n), GEOMETRIES[name]), (2, 5, 10)))


def test_hdbscan_without_room_for_the_matrix():
    X = layout(0, d=20)
    with config_context(working_memory=0.01):
        (labels,) = hdbscan_at_sizes(data_space(X, "euclidean"), [4])
    assert oracles.same_partition(labels, cluster.HDBSCAN(4, copy=True).fit_predict(X))


def test_hdbscan_on_a_large_real_layout():
    X = datasets.load("chameleon")[0]
    (labels,) = hdbscan_at_sizes(data_space(X, "euclidean"), [25])
    assert oracles.same_partition(labels, cluster.HDBSCAN(25, copy=True).fit_predict(X))


FAST = [
    cluster.HDBSCAN(15, copy=True),
    cluster.HDBSCAN(10, min_samples=3, cluster_selection_method="leaf", copy=True),
    cluster.HDBSCAN(10, min_samples=1, copy=True),
    cluster.DBSCAN(0.12, min_samples=6),
    cluster.DBSCAN(0.1, min_samples=1),
    cluster.DBSCAN(10),
    cluster.OPTICS(),
    cluster.OPTICS(min_samples=0.05, xi=0.02, min_cluster_size=20, predecessor_correction=False),
    cluster.OPTICS(min_samples=8, max_eps=0.2),
    cluster.OPTICS(min_samples=8, max_eps=0.3, cluster_method="dbscan", eps=0.15),
]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("clusterer", FAST, ids=repr)
def test_fast_paths_give_scikit_learns_labels(clusterer, seed):
    Y = layout(seed)
    assert fast_path(clusterer, FLAT)
    assert oracles.same_partition(
        cluster_points(clusterer, embedding_space(Y, FLAT), 0), clone(clusterer).fit_predict(Y)
    )


@pytest.mark.parametrize("name", ["haversine", "hyperboloid"])
@pytest.mark.parametrize(
    "clusterer",
    [
        *FAST,
        cluster.AgglomerativeClustering(4, linkage="average"),
        cluster.HDBSCAN(10, max_cluster_size=70, copy=True),
    ],
    ids=repr,
)
def test_curved_spaces_are_clustered_by_geodesics(clusterer, name):
    Y = layout(4)
    expected = clone(clusterer).set_params(metric="precomputed").fit_predict(oracles.geodesics(Y, name))
    found = cluster_points(clusterer, embedding_space(Y, GEOMETRIES[name]), 0)
    # scikit-learn's HDBSCAN settles ties differently on a matrix than on points.
    assert adjusted_rand_score(found, expected) >= (0.97 if isinstance(clusterer, cluster.HDBSCAN) else 1)


@pytest.mark.parametrize("min_samples", [None, 4])
def test_the_hdbscan_package_keeps_its_own_count(min_samples):
    Y = layout(0)
    model = hdbscan.HDBSCAN(12, min_samples)
    assert fast_path(model, FLAT)
    expected = clone(model).set_params(algorithm="prims_kdtree").fit_predict(Y)
    assert oracles.same_partition(cluster_points(model, embedding_space(Y, FLAT), 0), expected)


def exact_labels(Y, min_cluster_size, min_samples, **options):
    """Cluster with the hdbscan package, on the spanning tree that scikit-learn makes too."""
    model = hdbscan.HDBSCAN(min_cluster_size, min_samples - 1, algorithm="prims_kdtree", **options)
    return model.fit_predict(Y)


@settings(max_examples=150)
@given(
    seed=seeds,
    size=st.sampled_from([5, 12, 70]),
    options=st.fixed_dictionaries(
        {
            "cluster_selection_epsilon": st.sampled_from([0.0, 0.1, 0.2, 0.5, 5.0]),
            "cluster_selection_method": st.sampled_from(["eom", "leaf"]),
            "allow_single_cluster": st.booleans(),
        },
        optional={"max_cluster_size": st.sampled_from([20, 50, 140])},
    ),
    one_cloud=st.booleans(),
)
def test_every_way_to_select_clusters_equals_the_hdbscan_package(seed, size, options, one_cloud):
    Y = np.random.default_rng(seed).normal(0, 0.4, (150, 2)) if one_cloud else layout(seed, 150)
    expected = exact_labels(Y, size, 4, **options)
    for model in cluster.HDBSCAN(size, min_samples=4, **options), hdbscan.HDBSCAN(size, 3, **options):
        assert fast_path(model, FLAT)
        assert oracles.same_partition(cluster_points(model, embedding_space(Y, FLAT), 0), expected)


@given(seeds, st.sampled_from([0.2, 0.5, 1.5]), st.booleans())
def test_the_largest_epsilon_equals_the_hdbscan_package(seed, largest, single):
    Y = layout(seed, 150)
    options = {"cluster_selection_epsilon_max": largest, "allow_single_cluster": single}
    found = cluster_points(hdbscan.HDBSCAN(5, 3, **options), embedding_space(Y, FLAT), 0)
    assert oracles.same_partition(found, exact_labels(Y, 5, 4, **options))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("options", [{"alpha": 1.3}, {"metric": "manhattan"}, {"metric": "chebyshev"}], ids=str)
def test_epsilon_beside_options_that_need_the_matrix(options, seed):
    Y = np.random.default_rng(seed).normal(0, 0.8, (300, 2))
    options = options | {"cluster_selection_method": "leaf"}
    model = cluster.HDBSCAN(5, min_samples=4, cluster_selection_epsilon=0.2, **options)
    expected = exact_labels(Y, 5, 4, cluster_selection_epsilon=0.2, **options)
    assert not oracles.same_partition(expected, exact_labels(Y, 5, 4, **options))
    assert oracles.same_partition(cluster_points(model, embedding_space(Y, FLAT), 0), expected)


def test_epsilon_at_the_end_of_a_pipeline():
    Y = np.random.default_rng(0).normal(0, 7, (400, 2))
    last = cluster.HDBSCAN(5, cluster_selection_epsilon=0.25, cluster_selection_method="leaf")
    found = cluster_points(make_pipeline(StandardScaler(), last), embedding_space(Y, FLAT), 0)
    expected = exact_labels(scale(Y), 5, 5, cluster_selection_epsilon=0.25, cluster_selection_method="leaf")
    assert expected.max() > 0
    assert oracles.same_partition(found, expected)


@pytest.mark.parametrize("single", [False, True])
def test_persistence_on_a_tree_without_branches(single):
    Y = np.random.default_rng(0).normal(size=(120, 2))
    model = hdbscan.HDBSCAN(50, allow_single_cluster=single)
    expected = clone(model).fit_predict(Y)
    model.set_params(cluster_selection_persistence=0.1)
    np.testing.assert_array_equal(cluster_points(model, embedding_space(Y, FLAT), 0), expected)


@given(st.integers(1, 60), st.integers(0, 8), seeds)
def test_adjusted_rand_equals_scikit_learn(n, classes, seed):
    a, b = np.random.default_rng(seed).integers(-1, classes, size=(2, n))
    assert adjusted_rand(a, b) == pytest.approx(adjusted_rand_score(a, b))
