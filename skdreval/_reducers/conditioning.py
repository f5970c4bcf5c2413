"""Bringing data into the range that a method can work in."""

from typing import Any

import numpy as np
from scipy import sparse

from skdreval._distances.space import unit_scale
from skdreval._reducers.methods import Method
from skdreval._validation.data import Matrix, dense

_FAR, _EXTREME = 1e3, 1e9


def fit_conditioning(method: Method, X: Matrix, *, may_shift: bool) -> dict[str, Any]:
    """Give the steps that `condition` is to take. For ordinary data and most methods there are none."""
    low, high = (dense(limit).astype(np.float64) for limit in (X.min(axis=0), X.max(axis=0)))
    ranges = high - low
    if method.non_negative:
        return {"shift": low, "scale": 1 / np.where(ranges > 0, ranges, 1), "clip": True}
    steps: dict[str, Any] = {"columns": ranges > 0} if method.varying_columns else {}
    # Libraries take distances in float32, or as |x|^2 + |y|^2 - 2xy, and neither survives such data.
    if may_shift and method.shift_free and not sparse.issparse(X) and np.abs(low).max() > _FAR * ranges.max():
        steps["shift"] = low
    if not 1 / _EXTREME < ranges.max() < _EXTREME:
        steps["scale"] = 16 * unit_scale(ranges.max())
    return steps


def condition(X: Matrix, steps: dict[str, Any]) -> Matrix:
    X = X - steps["shift"] if "shift" in steps else X
    X = X * steps["scale"] if "scale" in steps else X
    X = X.clip(0) if "clip" in steps else X
    return X[:, steps["columns"]] if "columns" in steps else X


def check_single_precision(X: Matrix, name: str) -> None:
    """Refuse data that a library which works in float32 would quietly embed as something else."""
    sample = X[:: -(-X.shape[0] // 300)]
    sample = dense(sample[:, np.unique(sample.indices)[:2000]]) if sparse.issparse(sample) else sample
    largest = np.abs(sample).max(initial=0)
    if largest == 0:
        return
    if 1 / _EXTREME**2 < largest < _EXTREME**2:
        # Against the gaps between rows that are next to each other in the column that varies most.
        sample = sample[np.argsort(sample[:, np.ptp(sample, axis=0).argmax()])]
        gaps, errors = np.abs(np.diff(sample, axis=0)).max(axis=1), np.abs(sample - sample.astype(np.float32))
        if not gaps.any() or np.quantile(
            errors[:, np.ptp(sample, axis=0) > 0].max(axis=1), 0.9
        ) < 0.01 * np.median(gaps[gaps > 0]):
            return
    raise ValueError(
        f"{name} works in float32, which cannot hold the differences between these rows. "
        "Centre and scale X first, for example with sklearn.preprocessing.StandardScaler."
    )
