"""Bayesian NMF (Schmidt, Winther and Hansen, 2009): Gaussian noise, and exponential priors of rate `alpha`."""

from typing import Any

import numpy as np

from skdreval._reducers.factorizations.base import TINY, Factorization, Steps, squared_error
from skdreval._simd.jit import inlined, kernel
from skdreval._validation.parameters import check_count, check_number


class ICM(Factorization):
    """The posterior's mode, by iterated conditional modes with `n_sweeps` passes over each factor in a step."""

    def __init__(
        self,
        n_components: int = 2,
        *,
        alpha: float = 0.4,
        n_sweeps: int = 20,
        max_iter: int = 1000,
        tol: float = 1e-6,
        random_state: Any = None,
    ) -> None:
        self.n_components, self.max_iter, self.tol, self.random_state = n_components, max_iter, tol, random_state
        self.alpha, self.n_sweeps = alpha, n_sweeps

    def _steps(self, X: np.ndarray, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Steps:
        return _alternate(X, W, H, self.alpha, check_count(self.n_sweeps, "n_sweeps"), None)


class BD(Factorization):
    """Bayesian decomposition: the mean of a Gibbs sampler's draws after `burn_in`, up to `max_iter` in all."""

    tol = 0.0  # A sampler does not converge to a point.

    def __init__(
        self,
        n_components: int = 2,
        *,
        alpha: float = 0.0,
        burn_in: int = 100,
        max_iter: int = 120,
        random_state: Any = None,
    ) -> None:
        self.n_components, self.max_iter, self.random_state = n_components, max_iter, random_state
        self.alpha, self.burn_in = alpha, burn_in

    def _steps(self, X: np.ndarray, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Steps:
        burn_in = check_count(self.burn_in, "burn_in", 0)
        for step, (drawn_w, drawn_h, _) in enumerate(_alternate(X, W, H, self.alpha, 1, rng), 1):
            share = 1 / max(step - burn_in, 1)
            W, H = W + share * (drawn_w - W), H + share * (drawn_h - H)
            yield W, H, None


def _alternate(X: np.ndarray, W: np.ndarray, H: np.ndarray, alpha: float, sweeps: int, rng: Any) -> Steps:
    """Update W, the noise variance and H in turn: to their conditional modes, or with `rng` by a draw."""
    alpha = check_number(alpha, "alpha", 0, np.inf)
    # The noise starts small: where it explains everything, the prior sets both factors to 0 for good.
    Wt, H, total, variance = np.array(W.T, order="C"), H.copy(), np.vdot(X, X), min(1.0, float(X.var()))
    while True:
        gram, cross = H @ H.T, H @ X.T
        _sweep(Wt, gram, cross, alpha, variance, sweeps, rng)
        error, shape = squared_error(total, Wt, gram, cross), X.size / 2 + 1
        variance = error / 2 / (shape if rng is None else rng.gamma(shape)) + TINY
        _sweep(H, Wt @ Wt.T, Wt @ X, alpha, variance, sweeps, rng)
        yield Wt.T, H, error


@inlined
def _positive_normal(mean: float, deviation: float, rng: Any) -> float:
    """Draw from a normal distribution cut off below 0; in its far tail by Robert's (1995) exponential proposal."""
    low = -mean / deviation
    while low < 0.3:
        draw = rng.standard_normal()
        if draw > low:
            return mean + deviation * draw
    rate = (low + np.sqrt(low * low + 4)) / 2
    while True:
        excess = rng.standard_exponential() / rate
        if 2 * rng.standard_exponential() >= (low + excess - rate) ** 2:
            return deviation * excess


@kernel
def _sweep(factor: Any, gram: Any, cross: Any, alpha: float, variance: float, sweeps: int, rng: Any) -> None:
    k, n = factor.shape
    pull = np.empty(n)
    for _ in range(sweeps):
        for c in range(k):
            for i in range(n):
                pull[i] = cross[c, i] - variance * alpha
            for other in range(k):
                weight, row = gram[c, other] * (other != c), factor[other]
                for i in range(n):
                    pull[i] -= weight * row[i]
            reach = 1 / (gram[c, c] + TINY)
            for i in range(n):
                if rng is None:
                    factor[c, i] = max(pull[i] * reach, 0.0)
                else:
                    factor[c, i] = _positive_normal(pull[i] * reach, np.sqrt(variance * reach), rng)
