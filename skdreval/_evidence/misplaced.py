"""The remoteness of every row, by the rule of `metrics/_misplaced.py`.

Exact ranks are quadratic. On large data, neighbours are searched for and ranked among a fixed sample of the rows.
"""

from typing import NamedTuple, cast

import numpy as np
from scipy import spatial

from skdreval._distances.approximate import approximation_pays
from skdreval._distances.dense import PointSpace
from skdreval._distances.space import Space
from skdreval._distances.sparse import SparseSpace
from skdreval._runtime.blocks import row_blocks
from skdreval._runtime.threads import map_threads, thread_count
from skdreval._umap.graph import find_neighbors
from skdreval.metrics._catalog import ROW_SIZES
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._misplaced import Rule, block_remoteness
from skdreval.metrics._rows import scan

_REFERENCE_ROWS = 2000  # A remoteness of 0.1 then has a standard error of 0.007.
_MOST_TREE_DIMENSIONS = 6
_JITTER = 1e-9  # Of a coordinate's usual size.
_CURVED_CANDIDATES = 3  # For each neighbour.


def remoteness_of_rows(comparison: Comparison, rule: Rule) -> np.ndarray:
    """Give (rows, 2): how remote the shown neighbours are in the data, and the real ones in the embedding."""
    n = comparison.n
    if not comparison.embedded.is_varied:
        return np.tile([1.0, 0.0], (n, 1))
    if n > ROW_SIZES.exact_by_default and _has_quick_search(comparison.original, rule.n_neighbors):
        return estimated_remoteness(comparison, rule)
    if n > ROW_SIZES.limit:
        raise ValueError(
            f"{n:,} rows are too many: the limit is {ROW_SIZES.limit:,} under this metric, as all pairs must be "
            "compared. Use the Euclidean, cosine or correlation distance, or assess a sample of the rows."
        )
    return np.vstack(scan(comparison, np.arange(n), lambda block: block_remoteness(block, rule), reads_data=True))


def _has_quick_search(space: Space, k: int) -> bool:
    return isinstance(space, PointSpace) or approximation_pays(space, k + 1)


def estimated_remoteness(comparison: Comparison, rule: Rule) -> np.ndarray:
    """Estimate it for dense or sparse rows, in about the time that finding their neighbours takes."""
    k = rule.n_neighbors
    original = cast(PointSpace | SparseSpace, comparison.original)
    embedded = cast(PointSpace, comparison.embedded)
    real = find_neighbors(original, k + 1).indices[:, 1:]
    shown = _embedded_neighbors(embedded, k, comparison.seed)
    sample = comparison.shuffled_rows()[:_REFERENCE_ROWS]
    in_data = _estimate_ranks(original, sample, real, shown, rule.n_needed)
    in_embedding = _estimate_ranks(embedded, sample, shown, real, rule.n_needed)
    false = rule.remoteness(in_data.deciding, in_data.is_kept)
    torn = rule.remoteness(in_embedding.deciding, in_embedding.is_kept, in_data.n_own)
    return np.column_stack([false, torn])


class _Ranks(NamedTuple):
    deciding: np.ndarray  # The rank here of the deciding neighbour from the other space.
    is_kept: np.ndarray  # Whether that is a neighbour here too.
    n_own: np.ndarray  # The row's neighbours here, with all that tie with them.


def _estimate_ranks(
    space: PointSpace | SparseSpace, sample: np.ndarray, own: np.ndarray, guests: np.ndarray, nth: int
) -> _Ranks:
    """Rank each row's `nth` nearest of its `guests`, and the last of its `own` neighbours, among the sample."""
    radii = _listed_distances(space, own).max(axis=1, keepdims=True)
    deciding = np.sort(_listed_distances(space, guests), axis=1)[:, [nth - 1]]
    reference = space.take(sample)

    def count(rows: np.ndarray) -> np.ndarray:
        distances = reference.to_distances(reference.keys_from(space.data[rows]))
        masks = (distances < deciding[rows], distances <= deciding[rows], distances <= radii[rows])
        return np.array([mask.sum(axis=1, dtype=np.uint16) for mask in masks])

    counts = np.hstack(map_threads(count, row_blocks(np.arange(space.n), len(sample))))
    nearer, as_near, n_own = counts / len(sample) * (space.n - 1)
    return _Ranks((nearer + as_near) / 2, (deciding <= radii).ravel(), n_own)


def _listed_distances(space: PointSpace | SparseSpace, lists: np.ndarray) -> np.ndarray:
    if space.geometry.curved:
        points = space.data.astype(np.float64)
        return np.column_stack([space.geometry.distance(points, points[others]) for others in lists.T])
    return space.to_distances(space.listed_keys(np.ascontiguousarray(lists), np.arange(space.n)))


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
