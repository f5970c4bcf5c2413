"""Which splits of the tree part real clusters, decided split by split and without labels."""

import heapq

import numpy as np
from scipy import special

from skdreval._consensus.splits import Splits
from skdreval._evidence.coordinates import lengths_from, with_all_distances
from skdreval._evidence.gaps import GapTest, Pair
from skdreval._evidence.line import Line
from skdreval._runtime.cancelling import stop_if_abandoned

# A logistic model of the chance that two rows across a split are of one kind, on the columns of
# `split_features` and a constant. `python -m tests.quality.fit_choice` fits it, and the threshold.
WEIGHTS = np.array([4.57, -2.91, -3.72, -0.79, 0.96])
THRESHOLD = 0.36
_MOST_FITTED_ROWS = 5000
_LEAST_THRESHOLD = 0.32
_ROWS_FOR_WIDTH = 64
_ROWS_FOR_TYPICAL_DISTANCE = 500
_ROWS_FOR_SEPARATION = 1000
_MOST_WIDTH = 1.5
_MOST_SEPARATION = 20.0
# Sides that lie this far apart, with so sure and so deep a valley between them, are always parted.
_PLAIN_WIDTH = 0.7
_PLAIN_P_VALUE = 0.001
_PLAIN_DEPTH = 0.6
_PLAIN_CHANCE = 0.28


def threshold_for(n_rows: int) -> float:
    """Ask more of data that are larger than the model's: with many rows, even a cut through a cloud is clean."""
    return float(np.clip(THRESHOLD * (_MOST_FITTED_ROWS / n_rows) ** 0.05, _LEAST_THRESHOLD, THRESHOLD))


def split_features(splits: Splits, evidence: GapTest) -> np.ndarray:
    """Give, for each split: how often the runs cross it, its width, how small a side is, and their separation."""
    space = with_all_distances(evidence.space, evidence.coordinates)
    lots = np.random.default_rng(0).permutation(space.n)  # A row that one sample takes, a similar one takes too.
    sample = np.flatnonzero(lots < _ROWS_FOR_TYPICAL_DISTANCE)
    distances = lengths_from(space.take(sample), np.arange(len(sample)))
    typical_distance = np.median(distances[distances > 0])

    features = np.empty((len(splits.starts), 4))
    for split, normalized_cut in enumerate(splits.normalized_cuts):
        stop_if_abandoned()
        first, second = splits.sides(split)
        few_first, few_second = (_drawn(rows, lots, _ROWS_FOR_WIDTH) for rows in (first, second))
        across = lengths_from(space.take(np.concatenate([few_first, few_second])), np.arange(len(few_first)))
        width = across[:, len(few_first) :].mean() / typical_distance
        points = (evidence.coordinates[_drawn(rows, lots, _ROWS_FOR_SEPARATION)] for rows in (first, second))
        separation = Line.between(*points).separation
        features[split] = (
            normalized_cut**0.5,
            min(width, _MOST_WIDTH),
            min(len(first), len(second)) ** -0.5,
            np.log(min(separation, _MOST_SEPARATION) + 0.5),
        )
    return features


def _drawn(rows: np.ndarray, lots: np.ndarray, most: int) -> np.ndarray:
    if len(rows) <= most:
        return rows
    return rows[np.argpartition(lots[rows], most)[:most]]


def sameness(splits: Splits, features: np.ndarray, evidence: GapTest, weights: np.ndarray = WEIGHTS) -> np.ndarray:
    """Give, for each split, the chance that two rows across it are of one kind."""
    chances = special.expit(features @ weights[:-1] + weights[-1])
    for split in np.flatnonzero((features[:, 1] > _PLAIN_WIDTH) & (chances > _PLAIN_CHANCE)).tolist():
        valley = evidence.line(Pair(*splits.sides(split), others=[], is_apart=False)).valley()
        if valley.p_value < _PLAIN_P_VALUE and valley.depth > _PLAIN_DEPTH:
            chances[split] = _PLAIN_CHANCE
    return np.where(splits.normalized_cuts > 0, chances, 0.0)


def critical_thresholds(splits: Splits, chances: np.ndarray) -> np.ndarray:
    """Give, for each split, the threshold above which it is made. No child's is below its parent's.

    The best clustering parts the pairs whose chance is under the threshold, as far as a tree can. A doubtful
    split is made if the splits beneath it are worth it, so it shares their mean: isotonic regression on a tree.
    """
    n_pairs = (splits.middles - splits.starts) * (splits.stops - splits.middles).astype(np.float64)
    thresholds = chances.copy()
    pooled_with = np.arange(len(chances))
    beneath: dict[int, list[tuple[float, int]]] = {}  # Heaps of the pools under each split.
    for split, sides in reversed(list(enumerate(splits.children().tolist()))):
        few, pools = sorted((beneath.pop(side, []) for side in sides), key=len)
        for pool in few:
            heapq.heappush(pools, pool)
        while pools and pools[0][0] < thresholds[split]:
            threshold, other = heapq.heappop(pools)
            n_pairs[split] += n_pairs[other]
            thresholds[split] += (threshold - thresholds[split]) * n_pairs[other] / n_pairs[split]
            pooled_with[other] = split
        heapq.heappush(pools, (thresholds[split], split))
        beneath[split] = pools
    for split in range(len(thresholds)):
        thresholds[split] = thresholds[pooled_with[split]]
    return splits.highest_above(thresholds)  # Against rounding.
