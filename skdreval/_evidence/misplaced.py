"""The remoteness of every row, by the rule of `metrics/_misplaced.py`.

Exact ranks are quadratic. On large data, neighbours are searched for and ranked among a fixed sample of the rows.
"""

from typing import cast

import numpy as np
from scipy import spatial

from skdreval._distances.dense import PointSpace
from skdreval._distances.kernels import round_keys
from skdreval._runtime.blocks import row_blocks
from skdreval._runtime.threads import map_threads, thread_count
from skdreval._umap.graph import find_neighbors
from skdreval.metrics._catalog import ROW_SIZES
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._misplaced import Rule, block_remoteness
from skdreval.metrics._rows import scan

_REFERENCE_ROWS = 2000  # A remoteness of 0.05 then has a standard error of 0.005.
_MOST_TREE_DIMENSIONS = 6
_JITTER = 1e-9  # Of a coordinate's usual size.
_CURVED_CANDIDATES = 3  # For each neighbour.


def remoteness_of_rows(comparison: Comparison, rule: Rule) -> np.ndarray:
    """Give (rows, 2): how remote the shown neighbours are in the data, and the real ones in the embedding."""
    n = comparison.n
    if not comparison.embedded.is_varied:
        return np.tile([1.0, 0.0], (n, 1))
    if n > ROW_SIZES.exact_by_default and isinstance(comparison.original, PointSpace):
        return estimated_remoteness(comparison, rule)
    if n > ROW_SIZES.limit:
        raise ValueError(
            f"{n:,} rows are too many: the limit is {ROW_SIZES.limit:,} unless X is dense and the metric is "
            "Euclidean, cosine or correlation. Reduce X first, for example with TruncatedSVD."
        )
    return np.vstack(scan(comparison, np.arange(n), lambda block: block_remoteness(block, rule), reads_data=True))


def estimated_remoteness(comparison: Comparison, rule: Rule) -> np.ndarray:
    """Estimate it for dense data, in near-linear time."""
    k = rule.n_neighbors
    real = find_neighbors(comparison.original, k + 1).indices[:, 1:]
    shown = _embedded_neighbors(cast(PointSpace, comparison.embedded), k, comparison.seed)
    sample = comparison.shuffled_rows()[:_REFERENCE_ROWS]
    data = _Ranker(cast(PointSpace, comparison.original), sample)
    embedding = _Ranker(cast(PointSpace, comparison.embedded), sample)

    def of_block(rows: np.ndarray) -> np.ndarray:
        ranks, is_kept, n_real = data.rank(rows, real[rows], shown[rows], rule.n_needed)
        false = rule.remoteness(ranks, is_kept)
        ranks, is_kept, _ = embedding.rank(rows, shown[rows], real[rows], rule.n_needed)
        return np.column_stack([false, rule.remoteness(ranks, is_kept, n_real)])

    return np.vstack(map_threads(of_block, row_blocks(np.arange(comparison.n), len(sample))))


class _Ranker:
    """Estimates ranks in a space from the distances to a sample of its rows."""

    def __init__(self, space: PointSpace, sample: np.ndarray) -> None:
        self.data = space.data
        self.sample = cast(PointSpace, space.take(sample))
        self.n_others = space.n - 1

    def rank(
        self, rows: np.ndarray, own: np.ndarray, guests: np.ndarray, nth: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give the rank of the `nth` nearest guest, whether it is as near as `own` neighbours, and their count.

        That count includes all the rows that tie with them.
        """
        radii = _listed_keys(self.sample, self.data, rows, own).max(axis=1)
        deciding = np.sort(_listed_keys(self.sample, self.data, rows, guests), axis=1)[:, nth - 1]
        keys = self.sample.keys_from(self.data[rows])
        ranks = (self._count(keys < deciding[:, None]) + self._count(keys <= deciding[:, None])) / 2
        return ranks, deciding <= radii, self._count(keys <= radii[:, None])

    def _count(self, is_counted: np.ndarray) -> np.ndarray:
        return is_counted.sum(axis=1, dtype=np.uint16) / self.sample.n * self.n_others


def _listed_keys(space: PointSpace, data: np.ndarray, rows: np.ndarray, lists: np.ndarray) -> np.ndarray:
    """Give the keys from `rows` of `data` to those in their `lists`, on the scale of `space`."""
    points, weights = space.points(data[rows])
    listed, listed_weights = space.points(data[lists.ravel()])
    gaps = listed.reshape(*lists.shape, -1) - points[:, None]
    keys = np.einsum("ijk,ijk->ij", gaps, gaps) * weights[:, None] * listed_weights.reshape(lists.shape)
    round_keys(keys.reshape(-1))
    return keys


def _embedded_neighbors(space: PointSpace, k: int, seed: int) -> np.ndarray:
    """Find each row's `k` nearest other rows. On the hyperboloid, they are the best of its nearest in the disc."""
    if space.data.shape[1] > _MOST_TREE_DIMENSIONS and not space.geometry.curved:
        return find_neighbors(space, k + 1).indices[:, 1:]
    points, weights = space.points(space.data)
    points -= np.median(points, axis=0)
    # Rows at one place would make the tree quadratic, and would be chosen by their order.
    size = np.median(np.abs(points)) or np.abs(points).max()
    points += np.random.default_rng(seed).normal(scale=_JITTER * size, size=points.shape)
    n_candidates = k
    if np.ptp(weights) > 0:
        n_candidates = min(_CURVED_CANDIDATES * k, space.n - 1)
    tree = spatial.KDTree(points)
    neighbors = np.empty((space.n, k), np.int32)
    for rows in row_blocks(tree.indices, n_candidates):  # In the tree's order, which keeps it in the cache.
        distances, candidates = tree.query(points[rows], range(2, n_candidates + 2), workers=thread_count())
        best = np.argsort(np.square(distances) * weights[candidates], axis=1)[:, :k]
        neighbors[rows] = np.take_along_axis(candidates, best, axis=1)
    return neighbors
