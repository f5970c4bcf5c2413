"""The whole comparison on l1000_doses against a plain loop with the paper's settings, on one core each."""

import time

import hdbscan
import kmedoids
import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn import cluster, metrics
from sklearn.preprocessing import minmax_scale
from threadpoolctl import threadpool_limits

from skdreval import make_reducer
from skdreval._reducers.methods import METHODS
from skdreval.benchmark import compare_reducers, list_methods
from tests import datasets, nimfa_oracle
from tests.speed.harness import report, seconds

X, y = datasets.load("l1000_doses")[0], datasets.table("l1000_doses").drug.to_numpy()
SCALED = minmax_scale(X).clip(0)
PAPER = {"spca": {"method": "lars"}, "tsvd": {"n_iter": 1000}, "tsne": {"init": "pca"}}
NIMFA = nimfa_oracle.CLASSES | {"nmf_lee": "Nmf"}


def library_fit(name, **settings):
    method = METHODS[name]
    model = method.load()(**{method.dimension: 2} | dict(method.settings) | settings)
    return model.fit_transform(SCALED if method.non_negative else X)


def plain(name):
    if name in NIMFA:
        start = {"nmf_lee": "nndsvd", "nsnmf": "nndsvd", "psmf": None}.get(name, "random_vcol")
        basis = getattr(nimfa_oracle.nimfa, NIMFA[name])(SCALED, rank=2, seed=start, max_iter=1000)().basis()
        Y = np.asarray(basis.todense() if hasattr(basis, "todense") else basis)
    else:
        Y = library_fit(name, **PAPER.get(name, {}))
    spearmanr(pdist(X), pdist(Y))
    for score in metrics.silhouette_score, metrics.davies_bouldin_score, metrics.calinski_harabasz_score:
        score(Y, y)
    k = len(set(y))
    for model in (
        *(cluster.AgglomerativeClustering(k), cluster.KMeans(k), kmedoids.KMedoids(k, metric="euclidean")),
        *(hdbscan.HDBSCAN(5), cluster.AffinityPropagation()),
    ):
        labels = model.fit_predict(Y)
        metrics.adjusted_rand_score(y, labels), metrics.normalized_mutual_info_score(y, labels)


with threadpool_limits(1):
    start = time.perf_counter()
    result = compare_reducers(X, y, verbose=0)
    ours = time.perf_counter() - start
    print(result.costs().seconds.tail(4).round(2).to_dict(), set(result.results.status))
    times = {name: seconds(lambda name=name: plain(name), 1) for name in list_methods(installed=True)}
    report(f"{len(times)} methods, first call in the process", ours, sum(times.values()))
    print({name: round(value, 1) for name, value in times.items() if value > 2})
    for name in "pca", "fa", "kpca_rbf", "isomap", "spectral", "tsne", "umap", "pacmap", "trimap", "phate":
        repeats = 50 if times[name] < 0.5 else 4
        ours = seconds(lambda name=name: make_reducer(name, random_state=0).fit_transform(X), repeats)
        theirs = seconds(lambda name=name: library_fit(name), repeats)
        print(f"| make_reducer({name!r}) | {theirs:.3f} s | {ours - theirs:+.4f} s | {ours / theirs - 1:+.0%} |")
