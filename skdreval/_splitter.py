"""A splitter for scoring on the data that were embedded."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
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

    def split(
        self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the one split.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The data, of which only the number of rows is used.
        y, groups : array-like of shape (n_samples,), default=None
            Ignored.

        Yields
        ------
        train, test : ndarray
            Each holds the positions of all rows.
        """
        n_rows = count_rows(X)
        yield np.arange(n_rows), np.arange(n_rows)

    def get_n_splits(
        self, X: ArrayLike | None = None, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> int:
        """Give the number of splits.

        Parameters
        ----------
        X, y, groups : array-like, default=None
            Ignored.

        Returns
        -------
        int
            Always 1.
        """
        return 1
