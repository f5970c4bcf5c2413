"""Pictures of a comparison of methods."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from skdreval._validation.parameters import check_choice
from skdreval.benchmark import ComparisonResult
from skdreval.metrics._catalog import MEASURES
from skdreval.plot._base import Display
from skdreval.plot._heat_map import heat_map
from skdreval.plot._style import COLORS, GREY, open_frame, plain_log_axis, side_legend, style_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Annotation
    from matplotlib.transforms import Bbox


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
        ax.scatter(table.seconds, table[measure], color=COLORS[0], s=22)
        powers = np.log10(table.seconds)
        ticks = 10 ** np.arange(np.floor(powers.min()), np.ceil(powers.max()) + 1)
        ax.set_xscale("log")
        plain_log_axis(ax.xaxis, ticks.tolist())
        ax.margins(0.08)
        open_frame(ax, "seconds for one fit", measure)
        _name_points(ax, table)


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


def _name_points(ax: Axes, table: pd.DataFrame) -> None:
    """Write each name by its point, with a line to it if it had to move up or down."""
    ax.figure.figure.draw_without_rendering()  # The whole figure, also where the axes are in a subfigure.
    points_in_pixels = ax.transData.transform(table.to_numpy())
    taken: list[Bbox] = []
    for name, point in zip(table.index, table.to_numpy(), strict=True):
        text = ax.annotate(
            str(name), point, (5, 0), textcoords="offset points", fontsize=8, va="center", in_layout=False
        )
        taken.append(_move_to_free_place(ax, text, points_in_pixels, taken))
        text.set_bbox({"facecolor": "w", "linewidth": 0, "pad": 0.5, "alpha": 0.8})
        _, rise = text.get_position()
        if rise != 0:
            line = {"arrowstyle": "-", "color": GREY, "linewidth": 0.6}
            ax.annotate("", point, text.get_position(), textcoords="offset points", arrowprops=line)


def _move_to_free_place(ax: Axes, text: Annotation, points_in_pixels: np.ndarray, taken: list[Bbox]) -> Bbox:
    """Find the nearest place in the axes that covers no point and no other name, and give the box there."""
    for distance, direction, (side, alignment) in itertools.product(
        range(0, 70, 9), (1, -1), [(1, "left"), (-1, "right")]
    ):
        text.set(position=(side * (5 + distance / 2), direction * distance), ha=alignment)
        box = text.get_window_extent().padded(1)
        covers_something = box.count_overlaps(taken) or box.count_contains(points_in_pixels)
        is_inside = ax.bbox.count_contains(box.corners()) == 4
        if is_inside and not covers_something:
            break
    return box
