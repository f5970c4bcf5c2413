"""What a scorer judges an embedding against, and what it refuses."""

import functools

import numpy as np
import openTSNE
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.decomposition import PCA, KernelPCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.manifold import Isomap, SpectralEmbedding, trustworthiness
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, scale

from skdreval import ConsensusUMAPClusterer, EmbeddingScorer, SaturnScorer, UMAPSearch, WholeDataSplit, metrics

WINE, CLASSES = load_wine(return_X_y=True)
SCALED = scale(WINE)
TRUST = EmbeddingScorer("trustworthiness", n_neighbors=5)
SEVERAL = EmbeddingScorer(["saturn", "trustworthiness", "spearman", "knn_accuracy"])
NAMES = list("abcdef")
LIBRARIES = {
    "array": lambda X, names: X,
    "pandas": lambda X, names: pd.DataFrame(X, columns=names),
    "polars": lambda X, names: pl.DataFrame(X, schema=names, orient="row"),
}


def random_table(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(60, 6)) * rng.uniform(0.1, 50, 6), rng.integers(3, size=60)


def scaled_pca():
    return make_pipeline(StandardScaler(), PCA(2))


class Sphere(PCA):
    output_metric = "haversine"


class Widest(TransformerMixin, BaseEstimator):
    """A selector that does not say so."""

    def __init__(self, k=2):
        self.k = k

    def fit(self, X, y=None):
        self.kept_ = X.std(axis=0).argsort()[-self.k :]
        return self

    def transform(self, X):
        return X[:, self.kept_]


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("seed", range(3))
def test_a_dropped_column_changes_no_score(seed, library):
    X, y = random_table(seed)
    expected = SEVERAL(scaled_pca().fit(X), X, y)
    at = 2 * seed
    kept = [i for i in range(7) if i != at]
    table = LIBRARIES[library](np.insert(X, at, 1e4 * np.arange(60), axis=1), [*NAMES[:at], "id", *NAMES[at:]])
    for steps in (
        [ColumnTransformer([("id", "drop", [at])], remainder="passthrough"), StandardScaler(), PCA(2)],
        [ColumnTransformer([("rest", StandardScaler(), np.arange(7) != at)]), PCA(2)],
        [ColumnTransformer([("rest", scaled_pca(), kept if library == "array" else NAMES)])],
        [ColumnTransformer([("id", "drop", [at])], remainder=scaled_pca())],
        [StandardScaler(), ColumnTransformer([("rest", "passthrough", kept)]), PCA(2)],
        [FunctionTransformer(lambda table: np.asarray(table)[:, kept]), StandardScaler(), PCA(2)],
    ):
        assert SEVERAL(make_pipeline(*steps).fit(table), table, y) == pytest.approx(expected)


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("seed", range(2))
def test_a_frames_library_changes_no_score(seed, library, output):
    X, y = random_table(seed)
    table = LIBRARIES[library](X, NAMES)
    for make in (
        scaled_pca,
        lambda: make_pipeline(SelectKBest(k=4), StandardScaler(), PCA(2)),
        lambda: ColumnTransformer([("left", scaled_pca(), slice(0, 4)), ("right", StandardScaler(), [-1])]),
        lambda: make_pipeline(StandardScaler(), SpectralEmbedding(n_neighbors=15, random_state=0)),
    ):
        expected = SEVERAL(make().fit(X, y), X, y)
        with config_context(transform_output=output):
            assert SEVERAL(make().fit(table, y), table, y) == pytest.approx(expected)


def test_an_id_is_not_the_reference():
    X = load_breast_cancer(as_frame=True).data
    table = X.assign(id=np.random.default_rng(0).permutation(len(X)) * 1000)
    prepare = ColumnTransformer([("scale", StandardScaler(), make_column_selector("^(?!id)"))])
    search = GridSearchCV(
        make_pipeline(prepare, PCA()), {"pca__n_components": [1, 5]}, scoring=TRUST, cv=WholeDataSplit()
    ).fit(table)
    assert search.best_score_ == pytest.approx(trustworthiness(scale(X), PCA(5).fit_transform(scale(X))))
    reference = TRUST.find_reference(search, table)
    assert reference[1:] == ("euclidean", "pca", ())
    np.testing.assert_allclose(reference.data, scale(X))


@pytest.mark.parametrize("cv", [WholeDataSplit(), KFold(2, shuffle=True, random_state=0)], ids=repr)
@pytest.mark.parametrize(
    ("steps", "name"),
    [
        ([SelectKBest(), StandardScaler()], "selectkbest__k"),
        ([StandardScaler(), SelectKBest()], "selectkbest__k"),
        ([Widest(), StandardScaler()], "widest__k"),
        (
            [ColumnTransformer([("s", SelectKBest(), slice(0, 13))]), StandardScaler()],
            "columntransformer__s__k",
        ),
    ],
)
def test_a_selector_cannot_shrink_its_reference(steps, name, cv):
    search = GridSearchCV(make_pipeline(*steps, PCA(2)), {name: [2, 12]}, scoring=TRUST, cv=cv)
    assert search.fit(WINE, CLASSES).best_params_ == {name: 12}
    reference = TRUST.find_reference(search, WINE)
    np.testing.assert_allclose(reference.data, SCALED, atol=1e-12)
    assert reference.skipped == (name.removesuffix("__k"),)


def test_a_function_that_keeps_a_count_of_columns_is_a_selector():
    first = FunctionTransformer(lambda X, k: X[:, :k], kw_args={"k": 3})
    but_one = FunctionTransformer(np.delete, kw_args={"obj": 0, "axis": 1})
    for step, expected in (first, SCALED), (but_one, SCALED[:, 1:]):
        pipeline = make_pipeline(step, StandardScaler(), PCA(2)).fit(WINE)
        np.testing.assert_allclose(TRUST.find_reference(pipeline, WINE).data, expected)


def test_a_reducer_of_incomplete_rows_is_not_its_own_reference():
    class Incomplete(Widest):
        n_components = 2

        def __init__(self, metric="nan_euclidean"):
            self.metric = metric

        def transform(self, X):
            return X[:, 1:3]

    X = np.where(np.eye(*WINE.shape, k=5), np.nan, WINE)
    pipeline = make_pipeline(Incomplete(), StandardScaler())
    np.testing.assert_array_equal(TRUST.find_reference(pipeline, X).data, X)


def test_a_selection_can_be_named_as_preparation():
    pipeline = make_pipeline(SelectKBest(k=4), StandardScaler(), PCA(2)).fit(WINE, CLASSES)
    expected = trustworthiness(pipeline[:2].transform(WINE), pipeline.transform(WINE))
    assert EmbeddingScorer(trustworthiness, reference="pca")(pipeline, WINE) == expected
    padded = np.column_stack([WINE, np.ones(len(WINE))])
    pipeline = make_pipeline(VarianceThreshold(), StandardScaler(), PCA(2)).fit(padded)
    np.testing.assert_allclose(TRUST.find_reference(pipeline, padded[:20]).data, SCALED[:20])
    pipeline = make_pipeline(SelectKBest(k=4), ColumnTransformer([("p", PCA(2), [0, 1, 2])])).fit(WINE, CLASSES)
    with pytest.raises(ValueError, match=r"'selectkbest' left out .* reference='raw'"):
        TRUST(pipeline, WINE)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner: FrozenEstimator(inner.fit(WINE)),
        lambda inner: make_pipeline(FrozenEstimator(inner.fit(WINE)), "passthrough"),
        lambda inner: ColumnTransformer([("all", inner, list(range(13)))]).fit(WINE),
        lambda inner: make_union(make_union(inner)).fit(WINE),
        lambda inner: make_pipeline(inner, FunctionTransformer()).fit(WINE),
    ],
)
@pytest.mark.parametrize(("last", "geometry"), [(PCA, "euclidean"), (Sphere, "haversine")])
def test_wrappers_change_no_score(wrap, last, geometry):
    expected = metrics.spearman_score(SCALED, PCA(2).fit_transform(SCALED), output_metric=geometry)
    wrapped = wrap(make_pipeline(StandardScaler(), last(2)))
    assert EmbeddingScorer("spearman")(wrapped, WINE) == pytest.approx(expected)


def test_branches_are_prepared_side_by_side():
    table = pd.DataFrame(WINE).add_prefix("x")
    table["kind"] = np.array(["a", "b", "c"])[CLASSES]
    table["note"] = [f"w{i % 3} w{i % 5} w{i % 7}" for i in range(len(table))]
    branches = [
        ("numbers", scaled_pca(), slice("x0", "x12")),
        ("kind", OneHotEncoder(), ["kind"]),
        ("note", make_pipeline(TfidfVectorizer(), TruncatedSVD(2)), "note"),
    ]
    model = ColumnTransformer(branches, transformer_weights={"kind": 2}).fit(table)
    words = TfidfVectorizer().fit_transform(table.note).toarray()
    found = TRUST.find_reference(model, table[table.columns[::-1]]).data
    np.testing.assert_allclose(found.toarray(), np.hstack([SCALED, 2 * np.eye(3)[CLASSES], words]))
    union = make_union(scaled_pca(), make_pipeline(StandardScaler(), TruncatedSVD(1))).fit(WINE)
    np.testing.assert_allclose(TRUST.find_reference(union, WINE).data, SCALED)


def test_a_consensus_does_not_hide_its_reducers_preparation():
    model = ConsensusUMAPClusterer(2, reducer=make_pipeline(StandardScaler(), PCA(5), Isomap(n_neighbors=20)))
    np.testing.assert_allclose(TRUST.find_reference(model, WINE).data, SCALED)


def test_an_unknown_geometry_must_be_given():
    pipeline = make_pipeline(Sphere(2), FunctionTransformer(np.negative)).fit(SCALED)
    with pytest.raises(ValueError, match="geometry of the result is unknown"):
        SaturnScorer()(pipeline, SCALED)
    expected = metrics.saturn_score(SCALED, pipeline.transform(SCALED), output_metric="haversine")
    assert SaturnScorer(output_metric="haversine")(pipeline, SCALED) == expected


@pytest.mark.parametrize(
    ("model", "matrix"),
    [
        (make_pipeline(KNeighborsTransformer(n_neighbors=20), Isomap(metric="precomputed")), np.asarray),
        (make_pipeline(FunctionTransformer(rbf_kernel), KernelPCA(2, kernel="precomputed")), np.asarray),
        (make_pipeline(FunctionTransformer(pairwise_distances), Isomap(metric="precomputed")), np.asarray),
        (KernelPCA(2, kernel="precomputed"), lambda X: X @ X.T),
        (SpectralEmbedding(affinity="precomputed", random_state=0), rbf_kernel),
        (
            SpectralEmbedding(affinity="precomputed_nearest_neighbors", n_neighbors=20, random_state=0),
            pairwise_distances,
        ),
    ],
)
def test_a_matrix_of_pairs_is_not_taken_for_features(model, matrix):
    expected = trustworthiness(SCALED, model.fit_transform(matrix(SCALED)))
    assert TRUST(model, matrix(SCALED)) == pytest.approx(expected)


def test_an_affinity_without_distances_is_refused():
    affinity = rbf_kernel(SCALED) - np.eye(len(SCALED))
    for matrix in affinity, sparse.csr_array(affinity):
        with pytest.raises(ValueError, match=r"distances (are )?unknown"):
            TRUST(SpectralEmbedding(affinity="precomputed"), matrix)


@pytest.mark.parametrize(("metrics_", "expected"), [(["cosine"], "cosine"), (["cosine", "l1"], "euclidean")])
def test_a_search_over_umap_is_judged_in_its_own_space(metrics_, expected):
    assert TRUST.find_reference(UMAPSearch({"metric": metrics_}), SCALED).metric == expected


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_a_fitted_object_that_is_an_array(metric):
    X = SCALED[::3] if metric == "euclidean" else pairwise_distances(SCALED[::3])
    settings = {"perplexity": 10, "n_iter": 50, "negative_gradient_method": "bh", "initialization": "random"}
    fitted = openTSNE.TSNE(metric=metric, random_state=0, **settings).fit(X)
    before = np.array(fitted)
    score = TRUST(fitted, X)
    np.testing.assert_array_equal(fitted, before)
    assert score == pytest.approx(trustworthiness(SCALED[::3], fitted.transform(X)))


def test_an_error_in_transform_is_no_reason_to_refit():
    class Broken(Isomap):
        def transform(self, X):
            raise RuntimeError("broken")

    with pytest.raises(RuntimeError, match="broken"):
        TRUST(Broken(n_neighbors=20).fit(SCALED), SCALED)


def test_a_partial_keeps_its_direction_and_options():
    stress = metrics.scale_normalized_stress_score
    model = PCA(2).fit(SCALED)
    expected = -stress(SCALED, model.transform(SCALED), metric="manhattan")
    assert EmbeddingScorer(functools.partial(stress, metric="manhattan"))(model, SCALED) == expected
    with pytest.raises(ValueError, match="greater is not better"):
        EmbeddingScorer(functools.wraps(stress)(lambda X, Y: -stress(X, Y)))


@pytest.mark.parametrize("function", [trustworthiness, metrics.trustworthiness_score])
def test_a_misspelt_option_beside_a_function_is_refused_at_once(function):
    with pytest.raises(ValueError, match="n_neighbours"):
        EmbeddingScorer(function, n_neighbours=5)
    with pytest.raises(ValueError, match="n_neighbours"):
        EmbeddingScorer(functools.partial(function, n_neighbours=5))


@pytest.mark.parametrize(
    ("scoring", "cause"),
    [
        (EmbeddingScorer("knn_accuracy"), "has 1 class"),
        (EmbeddingScorer(["knn_accuracy", "saturn"]), "has 1 class"),
        ({"a": EmbeddingScorer("knn_accuracy"), "b": SaturnScorer()}, "has 1 class"),
        (EmbeddingScorer("lcmc", n_neighbors=50), "n_neighbors=50"),
        (SaturnScorer(reference="scaler"), "reference must be"),
        (EmbeddingScorer(lambda X, Y, **options: trustworthiness(X, Y, **options), k=3), "argument 'k'"),
    ],
)
def test_a_search_stops_if_no_candidate_can_be_scored(scoring, cause):
    search = GridSearchCV(PCA(), {"n_components": [1, 5]}, scoring=scoring, refit=False)
    with config_context(enable_metadata_routing=True), pytest.raises(ValueError, match=cause):
        search.fit(SCALED, labels=CLASSES)


def test_a_candidates_own_failure_stops_no_search():
    with pytest.warns(UserWarning, match="Scoring failed"):
        scores = cross_validate(FunctionTransformer(lambda X: X * np.nan), SCALED, scoring=TRUST, cv=2)
    assert np.isnan(scores["test_score"]).all()


@pytest.mark.parametrize("name", ["procrustes", "stress", "label_continuity"])
def test_a_measure_that_cannot_rank_says_why(name, recwarn):
    EmbeddingScorer([name, "trustworthiness"])
    assert not [warning for warning in recwarn if "alone" in str(warning.message)]
    with pytest.warns(UserWarning, match="by this scorer alone") as caught:
        EmbeddingScorer(name)
    assert metrics.list_measures().cannot_rank[name] in str(caught[0].message)
