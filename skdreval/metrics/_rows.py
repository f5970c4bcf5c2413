"""One pass over blocks of rows, for all measures that are built from values per row.

Each row is compared with all the others, so a sample of rows estimates such a measure without bias.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from skdreval._distances.space import Space
from skdreval._runtime.blocks import row_blocks
from skdreval._runtime.buffers import empty_block
from skdreval._runtime.threads import map_threads
from skdreval.metrics._comparison import Comparison, SharedWork
from skdreval.metrics._sampling import Combine, Estimate, jackknife, weighted_jackknife

if TYPE_CHECKING:
    from skdreval.metrics._neighbors import Neighbors, Spans

Value = TypeVar("Value")

ORIGINAL = 0
EMBEDDED = 1


class Block(SharedWork):
    """Some rows, and what is known of them in either space. Nothing is computed twice, or before it is needed."""

    def __init__(self, spaces: list[Space], rows: np.ndarray, *, all_rows_come: bool) -> None:
        super().__init__()
        self.spaces = spaces
        self.rows = rows
        self.all_rows_come = all_rows_come  # Whether the blocks of this pass are all rows, in order.
        self._own_places = (np.arange(len(rows)), rows)

    def keys(self, side: int) -> np.ndarray:
        """Give the keys to all rows, with a row's own below all others."""

        def compute() -> np.ndarray:
            keys = self.spaces[side].keys(self.rows)
            keys[self._own_places] = -np.inf
            return keys

        return self.once(("keys", side), compute)

    def distances(self, side: int) -> np.ndarray:
        keys = self.keys(side)
        keys[self._own_places] = 0
        distances = self.spaces[side].to_distances(keys)
        if distances is keys:
            distances = _copy(keys)
        keys[self._own_places] = -np.inf
        return distances

    def earlier_distances(self, side: int) -> np.ndarray:
        """Give the distances to the rows up to this block's last. A row's own may be anything."""
        space = self.spaces[side]
        if ("keys", side) in self._done:
            earlier = self.keys(side)[:, : self.rows[-1] + 1]
            keys = np.maximum(earlier, 0, out=empty_block(earlier.shape))
        else:
            keys = space.earlier_keys(self.rows)
        distances = space.to_distances(keys)
        if distances.flags.c_contiguous:
            return distances
        return _copy(distances)

    def knows_neighbors(self, side: int, k: int) -> bool:
        return ("neighbors", side, k) in self._done

    def neighbors(self, side: int, k: int) -> "Neighbors":
        from skdreval.metrics._neighbors import Neighbors

        return self.once(("neighbors", side, k), lambda: Neighbors.of(self.keys(side), k))

    def spans(self, side: int, k: int) -> "Spans":
        """Give the ranks in one space of the `k` neighbours in the other."""
        return self.once(("spans", side, k), lambda: self.neighbors(1 - side, k).spans_in(self.keys(side)))


def _copy(values: np.ndarray) -> np.ndarray:
    copy = empty_block(values.shape)
    copy[:] = values
    return copy


class RowMeasure(NamedTuple):
    values: Callable[[Block], np.ndarray]  # (rows,), or (rows, parts) with a `combine` of their means.
    combine: Combine | None = None
    random: bool = False  # Whether the values have sampling error of their own.
    lowest: float = -np.inf  # Rows with ties can score below the measure's range.
    unbounded: bool = False  # Whether one extreme row can outweigh all the others.
    goes_last: bool = False  # Whether it has less to do once the other measures have seen a block.

    def estimate(self, values: np.ndarray, n: int, weights: np.ndarray | None = None) -> Estimate:
        """Give the measure from the values of some rows. `weights` says for how many rows each stands."""
        parts = values.reshape(len(values), -1)
        combine = self.combine or (lambda means: means[0])
        if len(values) == n and not self.random:
            value = float(combine(parts.mean(axis=0)))
            error = 0.0
        elif weights is not None:
            value, error = weighted_jackknife(parts, weights, combine)
        else:
            value, error = jackknife(parts, combine)
            if not self.random:
                error *= (1 - len(values) / n) ** 0.5
        return Estimate(max(value, self.lowest), error, len(values))


def sampled_rows(comparison: Comparison, size: int) -> np.ndarray:
    """Give a sample of rows. A larger one starts with the smaller."""
    if size == comparison.n:
        return np.arange(size)
    return comparison.shuffled_rows()[:size]


def scan(
    comparison: Comparison, rows: np.ndarray, work: Callable[[Block], Value], *, reads_data: bool
) -> list[Value]:
    """Apply `work` to each block of `rows`. `reads_data` says whether it looks beyond the embedding."""
    original = comparison.original
    if reads_data:
        original = original.remembered()
    spaces = [original, comparison.embedded]
    all_rows_come = np.array_equal(rows, np.arange(comparison.n))
    blocks = row_blocks(rows, comparison.n)
    return map_threads(lambda block: work(Block(spaces, block, all_rows_come=all_rows_come)), blocks)
