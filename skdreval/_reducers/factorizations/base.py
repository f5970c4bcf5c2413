"""What the factorisations X = WH share. W is the embedding."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from skdreval._validation.data import check_matrix, dense
from skdreval._validation.parameters import check_count, check_number
from skdreval._validation.seeds import draw_seed

TINY = 1e-12
# The factors so far, and a loss that should fall. A step that did not work the loss out gives None.
Steps = Iterator[tuple[np.ndarray, np.ndarray, float | None]]


class Factorization(BaseEstimator):
    """Stops after `max_iter` steps, or once the loss has changed by less than `tol` of itself per step."""

    n_components: int
    max_iter: int
    tol: float
    random_state: Any
    _FEWEST_STEPS = 20  # From a start with nearly equal columns, the loss first rests on a plateau.

    def _steps(self, X: np.ndarray, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Steps:
        raise NotImplementedError

    def fit_transform(self, X: Any, y: Any = None, W: Any = None, H: Any = None) -> np.ndarray:
        """Factorise non-negative `X`, from `W` and `H` if they are given."""
        X = np.ascontiguousarray(dense(check_matrix(X)), np.float64)
        if X.min() < 0:
            raise ValueError(f"{type(self).__name__} needs data without negative values.")
        max_iter, tol = check_count(self.max_iter, "max_iter"), check_number(self.tol, "tol", 0, 1)
        rng = np.random.default_rng(draw_seed(self.random_state))
        if W is None:
            W, H = self._start(X, check_count(self.n_components, "n_components"), rng)
        last_loss, last_step = np.inf, 0
        steps = self._steps(X, np.array(W, np.float64), np.array(H, np.float64), rng)
        for step, (W, H, loss) in enumerate(steps, 1):
            self.components_, self.embedding_, self.n_iter_ = H, W, step
            if step == max_iter:
                break
            if loss is not None and step >= last_step + self._FEWEST_STEPS:
                if abs(last_loss - loss) < tol * abs(loss) * (step - last_step):
                    break
                last_loss, last_step = loss, step
        return self.embedding_

    def fit(self, X: Any, y: Any = None) -> "Factorization":
        self.fit_transform(X)
        return self

    def _start(self, X: np.ndarray, k: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Average a random fifth of the columns for each column of W, and of the rows for H (Langville, 2006)."""
        rows, columns = (rng.multinomial(-(-m // 5), np.full(m, 1 / m), k) / -(-m // 5) for m in X.shape)
        return X @ columns.T, rows @ X


def squared_error(total: float, factor: np.ndarray, gram: np.ndarray, cross: np.ndarray) -> float:
    """Give |X - WH|^2 from |X|^2, H, W'W and W'X (or all transposed), without forming WH."""
    return max(total + float(np.vdot(factor, gram @ factor - 2 * cross)), 0.0)
