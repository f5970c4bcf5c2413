"""Factorisations that lower the Kullback-Leibler divergence by multiplicative updates."""

from itertools import count
from typing import Any

import numpy as np

from skdreval._reducers.factorizations.base import TINY, Factorization, Steps
from skdreval._validation.parameters import check_number

_SMALLEST = np.finfo(np.float64).eps  # An entry at 0 could never grow again.


def _ratio(X: np.ndarray, W: np.ndarray, H: np.ndarray, out: np.ndarray) -> np.ndarray:
    return np.divide(X, np.matmul(W, H, out=out), out=out)


def _divergence(X: np.ndarray, W: np.ndarray, H: np.ndarray, ratio: np.ndarray) -> float:
    return float(np.vdot(X, np.log(ratio + TINY)) - X.sum() + W.sum(axis=0) @ H.sum(axis=1))


def _summing_to_one(factor: np.ndarray, axis: int) -> np.ndarray:
    return np.maximum(factor / (factor.sum(axis=axis, keepdims=True) + 1e-300), _SMALLEST)


class NsNMF(Factorization):
    """Non-smooth NMF (Pascual-Montano et al., 2006): X = WSH. S smooths by `theta`, so W and H get sparse."""

    def __init__(
        self,
        n_components: int = 2,
        *,
        theta: float = 0.5,
        max_iter: int = 1000,
        tol: float = 1e-6,
        random_state: Any = None,
    ) -> None:
        self.n_components, self.max_iter, self.tol, self.random_state = n_components, max_iter, tol, random_state
        self.theta = theta

    def _start(self, X: np.ndarray, k: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Take the larger signed half of each singular pair (NNDSVD; Boutsidis and Gallopoulos, 2008)."""
        from sklearn.utils.extmath import randomized_svd

        U, values, V = randomized_svd(X, k, random_state=int(rng.integers(2**31)))
        halves = [((sign * U).clip(0), (sign * V).clip(0)) for sign in (1, -1)]
        sizes = [np.linalg.norm(left, axis=0) * np.linalg.norm(right, axis=1) for left, right in halves]
        first = sizes[0] >= sizes[1]
        W, H = np.where(first, halves[0][0], halves[1][0]), np.where(first[:, None], halves[0][1], halves[1][1])
        balance = np.sqrt((np.linalg.norm(H, axis=1) + TINY) / (np.linalg.norm(W, axis=0) + TINY))
        return W * np.sqrt(values) * balance, H * (np.sqrt(values) / balance)[:, None]

    def _steps(self, X: np.ndarray, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Steps:
        theta, k, buffer = check_number(self.theta, "theta", 0, 1), len(H), np.empty_like(X)
        S, W, H = (1 - theta) * np.eye(k) + theta / k, W + _SMALLEST, H + _SMALLEST
        for step in count(1):
            WS = W @ S
            H = np.maximum(H * (WS.T @ _ratio(X, WS, H, buffer)) / WS.sum(axis=0)[:, None], _SMALLEST)
            SH = S @ H
            ratio = _ratio(X, W, SH, buffer)
            loss = None if step % self._FEWEST_STEPS else _divergence(X, W, SH, ratio)
            W = _summing_to_one(W * (ratio @ SH.T), axis=0)
            yield W, SH, loss


class PMF(Factorization):
    """Probabilistic NMF (Laurberg et al., 2008): X as a histogram of equally likely components, fitted by EM."""

    _FEWEST_STEPS = 100  # EM leaves the plateau of nearly equal components slowly.

    def __init__(
        self, n_components: int = 2, *, max_iter: int = 1000, tol: float = 1e-6, random_state: Any = None
    ) -> None:
        self.n_components, self.max_iter, self.tol, self.random_state = n_components, max_iter, tol, random_state

    def _steps(self, X: np.ndarray, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Steps:
        W, H, mass, buffer = _summing_to_one(W, 0), _summing_to_one(H, 1), X.sum() / len(H), np.empty_like(X)
        for step in count(1):
            ratio = _ratio(X, mass * W, H, buffer)
            loss = None if step % self._FEWEST_STEPS else _divergence(X, mass * W, H, ratio)
            W, H = _summing_to_one(W * (ratio @ H.T), 0), _summing_to_one(H * (W.T @ ratio), 1)
            yield mass * W, H, loss
