"""Each feature on data of many shapes, beside its fastest peer, on one core.

A peer that needs a rows x rows matrix is left out where that would not fit; loops of umap-learn are timed
on one fit and multiplied. Arguments choose shapes by their position in SHAPES.
"""

import sys

import hdbscan
import numpy as np
from saturnscore.Saturn_coefficient import SaturnCoefficient
from scipy import sparse
from sklearn.cluster import HDBSCAN
from sklearn.manifold import trustworthiness
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_limits
from umap import UMAP
from zadu import ZADU

from skdreval import ConsensusUMAPClusterer, SaturnScorer, UMAPSearch
from skdreval._base.checks import dense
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


def measures(X, Y, y):
    n, full = X.shape[0], dense(X)

    def zadu(alias, **params):
        return lambda: ZADU([{"id": alias, "params": params}], full).measure(Y, y)

    def ours(*names, **options):
        return lambda: evaluate(X, Y, names, y, **options)

    def saturnscore():
        return SaturnCoefficient(full, Y)

    def both_ways():
        return trustworthiness(X, Y, n_neighbors=10), trustworthiness(Y, X, n_neighbors=10)

    def clusterings(kind, **options):
        return lambda: [kind(min_cluster_size=10, **options).fit(Z) for Z in (full, Y)]

    small, medium = n <= 5000, n <= 20_000
    yield "saturn_score", ours("saturn"), [saturnscore] * small
    yield "SaturnScorer", lambda: SaturnScorer()(FunctionTransformer(lambda _: Y), X), [saturnscore] * small
    rivals = [
        clusterings(hdbscan.HDBSCAN, approx_min_span_tree=False, core_dist_n_jobs=1),
        *[clusterings(HDBSCAN)] * small,
    ]
    yield "hdbscaness, one size", ours("hdbscaness", min_cluster_size=10), rivals * medium
    yield (
        "trustworthiness + continuity",
        ours("trustworthiness", "continuity", n_neighbors=10),
        [zadu("tnc", k=10), both_ways] * small,
    )
    yield "spearman", ours("spearman"), [zadu("srho")] * small
    yield "pearson", ours("pearson"), [zadu("pr")] * medium
    yield "neighborhood_hit", ours("neighborhood_hit", n_neighbors=10), [zadu("nh", k=10)] * medium


def layouts(X, label):
    n, repeats = X.shape[0], 2 if X.shape[0] <= 1000 else 1
    k, n_runs = min(30, n // 2), 100 if n <= 1000 else 32
    for space in ["euclidean", "haversine", "hyperboloid"][: 3 if n <= 1000 and X.shape[1] <= 50 else 1]:
        settings = {"n_neighbors": k, "n_components": 2, "output_metric": space, "min_dist": 0}
        model, peer = (
            ConsensusUMAPClusterer(n_runs, **settings),
            UMAP(**settings, compatibility_layout=False, n_jobs=1),
        )
        model.fit(X[:100])
        ours, whole = seconds(lambda m=model: m.fit(X), repeats), seconds(lambda p=peer: p.fit(X), repeats)
        graph = seconds(lambda p=peer: UMAP(**p.get_params() | {"transform_mode": "graph"}).fit(X), repeats)
        one = whole - graph + seconds(lambda p=peer: hdbscan.HDBSCAN(15, core_dist_n_jobs=1).fit(p.embedding_), 1)
        report(f"consensus of {n_runs}, {space}, {label}", ours, graph + n_runs * one)
        if space == "euclidean":
            new = X[:500] * 1.01
            report(
                f"transform, {label}",
                seconds(lambda m=model, z=new: m.transform(z)),
                seconds(lambda p=peer, z=new: p.transform(z), 2),
            )
            if n <= 20_000:
                search = UMAPSearch(
                    {"n_neighbors": [k], "min_dist": [0, 0.1, 0.5, 0.9]}, scoring="trustworthiness", refit=False
                )
                score = seconds(lambda p=peer: evaluate(X, p.embedding_, "trustworthiness"), 1)
                report(
                    f"UMAPSearch 4 x 8, {label}",
                    seconds(lambda s=search: s.fit(X), repeats),
                    graph + 32 * (whole - graph + score),
                )


with threadpool_limits(1):
    for n, d, form in [SHAPES[int(i)] for i in sys.argv[1:]] or SHAPES:
        X, Y, y = clustered(n, d, seed=7)
        X = sparse.csr_matrix(np.where(X > 14, X, 0)) if form == "sparse" else X.astype(form)
        label, repeats = f"{n:,} x {d:,} {form}", 7 if n * d <= 50_000 else 2 if n <= 1000 else 1
        for name, work, rivals in measures(X, Y, y):
            if rivals:
                report(
                    f"{name}, {label}",
                    seconds(work, repeats),
                    min(seconds(rival, min(repeats, 3) if d < 5000 else 1) for rival in rivals),
                )
            else:
                print(f"| {name}, {label} | {seconds(work, 1):.3g} s | | |", flush=True)
        layouts(X, label)
