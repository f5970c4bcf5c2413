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
from sklearn.datasets import make_blobs

import skdreval
from tests.releases.answers import answers
from tests.releases.test_releases import assert_same

X = make_blobs(90, n_features=5, centers=3, cluster_std=1.5, random_state=1)[0]
NEW = np.vstack([X[::6] + 0.1, X[:2] + 100])
GRID = {"n_neighbors": [5, 15]}
CLUSTERER = "skdreval._clusterer.ConsensusUMAPClusterer"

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
    return skdreval.ConsensusUMAPClusterer(4, random_state=0, **params)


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
    search = skdreval.UMAPSearch(GRID, n_seeds=2, refit=False, random_state=0).fit(X)
    cases = [
        (consensus().fit(pd.DataFrame(X, columns=columns)), pd.DataFrame(NEW, columns=columns), [CLUSTERER]),
        (consensus(metric="cosine").fit(sparse.csr_array(X)), NEW, [CLUSTERER, "scipy.sparse._csr.csr_array"]),
        (skdreval.SaturnScorer(), X, ["skdreval._scorers.SaturnScorer"]),
        (skdreval.HDBSCANessScorer(), X, ["skdreval._scorers.HDBSCANessScorer"]),
        (skdreval.EmbeddingScorer(["continuity", "spearman"]), X, ["skdreval._scorers.EmbeddingScorer"]),
        (search, NEW, ["skdreval._search.search.UMAPSearch"]),
    ]
    assert_same_in_a_new_process(cases + [(stored, rows, None) for stored, rows, _ in cases], tmp_path)


def test_a_memory_mapped_clusterer_answers_the_same(tmp_path):
    model = consensus().fit(X)
    joblib.dump(model, tmp_path / "model")
    np.testing.assert_array_equal(
        joblib.load(tmp_path / "model", "r").predict_proba(NEW), model.predict_proba(NEW)
    )


@pytest.mark.slow
def test_a_refitted_search_needs_joblib(tmp_path):
    search = skdreval.UMAPSearch(GRID, n_seeds=2, random_state=0).fit(X)
    assert_same_in_a_new_process([(search, NEW, None)], tmp_path)
    for holds_umap in search, search.best_estimator_:
        with pytest.raises(TypeError, match="cannot pickle"):
            skops.io.dumps(holds_umap)
