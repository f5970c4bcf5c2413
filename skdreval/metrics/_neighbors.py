"""Each row's nearest rows, and their ranks.

The nearest other row has rank 1. Rows that are equally far share a span of ranks, and take each rank
in it with the same probability. The measures are expectations under that rule, so no order is chosen.
"""

from typing import NamedTuple

import numpy as np

from skdreval._distances.smallest import Smallest, kth_smallest
from skdreval._simd.jit import inlined, kernel

_MOST_COUNTED_RANKS = 80  # Beyond this, sorting is faster.
_CACHED_COLUMNS = 4096
_GROUPS_PER_NEIGHBOR = 4
_SHARES_TOLERANCE = 1e-6  # Above the rounding of a block's sum of shares.


class Spans(NamedTuple):
    """For each neighbour, the first and last rank that it shares with the rows that are as far."""

    first: np.ndarray
    last: np.ndarray

    @property
    def middle(self) -> np.ndarray:
        return (self.first + self.last) / 2


class Neighbors(NamedTuple):
    """The k nearest of each row of a block, and all that tie with the k-th, flattened, nearest first."""

    starts: np.ndarray  # Where each row's neighbours begin, and where the last row's end.
    rows: np.ndarray
    columns: np.ndarray
    spans: Spans
    shares: np.ndarray  # The probability of being among the first k.

    @classmethod
    def of(cls, keys: np.ndarray, k: int) -> "Neighbors":
        """Find them in a block of keys, in which a row's own is the lowest."""
        nearest, nearest_keys = _smallest(keys, min(k + 2, keys.shape[1]))
        starts = np.zeros(len(keys) + 1, np.int64)
        _count_neighbors(keys, nearest_keys, k, starts)
        rows, columns, first, last = (np.empty(starts[-1], np.int64) for _ in range(4))
        shares = np.empty(starts[-1])
        _list_neighbors(keys, nearest, k, starts, rows, columns, first, last, shares)
        return cls(starts, rows, columns, Spans(first, last), shares)

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sum a value of each neighbour for each row."""
        return np.add.reduceat(values, self.starts[:-1])

    def spans_in(self, keys: np.ndarray) -> Spans:
        """Rank these neighbours in another space."""
        spans = Spans(np.zeros(len(self.rows), np.int64), np.zeros(len(self.rows), np.int64))
        is_many = self.starts[1:] - self.starts[:-1] > _MOST_COUNTED_RANKS
        _count_ranks(keys, (~is_many).nonzero()[0], self.starts, self.columns, *spans)
        if is_many.any():
            ordered = keys[is_many]
            ordered.sort(axis=1)
            search_ranks(keys, ordered, is_many.nonzero()[0], self.starts, self.columns, *spans)
        return spans

    def span_of_nth(self, keys: np.ndarray, nth: int) -> Spans:
        """Rank in another space only each row's neighbour that comes `nth` there. Each counts as its share."""
        order = np.lexsort((keys[self.rows, self.columns], self.rows))
        totals = np.cumsum(self.shares[order])
        before = np.append(0, totals)[self.starts[:-1]]
        places = totals.searchsorted(before + nth - _SHARES_TOLERANCE)
        rows = np.arange(len(keys))
        spans = Spans(np.zeros(len(rows), np.int64), np.zeros(len(rows), np.int64))
        _count_ranks(keys, rows, np.arange(len(rows) + 1), self.columns[order[places]], *spans)
        return spans

    def shares_of(self, others: "Neighbors", keys: np.ndarray) -> np.ndarray:
        """Give the probability that each of `others` is among these, which were found in `keys`."""
        farthest = self.starts[1:] - 1
        limits = keys[self.rows[farthest], self.columns[farthest]][others.rows]
        found = keys[others.rows, others.columns]
        return np.where(found == limits, self.shares[farthest][others.rows], found < limits)

    def excess(self, spans: Spans, k: int) -> np.ndarray:
        """Give each row's expected sum, over its k neighbours, of how far their ranks in `spans` lie beyond k."""
        sums = np.zeros(len(self.starts) - 1)
        _add_excess(self.rows, self.shares, *spans, k, sums)
        return sums

    def relative_error(self, spans: Spans, k: int) -> np.ndarray:
        """Give each row's expected sum, over its k neighbours, of |rank in `spans` - own rank| / own rank."""
        sums = np.zeros(len(self.starts) - 1)
        _add_relative_errors(self.rows, *self.spans, *spans, k, sums)
        return sums


@kernel
def may_tie_at(keys: np.ndarray, k: int) -> bool:
    """Whether some row's k-th neighbour may be as far as the next. False is sure, and cheaper than finding them.

    The columns are dealt out to groups. The k-th neighbour is no farther than the (k + 1)-th smallest of their
    minima, as the row's own key is the lowest. So only the few keys up to that bound need to be compared.
    """
    n = keys.shape[1]
    n_groups = min(n, max(_GROUPS_PER_NEIGHBOR * (k + 1), int(2 * np.sqrt(n))))
    minima = np.empty(n_groups)
    near = np.empty(n_groups)
    spare = np.empty(n_groups)
    for i in range(len(keys)):
        row = keys[i]
        _fill_group_minima(row, minima)
        for group in range(n_groups):
            near[group] = minima[group]
        bound = kth_smallest(near, n_groups, k, spare)
        n_near = 0
        for group in range(n_groups):
            if minima[group] <= bound:
                for j in range(group, n, n_groups):
                    if row[np.uint64(j)] <= bound:
                        if n_near == n_groups:
                            return True
                        near[n_near] = row[j]
                        n_near += 1
        if n_near <= k or _has_equals(near, n_near):
            return True
    return False


@inlined
def _fill_group_minima(row: np.ndarray, minima: np.ndarray) -> None:
    minima[:] = np.inf
    for start in range(0, len(row), len(minima)):
        part = row[start : start + len(minima)]
        for group in range(len(part)):
            minima[group] = np.fmin(minima[group], part[group])  # Compiles to faster code than min().


@inlined
def _has_equals(values: np.ndarray, count: int) -> bool:
    n_equal = 0
    for i in range(count):
        for j in range(count):
            n_equal += values[i] == values[j]
    return n_equal > count


def _smallest(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    if count <= max(_MOST_COUNTED_RANKS, keys.shape[1] // 50) or np.isnan(keys).any():  # `Smallest` refuses NaN.
        return Smallest(len(keys), count).add(keys).finish()
    columns = np.argpartition(keys, count - 1, axis=1)[:, :count]
    order = np.argsort(np.take_along_axis(keys, columns, axis=1), axis=1)
    columns = np.take_along_axis(columns, order, axis=1)
    return columns, np.take_along_axis(keys, columns, axis=1)


@kernel
def _count_neighbors(keys: np.ndarray, nearest_keys: np.ndarray, k: int, starts: np.ndarray) -> None:
    for i in range(len(keys)):
        count = k
        if k + 1 < keys.shape[1] and nearest_keys[i, k] == nearest_keys[i, k + 1]:
            count = _count_below(keys[i], nearest_keys[i, k])[1] - 1
        starts[i + 1] = starts[i] + count


@kernel
def _list_neighbors(
    keys: np.ndarray,
    nearest: np.ndarray,
    k: int,
    starts: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    shares: np.ndarray,
) -> None:
    for i in range(len(keys)):
        before = starts[i] - 1  # Plus a rank, this gives a place in the flat arrays.
        count = starts[i + 1] - starts[i]
        rank = 1
        while rank <= k:
            key = keys[i, nearest[i, rank]]
            end = rank
            while end <= k and keys[i, nearest[i, end]] == key:
                columns[before + end] = nearest[i, end]
                end += 1
            if end > k and count > k:  # The tie goes on beyond those that were selected.
                end = rank
                for j in range(keys.shape[1]):
                    if keys[i, j] == key:
                        columns[before + end] = j
                        end += 1
            for place in range(before + rank, before + end):
                rows[place] = i
                first[place] = rank
                last[place] = end - 1
                shares[place] = min((k + 1 - rank) / (end - rank), 1.0)
            rank = end


@inlined
def _count_below(keys: np.ndarray, limit: float) -> tuple[int, int]:
    below = 0
    up_to = 0
    for j in range(len(keys)):
        below += keys[j] < limit
        up_to += keys[j] <= limit
    return below, up_to


@kernel
def _count_ranks(
    keys: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
) -> None:
    for i in rows:
        row = keys[i]
        for start in range(0, len(row), _CACHED_COLUMNS):
            part = row[start : start + _CACHED_COLUMNS]
            for place in range(starts[i], starts[i + 1]):
                below, up_to = _count_below(part, row[columns[place]])
                first[place] += below
                last[place] += up_to
        for place in range(starts[i], starts[i + 1]):
            last[place] -= 1  # The row itself was counted.


@kernel
def search_ranks(
    keys: np.ndarray,
    ordered: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
) -> None:
    """Bisect for all of a row's neighbours in step, without branches, so that their loads overlap."""
    n = keys.shape[1]
    for position in range(len(rows)):
        own = slice(starts[rows[position]], starts[rows[position] + 1])
        wanted = keys[rows[position]][columns[own]]
        row = ordered[position]
        below = first[own]  # The last place with a lower key: at least 0, which is the row's own.
        up_to = last[own]
        width = n
        while width > 1:
            half = width // 2
            for j in range(len(wanted)):
                below[j] += half * (row[np.uint64(below[j] + half)] < wanted[j])
                up_to[j] += half * (row[np.uint64(up_to[j] + half)] <= wanted[j])
            width -= half
        below += 1


@inlined
def _sum_up_to(count: int) -> int:
    return max(count, 0) * (count + 1) // 2


@inlined
def _mean_excess(first: int, last: int, limit: int) -> float:
    """Give the mean of max(rank - limit, 0) over a span of ranks."""
    return (_sum_up_to(last - limit) - _sum_up_to(first - 1 - limit)) / (last + 1 - first)


@kernel
def _add_excess(
    rows: np.ndarray, shares: np.ndarray, first: np.ndarray, last: np.ndarray, k: int, sums: np.ndarray
) -> None:
    for place in range(len(rows)):
        sums[rows[place]] += shares[place] * _mean_excess(first[place], last[place], k)


@kernel
def _add_relative_errors(
    rows: np.ndarray,
    own_first: np.ndarray,
    own_last: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    k: int,
    sums: np.ndarray,
) -> None:
    for place in range(len(rows)):
        errors = 0.0
        for rank in range(own_first[place], min(own_last[place], k) + 1):
            above = _mean_excess(first[place], last[place], rank)
            below = _mean_excess(-last[place], -first[place], -rank)
            errors += (above + below) / rank
        sums[rows[place]] += errors / (own_last[place] + 1 - own_first[place])
