import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness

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
