"""Drawing a labelled matrix."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

import numpy as np

from skdreval._colors import GREY
from skdreval._validation.optional import require
from skdreval.plot._style import Keywords

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.image import AxesImage

_LARGEST_FONT = 8.3  # In points.
_SMALLEST_FONT = 4.5
_TALLEST_BAR = 5  # In inches.
_MOST_WRITTEN_CELLS = 500
_WIDTH_OF_A_CHARACTER = 0.65  # Of the font's size.
_LUMINANCE_OF_RGB = [0.3, 0.59, 0.11]


def heat_map(
    ax: Axes,
    values: np.ndarray,
    rows: Iterable[object],
    columns: Iterable[object],
    texts: np.ndarray,
    title: str,
    *,
    cmap: str = "viridis",
    vmin: float | None = None,
    vmax: float | None = None,
    origin: Literal["upper", "lower"] | None = None,
) -> AxesImage:
    """Draw `values`, with `texts` in the cells if they fit and `title` on the colour bar. NaN is grey."""
    colors = require("matplotlib", "plot").colormaps[cmap].with_extremes(bad=GREY)
    masked = np.ma.masked_invalid(values)
    image = ax.imshow(masked, colors, aspect="auto", interpolation="nearest", vmin=vmin, vmax=vmax, origin=origin)
    if values.size <= _MOST_WRITTEN_CELLS:
        luminance = image.to_rgba(masked)[..., :3] @ _LUMINANCE_OF_RGB
        inks = np.where(luminance < 0.5, "w", "k")
        for (row, column), text in np.ndenumerate(texts):
            ax.text(column, row, text, ha="center", va="center", fontsize=8, color=str(inks[row, column]))
    shrink = min(1, _TALLEST_BAR * ax.figure.dpi / ax.bbox.height)
    ax.figure.colorbar(image, ax=ax, label=title, aspect=30, shrink=shrink, pad=0.03)
    label_cells(ax, [str(row) for row in rows], [str(column) for column in columns])
    return image


def label_cells(ax: Axes, rows: list[str], columns: list[str]) -> None:
    """Name every row and column, in smaller type if need be. Only if that cannot be read are some left out."""
    width, height = np.multiply(ax.bbox.size, 72 / ax.figure.dpi)
    step, size = _step_and_font(height / len(rows))
    ax.set_yticks(range(0, len(rows), step), rows[::step], fontsize=size, parse_math=False)

    pitch = width / len(columns)
    step, size = _step_and_font(pitch)
    style: Keywords = {}
    fits_upright = pitch >= _WIDTH_OF_A_CHARACTER * size * (max(map(len, columns)) + 0.5)
    if not fits_upright and pitch < 2 * size:
        style = {"rotation": 90}
    elif not fits_upright:
        style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(0, len(columns), step), columns[::step], fontsize=size, parse_math=False, **style)


def side_for(n_cells: int, margin: float, inches_per_cell: float) -> float:
    """Give a figure's side in inches: at most 10 while the names still fit, and never over 15."""
    roomy = min(margin + inches_per_cell * n_cells, 10)
    return min(max(roomy, margin + 0.08 * n_cells), 15)


def _step_and_font(pitch: float) -> tuple[int, float]:
    step = math.ceil(_SMALLEST_FONT / pitch)
    return step, min(0.9 * step * pitch, _LARGEST_FONT)
