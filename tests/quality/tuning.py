"""What is gained and lost by tuning UMAP with each measure: the tables of docs/choosing-a-measure.md.

Each labelled table is cut to 1,000 rows, and laid out with twelve settings and four seeds. A measure picks a
setting by three of the seeds, and the pick is judged by the fourth, so that it gains nothing from lucky runs.

Run `python -m tests.quality.tuning [FOLDER]`. The folder keeps the scores between runs.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import HDBSCAN

from skdreval import EmbeddingScorer, SaturnScorer, UMAPSearch
from tests.quality import tables

MOST_ROWS = 1000
N_SEEDS = 4
GRID = {"n_neighbors": [5, 15, 50], "min_dist": [0.0, 0.1, 0.5, 0.99]}
FIXED = {"defaults": (15, 0.1), "min_dist=0": (15, 0.0)}
MEASURES = [
    *("neighbors_kept", "trustworthiness", "continuity", "misplaced_share"),
    *("spearman", "scale_normalized_stress", "saturn", "hdbscaness", "knn_accuracy"),
]
PICKERS = [*MEASURES, "unscaled_saturn"]
OUTCOMES = ["neighbors_kept", "misplaced_share", "spearman", "knn_accuracy", "ward", "hdbscan"]


def score_table(name):
    """Give every score, greater being better, by setting and seed."""
    X, y = tables.load(name)
    rows = np.sort(np.random.default_rng(0).permutation(len(X))[:MOST_ROWS])
    scoring = {
        "measures": EmbeddingScorer(MEASURES),
        "unscaled_saturn": SaturnScorer(standardize=False),
        "ward": "ari",
        "hdbscan": EmbeddingScorer("ari", clusterer=HDBSCAN(10, copy=True)),
    }
    search = UMAPSearch(GRID, scoring=scoring, n_seeds=N_SEEDS, refit=False, random_state=0)
    with warnings.catch_warnings():  # A user would get the first candidate too.
        warnings.filterwarnings("ignore", "HDBSCAN finds no cluster")
        results = search.fit(X[rows], y[rows]).cv_results_
    by_seed = [
        pd.DataFrame(results["params"]).assign(
            seed=seed, **{score: results[f"split{seed}_test_{score}"] for score in [*PICKERS, "ward", "hdbscan"]}
        )
        for seed in range(N_SEEDS)
    ]
    return pd.concat(by_seed)


def judge_picks(scores):
    """Give the outcomes of each way to choose a setting, as means over the seed that was left out."""
    outcomes = []
    for seed in range(N_SEEDS):
        means = scores[scores.seed != seed].groupby(list(GRID), sort=False).mean()
        left_out = scores[scores.seed == seed].set_index(list(GRID))
        for picker, setting in (FIXED | means[PICKERS].idxmax().to_dict()).items():
            chosen = dict(zip(GRID, setting, strict=True))
            outcomes.append({"picker": picker, **chosen, **left_out.loc[setting, OUTCOMES]})
    means = pd.DataFrame(outcomes).groupby("picker", sort=False).mean()
    return means.assign(misplaced_share=-means.misplaced_share)


def study(folder):
    outcomes = {}
    for name in tables.names():
        path = folder / f"{name}.csv"
        if not path.exists():
            score_table(name).to_csv(path, index=False)
        outcomes[name] = judge_picks(pd.read_csv(path))
    return pd.concat(outcomes, names=["table"])


def show(title, table):
    print(f"\n{title}\n{table.round(3).to_string()}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        outcomes = study(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
    gains = outcomes.sub(outcomes.xs("defaults", level="picker"), level="table")
    gains_by_picker = gains[OUTCOMES].groupby("picker", sort=False)
    show("Means over the tables", outcomes.groupby("picker", sort=False).mean())
    show("Standard errors of the difference from the defaults", gains_by_picker.sem())
    show("Tables on which the outcome falls by over 0.1", gains_by_picker.agg(lambda gain: (gain < -0.1).sum()))
    show("Tables on which it rises by over 0.1", gains_by_picker.agg(lambda gain: (gain > 0.1).sum()))
    show("The index of HDBSCAN", outcomes["hdbscan"].unstack()[[*FIXED, "neighbors_kept", "saturn"]])
