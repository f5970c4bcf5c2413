"""What the displays share: axes, colours, and text that is shown as typed."""

import itertools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from skdreval._adapters.steps import steps_of
from skdreval._runtime.pickling import VersionedPickle
from skdreval._validation.data import is_pandas
from skdreval._validation.optional import require

# Okabe and Ito's colours and three of Paul Tol's, which stay apart under the common colour blindnesses.
COLORS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#332288",
    "#DDCC33",
    "#882255",
    "#000000",
)
MARKERS = "o^sDvP"
GREY, LINE_GREY = "#BBBBBB", "#DDDDDD"
_MOST_TICKS, _MOST_WRITTEN_CELLS = 60, 500


class Display(VersionedPickle):
    """Has `ax_` and `figure_` once it is drawn."""

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        pyplot = require("matplotlib.pyplot", "plot")
        with pyplot.rc_context({"text.parse_math": False, "text.usetex": False}):
            self.ax_ = (
                self._new_axes(pyplot.figure(figsize=self._size(), layout="constrained")) if ax is None else ax
            )
            self.figure_ = np.ravel(self.ax_)[0].figure
            self._draw(self.ax_)
        return self

    def _size(self) -> tuple[float, float]:
        return 6.4, 4.6

    def _new_axes(self, figure: Any) -> Any:
        return figure.add_subplot()

    def _draw(self, ax: Any) -> None:
        raise NotImplementedError


def last_step(estimator: Any) -> Any:
    return steps_of(estimator)[-1][1]


def check_paired(**tables: Any) -> None:
    """Refuse pandas objects whose rows would be paired by position, against their indexes."""
    indexes = {name: table.index for name, table in tables.items() if is_pandas(table)}
    for first, second in itertools.pairwise(indexes):
        if not indexes[first].equals(indexes[second]):
            raise ValueError(
                f"{first} and {second} have different row indexes. Align them with {second}.loc[{first}.index], "
                f"or pass {second}.to_numpy() to pair the rows by position."
            )


def style_of(index: int) -> dict[str, str]:
    return {"color": COLORS[index % len(COLORS)], "marker": MARKERS[index // len(COLORS) % len(MARKERS)]}


def legend_options(count: int) -> dict[str, Any]:
    return {"frameon": False, "fontsize": "small", "ncols": -(-count // 21)}


def side_legend(ax: Any, handles: Sequence[Any], labels: Sequence[Any]) -> None:
    if ax.figure.get_layout_engine() is None and ax.get_legend() is None:  # Nothing else will make room.
        ax.set_position(ax.get_position(original=True).shrunk(0.85 ** legend_options(len(labels))["ncols"], 1))
    # Given explicitly, so that labels that start with an underscore are not hidden.
    ax.legend(
        handles, [*map(str, labels)], loc="center left", bbox_to_anchor=(1.02, 0.5), **legend_options(len(labels))
    )


def open_frame(ax: Any, xlabel: str, ylabel: str) -> None:
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)


def plain_log_axis(axis: Any, ticks: Sequence[float]) -> None:
    """Label a log axis with plain numbers; the usual powers are mathematical text."""
    axis.set_ticks(ticks, [f"{tick:,.0f}" if tick >= 1 else f"{tick:g}" for tick in ticks])
    axis.set_ticks([], minor=True)


def heat_map(
    ax: Any,
    values: np.ndarray,
    rows: Sequence[Any],
    columns: Sequence[Any],
    texts: Any,
    title: str,
    **options: Any,
) -> Any:
    """Draw a labelled matrix, with `texts` in its cells if they fit. NaN is grey."""
    colors = require("matplotlib", "plot").colormaps[options.pop("cmap", "viridis")].with_extremes(bad=GREY)
    image = ax.imshow(np.ma.masked_invalid(values), cmap=colors, aspect="auto", interpolation="nearest", **options)
    for axis, labels in (ax.yaxis, [*map(str, rows)]), (ax.xaxis, [*map(str, columns)]):
        step = -(-len(labels) // _MOST_TICKS)
        slanted = axis is ax.xaxis and max(map(len, labels)) * len(labels) > 50
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        axis.set_ticks(range(0, len(labels), step), labels[::step], parse_math=False, fontsize="small", **slant)
    if values.size <= _MOST_WRITTEN_CELLS:
        dark = image.to_rgba(np.ma.masked_invalid(values))[..., :3] @ [0.3, 0.59, 0.11] < 0.5
        for (row, column), text in np.ndenumerate(texts):
            ax.text(
                column, row, text, ha="center", va="center", fontsize=8, color="w" if dark[row, column] else "k"
            )
    ax.figure.colorbar(image, ax=ax, label=title, aspect=30)
    return image
