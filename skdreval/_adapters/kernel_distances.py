"""The distances behind a precomputed kernel."""

import numpy as np
from scipy import sparse

from skdreval._adapters.table import Table
from skdreval._validation.data import check_matrix

_TOLERANCE = 1e-4  # Of the largest entry; rounding in single precision stays below it.


def kernel_distances(matrix: Table) -> np.ndarray:
    """Give the distances in the space in which the matrix holds the inner products."""
    advice = "Make the matrix in the pipeline, from the data, so that the embedding can be judged against those."
    if sparse.issparse(matrix):
        raise ValueError(f"A sparse precomputed affinity leaves the rows' distances unknown. {advice}")
    kernel = check_matrix(matrix).astype(np.float64)
    if kernel.shape[0] != kernel.shape[1]:
        raise ValueError(
            f"A precomputed kernel must be square to be scored, not {kernel.shape[0]} x {kernel.shape[1]}. A "
            "held-out fold has entries for the training rows only; use cv=WholeDataSplit()."
        )
    diagonal = kernel.diagonal()
    squares = diagonal[:, None] + diagonal - (kernel + kernel.T)
    tolerance = _TOLERANCE * np.abs(kernel).max()
    if squares.min() < -tolerance or np.abs(kernel - kernel.T).max() > tolerance:
        raise ValueError(
            "This precomputed affinity is no kernel, so the rows' distances are unknown: it must be symmetric, "
            f"with each row most similar to itself. {advice}"
        )
    return np.sqrt(np.maximum(squares, 0))
