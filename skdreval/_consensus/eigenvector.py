"""The slowest mode of a random walk on the co-association, by Lanczos's method.

Any mixture of nearly equal modes cuts as well as one of them, and ARPACK would go on to tell them apart. A tree
needs hundreds of these, most of them small, so the whole iteration is compiled.
"""

from functools import cache

import numpy as np

from skdreval._consensus.votes import Votes, multiply
from skdreval._simd.jit import inlined, kernel

_MOST_STEPS = 40
_TOLERANCE = 2e-4
_BISECTIONS = 45


def second_eigenvector(votes: Votes, degrees: np.ndarray) -> np.ndarray:
    n = len(degrees)
    scale = 1 / np.sqrt(degrees)
    basis = np.empty((_MOST_STEPS + 2, n))
    basis[0] = np.sqrt(degrees / degrees.sum())
    # Starting from a product gives equal positions to rows with equal votes.
    basis[1] = scale * votes.times(np.resize(_noise(), n))
    weights = np.zeros(_MOST_STEPS + 2)
    n_steps = _iterate(votes.leaves, votes.parents, votes.weights, scale, basis, weights)
    return votes.times(scale * (weights[1 : n_steps + 1] @ basis[1 : n_steps + 1])) / degrees


@cache
def _noise() -> np.ndarray:
    return np.random.default_rng(0).normal(size=10_007)


@inlined
def _remove(vector: np.ndarray, direction: np.ndarray) -> float:
    """Take a unit direction out of a vector, and give how much of it there was."""
    amount = 0.0
    for i in range(len(vector)):
        amount += vector[i] * direction[i]
    for i in range(len(vector)):
        vector[i] -= amount * direction[i]
    return amount


@inlined
def _top_mode(diagonal: np.ndarray, beside: np.ndarray, size: int, mode: np.ndarray) -> float:
    """Give the greatest eigenvalue of a tridiagonal matrix, whose rows count from 1, and fill in its vector."""
    low = 0.0
    high = 1.001
    for _ in range(_BISECTIONS):
        value = (low + high) / 2
        pivot = value - diagonal[1]
        for row in range(2, size + 1):
            if pivot > 0:
                pivot = value - diagonal[row] - beside[row] ** 2 / pivot
        if pivot > 0:
            high = value
        else:
            low = value
    mode[size] = 1.0  # From the end, where the entries are least, the recurrence is stable.
    squares = 1.0
    for row in range(size, 1, -1):
        mode[row - 1] = ((high - diagonal[row]) * mode[row] - beside[row + 1] * mode[row + 1]) / beside[row]
        squares += mode[row - 1] ** 2
    for row in range(1, size + 1):
        mode[row] /= np.sqrt(squares)
    return high


@kernel
def _iterate(
    leaves: np.ndarray,
    parents: np.ndarray,
    weights: np.ndarray,
    scale: np.ndarray,
    basis: np.ndarray,
    mode: np.ndarray,
) -> int:
    """Fill `basis` from its row 1 on, and `mode` with the eigenvector in that basis. Give the number of steps."""
    n = len(scale)
    diagonal = np.zeros(len(mode))
    beside = np.zeros(len(mode))
    scaled = np.empty(n)
    tolerance = 0.0
    for step in range(1, _MOST_STEPS + 1):
        vector = basis[step]
        _remove(vector, basis[0])
        squares = 0.0
        for i in range(n):
            squares += vector[i] ** 2
        length = np.sqrt(squares)
        if length < 1e-9 or (step > 2 and length * mode[step - 1] < tolerance):
            return step - 1
        beside[step] = length
        for i in range(n):
            vector[i] /= length
            scaled[i] = vector[i] * scale[i]
        following = basis[step + 1]
        multiply(leaves, parents, weights, scaled, following)
        for i in range(n):
            following[i] *= scale[i]
        _remove(following, basis[step - 1])
        diagonal[step] = _remove(following, vector)
        value = _top_mode(diagonal, beside, step, mode)
        tolerance = _TOLERANCE * (np.sqrt(max(1 - value, 0.0)) + 0.05)
    return _MOST_STEPS
