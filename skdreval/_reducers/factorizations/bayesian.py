"""Bayesian NMF (Schmidt, Winther and Hansen, 2009): Gaussian noise, and exponential priors of rate `alpha`."""

import numpy as np

from skdreval._reducers.factorizations.base import TINY, Factorization, Steps, squared_error
from skdreval._simd.jit import inlined, kernel
from skdreval._validation.parameters import check_count, check_number
from skdreval._validation.seeds import RandomState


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
        random_state: RandomState = None,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.n_sweeps = n_sweeps
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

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
        random_state: RandomState = None,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.burn_in = burn_in
        self.max_iter = max_iter
        self.random_state = random_state

    def _steps(self, X: np.ndarray, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Steps:
        burn_in = check_count(self.burn_in, "burn_in", 0)
        for step, (drawn_w, drawn_h, _) in enumerate(_alternate(X, W, H, self.alpha, 1, rng), 1):
            share = 1 / max(step - burn_in, 1)
            W = W + share * (drawn_w - W)
            H = H + share * (drawn_h - H)
            yield W, H, None


def _alternate(
    X: np.ndarray, W: np.ndarray, H: np.ndarray, alpha: float, n_sweeps: int, rng: np.random.Generator | None
) -> Steps:
    """Update W, the noise variance and H in turn: to their conditional modes, or with `rng` by a draw."""
    alpha = check_number(alpha, "alpha", 0, np.inf)
    Wt = np.array(W.T, order="C")
    H = H.copy()
    sum_of_squares = np.vdot(X, X)
    gamma_shape = X.size / 2 + 1
    # The noise starts small: where it explains everything, the prior sets both factors to 0 for good.
    variance = min(1.0, float(X.var()))
    while True:
        gram = H @ H.T
        cross = H @ X.T
        _sweep(Wt, gram, cross, alpha, variance, n_sweeps, rng)
        error = squared_error(sum_of_squares, Wt, gram, cross)
        divisor = gamma_shape if rng is None else rng.gamma(gamma_shape)
        variance = error / 2 / divisor + TINY
        _sweep(H, Wt @ Wt.T, Wt @ X, alpha, variance, n_sweeps, rng)
        yield Wt.T, H, error


@inlined
def _positive_normal(mean: float, deviation: float, rng: np.random.Generator) -> float:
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
def _sweep(
    factor: np.ndarray,
    gram: np.ndarray,
    cross: np.ndarray,
    alpha: float,
    variance: float,
    n_sweeps: int,
    rng: np.random.Generator | None,
) -> None:
    """Update each row of `factor` in place, given the others: to its conditional mode, or with `rng` by a draw."""
    n_components, n = factor.shape
    unexplained = np.empty(n)
    for _ in range(n_sweeps):
        for component in range(n_components):
            for i in range(n):
                unexplained[i] = cross[component, i] - variance * alpha
            for other in range(n_components):
                if other == component:
                    continue
                weight = gram[component, other]
                row = factor[other]
                for i in range(n):
                    unexplained[i] -= weight * row[i]
            scale = 1 / (gram[component, component] + TINY)
            for i in range(n):
                mean = unexplained[i] * scale
                if rng is None:
                    factor[component, i] = max(mean, 0.0)
                else:
                    factor[component, i] = _positive_normal(mean, np.sqrt(variance * scale), rng)
