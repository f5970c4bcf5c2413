"""Rejecting novel rows, carrying labels over, and the search behind both."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.random_projection import GaussianRandomProjection
from threadpoolctl import threadpool_limits

from skdreval import ConsensusUMAPClusterer
from skdreval._distances import index
from skdreval._distances.inputs import data_space
from tests.quality.novelty import judge

ROWS, KINDS = make_blobs(3000, n_features=8, centers=4, random_state=3)
KNOWN = np.flatnonzero(KINDS < 3)
X = ROWS[KNOWN[:400]]
Y = KINDS[KNOWN[:400]]
ORDINARY = ROWS[KNOWN[400:]]
NOVEL = ROWS[KINDS == 3][:100]
NAMES = np.array(["NK", "B", "T"])


def consensus(**params):
    return ConsensusUMAPClusterer(4, random_state=0, **params)


@pytest.fixture(scope="module")
def model():
    return consensus().fit(X)


@pytest.mark.parametrize(
    ("params", "form"),
    [
        ({}, np.float32),
        ({}, lambda rows: rows * 1e-150),
        ({}, lambda rows: rows + 1e9),
        ({}, np.round),
        ({"metric": "cosine"}, sparse.csr_array),
        ({"metric": "manhattan"}, np.asarray),
        ({"metric": "precomputed"}, lambda rows: cdist(rows, X)),
        ({"reducer": make_pipeline(StandardScaler(), GaussianRandomProjection(3))}, np.asarray),
    ],
)
def test_novel_rows_are_rejected_and_ordinary_ones_seldom(params, form):
    model = consensus(**params).fit(form(X))
    assert set(model.predict(form(NOVEL))) == {-1}
    np.testing.assert_allclose(model.predict_proba(form(NOVEL)), 1 / model.n_clusters_)
    assert np.isfinite(model.transform(form(NOVEL))).all()
    assert np.mean(model.predict(form(ORDINARY)) == -1) < 0.03


@pytest.mark.parametrize("n_neighbors", [8, 30])
def test_a_model_fitted_on_a_graph_answers_for_new_rows(n_neighbors):
    search = NearestNeighbors(n_neighbors=n_neighbors).fit(X)
    model = consensus(metric="precomputed").fit(search.kneighbors_graph(mode="distance"))
    ordinary, novel = (search.kneighbors_graph(rows, mode="distance") for rows in (ORDINARY, NOVEL))
    assert set(model.predict(novel)) == {-1}
    assert np.isfinite(model.transform(novel)).all()
    found = model.transfer_labels(ordinary, Y).label
    assert found.isna().mean() < 0.03
    assert ((found == KINDS[KNOWN[400:]]) | found.isna()).all()
    assert np.mean(model.predict(cdist(ORDINARY, X)) == -1) < 0.03
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(ordinary), model.predict(ordinary))
    assert model.predict(sparse.csr_array((1, len(X)))).tolist() == [-1]


@pytest.mark.parametrize("rate", [0, 0.05, 0.3])
def test_the_rate_acts_without_a_refit(model, rate):
    model = copy.copy(model).set_params(novelty_rate=rate)
    rejected = model.predict(ORDINARY) == -1
    assert rejected.mean() == pytest.approx(rate, rel=0.4)
    np.testing.assert_array_equal(rejected, model.score_samples(ORDINARY) < rate)
    np.testing.assert_array_equal(model.predict(X[::-1]), model.labels_[::-1])


def test_a_bad_rate_and_an_unfitted_model_are_refused(model):
    with pytest.raises(ValueError, match="novelty_rate"):
        copy.copy(model).set_params(novelty_rate=5).predict(ORDINARY)
    with pytest.raises(NotFittedError):
        consensus().score_samples(X)
    with pytest.raises(NotFittedError):
        consensus().transfer_labels(X, Y)


@pytest.mark.parametrize(("n", "d"), [(12, 3), (30, 100), (100, 2), (300, 30)])
@pytest.mark.parametrize("kind", ["normal", "lognormal", "poisson"])
def test_the_rate_holds_on_average_for_few_rows_too(n, d, kind):
    rng = np.random.default_rng(n)
    shares = []
    for _ in range(15):
        rows = getattr(rng, kind)(size=(n + 200, d)).astype(float)
        p_values = judge(rows[:n])(np.vstack([rows[n:], rows[0] + 1000 * rows.std()]))[0]
        shares.append(np.mean(p_values[:-1] < 0.01))
        assert p_values[-1] < 0.01
    assert np.mean(shares) < 0.03


@pytest.mark.parametrize("d", [1, 2, 10])
def test_the_very_centre_of_a_cloud_is_ordinary(d):
    rows = np.random.default_rng(0).normal(size=(500, d))
    assert judge(rows)(rows.mean(axis=0, keepdims=True))[0] > 0.1


def test_a_row_between_the_points_of_a_grid_is_ordinary_and_one_beyond_is_not():
    grid = np.indices((20, 20), float).reshape(2, -1).T
    p_values = judge(grid)(np.array([[9.5, 9.5], [3.2, 12.1], [30, 10]]))[0]
    assert (p_values < 0.01).tolist() == [False, False, True]


def test_far_rows_and_copies_in_the_fit_excuse_nothing():
    far = np.eye(8)[:2] * 1000
    model = consensus().fit(np.vstack([X, np.repeat(X[:5], 30, axis=0), far]))
    assert set(model.predict(np.vstack([far + 1, -far, NOVEL]))) == {-1}
    assert np.mean(model.predict(ORDINARY) == -1) < 0.03


def test_a_far_row_is_no_member_of_the_only_cluster():
    cloud = X[Y == 0]
    model = consensus().fit(cloud)
    assert model.predict_proba([cloud.mean(axis=0), cloud[0] + 1000]).round(6).tolist() == [[1], [0]]


def test_the_score_falls_with_the_distance(model):
    scores = model.score_samples(X[0] + np.array([[3], [10], [100], [1e4], [1e100]]) * np.ones(8))
    assert (np.diff(scores) < 0).all()


@given(st.lists(st.integers(0, 199), min_size=1, max_size=20))
def test_a_score_depends_neither_on_the_batch_nor_on_the_form(model, rows):
    new = np.vstack([ORDINARY[:100], NOVEL])
    np.testing.assert_allclose(model.score_samples(sparse.csr_array(new[rows])), model.score_samples(new)[rows])


def test_sparse_and_shuffled_training_rows_give_the_same_scores(model):
    for rows in sparse.csr_array(X), X[::-1]:
        scores = consensus().fit(rows).score_samples(ORDINARY)
        np.testing.assert_allclose(scores, model.score_samples(ORDINARY), atol=1e-4)


def test_what_is_derived_is_kept_but_not_pickled_and_goes_with_a_refit():
    model = consensus().fit(X)
    before = pickle.dumps(model)
    scores = model.score_samples(NOVEL)
    assert model._training_rows() is model._training_rows()
    assert pickle.dumps(model) == before
    np.testing.assert_array_equal(pickle.loads(before).score_samples(NOVEL), scores)
    assert np.median(model.fit(ROWS[-400:]).score_samples(NOVEL)) > 0.2


@pytest.mark.parametrize("form", [list, np.asarray, pd.Series, pd.Categorical, pl.Series])
def test_labels_are_carried_over(model, form):
    found = model.transfer_labels(np.vstack([ORDINARY[:50], NOVEL[:5]]), form(NAMES[Y].tolist()))
    accepted = np.append(model.predict(ORDINARY[:50]) >= 0, np.zeros(5, bool))
    np.testing.assert_array_equal(found.label.notna(), accepted)
    np.testing.assert_array_equal(found.confidence > 0, accepted)
    assert found.label[accepted].tolist() == NAMES[KINDS[KNOWN[400:455]]][accepted].tolist()


def test_the_vote_is_scikit_learns(model):
    labels = np.random.default_rng(0).integers(4, size=len(X))
    oracle = KNeighborsClassifier(15, weights=lambda distances: distances**-6.0).fit(X, labels)
    found = copy.copy(model).set_params(novelty_rate=0).transfer_labels(ORDINARY, labels)
    np.testing.assert_array_equal(found.label, oracle.predict(ORDINARY))
    np.testing.assert_allclose(found.confidence, oracle.predict_proba(ORDINARY).max(axis=1))


def test_missing_labels_do_not_vote_and_the_index_is_kept():
    model = consensus().fit(pd.DataFrame(X))
    labels = np.where((Y == 0) | (np.arange(len(X)) % 2 == 0), None, NAMES[Y])
    centres = pd.DataFrame([X[kind == Y].mean(axis=0) for kind in range(3)], index=list("xyz"))
    found = model.transfer_labels(centres, labels)
    assert found.label.dropna().to_dict() == {"y": "B", "z": "T"}
    assert found.confidence["x"] == 0
    assert found.confidence[["y", "z"]].between(0.05, 0.95).all()
    with pytest.raises(ValueError, match="training_labels must hold one label for each of 400 rows"):
        model.transfer_labels(centres, NAMES)
    with pytest.raises(ValueError, match="no label to carry over"):
        model.transfer_labels(centres, [None] * 400)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", ["blobs", "noise", "copies", "tight groups"])
def test_the_approximate_search(metric, kind, monkeypatch):
    monkeypatch.setattr(index, "_MOST_EXACT_ROWS", 100)
    rng = np.random.default_rng(0)
    rows = {
        "blobs": ROWS,
        "noise": rng.normal(size=(3000, 40)),
        "copies": ROWS[rng.integers(20, size=3000)],
        "tight groups": ROWS + 1e3 * np.eye(8)[KINDS],
    }[kind]
    known = rows[:1900]
    new = rows[1900:]
    search = index.Index(data_space(known, metric), 15)
    found = search.nearest_to(new)
    distances = cdist(new, known, metric)
    np.testing.assert_allclose(found.distances, np.take_along_axis(distances, found.indices, 1), atol=1e-12)
    exact = NearestNeighbors(n_neighbors=15, metric=metric, algorithm="brute").fit(known).kneighbors(new)[1]
    assert np.mean(found.distances <= np.take_along_axis(distances, exact[:, -1:], 1) + 1e-12) >= 0.95
    assert (np.diff(np.sort(found.indices), axis=1) > 0).all()
    assert not search.nearest_to(known).distances[:, 0].any()
    np.testing.assert_array_equal(search.nearest_to(new[7:8]).indices, found.indices[7:8])
    with threadpool_limits(2):
        reversed_search = index.Index(data_space(known[::-1], metric), 15)
        np.testing.assert_array_equal(reversed_search.nearest_to(new).distances, found.distances)


def test_cells_with_too_few_rows_fall_back_on_the_exact_search(monkeypatch):
    monkeypatch.setattr(index, "_MOST_EXACT_ROWS", 100)
    search = index.Index(data_space(X, "euclidean"), 150)
    search._cells._n_probes = 1
    np.testing.assert_allclose(search.nearest_to(NOVEL).distances, np.sort(cdist(NOVEL, X))[:, :150])
