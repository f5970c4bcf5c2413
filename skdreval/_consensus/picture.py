"""A fitted consensus's layout for the eye."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from skdreval._consensus.completion import completed_layout
from skdreval._consensus.core import Core
from skdreval._distances.placement import Placement
from skdreval._distances.space import Space
from skdreval._geometry import FLAT
from skdreval._runtime.memo import fingerprint, remember
from skdreval._umap.graph import fuzzy_graph
from skdreval._umap.runs import UMAPRuns

_MIN_DIST = 0.1  # As in umap-learn. With more, a picture of a continuum keeps fewer neighbours.
_N_EPOCHS = 200
_COOLING = 2  # Small last steps keep more neighbours than a longer run does.


class PictureMixin:
    """The method of `ConsensusUMAPClusterer` that lays the training rows out on a page."""

    _fitted_core: Callable[[], Core]
    _space: Callable[[], Space]
    _place: Callable[..., Placement]

    def picture(self, X: ArrayLike | None = None) -> np.ndarray:
        """Lay the training rows out in two dimensions, for the eye.

        The runs pack each cluster as tightly as they can, which suits clustering but shows little. This is one
        more run of UMAP on the same neighbours, flat and with room between the points. It does not look at the
        clusters, so `recut` leaves it as it is.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features), default=None
            New rows, to be placed in the same picture as `transform` places them. None is the training rows.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The same at each call. Copies of a row share a place, rows that are far from everything lie
            around the rest, and a row that has nothing in common with any other is NaN.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> from skdreval import ConsensusUMAPClusterer
        >>> X, _ = make_blobs(300, n_features=10, centers=3, random_state=0)
        >>> ConsensusUMAPClusterer(16, random_state=0).fit(X).picture().shape
        (300, 2)
        """
        check_is_fitted(self)
        space = self._space()
        core = self._fitted_core()
        cache_key = "picture", *map(fingerprint, [space.data, core.places, core.indices, core.distances])
        layout = remember(cache_key, lambda: _lay_out(space, core))
        if X is None:
            return layout.copy()
        return self._place(X, reject=False).locate(layout, FLAT)


def _lay_out(space: Space, core: Core) -> np.ndarray:
    graph = fuzzy_graph(core.neighbors)
    runs = UMAPRuns(
        graph, core.space_in(space), n_runs=1, min_dist=_MIN_DIST, n_epochs=_N_EPOCHS, cooling=_COOLING, seed=0
    )
    return completed_layout(core.spread(runs.lay_out(), np.nan)[0], space, core, FLAT)
