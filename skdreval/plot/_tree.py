"""The tree of a consensus, across its levels."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skdreval._colors import GREY
from skdreval._consensus.level_graph import level_graph, room_beside
from skdreval._evidence.borders import GAP
from skdreval._validation.messages import count
from skdreval._validation.optional import require
from skdreval._validation.parameters import check_count
from skdreval.plot._base import Display
from skdreval.plot._inputs import fitted_consensus
from skdreval.plot._style import BEHIND_TEXT, DARK_GREY, VERDICT_COLORS, Keywords, legend_below

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from skdreval.plot._arranger import Page

_BAND = "#F0F0F0"
_LARGEST_DISC = 0.55  # Of the distance between two levels.
_SMALLEST_DISC = 3.0  # In points, as are the next two.
_THINNEST_EDGE = 0.4
_SPACE = 1.5


class TreeDisplay(Display):
    """The clusters of a consensus at each of its levels, from coarse to fine, as clustree draws them.

    Each disc is a cluster, and a line joins it to the cluster that holds it one level up. Its area is its number
    of rows, and its colour is its verdict. Where there is room, the cluster's number stands in or above the disc,
    and its size below. A band marks the level of `labels_`.

    Parameters
    ----------
    nodes : DataFrame
        A row for each `cluster` of each `level`, with its `size`, its `verdict`, the row of its `parent` or -1,
        and whether its level is `chosen`. Its `position` and `width` are shares of the page's width.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from skdreval import ConsensusUMAPClusterer
    >>> from skdreval.plot import TreeDisplay
    >>> X, _ = make_blobs(300, n_features=10, centers=3, random_state=0)
    >>> display = TreeDisplay.from_estimator(ConsensusUMAPClusterer(16, random_state=0).fit(X))
    >>> display.nodes.query("chosen")["size"].tolist()
    [100, 100, 100]
    """

    def __init__(self, nodes: pd.DataFrame) -> None:
        self.nodes = nodes

    @classmethod
    def from_estimator(
        cls, estimator: BaseEstimator, *, n_levels: int | None = None, ax: Axes | None = None
    ) -> Self:
        """Test the clusters of each level for gaps, and draw the tree.

        Parameters
        ----------
        estimator : ConsensusUMAPClusterer
            A fitted one, or a pipeline that ends in one.
        n_levels : int, default=None
            Draw at most so many of the coarsest levels, which leaves them more room. None is all.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        TreeDisplay
            The display, drawn.
        """
        if n_levels is not None:
            check_count(n_levels, "n_levels")
        return cls(level_graph(fitted_consensus(estimator), n_levels)).plot(ax)

    def _figure_size(self) -> tuple[float, float]:
        counts = self.nodes["level"].value_counts()
        width = float(np.clip(2.5 + 0.27 * counts.max(), 6.4, 13))
        return width, 1.2 + 0.7 * len(counts)

    def _draw(self, ax: Axes) -> None:
        from skdreval.plot._arranger import Arranger

        places = self._places()
        parents = self.nodes["parent"].to_numpy()
        segments = np.stack([places[parents], places], axis=1)[parents >= 0]
        self.edges_ = require("matplotlib.collections", "plot").LineCollection(segments, colors=GREY, zorder=1)
        ax.add_collection(self.edges_)
        fills = self.nodes["verdict"].map(VERDICT_COLORS).tolist()
        self.discs_ = ax.scatter(places[:, 0], places[:, 1], c=fills, linewidths=0, zorder=2, clip_on=False)

        self._numbers = []
        self._sizes = []
        style: Keywords = {"textcoords": "offset points", "ha": "center", "va": "center", "in_layout": False}
        for place, cluster, size in zip(places, self.nodes["cluster"], self.nodes["size"], strict=True):
            self._numbers.append(ax.annotate(str(cluster), place, (0, 0), size=8, **style))
            self._sizes.append(
                ax.annotate(f"{size:,}", place, (0, 0), size=7, color=DARK_GREY, bbox=BEHIND_TEXT, **style)
            )
        ax.add_artist(Arranger(self._arrange))
        self._draw_levels(ax)

    def _places(self) -> np.ndarray:
        return self.nodes[["position", "level"]].to_numpy(float)

    def _draw_levels(self, ax: Axes) -> None:
        levels = self.nodes.groupby("level")["chosen"].agg(["size", "any"])
        names = [f"level {level}\n{count(size, 'cluster')}" for level, size in levels["size"].items()]
        ax.set_yticks(levels.index, names, fontsize="small", parse_math=False)
        ax.set(xlim=(-0.01, 1.01), ylim=(len(levels) - 0.4, -0.5), xticks=[], frame_on=False)
        ax.tick_params(length=0)
        lines = require("matplotlib.lines", "plot")
        handles = [lines.Line2D([], [], linestyle="", marker="o", color=fill) for fill in VERDICT_COLORS.values()]
        labels = list(VERDICT_COLORS)
        for level in levels.index[levels["any"]]:
            handles.append(ax.axhspan(level - 0.42, level + 0.5, color=_BAND, linewidth=0, zorder=0))
            labels.append("chosen level")
            ax.get_yticklabels()[level].set_fontweight("bold")
        legend_below(ax, handles, labels)

    def _arrange(self, page: Page) -> None:
        """Make the discs as large as the page allows, and show the numbers that fit."""
        width, height = np.abs(np.diff(page.places(np.array([(0, 0), (1, 1)])), axis=0))[0]
        diameters = width * self.nodes["width"].to_numpy()
        diameters *= min(1, _LARGEST_DISC * height / diameters.max())
        has_parent = self.nodes["parent"].to_numpy() >= 0
        self.edges_.set_linewidth(np.maximum(diameters[has_parent] / 7, _THINNEST_EDGE))
        diameters = np.maximum(diameters, _SMALLEST_DISC)
        self.discs_.set_sizes(diameters**2)
        rooms = width * room_beside(self.nodes)

        for number, size, diameter, room, verdict in zip(
            self._numbers, self._sizes, diameters, rooms, self.nodes["verdict"], strict=True
        ):
            text_width, text_height = page.size_of(number)
            if max(text_width, text_height) + _SPACE <= diameter:
                number.set(position=(0, -0.5), color="w" if verdict == GAP else "k")
            else:
                number.set(position=(0, (diameter + text_height) / 2), color="k")
                number.set_visible(text_width + _SPACE <= room)
            text_width, text_height = page.size_of(size)
            size.set_position((0, -(diameter + text_height) / 2 - _SPACE))
            size.set_visible(number.get_visible() and text_width + _SPACE <= room)
