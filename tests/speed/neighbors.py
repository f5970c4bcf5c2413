"""The time and recall of 15 neighbours, beside other libraries.

`python -m tests.speed.neighbors fashion:70000 counts:100000 --peers rinnd faiss`; rinnd must be installed first.
"""

import argparse
import time

import numpy as np
from scipy import sparse

from skdreval._distances.inputs import data_space
from skdreval._distances.neighbors import nearest_rows
from skdreval._umap.graph import approximate_neighbors, find_neighbors, fuzzy_graph
from tests import datasets
from tests.quality import tables
from tests.speed.counts import sparse_counts
from tests.speed.harness import clustered

K = 15


def enlarged(X, n):
    """Give `n` rows: the first of `X`, or if it has too few, draws from them with 30% of each column's spread."""
    if n <= len(X):
        return X[:n].astype(np.float32)
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((n, X.shape[1]), np.float32)
    return X.astype(np.float32)[rng.integers(len(X), size=n)] + noise * (0.3 * X.std(axis=0, dtype=np.float32))


def blended_texts(n):
    """Give blends of three embedded queries, two of one intent and one of any."""
    X, intents = tables.load("text_clinc150_minilm")
    by_intent = X[np.argsort(intents, kind="stable")].reshape(150, -1, X.shape[1])
    rng = np.random.default_rng(0)
    picked = rng.integers(150, size=(n, 2))[:, [0, 0, 1]]
    parts = by_intent.astype(np.float32)[picked, rng.integers(by_intent.shape[1], size=(n, 3))]
    return np.einsum("ij,ijk->ik", rng.dirichlet([2, 2, 2], n).astype(np.float32), parts)


DATA = {
    "fashion": (lambda n: enlarged(datasets.fashion_mnist()[0], n), "euclidean"),
    "blobs": (lambda n: clustered(n, 50)[0].astype(np.float32), "euclidean"),
    "texts": (blended_texts, "cosine"),
    "counts": (lambda n: sparse_counts(n, 30_000)[0], "cosine"),
}


def by_rinnd(X, metric):
    from rinnd import RINND

    return RINND(X, metric=metric, n_neighbors=K, random_state=0).neighbor_graph[0]


def by_pynndescent(X, metric):
    from pynndescent import NNDescent

    return NNDescent(X, metric=metric, n_neighbors=K, random_state=0, n_jobs=-1).neighbor_graph[0]


def by_faiss(X, metric):
    import faiss

    if metric == "cosine":
        X = X / np.linalg.norm(X, axis=1, keepdims=True)
    index = faiss.IndexHNSWFlat(X.shape[1], 16)
    index.add(X)
    return index.search(X, K)[1]


PEERS = {
    "exact": lambda X, metric: nearest_rows(data_space(X, metric), K).indices,
    "rinnd": by_rinnd,
    "pynndescent": by_pynndescent,
    "faiss": by_faiss,
}


def recall(space, indices):
    """Give the share of listed other rows that are as near as the true 14th, for 1,000 rows."""
    rows = np.random.default_rng(1).choice(space.n, 1000, replace=False)
    hits = 0
    for block in np.array_split(rows, 50):
        keys = space.keys(block)
        radii = np.partition(keys, K - 1, axis=1)[:, K - 1 : K]
        is_near = np.take_along_axis(keys, indices[block].astype(np.intp), axis=1) <= radii
        hits += (is_near & (indices[block] != block[:, None])).sum()
    return hits / (len(rows) * (K - 1))


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def compare(name, n, peers):
    make, metric = DATA[name]
    X = make(n)
    label = f"{name}, {n:,} x {X.shape[1]:,}"
    approximate_neighbors(data_space(X[:1000], metric), K)  # Compiling is not timed.
    space = data_space(X, metric)
    found, seconds = timed(find_neighbors, space, K)
    print(f"| {label} | skdreval | {seconds:.3g} s | {recall(space, found.indices):.3f} |", flush=True)
    print(f"| {label} | its graph | {timed(fuzzy_graph, found)[1]:.3g} s | |", flush=True)
    for peer in peers:
        if sparse.issparse(X) and peer in ("rinnd", "faiss"):
            continue
        PEERS[peer](X[:1000], metric)
        indices, seconds = timed(PEERS[peer], X, metric)
        print(f"| {label} | {peer} | {seconds:.3g} s | {recall(space, indices):.3f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "data", nargs="*", default=["fashion:70000", "blobs:70000", "texts:30000", "counts:100000"]
    )
    parser.add_argument("--peers", nargs="*", default=["pynndescent", "faiss"], choices=PEERS)
    options = parser.parse_args()
    for entry in options.data:
        name, n = entry.split(":")
        compare(name, int(n), options.peers)
