"""Factorisations by alternating non-negative least squares."""

from typing import Any

import numpy as np

from skdreval._reducers.factorizations.base import TINY, Factorization, Steps, squared_error
from skdreval._simd.jit import inlined, kernel
from skdreval._validation.parameters import check_number


class LSNMF(Factorization):
    """Alternating least squares by projected gradients (Lin, 2007)."""

    def __init__(
        self, n_components: int = 2, *, max_iter: int = 1000, tol: float = 1e-6, random_state: Any = None
    ) -> None:
        self.n_components, self.max_iter, self.tol, self.random_state = n_components, max_iter, tol, random_state

    def _steps(self, X: np.ndarray, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Steps:
        Wt, total, residual = np.ascontiguousarray(W.T), np.vdot(X, X), W @ H - X
        first_gradient = np.hypot(np.linalg.norm(residual @ H.T), np.linalg.norm(Wt @ residual))
        w_tolerance = h_tolerance = 1e-3 * first_gradient
        while True:
            Wt, w_tolerance = _projected_descent(Wt, H @ H.T, H @ X.T, w_tolerance)
            gram, cross = Wt @ Wt.T, Wt @ X
            H, h_tolerance = _projected_descent(H, gram, cross, h_tolerance)
            yield Wt.T, H, squared_error(total, H, gram, cross)


@inlined
def _try_step(factor: Any, gradient: Any, gram: Any, step: float, out: Any) -> bool:
    """Put a projected step and its effect on the gradient in `out`. Say if the loss falls enough (Lin's 17)."""
    move, effect = out[0].reshape(-1), out[1].reshape(-1)
    for i in range(len(move)):
        move[i] = max(-step * gradient[i], -factor[i])
    np.dot(gram, out[0], out[1])
    return 0.99 * np.dot(gradient, move) + 0.5 * np.dot(effect, move) < 0


@inlined
def _differ(a: Any, b: Any) -> bool:
    for i in range(len(a)):  # noqa: SIM110 (numba compiles no generators)
        if a[i] != b[i]:
            return True
    return False


def _projected_descent(start: Any, gram: Any, cross: Any, tolerance: float) -> tuple[np.ndarray, float]:
    """Take up to ten steps on one factor. The tolerance tightens if none was needed."""
    factor = start.copy()
    return factor, _descend_in_place(factor, gram, cross, tolerance)


@kernel
def _descend_in_place(start: Any, gram: Any, cross: Any, tolerance: float) -> float:
    factor = start.reshape(-1)
    gradient = (np.dot(gram, start) - cross).reshape(-1)
    step = 1.0
    best = np.empty((2, *start.shape))
    trial = np.empty((2, *start.shape))
    for taken in range(10):
        usable = trial.reshape(-1)[: len(factor)]
        for i in range(len(factor)):
            usable[i] = gradient[i] if (gradient[i] < 0) | (factor[i] > 0) else 0.0
        if np.dot(usable, usable) < tolerance**2:
            tolerance /= 10 if taken == 0 else 1
            break
        enough = _try_step(factor, gradient, gram, step, best)
        for _ in range(9):
            if enough:  # Lengthen the step while that still works.
                step *= 10
                if not (
                    _try_step(factor, gradient, gram, step, trial) and _differ(trial[0].ravel(), best[0].ravel())
                ):
                    break
                best, trial = trial, best
            else:
                step /= 10
                enough = _try_step(factor, gradient, gram, step, best)
                if enough:
                    break
        move, effect = best.reshape(2, -1)[0], best.reshape(2, -1)[1]
        for i in range(len(factor) if enough else 0):
            factor[i] += move[i]
            gradient[i] += effect[i]
    return tolerance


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
        random_state: Any = None,
    ) -> None:
        self.n_components, self.max_iter, self.tol, self.random_state = n_components, max_iter, tol, random_state
        self.beta, self.eta = beta, eta

    def _steps(self, X: np.ndarray, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Steps:
        beta, eta = (check_number(getattr(self, name), name, 0, np.inf) for name in ("beta", "eta"))
        W, Ht, total = W / (np.linalg.norm(W, axis=0) + TINY), np.ascontiguousarray(H.T), np.vdot(X, X)
        while True:
            Ht = non_negative_least_squares(W.T @ W + beta, X.T @ W, Ht)
            gram, cross = Ht.T @ Ht + eta * np.eye(len(H)), X @ Ht
            W = non_negative_least_squares(gram, cross, W)
            yield W, Ht.T, squared_error(total, W.T, gram, cross.T) + beta * np.square(Ht.sum(axis=1)).sum()


@inlined
def _cholesky(gram: Any, free: Any, size: int, lower: Any) -> None:
    """Factor the rows and columns `free[:size]`, keeping reciprocals on the diagonal."""
    for i in range(size):
        for j in range(i + 1):
            value = gram[free[i], free[j]]
            for m in range(j):
                value -= lower[i, m] * lower[j, m]
            # A dependent column gets 0, as a pseudo-inverse would give it.
            pivot = 1 / np.sqrt(value) if i == j and value > TINY * gram[free[i], free[i]] else 0.0
            lower[i, j] = pivot if i == j else value * lower[j, j]


@kernel
def non_negative_least_squares(gram: Any, cross: Any, guess: Any) -> np.ndarray:
    """Minimise x'(gram)x / 2 - c'x over x >= 0 for each row c of `cross`, by block principal pivoting.

    It starts from where `guess` is positive, which between two steps of a factorisation is nearly right.
    """
    n, k = cross.shape
    result, lower, solution = np.zeros((n, k)), np.zeros((k, k)), np.empty(k)
    free, is_free, wrong = np.empty(k, np.intp), np.empty(k, np.bool_), np.empty(k, np.intp)
    for row in range(n):
        x, c, fewest_wrong, patience = result[row], cross[row], k + 1, 3
        for j in range(k):
            is_free[j] = guess[row, j] > 0
        for _ in range(10 * k + 10):
            size = 0
            for j in range(k):
                free[size], x[j] = j, 0
                size += is_free[j]
            _cholesky(gram, free, size, lower)
            for i in range(size):
                value = c[free[i]]
                for m in range(i):
                    value -= lower[i, m] * solution[m]
                solution[i] = value * lower[i, i]
            for i in range(size - 1, -1, -1):
                x[free[i]] = solution[i] * lower[i, i]
                for m in range(i):
                    solution[m] -= lower[i, m] * x[free[i]]
            count = 0
            for j in range(k):
                slope = -c[j]
                for m in range(0 if is_free[j] else k):
                    slope += gram[j, m] * x[m]
                wrong[count] = j
                count += x[j] < 0 if is_free[j] else slope < -TINY * abs(c[j])
            if count == 0:
                break
            # Swapping all at once can cycle; swapping only the last cannot.
            patience, fewest_wrong = 3 if count < fewest_wrong else patience - 1, min(count, fewest_wrong)
            for j in wrong[0 if patience >= 0 else count - 1 : count]:
                is_free[j] = not is_free[j]
    return np.maximum(result, 0)
