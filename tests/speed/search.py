"""UMAPSearch on the Saturn paper's 42 settings x 8 seeds on tcga_brca, on one core and then on two.

With the argument "long", 4 settings x 8 seeds on 20,000 x 10 instead, on one core.
A number after it sets the rows.
"""

import sys
from functools import partial

import dask
import joblib
import numpy as np
from distributed import Client, LocalCluster
from saturnscore.Saturn_coefficient import SaturnCoefficient
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, ParameterGrid
from threadpoolctl import threadpool_limits
from umap import UMAP

from skdreval import SaturnScorer, UMAPSearch, WholeDataSplit
from skdreval._distances.inputs import data_space
from skdreval._distances.neighbors import nearest_rows
from skdreval.benchmark._protocol import PAPER_MIN_DISTS, PAPER_NEIGHBORS
from skdreval.metrics import evaluate
from tests import datasets
from tests.speed.harness import clustered, report, seconds

GRID = {"n_neighbors": PAPER_NEIGHBORS, "min_dist": PAPER_MIN_DISTS}
X = datasets.load("tcga_brca")[0]


def ours(n_jobs=None, refit=True):
    return seconds(lambda: UMAPSearch(GRID, scoring="saturn", refit=refit, n_jobs=n_jobs, random_state=0).fit(X))


def usual_search():
    def scorer(model, X):
        return SaturnCoefficient(X, model.transform(X))

    GridSearchCV(UMAP(n_jobs=1), GRID, scoring=scorer, cv=WholeDataSplit()).fit(X)


def fastest_loop(grid):
    indices, distances = nearest_rows(data_space(X, "euclidean"), max(PAPER_NEIGHBORS))
    for params in ParameterGrid(grid):
        knn = tuple(
            np.ascontiguousarray(part[:, : params["n_neighbors"]]) for part in (indices, distances.astype("f4"))
        )
        SaturnScorer()(UMAP(**params, precomputed_knn=knn, compatibility_layout=False, n_jobs=1).fit(X), X)


def long_data(n_rows):
    """Time umap-learn at its fastest on one fit, with our measure, and multiply all but its graph."""
    rows, _, _ = clustered(n_rows, 10, seed=7)
    grid = {"n_neighbors": [30], "min_dist": [0, 0.1, 0.5, 0.9]}
    peer = UMAP(n_neighbors=30, min_dist=0, compatibility_layout=False, n_jobs=1)
    clone(peer).set_params(n_epochs=1).fit(rows[:4100])  # From 4,096 rows umap-learn compiles other code.
    whole = seconds(lambda: peer.fit(rows), 1)
    graph = seconds(lambda: clone(peer).set_params(transform_mode="graph").fit(rows), 1)
    print(f"umap-learn: {whole:.3g} s for a fit, {graph:.3g} s of it for the graph")

    search = UMAPSearch(grid, refit=False, random_state=0)
    clone(search).set_params(n_seeds=2).fit(rows[:2600])
    evaluate(rows[:2600], peer.embedding_[:2600], search.scoring)
    time = seconds(partial(search.fit, rows), 1)
    score = seconds(partial(evaluate, rows, peer.embedding_, search.scoring), 1)
    report(f"UMAPSearch 4 x 8, {n_rows:,} x 10, {search.scoring}", time, graph + 32 * (whole - graph + score))
    layouts, scores = (8 * search.cv_results_[f"mean_{part}_time"].sum() for part in ("fit", "score"))
    print(f"Ours: {layouts:.3g} s for the layouts, {scores:.3g} s for the scores; one alone takes {score:.3g} s")


def paper_grid():
    with threadpool_limits(1):
        one = ours()
        report("Against GridSearchCV, umap-learn and saturnscore with ONE seed", one, seconds(usual_search, 1))
        fastest_loop({"n_neighbors": PAPER_NEIGHBORS})
        report(
            "Against umap-learn at its fastest with our scorer (one seed x 8)",
            one,
            8 * seconds(lambda: fastest_loop(GRID), 1),
        )
        alone = {True: one, False: ours(refit=False)}
        for refit, time in alone.items():
            report(f"Two threads against one, refit={refit}", ours(2, refit), time)
        # joblib keeps the work in this process where a cluster has one worker, so that is the same baseline.
        dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None})
        options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(**options) as cluster, Client(cluster), joblib.parallel_config(backend="dask"):
            for refit, time in alone.items():
                report(f"Two Dask workers against one, refit={refit}", ours(2, refit), time)


if __name__ == "__main__":
    if sys.argv[1:2] == ["long"]:
        with threadpool_limits(1):
            long_data(int(sys.argv[2]) if sys.argv[2:] else 20_000)
    else:
        paper_grid()
