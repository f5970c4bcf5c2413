"""Factorisations that lower the Kullback-Leibler divergence by multiplicative updates."""

from itertools import count

import numpy as np

from skdreval._reducers.factorizations.base import TINY, Factorization, Steps
from skdreval._validation.parameters import check_number
from skdreval._validation.seeds import RandomState

_SMALLEST = np.finfo(np.float64).eps  # An entry at 0 could never grow again.


def _ratio(X: np.ndarray, W: np.ndarray, H: np.ndarray, out: np.ndarray) -> np.ndarray:
    return np.divide(X, np.matmul(W, H, out=out), out=out)


def _divergence(X: np.ndarray, W: np.ndarray, H: np.ndarray, ratio: np.ndarray) -> float:
    return float(np.vdot(X, np.log(ratio + TINY)) - X.sum() + W.sum(axis=0) @ H.sum(axis=1))


def _summing_to_one(factor: np.ndarray, axis: int) -> np.ndarray:
    return np.maximum(factor / (factor.sum(axis=axis, keepdims=True) + 1e-300), _SMALLEST)


def _size_of_positive_half(U: np.ndarray, V: np.ndarray) -> np.ndarray:
    return np.linalg.norm(U.clip(0), axis=0) * np.linalg.norm(V.clip(0), axis=1)


class NsNMF(Factorization):
    """Non-smooth NMF (Pascual-Montano et al., 2006): X = WSH. S smooths by `theta`, so W and H get sparse."""

    def __init__(
        self,
        n_components: int = 2,
        *,
        theta: float = 0.5,
        max_iter: int = 1000,
        tol: float = 1e-6,
        random_state: RandomState = None,
    ) -> None:
        self.n_components = n_components
        self.theta = theta
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _start(self, X: np.ndarray, n_components: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Take the larger signed half of each singular pair (NNDSVD; Boutsidis and Gallopoulos, 2008)."""
        from sklearn.utils.extmath import randomized_svd

        U, singular_values, V = randomized_svd(X, n_components, random_state=int(rng.integers(2**31)))
        signs = np.where(_size_of_positive_half(U, V) >= _size_of_positive_half(-U, -V), 1, -1)
        W = (U * signs).clip(0)
        H = (V * signs[:, None]).clip(0)
        roots = np.sqrt(singular_values)
        balance = np.sqrt((np.linalg.norm(H, axis=1) + TINY) / (np.linalg.norm(W, axis=0) + TINY))
        return W * roots * balance, H * (roots / balance)[:, None]

    def _steps(self, X: np.ndarray, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Steps:
        theta = check_number(self.theta, "theta", 0, 1)
        n_components = len(H)
        S = (1 - theta) * np.eye(n_components) + theta / n_components
        W = W + _SMALLEST
        H = H + _SMALLEST
        buffer = np.empty_like(X)
        for step in count(1):
            WS = W @ S
            ratio = _ratio(X, WS, H, buffer)
            H = np.maximum(H * (WS.T @ ratio) / WS.sum(axis=0)[:, None], _SMALLEST)
            SH = S @ H
            ratio = _ratio(X, W, SH, buffer)
            loss = None
            if step % self._FEWEST_STEPS == 0:
                loss = _divergence(X, W, SH, ratio)
            W = _summing_to_one(W * (ratio @ SH.T), axis=0)
            yield W, SH, loss


class PMF(Factorization):
    """Probabilistic NMF (Laurberg et al., 2008): X as a histogram of equally likely components, fitted by EM."""

    _FEWEST_STEPS = 100  # EM leaves the plateau of nearly equal components slowly.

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
        W = _summing_to_one(W, axis=0)
        H = _summing_to_one(H, axis=1)
        mass = X.sum() / len(H)
        buffer = np.empty_like(X)
        for step in count(1):
            ratio = _ratio(X, mass * W, H, buffer)
            loss = None
            if step % self._FEWEST_STEPS == 0:
                loss = _divergence(X, mass * W, H, ratio)
            w_update = ratio @ H.T
            h_update = W.T @ ratio
            W = _summing_to_one(W * w_update, axis=0)
            H = _summing_to_one(H * h_update, axis=1)
            yield mass * W, H, loss
