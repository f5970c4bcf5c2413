"""How one run votes: it joins neighbouring rows in the order of their distance in its layout."""

from typing import NamedTuple

import numpy as np

from skdreval._consensus.coassociation import ABSENT
from skdreval._consensus.core import Core
from skdreval._consensus.votes import NO_PARENT, Votes
from skdreval._evidence.gaps import N_NEIGHBORS
from skdreval._evidence.links import close_links
from skdreval._geometry import Geometry
from skdreval._runtime.cancelling import stop_if_abandoned
from skdreval._simd.forests import find_root
from skdreval._simd.jit import kernel

_SMALLEST_SCALE = 4
_LINKS_PER_ROW = N_NEIGHBORS - 1
_GAP = 6.0  # A link this many times the median is not followed for the sake of size.
_TIE_BREAKER = 1e-3  # Many links of a row cost its core distance. The shortest then goes first.
_PLACE_BITS = 4  # A link's number is its row, and then its place among the row's neighbours.


class Ballot(NamedTuple):
    """What every run is asked to vote on."""

    neighbors: np.ndarray  # (rows, k): each row's neighbours in the data; itself where there is none.
    counts: np.ndarray  # The number of copies of each row.
    min_cluster_size: int
    min_samples: int
    smallest_scale: int
    geometry: Geometry

    @classmethod
    def of(cls, core: Core, min_cluster_size: int, min_samples: int, geometry: Geometry) -> "Ballot":
        own_rows = np.arange(len(core.rows), dtype=np.int32)[:, None]
        links = np.where(close_links(core.neighbors), core.indices[:, 1:], own_rows)
        smallest_scale = _SMALLEST_SCALE if core.heaps is None else 1
        return cls(links, core.counts, min_cluster_size, min_samples, smallest_scale, geometry)

    def vote_all(self, layouts: np.ndarray) -> Votes:
        votes = []
        for layout in layouts:
            stop_if_abandoned()
            self.geometry.check_points(layout[~np.isnan(layout[:, 0])])
            votes.append(self.vote(layout))
        return Votes.join(votes)

    def vote(self, layout: np.ndarray) -> Votes:
        """Give one run's votes. Rows that the run did not draw are NaN in its layout."""
        n = len(layout)
        links = self._sorted_links(layout)
        longest_short = 0.0
        if len(links):
            median = self.geometry.key_to_distance(links["cost"][len(links) // 2])
            longest_short = self.geometry.distance_to_key(_GAP * float(median))

        # A group that is too small always leaves by its shortest link, so those of a spanning tree are enough.
        tree = np.empty((n, 3), np.int32)
        n_links = _span(links["number"], links["cost"], self.neighbors, longest_short, tree)

        scales = self.smallest_scale * 2 ** np.arange(max(n // (3 * self.smallest_scale), 1).bit_length())
        present = np.flatnonzero(~np.isnan(layout[:, 0]))
        leaves = np.full(n, ABSENT, np.int32)
        parents = np.empty(n * len(scales), np.int32)
        sizes = np.empty(n * len(scales), np.int32)
        rules = scales, self.min_cluster_size
        n_groups = _grow_forest(tree[:n_links], present, self.counts, rules, leaves, parents, sizes)
        return Votes(leaves[:, None], parents[:n_groups].copy(), 1 / sizes[:n_groups])

    def _sorted_links(self, layout: np.ndarray) -> np.ndarray:
        """Sort the links, having lengthened those in thin places as HDBSCAN does, lest they bridge groups."""
        keys = np.empty(self.neighbors.shape, np.float32)
        _link_keys(self.geometry.cartesian(layout), self.geometry.weights(layout), self.neighbors, keys)
        cores = np.zeros(len(keys), np.float32)
        if self.min_samples > 1:
            _core_keys(keys, self.min_samples - 1, cores)
        links = np.empty(len(keys) * _LINKS_PER_ROW, [("number", np.uint32), ("cost", np.float32)])
        links = links[: _reach(keys, cores, self.neighbors, links["number"], links["cost"])]
        links.view(np.uint64).sort()  # Far quicker than `argsort`. The bits of a positive float rise with it.
        return links


@kernel
def _link_keys(points: np.ndarray, weights: np.ndarray, neighbors: np.ndarray, keys: np.ndarray) -> None:
    for row in range(len(neighbors)):
        for place in range(neighbors.shape[1]):
            other = np.uint32(neighbors[row, place])
            square = 0.0
            for axis in range(points.shape[1]):
                square += (points[row, axis] - points[other, axis]) ** 2
            keys[row, place] = np.nan if other == row else square * weights[row] * weights[other]


@kernel
def _core_keys(keys: np.ndarray, rank: int, cores: np.ndarray) -> None:
    """Give each row's `rank`-th least key, or the greatest if it has fewer that are not NaN."""
    block = 256  # Rows side by side, so that an insertion sort needs no branch.
    least = np.empty((rank, block), np.float32)
    moving = np.empty(block, np.float32)
    for first in range(0, len(keys), block):
        n_rows = min(block, len(keys) - first)
        least[:] = np.inf
        for place in range(keys.shape[1]):
            for row in range(n_rows):
                key = keys[first + row, place]
                moving[row] = key if key >= 0 else np.inf
            for slot in range(min(place + 1, rank)):
                for row in range(n_rows):
                    held = least[slot, row]
                    least[slot, row] = min(held, moving[row])
                    moving[row] = max(held, moving[row])
        for row in range(n_rows):
            slot = rank - 1
            while slot > 0 and least[slot, row] == np.inf:
                slot -= 1
            cores[first + row] = least[slot, row]


@kernel
def _reach(
    keys: np.ndarray, cores: np.ndarray, neighbors: np.ndarray, numbers: np.ndarray, costs: np.ndarray
) -> int:
    """List the links that have a mutual reachability, and count them."""
    n_links = 0
    for row in range(len(keys)):
        for place in range(min(_LINKS_PER_ROW, keys.shape[1])):
            cost = max(keys[row, place], cores[row], cores[np.uint32(neighbors[row, place])])
            if keys[row, place] >= 0 and cost < np.inf:
                numbers[n_links] = (row << _PLACE_BITS) + place
                costs[n_links] = cost + _TIE_BREAKER * keys[row, place]
                n_links += 1
    return n_links


@kernel
def _span(
    numbers: np.ndarray, costs: np.ndarray, neighbors: np.ndarray, longest_short: float, tree: np.ndarray
) -> int:
    """List the links of Kruskal's forest as their two ends and whether they are short, and count them."""
    roots = np.arange(len(neighbors), dtype=np.uint32)
    n_links = 0
    for link in range(len(numbers)):
        head = np.uint32(numbers[link] >> _PLACE_BITS)
        tail = np.uint32(neighbors[head, np.uint32(numbers[link] % 2**_PLACE_BITS)])
        if roots[head] == roots[tail]:
            continue
        a = find_root(roots, head)
        b = find_root(roots, tail)
        root = min(a, b)
        roots[a] = roots[b] = roots[head] = roots[tail] = root
        if a != b:
            tree[n_links, 0] = head
            tree[n_links, 1] = tail
            tree[n_links, 2] = costs[link] <= longest_short
            n_links += 1
    return n_links


@kernel
def _grow_forest(
    links: np.ndarray,
    members: np.ndarray,
    counts: np.ndarray,
    rules: tuple[np.ndarray, int],
    leaves: np.ndarray,
    parents: np.ndarray,
    sizes: np.ndarray,
) -> int:
    """Follow the links once for each scale, joining a group that is too small. Give the groups' number.

    `members` are at first the rows of the run, and then one row of each group. They and `links` are used up.
    """
    scales, min_cluster_size = rules
    roots = np.arange(len(counts), dtype=np.uint32)
    n_distinct = np.ones(len(counts), np.int32)
    n_copies = counts.copy()
    group_of = np.full(len(counts), -1, np.int32)
    n_open = len(links)
    n_members = len(members)
    n_groups = 0
    for scale in scales:
        n_left = 0
        for link in range(n_open):
            a = find_root(roots, np.uint32(links[link, 0]))
            b = find_root(roots, np.uint32(links[link, 1]))
            is_short = links[link, 2]
            below_scale = is_short and min(n_distinct[a], n_distinct[b]) < scale
            if below_scale or min(n_copies[a], n_copies[b]) < min_cluster_size:
                roots[a] = b
                n_distinct[b] += n_distinct[a]
                n_copies[b] += n_copies[a]
            else:
                links[n_left, 0] = a
                links[n_left, 1] = b
                links[n_left, 2] = is_short
                n_left += 1
        n_open = n_left

        first = n_groups
        for member in range(n_members):
            row = members[member]
            root = find_root(roots, np.uint32(row))
            if group_of[root] < first:
                group_of[root] = n_groups
                members[n_groups - first] = root
                parents[n_groups] = NO_PARENT
                sizes[n_groups] = n_distinct[root]
                n_groups += 1
            if first == 0:
                leaves[row] = group_of[root]
            else:
                parents[first - n_members + member] = group_of[root]
        n_members = n_groups - first
    return n_groups
