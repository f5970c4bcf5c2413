"""UMAPSearch on the Saturn paper's 42 settings x 8 seeds on tcga_brca, on one core and then on two."""

import joblib
import numpy as np
from distributed import Client, LocalCluster
from saturnscore.Saturn_coefficient import SaturnCoefficient
from sklearn.model_selection import GridSearchCV, ParameterGrid
from threadpoolctl import threadpool_limits
from umap import UMAP

from skdreval import SaturnScorer, UMAPSearch, WholeDataSplit
from skdreval._space.neighbors import nearest_rows
from skdreval._space.spaces import data_space
from skdreval.benchmark._protocol import PAPER_MIN_DISTS, PAPER_NEIGHBORS
from tests import datasets
from tests.speed.harness import report, seconds

GRID = {"n_neighbors": PAPER_NEIGHBORS, "min_dist": PAPER_MIN_DISTS}
X = datasets.load("tcga_brca")[0]


def ours(n_jobs=None):
    return seconds(lambda: UMAPSearch(GRID, n_jobs=n_jobs, random_state=0).fit(X), 2)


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


if __name__ == "__main__":
    with threadpool_limits(1):
        one = ours()
        report("Against GridSearchCV, umap-learn and saturnscore with ONE seed", one, seconds(usual_search, 1))
        fastest_loop({"n_neighbors": PAPER_NEIGHBORS})
        report(
            "Against umap-learn at its fastest with our scorer (one seed x 8)",
            one,
            8 * seconds(lambda: fastest_loop(GRID), 1),
        )
        report("Two threads against one", ours(2), one)
        times = []
        for n_workers in 2, 1:
            options = {
                "n_workers": n_workers,
                "threads_per_worker": 1,
                "host": "127.0.0.1",
                "dashboard_address": None,
            }
            with LocalCluster(**options) as cluster, Client(cluster), joblib.parallel_config(backend="dask"):
                times.append(ours(2))
        report("Two Dask workers against one", *times)
