"""Thin orthonormal bases, and what they leave out."""

import numpy as np


def project_out(basis: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Give the part of each vector that is orthogonal to `basis`."""
    return vectors - basis @ (basis.T @ vectors)


def inverse_root(gram: np.ndarray, cutoff: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(gram)
    kept = values > cutoff * values[-1]
    return vectors[:, kept] / np.sqrt(values[kept])


def orthonormal(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(np.float64)
    return vectors @ inverse_root(vectors.T @ vectors, 1e-9)


def probes_beyond(basis: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Give random vectors whose mean outer product projects away from `basis`. More start with the fewer."""
    signs = np.where(rng.random((count, len(basis))).T < 0.5, -1.0, 1.0)
    return project_out(basis, signs)
