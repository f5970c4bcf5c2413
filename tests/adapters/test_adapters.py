"""What is read from a user's estimator, and the copies that are made of it."""

import pickle

import numpy as np
import pytest
from openTSNE.sklearn import TSNE as OpenTSNE
from scipy.spatial.distance import minkowski
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA, KernelPCA
from sklearn.frozen import FrozenEstimator
from sklearn.manifold import MDS, TSNE, Isomap, SpectralEmbedding
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import Normalizer, PolynomialFeatures, StandardScaler, scale
from sklearn.random_projection import GaussianRandomProjection

from skdreval import ConsensusUMAPClusterer, UMAPSearch, make_reducer
from skdreval._adapters.geometry import geometry_of
from skdreval._adapters.metric import input_metric, reads_similarities
from skdreval._adapters.placing import fit_view, view_rows
from skdreval._adapters.refit import fit_copy, fit_fresh, set_seeds, with_random_start
from skdreval._adapters.size import with_size
from skdreval._adapters.wrappers import steps_of

X = np.random.default_rng(0).normal(size=(40, 6)) * [1, 2, 3, 4, 5, 100]
WRAPPERS = {
    "pipeline": make_pipeline,
    "union": make_union,
    "columns": lambda inner: ColumnTransformer([("all", inner, slice(0, 6)), ("none", PCA(), [])]),
    "frozen": lambda inner: FrozenEstimator(inner.fit(X)),
}


class FirstColumns(TransformerMixin, BaseEstimator):
    def __init__(self, n_components=2, metric="euclidean", output_metric="euclidean"):
        self.n_components = n_components
        self.metric = metric
        self.output_metric = output_metric

    def fit(self, X, y=None):
        self.fitted_ = True
        return self

    def transform(self, X):
        return X[:, : self.n_components]


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_wrappers_hide_nothing(wrap):
    wrapped = wrap(make_pipeline(StandardScaler(), FirstColumns(metric="angular", output_metric="haversine")))
    assert [type(step) for _, step in steps_of(wrapped)] == [StandardScaler, FirstColumns]
    assert geometry_of(wrapped).name == "haversine"
    np.testing.assert_allclose(fit_fresh(wrapped, X, 0), scale(X)[:, :2])
    steps, metric = pickle.loads(pickle.dumps(fit_view(wrapped, X)))
    assert metric == "cosine"
    np.testing.assert_allclose(view_rows(steps, X[:5]), scale(X)[:5])


def test_a_geometry_that_cannot_be_known_is_refused():
    sphere = FirstColumns(output_metric="haversine")
    assert geometry_of(make_pipeline(sphere, KMeans())).name == "haversine"
    assert geometry_of(make_pipeline(sphere, PCA())).name == "euclidean"
    assert geometry_of(UMAPSearch({"output_metric": ["hyperboloid"]})).name == "hyperboloid"
    for estimator, cause in (
        (make_pipeline(sphere, StandardScaler()), "StandardScaler changes coordinates"),
        (make_union(sphere, PCA()), "joins it to other columns"),
        (UMAPSearch({"output_metric": ["euclidean", "haversine"]}), "differ in output_metric"),
    ):
        with pytest.raises(ValueError, match=cause):
            geometry_of(estimator)


@pytest.mark.parametrize(
    ("step", "metric", "similarities"),
    [
        (PCA(), None, False),
        (Isomap(), "euclidean", False),
        (Isomap(p=1), "manhattan", False),
        (MDS(), "euclidean", False),
        (TSNE(metric="precomputed"), "precomputed", False),
        (KernelPCA(kernel="precomputed"), "precomputed", True),
        (SpectralEmbedding(affinity="precomputed"), "precomputed", True),
        (SpectralEmbedding(affinity="precomputed_nearest_neighbors"), "precomputed", False),
        (make_reducer("kpca_cosine"), "cosine", False),
        (UMAPSearch({"metric": ["cosine"]}), "cosine", False),
        (UMAPSearch([{"metric": ["cosine"]}, {}]), None, False),
        (ConsensusUMAPClusterer(reducer=make_pipeline(TSNE(metric="precomputed"))), "precomputed", False),
    ],
)
def test_the_input_metric(step, metric, similarities):
    assert input_metric(step) == metric
    assert reads_similarities(step) == similarities


def test_the_view_of_a_graph_is_the_data_that_it_is_made_from():
    reducer = make_pipeline(StandardScaler(), KNeighborsTransformer(p=3), Isomap(metric="precomputed"))
    steps, metric = fit_view(reducer, X)
    np.testing.assert_allclose(view_rows(steps, X), scale(X))
    assert metric(X[0], X[1]) == minkowski(X[0], X[1], 3)
    with pytest.raises(ValueError, match="kernel or affinity"):
        fit_view(KernelPCA(kernel="precomputed"), X @ X.T)


def test_a_size_is_set_or_refused():
    for estimator in make_pipeline(PCA(), Normalizer()), make_union(make_pipeline(PCA(5), PCA())):
        assert fit_fresh(with_size(estimator, 2), X).shape == (40, 2)
        assert steps_of(estimator)[0][1].n_components != 2
    frozen = FrozenEstimator(PCA(3).fit(X))
    for estimator in Normalizer(), make_pipeline(PCA(), PolynomialFeatures()), make_union(PCA(), PCA()), frozen:
        with pytest.raises(ValueError, match="cannot be set to n_components=2"):
            with_size(estimator, 2)
    assert frozen.n_components == 3


def test_nested_seeds_are_set_and_differ():
    union = make_union(GaussianRandomProjection(1), GaussianRandomProjection(1))
    embedding = fit_fresh(union, X, 0)
    np.testing.assert_array_equal(fit_fresh(union, X, 0), embedding)
    assert not np.allclose(*embedding.T)
    pipeline = set_seeds(make_pipeline(PCA(random_state=7), KMeans()), 1, only_unset=True)
    assert pipeline[0].random_state == 7
    assert pipeline[1].random_state is not None


@pytest.mark.parametrize(
    "reducer",
    [
        TSNE(perplexity=5, max_iter=250),
        MDS(n_init=1, max_iter=5),
        make_reducer("tsne", max_iter=250),
        OpenTSNE(perplexity=5, n_iter=5, early_exaggeration_iter=5, negative_gradient_method="bh"),
    ],
)
def test_a_random_start_makes_the_seed_matter(reducer):
    first, second = (fit_fresh(with_random_start(make_pipeline(reducer)), X, seed) for seed in (0, 1))
    assert np.abs(first - second).mean() > 0.1 * first.std()


def test_the_global_output_setting_reaches_no_inner_estimator():
    with config_context(transform_output="pandas"):
        assert type(fit_copy(PCA(2), X)[1]) is np.ndarray
