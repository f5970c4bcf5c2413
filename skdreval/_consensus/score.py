"""A score of a consensus that needs no labels, for searches."""

import numpy as np
from numpy.typing import ArrayLike

from skdreval._consensus.new_rows import NewRowsMixin
from skdreval._distances.index import Index
from skdreval._distances.placement import PLACING_NEIGHBORS, Placement


class ScoreMixin(NewRowsMixin):
    """The `score` of `ConsensusUMAPClusterer`."""

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Say how much more often than by chance a row's nearest training rows are in its cluster.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows or new ones; or their distances to the training rows with `metric="precomputed"`.
        y : ignored
            The score needs no labels.

        Returns
        -------
        float
            Below 1, and greater is better. One cluster scores 0.
        """
        rows = self._checked_rows(X)
        neighbors = Index(self._space(), PLACING_NEIGHBORS).nearest_to(rows)
        labels = Placement.among(neighbors).vote(self.labels_)[0]
        related = np.isfinite(neighbors.distances)
        alike = (self.labels_[neighbors.indices] == labels[:, None]) & related
        observed = alike.sum(axis=1) / np.maximum(related.sum(axis=1), 1)
        by_chance = np.bincount(self.labels_ + 1)[labels + 1] / len(self.labels_)
        return float(np.where(labels >= 0, observed - by_chance, 0).mean())
