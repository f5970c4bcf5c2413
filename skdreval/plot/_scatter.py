"""Drawing the rows of an embedding as coloured points."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skdreval._geometry import Projection
from skdreval._validation.optional import require
from skdreval.plot._base import flat_axes
from skdreval.plot._classes import as_column, read_classes
from skdreval.plot._projections import Picture, project
from skdreval.plot._style import COLORS, DARK_GREY, GREY, LIGHT_GREY, MARKERS, Keywords, style_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import PathCollection
    from matplotlib.lines import Line2D

_MOST_NAMED_CLASSES = len(COLORS) * len(MARKERS)
_MOST_VECTOR_POINTS = 5000
_OPACITY = 0.85
_OPACITY_BEHIND = 0.12


class Coloring:
    """One value for each row: a number on a scale, or a class. Noise (-1) and missing values are grey."""

    def __init__(self, color: ArrayLike | None, n_rows: int, continuous: bool | None = None) -> None:
        values = as_column(np.zeros(n_rows, int) if color is None else color)
        if len(values) != n_rows:
            raise ValueError(f"color has {len(values)} values for {n_rows} rows.")
        if continuous is None:
            continuous = _looks_continuous(values)
        self.numbers = None
        self.names: list[str] = []
        self.codes = np.zeros(n_rows, int)  # -1 is grey.
        grey_rows = {}
        if continuous:
            self.numbers = values.to_numpy(float, na_value=np.nan)
            missing = np.isnan(self.numbers)
            self.codes[missing] = -1
            grey_rows = {"missing": missing}
        elif color is not None:
            classes = read_classes(color, "color")
            self.codes = classes.codes
            self.names = classes.names
            grey_rows = {"noise": classes.noise, "missing": classes.missing}
        self.grey_name = " or ".join(name for name, rows in grey_rows.items() if rows.any())

    def legend_entries(self) -> tuple[list[Line2D], list[str]]:
        """Give handles and labels; none for classes that are too many to tell apart."""
        labels = []
        if len(self.names) <= _MOST_NAMED_CLASSES:
            labels = list(self.names)
        styles = [style_of(code) for code in range(len(labels))]
        if self.grey_name:
            labels.append(self.grey_name)
            styles.append({"color": GREY, "marker": "o"})
        lines = require("matplotlib.lines", "plot")
        handles = [lines.Line2D([], [], linestyle="", **style) for style in styles]
        return handles, labels


def _looks_continuous(values: pd.Series) -> bool:
    if values.dtype.kind != "f":
        return False
    has_fractions = bool((values % 1).any())
    return has_fractions or values.nunique() > _MOST_NAMED_CLASSES


def draw_embedding(
    ax: Axes, Y: np.ndarray, coloring: Coloring, projection: Projection, area: float = 1
) -> PathCollection | None:
    """Draw the finite rows, and give the scatter that carries a colour scale, if there is one.

    `area` is that of the axes, as a share of a whole figure's.
    """
    finite_rows = np.flatnonzero(np.isfinite(Y).all(axis=1))
    shown = np.random.default_rng(0).permutation(finite_rows)  # So that no class is on top.
    picture = project(Y[shown], projection, _is_3d(ax))
    codes = coloring.codes[shown]
    grey = codes < 0
    colored = ~grey
    scale = None
    if grey.any():
        _scatter(ax, picture, grey, area, {"color": GREY})
    if coloring.numbers is None:
        _scatter_classes(ax, picture, codes, area)
    elif colored.any():
        numbers = coloring.numbers[shown][colored]
        low, high = _limits(coloring.numbers)
        scale = _scatter(ax, picture, colored, area, {"c": numbers, "cmap": "viridis", "vmin": low, "vmax": high})
    has_room_for_names = area >= 1 and not _is_3d(ax)
    if has_room_for_names and len(COLORS) < len(coloring.names) <= _MOST_NAMED_CLASSES:
        _name_classes(ax, picture, codes, coloring.names)
    _draw_frame(ax, picture, one_dimensional=Y.shape[1] == 1)
    return scale


def color_bar(ax: Axes | np.ndarray, scale: PathCollection, title: str) -> None:
    opaque = require("matplotlib.cm", "plot").ScalarMappable(scale.norm, scale.cmap)
    figure = flat_axes(ax)[0].figure
    figure.colorbar(opaque, ax=ax, label=title, shrink=0.8)


def _is_3d(ax: Axes) -> bool:
    return ax.name == "3d"


def _limits(numbers: np.ndarray) -> tuple[float, float]:
    """Give the ends of a colour scale. Numbers that are all equal lie at its top."""
    low = np.nanmin(numbers)
    high = np.nanmax(numbers)
    if low == high:
        low -= 1
    return low, high


def _scatter(ax: Axes, picture: Picture, rows: np.ndarray, area: float, style: Keywords) -> PathCollection:
    n_points = len(picture.points)
    size = float(np.clip(area * 16_000 / n_points, 0.4, 28))
    options: Keywords = style | {"s": size, "linewidths": 0, "rasterized": n_points > _MOST_VECTOR_POINTS}
    if _is_3d(ax):
        options["alpha"] = _OPACITY
        options["depthshade"] = False
    else:
        options["alpha"] = np.where(picture.behind[rows], _OPACITY_BEHIND, _OPACITY)
    return ax.scatter(*picture.points[rows].T, **options)


def _scatter_classes(ax: Axes, picture: Picture, codes: np.ndarray, area: float) -> None:
    """Draw the classes in the styles of `style_of`. One scatter can have only one marker."""
    palette = require("matplotlib.colors", "plot").to_rgba_array(COLORS)
    cycles, colors = np.divmod(codes, len(COLORS))
    for index, marker in enumerate(MARKERS):
        rows = (codes >= 0) & (cycles % len(MARKERS) == index)
        if rows.any():
            _scatter(ax, picture, rows, area, {"c": palette[colors[rows]], "marker": marker})


def _name_classes(ax: Axes, picture: Picture, codes: np.ndarray, names: list[str]) -> None:
    """Write each name on its class, since colours repeat and markers may be too small to see."""
    halo = require("matplotlib.patheffects", "plot").withStroke(linewidth=2, foreground="w")
    for code, name in enumerate(names):
        points = picture.points[(codes == code) & ~picture.behind]
        if len(points) == 0:
            continue
        from_median = np.abs(points - np.median(points, axis=0)).sum(axis=1)
        x, y = points[from_median.argmin()]
        ax.text(x, y, name, ha="center", va="center", fontsize=7, path_effects=[halo])


def _draw_frame(ax: Axes, picture: Picture, one_dimensional: bool) -> None:
    if _is_3d(ax):
        ax.tick_params(labelcolor="none")  # Empty labels would break the layout in matplotlib 3.10.
    elif picture.lines:
        outline, *guides = picture.lines
        ax.plot(*outline.T, color=DARK_GREY, linewidth=0.6, zorder=0)
        for guide in guides:
            ax.plot(*guide.T, color=LIGHT_GREY, linewidth=0.6, zorder=0)
        ax.set(aspect="equal", frame_on=False, xticks=[], yticks=[])
    else:
        aspect = "auto" if one_dimensional else "equal"
        ax.set(xticks=[], yticks=[], aspect=aspect, adjustable="datalim")
        ax.spines[:].set_color(GREY)
