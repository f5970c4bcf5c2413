"""Where an embedding is faithful: over distances, and over neighbourhood sizes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from skdreval._adapters.embedding import scoring_input
from skdreval._adapters.table import Table
from skdreval._colors import COLORS
from skdreval._distances.families import Metric
from skdreval._validation.parameters import check_count
from skdreval._validation.seeds import RandomState
from skdreval.metrics import neighbor_curves
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._options import Data, Options, SampleSize
from skdreval.plot._base import Display
from skdreval.plot._style import legend_above, open_frame, plain_log_axis, side_legend, style_of

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

_MOST_MEDIANS = 20
_FEWEST_PAIRS_FOR_A_MEDIAN = 200
_MOST_POINTS_OF_A_CURVE = 400


class ShepardDisplay(Display):
    """Distances in the embedding against those in the data. A narrow rising band is a faithful picture.

    Parameters
    ----------
    original, embedded : ndarray of shape (n_pairs,)
        The distances of some pairs of rows, in the data and in the embedding.
    """

    def __init__(self, original: np.ndarray, embedded: np.ndarray) -> None:
        self.original = original
        self.embedded = embedded

    @classmethod
    def from_predictions(
        cls,
        X: Data,
        X_embedded: ArrayLike,
        *,
        metric: Metric = "euclidean",
        output_metric: str = "euclidean",
        most_rows: int = 1000,
        random_state: RandomState = 0,
        ax: Axes | None = None,
        **unused_options: Any,
    ) -> Self:
        """Draw an embedding that is at hand.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The data, or their square matrix of distances with `metric="precomputed"`.
        X_embedded : array-like of shape (n_samples, n_components)
            Their embedding.
        metric : str or callable, default="euclidean"
            The distance between rows of `X`: one of scikit-learn's names, or "precomputed".
        output_metric : {"euclidean", "haversine", "hyperboloid"}, default="euclidean"
            The embedding's geometry.
        most_rows : int, default=1000
            All pairs among so many random rows are drawn.
        random_state : int, RandomState or None, default=0
            Seeds the choice of rows.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **unused_options
            The other options of `skdreval.metrics.evaluate` are checked, and change nothing here.

        Returns
        -------
        ShepardDisplay
            The display, drawn.
        """
        options = {"metric": metric, "output_metric": output_metric, "random_state": random_state}
        comparison = Comparison.of(X, X_embedded, None, Options.of(options | unused_options))
        chosen = comparison.shuffled_rows()[: check_count(most_rows, "most_rows", 3)]
        sample = comparison.take(np.sort(chosen))
        rows = np.arange(sample.n)
        pairs = np.triu_indices(sample.n, 1)
        original = sample.original.distances(rows)[pairs]
        embedded = sample.embedded.distances(rows)[pairs]
        return cls(original, embedded).plot(ax)

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: Table,
        *,
        reference: str = "auto",
        metric: Metric | None = None,
        output_metric: str | None = None,
        most_rows: int = 1000,
        random_state: RandomState = 0,
        ax: Axes | None = None,
        **unused_options: Any,
    ) -> Self:
        """Draw a fitted estimator's embedding of `X`, found as the scorers find it.

        Parameters
        ----------
        estimator : estimator
            A fitted reducer, consensus, search or pipeline.
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to embed.
        reference : str, default="auto"
            The data that the embedding is set against, as in `EmbeddingScorer`.
        metric : str or callable, default=None
            The distance between rows of that data. None is the estimator's.
        output_metric : {"euclidean", "haversine", "hyperboloid"}, default=None
            The embedding's geometry. None is the estimator's.
        most_rows : int, default=1000
            All pairs among so many random rows are drawn.
        random_state : int, RandomState or None, default=0
            Seeds the choice of rows.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **unused_options
            The other options of `skdreval.metrics.evaluate` are checked, and change nothing here.

        Returns
        -------
        ShepardDisplay
            The display, drawn.
        """
        data, embedding, spaces = _find_embedding(estimator, X, reference, metric, output_metric)
        return cls.from_predictions(
            data, embedding, most_rows=most_rows, random_state=random_state, ax=ax, **spaces, **unused_options
        )

    def _draw(self, ax: Axes) -> None:
        n_pairs = len(self.original)
        gridsize = int(np.clip(np.sqrt(n_pairs) / 4, 15, 70))
        tiles = ax.hexbin(
            self.original, self.embedded, gridsize=gridsize, mincnt=1, bins="log", cmap="viridis", linewidths=0.1
        )
        bar = ax.figure.colorbar(tiles, ax=ax, label="pairs")
        counts = np.asarray(tiles.get_array())
        plain_log_axis(bar.ax.yaxis, _powers_of_ten(counts.max()))
        pairs = pd.DataFrame({"original": self.original, "embedded": self.embedded})
        bins = pairs.groupby(pd.cut(self.original, _MOST_MEDIANS, labels=False))
        medians = bins.median()[bins.size() >= min(_FEWEST_PAIRS_FOR_A_MEDIAN, n_pairs / _MOST_MEDIANS)]
        ax.plot(medians["original"], medians["embedded"], color=COLORS[5], linewidth=2, label="median")
        legend_above(ax)
        open_frame(ax, "distance in the data", "distance in the embedding")


class NeighborCurveDisplay(Display):
    """R_NX curves: how well neighbourhoods of each size are kept, 0 being chance. The legend has the areas.

    Parameters
    ----------
    curves : DataFrame
        One column for each embedding, indexed by k.
    """

    def __init__(self, curves: pd.DataFrame) -> None:
        self.curves = curves

    @classmethod
    def from_predictions(
        cls,
        X: Data,
        X_embedded: ArrayLike | Mapping[str, ArrayLike],
        *,
        metric: Metric = "euclidean",
        output_metric: str = "euclidean",
        sample_size: SampleSize = "auto",
        random_state: RandomState = 0,
        ax: Axes | None = None,
        **unused_options: Any,
    ) -> Self:
        """Draw embeddings that are at hand. Curves that are on `ax` already stay in the legend.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The data, or their square matrix of distances with `metric="precomputed"`.
        X_embedded : array-like of shape (n_samples, n_components), or dict
            Their embedding, or several by name.
        metric : str or callable, default="euclidean"
            The distance between rows of `X`: one of scikit-learn's names, or "precomputed".
        output_metric : {"euclidean", "haversine", "hyperboloid"}, default="euclidean"
            The embedding's geometry.
        sample_size : "auto", int or None, default="auto"
            The rows over which a curve is averaged, as in `skdreval.metrics.neighbor_curves`.
        random_state : int, RandomState or None, default=0
            Seeds the sample.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **unused_options
            The other options of `skdreval.metrics.evaluate` are checked, and change nothing here.

        Returns
        -------
        NeighborCurveDisplay
            The display, drawn.
        """
        if not isinstance(X_embedded, Mapping):
            X_embedded = {"embedding": X_embedded}
        curves = {}
        for name, embedding in X_embedded.items():
            table = neighbor_curves(
                X,
                embedding,
                metric=metric,
                output_metric=output_metric,
                sample_size=sample_size,
                random_state=random_state,
                **unused_options,
            )
            curves[name] = table.r_nx
        return cls(pd.DataFrame(curves)).plot(ax)

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: Table,
        *,
        reference: str = "auto",
        metric: Metric | None = None,
        output_metric: str | None = None,
        sample_size: SampleSize = "auto",
        random_state: RandomState = 0,
        ax: Axes | None = None,
        **unused_options: Any,
    ) -> Self:
        """Draw a fitted estimator's embedding of `X`, found as the scorers find it.

        Parameters
        ----------
        estimator : estimator
            A fitted reducer, consensus, search or pipeline.
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to embed.
        reference : str, default="auto"
            The data that the embedding is set against, as in `EmbeddingScorer`.
        metric : str or callable, default=None
            The distance between rows of that data. None is the estimator's.
        output_metric : {"euclidean", "haversine", "hyperboloid"}, default=None
            The embedding's geometry. None is the estimator's.
        sample_size : "auto", int or None, default="auto"
            The rows over which a curve is averaged, as in `skdreval.metrics.neighbor_curves`.
        random_state : int, RandomState or None, default=0
            Seeds the sample.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **unused_options
            The other options of `skdreval.metrics.evaluate` are checked, and change nothing here.

        Returns
        -------
        NeighborCurveDisplay
            The display, drawn.
        """
        data, embedding, spaces = _find_embedding(estimator, X, reference, metric, output_metric)
        return cls.from_predictions(
            data, embedding, sample_size=sample_size, random_state=random_state, ax=ax, **spaces, **unused_options
        )

    def _figure_size(self) -> tuple[float, float]:
        return 7.4, 4.6

    def _draw(self, ax: Axes) -> None:
        handles: list[Artist] = []
        labels = []
        earlier = ax.get_legend()  # Curves may be added to the same axes, one call at a time.
        if earlier is not None:
            handles = [handle for handle in earlier.legend_handles if handle is not None]
            labels = [text.get_text() for text in earlier.texts]
        k = self.curves.index.to_numpy()
        log_spaced = np.geomspace(1, len(k), _MOST_POINTS_OF_A_CURVE).round().astype(int)
        shown = np.unique(log_spaced) - 1
        for index, (name, curve) in enumerate(self.curves.items()):
            style = style_of(len(ax.lines))
            handles += ax.plot(
                k[shown], curve.to_numpy()[shown], markevery=(0.03 * index, 0.15), markersize=4, **style
            )
            area = np.average(curve, weights=1 / k)
            labels.append(f"{name} ({area:.2f})")
        bottom = min(0, self.curves.min(axis=None))
        ax.set(xscale="log", ylim=(bottom, 1.02))
        plain_log_axis(ax.xaxis, _powers_of_ten(k[-1]))
        side_legend(ax, handles, labels)
        open_frame(ax, "neighbourhood size k", "neighbours kept beyond chance (R_NX)")


def _find_embedding(
    estimator: BaseEstimator, X: Table, reference: str, metric: Metric | None, output_metric: str | None
) -> tuple[Table, np.ndarray, dict[str, Any]]:
    """Give the data, their embedding, and the keywords that name the spaces of the two."""
    found = scoring_input(estimator, X, reference, output_metric)
    spaces = dict(found.options)
    if metric is not None:
        spaces["metric"] = metric
    return found.reference, found.embedding, spaces


def _powers_of_ten(largest: float) -> list[int]:
    return [10**power for power in range(int(np.log10(largest)) + 1)]
