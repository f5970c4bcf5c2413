"""Arranging text when the size of the axes is known. This module needs matplotlib, so import it late."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

import numpy as np

from skdreval._validation.optional import require

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.backend_bases import RendererBase
    from matplotlib.text import Text
else:
    Artist = require("matplotlib.artist", "plot").Artist
    Text = require("matplotlib.text", "plot").Text


class Arranger(Artist):
    """Calls `arrange` before the axes are drawn, whenever their size or limits have changed.

    A layout engine, a later colour bar or a zoom can all change them after `plot` has returned.
    """

    def __init__(self, arrange: Callable[[Page], None]) -> None:
        super().__init__()
        self._arrange = arrange
        self._view: list[float] = []
        self.set(zorder=-np.inf, in_layout=False)

    def draw(self, renderer: RendererBase) -> None:
        ax = cast("Axes", self.axes)
        page = Page(ax, renderer)
        view = [*page.size.round(), *ax.viewLim.bounds]
        if view != self._view:
            self._view = view
            self._arrange(page)


class Page:
    """The axes as they are printed: in points, from their lower left corner."""

    def __init__(self, ax: Axes, renderer: RendererBase) -> None:
        self._ax = ax
        self._renderer = renderer
        self._points_per_pixel = 72 / ax.figure.dpi
        self.size = np.multiply(ax.bbox.size, self._points_per_pixel)

    def places(self, data: np.ndarray) -> np.ndarray:
        return (self._ax.transData.transform(data) - self._ax.bbox.p0) * self._points_per_pixel

    def size_of(self, text: Text) -> np.ndarray:
        """Give the width and height of a text, and make it visible, as a hidden one has none."""
        text.set_visible(True)
        return np.multiply(Text.get_window_extent(text, self._renderer).size, self._points_per_pixel)
