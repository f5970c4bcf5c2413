"""Which rows an embedding misplaces.

A row's neighbours in one space are looked up in the other. Its *remoteness* is the share of the other rows that
lie nearer to it there than the best few of those neighbours do. A few, because no picture can keep all neighbours,
and because a misplaced row keeps one or two by luck.
"""

import math
from typing import NamedTuple

import numpy as np

from skdreval.metrics._comparison import Comparison
from skdreval.metrics._rows import EMBEDDED, ORIGINAL, Block, RowMeasure

MOST_REMOTENESS = 0.1
_DEFAULT_NEIGHBORS = 10
_NEEDED_IN_TEN = 3


class Rule(NamedTuple):
    """A row is in place if, either way round, `n_needed` of its `n_neighbors` are within `MOST_REMOTENESS`."""

    n_rows: int
    n_neighbors: int

    @classmethod
    def of(cls, comparison: Comparison) -> "Rule":
        return cls(comparison.n, comparison.n_neighbors(most=comparison.n - 2, default=_DEFAULT_NEIGHBORS))

    @property
    def n_needed(self) -> int:
        return math.ceil(self.n_neighbors * _NEEDED_IN_TEN / 10)

    @property
    def n_near(self) -> int:
        """The last rank that is still near, where nothing ties."""
        return self.n_neighbors + int(MOST_REMOTENESS * (self.n_rows - 1 - self.n_neighbors))

    def remoteness(self, ranks: np.ndarray, is_kept: np.ndarray, n_real: np.ndarray | None = None) -> np.ndarray:
        """Put the ranks of each row's deciding neighbour on a scale from 0 to 1.

        `is_kept` says that it is a neighbour in both spaces. `n_real` counts the row's neighbours in the data with
        their ties: hundreds of copies need room in a picture. A tie of all rows gives no such excuse.
        """
        n_others = self.n_rows - 1
        room = np.asarray(self.n_neighbors)
        if n_real is not None:
            room = np.where(n_real < n_others, np.maximum(n_real, room), room)
        return np.where(is_kept, 0, np.clip((ranks - room) / (n_others - room), 0, 1))


def is_remote(remoteness: np.ndarray) -> np.ndarray:
    return remoteness > MOST_REMOTENESS


def block_remoteness(block: Block, rule: Rule) -> np.ndarray:
    """Give (rows, 2): how remote the shown neighbours are in the data, and the real ones in the embedding."""
    k = rule.n_neighbors
    real = block.neighbors(ORIGINAL, k)
    shown = block.neighbors(EMBEDDED, k)
    in_data = shown.span_of_nth(block.keys(ORIGINAL), rule.n_needed)
    in_embedding = real.span_of_nth(block.keys(EMBEDDED), rule.n_needed)
    false = rule.remoteness(in_data.middle, in_data.first <= k)
    torn = rule.remoteness(in_embedding.middle, in_embedding.first <= k, np.diff(real.starts))
    return np.column_stack([false, torn])


def misplaced_share(comparison: Comparison) -> RowMeasure:
    rule = Rule.of(comparison)
    return RowMeasure(lambda block: is_remote(block_remoteness(block, rule).max(axis=1)).astype(np.float64))
