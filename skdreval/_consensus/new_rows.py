"""What a fitted consensus says about new rows."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from skdreval._consensus.core import Core, find_core
from skdreval._consensus.recipe import DEFAULT_MIN_CLUSTER_SIZE
from skdreval._consensus.view import prepared_rows
from skdreval._distances.families import Metric
from skdreval._distances.graph import is_graph
from skdreval._distances.index import Index
from skdreval._distances.inputs import check_new_data, data_space
from skdreval._distances.placement import PLACING_NEIGHBORS, Placement, are_equal
from skdreval._distances.space import Space
from skdreval._evidence.novelty import Baseline, NoveltyTest
from skdreval._geometry import GEOMETRIES
from skdreval._umap.graph import find_neighbors
from skdreval._validation.data import Matrix, UserData, is_pandas
from skdreval._validation.labels import read_labels
from skdreval._validation.parameters import check_number


class _TrainingRows:
    """What is derived from the training rows to answer for new ones. Each part is made when first needed."""

    def __init__(self, space: Space, baseline: dict[str, Any] | None) -> None:
        self._space = space
        self._baseline = baseline

    @cached_property
    def index(self) -> Index:
        return Index(self._space, PLACING_NEIGHBORS)

    @cached_property
    def _novelty(self) -> NoveltyTest:
        if self._baseline is not None:
            return NoveltyTest(self._space, Baseline(**self._baseline))
        core = find_core(
            self._space,
            lambda part: find_neighbors(part, min(PLACING_NEIGHBORS, part.n)),
            DEFAULT_MIN_CLUSTER_SIZE,
        )
        return NoveltyTest(self._space, _baseline_of(core))

    def p_values(self, rows: Matrix) -> np.ndarray:
        return self._novelty.p_values(rows, self.index.nearest_to(rows))

    def place(self, rows: Matrix, novelty_rate: float) -> Placement:
        """Give no weights to the rows that are rejected. A copy of a training row never is."""
        if are_equal(rows, self._space.data):
            return Placement.of_known_rows(self._space.n)  # Only saves the search.
        neighbors = self.index.nearest_to(rows)
        placement = Placement.among(neighbors)
        if novelty_rate == 0:
            return placement
        is_strange = self._novelty.p_values(rows, neighbors) < novelty_rate
        return placement.without(is_strange & (neighbors.distances[:, 0] > 0))


class _KeepsDerived:
    """A slot is outside `__dict__`, so that what it holds is not pickled, and filling it changes no attribute."""

    __slots__ = ("_derived",)
    _derived: _TrainingRows | None


class NewRowsMixin(_KeepsDerived, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin):
    """The methods of `ConsensusUMAPClusterer` that take new rows."""

    _baseline: dict[str, Any] | None
    novelty_rate: float
    labels_: np.ndarray
    n_clusters_: int
    embedding_: np.ndarray
    output_metric_: str
    _memberships: tuple[np.ndarray, np.ndarray, np.ndarray]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Place rows in the representative embedding, among their nearest training rows.

        A row that `predict` rejects is placed like any other, so its place can make it look familiar.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            New rows, or their distances to the training rows with `metric="precomputed"`.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            Each row's place in `embedding_`.
        """
        return self._place(X, reject=False).locate(self.embedding_, GEOMETRIES[self.output_metric_])

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Label rows by a vote of their nearest training rows, in which nearer rows weigh more.

        A row that is unlike the training rows gets -1: one whose `score_samples` is below `novelty_rate`.
        A training row always gets its label in `labels_`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            New rows, or their distances to the training rows with `metric="precomputed"`.

        Returns
        -------
        ndarray of shape (n_samples,)
            Each row's cluster, or -1.
        """
        return self._place(X).vote(self.labels_)[0]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Give each row's memberships of the clusters.

        A training row's are its mean co-associations with the clusters, rescaled; a new row mixes
        those of its neighbours. They say which cluster, not whether: noise is told by `predict`.
        A row that is rejected as unlike the training rows has equal memberships.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            New rows, or their distances to the training rows with `metric="precomputed"`.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            Each row sums to 1, except that a rejected row has 0 where there is only one cluster.
        """
        placement = self._place(X)
        n_rows, n_neighbors = placement.indices.shape
        size = n_rows * n_neighbors
        mixtures = sparse.csr_array(
            (placement.weights.ravel(), np.arange(size), np.arange(0, size + 1, n_neighbors))
        )
        memberships = _summing_to_one(mixtures @ self._sparse_memberships()[placement.indices.ravel()])
        if self.n_clusters_ == 1 and self.novelty_rate > 0:  # An equal share would be certainty.
            memberships[~placement.weights.any(axis=1)] = 0
        return memberships

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Say how ordinary each row is; greater is more so.

        The score is a p-value: the share of rows from the same source as the training rows that would be at
        least as far from them. A training row counts itself as a neighbour, and so scores higher than a new one.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            New rows, or their distances to the training rows with `metric="precomputed"`.

        Returns
        -------
        ndarray of shape (n_samples,)
            From 0 to 1. `predict` rejects a new row that scores below `novelty_rate`.
        """
        rows = self._checked_rows(X)
        return self._training_rows().p_values(rows)

    def transfer_labels(self, X: ArrayLike, training_labels: UserData) -> pd.DataFrame:
        """Carry your own labels of the training rows over to new rows, with the vote and rejection of `predict`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            New rows, or their distances to the training rows with `metric="precomputed"`.
        training_labels : array-like of shape (n_training_samples,)
            A label of any kind for each row given to `fit`, in the same order. A row whose label is missing,
            or is a clusterer's -1, does not vote.

        Returns
        -------
        DataFrame
            For each row of `X`, under its pandas index if it has one, the categorical `label` and its
            `confidence`: the share of the neighbours' weight that has this label. A row that is rejected, or
            has no labelled neighbour, has a missing label and a confidence of 0.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> from skdreval import ConsensusUMAPClusterer
        >>> X, y = make_blobs(200, centers=[[0, 0], [9, 9]], random_state=0)
        >>> model = ConsensusUMAPClusterer(16, random_state=0).fit(X)
        >>> names = [["B cell", "T cell"][kind] for kind in y]
        >>> model.transfer_labels([[0, 0], [9, 9], [50, 0]], names)
            label  confidence
        0  B cell         1.0
        1  T cell         1.0
        2     NaN         0.0
        """
        check_is_fitted(self)
        labels = read_labels(training_labels, self.labels_, "training_labels")
        if not labels.names:
            raise ValueError("training_labels has no label to carry over: all are missing, or -1 for noise.")
        placement = self._place(X)
        labelled = labels.codes[placement.indices] >= 0
        codes, confidence = placement._replace(weights=placement.weights * labelled).vote(labels.codes)
        label = pd.Categorical.from_codes(codes, pd.Index(labels.names, tupleize_cols=False), labels.ordered)
        index = getattr(X, "index", None) if is_pandas(X) else None
        return pd.DataFrame({"label": label, "confidence": np.minimum(confidence, 1)}, index)

    @property
    def memberships_(self) -> np.ndarray:
        """What `predict_proba` gives for the training rows, of shape (n_samples, n_clusters)."""
        return _summing_to_one(self._sparse_memberships())

    def _remember_rows(self, metric: Metric, preparation: list[BaseEstimator], view: Space, core: Core) -> None:
        """Keep the training rows, as the runs saw them."""
        self._checked_under = metric
        self._preparation = preparation
        self._data = view.data
        self._metric = view.metric
        self._baseline = _baseline_of(core)._asdict()
        self._derived = None

    def _migrate_first_release_rows(self) -> None:
        self._checked_under = self._metric
        self._preparation = []
        self._baseline = None

    def _check_novelty_rate(self) -> float:
        return check_number(self.novelty_rate, "novelty_rate", 0, 0.5)

    def _space(self) -> Space:
        return data_space(self._data, self._metric)

    def _sparse_memberships(self) -> sparse.csr_array:
        return sparse.csr_array(self._memberships, (len(self.labels_), self.n_clusters_))

    def _training_rows(self) -> _TrainingRows:
        derived = getattr(self, "_derived", None)  # A copy or a loaded pickle has an empty slot.
        if derived is None:
            derived = self._derived = _TrainingRows(self._space(), self._baseline)
        return derived

    def _checked_rows(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self)
        rows = check_new_data(self, X, self._checked_under, allow_graph=is_graph(self._data, self._metric))
        if self._preparation or self._metric != self._checked_under:
            return prepared_rows(self._preparation, rows, self._metric)
        return rows

    def _place(self, X: ArrayLike, *, reject: bool = True) -> Placement:
        rows = self._checked_rows(X)
        return self._training_rows().place(rows, self._check_novelty_rate() if reject else 0)


def _baseline_of(core: Core) -> Baseline:
    return Baseline.of(core.neighbors, core.rows, core.places)


def _summing_to_one(memberships: sparse.csr_array) -> np.ndarray:
    """Share what a row's memberships lack of 1 evenly among the clusters."""
    lacking = 1 - memberships.sum(axis=1)
    lacking[lacking < 1e-12] = 0
    return memberships.toarray() + lacking[:, None] / max(memberships.shape[1], 1)
