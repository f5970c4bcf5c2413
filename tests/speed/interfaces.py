"""Each feature on data of many shapes, beside its fastest peer, on one core.

A peer that needs a rows x rows matrix is left out where that would not fit, and so is an exact one where
ours samples. Loops of umap-learn are timed on one fit and multiplied. Arguments choose from SHAPES by position.
"""

import sys

import hdbscan
import numpy as np
from saturnscore.Saturn_coefficient import SaturnCoefficient
from scipy import sparse
from sklearn.cluster import HDBSCAN
from sklearn.manifold import trustworthiness
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_limits
from umap import UMAP
from zadu import ZADU

from skdreval import ConsensusUMAPClusterer, EmbeddingScorer, SaturnScorer, UMAPSearch
from skdreval._validation.data import dense
from skdreval.metrics import evaluate
from tests.speed.harness import clustered, report, seconds

SHAPES = [
    (50, 5, "float64"),
    (1000, 50, "float32"),
    (1000, 20_000, "float32"),
    (1000, 5000, "sparse"),
    (20_000, 10, "float64"),
    (200_000, 20, "float32"),
]
GEOMETRIES = ["euclidean", "haversine", "hyperboloid"]


def measures(X, Y, y):
    """Give each job's name, our call and the peers' calls."""
    n, full, reducer = X.shape[0], dense(X), FunctionTransformer(lambda _: Y)
    small, medium = n <= 5000, n <= 20_000

    def zadu(alias, **params):
        return lambda: ZADU([{"id": alias, "params": params}], full).measure(Y, y)

    def ours(*names, **options):
        return lambda: evaluate(X, Y, names, y, **options)

    def clusterings(kind, **options):
        return lambda: [kind(min_cluster_size=10, **options).fit(Z) for Z in (full, Y)]

    saturn = [lambda: SaturnCoefficient(full, Y)] * small
    exact_hdbscan = clusterings(hdbscan.HDBSCAN, approx_min_span_tree=False, core_dist_n_jobs=1)
    both_ways = [lambda: [trustworthiness(A, B, n_neighbors=10) for A, B in ((X, Y), (Y, X))]] * small
    scorer = EmbeddingScorer("trustworthiness", n_neighbors=10)
    yield "saturn_score", ours("saturn"), saturn
    yield "SaturnScorer", lambda: SaturnScorer()(reducer, X), saturn
    yield (
        "hdbscaness, one size",
        ours("hdbscaness", min_cluster_size=10),
        [exact_hdbscan] * medium + [clusterings(HDBSCAN)] * small,
    )
    yield (
        "trustworthiness + continuity",
        ours("trustworthiness", "continuity", n_neighbors=10),
        [zadu("tnc", k=10)] * medium + both_ways,
    )
    yield (
        "trustworthiness scorer",
        lambda: scorer(reducer, X),
        [lambda: trustworthiness(X, Y, n_neighbors=10)] * medium,
    )
    yield "spearman", ours("spearman"), [zadu("srho")] * small
    yield "pearson", ours("pearson"), [zadu("pr")] * medium
    yield "stress", ours("scale_normalized_stress"), [zadu("sn_stress")] * medium
    yield "neighborhood_hit", ours("neighborhood_hit", n_neighbors=10), [zadu("nh", k=10)] * medium
    yield "silhouette", ours("silhouette"), [lambda: silhouette_score(Y, y)] * medium
    for geometry in GEOMETRIES[1:]:  # No peer measures in these.
        yield (
            f"saturn + trustworthiness, {geometry}",
            ours("saturn", "trustworthiness", output_metric=geometry),
            [],
        )


def layouts(X, geometry, label):
    n, repeats = X.shape[0], 2 if X.shape[0] <= 1000 else 1
    k, n_runs = min(30, n // 2), 100 if n <= 1000 else 32
    settings = {"n_neighbors": k, "n_components": 2, "output_metric": geometry, "min_dist": 0}
    model, peer = (
        ConsensusUMAPClusterer(n_runs, clusterer=hdbscan.HDBSCAN(max(round(n**0.5), 15)), **settings),
        UMAP(**settings, compatibility_layout=False, n_jobs=1),
    )
    model.fit(X[:500])
    if n > 1000:  # From 4,096 rows umap-learn compiles other code.
        UMAP(**peer.get_params() | {"n_epochs": 1}).fit(X[:4100]).transform(X[:10])
    ours, whole = seconds(lambda: model.fit(X), repeats), seconds(lambda: peer.fit(X), repeats)
    graph = seconds(lambda: UMAP(**peer.get_params() | {"transform_mode": "graph"}).fit(X), repeats)
    clusterer = hdbscan.HDBSCAN(max(round(n**0.5), 15), core_dist_n_jobs=1)
    one = whole - graph + seconds(lambda: clusterer.fit(peer.embedding_), repeats)
    report(f"consensus of {n_runs}, {geometry}, {label}", ours, graph + n_runs * one)
    if geometry != "euclidean":
        return
    new = X[:500] * 1.01
    report(f"transform, {label}", seconds(lambda: model.transform(new)), seconds(lambda: peer.transform(new), 2))
    if n <= 20_000:
        grid = {"n_neighbors": [k], "min_dist": [0, 0.1, 0.5, 0.9]}
        search = seconds(lambda: UMAPSearch(grid, scoring="trustworthiness", refit=False).fit(X), repeats)
        score = seconds(lambda: evaluate(X, peer.embedding_, "trustworthiness"), 1)
        report(f"UMAPSearch 4 x 8, {label}", search, graph + 32 * (whole - graph + score))


with threadpool_limits(1):
    for n, d, form in [SHAPES[int(i)] for i in sys.argv[1:]] or SHAPES:
        X, Y, y = clustered(n, d, seed=7)
        X = sparse.csr_matrix(np.where(X > 14, X, 0)) if form == "sparse" else X.astype(form)
        label, repeats = (
            f"{n:,} x {d:,} {form}",
            200 if n == 50 else 7 if n * d <= 50_000 else 2 if n <= 1000 else 1,
        )
        for name, work, rivals in measures(X, Y, y):
            time, tries = seconds(work, max(repeats, 2 if rivals else 1)), repeats if d < 5000 else 1
            if rivals:
                report(f"{name}, {label}", time, min(seconds(rival, tries) for rival in rivals))
            else:
                print(f"| {name}, {label} | {time:.3g} s | | |", flush=True)
        for geometry in GEOMETRIES[: 3 if n <= 20_000 and d <= 50 else 1]:
            layouts(X, geometry, label)
