"""How unlike the training rows a new row is.

A row's *strangeness* is the logarithm of its distance from its nearest rows, set against those rows' own. It rises
if the row lies off in a direction in which rows seldom differ from their neighbours, or lies far off for a row so
near the centre. Each training row has a strangeness among the others, and a new row's rank among those is its
p-value.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from skdreval._distances.dense import PointSpace
from skdreval._distances.families import EUCLIDEAN_METRICS, POINT_METRICS
from skdreval._distances.neighbors import Neighbors
from skdreval._distances.space import Space, unit_scale
from skdreval._runtime.blocks import row_blocks
from skdreval._runtime.threads import one_blas_thread
from skdreval._validation.data import Matrix, dense

_NEAREST = 3  # A row's radius is its mean distance from so many rows.
_AROUND = 14  # It is set against the radii of so many.
_LOCALITY = 0.75  # At 1 the neighbours' radii would excuse any distance in a sparse region.
_LEAST_REMOTENESS = 0.7  # Of the median's. Without it, the rows at the very centre would be the strangest.
_SHRINKAGE = 0.1  # Of the mean variance, added in every direction.
_MOST_COLUMNS_WITH_DIRECTIONS = 1024
_MOST_SAMPLED_ROWS = 4000
_TAIL_ROWS = 10  # Ranks are too coarse among the strangest rows, so an exponential tail stands in for these.
_LEAST_TAIL_SCALE = 0.02  # Rows on a grid are all equally strange.
_MOST_TAIL_SCALE = 0.5  # So that even a dozen scattered rows reject one that is far away.
_EXTREME = 0.02  # The plain p-value counts less and less above this.
_SECOND_CHANCE = 0.2  # The lesser of the two offsets' p-values is small so much more often than either.
_TIE = 1e-4  # Well above the rounding of stored radii.


class Baseline(NamedTuple):
    """What must be kept of the training rows' neighbours: four bytes a row, and the lists of a sample."""

    log_radii: np.ndarray  # In units of `unit`. NaN for a row that sets no standard, such as an outlier.
    unit: float
    sample: np.ndarray  # Each line is a row and then its neighbours; -1 for one that is unrelated.

    @classmethod
    def of(cls, neighbors: Neighbors, rows: np.ndarray, places: np.ndarray) -> "Baseline":
        """Take the neighbours among some distinct `rows`. `places` has each training row's copy there, or -1."""
        radii = _radii(neighbors.distances[:, 1:])
        usable = np.flatnonzero(radii > 0)
        unit = float(radii[usable].max()) if len(usable) else 1.0
        log_radii = np.full(len(rows) + 1, np.nan, np.float32)
        log_radii[usable] = np.log(radii[usable] / unit)
        if len(usable) > _MOST_SAMPLED_ROWS:  # Evenly by radius, so that the order of the rows decides nothing.
            steps = (np.arange(_MOST_SAMPLED_ROWS) + 0.5) * len(usable) / _MOST_SAMPLED_ROWS
            usable = usable[np.argsort(radii[usable])[steps.astype(np.intp)]]
        indices, distances = (part[usable, : _AROUND + 1] for part in neighbors)
        return cls(log_radii[places], unit, np.where(np.isfinite(distances), rows[indices], -1).astype(np.int32))


class NoveltyTest:
    """Gives new rows p-values: the share of ordinary rows that are at least as strange."""

    def __init__(self, space: Space, baseline: Baseline) -> None:
        self._baseline = baseline
        self._offsets = None
        self._ranking = None
        if not len(baseline.sample):
            return
        rows = baseline.sample[:, 0]
        around = baseline.sample[:, 1:]
        log_radii = baseline.log_radii[rows].astype(np.float64)
        self._usual_log_radius = np.median(log_radii)
        strangeness = log_radii - self._excused(around)
        self._ranking = _Ranking(strangeness)
        if _has_directions(space):
            self._offsets = _Offsets(space, rows, around)
            self._offset_rankings = [_Ranking(score) for score in self._offsets.of_sample.added_to(strangeness)]

    def p_values(self, queries: Matrix, neighbors: Neighbors) -> np.ndarray:
        """Give 0 to a row that is related to no training row."""
        related = np.isfinite(neighbors.distances[:, :_AROUND])
        if self._ranking is None:  # Only copies are related, so no distance is known to be unusual.
            return related[:, 0].astype(np.float64)
        around = np.where(related, neighbors.indices[:, :_AROUND], -1)
        with np.errstate(divide="ignore"):
            strangeness = np.log(_radii(neighbors.distances) / self._baseline.unit) - self._excused(around)
        p_values = self._ranking.p_values(strangeness)
        if self._offsets is not None:
            scores = self._offsets.of(queries, around).added_to(strangeness)
            directed, relative = map(_Ranking.p_values, self._offset_rankings, scores)
            p_values = _combined(directed, p_values, relative)
        return np.where(related[:, 0], p_values, 0)

    def _excused(self, around: np.ndarray) -> np.ndarray:
        """Give the part of a row's log radius that the radii of its neighbours account for."""
        radii = np.exp(self._baseline.log_radii[around], dtype=np.float64)
        means = _means(radii, (around >= 0) & ~np.isnan(radii))
        return _LOCALITY * np.log(np.where(means > 0, means, np.exp(self._usual_log_radius)))


class _Offset(NamedTuple):
    """What the offset from the mean of a row's neighbours to the row says, on the scale of log distances."""

    direction: np.ndarray  # Its Mahalanobis length among such offsets, over its plain length.
    relative: np.ndarray  # That Mahalanobis length, over the row's own Mahalanobis distance from the centre.

    def added_to(self, strangeness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return strangeness + self.direction, strangeness / 2 + self.relative


class _Offsets:
    """Sets the offsets of new rows against those of a sample of the training rows."""

    def __init__(self, space: Space, rows: np.ndarray, around: np.ndarray) -> None:
        self._data = space.data
        self._mapping = PointSpace(dense(space.data[rows]), space.metric)
        self._power = 1 if space.metric in EUCLIDEAN_METRICS else 2  # The other metrics are squared lengths.
        points = self._points(space.data[rows])
        self._centre = points.mean(axis=0)
        offsets, log_lengths = self._from_neighbors(points, around)
        self._among_offsets = _Whitening(offsets)
        self._among_rows = _Whitening(points - self._centre)
        log_remoteness = _log_lengths(points - self._centre) + self._among_rows.of_sample
        self._least_remoteness = np.median(log_remoteness) + np.log(_LEAST_REMOTENESS)
        self.of_sample = self._offset(self._among_offsets.of_sample, log_lengths, log_remoteness)

    def of(self, queries: Matrix, around: np.ndarray) -> _Offset:
        points = self._points(queries)
        offsets, log_lengths = self._from_neighbors(points, around)
        points -= self._centre
        log_remoteness = _log_lengths(points) + self._among_rows.log_stretches(points)
        return self._offset(self._among_offsets.log_stretches(offsets), log_lengths, log_remoteness)

    def _offset(self, log_stretches: np.ndarray, log_lengths: np.ndarray, log_remoteness: np.ndarray) -> _Offset:
        relative = log_stretches + log_lengths - np.maximum(log_remoteness, self._least_remoteness)
        return _Offset(self._power * log_stretches, self._power * relative)

    def _points(self, rows: Matrix) -> np.ndarray:
        return self._mapping.points(dense(rows))[0]

    def _from_neighbors(self, points: np.ndarray, around: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the offsets and their log lengths. These include the error of the mean, lest a grid's be 0."""
        offsets = np.empty_like(points)
        log_lengths = np.empty(len(points))
        for rows in row_blocks(np.arange(len(points)), around.shape[1] * points.shape[1]):
            others = self._points(self._data[around[rows].ravel()])
            gaps = points[rows, None] - others.reshape(len(rows), -1, points.shape[1])
            related = around[rows] >= 0
            gaps *= (related / np.maximum(related.sum(axis=1), 1)[:, None])[:, :, None]
            offsets[rows] = gaps.sum(axis=1)
            log_errors = _log_lengths(gaps.reshape(len(rows), -1))
            log_lengths[rows] = np.logaddexp(2 * _log_lengths(offsets[rows]), 2 * log_errors) / 2
        return offsets, log_lengths


class _Whitening:
    """How much longer a vector is in Mahalanobis's distance, under the shrunken covariance of a sample."""

    def __init__(self, sample: np.ndarray) -> None:
        sample = sample * unit_scale(np.abs(sample).max())
        n_rows, n_columns = sample.shape
        with one_blas_thread():
            covariance = sample.T @ sample / n_rows
            covariance += _SHRINKAGE * (covariance.trace() / n_columns or 1) * np.eye(n_columns)
            self._matrix = linalg.inv(linalg.cholesky(covariance))
            leverages = np.square(sample @ self._matrix).sum(axis=1) / n_rows
        # As if each row had been left out of the covariance, as a new row is (Sherman and Morrison).
        self.of_sample = self.log_stretches(sample) - np.log1p(-leverages) / 2

    def log_stretches(self, vectors: np.ndarray) -> np.ndarray:
        """Give a vector of 0, which has no direction, the least stretch along any axis."""
        vectors = vectors * unit_scale(np.abs(vectors).max(axis=1, keepdims=True))
        lengths = np.linalg.norm(vectors, axis=1)
        with one_blas_thread():
            whitened = np.linalg.norm(vectors @ self._matrix, axis=1)
        stretches = np.full(len(vectors), self._matrix.diagonal().min())
        return np.log(np.divide(whitened, lengths, out=stretches, where=lengths > 0))


class _Ranking:
    """The share of a sample that reaches a value, with a heavy enough tail beyond its last few values."""

    def __init__(self, sample: np.ndarray) -> None:
        ordered = np.sort(sample)
        n_tail = min(_TAIL_ROWS, len(ordered) // 2)
        self._values = ordered[: len(ordered) - n_tail]
        n_reaching = len(ordered) - np.searchsorted(ordered, self._values - _TIE)
        self._shares = n_reaching / len(ordered)
        self._n_tail = max(n_tail, 1)
        excess = (ordered[len(self._values) :] - self._values[-1]).sum()
        self._total_excess = np.clip(excess / self._n_tail, _LEAST_TAIL_SCALE, _MOST_TAIL_SCALE) * self._n_tail

    def p_values(self, values: np.ndarray) -> np.ndarray:
        # An exponential tail whose scale is known from only so many values is a Lomax tail.
        excess = np.maximum(values - self._values[-1], 0)
        return np.interp(values, self._values, self._shares) * (1 + excess / self._total_excess) ** -self._n_tail


def _combined(directed: np.ndarray, plain: np.ndarray, relative: np.ndarray) -> np.ndarray:
    """Go by the offset, unless the distance alone is extreme, as is that of noise in the usual directions."""
    least = np.minimum(directed, relative)
    return np.minimum(least * (1 + _SECOND_CHANCE * (1 - least)), plain * (1 + plain / _EXTREME))


def _log_lengths(vectors: np.ndarray) -> np.ndarray:
    scales = unit_scale(np.abs(vectors).max(axis=1))
    with np.errstate(divide="ignore"):
        return np.log(np.linalg.norm(vectors * scales[:, None], axis=1)) - np.log(scales)


def _has_directions(space: Space) -> bool:
    has_points = space.metric in POINT_METRICS and space.metric != "nan_euclidean"
    return has_points and space.data.shape[1] <= _MOST_COLUMNS_WITH_DIRECTIONS


def _radii(distances: np.ndarray) -> np.ndarray:
    """Give 0 for a row with no related neighbour."""
    nearest = distances[:, :_NEAREST].astype(np.float64)
    return _means(nearest, np.isfinite(nearest))


def _means(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    return values.sum(axis=1, where=known) / np.maximum(known.sum(axis=1), 1)
