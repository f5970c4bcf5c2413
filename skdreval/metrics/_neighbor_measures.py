"""Measures from neighbours."""

from collections.abc import Iterator

import numpy as np

from skdreval.metrics._comparison import Comparison
from skdreval.metrics._rows import EMBEDDED, ORIGINAL, Block, RowMeasure

_MOST_NEIGHBORS_SCREENED = 200  # Screening for ties is quadratic in their number.


def _avoidable(block: Block, loss: np.ndarray, least: np.ndarray, chance: float) -> np.ndarray:
    """Rescale each row's loss so that `least`, that of the data against themselves, is 0 and `chance` stays."""
    if not least.any():
        return loss
    room = chance - least
    is_decided = room > 1e-12 * chance
    rescaled = np.maximum(loss - least, 0) * (chance / np.where(is_decided, room, 1))
    for row in np.flatnonzero(~is_decided):
        # All others are equally far from this row. Only an embedding that shows just that beats chance.
        shown = np.delete(block.keys(EMBEDDED)[row], block.rows[row])
        if shown.min() < shown.max():
            rescaled[row] = chance
        else:
            rescaled[row] = 0
    return rescaled


def _rank_excess(comparison: Comparison, side: int) -> RowMeasure:
    from skdreval.metrics._neighbors import may_tie_at

    n = comparison.n
    k = comparison.n_neighbors(most=(n - 1) // 2)
    worst = k * (2 * n - 3 * k - 1) / 2
    chance = k * (n - k) * (n - 1 - k) / (2 * (n - 1))

    def may_tie_in_data(block: Block) -> bool:
        is_worth_screening = k <= _MOST_NEIGHBORS_SCREENED and not block.knows_neighbors(ORIGINAL, k)
        return not is_worth_screening or may_tie_at(block.keys(ORIGINAL), k)

    def values(block: Block) -> np.ndarray:
        loss = block.neighbors(1 - side, k).excess(block.spans(side, k), k)
        if may_tie_in_data(block):
            truth = block.neighbors(ORIGINAL, k)
            loss = _avoidable(block, loss, truth.excess(truth.spans, k), chance)
        return 1 - loss / worst

    # Trustworthiness needs the data's neighbours only where they tie. Another measure may find them anyway.
    return RowMeasure(values, lowest=0.0, goes_last=side == ORIGINAL)


def trustworthiness(comparison: Comparison) -> RowMeasure:
    return _rank_excess(comparison, ORIGINAL)


def continuity(comparison: Comparison) -> RowMeasure:
    return _rank_excess(comparison, EMBEDDED)


def _relative_rank_error(comparison: Comparison, side: int) -> RowMeasure:
    n = comparison.n
    k = comparison.n_neighbors(most=n - 1)
    own = np.arange(1.0, k + 1)
    worst = (np.abs(n - 2 * own + 1) / own).sum()
    chance = ((own * (own - 1) + (n - own) * (n - 1 - own)) / own).sum() / (2 * (n - 1))

    def values(block: Block) -> np.ndarray:
        truth = block.neighbors(ORIGINAL, k)
        loss = block.neighbors(1 - side, k).relative_error(block.spans(side, k), k)
        return 1 - _avoidable(block, loss, truth.relative_error(truth.spans, k), chance) / worst

    return RowMeasure(values, lowest=0.0)


def mrre_false(comparison: Comparison) -> RowMeasure:
    return _relative_rank_error(comparison, ORIGINAL)


def mrre_missing(comparison: Comparison) -> RowMeasure:
    return _relative_rank_error(comparison, EMBEDDED)


def _overlap(block: Block, k: int, n: int) -> np.ndarray:
    truth = block.neighbors(ORIGINAL, k)
    shown = block.neighbors(EMBEDDED, k)
    lost = k - shown.total(shown.shares * truth.shares_of(shown, block.keys(ORIGINAL)))
    least = k - truth.total(truth.shares**2)
    return (k - _avoidable(block, lost, least, k * (n - 1 - k) / (n - 1))) / k


def neighbors_kept(comparison: Comparison) -> RowMeasure:
    k = comparison.n_neighbors(most=comparison.n - 1)
    return RowMeasure(lambda block: _overlap(block, k, comparison.n), lowest=0.0)


def lcmc(comparison: Comparison) -> RowMeasure:
    k = comparison.n_neighbors(most=comparison.n - 1)
    chance = k / (comparison.n - 1)
    return RowMeasure(lambda block: _overlap(block, k, comparison.n) - chance, lowest=-chance)


def rnx_curves(block: Block) -> Iterator[np.ndarray]:
    """Give each row's R_NX at each k from 1 to n - 2."""
    from skdreval.metrics._ranks import rnx_curve

    return map(rnx_curve, block.keys(ORIGINAL), block.keys(EMBEDDED), block.rows)


def rnx_area(comparison: Comparison) -> RowMeasure:
    weights = 1 / np.arange(1, comparison.n - 1)  # A log-k axis.
    total = weights.sum()

    def values(block: Block) -> np.ndarray:
        return np.array([(curve * weights).sum() for curve in rnx_curves(block)]) / total

    return RowMeasure(values, lowest=-1.0)
