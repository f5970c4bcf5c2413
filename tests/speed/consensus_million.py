"""One default fit of very large data, in a process of its own, for its time and peak memory.

Name the jobs, as in `python -m tests.speed.consensus_million dense peer`. `dense` takes a million blends of
similar Fashion-MNIST images in 50 principal components, and `peer` fits umap-learn at its fastest and
fast_hdbscan to them. `clumps` takes 14 noisy copies of each image, which is the hardest case. `sparse` takes
counts in 30,000 columns.
"""

import sys

from tests.speed.harness import in_new_process

DENSE = """
from tests import datasets
from tests.speed.harness import blended
X = blended(datasets.fashion_mnist()[0], {n})
"""
CLUMPS = """
from tests import datasets
from tests.speed.neighbors import enlarged
X = enlarged(datasets.fashion_mnist()[0], {n})
"""
SPARSE = """
from sklearn.metrics import adjusted_rand_score
from tests.speed.counts import sparse_counts
X, groups = sparse_counts({n}, 30_000)
"""
OURS = """
from skdreval import ConsensusUMAPClusterer
model = ConsensusUMAPClusterer(16, metric={metric!r}, random_state=0)
model.fit(X[:5000])
model.n_runs = None
"""
PEER = """
from tests.speed.default_fit import fastest_umap_and_hdbscan
fastest_umap_and_hdbscan(X[:5000])
"""
# Python sees Ctrl-C when it sees any other signal.
WITH_TICKS = """
import signal, numpy as np
ticks = []
signal.signal(signal.SIGALRM, lambda *_: ticks.append(time.perf_counter()))
signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
model.fit(X)
signal.setitimer(signal.ITIMER_REAL, 0)
print(f"{model.n_clusters_} clusters; Ctrl-C would wait at most {np.diff(ticks).max():.1f} s")
"""
INDEX = "print(f'index {adjusted_rand_score(groups, model.fit_predict(X)):.3f}')"
JOBS = {
    "dense": (DENSE + OURS, "euclidean", WITH_TICKS, [1_000_000]),
    "clumps": (CLUMPS + OURS, "euclidean", WITH_TICKS, [1_000_000]),
    "peer": (DENSE + PEER, None, "fastest_umap_and_hdbscan(X)", [1_000_000]),
    "sparse": (SPARSE + OURS, "cosine", INDEX, [25_000, 50_000, 100_000]),
}

for job in sys.argv[1:]:
    setup, metric, work, sizes = JOBS[job]
    for n in sizes:
        time, peak, _ = in_new_process(setup.format(n=n, metric=metric), work)
        print(f"| {job}, {n:,} rows | {time:.1f} s | {peak:.0f} MB |", flush=True)
