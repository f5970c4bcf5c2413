"""Pictures of a consensus."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skdreval._validation.optional import require
from skdreval._validation.parameters import check_count
from skdreval.plot._base import (
    COLORS,
    GREY,
    Display,
    check_paired,
    heat_map,
    last_step,
    open_frame,
    plain_log_axis,
)
from skdreval.plot._classes import read_classes


def _consensus(estimator: Any) -> Any:
    model = last_step(estimator)
    if not hasattr(model, "coassociation_matrix"):
        raise TypeError(f"This needs a ConsensusUMAPClusterer, or a pipeline that ends in one; got {model!r}.")
    check_is_fitted(model)
    return model


def _cluster_name(label: int) -> str:
    return "noise" if label == -1 else str(label)


class CoassociationDisplay(Display):
    """The share of runs in which two rows fall in one cluster. Sharp blocks mean stable clusters.

    Parameters
    ----------
    matrix : ndarray of shape (n_shown, n_shown)
    labels : ndarray of shape (n_shown,)
        Grouped by cluster, as the matrix is.
    n_samples : int, default=None
        The number of rows before thinning.
    """

    def __init__(self, matrix: np.ndarray, labels: np.ndarray, n_samples: int | None = None) -> None:
        self.matrix, self.labels, self.n_samples = matrix, labels, n_samples or len(labels)

    @classmethod
    def from_estimator(cls, estimator: Any, *, most_rows: int = 1500, ax: Any = None) -> Self:
        """Order the rows by cluster and then by confidence, and thin them evenly to about `most_rows`."""
        model = _consensus(estimator)
        labels = model.labels_
        order = np.lexsort((-model.confidence_, labels, labels < 0))
        evenly = (
            np.linspace(0, len(order) - 1, min(check_count(most_rows, "most_rows"), len(order)))
            .round()
            .astype(int)
        )
        rows = order[np.union1d(evenly, np.unique(labels[order], return_index=True)[1])]  # Each cluster shows.
        return cls(model.coassociation_matrix(rows), labels[rows], len(labels)).plot(ax)

    def _size(self) -> tuple[float, float]:
        return 6.4, 5.4

    def _draw(self, ax: Any) -> None:
        self.image_ = ax.imshow(self.matrix, cmap="Blues", vmin=0, vmax=1)
        ax.figure.colorbar(self.image_, ax=ax, label="share of runs together", shrink=0.8)
        labels, starts, sizes = np.unique(self.labels, return_index=True, return_counts=True)
        named = sizes >= len(self.labels) / 50  # Thinner blocks have no room for a name.
        for axis in ax.xaxis, ax.yaxis:
            names = [_cluster_name(label) for label in labels[named]]
            axis.set_ticks((starts + sizes / 2 - 0.5)[named], names, fontsize=7 if named.sum() > 15 else "small")
        ax.tick_params("x", labelrotation=90 * (named.sum() > 15 or labels[0] < 0))
        for start in starts[starts > 0] - 0.5:
            ax.axhline(start, color=GREY, linewidth=0.4)
            ax.axvline(start, color=GREY, linewidth=0.4)
        thinned = (
            f" ({len(self.labels):,} of {self.n_samples:,} shown)" if len(self.labels) < self.n_samples else ""
        )
        ax.set_xlabel(f"rows by cluster{thinned}")


class RunsDisplay(Display):
    """How the runs differ: their cluster counts, and how far they agree. `plot` takes two axes.

    Parameters
    ----------
    counts : ndarray of shape (n_runs,)
    between_runs, with_consensus : ndarray
        Adjusted Rand indices.
    """

    def __init__(self, counts: np.ndarray, between_runs: np.ndarray, with_consensus: np.ndarray) -> None:
        self.counts, self.between_runs, self.with_consensus = counts, between_runs, with_consensus

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Draw a fitted consensus's runs."""
        model = _consensus(estimator)
        pairs = model.run_agreement()[np.triu_indices(len(model.run_labels_), 1)]
        return cls(model.run_n_clusters_, pairs, model.run_scores_).plot(ax)

    def _size(self) -> tuple[float, float]:
        return 9, 3.6

    def _new_axes(self, figure: Any) -> Any:
        return figure.subplots(1, 2)

    def _draw(self, ax: Any) -> None:
        if np.size(ax) != 2:
            raise ValueError("RunsDisplay draws on two axes.")
        left, right = np.ravel(ax)
        left.bar(*np.unique(self.counts, return_counts=True), color=COLORS[0])
        left.set_xlim(self.counts.min() - 1.5, self.counts.max() + 1.5)
        for axis in left.xaxis, left.yaxis:
            axis.set_major_locator(require("matplotlib.ticker", "plot").MaxNLocator(integer=True))
        open_frame(left, "clusters in a run", "runs")
        series = {"two runs": self.between_runs, "a run and the consensus": self.with_consensus}
        bins = np.linspace(min(0.9, *self.with_consensus, *self.between_runs), 1, 31)
        for (name, values), color, kind in zip(series.items(), COLORS, ("stepfilled", "step"), strict=False):
            if len(values):
                right.hist(
                    values,
                    bins,
                    weights=np.ones(len(values)) / len(values),
                    histtype=kind,
                    color=color,
                    linewidth=2,
                    label=name,
                )
        right.legend(frameon=False, fontsize="small")
        open_frame(right, "adjusted Rand index", "share")


class SettlingDisplay(Display):
    """How the consensus settles as runs are added, from the table that `settling()` gives."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Draw a fitted consensus's settling."""
        return cls(_consensus(estimator).settling()).plot(ax)

    def _draw(self, ax: Any) -> None:
        runs = self.table.n_runs
        ax.plot(runs, self.table.with_other_runs, "o-", color=COLORS[0], label="with as many other runs")
        ax.plot(runs, self.table.with_final, "s--", color=COLORS[1], label="with the final consensus")
        ax.set(xscale="log", ylim=(min(0.9, ax.get_ylim()[0]), 1.005))
        plain_log_axis(ax.xaxis, runs.tolist())
        ax.legend(frameon=False)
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
    def from_predictions(cls, y: Any, labels: Any, *, ax: Any = None) -> Self:
        """Count the rows, and order the known labels so that a good match lies on the diagonal."""
        check_paired(labels=labels, y=y)
        known, known_names = read_classes(y, "y").with_left_out()
        found, found_names = read_classes(labels, "labels").with_left_out()
        if len(known) != len(found):
            raise ValueError(f"y has {len(known)} labels for {len(found)} rows.")
        counts = pd.crosstab(known, found)
        counts.index = known_names[counts.index]
        counts.columns = found_names[counts.columns]
        return cls(counts.iloc[np.argsort(counts.to_numpy().argmax(axis=1), kind="stable")]).plot(ax)

    @classmethod
    def from_estimator(cls, estimator: Any, y: Any, *, ax: Any = None) -> Self:
        """Set a fitted clusterer's `labels_` against `y`."""
        return cls.from_predictions(y, last_step(estimator).labels_, ax=ax)

    def _size(self) -> tuple[float, float]:
        return min(3.2 + 0.4 * self.counts.shape[1], 12), min(1.6 + 0.3 * len(self.counts), 10)

    def _draw(self, ax: Any) -> None:
        counts = self.counts.to_numpy()
        shares, texts = counts / counts.sum(axis=1, keepdims=True), np.where(counts > 0, counts.astype(str), "")
        rows, columns = self.counts.axes
        self.image_ = heat_map(
            ax, shares, rows, columns, texts, "share of the label", cmap="Blues", vmin=0, vmax=1
        )
        ax.set(xlabel="cluster", ylabel="known label")
