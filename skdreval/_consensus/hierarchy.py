"""The tree of clusters, and its levels.

Below the chosen level it is the tree of the spectral cuts. Above, the clusters are joined by Ward's method: the
runs say little about groups that they never link, and would part the smallest island first.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from skdreval._consensus.splits import NO_SPLIT, Splits
from skdreval._evidence.gaps import groups_of
from skdreval._simd.forests import all_roots

_MOST_LEVELS = 8
_SPREAD_OF_LEVELS = 0.4  # How far the wanted level often is from the chosen, in the logarithm of the pairs joined.
_MOST_CANDIDATE_LEVELS = 300


class Hierarchy(NamedTuple):
    """As in SciPy, merge i joins the nodes `merges[i]` into node i + the number of leaves."""

    leaves: np.ndarray  # For each row, or -1.
    merges: np.ndarray
    heights: np.ndarray  # Up to 1 within the chosen clusters, and from there to 2 between them.
    n_chosen: int

    @classmethod
    def of_splits(
        cls, splits: Splits, thresholds: np.ndarray, threshold: float, carved: np.ndarray, points: np.ndarray
    ) -> "Hierarchy":
        """Make the splits whose own threshold is under `threshold`, and keep the others as finer levels.

        The smaller side of a `carved` split is a cluster too, though the splits above it are not made.
        """
        n_leaves = len(thresholds) + 1
        leaves = splits.labels(np.ones(len(thresholds), bool))
        from_last = np.argsort(thresholds, kind="stable")[::-1]
        undone = from_last[(thresholds[from_last] >= threshold) & ~carved[from_last]]
        children = splits.children()
        side_leaves = leaves[splits.order[np.stack([splits.starts, splits.middles], axis=1)]]
        nodes = np.full(len(thresholds), NO_SPLIT)
        nodes[undone] = n_leaves + np.arange(len(undone))

        def side_nodes(which: np.ndarray) -> np.ndarray:
            return np.where(children[which] == NO_SPLIT, side_leaves[which], nodes[children[which]])

        for split in np.flatnonzero(carved)[::-1]:
            larger_side = np.argmax([len(rows) for rows in splits.sides(split)])
            nodes[split] = side_nodes(split)[larger_side]
        heights = (1 - thresholds[undone]) / (1 - threshold)
        lower = cls(leaves, side_nodes(undone), heights, n_leaves - len(undone))
        return lower._joined_by_ward(points)

    @classmethod
    def of_labels(cls, labels: np.ndarray, points: np.ndarray) -> "Hierarchy":
        """Put a tree above finished clusters, in which -1 is noise."""
        return cls(labels, np.empty((0, 2), np.intp), np.empty(0), labels.max() + 1)._joined_by_ward(points)

    @property
    def n_leaves(self) -> int:
        return int(self.leaves.max()) + 1

    def with_groups(self, groups: np.ndarray) -> "Hierarchy":
        """Add clusters that join the others last. `groups` numbers them, and is -1 for the other rows."""
        n_new = groups.max() + 1
        n_old = self.n_leaves
        merges = np.where(self.merges < n_old, self.merges, self.merges + n_new)
        n_nodes = n_old + n_new + len(merges)
        tops = n_nodes - 1 + np.arange(n_new)
        if not len(merges):
            tops[:1] = 0  # The one leaf is the root.
        return Hierarchy(
            np.where(groups < 0, self.leaves, n_old + groups),
            np.vstack([merges, np.stack([tops, n_old + np.arange(n_new)], axis=1)]),
            np.append(self.heights, np.full(n_new, 2.0)),
            self.n_chosen + n_new,
        )

    def cut(self, n_clusters: int) -> np.ndarray:
        """Label the rows with that many clusters, or as many as there are leaves, from the largest down."""
        return largest_first(self._nodes(n_clusters))

    def level_sizes(self, n_clusters: int) -> list[int]:
        """Give the numbers of clusters of a few levels around `n_clusters`, from coarse to fine."""
        n_clusters = min(n_clusters, self.n_leaves)
        sizes = np.bincount(self.leaves[self.leaves >= 0]).tolist()
        n_pairs = [sum(size**2 for size in sizes)]
        for first, second in self.merges.tolist():
            n_pairs.append(n_pairs[-1] + 2 * sizes[first] * sizes[second])
            sizes.append(sizes[first] + sizes[second])
        if len(n_pairs) < 2:
            return [n_clusters]
        joined = np.array(n_pairs[::-1], np.float64) / n_pairs[-1]  # By 1, 2, ... clusters.
        return [1 + level for level in _spanning_levels(joined, n_clusters - 1)]

    def linkage(self, n_clusters: int) -> np.ndarray:
        """Give the tree above `cut(n_clusters)` in SciPy's format, with its labels as the observations."""
        if n_clusters < 2:
            return np.empty((0, 4))
        first_merge = self.n_leaves - n_clusters
        numbers = np.empty(2 * self.n_leaves - 1, np.intp)
        clustered = self.leaves >= 0
        numbers[self._nodes(n_clusters)[clustered]] = self.cut(n_clusters)[clustered]
        numbers[self.n_leaves + first_merge :] = n_clusters + np.arange(n_clusters - 1)
        merges = np.sort(numbers[self.merges[first_merge:]], axis=1)
        sizes = [1] * n_clusters
        for first, second in merges.tolist():
            sizes.append(sizes[first] + sizes[second])
        return np.column_stack([merges, self.heights[first_merge:], sizes[n_clusters:]])

    def _nodes(self, n_clusters: int) -> np.ndarray:
        """Give each row's node once all but `n_clusters` have been merged, or -1."""
        n_merges = max(self.n_leaves - n_clusters, 0)
        tops = np.arange(self.n_leaves + n_merges)
        tops[self.merges[:n_merges]] = tops[self.n_leaves :, None]
        return np.append(all_roots(tops), -1)[self.leaves]

    def _joined_by_ward(self, points: np.ndarray) -> "Hierarchy":
        if self.n_chosen < 2:
            return self
        nodes, labels = np.unique(np.append(self._nodes(self.n_chosen), -1), return_inverse=True)
        groups = groups_of(labels[:-1] - 1)
        centres = np.array([points[rows].mean(axis=0) for rows in groups])
        merges, costs = ward_merges(centres, np.array([len(rows) for rows in groups], np.float64))
        numbers = np.append(nodes[1:], self.n_leaves + len(self.merges) + np.arange(len(merges)))
        heights = 1 + np.sqrt((costs + 1e-9 * costs[-1] + 1e-300) / ((1 + 1e-9) * costs[-1] + 1e-300))
        return self._replace(
            merges=np.vstack([self.merges, numbers[merges]]), heights=np.append(self.heights, heights)
        )


def _spanning_levels(joined: np.ndarray, chosen: int) -> list[int]:
    """Add levels to the chosen one, so that whichever the user wants, one like it is on offer.

    `joined` is each level's share of the pairs of rows that are together, from the one cluster down.
    """
    spaced = np.geomspace(1, len(joined) - 1, _MOST_CANDIDATE_LEVELS).round().astype(np.intp)
    candidates = np.union1d(spaced, [chosen])
    shares = joined[candidates]
    offsets = np.log(shares / joined[max(chosen, 1)]) / _SPREAD_OF_LEVELS
    bounds = np.concatenate([[np.inf], (offsets[1:] + offsets[:-1]) / 2, [-np.inf]])
    wanted = -np.diff(special.stdtr(2, bounds))  # Student's law, whose tails leave room for far finer levels.
    # The adjusted Rand index of two nested clusterings follows from those shares.
    by_chance = np.outer(shares, shares)
    room = np.maximum((shares + shares[:, None]) / 2 - by_chance, 1e-300)
    likeness = (np.minimum.outer(shares, shares) - by_chance) / room
    np.fill_diagonal(likeness, 1)
    taken = np.flatnonzero(candidates == chosen).tolist()
    while len(taken) < min(_MOST_LEVELS, len(candidates)):
        merits = np.maximum(likeness, likeness[taken].max(axis=0)) @ wanted
        merits[taken] = -np.inf
        taken.append(int(merits.argmax()))
    return sorted(candidates[taken].tolist())


def ward_merges(centres: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give Ward's merges of groups, and the rise in the sum of squares at each. SciPy's takes no sizes."""
    n = len(sizes)
    centres = centres.copy()
    sizes = sizes.copy()
    nodes = np.arange(n)
    alive = np.ones(n, bool)
    nearest = np.zeros(n, np.intp)
    least_costs = np.empty(n)

    def find_nearest(group: int) -> None:
        gaps = centres - centres[group]
        costs = np.einsum("ij,ij->i", gaps, gaps) * sizes * sizes[group] / (sizes + sizes[group])
        costs[~alive] = np.inf
        costs[group] = np.inf
        nearest[group] = costs.argmin()
        least_costs[group] = costs[nearest[group]]

    for group in range(n):
        find_nearest(group)
    merges = np.empty((n - 1, 2), np.intp)
    merge_costs = np.empty(n - 1)
    for merge in range(n - 1):
        kept = int(least_costs.argmin())
        gone = nearest[kept]
        merges[merge] = nodes[[kept, gone]]
        merge_costs[merge] = least_costs[kept]
        centres[kept] += (centres[gone] - centres[kept]) * sizes[gone] / (sizes[kept] + sizes[gone])
        sizes[kept] += sizes[gone]
        nodes[kept] = n + merge
        alive[gone] = False
        least_costs[gone] = np.inf
        # A merged group is no nearer to a third than the nearer of its parts was.
        for group in np.flatnonzero(alive & ((nearest == kept) | (nearest == gone))).tolist():
            find_nearest(group)
    return merges, np.maximum.accumulate(merge_costs)


def largest_first(labels: np.ndarray) -> np.ndarray:
    """Number the clusters from 0 by falling size, and equal ones by their first row. Noise stays."""
    clustered = labels >= 0
    _, first_rows, clusters, sizes = np.unique(labels[clustered], True, True, True)
    renumbered = labels.copy()
    renumbered[clustered] = np.argsort(np.lexsort((first_rows, -sizes)))[clusters]
    return renumbered
