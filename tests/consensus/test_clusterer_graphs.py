"""The clusterer on a sparse graph of distances to neighbours."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsTransformer, kneighbors_graph
from sklearn.pipeline import make_pipeline

from skdreval import ConsensusUMAPClusterer
from skdreval._distances.inputs import check_data, data_space
from skdreval._evidence.coordinates import axes_of

X, CLASSES = make_blobs(300, n_features=10, centers=3, cluster_std=2.5, random_state=0)


def graph_of(rows, k=14):
    return kneighbors_graph(rows, k, mode="distance")


def clusterer(**params):
    return ConsensusUMAPClusterer(16, **{"metric": "precomputed", "random_state": 0} | params)


@pytest.fixture(scope="module")
def fitted():
    return clusterer().fit(graph_of(X))


def test_a_graph_gives_the_groups_and_stays_as_it_was(fitted):
    assert adjusted_rand_score(CLASSES, fitted.labels_) > 0.95
    graph = graph_of(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(graph), fitted.labels_)
    np.testing.assert_array_equal(graph.indices, graph_of(X).indices)
    assert np.isfinite(fitted.picture()).all()


def test_the_row_itself_the_format_and_the_unit_change_nothing(fitted):
    with_itself = KNeighborsTransformer(n_neighbors=14).fit_transform(X)
    for graph in with_itself, sparse.coo_array(graph_of(X)), graph_of(X) * 2.0**-200:
        model = clusterer().fit(graph)
        np.testing.assert_array_equal(model.level_labels_, fitted.level_labels_)
        assert model.score(graph) == fitted.score(graph_of(X))


@pytest.mark.parametrize("k", [5, 30])
def test_the_default_is_as_many_neighbours_as_the_graph_holds(k):
    graph = graph_of(X, k)
    model = clusterer().fit(graph)
    assert adjusted_rand_score(CLASSES, model.labels_) > 0.9
    np.testing.assert_array_equal(model.run_embeddings_, clusterer(n_neighbors=k + 1).fit(graph).run_embeddings_)
    with pytest.raises(ValueError, match=f"the most is {k + 1}"):
        clusterer(n_neighbors=k + 2).fit(graph)


def test_rows_of_unequal_length():
    graph = graph_of(X, 20)
    graph.data[np.random.default_rng(0).random(graph.nnz) < 0.4] = 0
    graph.eliminate_zeros()
    assert adjusted_rand_score(CLASSES, clusterer().fit_predict(graph)) > 0.9


def test_a_graph_that_links_two_batches_gives_the_groups_and_not_the_batches():
    batches = np.arange(len(X)) % 2
    shifted = X + 2 * np.outer(batches, np.random.default_rng(0).normal(size=10))
    distances = cdist(shifted, shifted)
    listed = np.zeros(distances.shape, bool)
    for batch in 0, 1:  # As BBKNN does, three neighbours from each.
        nearest = np.where(batches == batch, distances, np.inf).argsort(axis=1)[:, :3]
        np.put_along_axis(listed, nearest, True, axis=1)
    assert adjusted_rand_score(CLASSES, clusterer().fit_predict(sparse.csr_array(distances * listed))) > 0.85


@pytest.mark.parametrize("n_copies", [3, 30])
def test_copies_stay_in_their_group_even_if_they_fill_their_lists(n_copies):
    sources = np.append(np.arange(len(X)), np.zeros(n_copies, int))
    model = clusterer().fit(graph_of(X[sources]))
    assert adjusted_rand_score(CLASSES[sources], model.labels_) > 0.95
    assert (model.labels_[len(X) :] == model.labels_[0]).all()
    assert np.isfinite(model.embedding_).all()


def test_a_graph_that_copies_fill_everywhere_gets_a_warning():
    with pytest.warns(UserWarning, match="Copies fill the graph") as caught:
        clusterer().fit(graph_of(np.repeat(X[:60], 8, axis=0)))
    assert caught[0].filename == __file__


def test_outliers_and_a_row_without_neighbours_are_noise(fitted):
    graph = sparse.block_diag([graph_of(np.vstack([X, 30 * X[:2]])), sparse.csr_array((1, 1))])
    labels = clusterer().fit_predict(graph)
    np.testing.assert_array_equal(labels, np.append(fitted.labels_, [-1, -1, -1]))


def test_a_pipeline_answers_for_new_rows():
    pipeline = make_pipeline(KNeighborsTransformer(n_neighbors=14), clusterer()).fit(X[:240])
    np.testing.assert_array_equal(pipeline.predict(X[:240]), pipeline[-1].labels_)
    assert adjusted_rand_score(CLASSES, pipeline.predict(X)) > 0.9
    assert pipeline.predict(30 * X[:2]).tolist() == [-1, -1]
    assert pipeline.score_samples(30 * X[:2]).max() < 0.01 < np.median(pipeline.score_samples(X[240:]))
    np.testing.assert_allclose(pipeline.predict_proba(X[240:]).sum(axis=1), 1)
    assert np.isfinite(pipeline.transform(X[240:])).all()


def test_folds_cut_a_graph_both_ways():
    search = GridSearchCV(clusterer(), {"n_clusters": [1, 3]}, cv=2, error_score="raise").fit(graph_of(X, 30))
    assert search.best_params_ == {"n_clusters": 3}


@pytest.mark.parametrize("n_columns", [2, 20])
def test_the_chance_holes_of_one_cloud_are_seldom_gaps(n_columns):
    clouds = np.random.default_rng(0).normal(size=(5, 400, n_columns))
    assert sum(clusterer().fit(graph_of(cloud)).n_clusters_ > 1 for cloud in clouds) <= 1


def test_the_sure_axes_of_a_flat_cloud_are_its_plane():
    rows = np.random.default_rng(0).uniform(size=(500, 2))
    axes = axes_of(data_space(check_data(graph_of(rows), "precomputed", allow_graph=True), "precomputed"))
    assert axes.n_sure == 2 < axes.points.shape[1]
    assert np.corrcoef(pdist(axes.sure_points), pdist(rows))[0, 1] > 0.99
