"""The look that the displays share: colours, markers, legends and frames."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

Keywords = dict[str, Any]  # For a call of matplotlib.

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
GREY = "#BBBBBB"
LIGHT_GREY = "#DDDDDD"
DARK_GREY = "#666666"

_ENTRIES_PER_COLUMN = 21
_MOST_COLUMNS_MADE_ROOM_FOR = 3
_INCHES_PER_COLUMN = 1.3


def style_of(index: int) -> Keywords:
    """Give the colour and marker of a class or a curve. The marker changes when the colours run out."""
    cycle, color = divmod(index, len(COLORS))
    return {"color": COLORS[color], "marker": MARKERS[cycle % len(MARKERS)]}


def legend_options(n_entries: int) -> Keywords:
    return {"frameon": False, "fontsize": "small", "ncols": _legend_columns(n_entries)}


def legend_width(n_entries: int) -> float:
    """Give the inches that a new figure needs for a legend at its side."""
    return _INCHES_PER_COLUMN * min(_legend_columns(n_entries), _MOST_COLUMNS_MADE_ROOM_FOR)


def _legend_columns(n_entries: int) -> int:
    return math.ceil(n_entries / _ENTRIES_PER_COLUMN)


def side_legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[object]) -> None:
    if ax.figure.get_layout_engine() is None and ax.get_legend() is None:  # Nothing else will make room.
        share_of_width = 0.85 ** _legend_columns(len(labels))
        ax.set_position(ax.get_position(original=True).shrunk(share_of_width, 1))
    # Given explicitly, so that labels that start with an underscore are not hidden.
    texts = [str(label) for label in labels]
    ax.legend(handles, texts, loc="center left", bbox_to_anchor=(1.02, 0.5), **legend_options(len(texts)))


def open_frame(ax: Axes, xlabel: str, ylabel: str) -> None:
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)


def plain_log_axis(axis: Axis, ticks: Sequence[float]) -> None:
    """Label a log axis with plain numbers; the usual powers are mathematical text."""
    axis.set_ticks(ticks, [_tick_label(tick) for tick in ticks])
    axis.set_ticks([], minor=True)


def _tick_label(tick: float) -> str:
    if tick >= 1:
        return f"{tick:,.0f}"
    return f"{tick:g}"
