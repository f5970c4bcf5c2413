"""Rows that are related to no other, such as an empty text, and so have no place in a layout."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from skdreval._distances.inputs import CheckedData
from skdreval._search.layouts import Layouts
from skdreval._search.scoring import AgainstDistances, Scorers
from skdreval._validation.data import UserData, listing


def rows_to_score(layouts: list[Layouts], n_rows: int) -> np.ndarray:
    """Give the rows that every candidate places, so that all are scored on the same ones."""
    unplaced = np.zeros(n_rows, bool)
    for runs in layouts:
        if runs.points is not None:
            missing = np.isnan(runs.points).all(axis=(0, 2))
            if not missing.all():  # That candidate has failed, and is no reason to score the others on less.
                unplaced |= missing
    if unplaced.any():
        warnings.warn(
            f"{unplaced.sum()} of {n_rows} rows have nothing in common with any other under a candidate's metric, "
            f"so its layouts hold NaN for them. They are left out of all scores: rows "
            f"{listing(np.flatnonzero(unplaced).tolist())}.",
            stacklevel=4,
        )
    return np.flatnonzero(~unplaced)


def keep_rows(
    rows: np.ndarray, data: CheckedData, y: ArrayLike | None, scorers: Scorers, *, precomputed: bool
) -> tuple[CheckedData, ArrayLike | None, Scorers]:
    """Cut all that the scoring reads to `rows`."""
    cut: Scorers = {
        name: scorer._replace(distances=_among(rows, scorer.distances))
        for name, scorer in scorers.items()
        if isinstance(scorer, AgainstDistances)
    }
    data = _among(rows, data) if precomputed else CheckedData(data.matrix[rows])
    return data, _labels_of(rows, y), scorers | cut


def _among(rows: np.ndarray, distances: CheckedData) -> CheckedData:
    return type(distances)(distances.space("precomputed").take(rows).data)


def _labels_of(rows: np.ndarray, y: UserData) -> ArrayLike | None:
    """Keep the labels' type, which may hold their order or a mask."""
    if y is None:
        return None
    if not hasattr(y, "shape"):
        return [y[row] for row in rows]
    if hasattr(y, "iloc"):
        return y.iloc[rows]
    return y[rows]
