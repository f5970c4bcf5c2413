"""The look that the displays share: colours, markers, legends and frames."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from skdreval._colors import COLORS, GREY
from skdreval._evidence.borders import GAP, NO_GAP, TOO_FEW_ROWS

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

Keywords = dict[str, Any]  # For a call of matplotlib.

MARKERS = "o^sDvP"
LIGHT_GREY = "#DDDDDD"
DARK_GREY = "#666666"
BEHIND_TEXT = {"boxstyle": "round,pad=0.12", "facecolor": "w", "linewidth": 0, "alpha": 0.8}
VERDICT_COLORS = {GAP: COLORS[0], NO_GAP: COLORS[1], TOO_FEW_ROWS: GREY}

_ENTRIES_PER_COLUMN = 21
_INCHES_PER_CHARACTER = 0.07
_WIDEST_LEGEND = 8


def style_of(index: int) -> Keywords:
    """Give the colour and marker of a curve. The marker changes when the colours run out."""
    cycle, color = divmod(index, len(COLORS))
    return {"color": COLORS[color], "marker": MARKERS[cycle % len(MARKERS)]}


def legend_options(n_entries: int) -> Keywords:
    return {"frameon": False, "fontsize": "small", "ncols": _legend_columns(n_entries)}


def legend_width(labels: Sequence[str]) -> float:
    """Give the inches that a new figure needs for a legend at its side."""
    if not labels:
        return 0
    return min(0.7 + _INCHES_PER_CHARACTER * max(map(len, labels)), _WIDEST_LEGEND)


def _legend_columns(n_entries: int) -> int:
    return math.ceil(n_entries / _ENTRIES_PER_COLUMN)


def side_legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[object], title: str = "") -> None:
    if ax.figure.get_layout_engine() is None and ax.get_legend() is None:  # Nothing else will make room.
        share_of_width = 0.85 ** _legend_columns(len(labels))
        ax.set_position(ax.get_position(original=True).shrunk(share_of_width, 1))
    ax.set_anchor("E")  # Axes of a fixed shape then keep their right edge, so the layout leaves the legend whole.
    # Given explicitly, so that labels that start with an underscore are not hidden.
    texts = [str(label) for label in labels]
    options = legend_options(len(texts)) | {"title": title, "title_fontsize": "small", "alignment": "left"}
    ax.legend(handles, texts, loc="center left", bbox_to_anchor=(1.02, 0.5), **options)


def legend_below(ax: Axes, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    ax.legend(handles, labels, loc="upper center", bbox_to_anchor=(0.5, 0), **_in_a_row(len(labels)))


def legend_above(ax: Axes) -> None:
    """List the artists that have a label, where the list can hide none of them."""
    handles, labels = ax.get_legend_handles_labels()
    ax.legend(handles, labels, loc="lower center", bbox_to_anchor=(0.5, 1), **_in_a_row(len(labels)))


def _in_a_row(n_entries: int) -> Keywords:
    return legend_options(n_entries) | {"ncols": n_entries, "handletextpad": 0.4, "columnspacing": 1}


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
