"""An embedding's measures, beside those of chance and of PCA."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import PCA

from skdreval._distances.dense import unit_rows
from skdreval._distances.families import ANGULAR_METRICS
from skdreval._distances.inputs import embedding_space
from skdreval._distances.space import Space, unit_scale
from skdreval._geometry import FLAT
from skdreval._runtime.blocks import row_blocks
from skdreval._runtime.threads import one_blas_thread
from skdreval._validation.data import Matrix, dense, is_finite
from skdreval.metrics._catalog import MEASURES
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._estimation import estimate_all
from skdreval.metrics._sampling import Estimate

_MEASURES = ("misplaced_share", "trustworthiness", "continuity", "neighbors_kept", "spearman")
_LABEL_MEASURE = "knn_accuracy"
_MOST_EXACT_ROWS = 2500
_SAMPLED_ROWS = 1000
_SAMPLED_FOR_CHANCE = 400
_MOST_FITTED_ROWS = 20_000
_MOST_LANDMARKS = 1000


def measures_table(comparison: Comparison, misplaced_share: float) -> pd.DataFrame:
    """Give a row for each measure. The embedding's share of misplaced rows is known already, from all rows."""
    names = list(_MEASURES)
    if comparison.has_labels:
        names.append(_LABEL_MEASURE)
    embedded = comparison.embedded
    own = {names[0]: Estimate(misplaced_share, 0.0, comparison.n)}
    own |= _estimates(comparison, embedded, names[1:], _SAMPLED_ROWS)

    linear = embedding_space(_principal_components(comparison, embedded.data.shape[1]), FLAT)
    pca = _estimates(comparison, linear, names, _SAMPLED_ROWS)
    # Not the order from which the sample is drawn. A collapsed embedding has no order to lose.
    order = np.random.default_rng([comparison.seed, 1]).permutation(comparison.n)
    shuffled = (embedded if embedded.is_varied else linear).take(order)
    chance = _estimates(comparison, shuffled, names, _SAMPLED_FOR_CHANCE)

    columns = {
        "value": [own[name].value for name in names],
        "pca": [pca[name].value for name in names],
        "chance": [chance[name].value for name in names],
        "best": [MEASURES[name].best for name in names],
        "standard_error": [own[name].standard_error for name in names],
    }
    return pd.DataFrame(columns, index=pd.Index(names, name="measure"))


def _estimates(comparison: Comparison, embedded: Space, names: list[str], size: int) -> dict[str, Estimate]:
    options = replace(comparison.options, sample_size=None if comparison.n <= _MOST_EXACT_ROWS else size)
    labels = comparison.labels if comparison.has_labels else None
    return estimate_all(Comparison(comparison.original, embedded, labels, options, comparison.seed), names)


def _principal_components(comparison: Comparison, n_components: int) -> np.ndarray:
    """Give PCA of the rows, of unit length under an angular metric, or its equal for rows known by distances."""
    space = comparison.original
    if space.metric == "precomputed" or not is_finite(space.data):
        return _principal_coordinates(space, comparison.shuffled_rows()[:_MOST_LANDMARKS], n_components)
    fitted = np.sort(comparison.shuffled_rows()[:_MOST_FITTED_ROWS])
    scale = unit_scale(abs(space.data[fitted]).max())

    def features(rows: np.ndarray) -> Matrix:
        X = space.data[rows].astype(np.float64)
        if space.metric in ANGULAR_METRICS:
            return unit_rows(X)
        return X * scale

    sample = features(fitted)
    origin = 0
    if not sparse.issparse(sample):
        origin = sample.mean(axis=0)  # scikit-learn centres after squaring, which loses data far from the origin.
        sample -= origin
    if n_components >= min(sample.shape):
        sample = dense(sample)  # The sparse solver cannot give all components.
    pca = PCA(min(n_components, *sample.shape), random_state=comparison.seed)
    with one_blas_thread(), np.errstate(invalid="ignore"):
        axes = pca.fit(sample).components_.T
        blocks = row_blocks(np.arange(space.n), space.data.shape[1], fewest=1000)
        return np.vstack([(features(rows) - origin) @ axes for rows in blocks])


def _principal_coordinates(space: Space, landmarks: np.ndarray, n_components: int) -> np.ndarray:
    """Give classical scaling of the landmarks, with the other rows placed by their distances to those."""
    distances = np.vstack([space.distances(rows) for rows in row_blocks(landmarks, space.n)])
    squares = np.square(distances * unit_scale(distances.max()))
    squares -= squares[:, landmarks].mean(axis=1, keepdims=True)
    squares -= squares.mean(axis=0)
    with one_blas_thread():
        variances, axes = np.linalg.eigh(-squares[:, landmarks] / 2)
        kept = np.flatnonzero(variances > 1e-12 * variances[-1])[::-1][:n_components]
        if not len(kept):
            return np.zeros((space.n, 1))
        return squares.T @ (axes[:, kept] / np.sqrt(variances[kept]))
