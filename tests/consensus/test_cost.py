"""What the default saves must not show: in its layouts, in its pickles, or through its threads."""

import pickle

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from skdreval import ConsensusUMAPClusterer
from skdreval.metrics import neighbors_kept_score
from tests import datasets


@pytest.fixture(scope="module")
def digits():
    X = datasets.load("digits")[0][:600]
    return X, ConsensusUMAPClusterer(random_state=0).fit(X)


@pytest.mark.parametrize("geometry", ["euclidean", "haversine", "hyperboloid"])
def test_short_runs_keep_nearly_as_many_neighbours_as_full_ones(digits, geometry):
    """Other tests hold the full runs to umap-learn's."""
    X = digits[0]
    kept = []
    for n_epochs in None, 500:
        model = ConsensusUMAPClusterer(8, output_metric=geometry, n_epochs=n_epochs, random_state=0).fit(X)
        kept.append(neighbors_kept_score(X, model.embedding_, output_metric=geometry))
    assert kept[0] > 0.9 * kept[1]


def test_the_result_does_not_depend_on_the_threads(digits):
    X, model = digits
    assert model.n_runs_ == 128
    for n_threads in 1, 3:
        with threadpool_limits(n_threads):
            other = ConsensusUMAPClusterer(random_state=0).fit(X)
        np.testing.assert_array_equal(other.run_embeddings_, model.run_embeddings_)
        np.testing.assert_array_equal(other.level_labels_, model.level_labels_)


def test_a_pickle_gives_back_every_attribute_and_answer(digits):
    X, model = digits
    restored = pickle.loads(pickle.dumps(model))
    for name, value in vars(model).items():
        if name.endswith("_"):
            np.testing.assert_array_equal(getattr(restored, name), value, strict=True)
    np.testing.assert_array_equal(restored.predict_proba(X + 0.1), model.predict_proba(X + 0.1))
    np.testing.assert_array_equal(restored.recut().run_labels_, model.run_labels_)


@pytest.mark.slow
def test_large_data_get_few_runs_and_a_small_pickle():
    X, y = make_blobs(50_000, 50, centers=6, cluster_std=3, random_state=0)
    X[:, 6:] *= 0.05
    X = X.astype(np.float32)
    model = ConsensusUMAPClusterer(random_state=0).fit(X)
    assert model.n_runs_ == 16
    assert adjusted_rand_score(y, model.labels_) > 0.8
    assert len(pickle.dumps(model)) < 3 * X.nbytes
