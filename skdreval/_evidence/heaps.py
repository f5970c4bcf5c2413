"""Clusters in data of few distinct rows, each many times over, as a few yes-or-no columns give.

Counted once, such rows show no density. It lies in their numbers of copies.
"""

import numpy as np
from scipy import special

from skdreval._distances.neighbors import Neighbors
from skdreval._distances.space import Space
from skdreval._evidence.coordinates import smallest_steps
from skdreval._evidence.gaps import SIGNIFICANCE
from skdreval._evidence.line import CHANCE_VALLEY
from skdreval._validation.data import dense

_MOST_SEPARATE_POINTS = 30  # More can show a density of their own.
_MOST_SEPARATE_ON_A_GRID = 4
_MOST_GRID_COLUMNS = 100
_LEAST_MEAN_COUNT = 2


def find_heaps(distinct: Space, neighbors: Neighbors, counts: np.ndarray, min_size: int) -> np.ndarray | None:
    """Label the distinct rows by their heaps, with -1 for strays; or give None if the copies show no two heaps."""
    if counts.mean() < _LEAST_MEAN_COUNT:
        return None
    adjacent = _adjacent_on_grid(distinct, neighbors)
    is_grid = adjacent.any(axis=1).mean() > 0.5
    is_heavy = counts >= min_size
    most_separate = _MOST_SEPARATE_ON_A_GRID if is_grid else _MOST_SEPARATE_POINTS
    if distinct.n <= most_separate and is_heavy.sum() >= max(distinct.n / 2, 2):
        return np.where(is_heavy, np.cumsum(is_heavy) - 1, -1)
    if not is_grid:
        return None
    peaks = _climb(neighbors.indices, adjacent, counts)
    is_heap = (np.bincount(peaks, counts, distinct.n) >= min_size) & _stands_out(counts, 0, distinct.n)
    if is_heap.sum() < 2:
        return None
    labels = np.where(is_heap, np.cumsum(is_heap) - 1, -1)[peaks]
    for nearest, distances in zip(neighbors.indices.T, neighbors.distances.T, strict=True):
        joins = (labels < 0) & np.isfinite(distances)
        labels[joins] = labels[nearest[joins]]
    return labels


def _adjacent_on_grid(distinct: Space, neighbors: Neighbors) -> np.ndarray:
    """Mark the neighbours that differ from their row in one column only, and there by its smallest step."""
    adjacent = np.zeros(neighbors.indices.shape, bool)
    if distinct.metric == "precomputed" or distinct.data.shape[1] > _MOST_GRID_COLUMNS:
        return adjacent
    rows = dense(distinct.data)
    steps = smallest_steps(rows)
    for place, others in enumerate(neighbors.indices.T):
        n_steps = (np.abs(rows - rows[others]) / steps).sum(axis=1)
        adjacent[:, place] = np.abs(n_steps - 1) < 0.5
    return adjacent


def _climb(indices: np.ndarray, adjacent: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Give each row's peak. Two peaks stay apart if the highest way between them is clearly below both."""
    heads, places = np.nonzero(adjacent)
    tails = indices[heads, places]
    lower = np.minimum(counts[heads], counts[tails])
    higher = np.maximum(counts[heads], counts[tails])
    peaks = np.arange(len(counts))

    def peak_of(row: int) -> int:
        while peaks[row] != row:
            peaks[row] = peaks[peaks[row]]
            row = peaks[row]
        return row

    for link in np.lexsort((-higher, -lower)):
        low, high = sorted([peak_of(heads[link]), peak_of(tails[link])], key=counts.__getitem__)
        if not _stands_out(counts[low], lower[link], len(counts)):
            peaks[low] = high
    return np.array([peak_of(row) for row in range(len(counts))])


def _stands_out(peaks: np.ndarray, valley: int, n_points: int) -> np.ndarray:
    return special.bdtr(valley, valley + peaks, CHANCE_VALLEY / (1 + CHANCE_VALLEY)) < SIGNIFICANCE / n_points
