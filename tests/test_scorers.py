import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from pacmap import PaCMAP
from sklearn import config_context
from sklearn.base import clone
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.exceptions import NotFittedError
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.manifold import TSNE, Isomap
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    KFold,
    RandomizedSearchCV,
    cross_validate,
    validation_curve,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from trimap import TRIMAP
from umap import UMAP

from skdreval import ConsensusUMAPClusterer, HDBSCANessScorer, SaturnScorer, WholeDataSplit
from skdreval.metrics import hdbscaness_score, saturn_score

GRID = {"n_components": [1, 2, 3]}
SCORERS = [SaturnScorer(), HDBSCANessScorer()]


def umap(**params):
    return UMAP(compatibility_layout=True, n_jobs=1, random_state=0, n_epochs=60, **params)


@pytest.fixture
def factors():
    """Eight groups on the corners of a cube, so that three components are needed."""
    rng = np.random.default_rng(0)
    y = rng.integers(8, size=320)
    corners = (y[:, None] >> np.arange(3) & 1) + rng.normal(0, 0.05, (320, 3))
    return np.repeat(corners * [1.2, 1.1, 1], 2, axis=1) + rng.normal(0, 0.01, (320, 6)), y


@pytest.mark.parametrize("with_y", [False, True])
@pytest.mark.parametrize("cv", [3, WholeDataSplit()], ids=repr)
@pytest.mark.parametrize("scorer", SCORERS, ids=repr)
class TestEverySearch:
    def test_searches_find_the_true_dimension(self, factors, scorer, cv, with_y):
        X, y = factors[0], factors[1] if with_y else None
        options = {"scoring": scorer, "cv": cv, "error_score": "raise"}
        for search in (
            GridSearchCV(PCA(), GRID, **options),
            RandomizedSearchCV(PCA(), GRID, n_iter=3, random_state=0, **options),
            HalvingGridSearchCV(PCA(), GRID, factor=2, random_state=0, **options),
        ):
            assert search.fit(X, y).best_params_ == {"n_components": 3}
            assert np.isfinite(search.cv_results_["mean_test_score"]).all()

    def test_validation_tools(self, factors, scorer, cv, with_y):
        X, y = factors[0], factors[1] if with_y else None
        curve = validation_curve(
            PCA(), X, y, param_name="n_components", param_range=[1, 3], scoring=scorer, cv=cv
        )[1]
        assert (curve[0] < curve[1]).all()
        scores = cross_validate(PCA(3), X, y, scoring={"a": scorer, "b": SaturnScorer()}, cv=cv)
        np.testing.assert_allclose(scores["test_a"], curve[1])


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_two_jobs_give_the_serial_result(factors, backend):
    search = GridSearchCV(PCA(), GRID, scoring=dict(zip("ab", SCORERS, strict=True)), refit="a")
    serial = clone(search).fit(factors[0]).cv_results_
    with joblib.parallel_config(backend=backend):
        parallel = search.set_params(n_jobs=2).fit(factors[0]).cv_results_
    for key in "mean_test_a", "mean_test_b":
        np.testing.assert_allclose(parallel[key], serial[key], rtol=1e-12)


@pytest.mark.parametrize("cv", [KFold(2), WholeDataSplit()], ids=repr)
@pytest.mark.parametrize(
    "make",
    [umap, lambda: PaCMAP(random_state=0), lambda: TRIMAP(n_iters=100), TSNE, PCA, lambda: Isomap(n_neighbors=60)],
    ids=["UMAP", "PaCMAP", "TRIMAP", "TSNE", "PCA", "Isomap"],
)
def test_unwrapped_reducers_embed_the_rows_that_are_scored(blobs, make, cv):
    """With two equal folds, `embedding_` of the other fold would fit, and score about 0."""
    scoring = {"saturn": SaturnScorer(), "clusters": HDBSCANessScorer()}
    scores = cross_validate(make(), blobs[0], scoring=scoring, cv=cv, error_score="raise")
    assert scores["test_saturn"].min() > 0.25
    assert scores["test_clusters"].min() > 0.7


@pytest.mark.parametrize("make", [umap, lambda: PaCMAP(random_state=1), lambda: TRIMAP(n_iters=50), TSNE])
def test_scoring_repeats_and_changes_nothing(blobs, make):
    X = blobs[0]
    model, fewer = make().fit(X), X[:60].copy()
    before, state = joblib.hash(vars(model)), joblib.hash(np.random.get_state())  # noqa: NPY002
    first = SaturnScorer()(model, fewer)
    assert SaturnScorer()(model, fewer) == pytest.approx(first)
    assert joblib.hash(vars(model)) == before
    assert isinstance(model, TSNE) or joblib.hash(np.random.get_state()) == state  # noqa: NPY002
    np.testing.assert_array_equal(fewer, X[:60])


def test_a_grid_over_pacmaps_seed_gives_different_scores(blobs):
    search = GridSearchCV(PaCMAP(), {"random_state": [1, 2]}, scoring=SaturnScorer(), cv=WholeDataSplit())
    assert len(set(search.fit(blobs[0]).cv_results_["mean_test_score"])) == 2


@pytest.mark.parametrize(
    "last", [KMeans(3, random_state=0), DBSCAN(), LogisticRegression(), "passthrough"], ids=repr
)
def test_preparation_is_the_reference_and_a_last_model_is_passed_over(blobs, last):
    X, y = blobs
    X[::7, 1] = np.nan
    steps = [SimpleImputer(), StandardScaler(copy=False), PCA(2)]
    pipeline = make_pipeline(*steps, last).fit(X.copy(), y)
    prepared = pipeline[:2].transform(X)
    embedding = pipeline[2].transform(prepared)
    assert SaturnScorer()(pipeline, X) == saturn_score(prepared, embedding)
    assert HDBSCANessScorer()(pipeline, X, y) == hdbscaness_score(prepared, embedding)


def test_an_earlier_pca_cannot_shrink_its_own_reference(blobs):
    X = blobs[0]
    inner = Pipeline([("pca", PCA(3)), ("umap", umap())])
    pipeline = Pipeline([("scale", StandardScaler()), ("reduce", inner)]).fit(X)
    scaled, embedding = pipeline[0].transform(X), pipeline.transform(X)
    options = {"metric": "manhattan"}  # Under the default, scaling would not show.
    for reference, data in (
        ("auto", scaled),
        ("reduce", scaled),
        ("raw", X),
        ("reduce__umap", inner[0].transform(scaled)),
    ):
        found = SaturnScorer(reference=reference, **options)(pipeline, X)
        assert found == pytest.approx(saturn_score(data, embedding, **options))
    with pytest.raises(ValueError, match="'scale', 'reduce__pca', 'reduce__umap'; got 'pca'"):
        SaturnScorer(reference="pca")(pipeline, X)


def test_text_through_tfidf():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{10 * (i % 3) + word}" for word in rng.integers(14, size=20)) for i in range(90)]
    pipeline = make_pipeline(TfidfVectorizer(), TruncatedSVD(3, random_state=0)).fit(texts)
    expected = saturn_score(pipeline[0].transform(texts).toarray(), pipeline.transform(texts))
    assert SaturnScorer()(pipeline, texts) == pytest.approx(expected)
    assert (
        cross_validate(pipeline, texts, scoring=HDBSCANessScorer(), cv=2, error_score="raise")["test_score"].min()
        > 0
    )


def test_our_clusterer_is_scored_by_its_embedding(blobs):
    pipeline = make_pipeline(StandardScaler(), ConsensusUMAPClusterer(4, random_state=0)).fit(blobs[0])
    assert SaturnScorer()(pipeline, blobs[0]) == pytest.approx(saturn_score(blobs[0], pipeline[-1].embedding_))


@pytest.mark.parametrize("geometry", ["haversine", "hyperboloid"])
def test_the_geometry_is_read_from_the_estimator(blobs, geometry):
    X = blobs[0]
    for model in umap(output_metric=geometry), ConsensusUMAPClusterer(2, output_metric=geometry, random_state=0):
        embedding = model.fit(X).embedding_
        assert SaturnScorer()(model, X) == pytest.approx(saturn_score(X, embedding, output_metric=geometry))
        assert SaturnScorer()(model, X) != pytest.approx(saturn_score(X, embedding))


def test_data_frames(blobs):
    X = blobs[0]
    frame = pd.DataFrame(X, columns=list("abcdef"), index=[f"r{i * 7 % 150}" for i in range(150)])
    for last in PCA(2), TSNE(random_state=0, max_iter=250):
        expected = SaturnScorer()(make_pipeline(SimpleImputer(), last).fit(X), X)
        with config_context(transform_output="pandas"):
            pipeline = clone(make_pipeline(SimpleImputer(), last)).fit(frame)
            assert SaturnScorer()(pipeline, frame) == pytest.approx(
                expected, abs=1e-6 if isinstance(last, PCA) else 0.1
            )
    with pytest.raises(ValueError, match="same order"):
        SaturnScorer()(Isomap(n_neighbors=60).fit(frame), frame[list("fedcba")])


def test_precomputed_distances(blobs):
    D = pairwise_distances(blobs[0]).astype(np.float32)
    model = Isomap(n_neighbors=60, metric="precomputed").fit(D)
    assert SaturnScorer()(model, D) == saturn_score(D, model.transform(D), metric="precomputed")
    with pytest.raises(ValueError, match="WholeDataSplit"):
        cross_validate(
            ConsensusUMAPClusterer(2, metric="precomputed"), D, scoring=SaturnScorer(), error_score="raise"
        )


def test_mismatched_counts_still_give_a_true_winner():
    X = make_blobs(300, 8, centers=12, cluster_std=0.3, random_state=0)[0]
    scorer = HDBSCANessScorer(min_cluster_size=10)
    search = GridSearchCV(PCA(), {"n_components": [1, 2]}, scoring=scorer, cv=WholeDataSplit()).fit(X)
    assert search.cv_results_["mean_test_score"][0] < 0
    assert search.best_params_ == {"n_components": 2}


def test_scorers_clone_pickle_and_show_their_parameters():
    scorer = HDBSCANessScorer(min_cluster_size=5, metric="cosine")
    for copy in clone(scorer), pickle.loads(pickle.dumps(scorer)):
        assert repr(copy) == "HDBSCANessScorer(min_cluster_size=5, metric='cosine')"
    search = GridSearchCV(PCA(), GRID, scoring=scorer).set_params(scoring__min_cluster_size=7)
    assert search.get_params()["scoring__min_cluster_size"] == scorer.options["min_cluster_size"] == 7


@pytest.mark.parametrize(
    "options",
    [{"metric": "nope"}, {"on_mismatch": "zero"}, {"min_cluster_size": 1}, {"output_metric": 3}, {"k": 3}],
)
def test_bad_options_are_refused_before_the_search(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        HDBSCANessScorer(**options)


def test_estimators_without_an_embedding(blobs):
    with pytest.raises(ValueError, match="no embedding"):
        SaturnScorer()(KMeans(2).fit(blobs[0]), blobs[0])
    with pytest.raises(NotFittedError):
        SaturnScorer()(Isomap(), blobs[0])
