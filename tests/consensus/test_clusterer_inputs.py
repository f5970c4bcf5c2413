"""The consensus on texts, frames, missing values, places and distance matrices."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import make_blobs
from sklearn.manifold import TSNE
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import nan_euclidean_distances

from skdreval import ConsensusUMAPClusterer


def consensus(n_runs=4, **params):
    return ConsensusUMAPClusterer(n_runs, **{"random_state": 0} | params)


def texts(n, words_per_topic, seed=0):
    """Give four-word texts of three topics, sorted by topic. The last two words are in no text."""
    rng = np.random.default_rng(seed)
    topics = np.repeat(np.arange(3), n // 3)
    counts = np.zeros((n, 3 * words_per_topic + 2))
    for row, topic in enumerate(topics):
        counts[row, topic * words_per_topic + rng.choice(words_per_topic, 4, replace=False)] = 1
    return counts, topics


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "params",
    [{"metric": "cosine"}, {"metric": "jaccard"}, {"reducer": TSNE(metric="cosine", perplexity=15, max_iter=300)}],
    ids=["cosine", "jaccard", "reducer"],
)
def test_unrelated_rows_are_noise(params, form):
    X, topics = texts(120, 10)
    empty = np.zeros(X.shape[1])
    own_word, unseen_word = np.eye(X.shape[1])[-2:]
    model = consensus(2, min_cluster_size=25, **params).fit(form(np.vstack([X, empty, empty, empty, own_word])))
    assert adjusted_rand_score(topics, model.labels_[:120]) == 1
    np.testing.assert_array_equal(model.labels_[120:], -1)
    np.testing.assert_array_equal(model.confidence_[120:], 0)
    np.testing.assert_allclose(model.memberships_[120:], 1 / 3)

    new = form(np.array([empty, unseen_word, own_word]))
    np.testing.assert_array_equal(model.predict(new), -1)
    np.testing.assert_allclose(model.predict_proba(new), 1 / 3)
    assert np.isnan(model.transform(new)).all()


@pytest.mark.parametrize("words_per_topic", [30, 100])
def test_short_texts_cluster_alike_in_any_order(words_per_topic):
    X, topics = texts(300, words_per_topic)
    for order in np.arange(300), np.random.default_rng(0).permutation(300):
        labels = consensus(metric="cosine").fit_predict(sparse.csr_array(X[order]))
        assert adjusted_rand_score(topics[order], labels) > 0.95


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
@pytest.mark.parametrize("sparse_fit", [False, True])
def test_probabilities_of_sparse_rows(blobs, form, sparse_fit):
    X = blobs[0]
    model = consensus(novelty_rate=0).fit(form(X[:100]) if sparse_fit else X[:100])
    np.testing.assert_allclose(model.predict_proba(form(X[100:])), model.predict_proba(X[100:]))
    np.testing.assert_array_equal(model.predict_proba(form(X[100:])).argmax(axis=1), model.predict(form(X[100:])))


def test_missing_values_under_nan_euclidean(blobs):
    X, y = blobs
    X[np.random.default_rng(0).random(X.shape) < 0.05] = np.nan
    model = consensus(metric="nan_euclidean").fit(X[:120])
    on_matrix = consensus(metric="precomputed").fit(nan_euclidean_distances(X[:120]))
    assert adjusted_rand_score(y[:120], model.labels_) == 1
    np.testing.assert_array_equal(model.labels_, on_matrix.labels_)
    assert adjusted_rand_score(y[120:], model.predict(X[120:])) == 1
    np.testing.assert_array_equal(model.transform(X[:120]), model.embedding_)
    assert adjusted_rand_score(y, consensus(12, metric="nan_euclidean", row_fraction=0.8).fit_predict(X)) > 0.9


def test_degrees_are_refused_and_radians_work():
    towns, y = make_blobs(150, centers=[(48, 2), (41, -74), (35, 139)], random_state=0)
    with pytest.raises(ValueError, match="radians"):
        consensus(metric="haversine").fit(towns)
    model = consensus(metric="haversine", min_cluster_size=30).fit(np.radians(towns))
    assert adjusted_rand_score(y, model.labels_) == 1
    with pytest.raises(ValueError, match="radians"):
        model.predict(towns)


def test_a_row_at_distance_0_from_all_is_no_copy():
    X, y = make_blobs(300, 10, centers=3, random_state=0)
    distances = cdist(X, X)
    distances[0] = distances[:, 0] = 0
    model = consensus(metric="precomputed").fit(distances)
    assert model.n_clusters_ == 3
    assert adjusted_rand_score(y[1:], model.labels_[1:]) > 0.99
    assert len(np.unique(model.embedding_, axis=0)) == 300
    np.testing.assert_array_equal(model.predict(distances[1:50]), model.labels_[1:50])


def test_a_condensed_matrix_equals_the_square_one(blobs):
    X = blobs[0]
    model = consensus(metric="precomputed").fit(pdist(X))
    np.testing.assert_array_equal(model.embedding_, consensus(metric="precomputed").fit_transform(cdist(X, X)))
    assert model.n_features_in_ == 150


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_a_frames_columns_are_checked(blobs, library):
    columns = dict(zip("abcdef", blobs[0].T, strict=True))
    frame = library.DataFrame(columns)
    model = consensus().fit(frame)
    assert list(model.feature_names_in_) == list("abcdef")
    np.testing.assert_array_equal(model.predict(frame), model.labels_)
    for method in model.predict, model.predict_proba, model.transform:
        with pytest.raises(ValueError, match="same order"):
            method(frame[list("fedcba")])
    with pytest.raises(ValueError, match=r"dates.*'seen'"):
        consensus().fit(library.DataFrame(columns | {"seen": [date(2020, 1, 1)] * 150}))


@settings(max_examples=8)
@given(
    st.integers(0, 2**31),
    st.lists(st.sampled_from(["float64", "float32", "int64", "bool"]), min_size=3, max_size=5),
    st.sampled_from(["euclidean", "cosine", "manhattan"]),
)
@pytest.mark.filterwarnings("ignore:Every row was noise")
def test_a_frames_library_changes_no_result(seed, dtypes, metric):
    X = make_blobs(80, len(dtypes) + 1, random_state=seed)[0]
    columns = {"first": X[:, -1]}
    for position, dtype in enumerate(dtypes):
        values = X[:, position]
        columns[f"x{position}"] = values > values.mean() if dtype == "bool" else values.astype(dtype)
    results = []
    for table in np.column_stack(list(columns.values())), pd.DataFrame(columns), pl.DataFrame(columns):
        model = consensus(2, metric=metric).fit(table[:60])
        new = table[60:]
        results.append([model.run_embeddings_, model.labels_, model.transform(new), model.predict_proba(new)])
    np.testing.assert_equal(results[1], results[0])
    np.testing.assert_equal(results[2], results[0])
