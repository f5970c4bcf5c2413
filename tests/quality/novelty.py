"""How well `score_samples` and `predict` tell novel rows from ordinary ones, on the labelled tables.

Run `python -m tests.quality.novelty`. The score needs only the training rows' neighbours, so no consensus is
fitted. Its constants were chosen on every other table, from the first on.
"""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from skdreval._consensus.core import find_core
from skdreval._distances.index import Index
from skdreval._distances.inputs import data_space
from skdreval._distances.neighbors import nearest_rows
from skdreval._evidence.novelty import Baseline, NoveltyTest
from tests import datasets
from tests.quality import tables

RATE = 0.01
FOLDS = 5
MOST_CLASSES = 10


def judge(training, metric="euclidean"):
    """Give a function from new rows to their p-values, and to their plain distances from the training rows."""
    space = data_space(training, metric)
    core = find_core(space, lambda part: nearest_rows(part, min(15, part.n)), 4)
    test = NoveltyTest(space, Baseline.of(core.neighbors, core.rows, core.places))
    index = Index(space, 15)

    def scores(rows):
        neighbors = index.nearest_to(rows)
        return test.p_values(rows, neighbors), neighbors.distances.mean(axis=1)

    return scores


def class_left_out(X, y, folds, rng):
    """Leave out each of up to ten classes in turn, and a fifth of the other rows."""
    areas = []
    for turn, novel in enumerate(rng.permutation(np.unique(y))[:MOST_CLASSES]):
        held_out = (folds == turn % FOLDS) | (y == novel)
        p_values, distances = judge(X[~held_out])(X[held_out])
        areas.append([roc_auc_score(y[held_out] == novel, score) for score in (-p_values, distances)])
    return dict(zip(["area", "area by distance"], np.mean(areas, axis=0), strict=True))


def rejected(X, folds, rng):
    ordinary = np.empty(len(X))
    for fold in range(FOLDS):
        scores = judge(X[folds != fold])
        ordinary[folds == fold] = scores(X[folds == fold])[0]
    shape = (200, X.shape[1])
    strangers = {
        "uniform noise": rng.uniform(X.min(axis=0), X.max(axis=0), shape),
        "wide noise": rng.normal(X.mean(axis=0), 3 * X.std(), shape),
        "far": X[rng.choice(len(X), 200)] + 1000 * X.std() * np.eye(X.shape[1])[rng.choice(X.shape[1], 200)],
    }
    shares = {name: np.mean(scores(rows)[0] < RATE) for name, rows in strangers.items()}
    return {"ordinary": np.mean(ordinary < RATE), "ordinary at 0.05": np.mean(ordinary < 0.05)} | shares


def out_of_scope_queries(metric):
    with np.load(datasets.folder() / "clustering" / "text_clinc150_minilm.npz") as table:
        scores = judge(table["X"].astype(np.float64), metric)
        ordinary, novel = (scores(table[name].astype(np.float64))[0] for name in ("X_new", "X_novel"))
    area = roc_auc_score(np.repeat([1, 0], [len(ordinary), len(novel)]), np.append(ordinary, novel))
    for rate in RATE, 0.05:
        shares = f"{np.mean(novel < rate):.3f} of novel and {np.mean(ordinary < rate):.3f} of ordinary queries"
        print(f"CLINC150, {metric}: area {area:.3f}; at {rate} rejects {shares}")


if __name__ == "__main__":
    figures = {}
    for name in tables.names():
        X, y = tables.load(name)
        rng = np.random.default_rng(1)
        folds = np.lexsort([rng.random(len(y)), y]).argsort() % FOLDS  # Each class is dealt out evenly.
        figures[name] = class_left_out(X, y, folds, rng) | rejected(X, folds, rng)
    table = pd.DataFrame(figures).T
    means = {"mean, tuning half": table[::2].mean(), "mean, other half": table[1::2].mean(), "mean": table.mean()}
    print(pd.concat([table, pd.DataFrame(means).T]).round(3).to_string())
    for metric in "euclidean", "cosine":
        out_of_scope_queries(metric)
