"""The consensus paper's whole sweep (4 clusterers x 3 spaces x 19 sizes x 100 runs) on tcga_brca, with two jobs.

The plain loop embeds with default umap-learn and then clusters. It is timed on one run at three sizes in each
space, and is credited with a perfect use of two cores.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.base import clone
from threadpoolctl import threadpool_limits
from umap import UMAP

from tests import datasets, oracles
from tests.speed.harness import report, seconds

sys.path.insert(0, str(Path(__file__).parents[2] / "examples"))
from consensus_study import SPACES, clusterers, sweep

X, y = datasets.load("tcga_brca")


def plain_run(space, k):
    """Give the seconds of one layout, and of its four clusterings."""
    model = UMAP(k, min_dist=0, n_components=3 if space == "euclidean" else 2, output_metric=space, n_jobs=1)
    clone(model).fit(X[:200])

    def cluster():
        data = model.embedding_ if space == "euclidean" else oracles.geodesics(model.embedding_, space)
        for clusterer in clusterers(space, 30, 4, tune=False):
            clusterer.set_params(**{} if space == "euclidean" else {"metric": "precomputed"}).fit(data)

    return seconds(lambda: model.fit(X), 1), seconds(cluster, 1)


with threadpool_limits(1):
    layout, clustering = (
        np.mean([plain_run(space, k) for space in SPACES for k in (20, 55, 90)], axis=0) * 5700 / 2
    )
with tempfile.TemporaryDirectory() as folder:
    ours = seconds(lambda: sweep(X, y, list(range(10, 101, 5)), 100, folder, 2, tune=False), 1)
report("The sweep, against a loop over all four factors", ours, 4 * layout + clustering)
report("The same, if the loop reuses each layout for the four clusterers", ours, layout + clustering)
