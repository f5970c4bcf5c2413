"""Bringing data into the range that a method can work in."""

import math
from typing import TypedDict

import numpy as np
from scipy import sparse

from skdreval._distances.space import unit_scale
from skdreval._reducers.method import Method
from skdreval._validation.data import Matrix, dense

_FAR = 1e3  # A distance from the origin, in units of the data's range.
_EXTREME = 1e9
_SAMPLE_ROWS = 300
_SAMPLE_COLUMNS = 2000


class Conditioning(TypedDict, total=False):
    """What `condition` does to rows, in this order."""

    shift: np.ndarray
    scale: np.ndarray | float
    clip: bool
    columns: np.ndarray


def fit_conditioning(method: Method, X: Matrix, *, may_shift: bool) -> Conditioning:
    """Give the steps that `condition` is to take. For ordinary data and most methods there are none."""
    low = dense(X.min(axis=0)).astype(np.float64)
    high = dense(X.max(axis=0)).astype(np.float64)
    ranges = high - low
    if method.non_negative:
        return {"shift": low, "scale": 1 / np.where(ranges > 0, ranges, 1), "clip": True}
    steps: Conditioning = {}
    if method.varying_columns:
        steps["columns"] = ranges > 0
    # Libraries take distances in float32, or as |x|^2 + |y|^2 - 2xy, and neither survives such data.
    widest = ranges.max()
    if may_shift and method.shift_free and not sparse.issparse(X) and np.abs(low).max() > _FAR * widest:
        steps["shift"] = low
    if not 1 / _EXTREME < widest < _EXTREME:
        steps["scale"] = 16 * unit_scale(widest)
    return steps


def condition(X: Matrix, steps: Conditioning) -> Matrix:
    if "shift" in steps:
        X = X - steps["shift"]
    if "scale" in steps:
        X = X * steps["scale"]
    if "clip" in steps:
        X = X.clip(0)
    if "columns" in steps:
        X = X[:, steps["columns"]]
    return X


def check_single_precision(X: Matrix, name: str) -> None:
    """Refuse data that a library which works in float32 would quietly embed as something else."""
    stride = math.ceil(X.shape[0] / _SAMPLE_ROWS)
    sample = X[::stride]
    if sparse.issparse(sample):
        used_columns = np.unique(sample.indices)
        sample = dense(sample[:, used_columns[:_SAMPLE_COLUMNS]])
    if not _survives_single_precision(sample):
        raise ValueError(
            f"{name} works in float32, which cannot hold the differences between these rows. "
            "Centre and scale X first, for example with sklearn.preprocessing.StandardScaler."
        )


def _survives_single_precision(sample: np.ndarray) -> bool:
    """Compare rounding errors with the gaps between rows that are adjacent in the column that varies most."""
    largest = np.abs(sample).max(initial=0)
    if largest == 0:
        return True
    if not 1 / _EXTREME**2 < largest < _EXTREME**2:
        return False
    ranges = np.ptp(sample, axis=0)
    sample = sample[np.argsort(sample[:, ranges.argmax()])]
    gaps = np.abs(np.diff(sample, axis=0)).max(axis=1)
    if not gaps.any():
        return True
    varying = sample[:, ranges > 0]
    errors = np.abs(varying - varying.astype(np.float32)).max(axis=1)
    return bool(np.quantile(errors, 0.9) < 0.01 * np.median(gaps[gaps > 0]))
