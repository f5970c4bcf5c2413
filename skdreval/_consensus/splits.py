"""The spectral cut of the votes, repeated to give a tree."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skdreval._consensus.coassociation import NOISE
from skdreval._consensus.eigenvector import second_eigenvector
from skdreval._consensus.votes import Votes
from skdreval._runtime.cancelling import stop_if_abandoned
from skdreval._runtime.threads import map_threads
from skdreval._simd.forests import all_roots

NO_SPLIT = -1
_POLISHING_ROUNDS = 8
# A part with less than this share of the rows is left whole, once its best cut is as poor as this.
_FINEST_SHARE = 1 / 128
_POOR_CUT = 0.3
# Data with many tight clumps shed them one at a time, which takes quadratic time. So after a few lopsided cuts
# a large part must be cut more evenly. Its clumps are then shed by smaller parts.
_MOST_ROWS_CUT_FREELY = 5000
_MOST_LOPSIDED_CUTS = 4
_LOPSIDED_SHARE = 0.05
_EVEN_SHARE = 0.25
_FEWEST_ROWS_FOR_THREADS = 3000  # With fewer, most of the time is spent in Python.


class Splits(NamedTuple):
    """Split i parts `order[starts[i]:middles[i]]` from `order[middles[i]:stops[i]]`. Parents come first."""

    n_rows: int
    order: np.ndarray  # Without the few rows that the runs link to no cluster, as when none drew them.
    starts: np.ndarray
    middles: np.ndarray
    stops: np.ndarray
    parents: np.ndarray  # NO_SPLIT for the root.
    normalized_cuts: np.ndarray

    def sides(self, split: int) -> tuple[np.ndarray, np.ndarray]:
        middle = self.middles[split]
        return self.order[self.starts[split] : middle], self.order[middle : self.stops[split]]

    def children(self) -> np.ndarray:
        """Give the split of each split's two sides, or NO_SPLIT where a side is a leaf."""
        children = np.full((len(self.parents), 2), NO_SPLIT)
        inner = np.arange(1, len(self.parents))
        is_second = self.starts[inner] != self.starts[self.parents[inner]]
        children[self.parents[inner], is_second.astype(np.intp)] = inner
        return children

    def with_ancestors(self, marked: np.ndarray) -> np.ndarray:
        marked = marked.copy()
        for split in range(len(marked) - 1, 0, -1):
            marked[self.parents[split]] |= marked[split]
        return marked

    def highest_above(self, values: np.ndarray) -> np.ndarray:
        """Give each split the greatest of its own value and its ancestors'."""
        values = values.copy()
        for split in range(1, len(values)):
            values[split] = max(values[split], values[self.parents[split]])
        return values

    def labels(self, made: np.ndarray) -> np.ndarray:
        """Label the rows after the splits `made`, which must include their parents."""
        boundaries = np.zeros(len(self.order), np.intp)
        boundaries[self.middles[made]] = 1
        labels = np.full(self.n_rows, NOISE)
        labels[self.order] = np.cumsum(boundaries)
        return labels


class _Part(NamedTuple):
    """Rows that wait to be split."""

    start: int
    stop: int
    parent: int
    votes: Votes  # Among these rows and maybe others.
    places: np.ndarray  # Where these rows are in `votes`.
    n_lopsided_cuts: int = 0  # Among the cuts that led here.


class _Cut(NamedTuple):
    votes: Votes  # Among the rows of the part.
    side: np.ndarray
    normalized_cut: float


def split_repeatedly(votes: Votes, counts: np.ndarray, min_cluster_size: int) -> Splits:
    """Cut in two again and again. `counts` are the rows' numbers of copies, which count towards the size."""
    n = len(counts)
    components = _components(votes)
    order = np.flatnonzero(np.bincount(components, counts)[components] >= min_cluster_size)
    pending = [_Part(0, len(order), NO_SPLIT, votes, order.copy())]
    if not len(order):  # Then the rows are too few for more than one cluster.
        order = np.arange(n)

    def split(part: _Part) -> _Cut | None:
        stop_if_abandoned()
        rows = order[part.start : part.stop]
        if len(rows) < 2 or counts[rows].sum() < 2 * min_cluster_size:
            return None
        inner = part.votes.take(part.places)
        if np.ptp(components[rows]) > 0:
            return _Cut(inner, _larger_components(components[rows]), 0.0)
        least_sizes = [min_cluster_size]
        if len(rows) > _MOST_ROWS_CUT_FREELY and part.n_lopsided_cuts >= _MOST_LOPSIDED_CUTS:
            least_sizes.insert(0, max(int(_EVEN_SHARE * len(rows)), min_cluster_size))
        side, normalized_cut = _bisect(inner, counts[rows], least_sizes)
        if normalized_cut == np.inf or (normalized_cut > _POOR_CUT and len(rows) < _FINEST_SHARE * n):
            return None
        return _Cut(inner, side, normalized_cut)

    spread = map_threads if n >= _FEWEST_ROWS_FOR_THREADS else map
    found: list[tuple[int, int, int, int]] = []
    normalized_cuts = []
    while pending:
        parts = pending
        pending = []
        for part, cut in zip(parts, spread(split, parts), strict=True):
            if cut is None:
                continue
            rows = order[part.start : part.stop]
            first = np.flatnonzero(cut.side)
            second = np.flatnonzero(~cut.side)
            middle = part.start + len(first)
            order[part.start : part.stop] = np.concatenate([rows[first], rows[second]])
            is_lopsided = cut.normalized_cut > 0 and min(len(first), len(second)) < _LOPSIDED_SHARE * len(rows)
            n_lopsided = part.n_lopsided_cuts + is_lopsided
            pending.append(_Part(part.start, middle, len(found), cut.votes, first, n_lopsided))
            pending.append(_Part(middle, part.stop, len(found), cut.votes, second, n_lopsided))
            found.append((part.start, middle, part.stop, part.parent))
            normalized_cuts.append(cut.normalized_cut)
    starts, middles, stops, parents = np.array(found, np.intp).reshape(-1, 4).T
    return Splits(n, order, starts, middles, stops, parents, np.array(normalized_cuts))


def _larger_components(components: np.ndarray) -> np.ndarray:
    """Mark about half of the rows, in whole components. The runs say nothing of which belong together."""
    return components <= min(np.median(components), components.max() - 1)


def _components(votes: Votes) -> np.ndarray:
    """Number the sets of rows that no run links to each other, from the largest down."""
    tops = all_roots(np.where(votes.parents >= 0, votes.parents, np.arange(len(votes.parents), dtype=np.int32)))
    components = np.arange(len(votes.leaves))
    for leaves in votes.leaves.T:
        present = leaves >= 0
        _, firsts, groups = np.unique(tops[leaves[present]], return_index=True, return_inverse=True)
        if np.array_equal(components[present][firsts][groups], components[present]):
            continue  # This run links nothing new.
        n_components = components.max() + 1
        size = n_components + len(groups)
        links = (components[present], n_components + groups)
        graph = sparse.coo_array((np.ones(len(groups), bool), links), (size, size))
        components = connected_components(graph, directed=False)[1][components]
        if not components.any():
            return components
    ranks = np.argsort(np.argsort(-np.bincount(components), kind="stable"))
    return ranks[components]


def _bisect(votes: Votes, counts: np.ndarray, least_sizes: list[int]) -> tuple[np.ndarray, float]:
    """Give a side of the least normalised cut along the second eigenvector, and that cut, or infinity.

    Both sides have the first of `least_sizes` that any cut allows.
    """
    degrees = votes.times(np.ones(len(counts)))
    positions = second_eigenvector(votes, degrees)
    order = np.argsort(positions)
    volumes = np.cumsum(degrees[order])[:-1]
    cuts = votes.cuts_along(order)[:-1]
    normalized_cuts = cuts / volumes + cuts / (degrees.sum() - volumes)
    sizes = np.cumsum(counts[order])[:-1]
    smaller_sizes = np.minimum(sizes, counts.sum() - sizes)
    smaller_sizes[np.diff(positions[order]) <= 0] = 0  # Rows that no run tells apart stay together.
    side = np.zeros(len(counts), bool)
    for least_size in least_sizes:
        allowed = smaller_sizes >= least_size
        if allowed.any():
            best = np.where(allowed, normalized_cuts, np.inf).argmin()
            side[order[: best + 1]] = True
            return _polished(votes, degrees, side, counts, least_size)
    return side, np.inf


def _polished(
    votes: Votes, degrees: np.ndarray, side: np.ndarray, counts: np.ndarray, min_cluster_size: int
) -> tuple[np.ndarray, float]:
    """Move the rows that one eigenvector left on the wrong side, while that lowers the normalised cut."""
    best_side = side
    best_cut = np.inf
    for _ in range(_POLISHING_ROUNDS + 1):
        to_side = votes.times(side.astype(np.float64))
        volume = degrees[side].sum()
        other_volume = degrees.sum() - volume
        cut = max(to_side[~side].sum(), 0.0)
        normalized_cut = cut / volume + cut / other_volume
        if normalized_cut >= best_cut:
            break
        best_side = side
        best_cut = normalized_cut
        side = to_side > degrees / 2
        if min(counts[side].sum(), counts[~side].sum()) < min_cluster_size or np.array_equal(side, best_side):
            break
    return best_side, best_cut
