"""What the consensus paper's study needs: geometries, clusterers, memory, recuts and diagnostics."""

import itertools

import hdbscan
import numpy as np
import pytest
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from umap import UMAP

from skdreval import ConsensusUMAPClusterer, WholeDataSplit
from skdreval._consensus import ensemble
from skdreval._umap import graph
from tests import datasets, oracles
from tests.spies import count_calls


def consensus(n_runs=8, **params):
    return ConsensusUMAPClusterer(n_runs, **{"random_state": 0} | params)


@pytest.mark.parametrize("geometry", oracles.GEOMETRIES)
@pytest.mark.parametrize(
    "clusterer",
    [
        hdbscan.HDBSCAN(25, 4),
        hdbscan.HDBSCAN(25, 4, cluster_selection_epsilon=0.01),
        cluster.OPTICS(min_samples=10, min_cluster_size=40),
        cluster.AgglomerativeClustering(3, linkage="average"),
        cluster.SpectralClustering(3),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
def test_every_clusterer_in_every_geometry(blobs, clusterer, geometry):
    labels = consensus(clusterer=clusterer, output_metric=geometry, n_neighbors=30).fit_predict(blobs[0])
    assert adjusted_rand_score(blobs[1], labels) > 0.9


@pytest.mark.parametrize("geometry", ["haversine", "hyperboloid"])
def test_a_users_own_curved_umap_is_clustered_by_geodesics(blobs, geometry):
    reducer = UMAP(output_metric=geometry, compatibility_layout=True, n_epochs=50)
    model = consensus(1, reducer=reducer, clusterer=cluster.DBSCAN(0.3)).fit(blobs[0])
    expected = cluster.DBSCAN(0.3, metric="precomputed").fit_predict(oracles.geodesics(model.embedding_, geometry))
    assert oracles.same_partition(model.run_labels_[0], expected)


@pytest.mark.parametrize(
    "clusterer", [cluster.KMeans(3), cluster.AgglomerativeClustering(3), GaussianMixture(3)], ids=repr
)
def test_flat_clusterers_are_refused_in_curved_spaces(blobs, clusterer):
    assert adjusted_rand_score(blobs[1], consensus(clusterer=clusterer).fit_predict(blobs[0])) == 1
    with pytest.raises(ValueError, match="Use HDBSCAN, DBSCAN, OPTICS"):
        consensus(clusterer=clusterer, output_metric="hyperboloid").fit(blobs[0])


def test_a_curved_space_finds_the_subtypes():
    X, y = datasets.load("tcga_brca")
    grid = {
        "output_metric": ["haversine", "hyperboloid"],
        "n_neighbors": [10],
        "clusterer__min_samples": [5, 20],
        "noise": ["cluster"],
    }
    search = GridSearchCV(
        consensus(32, clusterer=cluster.HDBSCAN(30)), grid, scoring="adjusted_rand_score", cv=WholeDataSplit()
    )
    assert search.fit(X, y).best_score_ >= 0.45


@pytest.mark.parametrize("seed", [0, None])
def test_a_sweep_shares_layouts_through_memory(blobs, tmp_path, monkeypatch, seed):
    X, y = blobs
    layouts = count_calls(monkeypatch, ensemble, "_lay_out_batch")
    model = consensus(clusterer=cluster.DBSCAN(), memory=tmp_path, random_state=seed)
    grid = {"n_neighbors": [10, 20], "clusterer__eps": [0.3, 2], "noise": ["exclude", "cluster"]}
    search = GridSearchCV(model, grid, scoring="adjusted_rand_score", cv=WholeDataSplit(), error_score="raise")
    scores = search.fit(X, y).cv_results_["mean_test_score"]
    assert len(layouts) == 2
    assert scores.min() < scores.max() == 1
    if seed is not None:
        np.testing.assert_array_equal(
            search.set_params(estimator__memory=None).fit(X, y).cv_results_["mean_test_score"], scores
        )


def test_memory_is_keyed_by_all_that_matters_and_not_by_labels(blobs, tmp_path):
    X, y = blobs
    first = consensus(memory=tmp_path).fit(X, y).run_embeddings_
    np.testing.assert_array_equal(consensus().fit(X, y[::-1]).run_embeddings_, first)
    for params in {"random_state": 1}, {"metric": "cosine"}, {"min_dist": 0.1}, {"feature_fraction": 0.9}:
        assert not np.array_equal(consensus(memory=tmp_path, **params).fit(X).run_embeddings_, first)
    assert not np.array_equal(consensus(memory=tmp_path).fit(X[::-1]).run_embeddings_, first)


def test_an_interrupted_fit_goes_on(blobs, tmp_path, monkeypatch):
    started = []
    lay_out = ensemble._lay_out_batch

    def dies_once(runs, batch):
        started.append(batch[0])
        if len(started) == 2:
            raise KeyboardInterrupt
        return lay_out(runs, batch)

    monkeypatch.setattr(ensemble, "_lay_out_batch", dies_once)
    with pytest.raises(KeyboardInterrupt):
        consensus(100, memory=tmp_path, n_jobs=1).fit(blobs[0])
    resumed = consensus(100, memory=tmp_path, n_jobs=1).fit(blobs[0])
    assert started == [0, 64, 64]
    np.testing.assert_array_equal(resumed.run_embeddings_, consensus(100).fit(blobs[0]).run_embeddings_)


def test_one_neighbour_search_serves_all_runs(blobs, monkeypatch):
    searches = count_calls(monkeypatch, graph, "nearest_rows")
    consensus(130).fit(blobs[0])
    assert len(searches) == 1


@pytest.fixture(scope="module", params=[None, cluster.HDBSCAN(22)], ids=["tree", "paper"])
def digits_model(request):
    return consensus(20, clusterer=request.param).fit(datasets.load("digits")[0][:500])


@pytest.mark.parametrize("params", [{"n_clusters": 4}, {"noise": "cluster"}])
def test_a_recut_equals_a_new_fit(digits_model, params, monkeypatch):
    expected = consensus(20, clusterer=digits_model.clusterer, **params).fit(datasets.load("digits")[0][:500])
    before = digits_model.labels_.copy()
    monkeypatch.delattr(ensemble.Ensemble, "run")
    recut = digits_model.recut(**params)
    assert recut.get_params() == expected.get_params()
    for name in "labels_", "embedding_", "confidence_", "memberships_", "level_labels_", "linkage_":
        np.testing.assert_array_equal(getattr(recut, name), getattr(expected, name))
    np.testing.assert_array_equal(digits_model.labels_, before)


def test_diagnostics(digits_model):
    model, runs = digits_model, digits_model.run_labels_
    P = oracles.coassociation(runs)
    np.testing.assert_array_equal(model.run_n_clusters_, [len(set(run) - {-1}) for run in runs])
    np.testing.assert_allclose(model.noise_frequency_, (runs == -1).mean(axis=0))
    for label, stability in enumerate(model.cluster_stability_):
        block = P[np.ix_(model.labels_ == label, model.labels_ == label)]
        means = (block.sum(axis=1) - block.diagonal()) / (len(block) - 1)
        np.testing.assert_allclose(model.confidence_[model.labels_ == label], means)
        assert stability == pytest.approx(oracles.mean_best_jaccard(model.labels_ == label, runs))
    np.testing.assert_allclose(model.run_agreement()[3], [adjusted_rand_score(runs[3], run) for run in runs])


def test_settling(digits_model):
    table, runs = digits_model.settling().set_index("n_runs"), digits_model.run_labels_
    if digits_model.clusterer is not None:  # The consensus of one run is then that run.
        assert table.loc[1, "with_other_runs"] == pytest.approx(
            np.mean([adjusted_rand_score(a, b) for a, b in itertools.combinations(runs[:6], 2)])
        )
    assert table.loc[10, "with_other_runs"] > 0.9
    assert table.loc[20].tolist() == pytest.approx([digits_model.n_clusters_, 1, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    "reducer", [None, UMAP(compatibility_layout=True, n_epochs=50)], ids=["kernel", "reducer"]
)
def test_resampling(blobs, reducer):
    X, y = blobs
    model = consensus(12, row_fraction=0.8, feature_fraction=0.8, reducer=reducer, min_cluster_size=25).fit(X)
    np.testing.assert_array_equal((model.run_labels_ == -2).sum(axis=1), 30)
    np.testing.assert_allclose(model.coassociation_matrix(), oracles.coassociation(model.run_labels_))
    assert adjusted_rand_score(y, model.labels_) == 1
    assert model.cluster_stability_.min() > 0.95
    assert adjusted_rand_score(y, cluster.KMeans(3, random_state=0, n_init=5).fit_predict(model.embedding_)) == 1
