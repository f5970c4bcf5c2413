"""The labelled tables on which the default clusters are judged, and the figures taken on them."""

import numpy as np
from sklearn.metrics.cluster import contingency_matrix

from tests import datasets


def names():
    return sorted(path.stem for path in datasets.folder().glob("clustering/*.npz"))


def load(name):
    """Give a table's rows, and its classes as numbers."""
    with np.load(datasets.folder() / "clustering" / f"{name}.npz") as table:
        return table["X"].astype(np.float64), np.unique(table["y"], return_inverse=True)[1]


def mean_f1(classes, labels):
    """Give the mean over the classes of the best cluster's F1. Noise is no cluster."""
    counts = contingency_matrix(classes, labels)
    scores = 2 * counts / (counts.sum(axis=1, keepdims=True) + counts.sum(axis=0))
    return scores[:, np.unique(labels) >= 0].max(axis=1, initial=0).mean()
