"""How well the clusterer's `score` tunes it, on the labelled tables cut to 1,000 rows.

Run `python -m tests.quality.score`. The score's form was chosen on the first half of the tables.
"""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import ParameterGrid

from skdreval import ConsensusUMAPClusterer
from tests.quality import tables
from tests.quality.graphs import means_of_halves

GRID = list(ParameterGrid({"min_cluster_size": [4, 10, 30], "n_neighbors": [5, 15, 40]}))
DEFAULTS = GRID.index({"min_cluster_size": 4, "n_neighbors": 15})
MOST_ROWS = 1000


def try_setting(X, classes, setting):
    """Give the true index of a fit on all rows, its score, and the score of a fifth held out from another fit."""
    model = ConsensusUMAPClusterer(32, random_state=0, **setting).fit(X)
    index = adjusted_rand_score(classes, model.labels_)
    on_training_rows = model.score(X)
    n_training = len(X) * 4 // 5
    return index, on_training_rows, model.fit(X[:n_training]).score(X[n_training:])


def on_table(name):
    X, classes = tables.load(name)
    rows = np.random.default_rng(0).permutation(len(X))[:MOST_ROWS]
    index, *scores = np.transpose([try_setting(X[rows], classes[rows], setting) for setting in GRID])
    figures = {"defaults": index[DEFAULTS], "mean": index.mean(), "best": index.max()}
    for kind, score in zip(["training", "held out"], scores, strict=True):
        figures[f"pick, {kind}"] = index[score.argmax()]
        if np.ptp(index) > 0 and np.ptp(score) > 0:
            figures[f"correlation, {kind}"] = stats.spearmanr(score, index).statistic
    return figures


if __name__ == "__main__":
    table = pd.DataFrame.from_dict({name: on_table(name) for name in tables.names()}, "index").sort_index()
    print(table.round(3).to_string(), means_of_halves(table).round(3).to_string(), sep="\n")
