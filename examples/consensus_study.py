"""The study of Bollon et al. (2022) on a labelled table: four clusterers in three spaces, over UMAP's neighbours.

With --full it is the paper's 19 sizes x 100 runs. The settings are chosen on the labels, which flatters the index.
"""

import itertools
import tempfile
import warnings

import numpy as np
import pandas as pd
from sklearn.cluster import DBSCAN, HDBSCAN, OPTICS, AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from tables import read_table, table_options

from skdreval import ConsensusUMAPClusterer, WholeDataSplit, plot

SPACES = ["euclidean", "haversine", "hyperboloid"]


def clusterers(space, size, n_classes, tune):
    """Give the paper's four; with `tune`, several settings of the three that it tuned."""
    samples = [max(2, size // 6), size // 2, size][: 3 if tune else 1]
    radii = {"euclidean": [0.4, 0.3, 0.5], "haversine": [0.25, 0.22, 0.28], "hyperboloid": [0.3, 0.2, 0.4]}[space]
    return [
        *(HDBSCAN(size, min_samples=m, copy=True) for m in samples),
        *(DBSCAN(eps, min_samples=size) for eps in radii[: len(samples)]),
        *(OPTICS(min_samples=m, min_cluster_size=size * 2, xi=0.02) for m in samples[::-1]),
        AgglomerativeClustering(n_classes, linkage="ward" if space == "euclidean" else "average"),
    ]


def sweep(X, y, neighbors, n_runs, memory, jobs, tune):
    size = min(30, len(X) // 10)
    grid = [
        {
            "output_metric": [space],
            "n_neighbors": neighbors,
            "clusterer": clusterers(space, size, min(4, len(set(y))), tune),
        }
        for space in SPACES
    ]
    model = ConsensusUMAPClusterer(n_runs, noise="cluster", memory=memory, random_state=0)
    scoring = {"index": "adjusted_rand_score", "homogeneity": "homogeneity_score"}
    search = GridSearchCV(model, grid, scoring=scoring, refit="index", cv=WholeDataSplit(), n_jobs=jobs)
    with warnings.catch_warnings():  # Some settings of a sweep find only noise, and just score 0.
        warnings.filterwarnings("ignore", "Every row was noise")
        return search.fit(X, y)


def agreement_across_seeds(X, model):
    fits = [model.set_params(random_state=seed, memory=None).fit(X).recut() for seed in range(5)]
    for name, labelings in (
        ("Single runs", [f.run_labels_[0] for f in fits]),
        ("Consensus results", [f.labels_ for f in fits]),
    ):
        index = np.mean([adjusted_rand_score(*pair) for pair in itertools.combinations(labelings, 2)])
        print(f"{name} agree across five master seeds at {index:.2f}")


if __name__ == "__main__":
    parser = table_options(__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--memory", help="a folder in which a stopped sweep can go on")
    options = parser.parse_args()
    X, labels = read_table(options)
    if labels.empty:
        parser.error("--table needs --labels")
    known = labels.iloc[:, 0].notna().to_numpy()
    X = X[known]
    y = labels.iloc[known, 0].to_numpy()
    if options.full:
        neighbors = [k for k in range(10, 101, 5) if k < len(X)]
        n_runs = 100
    else:
        neighbors = [10, 30]
        n_runs = 16
    with tempfile.TemporaryDirectory() as folder:
        search = sweep(X, y, neighbors, n_runs, options.memory or folder, options.jobs, tune=True)

    results = pd.DataFrame(search.cv_results_).rename(
        columns=lambda name: name.removeprefix("param_").removeprefix("mean_test_")
    )
    results["method"] = [type(clusterer).__name__ for clusterer in results.clusterer]
    best = results.sort_values("index").groupby(["method", "output_metric"]).last()
    print(best[["index", "homogeneity", "n_neighbors"]].unstack().round(2).to_string())
    plot.ContingencyDisplay.from_estimator(search, y).figure_.savefig("consensus_study.png")
    for space in SPACES:
        print(f"HDBSCAN at its best, {space}:")
        agreement_across_seeds(
            X, search.estimator.set_params(**best.params["HDBSCAN", space], n_jobs=options.jobs)
        )
