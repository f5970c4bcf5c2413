"""What joblib and skops store gives the same answers in a new process."""

import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.neighbors import kneighbors_graph

import skdreval
from tests.releases.answers import answers
from tests.releases.test_releases import assert_same

X, LABELS = make_blobs(90, n_features=5, centers=3, cluster_std=1.5, random_state=1)
NEW = np.vstack([X[::6] + 0.1, X[:2] + 100])
GRID = {"n_neighbors": [5, 15]}
CLUSTERER = "skdreval._clusterer.ConsensusUMAPClusterer"
SEARCH = "skdreval._search.search.UMAPSearch"
CSR = "scipy.sparse._csr.csr_array"

# Stores each object's answers beside it.
OPEN_AND_ASK = """
import sys, joblib, skops.io
from tests.releases.answers import answers

for path in sys.argv[1:]:
    rows, trusted = joblib.load(path + ".question")
    stored = joblib.load(path) if trusted is None else skops.io.load(path, trusted=trusted)
    joblib.dump(answers(stored, rows), path + ".answers")
"""


def consensus(**params):
    """Make enough runs for a pickle to narrow the type of their labels."""
    return skdreval.ConsensusUMAPClusterer(12, random_state=0, **params)


def assert_same_in_a_new_process(cases, folder):
    """Each case is an object, the rows to ask it about, and the types for skops to trust, or None for joblib."""
    paths = [f"{folder / str(number)}" for number in range(len(cases))]
    expected = [answers(stored, rows) for stored, rows, _ in cases]  # First, since it fills the models' caches.
    for path, (stored, rows, trusted) in zip(paths, cases, strict=True):
        joblib.dump((rows, trusted), f"{path}.question")
        if trusted is None:
            joblib.dump(stored, path)
        else:
            skops.io.dump(stored, path)
            assert set(skops.io.get_untrusted_types(file=path)) <= set(trusted)
    subprocess.run([sys.executable, "-c", OPEN_AND_ASK, *paths], cwd=Path(__file__).parents[1], check=True)
    for path, wanted in zip(paths, expected, strict=True):
        assert_same(joblib.load(f"{path}.answers"), wanted, path)


def test_clusterers_scorers_and_a_search_without_a_refit(tmp_path):
    columns = list("abcde")
    graph = kneighbors_graph(X, 15, mode="distance")
    minkowski = ["functools.partial", "scipy.spatial.distance.minkowski"]
    search = skdreval.UMAPSearch(GRID, n_seeds=2, refit=False, random_state=0).fit(X)
    cases = [
        (consensus().fit(pd.DataFrame(X, columns=columns)), pd.DataFrame(NEW, columns=columns), [CLUSTERER]),
        (consensus(metric="cosine").fit(sparse.csr_array(X)), NEW, [CLUSTERER, CSR]),
        (consensus(metric="precomputed").fit(graph), cdist(NEW, X), [CLUSTERER, CSR]),
        (consensus(metric="minkowski", metric_kwds={"p": 3}).fit(X), NEW, [CLUSTERER, *minkowski]),
        (skdreval.SaturnScorer(), X, ["skdreval._scorers.SaturnScorer"]),
        (skdreval.HDBSCANessScorer(), X, ["skdreval._scorers.HDBSCANessScorer"]),
        (skdreval.EmbeddingScorer(["continuity", "spearman"]), X, ["skdreval._scorers.EmbeddingScorer"]),
        (search, NEW, [SEARCH]),
    ]
    assert_same_in_a_new_process(cases + [(stored, rows, None) for stored, rows, _ in cases], tmp_path)


def test_a_memory_mapped_clusterer_answers_the_same(tmp_path):
    model = consensus().fit(X)
    joblib.dump(model, tmp_path / "model")
    np.testing.assert_array_equal(
        joblib.load(tmp_path / "model", "r").predict_proba(NEW), model.predict_proba(NEW)
    )


def test_the_assessments_keep_their_tables(tmp_path):
    labels = pd.Series(LABELS, dtype="category")
    clusters = skdreval.assess_clusters(X, labels)
    picture = skdreval.assess_embedding(X, X[:, :2], labels)
    for result, tables in (clusters, ["pairs", "clusters", "merged_labels"]), (picture, ["rows", "measures"]):
        joblib.dump(result, tmp_path / "result")
        loaded = joblib.load(tmp_path / "result")
        assert repr(loaded) == repr(result)
        for name in tables:
            assert getattr(loaded, name).equals(getattr(result, name))


@pytest.mark.slow
def test_a_refitted_search_needs_joblib_or_must_drop_its_umap(tmp_path):
    search = skdreval.UMAPSearch(GRID, n_seeds=2, random_state=0).fit(X)
    assert_same_in_a_new_process([(search, NEW, None)], tmp_path)
    for holds_umap in search, search.best_estimator_:
        with pytest.raises(TypeError, match="cannot pickle"):
            skops.io.dumps(holds_umap)
    placed = search.transform(NEW)
    del search.best_estimator_
    np.testing.assert_array_equal(search.transform(NEW), placed)
    assert_same_in_a_new_process([(search, NEW, [SEARCH])], tmp_path)
