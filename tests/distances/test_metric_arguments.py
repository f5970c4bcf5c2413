import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.manifold import TSNE
from umap import UMAP
from umap.distances import hellinger

from skdreval import UMAPSearch
from skdreval._adapters.usable_metric import usable_metric
from skdreval._distances.approximate import approximate_neighbors
from skdreval._distances.arguments import bind_metric
from skdreval._distances.inputs import check_data, data_space
from skdreval._distances.neighbors import nearest_rows

RNG = np.random.default_rng(0)
X = RNG.normal(size=(30, 4))
WEIGHTS = np.array([0.5, 1, 2, 7])
VI = np.cov(RNG.normal(size=(4, 9)))


def all_distances(data, metric):
    space = data_space(check_data(data, metric), metric)
    return space.distances(np.arange(space.n))


def scaled(a, b, factor=1):
    return factor * np.abs(a - b).sum()


@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("unit", [1, 2.0**-100, 2.0**100])
def test_hellinger_equals_umap_learn(form, unit):
    counts = np.random.default_rng(0).poisson(0.5, (40, 9)).astype(float)
    counts[:2] = 0
    counts[3] = 3 * counts[4]
    expected = cdist(counts, counts, hellinger)
    np.testing.assert_allclose(all_distances(form(unit * counts), "hellinger"), expected, atol=1e-7)
    part = data_space(check_data(form(counts), "hellinger"), "hellinger").take(np.arange(9))
    np.testing.assert_allclose(part.distances(np.arange(9)), expected[:9, :9], atol=1e-7)
    assert np.isinf(nearest_rows(part, 3).distances[:2, 1:]).all()
    with pytest.raises(ValueError, match="negative values"):
        check_data(form(X), "hellinger")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_approximate_search_takes_hellinger(form, monkeypatch):
    monkeypatch.delattr("skdreval._distances.approximate.nearest_rows")  # It must not fall back.
    space = data_space(form(np.random.default_rng(0).random((600, 5))), "hellinger")
    assert np.isclose(approximate_neighbors(space, 10).distances, nearest_rows(space, 10).distances).mean() > 0.95


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("metric", "arguments", "expected"),
    [
        ("minkowski", {"p": 1}, lambda gaps: np.abs(gaps).sum(-1)),
        ("minkowski", {"p": np.inf}, lambda gaps: np.abs(gaps).max(-1)),
        ("minkowski", {"p": 3}, lambda gaps: np.cbrt((np.abs(gaps) ** 3).sum(-1))),
        ("minkowski", {"w": WEIGHTS.tolist()}, lambda gaps: np.sqrt(gaps**2 @ WEIGHTS)),
        ("minkowski", {"p": 1, "w": WEIGHTS}, lambda gaps: np.abs(gaps) @ WEIGHTS),
        ("seuclidean", {"V": WEIGHTS}, lambda gaps: np.sqrt(gaps**2 @ (1 / WEIGHTS))),
        ("seuclidean", {"sigma": WEIGHTS}, lambda gaps: np.sqrt(gaps**2 @ (1 / WEIGHTS))),
        ("mahalanobis", {"VI": VI}, lambda gaps: np.sqrt((gaps @ VI * gaps).sum(-1))),
        (scaled, {"factor": 3}, lambda gaps: 3 * np.abs(gaps).sum(-1)),
    ],
)
def test_arguments_reach_the_metric(form, metric, arguments, expected):
    stored = pickle.dumps(bind_metric(metric, arguments))
    assert b"skdreval" not in stored
    np.testing.assert_allclose(all_distances(form(X), pickle.loads(stored)), expected(X[:, None] - X), atol=1e-9)


def test_caches_know_the_arguments():
    def identity(**arguments):
        return data_space(X, bind_metric("minkowski", arguments)).identity

    assert identity(p=3, w=WEIGHTS) == identity(w=WEIGHTS.tolist(), p=3.0)
    assert len({identity(), identity(p=3), identity(p=4), identity(w=WEIGHTS), identity(w=WEIGHTS[::-1])}) == 5


@pytest.mark.parametrize(
    ("metric", "arguments", "message"),
    [
        ("cosine", {"p": 1}, "takes no metric_kwds"),
        ("minkowski", {"q": 1}, "takes only 'p', 'w'"),
        ("minkowski", {"p": 0}, "p in metric_kwds"),
        ("minkowski", {"w": -WEIGHTS}, "negative"),
        ("minkowski", {"w": WEIGHTS[:3]}, r"shape \(4,\)"),
        ("seuclidean", {"V": 0 * WEIGHTS}, "above 0"),
        ("seuclidean", {"V": WEIGHTS, "sigma": WEIGHTS}, "mean the same"),
        ("mahalanobis", {"VI": -VI}, "semidefinite"),
        ("mahalanobis", {"VI": np.nan * VI}, "missing"),
        (scaled, {"factr": 2}, "factr"),
    ],
)
def test_bad_arguments_are_refused(metric, arguments, message):
    with pytest.raises(ValueError, match=message):
        check_data(X, bind_metric(metric, arguments))


@pytest.mark.parametrize(
    ("step", "metric", "arguments"),
    [
        (UMAP(metric="minkowski", metric_kwds={"p": 3}), "minkowski", {"p": 3}),
        (UMAP(metric="wminkowski", metric_kwds={"w": WEIGHTS, "p": 3}), "minkowski", {"p": 3, "w": WEIGHTS}),
        (UMAP(metric="mahalanobis", metric_kwds={"vinv": VI}), "mahalanobis", {"VI": VI}),
        (UMAP(metric=scaled, metric_kwds={"factor": 2}), scaled, {"factor": 2}),
        (TSNE(metric="seuclidean", metric_params={"V": WEIGHTS}), "seuclidean", {"V": WEIGHTS}),
        (TSNE(metric="minkowski", metric_params={"w": WEIGHTS}), "minkowski", {"w": WEIGHTS}),
        (UMAPSearch({"metric": ["minkowski"], "metric_kwds": [{"p": 1}]}), "cityblock", {}),
    ],
)
def test_a_users_estimator_is_read_with_its_arguments(step, metric, arguments):
    np.testing.assert_allclose(all_distances(X, usable_metric(step)), cdist(X, X, metric, **arguments), atol=1e-9)
