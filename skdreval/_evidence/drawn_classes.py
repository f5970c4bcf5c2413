"""Which classes an embedding tears apart, or lays on top of others, where the data do not.

The same rows are compared in both spaces: about equally many of each class, so that a rare class has its say.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skdreval._distances.neighbors import nearest_rows
from skdreval._distances.space import Space
from skdreval.metrics._comparison import Comparison

FEWEST_ROWS = 12  # Two pieces, each with a row and its neighbours.
MOST_CLASSES = 500
_SAMPLED_ROWS = 2500
_ROWS_OF_A_CLASS = (40, 300)
_NEIGHBORS = (5, 10)
_LEAST_ADDED_MIXING = 0.2
_SMALLEST_PIECE = 0.1  # Of its class.
_LEAST_CROSSING = 0.05  # The share of a piece's real neighbours that lie in other pieces.


class DrawnClass(NamedTuple):
    """The defaults are those of a class that is not judged."""

    n_pieces: int = 0
    torn_apart: bool = False
    mixing_in_data: float = np.nan
    mixing_in_embedding: float = np.nan
    overlaid_with: int = -1


def judge_classes(comparison: Comparison) -> list[DrawnClass]:
    """Judge each class that has `FEWEST_ROWS` and is among the `MOST_CLASSES` largest."""
    found = [DrawnClass()] * (comparison.labels.max() + 1)
    sample = comparison.take(_balanced_rows(comparison))
    labels = sample.labels
    judged = np.flatnonzero(np.bincount(labels) >= FEWEST_ROWS)
    if not len(judged):
        return found
    real = labels[_neighbors(sample.original, _NEIGHBORS[1])]
    shown = labels[_neighbors(sample.embedded, _NEIGHBORS[1])]
    for label in judged:
        rows = np.flatnonzero(labels == label)
        k = int(np.clip(len(rows) // 5, *_NEIGHBORS))
        n_pieces, torn_apart = _tearing(sample.take(rows), k)
        found[label] = DrawnClass(n_pieces, torn_apart, *_mixing(int(label), real[rows, :k], shown[rows, :k]))
    return found


def _balanced_rows(comparison: Comparison) -> np.ndarray:
    shuffled = comparison.shuffled_rows()
    labels = comparison.labels[shuffled]
    largest = np.argsort(-np.bincount(labels[labels >= 0]), kind="stable")[:MOST_CLASSES]
    n_each = np.clip(_SAMPLED_ROWS // len(largest), *_ROWS_OF_A_CLASS)
    return np.sort(np.concatenate([shuffled[labels == label][:n_each] for label in largest]))


def _neighbors(space: Space, k: int) -> np.ndarray:
    return nearest_rows(space, k + 1).indices[:, 1:]


def _mixing(label: int, real: np.ndarray, shown: np.ndarray) -> tuple[float, float, int]:
    """From its neighbours' classes, give a class's share of strangers in each space, and the chief intruder."""
    in_data = (real != label).mean(axis=1)
    in_embedding = (shown != label).mean(axis=1)
    added = in_embedding - in_data
    error = added.std(ddof=1) / np.sqrt(len(added))
    intruder = -1
    if added.mean() >= max(_LEAST_ADDED_MIXING, in_data.mean(), 2 * error):
        n_classes = max(real.max(), shown.max()) + 1
        gains = np.bincount(shown.ravel(), minlength=n_classes) - np.bincount(real.ravel(), minlength=n_classes)
        intruder = int(gains.argmax())
    return in_data.mean(), in_embedding.mean(), intruder


def _tearing(one_class: Comparison, k: int) -> tuple[int, bool]:
    """Count the pieces in which a class is drawn, and say whether the data join any of them."""
    pieces = _islands(_neighbors(one_class.embedded, k))
    if len(pieces) < 2:
        return 1, False
    real = _neighbors(one_class.original, k)
    in_any = np.any(pieces, axis=0)
    crossing = max((in_any & ~piece)[real[piece]].mean() for piece in pieces)
    return len(pieces), bool(crossing >= _LEAST_CROSSING)


def _islands(neighbors: np.ndarray) -> list[np.ndarray]:
    """Give masks of the large sets of rows that have no neighbour outside. A stray row joins no two."""
    n, k = neighbors.shape
    links = sparse.csr_array((np.ones(n * k), neighbors.ravel(), np.arange(0, n * k + 1, k)), (n, n))
    component_of = connected_components(links, connection="strong")[1]
    looks_out = (component_of[neighbors] != component_of[:, None]).any(axis=1)
    large = np.flatnonzero(np.bincount(component_of) >= _SMALLEST_PIECE * n)
    return [component_of == component for component in np.setdiff1d(large, component_of[looks_out])]
