import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA

from skdreval.metrics import hdbscaness_score
from tests import datasets, oracles


@pytest.mark.parametrize("on_mismatch", ["nan", "penalize", "ari"])
@pytest.mark.parametrize("sizes", [None, 5, [8, 20]])
@pytest.mark.parametrize("seed", range(3))
def test_equals_the_definition(seed, sizes, on_mismatch):
    X = make_blobs(200, 12, centers=6, cluster_std=2.5, random_state=seed)[0]
    options = {} if sizes is None else {"sizes": np.atleast_1d(sizes)}
    expected = oracles.hdbscaness(X, X[:, :2], on_mismatch=on_mismatch, **options)
    found = hdbscaness_score(X, X[:, :2], min_cluster_size=sizes, on_mismatch=on_mismatch)
    assert found == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("name", ["heart_failure", "neuroblastoma_shanghai", "sepsis"])
def test_equals_the_definition_on_tied_records(name):
    X = datasets.table(name).to_numpy(float)
    Y = PCA(2).fit_transform(X)
    assert hdbscaness_score(X, Y, on_mismatch="ari") == pytest.approx(oracles.hdbscaness(X, Y, on_mismatch="ari"))


def test_a_mismatch_is_nan_or_ranks_below_every_match():
    X = np.vstack([np.random.default_rng(0).normal(centre, 0.1, (40, 2)) for centre in [(0, 0), (0, 9), (9, 0)]])
    assert np.isnan(hdbscaness_score(X, X[:, :1], min_cluster_size=25))
    index = hdbscaness_score(X, X[:, :1], min_cluster_size=25, on_mismatch="ari")
    assert hdbscaness_score(X, X[:, :1], min_cluster_size=25, on_mismatch="penalize") == index - 1 < 0 < index


@pytest.mark.parametrize(("on_mismatch", "expected"), [("nan", np.nan), ("penalize", -1), ("ari", 0)])
def test_all_noise_is_no_agreement(on_mismatch, expected):
    X = np.random.default_rng(0).normal(size=(40, 5))
    with pytest.warns(UserWarning, match="finds no cluster"):
        score = hdbscaness_score(X, X, min_cluster_size=15, on_mismatch=on_mismatch)
    assert score == pytest.approx(expected, nan_ok=True)
