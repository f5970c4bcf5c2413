"""`make_reducer` on frames, on matrices of pairs and under other metrics."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import config_context
from sklearn.datasets import make_blobs
from sklearn.manifold import Isomap
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

from skdreval import make_reducer
from skdreval.benchmark import list_methods

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning", "ignore:Parameter p")

ROWS, CLASSES = make_blobs(80, 5, centers=3, cluster_std=1.5, random_state=1)
X = ROWS[:60]
NEW = ROWS[60:]
COLUMNS = list("abcde")
DISTANCE_READERS = [
    ("isomap", {"metric": "precomputed", "n_neighbors": 30}),
    ("tsne", {"metric": "precomputed"}),
    ("umap", {"metric": "precomputed"}),
    ("spectral", {"affinity": "precomputed_nearest_neighbors"}),
    ("phate", {"knn_dist": "precomputed"}),
    ("phate", {"knn_dist": "precomputed_distance"}),
    ("trimap", {"use_dist_matrix": True}),
]


def accuracy(reducer, new_rows):
    classifier = KNeighborsClassifier(1).fit(reducer.embedding_, CLASSES[:60])
    return classifier.score(reducer.transform(new_rows), CLASSES[60:])


@pytest.mark.parametrize("name", [name for name in list_methods() if name != "ivis"])
def test_a_frames_library_changes_no_result(name):
    plain = make_reducer(name, random_state=0).fit(X)
    for library, frame in ("pandas", pd.DataFrame), ("polars", pl.DataFrame):
        with config_context(transform_output=library):
            reducer = make_reducer(name, random_state=0)
            embedding = reducer.fit_transform(frame(dict(zip(COLUMNS, X.T, strict=True))))
            new = frame(dict(zip(COLUMNS, NEW.T, strict=True)))
            placed = reducer.transform(new)
            with pytest.raises(ValueError, match="same order"):
                reducer.transform(new[COLUMNS[::-1]])
        assert type(embedding) is type(placed) is frame
        np.testing.assert_allclose(embedding.to_numpy(), plain.embedding_)
        np.testing.assert_allclose(placed.to_numpy(), plain.transform(NEW))


def test_handing_the_parameters_back_changes_nothing():
    pipeline = make_pipeline(make_reducer("tsne", random_state=0, angle=0.4))
    before = repr(pipeline[0])
    pipeline.set_params(**pipeline.get_params())
    assert repr(pipeline[0]) == before
    assert pipeline.fit(X[:25])[0].adapted_ == {"perplexity": 8}
    reducer = pipeline[0]
    assert reducer.set_params(**reducer.get_params() | {"perplexity": 5}).fit(X[:25]).adapted_ == {}
    with pytest.raises(ValueError, match="perplexity"):
        make_reducer("tsne").set_params(perplexity=30.0).fit(X[:25])


@pytest.mark.parametrize(("name", "params"), DISTANCE_READERS, ids=str)
def test_every_way_to_take_distances(name, params):
    reducer = make_reducer(name, random_state=0, **params)
    assert get_tags(reducer).input_tags.pairwise
    units = (ROWS / np.linalg.norm(ROWS, axis=1, keepdims=True)).astype(np.float32)
    rounded = 1 - units @ units[:60].T
    assert rounded.min() < 0
    assert accuracy(reducer.fit(rounded[:60]), rounded[60:]) >= 0.9
    assert np.isfinite(reducer.transform(rounded[:60])).all()

    D = squareform(pdist(X))
    np.testing.assert_array_equal(reducer.fit_transform(pdist(X)), reducer.fit_transform(D))
    if name != "isomap":  # A row that is at 0 from a training row lies on it, whatever its other distances.
        np.testing.assert_array_equal(reducer.transform([np.arange(60) != 7]), reducer.embedding_[[7]])
    graph = KNeighborsTransformer(n_neighbors=5).fit_transform(X).toarray()
    for matrix, cause in (np.triu(D), "triangle"), (D + np.triu(D), "symmetric"), (graph, "neighbour graph"):
        with pytest.raises(ValueError, match=cause):
            reducer.fit(matrix)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("kpca_linear", {"kernel": "precomputed"}),
        ("spectral", {"affinity": "precomputed"}),
        ("phate", {"knn_dist": "precomputed"}),
        ("phate", {"knn_dist": "precomputed_affinity"}),
    ],
    ids=str,
)
def test_every_way_to_take_similarities(name, params):
    K = rbf_kernel(ROWS, X, gamma=0.02)
    reducer = make_reducer(name, random_state=0, **params).fit(K[:60])
    assert get_tags(reducer).input_tags.pairwise
    assert accuracy(reducer, K[60:]) >= 0.9
    if name == "kpca_linear":
        with pytest.raises(ValueError, match="symmetric"):
            reducer.fit(np.triu(K[:60]))
    else:
        np.testing.assert_array_equal(reducer.transform(np.eye(60)[[7]]), reducer.embedding_[[7]])
        assert np.isnan(reducer.transform(np.zeros((1, 60)))).all()


def test_a_neighbour_graph_stays_a_graph():
    graph = KNeighborsTransformer(n_neighbors=35).fit(X)
    reducer = make_reducer("isomap", metric="precomputed", n_neighbors=30).fit(graph.transform(X))
    expected = Isomap(n_neighbors=30).fit(X).transform(NEW)
    np.testing.assert_allclose(reducer.transform(graph.transform(NEW)), expected, atol=1e-6)
    reducer = make_reducer("tsne", random_state=0, metric="precomputed", perplexity=5).fit(graph.transform(X))
    np.testing.assert_allclose(reducer.transform(graph.transform(NEW)), reducer.transform(cdist(NEW, X)))
    assert accuracy(reducer, graph.transform(NEW)) >= 0.9


WEIGHTS = np.array([1, 1e3, 1e3, 1e3, 1e3])


@pytest.mark.parametrize(
    ("name", "params", "metric", "arguments"),
    [
        ("tsne", {"metric": "minkowski", "metric_params": {"p": 3}}, "minkowski", {"p": 3}),
        ("tsne", {"metric": "seuclidean", "metric_params": {"V": WEIGHTS}}, "seuclidean", {"V": WEIGHTS}),
        ("umap", {"metric": "taxicab"}, "cityblock", {}),
        ("umap", {"metric": "seuclidean", "metric_kwds": {"sigma": WEIGHTS}}, "seuclidean", {"V": WEIGHTS}),
        ("trimap", {"distance": "angular"}, "cosine", {}),
        ("spectral", {"affinity": lambda X: np.exp(-(cdist(X, X, "chebyshev") ** 2) / 50)}, "chebyshev", {}),
    ],
    ids=["tsne-power", "tsne-variances", "umap-alias", "umap-variances", "trimap", "spectral-function"],
)
def test_new_rows_are_placed_under_the_methods_own_metric(name, params, metric, arguments):
    reducer = make_reducer(name, random_state=0, **params).fit(X)
    by_distances = make_reducer("spectral", affinity="precomputed_nearest_neighbors").fit(cdist(X, X))
    by_distances.embedding_ = reducer.embedding_
    expected = by_distances.transform(cdist(NEW, X, metric, **arguments))
    np.testing.assert_allclose(reducer.transform(NEW), expected, atol=1e-4 * np.ptp(expected))


def test_a_metric_that_cannot_place_rows_says_so():
    reducer = make_reducer("tsne", random_state=0).fit(X).set_params(metric="only_its_own")
    with pytest.raises(ValueError, match="cannot place new rows under the metric 'only_its_own'"):
        reducer.transform(NEW)
