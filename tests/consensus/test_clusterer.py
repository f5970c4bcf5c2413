import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from pacmap import PaCMAP
from sklearn import config_context
from sklearn.base import clone
from sklearn.cluster import DBSCAN, HDBSCAN, KMeans
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from trimap import TRIMAP
from umap import UMAP

from skdreval import ConsensusUMAPClusterer
from skdreval._consensus.ensemble import Ensemble
from tests import datasets, oracles


def consensus(n_runs=8, **params):
    return ConsensusUMAPClusterer(n_runs, **{"random_state": 0} | params)


def expected_failures(estimator):
    reason = "It takes whatever has predict_proba for a classifier of its own y, and reads its classifier tags."
    return dict.fromkeys(["check_estimator_sparse_array", "check_estimator_sparse_matrix"], reason)


@estimator_checks.parametrize_with_checks([ConsensusUMAPClusterer(4)], expected_failed_checks=expected_failures)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_dataframe_column_names_consistency,
    ],
)
def test_scikit_learns_pandas_checks(check):
    check("ConsensusUMAPClusterer", consensus(2))


@pytest.mark.parametrize("name", ["digits", "tcga_brca", pytest.param("cord_blood_cells", marks=pytest.mark.slow)])
def test_defaults_are_right_and_repeatable(name):
    X, y = datasets.load(name)
    first, second = (ConsensusUMAPClusterer(random_state=seed, n_jobs=2).fit(X) for seed in (0, 1))
    assert adjusted_rand_score(first.labels_, second.labels_) >= 0.95
    for model in first, second:
        runs = [adjusted_rand_score(y, run) for run in model.run_labels_]
        # To two decimals: where nearly all runs agree, a few border rows decide the third.
        assert adjusted_rand_score(y, model.labels_) >= np.median(runs) - 0.003


def test_the_papers_settings_in_a_pipeline():
    X, y = datasets.load("tcga_brca")
    model = consensus(100, n_neighbors=30, n_components=3, clusterer=HDBSCAN(30))
    labels = make_pipeline(StandardScaler(with_std=False), model).fit_predict(X)
    assert model.n_clusters_ == 2
    assert adjusted_rand_score(y, labels) == pytest.approx(0.33, abs=0.03)


@pytest.fixture(scope="module", params=oracles.GEOMETRIES)
def fitted(request):
    X, y = datasets.load("digits")
    return consensus(20, output_metric=request.param, novelty_rate=0).fit(X[:500]), X[:500], X[500:700], y[500:700]


def test_the_representative_is_the_closest_run(fitted):
    model = fitted[0]
    indices = [adjusted_rand_score(run, model.labels_) for run in model.run_labels_]
    np.testing.assert_allclose(model.run_scores_, indices)
    np.testing.assert_array_equal(model.embedding_, model.run_embeddings_[np.argmax(indices)])
    np.testing.assert_allclose(model.coassociation_matrix(), oracles.coassociation(model.run_labels_))
    np.testing.assert_allclose(
        model.coassociation_matrix([9, 2]), model.coassociation_matrix()[np.ix_([9, 2], [9, 2])]
    )


def test_training_rows_get_their_fitted_values(fitted):
    model, X, *_ = fitted
    for rows in slice(None), slice(None, None, -7):
        np.testing.assert_array_equal(model.transform(X[rows]), model.embedding_[rows])
        np.testing.assert_array_equal(model.predict(X[rows]), model.labels_[rows])
        np.testing.assert_allclose(model.predict_proba(X[rows]), model.memberships_[rows])
    np.testing.assert_allclose(model.transform(X[:9] + 1e-12), model.embedding_[:9])


def test_new_rows_land_in_their_cluster(fitted):
    model, _, new, y = fitted
    labels, memberships, places = model.predict(new), model.predict_proba(new), model.transform(new)
    assert adjusted_rand_score(y, labels) > 0.5
    np.testing.assert_allclose(memberships.sum(axis=1), 1)
    assert np.mean((memberships.argmax(axis=1) == labels)[labels >= 0]) > 0.95
    distances = oracles.geodesics(np.vstack([places, model.embedding_]), model.output_metric)[:200, 200:]
    assert np.mean(model.labels_[distances.argmin(axis=1)] == labels) > 0.9
    restored = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(restored.transform(new[3:4]), places[3:4])


@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
def test_results_do_not_depend_on_the_jobs(blobs, backend):
    state = joblib.hash(np.random.get_state())  # noqa: NPY002
    serial = consensus(70).fit(blobs[0])
    with joblib.parallel_config(backend=backend):
        parallel = consensus(70, n_jobs=2, verbose=1).fit(blobs[0])
    np.testing.assert_array_equal(serial.run_embeddings_, parallel.run_embeddings_)
    np.testing.assert_array_equal(serial.run_labels_, parallel.run_labels_)
    assert len(np.unique(serial.run_embeddings_[:, 0, 0])) == 70
    assert not np.array_equal(consensus(2, random_state=None).fit(blobs[0]).embedding_, serial.embedding_)
    assert joblib.hash(np.random.get_state()) == state  # noqa: NPY002


@pytest.mark.parametrize(
    "make",
    [
        lambda: UMAP(compatibility_layout=True, n_epochs=50),
        lambda: PaCMAP(random_state=3).fit(np.random.default_rng(0).random((300, 4))),
        lambda: TRIMAP(n_iters=100),
        lambda: make_pipeline(PCA(4), TSNE(max_iter=300)),
    ],
    ids=["UMAP", "fitted PaCMAP", "TRIMAP", "PCA + TSNE"],
)
def test_other_reducers_run_with_seeds_that_differ(blobs, make):
    (X, y), reducer = blobs, make()
    before = joblib.hash(reducer)
    model = consensus(3, reducer=reducer, min_cluster_size=25).fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1
    assert np.abs(np.diff(model.run_embeddings_, axis=0)).max(axis=(1, 2)).min() > 0.1
    np.testing.assert_array_equal(model.run_embeddings_, consensus(3, reducer=reducer).fit(X).run_embeddings_)
    assert joblib.hash(reducer) == before


@pytest.mark.parametrize("n_components", [1, 2, 12])
def test_any_dimension(blobs, n_components):
    model = consensus(n_components=n_components, min_cluster_size=30).fit(blobs[0])
    assert model.embedding_.shape == (150, n_components)
    assert adjusted_rand_score(blobs[1], model.labels_) == 1


def test_many_separate_groups():
    X, y = make_blobs(600, 10, centers=15, random_state=0)
    assert adjusted_rand_score(y, consensus().fit_predict(X)) == 1


def test_pandas_output_and_progress(blobs, capsys):
    frame = pd.DataFrame(blobs[0], index=[f"r{i}" for i in range(150)]).add_prefix("gene")
    with config_context(transform_output="pandas"):
        embedding = consensus(verbose=1).fit_transform(frame)
    assert embedding.index.equals(frame.index)
    assert list(embedding) == [f"consensusumapclusterer{i}" for i in range(3)]
    shown = capsys.readouterr().err
    assert all(part in shown for part in ("Building the graph: 100%", "8/8"))
    np.testing.assert_array_equal(embedding, consensus().fit_transform(blobs[0]))
    assert capsys.readouterr().err == ""


def test_the_data_are_neither_changed_nor_shared(blobs):
    X, original = blobs[0], blobs[0].copy()
    model = consensus().fit(X)
    np.testing.assert_array_equal(X, original)
    X[:] = 0
    np.testing.assert_array_equal(model.predict(original[:50]), model.labels_[:50])


@pytest.mark.parametrize(
    "params",
    [
        *[{"n_runs": 0}, {"n_runs": 2.5}, {"n_neighbors": 1}, {"n_neighbors": 151}, {"min_dist": 2}],
        *[{"min_dist": np.nan}, {"n_components": 0}, {"metric": "nope"}, {"output_metric": "poincare"}],
        *[{"n_components": 3, "output_metric": "haversine"}, {"min_cluster_size": 1}, {"min_samples": 999}],
        *[{"n_clusters": 0}, {"n_clusters": 151}, {"noise": "drop"}, {"reducer": "umap"}, {"clusterer": "dbscan"}],
        *[{"row_fraction": 0}, {"row_fraction": 0.01}, {"feature_fraction": 1.5}, {"memory": 3}, {"n_jobs": 0}],
        {"n_epochs": 0},
    ],
    ids=str,
)
def test_bad_parameters_are_refused_before_any_run(blobs, params, monkeypatch):
    monkeypatch.delattr(Ensemble, "run")
    with pytest.raises((ValueError, TypeError), match=next(iter(params))):
        clone(consensus()).set_params(**params).fit(blobs[0])


@pytest.mark.parametrize(("clusterer", "message"), [(DBSCAN(eps=-1), "eps"), (KMeans(200), "n_clusters=200")])
def test_bad_clusterers_are_refused_before_any_run(blobs, clusterer, message, monkeypatch):
    monkeypatch.delattr(Ensemble, "run")
    with pytest.raises(ValueError, match=message):
        consensus(clusterer=clusterer).fit(blobs[0])
