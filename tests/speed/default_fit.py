"""One default fit beside one fit of umap-learn and a clustering of it, with all cores on both sides.

`python -m tests.speed.default_fit 1000 5000 70000` takes that many Fashion-MNIST images in 50 principal
components. The peers need `igraph`, `fast_hdbscan`, `evoc` and `rinnd`.
"""

import pickle
import sys

import fast_hdbscan
import igraph
import numpy as np
from evoc import EVoC
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from umap import UMAP

from skdreval import ConsensusUMAPClusterer
from skdreval.metrics import neighbors_kept_score
from tests import datasets
from tests.speed.harness import seconds


def leiden(graph, resolution=1):
    """As scanpy's quickest flavour does: igraph's, for two iterations."""
    links = sparse.triu(graph).tocoo()
    network = igraph.Graph(graph.shape[0], np.transpose(links.coords))
    weights = links.data.astype(float)
    return network.community_leiden("modularity", weights, resolution=resolution, n_iterations=2).membership


def umap_and_leiden(X):
    reducer = UMAP().fit(X)
    return leiden(reducer.graph_), reducer


def fastest_umap_and_hdbscan(X):
    layout = UMAP(min_dist=0, compatibility_layout=False).fit_transform(X)
    return fast_hdbscan.HDBSCAN(min_cluster_size=round(len(X) ** 0.5)).fit_predict(layout), None


def evoc(X):
    return EVoC().fit_predict(X), None


def consensus(X):
    model = ConsensusUMAPClusterer(random_state=0).fit(X)
    return model.labels_, model


def timed(tool, X):
    results = []
    time = seconds(lambda: results.append(tool(X)), repeats=3 if len(X) <= 5000 else 1)
    return time, *results[-1]


def compare(X, classes):
    ours, labels, model = timed(consensus, X)
    print(f"{len(X):,} rows: {ours:.3g} s, index {adjusted_rand_score(classes, labels):.3f}")
    for tool in evoc, fastest_umap_and_hdbscan, umap_and_leiden:
        theirs, their_labels, reducer = timed(tool, X)
        index = adjusted_rand_score(classes, their_labels)
        print(f"  {tool.__name__}: {theirs:.3g} s, {theirs / ours:.2f}x, index {index:.3f}", flush=True)
    coarser = [adjusted_rand_score(classes, leiden(reducer.graph_, 0.5)) for _ in range(3)]
    print(f"  Leiden at 0.5, three seeds: index {np.mean(coarser):.3f}")
    other_seed = ConsensusUMAPClusterer(random_state=1).fit_predict(X)
    print(f"  Two of our seeds agree at {adjusted_rand_score(labels, other_seed):.3f}")
    print(f"  The pickle is {len(pickle.dumps(model)) / X.nbytes:.2f} times the data")
    layouts = model.embedding_, UMAP(min_dist=0, n_components=3).fit_transform(X)
    kept = [neighbors_kept_score(X, layout, random_state=0) for layout in layouts]
    print(f"  embedding_ keeps {kept[0] / kept[1]:.0%} as many neighbours as umap-learn's", flush=True)


if __name__ == "__main__":
    images, classes = datasets.fashion_mnist()
    sizes = [int(argument) for argument in sys.argv[1:]]
    for tool in consensus, evoc, fastest_umap_and_hdbscan, umap_and_leiden:
        for n in 500, 4200:  # So that each path is compiled.
            tool(images[-n:])
    for n in sizes:
        if n > 5000:
            consensus(images[-n:])
        compare(images[:n], classes[:n])
