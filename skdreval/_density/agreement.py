"""The adjusted Rand index, for the thousands of comparisons that a consensus makes."""

import numpy as np


def adjusted_rand(a: np.ndarray, b: np.ndarray) -> float:
    """Equal scikit-learn's `adjusted_rand_score` on labels from -1 up, without its input checks."""
    a, b = a.astype(np.int64) + 1, b.astype(np.int64) + 1
    both = _pairs(np.unique(a * (b.max(initial=0) + 1) + b, return_counts=True)[1])
    in_a, in_b, pairs = _pairs(np.bincount(a)), _pairs(np.bincount(b)), len(a) * (len(a) - 1)
    if both == in_a == in_b:
        return 1.0
    return 2 * (both * pairs - in_a * in_b) / ((in_a + in_b) * pairs - 2 * in_a * in_b)


def _pairs(sizes: np.ndarray) -> int:
    return int(sizes @ (sizes - 1))
