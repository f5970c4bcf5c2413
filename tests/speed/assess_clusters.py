"""`assess_clusters` against one default umap-learn fit, on one core. With `large`, up to a million rows."""

import sys

from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from skdreval._assessment.clusters import assess_clusters
from tests import datasets
from tests.speed.harness import in_new_process, report, seconds

LARGE_SETUP = """
from skdreval._assessment.clusters import assess_clusters
from tests.speed.harness import clustered
X, _, y = clustered({n}, 50)
labels = 3 * y + X[:, :3].argmax(axis=1)
assess_clusters(X[:2000], labels[:2000])
"""


def against_umap():
    from umap import UMAP

    X = datasets.fashion_mnist()[0][:10_000]
    labels = KMeans(20, random_state=0).fit_predict(X)
    ours = seconds(lambda: assess_clusters(X, labels))
    UMAP(n_jobs=1, n_epochs=11).fit(X[:5000])
    report("20 clusters of Fashion-MNIST, 10,000 x 50", ours, seconds(lambda: UMAP(n_jobs=1).fit(X), 1))


def large():
    for n in 100_000, 1_000_000:
        time, peak, _ = in_new_process(LARGE_SETUP.format(n=n), "assess_clusters(X, labels)")
        print(f"| {n:,} x 50 | {time:.3g} s | {peak:,.0f} MB |", flush=True)


if __name__ == "__main__":
    if "large" in sys.argv:
        large()
    else:
        with threadpool_limits(1):
            against_umap()
