"""The default consensus: from the runs' votes to a tree of clusters with a chosen level."""

import numpy as np

from skdreval._consensus.choice import critical_thresholds, sameness, split_features, threshold_for
from skdreval._consensus.clouds import inside_clouds
from skdreval._consensus.coassociation import ABSENT, NOISE
from skdreval._consensus.core import Core
from skdreval._consensus.hierarchy import Hierarchy
from skdreval._consensus.splits import Splits, split_repeatedly
from skdreval._consensus.votes import Votes
from skdreval._evidence.gaps import GapTest
from skdreval._runtime.threads import one_blas_thread

_SURE_SHARE = 0.9  # Of the threshold.
_FEWEST_CARVED = 20  # Smaller sides look apart by chance.


@one_blas_thread()
def grow_tree(votes: Votes, core: Core, evidence: GapTest, min_cluster_size: int) -> Hierarchy:
    """Give the tree over the rows of the core."""
    if core.heaps is not None:
        return Hierarchy.of_labels(core.heaps, evidence.coordinates)
    splits = split_repeatedly(votes, core.counts, min_cluster_size)
    chances = sameness(splits, split_features(splits, evidence), evidence)
    return choose_level(splits, chances, evidence, threshold_for(splits.n_rows))


def choose_level(splits: Splits, chances: np.ndarray, evidence: GapTest, threshold: float) -> Hierarchy:
    """Make the splits that probably part two kinds of rows, unless they lie in one cloud."""
    thresholds = critical_thresholds(splits, chances)
    smaller_sides = np.minimum(splits.middles - splits.starts, splits.stops - splits.middles)
    is_sure = (chances < _SURE_SHARE * threshold) & (smaller_sides >= _FEWEST_CARVED)
    wanted = is_sure | (np.maximum(thresholds, chances) < threshold)
    # A doubtful split is not made for the sake of those beneath it. Their smaller sides are carved out instead,
    # which gives the same clusters whichever of the two splits the runs happen to make first.
    thresholds = splits.highest_above(np.where(~wanted & (thresholds < threshold), chances, thresholds))
    in_cloud = inside_clouds(splits, splits.with_ancestors(wanted), evidence)
    thresholds[in_cloud] = threshold + (1 - threshold) * thresholds[in_cloud]
    carved = wanted & (thresholds >= threshold) & ~in_cloud
    return Hierarchy.of_splits(splits, thresholds, threshold, carved, evidence.coordinates)


def tree_above(labels: np.ndarray, core: Core, evidence: GapTest) -> Hierarchy:
    """Give a tree over the finished clusters of all rows. A row outside the core counts as at its centre."""
    points = core.spread(evidence.coordinates[None], 0.0)[0]
    return Hierarchy.of_labels(labels, points)


def over_all_rows(tree: Hierarchy, core: Core, noise: str) -> Hierarchy:
    """Add the copies and the lone groups to a tree over the core. Far rows are noise, or one more cluster."""
    leaves = core.spread(tree.leaves[None], NOISE)[0]
    tree = tree._replace(leaves=leaves).with_groups(core.lone_groups)
    if noise == "cluster":
        return tree.with_groups(np.where(core.far, 0, NOISE))
    return tree


def run_clusterings(votes: Votes, core: Core, labels: np.ndarray) -> np.ndarray:
    """Give each run's own clustering at the scales of `labels`, for all rows."""
    run_labels = core.spread(votes.nearest_clusterings(labels[core.rows]), NOISE)
    is_lone = core.lone_groups >= 0
    run_labels[:, core.unrelated] = ABSENT
    run_labels[:, is_lone] = run_labels.max(axis=1, keepdims=True) + 1 + core.lone_groups[is_lone]
    return run_labels
