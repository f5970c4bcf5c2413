"""Measures from the distances of all pairs."""

import numpy as np

from skdreval._distances.space import Space, unit_scale
from skdreval._runtime.threads import map_threads
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._rows import EMBEDDED, ORIGINAL, Block, RowMeasure
from skdreval.metrics._sampling import Estimate, from_batches

_TRIPLETS_PER_ROW = 500


def correlation(moments: np.ndarray, name: str) -> np.ndarray:
    """Divide a covariance by two variances' root. An embedding with no variance gets -1, the worst."""
    shared, own, others = moments
    if np.ndim(own) == 0 and own <= 0:
        raise ValueError(f"{name} is undefined for X: all its rows are equally far from each other.")
    defined = (own > 0) & (others > 0)
    return np.where(defined, shared / np.sqrt(np.where(defined, own * others, 1)), -1.0)


def _moments(comparison: Comparison) -> tuple[RowMeasure, np.ndarray]:
    """Give each row's means of x, y, xy, xx and yy, for distances shifted so that variances do not cancel."""
    from skdreval.metrics._moments import row_sums

    first = np.array([0])
    firsts = [space.distances(first)[0, 1:] for space in (comparison.original, comparison.embedded)]
    scales = np.array([unit_scale(distances.max()) for distances in firsts])
    shifts = np.array([distances[len(distances) // 2] for distances in firsts]) * scales

    def compute(block: Block) -> np.ndarray:
        # Over all rows, counting each pair once and doubling it gives the same means.
        if block.all_rows_come:
            distances_in = block.earlier_distances
            weight = 2 / (comparison.n - 1)
        else:
            distances_in = block.distances
            weight = 1 / (comparison.n - 1)
        and_later = not block.all_rows_come
        return weight * row_sums(
            distances_in(ORIGINAL), distances_in(EMBEDDED), block.rows, and_later, scales, shifts
        )

    return RowMeasure(lambda block: block.once("moments", lambda: compute(block)), unbounded=True), shifts


def pearson(comparison: Comparison) -> RowMeasure:
    def combine(means: np.ndarray) -> np.ndarray:
        x, y, xy, xx, yy = means
        return correlation(np.array([xy - x * y, xx - x * x, yy - y * y]), "Pearson's correlation").clip(-1, 1)

    return _moments(comparison)[0]._replace(combine=combine)


def scale_normalized_stress(comparison: Comparison) -> RowMeasure:
    moments, (a, b) = _moments(comparison)

    def combine(means: np.ndarray) -> np.ndarray:
        x, y, xy, xx, yy = means
        raw = np.array([xy + a * y + b * x + a * b, xx + a * (2 * x + a), yy + b * (2 * y + b)])
        return np.sqrt(np.maximum(1 - correlation(raw, "Stress").clip(0) ** 2, 0))

    return moments._replace(combine=combine)


def triplet_accuracy(comparison: Comparison) -> RowMeasure:
    # Offsets along one shuffle give each row its own triplets, whichever block it is in.
    n = comparison.n
    order = comparison.shuffled_rows()
    places = np.argsort(order)
    rng = np.random.default_rng([comparison.seed, 1])
    first = rng.integers(n - 1, size=_TRIPLETS_PER_ROW)
    second = (first + rng.integers(1, n - 1, size=_TRIPLETS_PER_ROW)) % (n - 1)
    offsets = 1 + np.stack([first, second])

    def values(block: Block) -> np.ndarray:
        rows = np.arange(len(block.rows))[:, None]
        partners = order[(places[block.rows, None] + offsets[:, None]) % n]

        def which_is_farther(side: int) -> np.ndarray:
            to_first, to_second = block.keys(side)[rows, partners]
            return np.sign(to_first - to_second)

        truth = which_is_farther(ORIGINAL)
        shown = which_is_farther(EMBEDDED)
        decided = np.count_nonzero(truth, axis=1)
        agreement = (truth * shown).sum(axis=1) / np.maximum(decided, 1)
        # Where the data decide nothing, only an embedding that shows just that beats chance.
        return (1 + np.where(decided > 0, agreement, ~shown.any(axis=1))) / 2

    return RowMeasure(values, random=True)


def _pair_keys(space: Space) -> np.ndarray:
    n = space.n
    pairs = np.empty(n * (n - 1) // 2)

    def fill(rows: np.ndarray) -> None:
        for row, keys in zip(rows.tolist(), space.earlier_keys(rows), strict=True):
            pairs[row * (row - 1) // 2 : row * (row + 1) // 2] = keys[:row]

    map_threads(fill, space.blocks())
    return pairs


def spearman(comparison: Comparison, size: int) -> Estimate:
    from skdreval.metrics._ranks import rank_moments

    def moments(original: Space, embedded: Space) -> np.ndarray:
        return rank_moments(_pair_keys(original), _pair_keys(embedded))

    def combine(parts: np.ndarray) -> np.ndarray:
        return correlation(parts, "Spearman's correlation").clip(-1, 1)

    original = comparison.original
    embedded = comparison.embedded
    if size == comparison.n:
        return Estimate(float(combine(moments(original.remembered(), embedded))), 0.0, size)
    return from_batches(lambda rows: moments(original.take(rows), embedded.take(rows)), combine, comparison, size)
