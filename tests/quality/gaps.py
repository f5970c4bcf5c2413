"""How often `assess_clusters` claims a gap falsely, how often it finds one, and what merging does for Leiden.

Run `python -m tests.quality.gaps`, perhaps with some of `clouds`, `power`, `graphs` and `gain`. It needs
`igraph`.
The constants were chosen on the clouds of seed 100, and on every other table, from the first.
"""

import itertools
import random
import sys

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from skdreval._assessment.clusters import assess_clusters
from skdreval._distances.inputs import data_space
from skdreval._umap.graph import find_neighbors, fuzzy_graph
from tests.quality import tables
from tests.quality.clouds import DIMENSIONS, SIZES, draw_clouds

CLOUD_SEEDS = (201, 202)
LEIDEN_SEEDS = range(3)


def banana(rng, n, d):
    points = rng.normal(size=(n, d))
    points[:, 1] += points[:, 0] ** 2
    return points


NEW_KINDS = {
    "Laplace": lambda rng, n, d: rng.laplace(size=(n, d)),
    "simplex": lambda rng, n, d: rng.dirichlet(np.full(d + 1, 2), n),
    "correlated": lambda rng, n, d: rng.normal(size=(n, d)) @ rng.normal(size=(d, d)),
    "log counts": lambda rng, n, d: np.log1p(rng.poisson(rng.uniform(3, 30, d) * rng.gamma(8, 1 / 8, (n, 1)))),
    "banana": banana,
    "sheet in 200 columns": lambda rng, n, d: (
        rng.normal(size=(n, d)) @ rng.normal(size=(d, 200)) + rng.normal(size=(n, 200))
    ),
}


def draw_new_kinds(seed):
    rng = np.random.default_rng(seed)
    cases = itertools.product(NEW_KINDS.items(), SIZES, DIMENSIONS)
    return {f"{kind}, {n} x {d}": draw(rng, n, d) for (kind, draw), n, d in cases}


def leiden(X, resolution, seed=0):
    """On UMAP's graph of 15 neighbours, as in scanpy."""
    import igraph

    links = sparse.triu(fuzzy_graph(find_neighbors(data_space(X, "euclidean"), 15))).tocoo()
    graph = igraph.Graph(len(X), np.column_stack([links.row, links.col]).tolist())
    random.seed(seed)
    return np.array(graph.community_leiden("modularity", links.data.tolist(), resolution).membership)


def clouds():
    rows = []
    for seed, draw in itertools.product(CLOUD_SEEDS, (draw_clouds, draw_new_kinds)):
        for number, (name, X) in enumerate(draw(seed).items()):
            cuts = {"k-means": KMeans(2 + number % 7, random_state=0).fit_predict(X), "Leiden": leiden(X, 1)}
            for cut, labels in cuts.items():
                result = assess_clusters(X, labels)
                is_whole = len(set(result.merged_labels)) == 1 if len(X) >= 500 else np.nan
                rows.append((draw.__name__, name.split(",")[0], cut, "gap" in set(result.pairs.verdict), is_whole))
    table = pd.DataFrame(rows, columns=["clouds", "kind", "cut", "gap", "whole"]).astype({"whole": float})
    for keys in "kind", "clouds", ["clouds", "cut"]:
        print(table.groupby(keys)[["gap", "whole"]].mean().round(3))
    print(table[["gap", "whole"]].agg(["mean", "count"]).round(3))


def power():
    labels = np.arange(400) % 2
    for distance in 3.3, 3.6, 4:
        found = []
        for seed in range(1000, 1200):
            X = np.random.default_rng(seed).normal(size=(400, 20)) + labels[:, None] * distance / 20**0.5
            cuts = labels, KMeans(2, random_state=0).fit_predict(X)
            found.append([assess_clusters(X, cut).pairs.verdict[0] == "gap" for cut in cuts])
        print(f"{distance} deviations apart; a gap by the true labels and by k-means:", np.mean(found, axis=0))


def graphs():
    """With only each row's 14 neighbours to go by."""

    def assess(X, labels):
        return assess_clusters(kneighbors_graph(X, 14, mode="distance"), labels, metric="precomputed")

    drawn = draw_clouds(CLOUD_SEEDS[0]) | draw_new_kinds(CLOUD_SEEDS[0])
    results = [assess(X, leiden(X, 1)) for X in drawn.values() if len(X) >= 500]
    gap = np.mean(["gap" in set(result.pairs.verdict) for result in results])
    whole = np.mean([len(set(result.merged_labels)) == 1 for result in results])
    print(f"Of {len(results)} clouds cut by Leiden, {gap:.3f} have a gap and {whole:.3f} become whole.")
    labels = np.arange(400) % 2
    draws = np.random.default_rng(1000).normal(size=(50, 400, 20)) + labels[:, None] * 4 / 20**0.5
    print("A gap at 4 deviations:", np.mean([assess(X, labels).pairs.verdict[0] == "gap" for X in draws]))


def gain():
    rows = []
    for (number, name), seed in itertools.product(enumerate(tables.names()), LEIDEN_SEEDS):
        X, classes = tables.load(name)
        labels = leiden(X, 1.5, seed)
        before = adjusted_rand_score(classes, labels)
        after = adjusted_rand_score(classes, assess_clusters(X, labels).merged_labels)
        rows.append((name, number % 2 == 1, seed, before, after, after - before))
    figures = ["before", "after", "gain"]
    table = pd.DataFrame(rows, columns=["table", "held_out", "seed", *figures])
    for key in "table", "held_out", "seed":
        print(table.groupby(key)[figures].mean().round(3))
    print(table.groupby("table")[figures].mean().agg(["mean", "sem"]).round(3))


if __name__ == "__main__":
    for study in clouds, power, graphs, gain:
        if study.__name__ in sys.argv or len(sys.argv) == 1:
            study()
