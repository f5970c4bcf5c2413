"""The runs' votes at several scales, and their co-association, without a rows x rows matrix.

A run joins neighbouring rows in the order of their distance in its layout, into groups of at least 4, 8,
16, ... rows. These groups nest, so they are held as a forest. Each group is one vote, shared evenly among
its rows: the co-association of two rows is the sum of 1 / size over the groups that hold both.
"""

from typing import NamedTuple

import numpy as np

from skdreval._consensus.coassociation import ABSENT
from skdreval._evidence.gaps import N_NEIGHBORS
from skdreval._geometry import Geometry
from skdreval._simd.jit import inlined, kernel

NO_PARENT = -1
SMALLEST_SCALE = 4
_LINKS_PER_ROW = N_NEIGHBORS - 1
_GAP = 6.0  # A link this many times the median is not followed for the sake of size.


class Votes(NamedTuple):
    """Groups are numbered so that each comes before its parent."""

    leaves: np.ndarray  # (rows, runs): the row's smallest group in that run, or ABSENT.
    parents: np.ndarray
    weights: np.ndarray  # 1 / size

    @classmethod
    def join(cls, parts: list["Votes"]) -> "Votes":
        """Put the votes of several runs together."""
        offsets = np.cumsum([0] + [len(part.parents) for part in parts[:-1]]).tolist()
        leaves = [_shifted(part.leaves, offset) for part, offset in zip(parts, offsets, strict=True)]
        parents = [_shifted(part.parents, offset) for part, offset in zip(parts, offsets, strict=True)]
        return cls(np.hstack(leaves), np.concatenate(parents), np.concatenate([part.weights for part in parts]))

    def take(self, rows: np.ndarray, runs: slice = slice(None)) -> "Votes":
        """Give the votes among some rows. The groups keep their weights."""
        leaves = np.ascontiguousarray(self.leaves[rows, runs])
        parents = np.empty_like(self.parents)
        weights = np.empty_like(self.weights)
        n_groups = _drop_empty_groups(leaves, self.parents, self.weights, parents, weights)
        return Votes(leaves, parents[:n_groups].copy(), weights[:n_groups].copy())

    def times(self, vector: np.ndarray) -> np.ndarray:
        """Multiply by the co-association."""
        product = np.empty(len(vector))
        _multiply(self.leaves, self.parents, self.weights, vector, product)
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


class Ballot(NamedTuple):
    """What every run is asked to vote on."""

    neighbors: np.ndarray  # (rows, k): each row's neighbours in the data; itself where there is none.
    counts: np.ndarray  # The number of copies of each row.
    min_cluster_size: int
    min_samples: int
    smallest_scale: int
    geometry: Geometry

    def vote(self, layout: np.ndarray) -> Votes:
        """Give one run's votes. Rows that the run did not draw are NaN in its layout."""
        n = len(layout)
        keys = np.empty(self.neighbors.shape)
        _link_keys(self.geometry.cartesian(layout), self.geometry.weights(layout), self.neighbors, keys)
        lengths = self.geometry.key_to_distance(keys)
        costs = self._mutual_reachability(lengths).ravel()
        links = np.flatnonzero(np.isfinite(costs))
        links = links[np.argsort(costs[links])]
        heads, places = np.divmod(links, min(_LINKS_PER_ROW, self.neighbors.shape[1]))
        tails = self.neighbors[heads, places]
        n_short = 0
        if len(links):
            n_short = int(np.searchsorted(costs[links], _GAP * costs[links[len(links) // 2]], "right"))

        scales = self.smallest_scale * 2 ** np.arange(max(n // (3 * self.smallest_scale), 1).bit_length())
        present = ~np.isnan(layout[:, 0])
        leaves = np.empty(n, np.int32)
        parents = np.empty(n * len(scales), np.int32)
        sizes = np.empty(n * len(scales))
        rules = scales, n_short, self.min_cluster_size
        n_groups = _grow_forest(heads, tails, present, self.counts, rules, leaves, parents, sizes)
        return Votes(leaves[:, None], parents[:n_groups].copy(), 1 / sizes[:n_groups])

    def _mutual_reachability(self, lengths: np.ndarray) -> np.ndarray:
        """Lengthen the links of rows in thin places, as HDBSCAN does, so that they bridge nothing."""
        rank = min(self.min_samples - 1, lengths.shape[1]) - 1
        linked = lengths[:, :_LINKS_PER_ROW]
        if rank < 0:
            return linked
        cores = np.fmax.reduce(np.partition(lengths, rank, axis=1)[:, : rank + 1], axis=1)
        return np.maximum(linked, np.maximum(cores[:, None], cores[self.neighbors[:, :_LINKS_PER_ROW]]))


def _shifted(groups: np.ndarray, offset: int) -> np.ndarray:
    return np.where(groups >= 0, groups + offset, groups)


@kernel
def _link_keys(points: np.ndarray, weights: np.ndarray, neighbors: np.ndarray, keys: np.ndarray) -> None:
    for row in range(len(neighbors)):
        for place in range(neighbors.shape[1]):
            other = neighbors[row, place]
            square = 0.0
            for axis in range(points.shape[1]):
                square += (points[row, axis] - points[other, axis]) ** 2
            keys[row, place] = np.nan if other == row else square * weights[row] * weights[other]


@inlined
def _root(roots: np.ndarray, row: int) -> int:
    while roots[row] != row:
        roots[row] = roots[roots[row]]
        row = roots[row]
    return row


@kernel
def _grow_forest(
    heads: np.ndarray,
    tails: np.ndarray,
    present: np.ndarray,
    counts: np.ndarray,
    rules: tuple[np.ndarray, int, int],
    leaves: np.ndarray,
    parents: np.ndarray,
    sizes: np.ndarray,
) -> int:
    """Follow the sorted links once for each scale, joining a group that is too small. Give the groups' number."""
    scales, n_short, min_cluster_size = rules
    n = len(present)
    roots = np.arange(n)
    n_distinct = np.ones(n, np.int64)
    n_copies = counts.copy()
    open_links = np.arange(len(heads))
    n_open = len(heads)
    group_of = np.empty(n, np.int32)
    members = np.empty(len(parents), np.int64)  # One row of each group.
    n_groups = 0
    first_of_last_scale = 0
    for scale in scales:
        n_left = 0
        for link in open_links[:n_open]:
            a = _root(roots, heads[link])
            b = _root(roots, tails[link])
            if a == b:
                continue
            below_scale = link < n_short and min(n_distinct[a], n_distinct[b]) < scale
            if below_scale or min(n_copies[a], n_copies[b]) < min_cluster_size:
                roots[a] = b
                n_distinct[b] += n_distinct[a]
                n_copies[b] += n_copies[a]
            else:
                open_links[n_left] = link
                n_left += 1
        n_open = n_left

        first = n_groups
        for row in range(n):
            if roots[row] == row and present[row]:
                group_of[row] = n_groups
                members[n_groups] = row
                parents[n_groups] = NO_PARENT
                sizes[n_groups] = n_distinct[row]
                n_groups += 1
        for group in range(first_of_last_scale, first):
            parents[group] = group_of[_root(roots, members[group])]
        if first == 0:
            for row in range(n):
                leaves[row] = group_of[_root(roots, row)] if present[row] else ABSENT
        first_of_last_scale = first
    return n_groups


@kernel
def _drop_empty_groups(
    leaves: np.ndarray, parents: np.ndarray, weights: np.ndarray, new_parents: np.ndarray, new_weights: np.ndarray
) -> int:
    """Renumber `leaves` in place, fill in the groups that are left, and give their number."""
    used = np.zeros(len(parents), np.bool_)
    for group in leaves.ravel():
        if group >= 0:
            used[group] = True
    numbers = np.empty(len(parents), np.int32)
    n_groups = 0
    for group in range(len(parents)):
        numbers[group] = n_groups
        if used[group]:
            n_groups += 1
            if parents[group] >= 0:
                used[parents[group]] = True
    for group in range(len(parents)):
        if used[group]:
            new_parents[numbers[group]] = numbers[parents[group]] if parents[group] >= 0 else NO_PARENT
            new_weights[numbers[group]] = weights[group]
    flat = leaves.ravel()
    for i in range(len(flat)):
        if flat[i] >= 0:
            flat[i] = numbers[flat[i]]
    return n_groups


@inlined
def _group_sums(leaves: np.ndarray, parents: np.ndarray, vector: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(parents))
    for row in range(len(leaves)):
        for run in range(leaves.shape[1]):
            if leaves[row, run] >= 0:
                sums[leaves[row, run]] += vector[row]
    for group in range(len(parents)):
        if parents[group] >= 0:
            sums[parents[group]] += sums[group]
    return sums


@kernel
def _multiply(
    leaves: np.ndarray, parents: np.ndarray, weights: np.ndarray, vector: np.ndarray, product: np.ndarray
) -> None:
    sums = _group_sums(leaves, parents, vector)
    for group in range(len(parents) - 1, -1, -1):
        sums[group] *= weights[group]
        if parents[group] >= 0:
            sums[group] += sums[parents[group]]
    for row in range(len(leaves)):
        total = 0.0
        for run in range(leaves.shape[1]):
            if leaves[row, run] >= 0:
                total += sums[leaves[row, run]]
        product[row] = total


@kernel
def _sweep(
    leaves: np.ndarray, parents: np.ndarray, weights: np.ndarray, order: np.ndarray, cuts: np.ndarray
) -> None:
    surplus = _group_sums(leaves, parents, np.ones(len(leaves)))  # A group's rows ahead, less those passed.
    cut = 0.0
    for step in range(len(order)):
        for run in range(leaves.shape[1]):
            group = leaves[order[step], run]
            while group >= 0:
                cut += weights[group] * (surplus[group] - 1)
                surplus[group] -= 2
                group = parents[group]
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
