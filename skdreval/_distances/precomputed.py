"""A user's distance matrix: its space, and checks that read it in pieces, so that none needs a second matrix."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from skdreval._distances.space import Space
from skdreval._runtime.blocks import row_blocks
from skdreval._validation.containers import check_not_annotated
from skdreval._validation.data import Matrix, dense, is_finite

_Tile = tuple[slice, slice]  # The rows and columns of a square piece.
_TILE_WIDTH = 256
ROUNDING = 1e-3  # The root of a float32 rounding error is about a third of this.
_NEGLIGIBLE = 1e-13  # Keys are rounded far more coarsely.
_SAMPLED_ROWS = 64
_MOST_FALSE_ZEROS = 0.25  # The share of a row.


class PrecomputedSpace(Space):
    """Rows that are known by their distances alone, which serve as the keys."""

    keys_are_cheap = True

    def _raw_keys(self, queries: Matrix) -> np.ndarray:
        return np.maximum(dense(queries), 0, dtype=np.float64) + 0.0  # Rounding leaves -1e-16, and -0.0.

    def take(self, rows: np.ndarray) -> Space:
        return PrecomputedSpace(self.data[np.ix_(rows, rows)], self.metric)


def square_form(X: ArrayLike, name: str = "X") -> Matrix:
    """Give the matrix for a vector from `pdist`, and anything else as it is."""
    check_not_annotated(X, name)
    if sparse.issparse(X) or np.ndim(X) != 1:
        return X
    from scipy.spatial.distance import squareform

    vector = np.asarray(X)
    n_rows = (1 + math.isqrt(1 + 8 * len(vector))) // 2
    if n_rows * (n_rows - 1) // 2 != len(vector):
        raise ValueError(
            f"metric='precomputed' needs a square matrix or a vector from pdist, but {name} has {len(vector)} "
            "values, which is not the number of pairs of any number of rows."
        )
    return squareform(vector, checks=False)


def check_form(X: Matrix) -> None:
    """Make the checks that need no pass over a good matrix."""
    _check_dense(X)
    check_square(X)
    largest = X.diagonal().max()
    if largest > 0 and largest > ROUNDING * X.max():
        raise similarity_error()


def check_square(X: Matrix) -> None:
    if X.shape[0] != X.shape[1]:
        raise ValueError(
            f"metric='precomputed' needs a square matrix, not {X.shape[0]} x {X.shape[1]}. A held-out fold has "
            "distances to the training rows only; use cv=WholeDataSplit()."
        )


def clean_distances(X: Matrix, name: str) -> np.ndarray:
    """Give a symmetric matrix with no negative value and 0 on the diagonal: `X` itself, if it is one."""
    check_form(X)
    typical = _typical_distance(X)
    if not X.diagonal().any() and all(_is_clean(X, tile, typical) for tile in _upper_tiles(len(X))):
        _check_no_graph(X, name)
        return X
    _check_values(X, name)
    symmetric = all(_is_symmetric(X, tile, ROUNDING, typical) for tile in _upper_tiles(len(X)))
    if not symmetric:
        _check_both_triangles(X, name)
    _check_no_graph(X, name)
    if not symmetric:
        raise ValueError(
            f"metric='precomputed' needs a symmetric matrix, but {name}[i, j] and {name}[j, i] differ by more "
            "than rounding. Choose one distance for each pair, for example (D + D.T) / 2."
        )
    return _symmetrized(X)


def clean_new_distances(X: Matrix, name: str) -> np.ndarray:
    """Check the distances from new rows to the training rows."""
    _check_dense(X)
    has_negative_values = _check_values(X, name)
    if has_negative_values:
        return np.maximum(X, 0)
    return X


def _symmetrized(X: np.ndarray) -> np.ndarray:
    """Give a copy without what rounding has left: unequal triangles, negative values and a diagonal."""
    clean = np.empty(X.shape, X.dtype)
    for rows, columns in _upper_tiles(len(X)):
        tile = np.maximum(X[rows, columns] / 2 + X[columns, rows].T / 2, 0)
        clean[rows, columns] = tile
        clean[columns, rows] = tile.T
    np.fill_diagonal(clean, 0)
    return clean


def _check_dense(X: Matrix) -> None:
    if sparse.issparse(X):
        raise ValueError(
            "metric='precomputed' needs a dense matrix of all distances: a sparse one leaves distances unknown."
        )


def similarity_error() -> ValueError:
    return ValueError(
        "metric='precomputed' needs distances, not similarities: no negative values, and 0 on the diagonal."
    )


def _check_values(X: np.ndarray, name: str) -> bool:
    """Refuse what cannot be a distance, and say whether rounding has left negative values."""
    smallest = X.min()
    if np.isnan(smallest):
        raise ValueError(
            f"{name} has missing (NaN) distances, but metric='precomputed' needs one for every pair, in both "
            "triangles. Compute them, or remove the rows that lack them and their columns."
        )
    if not is_finite(X):
        raise ValueError(
            f"{name} has infinite distances. Give unconnected pairs a finite distance beyond all others, for "
            "example np.where(np.isinf(D), 2 * D[np.isfinite(D)].max(), D)."
        )
    if smallest < 0 and smallest < -ROUNDING * X.max():
        raise similarity_error()
    return bool(smallest < 0)


def _sampled_rows(n: int) -> np.ndarray:
    return np.linspace(0, n - 1, min(n, _SAMPLED_ROWS)).astype(np.intp)


def _typical_distance(X: np.ndarray) -> float:
    """A median, since beside the largest distance one far row would make any fault look like rounding."""
    rows = _sampled_rows(len(X))
    sample = X[np.ix_(rows, rows)]
    positive = sample[(sample > 0) & (sample < np.inf)]
    if not len(positive):
        return 0.0
    return float(np.median(positive))


def _upper_tiles(n: int) -> Iterator[_Tile]:
    for top in range(0, n, _TILE_WIDTH):
        for left in range(top, n, _TILE_WIDTH):
            yield slice(top, top + _TILE_WIDTH), slice(left, left + _TILE_WIDTH)


def _is_clean(X: np.ndarray, tile: _Tile, typical: float) -> bool:
    """Settle all about a tile and its mirror image while they are in the cache. Most matrices need no more."""
    return _is_symmetric(X, tile, _NEGLIGIBLE, typical) and X[tile].min() >= 0 and X.T[tile].min() >= 0


def _is_symmetric(X: np.ndarray, tile: _Tile, tolerance: float, typical: float) -> bool:
    """Never true with a missing or infinite value."""
    with np.errstate(invalid="ignore"):
        gaps = X[tile] - X.T[tile]
    largest = np.abs(gaps, out=gaps).max()
    if not np.isfinite(largest):
        return False
    if largest <= tolerance * typical:
        return True
    return bool((gaps <= tolerance * (typical + np.abs(X[tile]))).all())


def _check_both_triangles(X: np.ndarray, name: str) -> None:
    for filled, matrix in (("upper", X), ("lower", X.T)):
        if not any(matrix[i, :i].any() for i in range(len(X))):
            raise ValueError(
                f"{name} holds distances in its {filled} triangle only, but metric='precomputed' needs both. "
                "Pass D + D.T."
            )


def _check_no_graph(X: np.ndarray, name: str) -> None:
    """Refuse a matrix in which the usual row is at 0 from many rows that are not its copies."""
    n = len(X)
    rows = _sampled_rows(n)
    zeros = np.array([X[row] == 0 for row in rows])
    if np.median(zeros.sum(axis=1)) - 1 <= _MOST_FALSE_ZEROS * n:
        return
    # Copies have the same distances, and so the same weighted sum of them.
    weights = np.random.default_rng(0).normal(size=n)
    sums = np.concatenate([X[block] @ weights for block in row_blocks(np.arange(n), n)])
    differ = np.abs(sums[rows, None] - sums) > ROUNDING * np.abs(sums).max()
    if np.median((zeros & differ).sum(axis=1)) > _MOST_FALSE_ZEROS * n:
        raise ValueError(
            f"{name} looks like a neighbour graph made dense: most rows are at distance 0 from many rows that "
            "are not their copies. metric='precomputed' needs the distance of every pair, as from "
            "sklearn.metrics.pairwise_distances; or pass the data itself, with its metric."
        )
