"""A splitter for scoring on the data that were embedded."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from skdreval._runtime.pickling import VersionedPickle
from skdreval._validation.data import count_rows


class WholeDataSplit(VersionedPickle, BaseCrossValidator):
    """One split, in which all rows are both the training and the test set.

    Use it to judge the picture of the data at hand, as the papers do. Held-out folds judge instead
    how well new rows are placed. It is no guard against overfitting a supervised model.

    Examples
    --------
    >>> list(WholeDataSplit().split([[1], [2], [3]]))
    [(array([0, 1, 2]), array([0, 1, 2]))]
    """

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the positions of all rows, twice."""
        yield np.arange(count_rows(X)), np.arange(count_rows(X))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Give 1."""
        return 1
