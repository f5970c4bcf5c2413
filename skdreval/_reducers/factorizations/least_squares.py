"""Factorisations by alternating non-negative least squares."""

import numpy as np

from skdreval._reducers.factorizations.base import TINY, Factorization, Steps, squared_error
from skdreval._reducers.factorizations.solvers import non_negative_least_squares, projected_descent
from skdreval._validation.parameters import check_number
from skdreval._validation.seeds import RandomState


class LSNMF(Factorization):
    """Alternating least squares by projected gradients (Lin, 2007)."""

    def __init__(
        self,
        n_components: int = 2,
        *,
        max_iter: int = 1000,
        tol: float = 1e-6,
        random_state: RandomState = None,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _steps(self, X: np.ndarray, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Steps:
        Wt = np.ascontiguousarray(W.T)
        sum_of_squares = np.vdot(X, X)
        residual = W @ H - X
        first_gradient = np.hypot(np.linalg.norm(residual @ H.T), np.linalg.norm(Wt @ residual))
        w_tolerance = 1e-3 * first_gradient
        h_tolerance = w_tolerance
        while True:
            Wt, w_tolerance = projected_descent(Wt, H @ H.T, H @ X.T, w_tolerance)
            gram = Wt @ Wt.T
            cross = Wt @ X
            H, h_tolerance = projected_descent(H, gram, cross, h_tolerance)
            yield Wt.T, H, squared_error(sum_of_squares, H, gram, cross)


class SNMF(Factorization):
    """Sparse NMF (Kim and Park, 2007): `beta` weighs the squared L1 norm of H's columns, `eta` the size of W."""

    def __init__(
        self,
        n_components: int = 2,
        *,
        beta: float = 1e-4,
        eta: float = 1.0,
        max_iter: int = 1000,
        tol: float = 1e-6,
        random_state: RandomState = None,
    ) -> None:
        self.n_components = n_components
        self.beta = beta
        self.eta = eta
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _steps(self, X: np.ndarray, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Steps:
        beta = check_number(self.beta, "beta", 0, np.inf)
        eta = check_number(self.eta, "eta", 0, np.inf)
        W = W / (np.linalg.norm(W, axis=0) + TINY)
        Ht = np.ascontiguousarray(H.T)
        sum_of_squares = np.vdot(X, X)
        while True:
            Ht = non_negative_least_squares(W.T @ W + beta, X.T @ W, Ht)
            gram = Ht.T @ Ht + eta * np.eye(len(H))
            cross = X @ Ht
            W = non_negative_least_squares(gram, cross, W)
            penalty = beta * np.square(Ht.sum(axis=1)).sum()
            yield W, Ht.T, squared_error(sum_of_squares, W.T, gram, cross.T) + penalty
