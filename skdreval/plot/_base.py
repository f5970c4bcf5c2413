"""The base of the displays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skdreval._runtime.pickling import VersionedPickle
from skdreval._validation.optional import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_TEXT_AS_TYPED = {"text.parse_math": False, "text.usetex": False}


class Display(VersionedPickle):
    """Has `ax_` and `figure_` once it is drawn."""

    ax_: Any  # One Axes, or an array of them for a display of several parts.

    def plot(self, ax: Axes | np.ndarray | None = None) -> Self:
        """Draw the display, and set `ax_` and `figure_`.

        Parameters
        ----------
        ax : matplotlib Axes or array of them, default=None
            Where to draw: an array for a display of several parts. None makes a new figure.

        Returns
        -------
        self
            The display, drawn.
        """
        pyplot = require("matplotlib.pyplot", "plot")
        with pyplot.rc_context(_TEXT_AS_TYPED):
            if ax is None:
                figure = pyplot.figure(figsize=self._figure_size(), layout="constrained")
                ax = self._new_axes(figure)
            self.ax_ = ax
            self.figure_ = flat_axes(ax)[0].figure
            self._draw(self.ax_)
        return self

    def _figure_size(self) -> tuple[float, float]:
        return 6.4, 4.6

    def _new_axes(self, figure: Figure) -> Axes | np.ndarray:
        return figure.add_subplot()

    def _draw(self, ax: Axes) -> None:
        raise NotImplementedError


def flat_axes(ax: Axes | np.ndarray) -> list[Axes]:
    return np.asarray(ax, dtype=object).ravel().tolist()
