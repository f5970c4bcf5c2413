"""The default clusters beside those of other tools, on the labelled tables and on clouds.

Run `python -m tests.quality.clusters`, perhaps with the names of some tools.
The peers need `evoc` and `leidenalg`.
"""

import functools
import sys

import numpy as np
import pandas as pd
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score

from skdreval import ConsensusUMAPClusterer
from tests.quality import tables
from tests.quality.clouds import draw_clouds

CLOUD_SEED = 2027  # No constant was chosen on these draws.


def consensus(X):
    return ConsensusUMAPClusterer(random_state=3).fit_predict(X)


def umap(**params):
    from umap import UMAP

    return UMAP(15, random_state=0, compatibility_layout=True, n_jobs=1, **params)


def leiden(X, resolution):
    """As scanpy does by default: on UMAP's graph of 15 neighbours."""
    import igraph
    import leidenalg

    links = umap(transform_mode="graph").fit(X).graph_.tocoo()
    graph = igraph.Graph(len(X), np.transpose([links.row, links.col]).tolist(), directed=True)
    settings = {"weights": links.data.tolist(), "resolution_parameter": resolution, "n_iterations": -1, "seed": 0}
    return np.array(
        leidenalg.find_partition(graph, leidenalg.RBConfigurationVertexPartition, **settings).membership
    )


def umap_and_hdbscan(X):
    """As BERTopic does by default, but for the metric."""
    return HDBSCAN(10, copy=True).fit_predict(umap(n_components=5, min_dist=0).fit_transform(X))


def evoc(X):
    from evoc import EVoC

    return EVoC(random_state=0).fit_predict(X.astype(np.float32))


TOOLS = {
    "skdreval": consensus,
    "leiden_1": functools.partial(leiden, resolution=1),
    "leiden_0.5": functools.partial(leiden, resolution=0.5),
    "umap_hdbscan": umap_and_hdbscan,
    "evoc": evoc,
}


def on_tables(tool):
    rows = {}
    for name in tables.names():
        X, classes = tables.load(name)
        labels = TOOLS[tool](X)
        rows[name] = adjusted_rand_score(classes, labels), tables.mean_f1(classes, labels), labels.max() + 1
    table = pd.DataFrame.from_dict(rows, "index", columns=["index", "f1", "clusters"])
    print(tool, table.round(3).to_string(), table.mean().round(3).to_string(), sep="\n", flush=True)


def on_clouds():
    clouds = draw_clouds(CLOUD_SEED)
    split = [name for name, X in clouds.items() if consensus(X).max() > 0]
    print(f"{len(split)} of {len(clouds)} clouds are split: {split}")


if __name__ == "__main__":
    for choice in sys.argv[1:] or [*TOOLS, "clouds"]:
        if choice == "clouds":
            on_clouds()
        else:
            on_tables(choice)
