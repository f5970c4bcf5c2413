"""Inputs past the limits, and large or awkward ones within them, each under a cap on memory and time."""

from subprocess import CalledProcessError

from tests.speed.harness import in_new_process

SETUP = """
resource.setrlimit(resource.RLIMIT_DATA, (4 * 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (180,) * 2)
import numpy as np
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering
from skdreval import ConsensusUMAPClusterer as Consensus, UMAPSearch, make_reducer
from skdreval.benchmark import saturn_protocol
from skdreval.metrics import evaluate
from tests.speed.harness import clustered
X, Y, y = clustered({n}, {d})
counts = sparse.random_array(({n}, 50_000), density=2e-4, format="csr", rng=0)
"""
WORK = """
try:
    {call}
except ValueError as error:
    print("Refused:", error)
"""
PAST_THE_LIMITS = [
    (250_000, 5, "evaluate(X, Y, 'trustworthiness', sample_size=None)"),
    (250_000, 5, "evaluate(X, Y, 'saturn', sample_size=None)"),
    (250_000, 5, "evaluate(X, Y, 'hdbscaness', sample_size=None)"),
    (25_000, 5, "evaluate(X, Y, 'spearman', sample_size=None)"),
    (25_000, 5, "Consensus(row_fraction=0.8, clusterer=AgglomerativeClustering(linkage='single')).fit(X)"),
    (25_000, 5, "Consensus(clusterer=AgglomerativeClustering()).fit(X)"),
    (25_000, 5, "make_reducer('isomap').fit(X)"),
    (250_000, 5, "saturn_protocol(X)"),
    (250_000, 5, "Consensus(n_neighbors=100_000).fit(X)"),
    (1000, 5, "Consensus(10**8).fit(X)"),
    (100, 200_000, "evaluate(X, Y, metric='mahalanobis')"),
]
WITHIN_THEM = [
    (1000, 20, "Consensus(1000).fit(X).settling()"),
    (1000, 200, "Consensus(32, n_components=50).fit(X)"),
    (1000, 20, "Consensus(8).fit(X).transform(np.tile(X + 1, (1000, 1)))"),
    (10_000, 50, "UMAPSearch({'n_neighbors': [10, 30], 'min_dist': [0, 0.5]}, refit=False).fit(X)"),
    (200_000, 5, "evaluate(counts, Y)"),
    (20_000, 5, "[evaluate(counts, Y, 'continuity', metric=m) for m in ('correlation', 'jaccard', 'manhattan')]"),
    (20_000, 5, "evaluate(X, Y, 'trustworthiness', n_neighbors=5000)"),
    (20_000, 3, "evaluate(X > 0, Y, ['trustworthiness', 'hdbscaness', 'saturn'])"),
    (50_000, 5, "evaluate(X, Y, ['silhouette', 'davies_bouldin'], np.arange(len(X)) // 2)"),
    (200, 200_000, "evaluate(X, Y)"),
]

for n, d, call in PAST_THE_LIMITS + WITHIN_THEM:
    try:
        time, peak, _ = in_new_process(SETUP.format(n=n, d=d), WORK.format(call=call))
        print(f"| {n:,} x {d:,}: {call} | {time:.2f} s | {peak:.0f} MB |", flush=True)
    except CalledProcessError:
        print(f"| {n:,} x {d:,}: {call} | HIT A CAP | |", flush=True)
