"""Input as users really have it, through every public entry that it can reach."""

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import HDBSCAN, AgglomerativeClustering
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from skdreval import ConsensusUMAPClusterer, HDBSCANessScorer, SaturnScorer, UMAPSearch, make_reducer
from skdreval.benchmark import compare_reducers, saturn_protocol
from skdreval.metrics import estimate, evaluate, list_measures, neighbor_curves, row_scores, saturn_score
from tests import datasets, oracles

pytestmark = pytest.mark.filterwarnings("ignore:Every row was noise", "ignore:HDBSCAN finds no cluster")
TABLE = list_measures().query("extra == ''")
ALL = list(TABLE.index)
FREE = list(TABLE.index[~TABLE.needs_labels])


def picture(X):
    return np.random.default_rng(0).normal(size=(X.shape[0], 2))


def consensus(**params):
    return ConsensusUMAPClusterer(8, random_state=0, **params)


def search(grid=None, **params):
    return UMAPSearch(grid or {"min_dist": [0, 0.5]}, n_seeds=2, random_state=0, **params)


# Each takes X and gives numbers.
ENTRIES = {
    "evaluate": lambda X: [*evaluate(X, picture(X), FREE, on_mismatch="ari").values()],
    "row_scores": lambda X: row_scores(X, picture(X)),
    "curves": lambda X: neighbor_curves(X, picture(X)).to_numpy(),
    "scorer": lambda X: SaturnScorer()(FunctionTransformer(picture), X),
    "clusterer": lambda X: consensus().fit_transform(X),
    "search": lambda X: search().fit(X).cv_results_["mean_test_score"],
    "reducer": lambda X: make_reducer("kpca_linear").fit_transform(X),
    "comparison": lambda X: compare_reducers(X, methods=["pca"], verbose=0).results.saturn.to_numpy(),
    "protocol": lambda X: saturn_protocol(X, "pca").saturn.to_numpy(),
}
every_entry = pytest.mark.parametrize("entry", ENTRIES.values(), ids=list(ENTRIES))


@pytest.fixture
def holey():
    """Sparse in content, with an empty row and an empty column."""
    rng = np.random.default_rng(0)
    X = rng.exponential(size=(70, 12)) * (rng.random((70, 12)) < 0.6)
    X[5] = 0
    X[:, 3] = 0
    return X


def unsorted_and_read_only(X):
    matrix = sparse.csr_matrix(X[:, ::-1])
    matrix = sparse.csr_matrix((matrix.data, X.shape[1] - 1 - matrix.indices, matrix.indptr), X.shape)
    for part in matrix.data, matrix.indices, matrix.indptr:
        part.flags.writeable = False
    return matrix


def labelled_frame(X):
    return pd.DataFrame(X, index=[f"r{i * 3 % len(X)}" for i in range(len(X))]).add_prefix("c, ")


FORMS = {
    "csr_matrix": sparse.csr_matrix,
    "csc_array": sparse.csc_array,
    "coo_array": sparse.coo_array,
    "unsorted": unsorted_and_read_only,
    "frame": labelled_frame,
    "nullable": lambda X: labelled_frame(X).astype("Float64"),
    "objects": lambda X: labelled_frame(X).astype(object),
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
}


@pytest.mark.parametrize("form", FORMS.values(), ids=list(FORMS))
@every_entry
def test_every_form_gives_the_plain_result_and_is_untouched(holey, entry, form):
    X = form(holey)
    before = X.copy() if isinstance(X, pd.DataFrame) else joblib.hash(X)
    np.testing.assert_allclose(entry(X), entry(holey), atol=1e-8)
    assert X.equals(before) if isinstance(X, pd.DataFrame) else joblib.hash(X) == before


def test_sparse_data_are_never_densified_whole():
    rng = np.random.default_rng(0)
    X = sparse.csr_array(
        (rng.random(6000), (np.arange(6000) % 300, rng.integers(40, size=6000) * 250_000)), (300, 10**7)
    )
    narrow = X[:, np.unique(X.indices)].toarray()
    for name in "evaluate", "scorer", "clusterer":
        np.testing.assert_allclose(ENTRIES[name](X), ENTRIES[name](narrow), atol=1e-8)
    with pytest.raises(ValueError, match=r"24.0 GB.*tsvd"):
        make_reducer("fa").fit(X)


@every_entry
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cardiac_arrest", "7 missing.*'.+'.*SimpleImputer"),
        ("lung_cancer", "not numbers: '.+', '.+'.*OneHotEncoder"),
    ],
)
def test_missing_values_and_text_are_named(entry, name, message):
    with pytest.raises(ValueError, match=message):
        entry(datasets.table(name))


@pytest.mark.parametrize("name", datasets.HEALTH_RECORDS)
def test_each_health_record_behind_the_step_that_the_error_suggests(name):
    table = datasets.table(name)
    encode = make_column_transformer(
        (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            make_column_selector(dtype_exclude="number"),
        ),
        remainder=SimpleImputer(),
    )
    prepare = [encode, StandardScaler()]
    scoring = {"saturn": SaturnScorer(), "clusters": HDBSCANessScorer()}
    grid = GridSearchCV(
        make_pipeline(*prepare, PCA()), {"pca__n_components": [1, 5]}, scoring=scoring, refit="saturn"
    )
    assert np.isfinite(grid.set_params(error_score="raise").fit(table).cv_results_["mean_test_clusters"]).all()
    assert make_pipeline(*prepare, consensus()).fit_predict(table).shape == (len(table),)
    assert np.isfinite(make_pipeline(*prepare, search()).fit_transform(table)).all()
    X = make_pipeline(*prepare).fit_transform(table)
    assert set(compare_reducers(X, methods=["pca", "isomap", "snmf"], verbose=0).results.status) == {"ok"}


def test_frames_that_do_not_match_are_refused(blobs):
    X = labelled_frame(blobs[0][:100])
    y = blobs[1][:100]
    assert saturn_score(X, X.iloc[:, :2]) == saturn_score(X.to_numpy(), X.to_numpy()[:, :2])
    with pytest.raises(ValueError, match="different row indexes"):
        saturn_score(X, X.iloc[::-1, :2])
    for call in (
        lambda y: evaluate(X, X.iloc[:, :2], y=y),
        lambda y: search(scoring="silhouette").fit(X, y),
        lambda y: compare_reducers(X, y),
    ):
        with pytest.raises(ValueError, match="different row indexes"):
            call(pd.Series(y))
    for model in consensus(), search(), make_reducer("pca"):
        assert list(model.fit(X).feature_names_in_) == list(X)
        with pytest.raises(ValueError, match="same order"):
            model.transform(X.iloc[:, ::-1])


def test_labels_of_any_type_and_missing_ones(blobs):
    X, y = blobs
    names = list(TABLE.index[TABLE.needs_labels])
    known = np.arange(150) % 10 > 0
    expected = evaluate(X[known], X[known, :2], names, y[known])
    text = np.where(known, np.array(list("abc"))[y], None)
    for labels in (
        text,
        list(text),
        pd.Categorical(text),
        pd.array(text, "string"),
        np.where(known, y, np.nan)[:, None],
    ):
        found = estimate(X, X[:, :2], names, labels)
        assert {name: result.value for name, result in found.items()} == expected
        assert found["ari"].n_unlabelled == 15
    with pytest.warns(UserWarning, match="15 rows have no label"):
        assert evaluate(X, X[:, :2], ["saturn", "nmi"], text)["saturn"] == saturn_score(X, X[:, :2])
    np.testing.assert_array_equal(np.isnan(row_scores(X, X[:, :2], "silhouette", text)), ~known)
    with pytest.raises(ValueError, match="1 class in 150"):
        evaluate(X, X[:, :2], "silhouette", ["a"] * 150)
    with pytest.raises(ValueError, match="pass y"):
        evaluate(X, X[:, :2], "silhouette")


@pytest.mark.parametrize("kind", ["copies", "binary"])
def test_duplicates_and_ties(blobs, kind):
    X = (
        np.vstack([blobs[0], np.tile(blobs[0][0], (40, 1))])
        if kind == "copies"
        else (blobs[0] > blobs[0].mean(axis=0)) * 1
    )
    perfect = dict.fromkeys(FREE, 1) | {"scale_normalized_stress": 0, "misplaced_share": 0}
    perfect["lcmc"] = 1 - 15 / (len(X) - 1)
    assert evaluate(X, X, FREE) == pytest.approx(perfect, abs=1e-7)
    _, first, inverse = np.unique(X, return_index=True, return_inverse=True, axis=0)
    for model in consensus().fit(X), consensus(row_fraction=0.8).fit(X):
        np.testing.assert_array_equal(model.labels_, model.labels_[first][inverse])
        np.testing.assert_array_equal(model.predict(X[::-1]), model.labels_[::-1])
        np.testing.assert_array_equal(model.transform(X[::-1]), model.embedding_[::-1])


@every_entry
def test_all_rows_equal(entry):
    with pytest.raises(ValueError, match="All rows of X are equal"):
        entry(np.full((30, 4), 0.1))


def test_a_collapsed_embedding_is_the_worst_and_constant_columns_are_ignored(blobs):
    X, y = blobs
    collapsed, chance = (
        evaluate(X, Y, ALL, y, on_mismatch="penalize") for Y in (np.full((150, 2), 0.1), picture(X))
    )
    for name in ALL:
        assert np.isfinite(collapsed[name])
        assert (collapsed[name] < chance[name]) == (TABLE.best[name] == "high"), name
    assert not row_scores(X, X * 0).any()
    assert neighbor_curves(X, X * 0).q_nx.max() == 0
    padded = np.c_[np.full(150, 1e9 + 0.1), X]
    assert evaluate(padded, padded[:, :3], ALL, y) == pytest.approx(evaluate(X, X[:, :2], ALL, y), nan_ok=True)


@pytest.mark.parametrize("n", [1, 2, 3, 5, 12])
@every_entry
def test_tiny_data(entry, n):
    X = np.random.default_rng(n).normal(size=(n, 4))
    if n < 3:
        with pytest.raises(ValueError, match="at least 3 rows"):
            entry(X)
    else:
        assert np.isfinite(entry(X)).all()


@pytest.mark.parametrize(
    "distort",
    [lambda X: X + 1e9, lambda X: X * 1e150, lambda X: X * 1e-170, lambda X: X * 1e-4 + 1e5 * (X[:, :1] > -4)],
    ids=["far", "huge", "minute", "tight groups"],
)
def test_precision(blobs, distort):
    X = distort(blobs[0])
    Y = distort(blobs[0][:, :2])
    stored = [(Z - Z[0]) / np.abs(Z - Z[0]).max() for Z in (X, Y)]
    names = [name for name in ALL if name != "saturn"]
    expected = evaluate(cdist(stored[0], stored[0]), stored[1], names, blobs[1], metric="precomputed")
    # The area counts every tie, so its reference must round as the data do: squared, and rescaled exactly.
    exact = [np.ldexp(Z - Z[0], -np.frexp(np.abs(Z - Z[0]).max())[1]) for Z in (X, Y)]
    expected |= evaluate(cdist(exact[0], exact[0], "sqeuclidean"), exact[1], ["rnx_area"], metric="precomputed")
    # Distances that agree to 11 digits are ties, which moves a few triplets between the tight groups.
    assert evaluate(X, Y, names, blobs[1]) == pytest.approx(expected, rel=1e-4, abs=1e-7, nan_ok=True)
    assert saturn_score(X, Y) == pytest.approx(oracles.saturn(*stored), abs=1e-6)
    assert adjusted_rand_score(blobs[1], consensus().fit_predict(X)) > 0.8
    with pytest.raises(ValueError, match=r"float32.*StandardScaler"):
        search().fit(X)


@pytest.mark.parametrize("name", ["umap", "pacmap", "trimap", "pca", "tsne", "isomap", "kpca_rbf", "lsnmf"])
def test_reducers_on_far_and_extreme_data(blobs, name):
    X, y = blobs
    for data, note in (X + 1e9, "shifted"), (X * 1e150, "rescaled"), (X * 1e-170, "rescaled"):
        model = make_reducer(name, random_state=0).fit(data)
        assert evaluate(X, model.transform(data[::-1])[::-1], "knn_accuracy", y)["knn_accuracy"] > 0.95
        assert (note in model.adapted_) == (name != "lsnmf")


@pytest.mark.parametrize("name", ["saturn", "pearson", "hdbscaness"])
def test_distances_beyond_float64_are_refused(blobs, name):
    X = blobs[0]
    with pytest.raises(ValueError, match="hyperboloid overflow"):
        evaluate(X, X[:, :2] * 1e154, name, output_metric="hyperboloid")
    for unit in 1e200, 1e-200:
        with pytest.raises(ValueError, match="beyond the range of float64"):
            evaluate(X * unit, X[:, :2], name, metric="sqeuclidean")


def test_a_row_that_shares_nothing():
    rng = np.random.default_rng(0)
    X = np.kron(np.eye(3), np.ones((30, 10))) * (rng.random((90, 30)) < 0.7)
    X = np.pad(X, (0, 1))
    X[-1, -1] = 1
    for noise in "exclude", "cluster":
        model = consensus(metric="jaccard", noise=noise).fit(X)
        assert model.labels_.tolist() == [*np.repeat([0, 1, 2], 30), -1]
    assert model.predict(X[-2:]).tolist() == [2, -1]
    with pytest.raises(ValueError, match="1 of 91 rows with NaN"):
        evaluate(X, model.embedding_, metric="jaccard")
    with pytest.warns(UserWarning, match="1 of 91 rows have nothing in common"):
        search({"metric": ["jaccard"]}).fit(X)


def test_one_small_blob_is_one_cluster_and_under_hdbscan_all_noise():
    X = np.random.default_rng(0).normal(size=(60, 5))
    model = consensus().fit(X)
    assert (model.n_clusters_, set(model.labels_), set(model.predict(X + 0.1))) == (1, {0}, {0})
    with pytest.warns(UserWarning, match="lower the clusterer's sizes") as caught:
        model = consensus(clusterer=HDBSCAN(25, copy=True)).fit(X)
    assert len(caught) == 1
    assert (model.n_clusters_, set(model.labels_), set(model.predict(X + 0.1))) == (0, {-1}, {-1})
    assert model.predict_proba(X).shape == (60, 0)


@pytest.mark.parametrize(("n", "d"), [(120, 6), (250, 8), (400, 20), (700, 12), (1200, 100)])
@pytest.mark.parametrize("kind", ["normal", "laplace"])
def test_a_larger_cloud_is_one_cluster_too(n, d, kind):
    X = getattr(np.random.default_rng(n), kind)(size=(n, d))
    assert consensus().fit(X).n_clusters_ == 1
    X[::2, 0] += 6 * X.std()
    assert adjusted_rand_score(np.arange(n) % 2, consensus().fit_predict(X)) > 0.85


@pytest.mark.parametrize("metric", ["cosine", "correlation", "manhattan"])
def test_input_metrics_equal_their_matrices(blobs, metric):
    X, y = blobs
    D = cdist(X, X, metric.replace("manhattan", "cityblock"))
    expected = evaluate(D.astype(np.float32), X[:, :2], FREE, metric="precomputed", on_mismatch="ari")
    assert evaluate(X, X[:, :2], FREE, metric=metric, on_mismatch="ari") == pytest.approx(expected, abs=1e-4)
    for model, rows in (consensus(metric=metric), X), (consensus(metric="precomputed"), D.astype(np.float32)):
        train = rows[::2] if rows is X else rows[::2, ::2]
        assert (
            adjusted_rand_score(y[1::2], model.fit(train).predict(rows[1::2] if rows is X else rows[1::2, ::2]))
            > 0.9
        )
    assert search({"metric": ["precomputed"]}).fit(D).best_score_ > 0.5
    with pytest.raises(ValueError, match="not similarities"):
        evaluate(1 - D / D.max(), X, metric="precomputed")
    with pytest.raises(ValueError, match="'braycurtis', 'canberra'"):
        evaluate(X, X, metric="pearson")


def test_what_could_never_fit_the_memory_is_refused():
    X = np.random.default_rng(0).random((10**6, 2))
    for call in (
        lambda: ConsensusUMAPClusterer(10**9).fit(X[:1000]),
        lambda: consensus(n_neighbors=500_000).fit(X),
        lambda: UMAPSearch({}, n_seeds=10**9).fit(X[:1000]),
        lambda: evaluate(X.reshape(4, -1), X[:4], metric="mahalanobis"),
    ):
        with pytest.raises(ValueError, match="GB; the limit is this machine's"):
            call()
    with pytest.raises(ValueError, match="n_components=500 is too large"):
        consensus(n_components=500).fit(X)


def test_too_large_is_refused_at_once(blobs):
    model = consensus().fit(blobs[0])
    model.run_labels_ = np.zeros((2, 10**6), np.int32)
    with pytest.raises(ValueError, match=r"1,000,000 x 1,000,000.*rows="):
        model.coassociation_matrix()
    X = np.random.default_rng(0).random((200_000, 2))
    for call in (
        consensus(row_fraction=0.8, clusterer=HDBSCAN()).fit,
        consensus(clusterer=AgglomerativeClustering()).fit,
        make_reducer("kpca_rbf").fit,
        make_reducer("isomap").fit,
        saturn_protocol,
    ):
        with pytest.raises(ValueError, match=r"200,000.*limit is"):
            call(X)
