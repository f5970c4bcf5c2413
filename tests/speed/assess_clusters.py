"""`assess_clusters` against one default umap-learn fit, on one core.

`python -m tests.speed.assess_clusters [ROWS ...]`. Given numbers of rows, it prints our time and memory instead.
"""

import sys

from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from skdreval import assess_clusters
from tests import datasets
from tests.speed.harness import in_new_process, report, seconds

# Twenty groups in 50 columns, each cut in three. A group fills 8 dimensions, with a little noise in the others.
GROUPS = """
import numpy as np
rng = np.random.default_rng(0)
y = rng.integers(20, size={n})
X = rng.standard_normal(({n}, 50), "float32")
X *= 0.2
for group in range(20):
    X[y == group] += rng.normal(size=((y == group).sum(), 8)) @ rng.normal(0, 0.3, (8, 50)) + rng.normal(size=50)
"""
SETUP = f"""{GROUPS}
from skdreval import assess_clusters
labels = 3 * y + np.argmax(X[:, :3] - np.array([X[y == group, :3].mean(axis=0) for group in range(20)])[y], axis=1)
assess_clusters(X[:30_000], labels[:30_000])
"""
WORK = """
print(len(set(assess_clusters(X, labels).merged_labels)), "clusters after merging, for 20 groups")
"""


def against_umap_learn(X):
    from umap import UMAP

    labels = KMeans(20, random_state=0).fit_predict(X)
    with threadpool_limits(1):
        UMAP(n_jobs=1, n_epochs=11).fit(X[:4200])  # Enough rows to compile its approximate search.
        theirs = seconds(lambda: UMAP(n_jobs=1).fit(X), 1)
        report(f"20 clusters, {len(X):,} rows", seconds(lambda: assess_clusters(X, labels)), theirs)


if __name__ == "__main__":
    for n in map(int, sys.argv[1:]):
        elapsed, peak, before = in_new_process(SETUP.format(n=n), WORK)
        print(f"{n:,} rows: {elapsed:.1f} s; {peak:,.0f} MB at the peak, {before:,.0f} MB before", flush=True)
    if not sys.argv[1:]:
        against_umap_learn(datasets.fashion_mnist()[0][:10_000])
