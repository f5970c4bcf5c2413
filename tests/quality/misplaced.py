"""How many planted faults `assess_embedding` flags, and how many other rows.

Each labelled table is cut to 2,500 rows and drawn. Then 2% of its rows are moved, each to the place of a random
row of another class. The rule was chosen on UMAP's pictures of every second table; the others are held out. The
other rows that are flagged include those that the method really misplaced.

Run `python -m tests.quality.misplaced [FOLDER [METHOD ...]]`. The folder keeps the pictures between runs.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from skdreval._distances.inputs import data_space
from skdreval._umap.graph import find_neighbors, fuzzy_graph
from skdreval._umap.runs import UMAPRuns
from skdreval.metrics import row_scores
from tests.quality import tables

MOST_ROWS = 2500
MOST_TSNE_ROWS = 1100
FEWEST_MOVED = 100  # Small tables are spoilt again and again until so many rows have been moved.


def umap(X):
    space = data_space(X, "euclidean")
    return UMAPRuns(fuzzy_graph(find_neighbors(space, 15)), space, n_runs=1, seed=0).lay_out()[0]


METHODS = {
    "umap": umap,
    "tsne": lambda X: TSNE(random_state=0).fit_transform(X),
    "pca": lambda X: PCA(2, random_state=0).fit_transform(X),
}


def load(name):
    X, y = tables.load(name)
    rows = np.sort(np.random.default_rng(0).permutation(len(X))[:MOST_ROWS])
    return X[rows], y[rows]


def spoil(Y, y, rng):
    """Give a picture in which 2% of the rows lie in another class's area, and a mask of those."""
    moved = rng.choice(len(Y), max(2, len(Y) // 50), replace=False)
    hosts = [rng.choice(np.flatnonzero(y != y[row])) for row in moved]
    spoilt = Y.astype(np.float64)
    spoilt[moved] = Y[hosts] + rng.normal(scale=0.01 * Y.std(axis=0).mean(), size=(len(moved), Y.shape[1]))
    return spoilt, np.isin(np.arange(len(Y)), moved)


def flagged_shares(X, Y, y):
    rng = np.random.default_rng(2)
    of_moved = []
    of_others = []
    while len(of_moved) < FEWEST_MOVED:
        spoilt, moved = spoil(Y, y, rng)
        flagged = row_scores(X, spoilt, "misplaced_share")
        of_moved.extend(flagged[moved])
        of_others.extend(flagged[~moved])
    return {"moved": np.mean(of_moved), "others": np.mean(of_others)}


def study(folder, methods):
    results = []
    for place, name in enumerate(tables.names()):
        X, y = load(name)
        for method in methods:
            if method == "tsne" and len(X) > MOST_TSNE_ROWS:
                continue
            path = folder / f"{name}-{method}.npy"
            if not path.exists():
                np.save(path, METHODS[method](X))
            half = "held out" if place % 2 else "tuning"
            results.append({"method": method, "table": name, "half": half} | flagged_shares(X, np.load(path), y))
    return pd.DataFrame(results)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder, *methods = sys.argv[1:] or [scratch]
        results = study(Path(folder), methods or list(METHODS))
    print(results.round(3).to_string())
    for groups in ["method", "half"], ["method"]:
        print(results.groupby(groups)[["moved", "others"]].agg(["mean", "min", "max", "count"]).round(3))
