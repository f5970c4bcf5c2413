"""Pictures of a comparison of methods."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from skdreval._validation.parameters import check_choice
from skdreval.benchmark import ComparisonResult
from skdreval.metrics._catalog import MEASURES
from skdreval.plot._base import COLORS, GREY, Display, heat_map, open_frame, plain_log_axis, side_legend, style_of


def _measure(result: ComparisonResult, measure: str | None) -> str:
    measure = measure or next(
        (name for name in ("nmi", "trustworthiness") if name in result.measures), result.measures[0]
    )
    check_choice(measure, "measure", result.measures)
    return measure


class RankingDisplay(Display):
    """Methods by measures, best first. Cells show the mean value, shaded from the worst method to the best.

    Parameters
    ----------
    scaled, values : DataFrame
        The shades, from 0 to 1, and the numbers to write.
    """

    def __init__(self, scaled: pd.DataFrame, values: pd.DataFrame) -> None:
        self.scaled, self.values = scaled, values

    @classmethod
    def from_result(
        cls, result: ComparisonResult, by: str | Sequence[str] | None = None, *, ax: Any = None
    ) -> Self:
        """Draw `result.ranking(by)`."""
        ranking = result.ranking(by)
        names = [name for name in ranking if name in result.measures]
        return cls(
            result.ranking(names).loc[ranking.index, names], result.summary().loc[ranking.index, names]
        ).plot(ax)

    def _size(self) -> tuple[float, float]:
        return 2.8 + 0.65 * self.scaled.shape[1], 1.9 + 0.25 * len(self.scaled)

    def _draw(self, ax: Any) -> None:
        texts = self.values.map(
            lambda v: "failed" if np.isnan(v) else f"{v:.2f}" if abs(v) < 100 else f"{v:.0f}"
        ).to_numpy()
        rows, columns = self.scaled.axes
        self.image_ = heat_map(
            ax, self.scaled.to_numpy(), rows, columns, texts, "worst (0) to best (1)", vmin=0, vmax=1
        )


class SizeDisplay(Display):
    """A measure against the embedding size. The ten best methods are named, and the others are grey.

    Parameters
    ----------
    table : DataFrame
        Methods in the rows, best first, and sizes in the columns.
    measure : str
    """

    def __init__(self, table: pd.DataFrame, measure: str) -> None:
        self.table, self.measure = table, measure

    @classmethod
    def from_result(cls, result: ComparisonResult, measure: str | None = None, *, ax: Any = None) -> Self:
        """Draw the means. The default measure is NMI, or without labels trustworthiness."""
        measure = _measure(result, measure)
        table = result.results.pivot_table(measure, "method", "n_components")
        return cls(
            table.loc[[name for name in result.ranking([measure]).index if name in table.index]], measure
        ).plot(ax)

    def _draw(self, ax: Any) -> None:
        lines, names = [], self.table.index.tolist()
        for i, (_, values) in enumerate(self.table.iterrows()):
            style = (
                style_of(i) | {"markersize": 4}
                if i < len(COLORS)
                else {"color": GREY, "linewidth": 0.8, "zorder": 1}
            )
            lines += ax.plot(values.index, values, **style)
        if (others := len(names) - len(COLORS)) > 1:
            lines, names = lines[: len(COLORS) + 1], [*names[: len(COLORS)], f"{others} others"]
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
    def from_result(cls, result: ComparisonResult, measure: str | None = None, *, ax: Any = None) -> Self:
        """The default measure is NMI, or without labels trustworthiness."""
        return cls(result.summary()[["seconds", _measure(result, measure)]].dropna()).plot(ax)

    def _size(self) -> tuple[float, float]:
        return 8, 5.5

    def _draw(self, ax: Any) -> None:
        table, measure = self.table.sort_values("seconds"), self.table.columns[1]
        scores = MEASURES[measure].as_score(table[measure])
        ax.step(*table[scores >= scores.cummax()].to_numpy().T, where="post", color=COLORS[1], zorder=1)
        ax.scatter(*table.to_numpy().T, color=COLORS[0], s=22)
        powers = np.log10(table.seconds)
        ax.set_xscale("log")
        plain_log_axis(ax.xaxis, (10 ** np.arange(np.floor(powers.min()), np.ceil(powers.max()) + 1)).tolist())
        ax.margins(0.08)
        open_frame(ax, "seconds for one fit", measure)
        _name_points(ax, table)


def _name_points(ax: Any, table: pd.DataFrame) -> None:
    """Put each name in the nearest place that covers no point and no other name."""
    ax.figure.draw_without_rendering()
    marks = ax.transData.transform(table.to_numpy())
    taken: list[Any] = []
    for name, point in zip(table.index, table.to_numpy(), strict=True):
        text = ax.annotate(
            str(name), point, (5, 0), textcoords="offset points", fontsize=8, va="center", in_layout=False
        )
        for rise, side in (
            (step * sign, side) for step in range(0, 70, 9) for sign in (1, -1) for side in (1, -1)
        ):
            text.set(position=(side * (5 + abs(rise) / 2), rise), ha="left" if side > 0 else "right")
            box = text.get_window_extent().padded(1)
            if (
                not (box.count_overlaps(taken) or box.count_contains(marks))
                and ax.bbox.count_contains(box.corners()) == 4
            ):
                break
        text.set_bbox({"facecolor": "w", "linewidth": 0, "pad": 0.5, "alpha": 0.8})
        taken.append(box)
        if rise:
            ax.annotate(
                "",
                point,
                text.get_position(),
                textcoords="offset points",
                arrowprops={"arrowstyle": "-", "color": GREY, "linewidth": 0.6},
            )
