import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.manifold import Isomap, trustworthiness
from sklearn.metrics import pairwise_distances

from skdreval import UMAPSearch
from skdreval.benchmark import saturn_protocol
from tests import datasets, oracles


def test_any_reducer_against_the_definitions():
    X = make_blobs(200, 6, centers=9, cluster_std=0.6, random_state=0)[0]
    table = saturn_protocol(X, PCA(), {"n_components": [1, 2, 4]})
    for row in table.itertuples():
        Y = PCA(row.n_components).fit_transform(X)
        assert row.hdbscaness == pytest.approx(oracles.hdbscaness(X, Y), nan_ok=True)
        assert row.saturn_gap == pytest.approx(abs(oracles.saturn(X, Y) - row.hdbscaness), nan_ok=True)
        assert row.trustworthiness_penalty == pytest.approx(1 - trustworthiness(X, Y, n_neighbors=6))
        assert row.continuity == pytest.approx(trustworthiness(Y, X, n_neighbors=6))
    assert table.loc[0, ["hdbscaness", "n_clusters", "noise_share"]].tolist() == [table.hdbscaness.max(), 9, 0]


def test_umap_on_the_smallest_table():
    X = datasets.table("neuroblastoma_valencia")
    table = saturn_protocol(X.fillna(X.median()), n_seeds=2)
    assert len(table) == 4 * 7
    assert set(table.defined) <= {0, 0.5, 1}
    assert np.isfinite(table.iloc[0].to_numpy(float)).all()


def test_a_distance_matrix_is_not_taken_for_features():
    points = np.random.default_rng(0).normal(size=(60, 2))
    table = saturn_protocol(pairwise_distances(points), Isomap(n_neighbors=59, metric="precomputed"))
    assert table.loc[0, ["saturn", "trustworthiness"]].tolist() == pytest.approx([1, 1])


def test_settings_are_measured_under_the_metric_that_they_share():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 4)) * rng.lognormal(size=(60, 1))
    grid = {"metric": ["cosine"]}
    embedding = UMAPSearch(grid, n_seeds=1, refit=False, random_state=0).fit(X).best_embedding_
    expected = trustworthiness(X, embedding, n_neighbors=4, metric="cosine")
    assert saturn_protocol(X, param_grid=grid).trustworthiness[0] == pytest.approx(expected)
