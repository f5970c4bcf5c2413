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
    from matplotlib.axis import Axis
    from matplotlib.image import AxesImage

_MOST_TICKS = 60
_MOST_WRITTEN_CELLS = 500
_MOST_UPRIGHT_CHARACTERS = 50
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
    label_axis(ax.yaxis, [str(row) for row in rows], may_slant=False)
    label_axis(ax.xaxis, [str(column) for column in columns], may_slant=True)
    if values.size <= _MOST_WRITTEN_CELLS:
        luminance = image.to_rgba(masked)[..., :3] @ _LUMINANCE_OF_RGB
        inks = np.where(luminance < 0.5, "w", "k")
        for (row, column), text in np.ndenumerate(texts):
            ax.text(column, row, text, ha="center", va="center", fontsize=8, color=str(inks[row, column]))
    ax.figure.colorbar(image, ax=ax, label=title, aspect=30)
    return image


def label_axis(axis: Axis, labels: list[str], may_slant: bool) -> None:
    step = math.ceil(len(labels) / _MOST_TICKS)
    style: Keywords = {"parse_math": False, "fontsize": "small"}
    if may_slant and max(map(len, labels)) * len(labels) > _MOST_UPRIGHT_CHARACTERS:
        style |= {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axis.set_ticks(range(0, len(labels), step), labels[::step], **style)
