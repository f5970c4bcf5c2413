"""The measures against ZADU's faster backend (Torch, where it is installed), and HDBSCANess against hdbscan."""

import sys
from importlib.util import find_spec

import hdbscan
import numpy as np
from sklearn.decomposition import PCA
from zadu import ZADU, ExecutionConfig

from skdreval.metrics import evaluate, hdbscaness_score
from skdreval.metrics._options import PAPER_SIZES
from tests import datasets
from tests.speed.harness import clustered, report, seconds

BACKENDS = {"default": None} | (
    {"Torch": ExecutionConfig("torch", "cpu", "float32")} if find_spec("torch") else {}
)
SHARED = {
    "trustworthiness continuity": ("tnc", {"k": 20}),
    "mrre_false mrre_missing": ("mrre", {"k": 20}),
    "lcmc": ("lcmc", {"k": 20}),
    "neighborhood_hit": ("nh", {"k": 20}),
    "pearson": ("pr", {}),
    "spearman": ("srho", {}),
    "scale_normalized_stress": ("sn_stress", {}),
    "silhouette": ("ivm", {"measure": "silhouette"}),
}


def against_zadu(n, names, alias, params):
    X, Y, y = clustered(n, 50)
    ours = seconds(lambda: evaluate(X, Y, names.split(), y, n_neighbors=20))
    spec, repeats = [{"id": alias, "params": params}], 3 if n < 5000 else 1
    times = {
        key: seconds(lambda c=c: ZADU(spec, X, execution=c).measure(Y, y), repeats) for key, c in BACKENDS.items()
    }
    for backend in times if alias == "tnc" else [min(times, key=times.get)]:
        report(f"{names}, {n:,} x 50, against {backend}", ours, times[backend])


def against_hdbscan():
    X = PCA(50, random_state=0).fit_transform(datasets.load("cord_blood_cells")[0])
    embeddings = [X[:, :2] + np.random.default_rng(seed).normal(0, 0.3, (len(X), 2)) for seed in range(42)]

    def plain(data):
        return seconds(
            lambda: [hdbscan.HDBSCAN(m, m - 1, approx_min_span_tree=False).fit(data) for m in PAPER_SIZES], 1
        )

    ours = seconds(lambda: [hdbscaness_score(X, Y) for Y in embeddings], 2)
    on_data, on_embedding = plain(X), np.mean([plain(Y) for Y in embeddings[:4]])
    report("HDBSCANess, 42 embeddings of 8,617 x 50, against plain calls", ours, 42 * (on_data + on_embedding))
    report("The same, if those cluster the data only once", ours, on_data + 42 * on_embedding)


if __name__ == "__main__":
    chosen = sys.argv[1:] or [*SHARED, "hdbscaness"]
    for n in 2000, 10_000:
        for names in filter(chosen.__contains__, SHARED):
            against_zadu(n, names, *SHARED[names])
    if "hdbscaness" in chosen:
        against_hdbscan()
