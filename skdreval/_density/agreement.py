"""The adjusted Rand index, for the thousands of comparisons that a consensus makes."""

import numpy as np


def adjusted_rand(a: np.ndarray, b: np.ndarray) -> float:
    """Equal scikit-learn's `adjusted_rand_score` on labels from -1 up, without its input checks."""
    a = a.astype(np.int64) + 1
    b = b.astype(np.int64) + 1
    cells = a * (b.max(initial=0) + 1) + b
    _, cell_sizes = np.unique(cells, return_counts=True)
    in_both = _pairs_within(cell_sizes)
    in_a = _pairs_within(np.bincount(a))
    in_b = _pairs_within(np.bincount(b))
    if in_both == in_a == in_b:
        return 1.0
    n_pairs = len(a) * (len(a) - 1)
    by_chance = in_a * in_b
    return 2 * (in_both * n_pairs - by_chance) / ((in_a + in_b) * n_pairs - 2 * by_chance)


def _pairs_within(sizes: np.ndarray) -> int:
    """Count ordered pairs, as a Python integer, whose products cannot overflow."""
    return int(sizes @ (sizes - 1))
