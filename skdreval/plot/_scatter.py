"""Colouring the points of an embedding by classes or by numbers."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skdreval._colors import GREY, PALETTE, class_colors
from skdreval._validation.optional import require
from skdreval.plot._base import flat_axes
from skdreval.plot._classes import as_column, read_classes
from skdreval.plot._points import SCALE_OPTIONS, Points
from skdreval.plot._style import Keywords

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import PathCollection
    from matplotlib.lines import Line2D

_MOST_CLASSES_OF_FLOATS = 60
_MOST_COLORS_OF_A_SET = 40  # A colour map with more is a gradient.
_BEST_TO_WORST = ("#D3DAE2", "#F0B445", "#D55E00", "#5C0F33")
_WORST_SHARE = 0.02
_MOST_WORST_ROWS = 300
# Areas, in square points.
_VISIBLE_SIZE = 5.0
_LEAST_INK_OF_A_CLASS = 60.0
_LEAST_SIZE_OF_THE_WORST = 11.0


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
            self.numbers = _as_numbers(values)
            missing = np.isnan(self.numbers)
            self.codes[missing] = -1
            grey_rows = {"missing": missing}
        elif color is not None:
            classes = read_classes(color, "color")
            self.codes = classes.codes
            self.names = classes.names
            grey_rows = {"noise": classes.noise, "missing": classes.missing}
        self.grey_name = " or ".join(name for name, rows in grey_rows.items() if rows.any())

    @property
    def listed_names(self) -> list[str]:
        """The names for a legend: none if the classes are too many to have a colour each."""
        if len(self.names) > len(PALETTE):
            return []
        return self.names

    def palette(self, points: Points, options: Keywords) -> np.ndarray:
        """Give each class's colour: from the user's `cmap`, or else such that neighbours among `points` differ."""
        n_classes = max(len(self.names), 1)
        if "cmap" not in options:
            colors = class_colors(points.picture.points, self.codes[points.rows], n_classes)
            return require("matplotlib.colors", "plot").to_rgba_array(colors)
        cmap = require("matplotlib", "plot").colormaps.get_cmap(options["cmap"])
        if cmap.N <= _MOST_COLORS_OF_A_SET:
            return cmap(np.arange(n_classes) % cmap.N)
        return cmap(np.linspace(0, 1, n_classes))

    def legend_entries(self, palette: np.ndarray) -> tuple[list[Line2D], list[str]]:
        labels = list(self.listed_names)
        colors = list(palette[: len(labels)])
        if self.grey_name:
            labels.append(self.grey_name)
            colors.append(GREY)
        lines = require("matplotlib.lines", "plot")
        return [lines.Line2D([], [], linestyle="", marker="o", color=color) for color in colors], labels


def _as_numbers(values: pd.Series) -> np.ndarray:
    try:
        return values.to_numpy(float, na_value=np.nan)
    except ValueError as error:
        raise ValueError(
            "A colour scale needs numbers. For labels, leave out `continuous` and `worst`."
        ) from error


def _looks_continuous(values: pd.Series) -> bool:
    if values.dtype.kind != "f":
        return False
    has_fractions = bool((values % 1).any())
    return has_fractions or values.nunique() > _MOST_CLASSES_OF_FLOATS


def draw_colored(
    points: Points, coloring: Coloring, palette: np.ndarray, options: Keywords, worst: str | None = None
) -> PathCollection | None:
    """Draw the points in their frame, and give the scatter that carries a colour scale, if there is one."""
    codes = coloring.codes[points.rows]
    grey = np.flatnonzero(codes < 0)
    colored = np.flatnonzero(codes >= 0)
    scale = None
    if len(grey):
        points.scatter(grey, color=GREY)
    if len(colored) and coloring.numbers is None:
        _draw_classes(points, colored, codes[colored], palette)
    elif len(colored) and coloring.numbers is not None:
        scale = _draw_numbers(points, colored, coloring.numbers, options, worst)
    points.draw_frame()
    return scale


def color_bar(ax: Axes | np.ndarray, scale: PathCollection, title: str) -> None:
    opaque = require("matplotlib.cm", "plot").ScalarMappable(scale.norm, scale.cmap)
    figure = flat_axes(ax)[0].figure
    with require("matplotlib", "plot").rc_context({"text.parse_math": True}):  # For the ticks of a log scale.
        bar = figure.colorbar(opaque, ax=ax, shrink=0.8, aspect=30)
    bar.set_label(title, parse_math=False)


def _draw_classes(points: Points, chosen: np.ndarray, codes: np.ndarray, palette: np.ndarray) -> None:
    """Draw classes. The points of one that would hardly show are larger, and lie on top."""
    visible = np.minimum(_LEAST_INK_OF_A_CLASS / np.bincount(codes)[codes], _VISIBLE_SIZE)
    is_rare = visible > points.size
    if is_rare.mean() > 0.5:  # Then none stands out.
        is_rare[:] = False
    points.scatter(chosen[~is_rare], c=palette[codes[~is_rare]])
    if is_rare.any():
        points.scatter(chosen[is_rare], c=palette[codes[is_rare]], s=visible[is_rare])


def _draw_numbers(
    points: Points, chosen: np.ndarray, numbers: np.ndarray, options: Keywords, worst: str | None
) -> PathCollection:
    """Draw numbers on a scale. If it has a `worst` end, the rows at that end are dark, large and on top."""
    style: Keywords = {"cmap": "viridis"}
    low, high = _limits(numbers, worst)
    if "norm" not in options:
        style |= {"vmin": low, "vmax": high}
    values = numbers[points.rows[chosen]].clip(low, high)  # Matplotlib would leave infinite ones out.
    if worst is not None:
        colors = _BEST_TO_WORST[::-1] if worst == "low" else _BEST_TO_WORST
        style["cmap"] = require("matplotlib.colors", "plot").LinearSegmentedColormap.from_list("worst", colors)
        badness = -values if worst == "low" else values
        order = np.argsort(badness, kind="stable")
        chosen = chosen[order]
        values = values[order]
        style["s"] = _sizes(badness[order], points.size)
    style |= {name: options[name] for name in SCALE_OPTIONS if name in options}
    return points.scatter(chosen, c=values, **style)


def _sizes(rising_badness: np.ndarray, usual_size: float) -> np.ndarray:
    """Enlarge the worst few, unless they tie with the rest."""
    n_worst = min(int(np.ceil(_WORST_SHARE * len(rising_badness))), _MOST_WORST_ROWS)
    is_worst = rising_badness > rising_badness[max(len(rising_badness) - n_worst - 1, 0)]
    return np.where(is_worst, max(2 * usual_size, _LEAST_SIZE_OF_THE_WORST), usual_size)


def _limits(numbers: np.ndarray, worst: str | None) -> tuple[float, float]:
    """Give the ends of a colour scale. Numbers that are all equal lie at its good end, or else at its top."""
    finite = numbers[np.isfinite(numbers)]
    if len(finite) == 0:
        raise ValueError("color has no finite value.")
    low = float(finite.min())
    high = float(finite.max())
    if low < high:
        return low, high
    if worst == "high":
        return low, high + 1
    return low - 1, high
