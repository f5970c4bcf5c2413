"""Coordinates for rows under any metric, in which directions and densities can be taken."""

import math

import numpy as np
from scipy import linalg, stats

from skdreval._distances.dense import PointSpace
from skdreval._distances.families import EUCLIDEAN_METRICS, MANHATTAN_METRICS, POINT_METRICS
from skdreval._distances.incomplete import IncompleteSpace
from skdreval._distances.space import Space, unit_scale
from skdreval._runtime.blocks import row_blocks
from skdreval._validation.data import dense, is_finite

_MOST_OWN_COLUMNS = 100
_N_LANDMARKS = 600
_N_AXES = 64
_MOST_ROWS_FOR_POWERS = 1000
_POWERS = np.linspace(-0.5, 2.5, 13)


def coordinates_of(space: Space) -> np.ndarray:
    """Give the rows' own columns if they are few and suit the metric, and otherwise their principal axes."""
    points = _own_columns(space)
    if points is None:
        points = _landmark_scaling(space)
    points = points[:, np.ptp(points, axis=0) > 0]
    points -= points.mean(axis=0)
    points *= unit_scale(np.abs(points).max(initial=0))
    return points


def _own_columns(space: Space) -> np.ndarray | None:
    """Only in these can rounding be told from gaps."""
    if space.metric == "precomputed" or space.data.shape[1] > _MOST_OWN_COLUMNS or not is_finite(space.data):
        return None
    rows = dense(space.data)
    if space.metric in POINT_METRICS:
        return PointSpace(rows, space.metric).points(rows)[0]
    if space.metric in MANHATTAN_METRICS or np.isin(rows, [0, 1]).all():
        return PointSpace(rows, "euclidean").points(rows)[0]
    return None


def lengths_from(space: Space, rows: np.ndarray) -> np.ndarray:
    """Give the distances of `rows` to all rows, as lengths: cosine distance, for one, is a squared length."""
    if isinstance(space, IncompleteSpace):
        space = IncompleteSpace(space.data, space.metric, allow_undefined=True)
    distances = space.distances(rows)
    defined = np.isfinite(distances)
    distances[~defined] = distances.max(where=defined, initial=0)
    if space.metric in POINT_METRICS and space.metric not in EUCLIDEAN_METRICS:
        return np.sqrt(distances)
    return distances


def _landmark_scaling(space: Space) -> np.ndarray:
    """Give the classical scaling of some rows, with the others placed by their distances to these."""
    landmarks = np.sort(np.random.default_rng(0).permutation(space.n)[:_N_LANDMARKS])
    among = lengths_from(space.take(landmarks), np.arange(len(landmarks)))
    unit = unit_scale(among.max())
    squares = np.square(among * unit)
    means = squares.mean(axis=0)
    values, vectors = linalg.eigh((means + means[:, None] - squares - means.mean()) / 2)
    kept = np.flatnonzero(values > 1e-9 * values[-1])[-_N_AXES:]
    projection = vectors[:, kept] / (-2 * np.sqrt(values[kept]))
    points = np.zeros((space.n, len(kept)))
    for block in row_blocks(np.arange(len(landmarks)), space.n, fewest=_N_AXES):
        points += np.square(lengths_from(space, landmarks[block]) * unit).T @ projection[block]
    return points


def without_rounding(points: np.ndarray, radius: float) -> np.ndarray:
    """Spread rounded values over their step, so that the space between whole numbers is no gap.

    A step wider than `radius`, the size of a neighbourhood, is a real gap and is not filled.
    """
    rises = np.diff(np.sort(points, axis=0), axis=0)
    steps = rises.min(axis=0, where=rises > 1e-9 * np.ptp(points, axis=0), initial=radius)
    return points + steps * np.random.default_rng(0).uniform(-0.5, 0.5, points.shape)


def without_skew(points: np.ndarray) -> np.ndarray:
    """Make each column symmetric by a power. The long tail of one group can fill the valley before the next."""
    spreads = points.std(axis=0)
    scaled = (points - points.mean(axis=0)) / spreads
    sample = scaled[:: math.ceil(len(points) / _MOST_ROWS_FOR_POWERS)]
    # Yeo and Johnson's likelihood, for all columns at once. SciPy's search takes longer than the runs.
    mean_logs = (np.sign(sample) * np.log1p(np.abs(sample))).mean(axis=0)
    likelihoods = [
        (power - 1) * mean_logs - np.log(stats.yeojohnson(sample, power).std(axis=0) + 1e-300) for power in _POWERS
    ]
    best = np.argmax(likelihoods, axis=0)
    for choice in np.unique(best):
        scaled[:, best == choice] = stats.yeojohnson(scaled[:, best == choice], _POWERS[choice])
    return scaled * spreads
