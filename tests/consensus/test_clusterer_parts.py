"""The consensus with a user's own reducer or clusterer."""

import pickle

import hdbscan
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, HDBSCAN, KMeans
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.impute import KNNImputer
from sklearn.manifold import MDS, TSNE, Isomap
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.random_projection import GaussianRandomProjection
from umap import UMAP

from skdreval import ConsensusUMAPClusterer
from skdreval._consensus.ensemble import Ensemble
from tests import oracles


def consensus(n_runs=3, **params):
    return ConsensusUMAPClusterer(n_runs, **{"random_state": 0} | params)


def test_hdbscan_with_an_epsilon():
    X = np.random.default_rng(0).normal(size=(400, 5))
    model = consensus(clusterer=HDBSCAN(5, cluster_selection_epsilon=0.5)).fit(X)
    oracle = hdbscan.HDBSCAN(5, 4, cluster_selection_epsilon=0.5, algorithm="prims_kdtree")
    for layout, labels in zip(model.run_embeddings_, model.run_labels_, strict=True):
        assert oracles.same_partition(labels, oracle.fit_predict(layout.astype(np.float64)))


@pytest.mark.parametrize(
    ("name", "value", "part"),
    [
        ("metric", "cosine", {"reducer": PCA(2)}),
        ("metric", "cosine", {"reducer": TSNE(metric="manhattan")}),
        ("metric", "precomputed", {"reducer": TSNE()}),
        ("n_neighbors", 10, {"reducer": Isomap(n_neighbors=7)}),
        ("min_dist", 0.1, {"reducer": TSNE()}),
        ("n_components", 3, {"reducer": make_pipeline(PCA(3), TSNE(2))}),
        ("output_metric", "haversine", {"reducer": TSNE()}),
        ("min_cluster_size", 20, {"clusterer": HDBSCAN(5)}),
        ("min_samples", 20, {"clusterer": KMeans(3)}),
    ],
    ids=str,
)
def test_a_setting_that_would_do_nothing_is_refused_before_any_run(blobs, name, value, part, monkeypatch):
    monkeypatch.delattr(Ensemble, "run")
    (kind,) = part
    with pytest.raises(ValueError, match=f"{name}={value!r} would have no effect beside your own {kind}"):
        consensus(**part, **{name: value}).fit(blobs[0])


def test_a_setting_may_repeat_that_of_the_part(blobs):
    reducer = make_pipeline(StandardScaler(), Isomap(n_neighbors=60, metric="cosine"))
    parts = {"reducer": reducer, "clusterer": DBSCAN(min_samples=7)}
    repeated = consensus(1, **parts, metric="cosine", n_neighbors=60, n_components=2, min_samples=7)
    np.testing.assert_array_equal(repeated.fit_predict(blobs[0]), consensus(1, **parts).fit_predict(blobs[0]))


def test_the_seeds_inside_a_pipeline_clusterer_follow_the_runs():
    X = np.random.default_rng(0).random((120, 2))

    def runs(**seed):
        clusterer = make_pipeline(StandardScaler(), KMeans(7, init="random", n_init=1, **seed))
        return consensus(reducer=PCA(2), clusterer=clusterer).fit(X).run_labels_

    first = runs()
    np.testing.assert_array_equal(first, runs())
    assert not oracles.same_partition(first[0], first[1])
    with pytest.warns(UserWarning, match="the same layout"):
        runs(random_state=7)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_mds_starts_at_random(blobs):
    reducer = MDS(n_init=1, max_iter=30)
    if "init" in reducer.get_params():
        reducer.set_params(init="classical_mds")
    model = consensus(reducer=reducer, min_cluster_size=25).fit(blobs[0])
    assert np.abs(np.diff(model.run_embeddings_, axis=0)).max(axis=(1, 2)).min() > 0.1
    assert np.isfinite(model.ambiguity_)


@pytest.mark.parametrize("reducer", [PCA(2), PCA(2, svd_solver="randomized"), Isomap(n_neighbors=60)], ids=repr)
def test_one_run_made_again_is_no_agreement(blobs, reducer):
    X, y = blobs
    with pytest.warns(UserWarning, match="All 4 runs gave the same layout"):
        model = consensus(4, reducer=reducer).fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1
    for cut in model, model.recut(n_clusters=2), pickle.loads(pickle.dumps(model)):
        settling = cut.settling()[["with_final", "with_other_runs"]].to_numpy()
        measures = cut.run_scores_, cut.run_agreement(), cut.cluster_stability_, cut.confidence_, cut.ambiguity_
        assert all(np.isnan(values).all() for values in (*measures, settling))


@pytest.mark.filterwarnings("error")
def test_such_a_reducer_on_samples_does_measure_agreement(blobs):
    model = consensus(8, reducer=PCA(2), row_fraction=0.8).fit(blobs[0])
    assert model.run_scores_.min() == 1


@pytest.mark.parametrize("noise", ["exclude", "cluster"])
def test_runs_that_are_all_noise_do_not_agree(blobs, noise):
    with pytest.warns(UserWarning, match="Every row was noise"):
        model = consensus(clusterer=DBSCAN(1e-9), noise=noise).fit(blobs[0])
    assert (model.run_labels_ == -1).all()
    np.testing.assert_array_equal(model.run_scores_, 0)
    np.testing.assert_array_equal(model.run_agreement(), 0)
    assert not (model.settling()[["with_final", "with_other_runs"]] > 0).any(axis=None)
    assert np.isnan([model.ambiguity_, *model.cluster_stability_]).all()


def assert_new_rows_join_their_group(reducer, X, y):
    model = consensus(2, reducer=reducer, min_cluster_size=20).fit(X[::2])
    assert adjusted_rand_score(y[::2], model.labels_) > 0.95
    assert adjusted_rand_score(y[1::2], model.predict(X[1::2])) > 0.95
    np.testing.assert_array_equal(model.predict(X[:40:2]), model.labels_[:20])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).transform(X), model.transform(X))


@pytest.mark.filterwarnings("ignore:All 2 runs")
@pytest.mark.parametrize("last", [PCA(2), GaussianRandomProjection(8)], ids=repr)
def test_new_rows_are_placed_after_the_reducers_preparation(last):
    X, y = make_blobs(300, 10, centers=3, random_state=0)
    loud_noise = np.random.default_rng(0).normal(0, 1e4, (300, 1))
    assert_new_rows_join_their_group(make_pipeline(StandardScaler(), last), np.hstack([X, loud_noise]), y)


def test_a_reducer_that_imputes_gets_the_missing_values():
    X, y = make_blobs(300, 10, centers=3, random_state=0)
    X[::7, 0] = np.nan
    assert_new_rows_join_their_group(make_pipeline(KNNImputer(), GaussianRandomProjection(8)), X, y)


@pytest.mark.parametrize(
    "reducer",
    [
        TSNE(metric="cosine", perplexity=15, max_iter=300),
        UMAP(metric="cosine", compatibility_layout=True, n_epochs=50),
    ],
    ids=["TSNE", "UMAP"],
)
def test_new_rows_are_placed_under_the_reducers_metric(reducer):
    X, y = make_blobs(300, 10, centers=3, random_state=0)
    X[1::2] *= 1e-3
    X[y == 0] *= 0.1
    assert_new_rows_join_their_group(reducer, X, y)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_a_reducer_that_reads_distances(blobs, metric):
    X, y = blobs
    reducer = TSNE(metric="precomputed", perplexity=15, max_iter=300)
    model = consensus(2, reducer=reducer, metric=metric, novelty_rate=0).fit(cdist(X[:100], X[:100]))
    assert adjusted_rand_score(y[100:], model.predict(cdist(X[100:], X[:100]))) == 1
