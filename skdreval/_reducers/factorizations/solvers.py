"""Two solvers of non-negative least squares, for one factor at a time."""

import numpy as np

from skdreval._reducers.factorizations.base import TINY
from skdreval._simd.jit import inlined, kernel


def projected_descent(
    start: np.ndarray, gram: np.ndarray, cross: np.ndarray, tolerance: float
) -> tuple[np.ndarray, float]:
    """Take up to ten projected gradient steps on one factor. The tolerance tightens if none was needed."""
    factor = start.copy()
    tolerance = _descend_in_place(factor, gram, cross, tolerance)
    return factor, tolerance


@kernel
def _descend_in_place(start: np.ndarray, gram: np.ndarray, cross: np.ndarray, tolerance: float) -> float:
    factor = start.reshape(-1)
    gradient = (np.dot(gram, start) - cross).reshape(-1)
    step = 1.0
    best = np.empty((2, *start.shape))
    trial = np.empty((2, *start.shape))
    for n_taken in range(10):
        projected = trial.reshape(-1)[: len(factor)]
        for i in range(len(factor)):
            can_move = (gradient[i] < 0) | (factor[i] > 0)  # Without a branch, the loop is vectorised.
            projected[i] = gradient[i] if can_move else 0.0
        if np.dot(projected, projected) < tolerance**2:
            if n_taken == 0:
                tolerance /= 10
            break
        falls_enough = _try_step(factor, gradient, gram, step, best)
        for _ in range(9):
            if falls_enough:  # Lengthen the step while that still works.
                step *= 10
                still_falls = _try_step(factor, gradient, gram, step, trial)
                if not (still_falls and _differ(trial[0].ravel(), best[0].ravel())):
                    break
                spare = best
                best = trial
                trial = spare
            else:
                step /= 10
                falls_enough = _try_step(factor, gradient, gram, step, best)
                if falls_enough:
                    break
        if falls_enough:
            move = best.reshape(2, -1)[0]
            effect = best.reshape(2, -1)[1]
            for i in range(len(factor)):
                factor[i] += move[i]
                gradient[i] += effect[i]
    return tolerance


@inlined
def _try_step(factor: np.ndarray, gradient: np.ndarray, gram: np.ndarray, step: float, out: np.ndarray) -> bool:
    """Put a projected step and its effect on the gradient in `out`. Say if the loss falls enough (Lin's 17)."""
    move = out[0].reshape(-1)
    effect = out[1].reshape(-1)
    for i in range(len(move)):
        move[i] = max(-step * gradient[i], -factor[i])
    np.dot(gram, out[0], out[1])
    return 0.99 * np.dot(gradient, move) + 0.5 * np.dot(effect, move) < 0


@inlined
def _differ(a: np.ndarray, b: np.ndarray) -> bool:
    for i in range(len(a)):  # noqa: SIM110 (numba compiles no generators)
        if a[i] != b[i]:
            return True
    return False


@kernel
def non_negative_least_squares(gram: np.ndarray, cross: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Minimise x'(gram)x / 2 - c'x over x >= 0 for each row c of `cross`, by block principal pivoting.

    It starts from where `guess` is positive, which between two steps of a factorisation is nearly right.
    """
    n, k = cross.shape
    result = np.zeros((n, k))
    lower = np.zeros((k, k))
    scratch = np.empty(k)
    is_free = np.empty(k, np.bool_)  # The other variables are held at 0.
    free = np.empty(k, np.intp)
    infeasible = np.empty(k, np.intp)
    for row in range(n):
        x = result[row]
        c = cross[row]
        fewest_infeasible = k + 1
        patience = 3
        for j in range(k):
            is_free[j] = guess[row, j] > 0
        for _ in range(10 * k + 10):
            n_free = 0
            for j in range(k):
                x[j] = 0
                free[n_free] = j
                n_free += is_free[j]  # A branch here would often be mispredicted.
            _cholesky(gram, free, n_free, lower)
            _substitute(lower, free, n_free, c, scratch, x)
            n_infeasible = _find_infeasible(gram, c, x, is_free, infeasible)
            if n_infeasible == 0:
                break
            if n_infeasible < fewest_infeasible:
                fewest_infeasible = n_infeasible
                patience = 3
            else:
                patience -= 1
            first = 0
            if patience < 0:  # Swapping all at once can cycle; swapping only the last cannot.
                first = n_infeasible - 1
            for j in infeasible[first:n_infeasible]:
                is_free[j] = not is_free[j]
    return np.maximum(result, 0)


@inlined
def _cholesky(gram: np.ndarray, free: np.ndarray, n_free: int, lower: np.ndarray) -> None:
    """Factor the rows and columns `free[:n_free]`, keeping reciprocals on the diagonal."""
    for i in range(n_free):
        for j in range(i + 1):
            value = gram[free[i], free[j]]
            for m in range(j):
                value -= lower[i, m] * lower[j, m]
            if j < i:
                lower[i, j] = value * lower[j, j]
            elif value > TINY * gram[free[i], free[i]]:
                lower[i, i] = 1 / np.sqrt(value)
            else:
                lower[i, i] = 0.0  # A dependent column gets 0, as a pseudo-inverse would give it.


@inlined
def _substitute(
    lower: np.ndarray, free: np.ndarray, n_free: int, c: np.ndarray, scratch: np.ndarray, x: np.ndarray
) -> None:
    """Solve for the free entries of `x`, by forward and back substitution."""
    for i in range(n_free):
        value = c[free[i]]
        for m in range(i):
            value -= lower[i, m] * scratch[m]
        scratch[i] = value * lower[i, i]
    for i in range(n_free - 1, -1, -1):
        x[free[i]] = scratch[i] * lower[i, i]
        for m in range(i):
            scratch[m] -= lower[i, m] * x[free[i]]


@inlined
def _find_infeasible(gram: np.ndarray, c: np.ndarray, x: np.ndarray, is_free: np.ndarray, out: np.ndarray) -> int:
    """List the free variables that are negative and the others that would lower the loss, and count them."""
    count = 0
    for j in range(len(x)):
        if is_free[j]:
            is_infeasible = x[j] < 0
        else:
            slope = -c[j]
            for m in range(len(x)):
                slope += gram[j, m] * x[m]
            is_infeasible = slope < -TINY * abs(c[j])
        if is_infeasible:
            out[count] = j
            count += 1
    return count
