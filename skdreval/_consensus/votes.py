"""The runs' votes at several scales, and their co-association, without a rows x rows matrix.

A run joins neighbouring rows in the order of their distance in its layout, into groups of at least 4, 8,
16, ... rows. These groups nest, so they are held as a forest. Each group is one vote, shared evenly among
its rows: the co-association of two rows is the sum of 1 / size over the groups that hold both.
"""

from typing import NamedTuple

import numpy as np

from skdreval._consensus.coassociation import ABSENT
from skdreval._simd.jit import inlined, kernel

NO_PARENT = -1


class Votes(NamedTuple):
    """Groups are numbered so that each comes before its parent."""

    leaves: np.ndarray  # (rows, runs): the row's smallest group in that run, or ABSENT.
    parents: np.ndarray
    weights: np.ndarray  # 1 / size, until `take` has pooled groups.

    @classmethod
    def join(cls, parts: list["Votes"]) -> "Votes":
        """Put the votes of several runs together."""
        offsets = np.cumsum([0] + [len(part.parents) for part in parts[:-1]]).tolist()
        leaves = [_shifted(part.leaves, offset) for part, offset in zip(parts, offsets, strict=True)]
        parents = [_shifted(part.parents, offset) for part, offset in zip(parts, offsets, strict=True)]
        return cls(np.hstack(leaves), np.concatenate(parents), np.concatenate([part.weights for part in parts]))

    def take(self, rows: np.ndarray, runs: slice = slice(None)) -> "Votes":
        """Give the votes among some rows, with the same co-association from fewer groups."""
        leaves = np.ascontiguousarray(self.leaves[rows, runs])
        parents = np.empty_like(self.parents)
        weights = np.empty_like(self.weights)
        n_groups = _drop_idle_groups(leaves, self.parents, self.weights, parents, weights)
        return Votes(leaves, parents[:n_groups].copy(), weights[:n_groups].copy())

    def times(self, vector: np.ndarray) -> np.ndarray:
        """Multiply by the co-association."""
        product = np.empty(len(vector))
        multiply(self.leaves, self.parents, self.weights, vector, product)
        return product

    def cuts_along(self, order: np.ndarray) -> np.ndarray:
        """Give, for each i, the co-association of the first i + 1 rows of `order` with the others."""
        cuts = np.empty(len(order))
        _sweep(self.leaves, self.parents, self.weights, order, cuts)
        return cuts

    def nearest_clusterings(self, labels: np.ndarray) -> np.ndarray:
        """Give, for each run, the clustering made of its own groups that is most like `labels`."""
        run_labels = np.empty(self.leaves.shape[::-1], np.int32)
        by_cluster = np.argsort(labels, kind="stable")
        bounds = np.searchsorted(labels[by_cluster], np.arange(labels.max() + 2))
        _match(self.leaves, self.parents, self.weights, by_cluster, bounds, run_labels)
        return run_labels


def _shifted(groups: np.ndarray, offset: int) -> np.ndarray:
    return np.where(groups >= 0, groups + offset, groups)


@kernel
def _drop_idle_groups(
    leaves: np.ndarray, parents: np.ndarray, weights: np.ndarray, new_parents: np.ndarray, new_weights: np.ndarray
) -> int:
    """Renumber `leaves` in place, fill in the groups that are left, and give their number.

    An empty group goes, and so does one with the same rows as its only child, which takes over its weight.
    """
    flat = leaves.ravel()
    n_parts = np.zeros(len(parents), np.int32)
    for group in flat:
        if group >= 0:
            n_parts[group] = 2  # So that a leaf stays.
    numbers = np.empty(len(parents), np.int32)
    n_groups = 0
    for group in range(len(parents)):
        if n_parts[group] == 0:
            continue
        if n_parts[group] > 1:
            numbers[group] = n_groups
            new_weights[n_groups] = 0
            new_parents[n_groups] = NO_PARENT
            n_groups += 1
        new_weights[numbers[group]] += weights[group]
        if parents[group] >= 0:
            n_parts[parents[group]] += 1
            numbers[parents[group]] = numbers[group]
    for group in range(len(parents)):
        if n_parts[group] > 0 and parents[group] >= 0 and n_parts[parents[group]] > 1:
            new_parents[numbers[group]] = numbers[parents[group]]
    for i in range(len(flat)):
        if flat[i] >= 0:
            flat[i] = numbers[flat[i]]
    return n_groups


@inlined
def _group_sums(leaves: np.ndarray, parents: np.ndarray, vector: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(parents))
    for row in range(len(leaves)):
        value = vector[row]
        for run in range(leaves.shape[1]):
            group = leaves[row, run]
            if group >= 0:
                sums[np.uint32(group)] += value
    for group in range(len(parents)):
        if parents[group] >= 0:
            sums[np.uint32(parents[group])] += sums[group]
    return sums


@kernel
def multiply(
    leaves: np.ndarray, parents: np.ndarray, weights: np.ndarray, vector: np.ndarray, product: np.ndarray
) -> None:
    sums = _group_sums(leaves, parents, vector)
    for group in range(len(parents) - 1, -1, -1):
        sums[group] *= weights[group]
        if parents[group] >= 0:
            sums[group] += sums[np.uint32(parents[group])]
    for row in range(len(leaves)):
        total = 0.0
        for run in range(leaves.shape[1]):
            group = leaves[row, run]
            if group >= 0:
                total += sums[np.uint32(group)]
        product[row] = total


@kernel
def _sweep(
    leaves: np.ndarray, parents: np.ndarray, weights: np.ndarray, order: np.ndarray, cuts: np.ndarray
) -> None:
    surplus = _group_sums(leaves, parents, np.ones(len(leaves)))  # A group's rows ahead, less those passed.
    cut = 0.0
    groups = np.empty(leaves.shape[1], np.int32)
    for step in range(len(order)):
        n_climbing = 0
        for group in leaves[order[step]]:
            groups[n_climbing] = group
            n_climbing += group >= 0
        # All runs climb together and without a branch, so that the processor need not wait for any.
        while n_climbing:
            n_left = 0
            for place in range(n_climbing):
                group = np.uint32(groups[place])
                cut += weights[group] * (surplus[group] - 1)
                surplus[group] -= 2
                groups[np.uint32(n_left)] = parents[group]
                n_left += parents[group] >= 0
            n_climbing = n_left
        cuts[step] = cut


@inlined
def _best_overlaps(
    leaves: np.ndarray, parents: np.ndarray, weights: np.ndarray, by_cluster: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """Give each group's greatest precision times recall for any cluster, squared so that pieces count less."""
    best = np.zeros(len(parents))
    shared = np.zeros(len(parents))
    touched = np.empty(len(parents), np.int64)
    for cluster in range(len(bounds) - 1):
        rows = by_cluster[bounds[cluster] : bounds[cluster + 1]]
        for run in range(leaves.shape[1]):
            n_touched = 0
            n_present = 0
            for row in rows:
                group = leaves[row, run]
                n_present += group >= 0
                while group >= 0:
                    if shared[group] == 0:
                        touched[n_touched] = group
                        n_touched += 1
                    shared[group] += 1
                    group = parents[group]
            for group in touched[:n_touched]:
                best[group] = max(best[group], (shared[group] ** 2 * weights[group] / n_present) ** 2)
                shared[group] = 0
    return best


@kernel
def _match(
    leaves: np.ndarray,
    parents: np.ndarray,
    weights: np.ndarray,
    by_cluster: np.ndarray,
    bounds: np.ndarray,
    run_labels: np.ndarray,
) -> None:
    """Take a group whole if it matches a cluster at least as well as its parts do together."""
    own = _best_overlaps(leaves, parents, weights, by_cluster, bounds)
    of_parts = np.zeros(len(parents))
    for group in range(len(parents)):
        if parents[group] >= 0:
            of_parts[parents[group]] += max(own[group], of_parts[group])
    taken = np.full(len(parents), -1)  # The group that is taken in its place.
    for group in range(len(parents) - 1, -1, -1):
        if parents[group] >= 0 and taken[parents[group]] >= 0:
            taken[group] = taken[parents[group]]
        elif own[group] >= of_parts[group] - 1e-9:
            taken[group] = group
    label_of = np.full(len(parents), -1)
    for run in range(leaves.shape[1]):
        n_labels = 0
        for row in range(len(leaves)):
            run_labels[run, row] = ABSENT
            if leaves[row, run] >= 0:
                group = taken[leaves[row, run]]
                if label_of[group] < 0:
                    label_of[group] = n_labels
                    n_labels += 1
                run_labels[run, row] = label_of[group]
