"""The default clusters of a neighbour graph beside those of its rows, on the labelled tables and on clouds.

Run `python -m tests.quality.graphs`, perhaps with "tables" or "clouds".
"""

import sys

import pandas as pd
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from skdreval import ConsensusUMAPClusterer
from tests.quality import tables
from tests.quality.clouds import draw_clouds
from tests.quality.clusters import CLOUD_SEED, consensus


def from_graph(X):
    """Cluster what scanpy stores by default: the distances to 14 other rows."""
    graph = kneighbors_graph(X, 14, mode="distance")
    return ConsensusUMAPClusterer(metric="precomputed", random_state=3).fit_predict(graph)


def means_of_halves(table):
    """Give the means of every other table, from the first and from the second."""
    return pd.DataFrame({"first half": table[::2].mean(), "second half": table[1::2].mean(), "all": table.mean()})


def on_tables():
    rows = {}
    for name in tables.names():
        X, classes = tables.load(name)
        rows[name] = [adjusted_rand_score(classes, cluster(X)) for cluster in (consensus, from_graph)]
    table = pd.DataFrame.from_dict(rows, "index", columns=["rows", "graph"])
    print(table.round(3).to_string(), means_of_halves(table).round(3).to_string(), sep="\n", flush=True)


def on_clouds():
    clouds = draw_clouds(CLOUD_SEED)
    split = [name for name, X in clouds.items() if from_graph(X).max() > 0]
    print(f"{len(split)} of {len(clouds)} clouds are split: {split}")


if __name__ == "__main__":
    for choice in sys.argv[1:] or ["tables", "clouds"]:
        {"tables": on_tables, "clouds": on_clouds}[choice]()
