"""Pictures of a consensus."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from skdreval._adapters.wrappers import last_step
from skdreval._colors import COLORS, GREY
from skdreval._validation.optional import require
from skdreval._validation.parameters import check_count
from skdreval.plot._base import Display, flat_axes
from skdreval.plot._classes import read_classes
from skdreval.plot._heat_map import heat_map, side_for
from skdreval.plot._inputs import check_paired, fitted_consensus
from skdreval.plot._style import Keywords, legend_above, open_frame, plain_log_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ROOM_FOR_A_NAME = 0.03  # Of the matrix's side.
_MOST_WITH_BORDERS = 30  # More lines would hide the matrix.


class CoassociationDisplay(Display):
    """The share of runs in which two rows fall in one cluster. Sharp blocks mean stable clusters.

    Parameters
    ----------
    matrix : ndarray of shape (n_shown, n_shown)
        The shares, from 0 to 1.
    labels : ndarray of shape (n_shown,)
        Grouped by cluster, as the matrix is.
    n_samples : int, default=None
        The number of rows before thinning.
    """

    def __init__(self, matrix: np.ndarray, labels: np.ndarray, n_samples: int | None = None) -> None:
        self.matrix = matrix
        self.labels = labels
        self.n_samples = n_samples or len(labels)

    @classmethod
    def from_estimator(cls, estimator: BaseEstimator, *, most_rows: int = 1500, ax: Axes | None = None) -> Self:
        """Draw a consensus's co-association, with the rows ordered by cluster and then by confidence.

        Parameters
        ----------
        estimator : ConsensusUMAPClusterer
            A fitted one, or a pipeline that ends in one.
        most_rows : int, default=1500
            The rows are thinned evenly to about so many. Each cluster keeps at least one.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        CoassociationDisplay
            The display, drawn.
        """
        model = fitted_consensus(estimator)
        labels = model.labels_
        is_noise = labels < 0
        order = np.lexsort((-model.confidence_, labels, is_noise))
        n_shown = min(check_count(most_rows, "most_rows"), len(order))
        evenly_spaced = np.linspace(0, len(order) - 1, n_shown).round().astype(int)
        _, cluster_starts = np.unique(labels[order], return_index=True)
        rows = order[np.union1d(evenly_spaced, cluster_starts)]
        return cls(model.coassociation_matrix(rows), labels[rows], len(labels)).plot(ax)

    def _figure_size(self) -> tuple[float, float]:
        return 6.4, 5.4

    def _draw(self, ax: Axes) -> None:
        self.image_ = ax.imshow(self.matrix, cmap="Blues", vmin=0, vmax=1)
        ax.figure.colorbar(self.image_, ax=ax, label="share of runs together", shrink=0.8)

        n_shown = len(self.labels)
        clusters, starts, sizes = np.unique(self.labels, return_index=True, return_counts=True)
        middles = starts + sizes / 2 - 0.5
        named = _spaced_out(middles, _ROOM_FOR_A_NAME * n_shown)
        names = [_cluster_name(cluster) for cluster in clusters[named]]
        crowded = len(clusters) > 10  # Then names have two digits.
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_ticks(middles[named], names, fontsize=7 if crowded else "small")
        rotation = 0
        if crowded or clusters[0] < 0:
            rotation = 90
        ax.tick_params("x", labelrotation=rotation)

        if len(clusters) <= _MOST_WITH_BORDERS:
            for border in starts[starts > 0] - 0.5:
                ax.axhline(border, color=GREY, linewidth=0.4)
                ax.axvline(border, color=GREY, linewidth=0.4)
        title = "rows by cluster"
        if n_shown < self.n_samples:
            title += f" ({n_shown:,} of {self.n_samples:,} shown)"
        ax.set_xlabel(title)


class RunsDisplay(Display):
    """How the runs differ: their cluster counts, and how far they agree. `plot` takes two axes.

    Parameters
    ----------
    counts : ndarray of shape (n_runs,)
        The number of clusters in each run.
    between_runs, with_consensus : ndarray
        Adjusted Rand indices: of each two runs, and of each run with the consensus.
    """

    def __init__(self, counts: np.ndarray, between_runs: np.ndarray, with_consensus: np.ndarray) -> None:
        self.counts = counts
        self.between_runs = between_runs
        self.with_consensus = with_consensus

    @classmethod
    def from_estimator(cls, estimator: BaseEstimator, *, ax: np.ndarray | None = None) -> Self:
        """Draw a consensus's runs, in two parts.

        Parameters
        ----------
        estimator : ConsensusUMAPClusterer
            A fitted one, or a pipeline that ends in one.
        ax : array of matplotlib Axes, default=None
            Where to draw, one for each part. None makes a new figure.

        Returns
        -------
        RunsDisplay
            The display, drawn.
        """
        model = fitted_consensus(estimator)
        pairs = np.triu_indices(len(model.run_labels_), 1)
        between_runs = model.run_agreement()[pairs]
        return cls(model.run_n_clusters_, between_runs, model.run_scores_).plot(ax)

    def _figure_size(self) -> tuple[float, float]:
        return 9, 3.6

    def _new_axes(self, figure: Figure) -> np.ndarray:
        return figure.subplots(1, 2)

    def _draw(self, ax: Axes | np.ndarray) -> None:
        axes = flat_axes(ax)
        if len(axes) != 2:
            raise ValueError("RunsDisplay draws on two axes.")
        self._draw_counts(axes[0])
        self._draw_agreement(axes[1])

    def _draw_counts(self, ax: Axes) -> None:
        n_clusters, n_runs = np.unique(self.counts, return_counts=True)
        ax.bar(n_clusters, n_runs, color=COLORS[0])
        ax.set_xlim(self.counts.min() - 1.5, self.counts.max() + 1.5)
        ticker = require("matplotlib.ticker", "plot")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(ticker.MaxNLocator(integer=True))
        open_frame(ax, "clusters in a run", "runs")

    def _draw_agreement(self, ax: Axes) -> None:
        lowest = min(0.9, *self.with_consensus, *self.between_runs)
        bins = np.linspace(lowest, 1, 31).tolist()
        histograms: list[tuple[np.ndarray, Keywords]] = [
            (self.between_runs, {"label": "two runs", "color": COLORS[0], "histtype": "stepfilled"}),
            (self.with_consensus, {"label": "a run and the consensus", "color": COLORS[1], "histtype": "step"}),
        ]
        for values, style in histograms:
            if len(values) > 0:
                shares = np.full(len(values), 1 / len(values))
                ax.hist(values, bins, weights=shares, linewidth=2, **style)
        legend_above(ax)
        open_frame(ax, "adjusted Rand index", "share")


class SettlingDisplay(Display):
    """How the consensus settles as runs are added.

    Parameters
    ----------
    table : DataFrame
        What `ConsensusUMAPClusterer.settling` gives.
    """

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table

    @classmethod
    def from_estimator(cls, estimator: BaseEstimator, *, ax: Axes | None = None) -> Self:
        """Draw a consensus's settling.

        Parameters
        ----------
        estimator : ConsensusUMAPClusterer
            A fitted one, or a pipeline that ends in one.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        SettlingDisplay
            The display, drawn.
        """
        return cls(fitted_consensus(estimator).settling()).plot(ax)

    def _draw(self, ax: Axes) -> None:
        n_runs = self.table.n_runs
        ax.plot(n_runs, self.table.with_other_runs, "o-", color=COLORS[0], label="with as many other runs")
        ax.plot(n_runs, self.table.with_final, "s--", color=COLORS[1], label="with the final consensus")
        bottom, _ = ax.get_ylim()
        ax.set(xscale="log", ylim=(min(0.9, bottom), 1.005))
        plain_log_axis(ax.xaxis, n_runs.tolist())
        legend_above(ax)
        open_frame(ax, "runs in the consensus", "adjusted Rand index")


class ContingencyDisplay(Display):
    """Clusters against known labels: the counts, shaded by their share of each label.

    Parameters
    ----------
    counts : DataFrame
        Known labels in the rows, clusters in the columns.
    """

    def __init__(self, counts: pd.DataFrame) -> None:
        self.counts = counts

    @classmethod
    def from_predictions(cls, y: ArrayLike, labels: ArrayLike, *, ax: Axes | None = None) -> Self:
        """Count the rows, and order the known labels so that a good match lies on the diagonal.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            The known labels.
        labels : array-like of shape (n_samples,)
            The clusters, with -1 for noise.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        ContingencyDisplay
            The display, drawn.
        """
        check_paired(labels=labels, y=y)
        known, known_names = read_classes(y, "y").with_left_out()
        found, found_names = read_classes(labels, "labels").with_left_out()
        if len(known) != len(found):
            raise ValueError(f"y has {len(known)} labels for {len(found)} rows.")
        counts = pd.crosstab(known, found)
        counts.index = known_names[counts.index]
        counts.columns = found_names[counts.columns]
        main_clusters = counts.to_numpy().argmax(axis=1)
        return cls(counts.iloc[np.argsort(main_clusters, kind="stable")]).plot(ax)

    @classmethod
    def from_estimator(cls, estimator: BaseEstimator, y: ArrayLike, *, ax: Axes | None = None) -> Self:
        """Set a clusterer's `labels_` against known labels.

        Parameters
        ----------
        estimator : estimator
            Any fitted clusterer, or a pipeline that ends in one.
        y : array-like of shape (n_samples,)
            The known labels of the rows that it was fitted on.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        ContingencyDisplay
            The display, drawn.
        """
        return cls.from_predictions(y, last_step(estimator).labels_, ax=ax)

    def _figure_size(self) -> tuple[float, float]:
        n_labels, n_clusters = self.counts.shape
        return side_for(n_clusters, 3.6, 0.4), side_for(n_labels, 1.6, 0.3)

    def _draw(self, ax: Axes) -> None:
        counts = self.counts.to_numpy()
        shares = counts / counts.sum(axis=1, keepdims=True)
        texts = np.where(counts > 0, counts.astype(str), "")
        known, found = self.counts.axes
        self.image_ = heat_map(ax, shares, known, found, texts, "share of the label", cmap="Blues", vmin=0, vmax=1)
        ax.set(xlabel="cluster", ylabel="known label")


def _spaced_out(places: np.ndarray, room: float) -> list[int]:
    """Choose as many of the places as will keep so much room between them."""
    chosen: list[int] = []
    for index in np.argsort(places):
        if not chosen or places[index] - places[chosen[-1]] >= room:
            chosen.append(index)
    return chosen


def _cluster_name(label: int) -> str:
    if label == -1:
        return "noise"
    return str(label)
