"""Drawing points and their frame, with the user's options of `Axes.scatter`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

import numpy as np

from skdreval._colors import GREY
from skdreval._geometry import Projection
from skdreval._validation.optional import require
from skdreval.plot._base import Display
from skdreval.plot._projections import project
from skdreval.plot._style import DARK_GREY, LIGHT_GREY, Keywords

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import PathCollection

SCALE_OPTIONS = ("cmap", "norm", "vmin", "vmax")
_OPTIONS_PER_ROW = ("s", "alpha", "linewidth", "edgecolor")
_MOST_VECTOR_POINTS = 5000
_FEWEST_STAMPED = 50_000
_MOST_STAMPED_SIZES = 20
_OPACITY = 0.85
_OPACITY_BEHIND = 0.12


class PointsDisplay(Display):
    """A display that draws rows as points."""

    def plot(self, ax: Axes | np.ndarray | None = None, **scatter_options: object) -> Self:
        """Draw the display, and set `ax_` and `figure_`.

        Parameters
        ----------
        ax : matplotlib Axes or array of them, default=None
            Where to draw: an array for a display of several parts. None makes a new figure.
        **scatter_options
            Passed to matplotlib's `Axes.scatter`, such as `s`, `alpha`, `marker`, `cmap` or `vmin`. A size or an
            opacity may be given for each row.

        Returns
        -------
        self
            The display, drawn.
        """
        collection = require("matplotlib.collections", "plot").PathCollection
        given = {name: value for name, value in scatter_options.items() if value is not None}
        self._scatter_options = require("matplotlib.cbook", "plot").normalize_kwargs(given, collection)
        if {"c", "color", "facecolor"} & set(self._scatter_options):
            raise TypeError("The display colours its points. Give it values as `color`, and colours as `cmap`.")
        return super().plot(ax)


class Points:
    """The finite rows of an embedding, in a random order so that no class is on top.

    `rows` holds their positions in the embedding. `area` is that of the axes, as a share of a whole figure's.
    """

    def __init__(
        self, ax: Axes, Y: np.ndarray, projection: Projection, options: Keywords, area: float = 1
    ) -> None:
        self.rows = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(Y).all(axis=1)))
        if len(self.rows) == 0:
            raise ValueError("There is nothing to draw, since no row of the embedding is finite.")
        self.ax = ax
        self.is_3d = ax.name == "3d"
        self.picture = project(Y[self.rows], projection, self.is_3d)
        self.size = float(np.clip(area * 16_000 / len(self.rows), 0.4, 28))
        self._shape = Y.shape
        self._options = options

    def scatter(self, chosen: np.ndarray, **style: object) -> PathCollection:
        """Draw the points at some positions of `rows`, the last on top. The user's options come before `style`."""
        options: Keywords = {"s": self.size, "alpha": _OPACITY, "rasterized": len(self.rows) > _MOST_VECTOR_POINTS}
        if self.is_3d:
            options["depthshade"] = False
        elif self.picture.behind.any():
            options["alpha"] = np.where(self.picture.behind[chosen], _OPACITY_BEHIND, _OPACITY)
        options |= style | self._users_options(chosen)
        is_filled = require("matplotlib.markers", "plot").MarkerStyle(options.get("marker", "o")).is_filled()
        if is_filled and "edgecolor" not in options:
            options.setdefault("linewidth", 0)
        for name in ("linewidth", "edgecolor"):  # `scatter` knows them by their plurals.
            options[f"{name}s"] = options.pop(name, None)
        scatter = self.ax.scatter(*self.picture.points[chosen].T, **options)
        if len(chosen) >= _FEWEST_STAMPED and not self.is_3d and _is_plain(scatter):
            from skdreval.plot._stamps import Stamps

            self.ax.add_artist(Stamps(scatter))
        return scatter

    def _users_options(self, chosen: np.ndarray) -> Keywords:
        options = {name: value for name, value in self._options.items() if name not in SCALE_OPTIONS}
        n_rows = self._shape[0]
        for name in _OPTIONS_PER_ROW:
            values = options.get(name, 0)
            if np.ndim(values) == 0 or isinstance(values, tuple):  # A tuple is one colour.
                continue
            values = np.asarray(values)
            if len(values) != n_rows:
                raise ValueError(f"{name} has {len(values)} values for {n_rows} rows.")
            options[name] = values[self.rows[chosen]]
        return options

    def draw_frame(self) -> None:
        ax = self.ax
        if self.is_3d:
            ax.tick_params(labelcolor="none")  # Empty labels would break the layout in matplotlib 3.10.
        elif self.picture.lines:
            outline, *guides = self.picture.lines
            ax.plot(*outline.T, color=DARK_GREY, linewidth=0.6, zorder=0)
            for guide in guides:
                ax.plot(*guide.T, color=LIGHT_GREY, linewidth=0.6, zorder=0)
            ax.set(aspect="equal", frame_on=False, xticks=[], yticks=[])
        else:
            aspect = "auto" if self._shape[1] == 1 else "equal"
            ax.set(xticks=[], yticks=[], aspect=aspect, adjustable="datalim")
            ax.spines[:].set_color(GREY)
        n_dimensions = self._shape[1]
        n_drawn = self.picture.points.shape[1]
        if n_dimensions > n_drawn:
            ax.set_xlabel(f"first {n_drawn} of {n_dimensions} dimensions", fontsize="small", color=DARK_GREY)


def _is_plain(scatter: PathCollection) -> bool:
    return not np.any(scatter.get_linewidth()) and len(np.unique(scatter.get_sizes())) <= _MOST_STAMPED_SIZES
