"""`ConsensusUMAPClusterer.picture`."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors, kneighbors_graph
from sklearn.random_projection import GaussianRandomProjection

from skdreval import ConsensusUMAPClusterer, clear_cache
from tests import datasets

ALL, ALL_LABELS = make_blobs(230, n_features=6, centers=4, random_state=0)
X = ALL[:200]
y = ALL_LABELS[:200]


def consensus(**parameters):
    return ConsensusUMAPClusterer(4, random_state=0, **parameters)


def neighbors_kept(data, picture, k=15):
    before, after = (NearestNeighbors(n_neighbors=k).fit(rows).kneighbors_graph() for rows in (data, picture))
    return before.multiply(after).sum() / before.sum()


def test_it_is_the_same_at_each_call_and_changes_nothing():
    model = consensus().fit(X)
    before = pickle.dumps(model)
    first = model.picture()
    model.picture()[:] = 0
    np.testing.assert_array_equal(model.picture(), first)
    assert pickle.dumps(model) == before
    for other in model, pickle.loads(before), model.recut(n_clusters=2):
        clear_cache()
        np.testing.assert_array_equal(other.picture(), first)


@pytest.mark.parametrize(
    ("parameters", "data"),
    [
        ({"output_metric": "haversine"}, X),
        ({"output_metric": "hyperboloid"}, X),
        ({"n_components": 1}, X),
        ({"reducer": GaussianRandomProjection(3)}, X),
        ({"row_fraction": 0.8}, X),
        ({"metric": "cosine"}, sparse.csr_array(X)),
        ({"metric": "precomputed"}, cdist(X, X)),
        ({"metric": "precomputed"}, kneighbors_graph(X, 15, mode="distance")),
    ],
    ids=["sphere", "hyperboloid", "line", "reducer", "subsamples", "sparse", "distances", "graph"],
)
def test_any_consensus_has_a_flat_picture_of_its_groups(parameters, data):
    picture = consensus(**parameters).fit(data).picture()
    assert picture.shape == (200, 2)
    assert trustworthiness(X, picture) > 0.93


def test_new_rows_join_their_groups_and_training_rows_keep_their_places():
    model = consensus().fit(X)
    classifier = KNeighborsClassifier().fit(model.picture(), y)
    assert classifier.score(model.picture(ALL[200:]), ALL_LABELS[200:]) == 1
    np.testing.assert_allclose(model.picture(X), model.picture(), atol=1e-5)


def test_copies_share_a_place_and_a_far_row_lies_outside():
    picture = consensus().fit(np.vstack([X, X[:3], np.full(6, 900)])).picture()
    np.testing.assert_array_equal(picture[200:203], picture[:3])
    assert np.linalg.norm(picture - picture[:200].mean(axis=0), axis=1).argmax() == 203


def test_it_needs_a_fit():
    with pytest.raises(NotFittedError):
        consensus().picture()


@pytest.mark.parametrize("name", ["consensus", "consensus_distances", "consensus_reducer", "consensus_sparse"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_model_of_the_first_release_has_one(name):
    path = Path(__file__).parents[1] / "releases" / "0.1.0" / f"{name}.pickle.gz"
    model = pickle.loads(gzip.decompress(path.read_bytes()))[0]
    picture = model.picture()
    assert KNeighborsClassifier().fit(picture, model.labels_).score(picture, model.labels_) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("name", ["digits", "tcga_brca"])
def test_it_keeps_as_many_neighbours_as_umap_learn(name):
    from umap import UMAP

    data, _ = datasets.load(name)
    ours = neighbors_kept(data, consensus().fit(data).picture())
    theirs = neighbors_kept(data, UMAP(n_jobs=1, random_state=0).fit_transform(data))
    print(f"{name}: {ours:.3f} of the neighbours kept; umap-learn keeps {theirs:.3f}")
    assert ours > theirs - 0.01
