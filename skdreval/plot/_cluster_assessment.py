"""The picture of the verdicts on clusters."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import leaves_list, linkage

from skdreval._assessment.clusters import ClusterAssessment, assess_clusters
from skdreval._colors import GREY
from skdreval._distances.families import Metric
from skdreval._evidence.borders import GAP
from skdreval._validation.optional import require
from skdreval.plot._base import Display
from skdreval.plot._classes import class_name
from skdreval.plot._heat_map import label_cells, side_for
from skdreval.plot._style import LIGHT_GREY, VERDICT_COLORS, side_legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_WITH_NUMBERS = 24
_DEEPER_THAN_ANY = 1.1


class ClusterAssessmentDisplay(Display):
    """The verdict on each two neighbouring clusters, with a frame around those that are joined.

    Parameters
    ----------
    names : list of str
        The clusters, with those that are joined side by side.
    group_sizes : ndarray of shape (n_groups,)
        The number of clusters in each joined group, in that order.
    pairs : ndarray of shape (n_pairs, 2)
        Positions in `names`.
    verdicts, depths : ndarray of shape (n_pairs,)
        As in `ClusterAssessment.pairs`.
    """

    def __init__(
        self,
        names: list[str],
        group_sizes: np.ndarray,
        pairs: np.ndarray,
        verdicts: np.ndarray,
        depths: np.ndarray,
    ) -> None:
        self.names = names
        self.group_sizes = group_sizes
        self.pairs = pairs
        self.verdicts = verdicts
        self.depths = depths

    @classmethod
    def from_result(cls, result: ClusterAssessment, *, ax: Axes | None = None) -> Self:
        """Draw the result of `assess_clusters`.

        Parameters
        ----------
        result : ClusterAssessment
            The verdicts.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        ClusterAssessmentDisplay
            The display, drawn.
        """
        if not isinstance(result, ClusterAssessment):
            raise TypeError(f"result must come from assess_clusters, but is a {type(result).__name__}.")
        clusters = result.clusters
        groups = pd.factorize(clusters["merged_into"])[0]
        pairs = result.pairs
        ends = np.column_stack([clusters.index.get_indexer(pairs[end]) for end in ("first", "second")])
        depths = pairs["depth"].to_numpy(float)
        if len(clusters) > _MOST_WITH_NUMBERS:
            groups = _closest_together(groups, ends, depths)
        order = np.argsort(groups, kind="stable")
        names = [class_name(name) for name in clusters.index[order]]
        places = np.argsort(order)[ends]
        verdicts = pairs["verdict"].to_numpy(str)
        return cls(names, np.bincount(groups), places, verdicts, depths).plot(ax)

    @classmethod
    def from_predictions(
        cls,
        X: ArrayLike,
        labels: ArrayLike,
        *,
        metric: Metric = "euclidean",
        metric_kwds: dict[str, Any] | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Assess clusters, and draw the verdicts.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The data that were clustered.
        labels : array-like of shape (n_samples,)
            Each row's cluster.
        metric : str or callable, default="euclidean"
            The distance between rows.
        metric_kwds : dict, default=None
            The metric's own arguments, such as `{"p": 3}` for "minkowski".
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        ClusterAssessmentDisplay
            The display, drawn.
        """
        return cls.from_result(assess_clusters(X, labels, metric=metric, metric_kwds=metric_kwds), ax=ax)

    def _figure_size(self) -> tuple[float, float]:
        side = max(side_for(len(self.names), 1.8, 0.27), 4)
        return side + 1.8, side

    def _draw(self, ax: Axes) -> None:
        patches = require("matplotlib.patches", "plot")
        collections = require("matplotlib.collections", "plot")
        n = len(self.names)
        cells = np.vstack([self.pairs, self.pairs[:, ::-1]])
        verdicts = np.tile(self.verdicts, 2)
        corners = cells[:, None] + 0.47 * np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])
        self.cells_ = collections.PolyCollection(
            corners, facecolors=[VERDICT_COLORS[verdict] for verdict in verdicts]
        )
        ax.add_collection(self.cells_)
        ax.plot([-0.5, n - 0.5], [-0.5, n - 0.5], color=GREY, linewidth=0.5)
        title = "Gaps between neighbouring clusters"
        if n <= _MOST_WITH_NUMBERS:
            title += "\nNumbers give the valley's depth in percent"
            for (x, y), verdict, depth in zip(cells, verdicts, np.tile(self.depths, 2), strict=True):
                if np.isfinite(depth):
                    ink = "w" if verdict == GAP else "k"
                    ax.text(x, y, f"{100 * depth:.0f}", ha="center", va="center", fontsize=7, color=ink)

        frame = {"fill": False, "edgecolor": "k", "linewidth": 1.3, "clip_on": False, "zorder": 3}
        for stop, size in zip(self.group_sizes.cumsum(), self.group_sizes, strict=True):
            if size > 1:
                ax.add_patch(patches.Rectangle((stop - size - 0.5,) * 2, size, size, **frame))

        ax.set(xlim=(-0.5, n - 0.5), ylim=(n - 0.5, -0.5), xlabel="cluster", ylabel="cluster")
        ax.set_title(title, fontsize="medium")
        if n > _MOST_WITH_NUMBERS:  # To lead the eye from a cell to its names.
            ax.grid(color=LIGHT_GREY, linewidth=0.2)
            ax.set_axisbelow(True)
        ax.spines[:].set_color(GREY)
        label_cells(ax, self.names, self.names)
        handles = [patches.Patch(color=fill) for fill in VERDICT_COLORS.values()]
        handles += [patches.Patch(fill=False, edgecolor=GREY), patches.Patch(**frame)]
        side_legend(ax, handles, [*VERDICT_COLORS, "not neighbours", "joined"])


def _closest_together(groups: np.ndarray, ends: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """Number the clusters' groups anew, so that those with shallow valleys between them lie side by side."""
    n_groups = groups.max() + 1
    if n_groups == 1:
        return groups
    distances = np.full((n_groups, n_groups), _DEEPER_THAN_ANY)
    np.minimum.at(distances, tuple(np.sort(groups[ends]).T), np.nan_to_num(depths, nan=1).clip(0))
    tree = linkage(distances[np.triu_indices(n_groups, 1)], "average")
    return np.argsort(leaves_list(tree))[groups]
