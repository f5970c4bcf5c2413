"""What a fitted consensus says about new rows."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from skdreval._consensus.core import Core
from skdreval._consensus.view import prepared_rows
from skdreval._distances.families import Metric
from skdreval._distances.inputs import check_new_data, data_space
from skdreval._distances.placement import Placement
from skdreval._distances.space import Space
from skdreval._geometry import GEOMETRIES
from skdreval._validation.parameters import check_number


class NewRowsMixin(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin):
    """The methods of `ConsensusUMAPClusterer` that take new rows."""

    novelty_rate: float
    labels_: np.ndarray
    n_clusters_: int
    embedding_: np.ndarray
    output_metric_: str
    _memberships: tuple[np.ndarray, np.ndarray, np.ndarray]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Place rows in the representative embedding, among their nearest training rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            New rows, or their distances to the training rows with `metric="precomputed"`.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
        """
        return self._place(X).locate(self.embedding_, GEOMETRIES[self.output_metric_])

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Label rows by a vote of their nearest training rows, in which nearer rows weigh more.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            New rows, or their distances to the training rows with `metric="precomputed"`.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        placement = self._place(X)
        tally = _by_row(placement.weights, self.labels_[placement.indices] + 1, self.n_clusters_ + 1)
        return np.ravel(tally.argmax(axis=1)).astype(np.intp) - 1

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Give each row's memberships of the clusters.

        A training row's are its mean co-associations with the clusters, rescaled; a new row mixes
        those of its neighbours. They say which cluster, not whether: noise is told by `predict`.
        A row that is related to no training row has equal memberships.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            New rows, or their distances to the training rows with `metric="precomputed"`.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            Each row sums to 1.
        """
        placement = self._place(X)
        mixtures = _by_row(placement.weights, placement.indices, len(self.labels_))
        return _summing_to_one(mixtures @ self._sparse_memberships())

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

    def _migrate_first_release_rows(self) -> None:
        self._checked_under = self._metric
        self._preparation = []

    def _check_novelty_rate(self) -> float:
        return check_number(self.novelty_rate, "novelty_rate", 0, 0.5)

    def _space(self) -> Space:
        return data_space(self._data, self._metric)

    def _sparse_memberships(self) -> sparse.csr_array:
        return sparse.csr_array(self._memberships, (len(self.labels_), self.n_clusters_))

    def _place(self, X: ArrayLike) -> Placement:
        check_is_fitted(self)
        rows = check_new_data(self, X, self._checked_under)
        if self._preparation or self._metric != self._checked_under:
            rows = prepared_rows(self._preparation, rows, self._metric)
        return Placement.find(self._space(), rows)


def _by_row(weights: np.ndarray, columns: np.ndarray, n_columns: int) -> sparse.csr_array:
    """Sum each row's weights into its columns."""
    rows = np.repeat(np.arange(len(weights)), weights.shape[1])
    return sparse.csr_array((weights.ravel(), (rows, columns.ravel())), (len(weights), n_columns))


def _summing_to_one(memberships: sparse.csr_array) -> np.ndarray:
    """Share what a row's memberships lack of 1 evenly among the clusters."""
    lacking = 1 - memberships.sum(axis=1)
    lacking[lacking < 1e-12] = 0
    return memberships.toarray() + lacking[:, None] / max(memberships.shape[1], 1)
