"""Record what a release pickles, and the code of its manual, for `test_releases.py`.

Run `python -m tests.releases.record` on the release's commit, and commit the new folder.
"""

import gzip
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.random_projection import GaussianRandomProjection

import skdreval
from skdreval import ConsensusUMAPClusterer, UMAPSearch, WholeDataSplit, make_reducer, plot
from skdreval.benchmark import compare_reducers
from tests.manual import PAGES
from tests.releases.answers import answers

HERE = Path(__file__).parent


def consensus(**params):
    return ConsensusUMAPClusterer(6, random_state=0, **params)


def without_bytecode(search):
    """Drop umap-learn's compiled functions, whose pickles hold local paths and one Python's bytecode."""
    for name, value in vars(search.best_estimator_).items():
        if hasattr(value, "py_func"):
            setattr(search.best_estimator_, name, None)
    return search


def stored_objects():
    """Give each object that a user might store, by name, with the rows to ask it about."""
    X, y = make_blobs(90, n_features=5, centers=3, cluster_std=1.5, random_state=1)
    new = X[::6] + np.random.default_rng(0).normal(0, 0.2, (15, 5))
    columns = list("abcde")
    grid = {"n_neighbors": [5, 15]}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), PCA()),
        {"pca__n_components": [1, 3]},
        scoring=skdreval.SaturnScorer(),
        cv=WholeDataSplit(),
    )
    scaled_projection = make_pipeline(StandardScaler(), GaussianRandomProjection(3))
    return {
        "consensus": (consensus().fit(X), new),
        "consensus_frame": (
            consensus(output_metric="hyperboloid").fit(pd.DataFrame(X, columns=columns)),
            pd.DataFrame(new, columns=columns),
        ),
        "consensus_sparse": (consensus(metric="cosine", min_cluster_size=10).fit(sparse.csr_array(X)), new),
        "consensus_distances": (consensus(metric="precomputed").fit(cdist(X, X)), cdist(new, X)),
        "consensus_clusterer": (consensus(clusterer=DBSCAN(0.8), noise="cluster", row_fraction=0.8).fit(X), new),
        "consensus_reducer": (consensus(reducer=scaled_projection).fit(X), new),
        "consensus_unfitted": (consensus(n_neighbors=20), None),
        "umap_search": (without_bytecode(UMAPSearch(grid, n_seeds=2, random_state=0).fit(X)), new),
        "umap_search_no_refit": (
            UMAPSearch(grid, scoring=["saturn", "lcmc"], n_seeds=2, refit=False, random_state=0).fit(X),
            None,
        ),
        "reducer_pca": (make_reducer("pca", whiten=True).fit(X), new),
        "reducer_tsne": (make_reducer("tsne", random_state=0).fit(X), new),
        "reducer_lsnmf": (make_reducer("lsnmf", random_state=0).fit(X), new),
        "saturn_scorer": (skdreval.SaturnScorer(metric="euclidean"), X),
        "hdbscaness_scorer": (skdreval.HDBSCANessScorer(min_cluster_size=[5, 10]), X),
        "embedding_scorer": (skdreval.EmbeddingScorer(["continuity", "spearman"], n_neighbors=5), X),
        "function_scorer": (skdreval.EmbeddingScorer(skdreval.metrics.scale_normalized_stress_score), X),
        "grid_search": (search.fit(X), X),
        "comparison": (compare_reducers(X, y, methods=["pca", "grp"], clusterers=["ward"], verbose=0), None),
        "estimate": (skdreval.metrics.estimate(X, X[:, :2], "pearson")["pearson"], None),
        "display": (plot.EmbeddingDisplay(X[:, :2], y), None),
    }


def record():
    folder = HERE / skdreval.__version__
    (folder / "manual").mkdir(parents=True)
    for name, (stored, rows) in stored_objects().items():
        content = pickle.dumps((stored, rows, answers(stored, rows)), protocol=4)
        (folder / f"{name}.pickle.gz").write_bytes(gzip.compress(content, mtime=0))
    for page in PAGES:
        blocks = re.findall(r"^```(?:python|pycon)\n.*?^```", page.read_text(), re.DOTALL | re.MULTILINE)
        (folder / "manual" / f"{page.stem}.txt").write_text("\n\n".join(blocks) + "\n")


if __name__ == "__main__":
    record()
