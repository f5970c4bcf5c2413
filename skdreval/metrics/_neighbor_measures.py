"""Measures from neighbours."""

import numpy as np

from skdreval.metrics._comparison import Comparison
from skdreval.metrics._rows import EMBEDDED, ORIGINAL, Block, RowMeasure


def _rank_excess(comparison: Comparison, side: int) -> RowMeasure:
    n = comparison.n
    k = comparison.n_neighbors(most=(n - 1) // 2)
    worst = k * (2 * n - 3 * k - 1) / 2
    return RowMeasure(lambda block: 1 - np.maximum(block.ranks(side, k) - k, 0).sum(axis=1) / worst)


def trustworthiness(comparison: Comparison) -> RowMeasure:
    return _rank_excess(comparison, ORIGINAL)


def continuity(comparison: Comparison) -> RowMeasure:
    return _rank_excess(comparison, EMBEDDED)


def _relative_rank_error(comparison: Comparison, side: int) -> RowMeasure:
    own = np.arange(1, comparison.n_neighbors(most=comparison.n - 1) + 1)
    worst = (np.abs(comparison.n - 2 * own + 1) / own).sum()
    return RowMeasure(lambda block: 1 - (np.abs(block.ranks(side, len(own)) - own) / own).sum(axis=1) / worst)


def mrre_false(comparison: Comparison) -> RowMeasure:
    return _relative_rank_error(comparison, ORIGINAL)


def mrre_missing(comparison: Comparison) -> RowMeasure:
    return _relative_rank_error(comparison, EMBEDDED)


def _overlap(block: Block, k: int) -> np.ndarray:
    both = np.sort(np.hstack([block.neighbors(ORIGINAL, k), block.neighbors(EMBEDDED, k)]), axis=1)
    return (both[:, 1:] == both[:, :-1]).sum(axis=1) / k


def neighbors_kept(comparison: Comparison) -> RowMeasure:
    k = comparison.n_neighbors(most=comparison.n - 1)
    return RowMeasure(lambda block: _overlap(block, k))


def lcmc(comparison: Comparison) -> RowMeasure:
    k = comparison.n_neighbors(most=comparison.n - 1)
    return RowMeasure(lambda block: _overlap(block, k) - k / (comparison.n - 1))


def entry_counts(block: Block) -> np.ndarray:
    """Count, for each row and each k, the other rows that are first among both its k nearest at that k."""
    table = block.all_ranks()
    original_ranks = np.arange(1, table.shape[1] + 1)
    return np.array([np.bincount(np.maximum(ranks, original_ranks))[1:] for ranks in table])


def curve_weights(n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give each k from 1 to n - 2, the Q_NX of a random embedding, and the k's weight in the log-k area."""
    k = np.arange(1, n - 1)
    return k, k / (n - 1), 1 / k / (1 / k).sum()


def rnx_area(comparison: Comparison) -> RowMeasure:
    k, chance, weights = curve_weights(comparison.n)
    gain_from_k = np.cumsum((weights / (k * (1 - chance)))[::-1])[::-1]
    offset = (weights * chance / (1 - chance)).sum()
    return RowMeasure(lambda block: np.einsum("ij,j->i", entry_counts(block)[:, :-1], gain_from_k) - offset)
