"""Drawing the rows of an embedding as coloured points."""

from typing import Any

import numpy as np

from skdreval._validation.optional import require
from skdreval.plot._base import COLORS, GREY, LINE_GREY, MARKERS, style_of
from skdreval.plot._classes import as_column, read_classes
from skdreval.plot._projections import Picture, globe, poincare_disc, world_map

_MOST_NAMED_CLASSES = len(COLORS) * len(MARKERS)


class Coloring:
    """One value for each row: a number on a scale, or a class. Noise (-1) and missing values are grey."""

    def __init__(self, color: Any, n: int, continuous: bool | None = None) -> None:
        values = as_column(np.zeros(n, int) if color is None else color)
        if len(values) != n:
            raise ValueError(f"color has {len(values)} values for {n} rows.")
        if continuous is None:
            continuous = values.dtype.kind == "f" and (
                bool((values % 1).any()) or values.nunique() > _MOST_NAMED_CLASSES
            )
        self.numbers = None
        self.names: list[str] = []
        self.codes = np.zeros(n, int)
        grey = {}
        if continuous:
            self.numbers = values.to_numpy(float, na_value=np.nan)
            grey = {"missing": np.isnan(self.numbers)}
            self.codes[grey["missing"]] = -1
        elif color is not None:
            classes = read_classes(color, "color")
            self.codes = classes.codes
            self.names = classes.names
            grey = {"noise": classes.noise, "missing": classes.missing}
        self.grey_name = " or ".join(name for name, rows in grey.items() if rows.any())

    def legend_entries(self) -> tuple[list[Any], list[str]]:
        """Give handles and labels; none where classes are too many to tell apart."""
        names = self.names if len(self.names) <= _MOST_NAMED_CLASSES else []
        styles = [style_of(i) for i in range(len(names))] + [{"color": GREY, "marker": "o"}] * bool(self.grey_name)
        line = require("matplotlib.lines", "plot").Line2D
        return [line([], [], linestyle="", **style) for style in styles], names + [self.grey_name] * bool(
            self.grey_name
        )


def draw_embedding(
    ax: Any, Y: np.ndarray, coloring: Coloring, output_metric: str, projection: str = "map", area: float = 1
) -> Any:
    """Draw the finite rows. Give the scatter that carries a colour scale, if there is one."""
    shown = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(Y).all(axis=1)))  # No class is on top.
    picture, codes = _picture(Y[shown], output_metric, projection, ax.name == "3d"), coloring.codes[shown]
    size, scale = float(np.clip(area * 16_000 / len(shown), 0.4, 28)), None
    alpha = np.where(np.zeros(len(shown), bool) if picture.behind is None else picture.behind, 0.12, 0.85)

    def scatter(rows: np.ndarray, **options: Any) -> Any:
        options |= {"depthshade": False, "alpha": 0.85} if ax.name == "3d" else {"alpha": alpha[rows]}
        return ax.scatter(*picture.points[rows].T, s=size, linewidths=0, rasterized=len(shown) > 5000, **options)

    if (codes < 0).any():
        scatter(codes < 0, color=GREY)
    if coloring.numbers is not None and (codes >= 0).any():
        low, high = np.nanmin(coloring.numbers), np.nanmax(coloring.numbers)
        scale = scatter(
            codes >= 0, c=coloring.numbers[shown][codes >= 0], cmap="viridis", vmin=low - (low == high), vmax=high
        )
    else:
        palette = require("matplotlib.colors", "plot").to_rgba_array(COLORS)
        for i, marker in enumerate(MARKERS):
            if (rows := (codes >= 0) & (codes // len(COLORS) % len(MARKERS) == i)).any():
                scatter(rows, c=palette[codes[rows] % len(COLORS)], marker=marker)
    if area >= 1 and ax.name != "3d" and len(COLORS) < len(coloring.names) <= _MOST_NAMED_CLASSES:
        _name_classes(ax, picture, codes, coloring.names)
    _frame(ax, picture, flat_line=Y.shape[1] == 1)
    return scale


def _picture(Y: np.ndarray, output_metric: str, projection: str, solid: bool) -> Picture:
    if output_metric == "euclidean":
        spread = np.random.default_rng(0).random((len(Y), 2))  # Lifts one dimension off its line.
        return Picture(np.hstack([Y, spread])[:, : 2 + solid], [])
    if solid:
        raise ValueError("A curved embedding is drawn on ordinary axes, not on 3-D ones.")
    return (
        poincare_disc(Y) if output_metric == "hyperboloid" else globe(Y) if projection == "globe" else world_map(Y)
    )


def _name_classes(ax: Any, picture: Picture, codes: np.ndarray, names: list[str]) -> None:
    """Write each name on its class, since colours repeat and markers may be too small to see."""
    halo = [require("matplotlib.patheffects", "plot").withStroke(linewidth=2, foreground="w")]
    for code, name in enumerate(names):
        points = picture.points[(codes == code) & (True if picture.behind is None else ~picture.behind)]
        if len(points):
            middle = points[np.abs(points - np.median(points, axis=0)).sum(axis=1).argmin()]
            ax.text(*middle, name, ha="center", va="center", fontsize=7, path_effects=halo)


def _frame(ax: Any, picture: Picture, flat_line: bool) -> None:
    for i, line in enumerate(picture.lines):
        ax.plot(*line.T, color=LINE_GREY if i else "#666666", linewidth=0.6, zorder=0)
    if ax.name == "3d":
        ax.tick_params(labelcolor="none")  # Empty labels would break the layout in matplotlib 3.10.
    elif picture.lines:
        ax.set(aspect="equal", frame_on=False, xticks=[], yticks=[])
    else:
        ax.set(xticks=[], yticks=[], aspect="auto" if flat_line else "equal", adjustable="datalim")
        ax.spines[:].set_color(GREY)


def color_bar(axes: Any, scale: Any, title: str) -> None:
    opaque = require("matplotlib.cm", "plot").ScalarMappable(scale.norm, scale.cmap)
    np.ravel(axes)[0].figure.colorbar(opaque, ax=axes, label=title, shrink=0.8)
