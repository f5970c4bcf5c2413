"""A large result that costs no fit, for the tests and the timing script."""

import numpy as np
from sklearn.datasets import make_blobs

from skdreval import ClusterAssessment


def large_assessment(n_rows, n_clusters=40):
    """Give a made-up assessment of blobs, their picture, and hover text of a dozen words for each row."""
    points, labels = make_blobs(n_rows, centers=n_clusters, center_box=(-40, 40), random_state=0)
    names = list(range(n_clusters))
    clusters = {
        "cluster": names,
        "size": np.bincount(labels).tolist(),
        "nearest_cluster": [None] * n_clusters,
        "verdict": ["gap"] * n_clusters,
        "p_value": [0.0] * n_clusters,
        "merged_into": names,
    }
    pairs = {name: [] for name in ("first", "second", "verdict", "p_value", "depth", "separation", "reason")}
    return ClusterAssessment(pairs, clusters, labels, labels), points, {"text": sentences(n_rows)}


def sentences(n_rows):
    rng = np.random.default_rng(0)
    words = np.array([rng.bytes(3).hex() for _ in range(5000)], object)
    return [" ".join(row) for row in rng.choice(words, (n_rows, 12))]
