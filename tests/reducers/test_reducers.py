"""The contract of `make_reducer`. ivis has an environment of its own: select it with `-m ivis`."""

import pickle
import random

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from skdreval import SaturnScorer, WholeDataSplit, make_reducer
from skdreval._reducers.methods import METHODS
from skdreval.benchmark import compare_reducers, list_methods

NAMES = [pytest.param(name, marks=[pytest.mark.ivis] * (name == "ivis")) for name in list_methods()]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")


def reducer(name, *arguments, **params):
    return make_reducer(name, *arguments, **params | ({"epochs": 5} if name == "ivis" else {}))


def global_state():
    return joblib.hash((np.random.get_state(), random.getstate()))  # noqa: NPY002


@pytest.mark.parametrize("name", NAMES)
def test_a_well_behaved_transformer(name, capsys):
    X, y = make_blobs(160, 20, centers=3, cluster_std=2, center_box=(-4, 4), random_state=0)
    X, new, y, new_y = X[:120] / 2, X[120:] / 2, y[:120], y[120:]
    model, original = reducer(name, random_state=np.int64(1)), X.copy()
    state, params = global_state(), joblib.hash(model.get_params(deep=False))
    embedding = model.fit_transform(X)
    assert embedding.shape == (120, 2)
    assert (global_state(), joblib.hash(model.get_params(deep=False))) == (state, params)
    np.testing.assert_array_equal(X, original)

    # A clone of the fitted model, with labels and a data frame, gives the same again.
    pipeline = make_pipeline(clone(model), KNeighborsClassifier()).fit(pd.DataFrame(X), y)
    np.testing.assert_array_equal(pipeline[0].embedding_, embedding)
    assert pipeline.score(pd.DataFrame(new), new_y) > 0.45  # Chance is a third.
    restored = pickle.loads(pickle.dumps(model))
    np.testing.assert_allclose(restored.transform(new[5:6]), model.transform(new)[5:6], atol=1e-7)
    np.testing.assert_allclose(restored.transform(X[::-1]), embedding[::-1], atol=0.02 * np.ptp(embedding))

    other = model.set_params(random_state=2).fit_transform(X)
    if METHODS[name].random:
        assert not np.array_equal(other, embedding)
    else:  # Such methods are fitted once in a comparison.
        assert SaturnScorer()(model, X) == pytest.approx(SaturnScorer()(restored, X), abs=0.01)
    assert model.fit(X[:50]).embedding_.shape == (50, 2)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(("n", "d", "k"), [(49, 300, 32), (12, 3, 4), (40, 5, 1)])
@pytest.mark.parametrize("name", NAMES)
def test_awkward_shapes(name, n, d, k):
    X = np.random.default_rng(0).normal(0, 7, (n, d))
    model = reducer(name, k, 0)
    embedding = model.fit_transform(X)
    assert embedding.shape == model.transform(X + 0.1).shape == (n, k)
    assert np.isfinite(embedding).all()
    assert np.ptp(embedding, axis=0).any()
    assert not embedding[:, model.adapted_.get("n_components", k) :].any()


def test_adapted_settings_are_recorded_and_the_users_own_are_kept():
    X = np.random.default_rng(0).normal(size=(49, 300))
    assert make_reducer("tsne", 32).fit(X).adapted_ == {"method": "exact", "perplexity": 16}
    assert make_reducer("tsne", perplexity=40).fit(X).adapted_ == {}
    assert 16 < make_reducer("isomap", 32).fit(X).adapted_["n_components"] < 32
    with pytest.raises(ValueError, match="perplexity"):
        make_reducer("tsne", perplexity=60).fit(X)


@pytest.mark.parametrize(
    ("name", "grid"),
    [
        ("UMAP", {"n_neighbors": [3, 30]}),
        ("pacmap", {"FP_ratio": [1.0, 3.0]}),
        ("nsnmf", {"theta": [0, 0.9]}),
        ("trimap", {"n_components": [2, 3]}),
    ],
)
def test_own_parameters_can_be_searched(blobs, name, grid):
    search = GridSearchCV(
        make_reducer(name, random_state=0), grid, scoring=SaturnScorer(), cv=WholeDataSplit(), error_score="raise"
    )
    assert len(set(search.fit(blobs[0]).cv_results_["mean_test_score"])) == 2
    assert set(grid) <= set(search.estimator.get_params())


def test_a_librarys_result_is_unchanged(blobs):
    np.testing.assert_allclose(
        make_reducer("pca", 3, whiten=True).fit_transform(blobs[0]), PCA(3, whiten=True).fit_transform(blobs[0])
    )


def test_pacmap_never_reuses_pairs_that_may_be_of_other_rows(blobs):
    pairs = np.array([(i, (i + j) % 150) for i in range(150) for j in range(1, 11)], np.int32)
    np.testing.assert_array_equal(
        make_reducer("pacmap", random_state=0, pair_neighbors=pairs).fit_transform(blobs[0]),
        make_reducer("pacmap", random_state=0).fit_transform(blobs[0]),
    )


@pytest.mark.parametrize("copy", [True, False])
@pytest.mark.parametrize(
    ("name", "switch"), [("pca", "copy"), ("ipca", "copy"), ("fa", "copy"), ("kpca_rbf", "copy_X")]
)
def test_the_data_are_neither_changed_nor_held(blobs, name, switch, copy):
    X = blobs[0][:50].copy()
    reducer = make_reducer(name, **{switch: copy}).fit(X)
    np.testing.assert_array_equal(X, blobs[0][:50])
    before = reducer.transform(blobs[0][50:])
    X[:] = 0
    np.testing.assert_array_equal(reducer.transform(blobs[0][50:]), before)


@pytest.mark.parametrize("name", ["pca", "tsvd", "kpca_cosine", "spectral", "lsnmf", "grp"])
def test_sparse_equals_dense(blobs, name):
    X = blobs[0].clip(0) + np.random.default_rng(0).random((150, 6)).round() * 9
    found, expected = (make_reducer(name, random_state=0).fit_transform(form) for form in (sparse.coo_array(X), X))
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_unknown_names_and_missing_extras(monkeypatch):
    with pytest.raises(ValueError, match="'kpca_rbf'"):
        make_reducer("kpca")
    with pytest.raises(ValueError, match="no parameter 'kn'"):
        make_reducer("phate", kn=3)
    monkeypatch.setitem(pickle.sys.modules, "trimap", None)
    with pytest.raises(ImportError, match=r'pip install "skdreval\[trimap\]"'):
        make_reducer("trimap")


@parametrize_with_checks([make_reducer("pca"), make_reducer("spectral"), make_reducer("lsnmf")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.ivis
def test_ivis_in_a_comparison(blobs):
    assert compare_reducers(*blobs, methods=[reducer("ivis")], verbose=0).results.status.tolist() == ["ok"]
