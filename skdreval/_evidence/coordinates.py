"""Coordinates for rows under any metric, in which directions and densities can be taken."""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg

from skdreval._distances.dense import PointSpace
from skdreval._distances.families import EUCLIDEAN_METRICS, MANHATTAN_METRICS, POINT_METRICS
from skdreval._distances.graph import GraphSpace
from skdreval._distances.incomplete import IncompleteSpace
from skdreval._distances.neighbors import nearest_rows
from skdreval._distances.paths import path_lengths
from skdreval._distances.space import Space, unit_scale
from skdreval._runtime.blocks import row_blocks
from skdreval._validation.data import dense, is_finite

_MOST_OWN_COLUMNS = 100
_N_LANDMARKS = 600
_N_AXES = 64
_N_PATH_LANDMARKS = 400  # Each costs a search of the whole graph.
_LEAST_SHARE_OF_FIRST_AXIS = 0.03
_SURELY_ABOVE_DETOURS = 6
_MOST_DIMENSIONS_WITH_HOLES = 6
_NEIGHBORS_FOR_DIMENSION = 15
_PATH_POWER = 0.65  # In many dimensions, straight distances grow more slowly than paths do.
_SPREADING_SEED = 7_340_213  # Data that were drawn with the same seed would be spread by their own values.
_MOST_ROWS_FOR_POWERS = 1000
_POWERS = np.linspace(-0.5, 2.5, 13)


class Axes(NamedTuple):
    points: np.ndarray
    n_sure: int  # The last so many columns show the data. The others also show a graph's chance detours.

    @property
    def sure_points(self) -> np.ndarray:
        """The columns in which a gap can be believed."""
        return self.points[:, self.points.shape[1] - self.n_sure :]


def axes_of(space: Space) -> Axes:
    """Give the rows' own columns if they are few and suit the metric, and otherwise their principal axes."""
    if isinstance(space, GraphSpace):
        points, n_sure = _path_scaling(space)
        return Axes(_tidied(points), n_sure)
    own = _own_columns(space)
    points = _tidied(_landmark_scaling(space) if own is None else own)
    return Axes(points, points.shape[1])


def _tidied(points: np.ndarray) -> np.ndarray:
    is_varied = (points != points[0]).any(axis=0)
    if not is_varied.all():
        points = points.compress(is_varied, axis=1)
    points -= points.mean(axis=0)
    points *= unit_scale(max(points.max(initial=0), -points.min(initial=0)))
    return points


class _PathPoints(PointSpace):
    """Coordinates whose distances stand for the lengths of paths."""

    def take(self, rows: np.ndarray) -> Space:
        return _PathPoints(self.data[rows], self.metric)


def with_all_distances(space: Space, coordinates: np.ndarray) -> Space:
    """Give a space that knows the distance of any two rows: this one, or for a graph that of its coordinates."""
    if isinstance(space, GraphSpace):
        return _PathPoints(coordinates, "euclidean")
    return space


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
    if isinstance(space, _PathPoints):
        return distances**_PATH_POWER
    if space.metric in POINT_METRICS and space.metric not in EUCLIDEAN_METRICS:
        return np.sqrt(distances)
    return distances


def _landmark_scaling(space: Space) -> np.ndarray:
    """Give the classical scaling of some rows, with the others placed by their distances to these."""
    landmarks = _landmarks(space, _N_LANDMARKS)
    among = lengths_from(space.take(landmarks), np.arange(len(landmarks)))
    unit = unit_scale(among.max())
    projection = _classical_scaling(np.square(among * unit))[1]
    points = np.zeros((space.n, projection.shape[1]))
    for block in row_blocks(np.arange(len(landmarks)), space.n, fewest=_N_AXES):
        points += np.square(lengths_from(space, landmarks[block]) * unit).T @ projection[block]
    return points


def _path_scaling(graph: GraphSpace) -> Axes:
    """Scale the shortest paths from some rows.

    Paths bend around chance holes in the data, and the small axes turn those bends into gaps. True lengths
    would give no negative eigenvalue, so the most negative one shows how large such an axis can be.
    An axis with a fair share of the first one's variance counts anyway, or real gaps in many dimensions are lost.
    """
    landmarks = _landmarks(graph, _N_PATH_LANDMARKS)
    squares = np.square(path_lengths(graph, landmarks))
    values, projection = _classical_scaling(squares[:, landmarks].astype(np.float64))
    points = np.zeros((graph.n, projection.shape[1]))
    for block in row_blocks(np.arange(len(landmarks)), graph.n, fewest=_N_AXES):
        points += squares[block].T @ projection[block]
    detours = max(-values[0], 0)
    least = min(_LEAST_SHARE_OF_FIRST_AXIS * values[-1], _SURELY_ABOVE_DETOURS * detours)
    n_sure = min(int((values > least).sum()), points.shape[1])
    dimension = _intrinsic_dimension(graph)
    if dimension <= _MOST_DIMENSIONS_WITH_HOLES:  # Further axes would show nothing but the holes.
        n_sure = min(n_sure, round(dimension))
    return Axes(points, max(n_sure, 1))


def _intrinsic_dimension(graph: GraphSpace) -> float:
    """Estimate it from how the neighbours' distances grow (Levina and Bickel, 2004), or give infinity."""
    distances = nearest_rows(graph, min(_NEIGHBORS_FOR_DIMENSION, graph.n)).distances[:, 1:]
    usable = np.isfinite(distances) & (distances > 0)
    radii = distances.max(axis=1, where=usable, initial=0, keepdims=True)
    rows, places = np.nonzero(usable & (distances < radii))
    if not len(rows):
        return math.inf
    return float(1 / np.log(radii[rows, 0] / distances[rows, places]).mean())


def _landmarks(space: Space, count: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(space.n)[:count])


def _classical_scaling(squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give all eigenvalues, and the map from squared lengths to the largest axes. Both go from small to large."""
    means = squares.mean(axis=0)
    values, vectors = linalg.eigh((means + means[:, None] - squares - means.mean()) / 2)
    kept = np.flatnonzero(values > 1e-9 * values[-1])[-_N_AXES:]
    return values, vectors[:, kept] / (-2 * np.sqrt(values[kept]))


def smallest_steps(points: np.ndarray) -> np.ndarray:
    """Give the least difference between two values of each column, beyond rounding. A constant one has inf."""
    steps = np.empty(points.shape[1])
    for columns in row_blocks(np.arange(points.shape[1]), len(points), fewest=8):
        values = np.array(points[:, columns[0] : columns[-1] + 1].T, order="C")
        values.sort()
        rises = np.diff(values)
        rises[rises <= 1e-9 * (values[:, -1:] - values[:, :1])] = np.inf
        steps[columns] = rises.min(axis=1, initial=np.inf)
    return steps


def without_rounding(points: np.ndarray, radius: float) -> np.ndarray:
    """Spread rounded values over their step, so that the space between whole numbers is no gap.

    A step wider than `radius`, the size of a neighbourhood, is a real gap and is not filled.
    """
    spread = np.random.default_rng(_SPREADING_SEED).uniform(-0.5, 0.5, points.shape)
    spread *= np.minimum(smallest_steps(points), radius)
    spread += points
    return spread


def without_skew(points: np.ndarray) -> np.ndarray:
    """Make each column symmetric by a power. The long tail of one group can fill the valley before the next."""
    scaled = points - points.mean(axis=0)
    spreads = np.sqrt(np.einsum("ij,ij->j", scaled, scaled) / len(points))
    scaled /= spreads
    # Yeo and Johnson's likelihood, for all columns at once. SciPy's search takes longer than the runs.
    signs, logs = _signs_and_logs(scaled[:: math.ceil(len(points) / _MOST_ROWS_FOR_POWERS)])
    mean_logs = (signs * logs).mean(axis=0)
    likelihoods = [
        (power - 1) * mean_logs - np.log(_yeo_johnson(signs, logs, power).std(axis=0) + 1e-300)
        for power in _POWERS
    ]
    powers = _POWERS[np.argmax(likelihoods, axis=0)]
    for rows in row_blocks(np.arange(len(points)), 8 * points.shape[1]):
        block = scaled[rows[0] : rows[-1] + 1]
        block[:] = _yeo_johnson(*_signs_and_logs(block), powers) * spreads
    return scaled


def _signs_and_logs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.copysign(1.0, values), np.log1p(np.abs(values))


def _yeo_johnson(signs: np.ndarray, logs: np.ndarray, powers: np.ndarray | float) -> np.ndarray:
    """As `scipy.stats.yeojohnson`, whose masks take several times as long, and with a power for each column."""
    exponents = 1 + signs * (powers - 1) + 1e-100  # At 0 the limit is the logarithm.
    return signs * np.expm1(exponents * logs) / exponents
