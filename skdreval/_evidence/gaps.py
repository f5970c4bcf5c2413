"""Whether the data's own density has a gap between neighbouring clusters, for anyone's labels."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from skdreval._distances.dense import PointSpace
from skdreval._distances.neighbors import Neighbors, nearest_rows
from skdreval._distances.space import Space
from skdreval._evidence.coordinates import Axes, axes_of, without_rounding, without_skew
from skdreval._evidence.line import Line
from skdreval._evidence.links import close_links

N_NEIGHBORS = 15  # The row itself included.
SIGNIFICANCE = 0.05
NO_ROWS = np.empty(0, np.intp)
_FEWEST_ROWS_FOR_A_TEST = 3
_MOST_ROWS_FOR_RADIUS = 2000
_ENOUGH_ROWS = 1250  # In the smaller group. A pair with twice as many, or more, is thinned.
_THINNING_SEED = 2_718_281_828  # Not a common one, whose draws may also have made the data or their labels.


class Pair(NamedTuple):
    """The rows of two neighbouring groups, and of the other groups that touch them."""

    first: np.ndarray
    second: np.ndarray
    others: list[np.ndarray]
    is_apart: bool  # One of the two has no neighbour in any other group, which is a gap in itself.
    strays: np.ndarray = NO_ROWS  # Rows of no group that belong with these two.

    @property
    def is_testable(self) -> bool:
        return min(len(self.first), len(self.second)) >= _FEWEST_ROWS_FOR_A_TEST


class GapTest:
    """Tests on one data set. Its rows should be distinct, as copies make peaks of their own."""

    def __init__(self, space: Space, neighbors: Neighbors) -> None:
        self.space = space
        self.indices = neighbors.indices[:, 1:N_NEIGHBORS]
        self.distances = neighbors.distances[:, 1:N_NEIGHBORS]
        self.related = close_links(neighbors)[:, : N_NEIGHBORS - 1]

    @cached_property
    def _axes(self) -> Axes:
        return axes_of(self.space)

    @property
    def coordinates(self) -> np.ndarray:
        return self._axes.points

    @cached_property
    def _unrounded(self) -> np.ndarray:
        rows = np.arange(self.space.n)[:: math.ceil(self.space.n / _MOST_ROWS_FOR_RADIUS)]
        radii = np.linalg.norm(self.coordinates[rows] - self.coordinates[self.indices[rows, -1]], axis=1)
        return without_rounding(self._axes.sure_points, float(np.median(radii)))

    @cached_property
    def _symmetric(self) -> np.ndarray:
        return without_skew(self._unrounded)

    @cached_property
    def _lots(self) -> np.ndarray:
        return np.random.default_rng(_THINNING_SEED).random(self.space.n, np.float32)

    def p_value(self, pair: Pair, *, symmetric: bool = False) -> float:
        """Test a pair, in the columns as they are or made `symmetric`."""
        if pair.is_apart:
            return 0.0
        if not pair.is_testable:
            return 1.0
        return self.line(pair, symmetric=symmetric).valley().p_value

    def line(self, pair: Pair, *, symmetric: bool = False) -> Line:
        points = self._symmetric if symmetric else self._unrounded
        share = 1 / max(min(len(pair.first), len(pair.second)) // _ENOUGH_ROWS, 1)
        sides = [pair.first, pair.second, np.concatenate([NO_ROWS, *pair.others]), pair.strays]
        if share < 1:  # All alike, so that their densities still compare.
            sides = [rows[self._lots[rows] < share] for rows in sides]
        return Line.between(*(points.take(rows, axis=0) for rows in sides))

    def neighboring_pairs(
        self, groups: list[np.ndarray], *, all_linked: bool = False
    ) -> tuple[np.ndarray, dict[tuple[int, int], Pair]]:
        """Give each group's nearest, and those pairs by their ordered numbers.

        The nearest is the group with which it shares most neighbours, or else that with the nearest centre.
        `all_linked` adds the pairs that share any and have no third group between them: two curved groups may
        come close in one place only.
        """
        links = self.links_between(groups)
        nearest = np.ravel(links.argmax(axis=1))
        is_island = np.diff(links.indptr) == 0
        centres = self._centres(groups)
        if is_island.any():
            nearest[is_island] = nearest_rows(PointSpace(centres, "euclidean"), 2).indices[is_island, 1]
        linked = np.split(links.indices, links.indptr[1:-1])
        wanted = list(enumerate(nearest.tolist()))
        if all_linked:
            for first, others in enumerate(linked):
                wanted += [(first, second) for second in _unobstructed(centres, first, others).tolist()]
        pairs = {}
        for first, second in dict.fromkeys(map(_ordered, wanted)):
            touching = {*linked[first].tolist(), *linked[second].tolist()} - {first, second}
            around = [groups[other] for other in sorted(touching)]
            pairs[first, second] = Pair(groups[first], groups[second], around, is_island[[first, second]].any())
        return nearest, pairs

    def completed(self, labels: np.ndarray) -> np.ndarray:
        """Give each row without a label that of the nearest row with one, if neighbours lead there."""
        rows, places = np.nonzero(self.related & (labels < 0)[:, None])
        ends = self.indices[rows, places]
        sources = np.unique(ends[labels[ends] >= 0])
        if not len(sources):
            return labels
        steps = sparse.csr_array(
            (self.distances[rows, places], (rows.astype(np.int32), ends)), (self.space.n,) * 2
        )
        nearest = dijkstra(steps, directed=False, indices=sources, return_predecessors=True, min_only=True)[2]
        return np.where(nearest >= 0, labels[np.maximum(nearest, 0)], labels)

    def _centres(self, groups: list[np.ndarray]) -> np.ndarray:
        sizes = np.array([len(rows) for rows in groups])
        members = np.ones(sizes.sum()), np.concatenate(groups), np.append(0, sizes.cumsum())
        return sparse.csr_array(members, (len(groups), self.space.n)) @ self.coordinates / sizes[:, None]

    def links_between(self, groups: list[np.ndarray]) -> sparse.csr_array:
        labels = np.full(self.space.n, -1, np.int32)
        for label, rows in enumerate(groups):
            labels[rows] = label
        others = labels.take(self.indices)
        own = labels[:, None]
        rows, places = np.nonzero((others != own) & (others >= 0) & (own >= 0) & self.related)
        links = sparse.csr_array((np.ones(len(rows)), (labels[rows], others[rows, places])), (len(groups),) * 2)
        return links + links.T


def _unobstructed(centres: np.ndarray, group: int, others: np.ndarray) -> np.ndarray:
    """Keep those of `others` for which no third is nearer to both ends than these are to each other."""
    from_group = np.linalg.norm(centres[others] - centres[group], axis=1)
    detours = np.maximum(from_group, cdist(centres[others], centres[others]))
    return others[~(detours < from_group[:, None]).any(axis=1)]


def _ordered(numbers: tuple[int, int]) -> tuple[int, int]:
    return min(numbers), max(numbers)


def groups_of(labels: np.ndarray) -> list[np.ndarray]:
    """Give the rows of each label from 0 up."""
    rows = np.argsort(labels, kind="stable")
    return np.split(rows, np.searchsorted(labels[rows], np.arange(labels.max() + 1)))[1:]
