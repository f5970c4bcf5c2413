"""The consensus against loops of umap-learn and HDBSCAN, all on one core. The loops are timed on a few runs."""

import hdbscan
from sklearn.cluster import HDBSCAN
from threadpoolctl import threadpool_limits
from umap import UMAP

from skdreval import ConsensusUMAPClusterer
from skdreval._distances.inputs import data_space
from skdreval._distances.neighbors import nearest_rows
from tests import datasets
from tests.speed.harness import clustered, report, seconds


def loop(X, fastest, runs, **params):
    """Give the seconds for one run. At its fastest, umap-learn is handed the neighbours for free."""
    if fastest:
        indices, distances = nearest_rows(data_space(X, "euclidean"), params["n_neighbors"])
        params |= {"compatibility_layout": False, "precomputed_knn": (indices, distances.astype("float32"))}

    def run():
        layout = UMAP(min_dist=0, n_jobs=1, **params).fit_transform(X)
        hdbscan.HDBSCAN(round(len(X) ** 0.5), core_dist_n_jobs=1).fit(layout)

    return seconds(run, runs)


def ours(X, repeats=2, **params):
    """Time the paper's procedure, which is the work that the loops do."""
    params["clusterer"] = HDBSCAN(round(len(X) ** 0.5))
    ConsensusUMAPClusterer(**params).fit(X[:400])
    return seconds(lambda: ConsensusUMAPClusterer(random_state=0, **params).fit(X), repeats)


if __name__ == "__main__":
    with threadpool_limits(1):
        X, flat = datasets.load("tcga_brca")[0], {"n_neighbors": 30, "n_components": 3}
        time = ours(X, **flat)
        report("100 runs on tcga_brca, against default umap-learn", time, 100 * loop(X, False, 4, **flat))
        report("The same, against umap-learn at its fastest", time, 100 * loop(X, True, 6, **flat))
        ConsensusUMAPClusterer().fit(X[:150])
        default = seconds(lambda: ConsensusUMAPClusterer(random_state=0).fit(X))
        report("The default tree, against the paper's procedure", default, time)
        for geometry in "haversine", "hyperboloid":
            curved = {"n_neighbors": 30, "output_metric": geometry}
            report(f"The same, {geometry}", ours(X, **curved), 100 * loop(X, True, 3, **curved))
        X = clustered(20_000, 50)[0]
        report("100 runs at 20,000 x 50, flat", ours(X, 1, **flat), 100 * loop(X, True, 3, **flat))
