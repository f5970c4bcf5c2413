"""One pass over blocks of rows, for all measures that are built from values per row.

Each row is compared with all the others, so a sample of rows estimates such a measure without bias.
"""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from skdreval._distances.space import Space
from skdreval._runtime.blocks import row_blocks
from skdreval._runtime.threads import map_threads
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._sampling import Estimate, jackknife, weighted_jackknife

if TYPE_CHECKING:
    from skdreval.metrics._neighbors import Neighbors, Spans

Value = TypeVar("Value")

ORIGINAL = 0
EMBEDDED = 1


class Block:
    """Some rows, and what is known of them in either space. Nothing is computed twice, or before it is needed."""

    def __init__(self, spaces: list[Space], rows: np.ndarray, *, all_rows_come: bool) -> None:
        self.spaces, self.rows, self.all_rows_come = spaces, rows, all_rows_come
        self._known: dict[Hashable, Any] = {}

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]

    def keys(self, side: int) -> np.ndarray:
        """Give the keys to all rows, with a row's own below all others."""

        def compute() -> np.ndarray:
            keys = self.spaces[side].keys(self.rows)
            keys[np.arange(len(self.rows)), self.rows] = -np.inf
            return keys

        return self.once(("keys", side), compute)

    def distances(self, side: int) -> np.ndarray:
        keys, own = self.keys(side), (np.arange(len(self.rows)), self.rows)
        keys[own] = 0
        distances = self.spaces[side].to_distances(keys)
        distances = distances.copy() if distances is keys else distances
        keys[own] = -np.inf
        return distances

    def earlier_distances(self, side: int) -> np.ndarray:
        """Give the distances to the rows up to this block's last. A row's own may be anything."""
        space, known = self.spaces[side], self._known.get(("keys", side))
        keys = space.earlier_keys(self.rows) if known is None else np.maximum(known[:, : self.rows[-1] + 1], 0)
        return np.ascontiguousarray(space.to_distances(keys))

    def neighbors(self, side: int, k: int) -> "Neighbors":
        from skdreval.metrics._neighbors import Neighbors

        return self.once(("neighbors", side, k), lambda: Neighbors.of(self.keys(side), k))

    def spans(self, side: int, k: int) -> "Spans":
        """Give the ranks in one space of the `k` neighbours in the other."""
        return self.once(("spans", side, k), lambda: self.neighbors(1 - side, k).spans_in(self.keys(side)))


class RowMeasure(NamedTuple):
    values: Callable[[Block], np.ndarray]  # (rows,), or (rows, parts) with a `combine` of their means.
    combine: Callable[[np.ndarray], Any] | None = None
    random: bool = False  # Whether the values have sampling error of their own.
    lowest: float = -np.inf  # Rows with ties can score below the measure's range.
    unbounded: bool = False  # Whether one extreme row can outweigh all the others.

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
    return np.arange(size) if size == comparison.n else comparison.shuffled_rows()[:size]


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
