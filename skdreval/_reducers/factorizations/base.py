"""What the factorisations X = WH share. W is the embedding."""

import math
from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from skdreval._validation.data import check_matrix, dense
from skdreval._validation.parameters import check_count, check_number
from skdreval._validation.seeds import RandomState, draw_seed

TINY = 1e-12
# The factors so far, and a loss that should fall. A step that did not work the loss out gives None.
Steps = Iterator[tuple[np.ndarray, np.ndarray, float | None]]


class Factorization(BaseEstimator):
    """Stops after `max_iter` steps, or once the loss has changed by less than `tol` of itself per step."""

    n_components: int
    max_iter: int
    tol: float
    random_state: RandomState
    _FEWEST_STEPS = 20  # From a start with nearly equal columns, the loss first rests on a plateau.

    def _steps(self, X: np.ndarray, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Steps:
        raise NotImplementedError

    def fit_transform(
        self, X: ArrayLike, y: object = None, W: np.ndarray | None = None, H: np.ndarray | None = None
    ) -> np.ndarray:
        """Factorise non-negative `X`, from `W` and `H` if they are given."""
        X = np.ascontiguousarray(dense(check_matrix(X)), np.float64)
        if X.min() < 0:
            raise ValueError(f"{type(self).__name__} needs data without negative values.")
        max_iter = check_count(self.max_iter, "max_iter")
        tol = check_number(self.tol, "tol", 0, 1)
        rng = np.random.default_rng(draw_seed(self.random_state))
        if W is None:
            W, H = self._start(X, check_count(self.n_components, "n_components"), rng)
        last_loss = np.inf
        last_step = 0
        steps = self._steps(X, np.array(W, np.float64), np.array(H, np.float64), rng)
        for step, (W, H, loss) in enumerate(steps, 1):
            self.embedding_ = W
            self.components_ = H
            self.n_iter_ = step
            if step == max_iter:
                break
            if loss is not None and step >= last_step + self._FEWEST_STEPS:
                if abs(last_loss - loss) < tol * abs(loss) * (step - last_step):
                    break
                last_loss = loss
                last_step = step
        return self.embedding_

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        self.fit_transform(X)
        return self

    def _start(self, X: np.ndarray, n_components: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Average a random fifth of the columns for each column of W, and of the rows for H (Langville, 2006)."""
        row_weights = _random_fifths(X.shape[0], n_components, rng)
        column_weights = _random_fifths(X.shape[1], n_components, rng)
        return X @ column_weights.T, row_weights @ X


def _random_fifths(n_items: int, n_draws: int, rng: np.random.Generator) -> np.ndarray:
    """Give, for each draw, the weights that average a fifth of the items, taken with replacement."""
    fifth = math.ceil(n_items / 5)
    return rng.multinomial(fifth, np.full(n_items, 1 / n_items), n_draws) / fifth


def squared_error(sum_of_squares: float, factor: np.ndarray, gram: np.ndarray, cross: np.ndarray) -> float:
    """Give |X - WH|^2 from |X|^2, H, W'W and W'X (or all transposed), without forming WH."""
    return max(sum_of_squares + float(np.vdot(factor, gram @ factor - 2 * cross)), 0.0)
