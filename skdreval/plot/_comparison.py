"""Pictures of a comparison of methods."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from skdreval._colors import COLORS, GREY
from skdreval._validation.parameters import check_choice
from skdreval.benchmark import ComparisonResult
from skdreval.metrics._catalog import MEASURES
from skdreval.plot._base import Display
from skdreval.plot._heat_map import heat_map
from skdreval.plot._names import Names
from skdreval.plot._style import open_frame, plain_log_axis, side_legend, style_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINT_SIZE = 22


class RankingDisplay(Display):
    """Methods by measures, best first. Cells show the mean value, shaded from the worst method to the best.

    Parameters
    ----------
    scaled, values : DataFrame
        The shades, from 0 to 1, and the numbers to write.
    """

    def __init__(self, scaled: pd.DataFrame, values: pd.DataFrame) -> None:
        self.scaled = scaled
        self.values = values

    @classmethod
    def from_result(
        cls, result: ComparisonResult, by: str | Sequence[str] | None = None, *, ax: Axes | None = None
    ) -> Self:
        """Draw a comparison's ranking.

        Parameters
        ----------
        result : ComparisonResult
            From `compare_reducers`.
        by : {"labels", "clusters"}, str or list of str, default=None
            The measures to rank by, as in `ComparisonResult.ranking`. None is all of them.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        RankingDisplay
            The display, drawn.
        """
        ranking = result.ranking(by)
        methods = ranking.index
        measures = [name for name in ranking if name in result.measures]
        scaled = result.ranking(measures).loc[methods, measures]
        values = result.summary().loc[methods, measures]
        return cls(scaled, values).plot(ax)

    def _figure_size(self) -> tuple[float, float]:
        n_methods, n_measures = self.scaled.shape
        return 2.8 + 0.65 * n_measures, 1.9 + 0.25 * n_methods

    def _draw(self, ax: Axes) -> None:
        shades = self.scaled.to_numpy()
        texts = self.values.map(_cell_text).to_numpy()
        methods, measures = self.scaled.axes
        self.image_ = heat_map(ax, shades, methods, measures, texts, "worst (0) to best (1)", vmin=0, vmax=1)


class SizeDisplay(Display):
    """A measure against the embedding size. The ten best methods are named, and the others are grey.

    Parameters
    ----------
    table : DataFrame
        Methods in the rows, best first, and sizes in the columns.
    measure : str
        The name of the measure in the cells.
    """

    def __init__(self, table: pd.DataFrame, measure: str) -> None:
        self.table = table
        self.measure = measure

    @classmethod
    def from_result(cls, result: ComparisonResult, measure: str | None = None, *, ax: Axes | None = None) -> Self:
        """Draw each method's mean at each size.

        Parameters
        ----------
        result : ComparisonResult
            From `compare_reducers`.
        measure : str, default=None
            One of `result.measures`. None is NMI, or without labels trustworthiness.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        SizeDisplay
            The display, drawn.
        """
        measure = _choose_measure(result, measure)
        means = result.results.pivot_table(values=measure, index="method", columns="n_components")
        best_first = [method for method in result.ranking([measure]).index if method in means.index]
        return cls(means.loc[best_first], measure).plot(ax)

    def _draw(self, ax: Axes) -> None:
        n_named = len(COLORS)
        lines = []
        for place, (_, values) in enumerate(self.table.iterrows()):
            if place < n_named:
                lines += ax.plot(values.index, values, markersize=4, **style_of(place))
            else:
                lines += ax.plot(values.index, values, color=GREY, linewidth=0.8, zorder=1)
        names = self.table.index.tolist()
        n_others = len(names) - n_named
        if n_others > 1:
            lines = lines[: n_named + 1]
            names = [*names[:n_named], f"{n_others} others"]
        ax.set_xscale("log")
        plain_log_axis(ax.xaxis, self.table.columns.tolist())
        side_legend(ax, lines, names)
        open_frame(ax, "dimensions", self.measure)


class CostDisplay(Display):
    """Quality against time. A line joins the methods that no faster one beats.

    Parameters
    ----------
    table : DataFrame
        Methods in the rows; `seconds` and then a measure in the columns.
    """

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table

    @classmethod
    def from_result(cls, result: ComparisonResult, measure: str | None = None, *, ax: Axes | None = None) -> Self:
        """Draw each method's mean against its median seconds.

        Parameters
        ----------
        result : ComparisonResult
            From `compare_reducers`.
        measure : str, default=None
            One of `result.measures`. None is NMI, or without labels trustworthiness.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        CostDisplay
            The display, drawn.
        """
        summary = result.summary()
        measure = _choose_measure(result, measure)
        return cls(summary[["seconds", measure]].dropna()).plot(ax)

    def _figure_size(self) -> tuple[float, float]:
        return 8, 5.5

    def _draw(self, ax: Axes) -> None:
        table = self.table.sort_values("seconds")
        measure = table.columns[1]
        scores = MEASURES[measure].as_score(table[measure])
        unbeaten = table[scores >= scores.cummax()]
        ax.step(unbeaten.seconds, unbeaten[measure], where="post", color=COLORS[1], zorder=1)
        ax.scatter(table.seconds, table[measure], color=COLORS[0], s=_POINT_SIZE)
        powers = np.log10(table.seconds)
        ticks = 10 ** np.arange(np.floor(powers.min()), np.ceil(powers.max()) + 1)
        ax.set_xscale("log")
        plain_log_axis(ax.xaxis, ticks.tolist())
        ax.margins(0.08)
        open_frame(ax, "seconds for one fit", measure)
        names = [str(name) for name in table.index]
        Names(ax, table.to_numpy(), np.arange(len(table)), names, font_size=8, point_size=_POINT_SIZE)


def _choose_measure(result: ComparisonResult, measure: str | None) -> str:
    if measure:
        check_choice(measure, "measure", result.measures)
        return measure
    for preferred in ("nmi", "trustworthiness"):
        if preferred in result.measures:
            return preferred
    return result.measures[0]


def _cell_text(value: float) -> str:
    if np.isnan(value):
        return "failed"
    if abs(value) < 100:
        return f"{value:.2f}"
    return f"{value:.0f}"
