"""A score of a consensus that needs no labels, for searches."""

import numpy as np
from numpy.typing import ArrayLike

from skdreval._consensus.new_rows import NewRowsMixin
from skdreval._distances.graph import GraphSpace
from skdreval._distances.neighbors import Neighbors, nearest_rows
from skdreval._distances.placement import PLACING_NEIGHBORS, are_equal

_N_COUNTED = 5  # More would count against small clusters.


class ScoreMixin(NewRowsMixin):
    """The `score` of `ConsensusUMAPClusterer`."""

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Say how much more often than by chance neighbouring rows are in one cluster.

        Each row is given the cluster of its nearest training row. Its score is the share of the next five
        that are in that cluster, less the cluster's share of all training rows; noise scores 0. On the
        training rows the mean is a modularity of their neighbour graph. It compares settings on the same
        data, and does not say whether clusters are real: `clusters_` does.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows or new ones; or their distances to the training rows with `metric="precomputed"`.
        y : ignored
            The score needs no labels.

        Returns
        -------
        float
            Greater is better. One cluster scores 0, and k clusters of one size that are well apart 1 - 1 / k.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> from skdreval import ConsensusUMAPClusterer
        >>> X, _ = make_blobs(200, n_features=10, centers=4, random_state=0)
        >>> ConsensusUMAPClusterer(16, random_state=0).fit(X).score(X)
        0.75
        """
        rows = self._checked_rows(X)
        space = self._space()
        if isinstance(space, GraphSpace) and are_equal(rows, space.data):  # It does not list the row itself.
            neighbors = nearest_rows(space, PLACING_NEIGHBORS)
        else:
            neighbors = self._training_rows().index.nearest_to(rows)
        return neighbor_modularity(neighbors, self.labels_)


def neighbor_modularity(neighbors: Neighbors, labels: np.ndarray) -> float:
    indices, distances = neighbors
    related = np.isfinite(distances)
    own = np.where(related[:, 0], labels[indices[:, 0]], -1)
    # Copies of the nearest row share its cluster under any clustering, so they say nothing.
    counted = related & (distances > distances[:, :1])
    counted &= np.cumsum(counted, axis=1) <= _N_COUNTED
    only_ties = ~counted.any(axis=1)
    counted[only_ties] = related[only_ties]

    alike = counted & (labels[indices] == own[:, None])
    observed = alike.sum(axis=1) / np.maximum(counted.sum(axis=1), 1)
    by_chance = np.bincount(labels + 1)[own + 1] / len(labels)
    return float(np.where(own >= 0, observed - by_chance, 0).mean())
