"""Data, an embedding of it and perhaps labels: what every measure is given."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from skdreval._distances.inputs import CheckedData, as_rows, check_data, embedding_space
from skdreval._distances.space import Space
from skdreval._geometry import get_geometry
from skdreval._validation import data as checks
from skdreval._validation.labels import check_classes, encode_labels
from skdreval._validation.parameters import check_size
from skdreval._validation.seeds import draw_seed
from skdreval.metrics._options import Data, Options

Value = TypeVar("Value")

FEWEST_ROWS = 3
DEFAULT_NEIGHBORS = 15


class SharedWork:
    """Holds, for as long as it lives, the work that several measures need."""

    def __init__(self) -> None:
        self._done: dict[Hashable, Any] = {}

    def once(self, name: Hashable, compute: Callable[[], Value]) -> Value:
        if name not in self._done:
            self._done[name] = compute()
        return self._done[name]


class Comparison(SharedWork):
    def __init__(
        self, original: Space, embedded: Space, labels: np.ndarray | None, options: Options, seed: int | None
    ) -> None:
        super().__init__()
        self.original = original
        self.embedded = embedded
        self._labels = labels
        self.options = options
        self._seed = seed
        self.n = original.n
        self.fraction = 1.0  # Of the user's rows, if this is a sample of them.
        self.n_noise = 0  # Of the user's rows without a class, those that are labelled -1.

    @classmethod
    def of(cls, X: Data, X_embedded: ArrayLike, y: ArrayLike | None, options: Options) -> "Comparison":
        if isinstance(X, CheckedData):
            data = X
        else:
            X = as_rows(X, options.metric)
            data = CheckedData(check_data(X, options.metric, min_rows=FEWEST_ROWS))
        original = data.space(options.metric)
        embedded = embedding_space(checks.check_embedding(X_embedded, X), get_geometry(options.output_metric))
        checks.check_varied(original.is_varied)
        labels = None
        if y is not None:
            labels = encode_labels(y, X)
        seed = None
        if not options.has_fixed_seed:
            seed = draw_seed(options.random_state)
        comparison = cls(original, embedded, labels, options, seed)
        if labels is not None:
            comparison.n_noise = _count_noise(y, labels < 0)
        return comparison

    @property
    def seed(self) -> int:
        """A fixed seed is drawn only when it is needed, as that costs as much as a small measure."""
        if self._seed is None:
            self._seed = draw_seed(self.options.random_state)
        return self._seed

    @property
    def has_labels(self) -> bool:
        return self._labels is not None

    @property
    def labels(self) -> np.ndarray:
        """Each row's class as a number from 0, or -1 if it has none."""
        if self._labels is None:
            raise ValueError("Label measures need labels: pass y.")
        return self._labels

    def take(self, rows: np.ndarray) -> "Comparison":
        labels = None
        if self.has_labels:
            labels = self.labels[rows]
        return Comparison(self.original.take(rows), self.embedded.take(rows), labels, self.options, self._seed)

    def sample(self, rows: np.ndarray) -> "Comparison":
        """Take rows that are to stand for all."""
        sample = self.take(rows)
        sample.fraction = len(rows) / self.n
        return sample

    def scaled_count(self, count: int) -> int:
        """Give the number of rows here that `count` of the user's rows come to. Two do not shrink to one."""
        return max(round(count * self.fraction), min(count, 2))

    def shuffled_rows(self) -> np.ndarray:
        return np.random.default_rng(self.seed).permutation(self.n)

    def n_neighbors(self, most: int, default: int = DEFAULT_NEIGHBORS) -> int:
        if self.options.n_neighbors is None:
            return max(1, min(default, self.n // 4))
        return check_size(self.options.n_neighbors, "n_neighbors", 1, most, self.n)

    def unlabelled(self) -> "Comparison":
        """Drop the labels, which must not steer the samples of the measures that take none."""
        if not self.has_labels:
            return self
        return Comparison(self.original, self.embedded, None, self.options, self._seed)

    def labelled(self) -> "Comparison":
        """Leave out the rows without a label."""
        known = np.flatnonzero(self.labels >= 0)
        check_classes(self.labels)
        if len(known) == self.n:
            return self
        return self.take(known)


def _count_noise(y: ArrayLike | None, is_left_out: np.ndarray) -> int:
    if not is_left_out.any():
        return 0
    left_out = np.ma.asarray(y, dtype=object).ravel()[is_left_out].compressed()
    return sum(str(label).strip() in ("-1", "-1.0") for label in left_out)
