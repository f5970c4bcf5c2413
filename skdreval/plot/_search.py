"""The scores of a search."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skdreval._colors import COLORS, GREY
from skdreval._runtime.pickling import FIRST_RELEASE, Release
from skdreval._search.results import tied_with_best
from skdreval._validation.optional import require
from skdreval._validation.parameters import check_choice
from skdreval.plot._base import Display
from skdreval.plot._heat_map import heat_map
from skdreval.plot._inputs import fitted_search, score_name
from skdreval.plot._style import DARK_GREY, Keywords, open_frame, plain_log_axis

if TYPE_CHECKING:
    from collections.abc import Callable

    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

_LEAST_LOG_RATIO = 10


class SearchDisplay(Display):
    """Mean scores over two parameters, with their spread. The best is boxed, and those tied with it are dashed.

    Candidates that were drawn at random are shown as points, with rings in place of the boxes.

    Parameters
    ----------
    table : DataFrame
        One row for each candidate, with the two parameters first, then `mean`, `std` and `tied`. Where
        several candidates share a cell, the best is shown.
    name : str, default="score"
        The score's name, for the colour bar.
    as_points : bool, default=False
        Whether to draw each candidate as a point, and not as a cell.
    """

    def __init__(self, table: pd.DataFrame, name: str = "score", *, as_points: bool = False) -> None:
        self.table = table
        self.name = name
        self.as_points = as_points

    def _migrate(self, release: Release) -> None:
        if release == FIRST_RELEASE:
            self.as_points = False

    @classmethod
    def from_estimator(
        cls,
        search: BaseEstimator,
        x: str | None = None,
        y: str | None = None,
        *,
        score: str | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a search's scores.

        The spread is over seeds or folds. With a single split nothing can be said of it, nor of ties.

        Parameters
        ----------
        search : estimator
            A fitted `UMAPSearch`, `GridSearchCV` or the like, or a pipeline that holds one.
        x, y : str, default=None
            The parameters along the two axes. None takes those that vary most.
        score : str, default=None
            Which of the search's scores to draw. None is the one that it refits by, or else its first.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        SearchDisplay
            The display, drawn.
        """
        search = fitted_search(search)
        name = score_name(search, score)
        results = search.cv_results_
        rows = [{parameter: _label(value) for parameter, value in params.items()} for params in results["params"]]
        settings = pd.DataFrame(rows).fillna("default")
        x, y = _choose_parameters(settings, x, y)
        scores = np.transpose([results[f"split{split}_test_{name}"] for split in range(search.n_splits_)])
        table = settings.reindex(index=range(len(scores)), columns=[x, y], fill_value="")
        table["mean"] = scores.mean(axis=1)
        if search.n_splits_ > 1:
            table["std"] = scores.std(axis=1)
            table["tied"] = tied_with_best(scores)
        else:
            table["std"] = np.nan
            table["tied"] = False
        return cls(table, name, as_points=getattr(search, "n_iter", None) is not None).plot(ax)

    def _figure_size(self) -> tuple[float, float]:
        if self.as_points:
            return super()._figure_size()
        n_columns, n_rows = self.table.iloc[:, :2].nunique()
        width = min(2.6 + 0.85 * n_columns, 16)
        height = min(1.7 + 0.6 * n_rows, 12)
        return width, height

    def _draw(self, ax: Axes) -> None:
        if self.as_points:
            self._draw_points(ax)
        else:
            self._draw_cells(ax)

    def _draw_points(self, ax: Axes) -> None:
        x, y = self.table.columns[:2]
        table = self.table.sort_values("mean", kind="stable", na_position="first")  # The best is drawn on top.
        means = table["mean"].to_numpy()
        across = _places(table[x], ax.xaxis, ax.set_xscale)
        if y.strip():
            up = _places(table[y], ax.yaxis, ax.set_yscale)
        else:  # There is one parameter, so the other axis is free for the score.
            y = f"mean {self.name}"
            up = np.where(np.isnan(means), np.nanmin(means), means)
            ax.errorbar(across, means, table["std"], fmt="none", ecolor=GREY, zorder=0)
        failed = np.isnan(means)
        self.scatter_ = ax.scatter(across[~failed], up[~failed], c=means[~failed], s=60, edgecolors=DARK_GREY)
        ax.figure.colorbar(self.scatter_, ax=ax, label=f"mean {self.name}")
        ring: Keywords = {"s": 210, "facecolors": "none", "edgecolors": COLORS[5]}
        ax.scatter(across[-1], up[-1], linewidths=2.8, **ring)
        title = "Ring: best"
        tied = np.flatnonzero(table["tied"].to_numpy()[:-1])
        if len(tied):
            ax.scatter(across[tied], up[tied], linewidths=1.3, linestyles="--", **ring)
            title += ". Dashed: cannot be told from it"
        if failed.any():
            ax.scatter(across[failed], up[failed], marker="x", color=DARK_GREY)
            title += ". Cross: failed"
        ax.margins(0.08)
        open_frame(ax, x, y)
        ax.set_title(title, fontsize="small")

    def _draw_cells(self, ax: Axes) -> None:
        x, y = self.table.columns[:2]
        columns = _in_order(self.table[x])
        rows = _in_order(self.table[y])
        best_first = self.table.sort_values("mean", ascending=False, kind="stable").drop_duplicates([x, y])
        means = np.full((len(rows), len(columns)), np.nan)
        texts = np.full(means.shape, "", object)
        for place, candidate in enumerate(best_first.itertuples(index=False, name=None)):
            x_label, y_label, mean, std, tied = candidate
            row = rows.index(y_label)
            column = columns.index(x_label)
            means[row, column] = mean
            texts[row, column] = _cell_text(mean, std)
            if place == 0:
                _box_cell(ax, row, column, linewidth=2.8)
            elif tied:
                _box_cell(ax, row, column, linewidth=1.3, linestyle="--")
        self.image_ = heat_map(ax, means, rows, columns, texts, f"mean {self.name}", origin="lower")
        ax.set(xlabel=x, ylabel=y)
        title = "Box: best"
        if best_first.tied.any():
            title += ". Dashed: cannot be told from it"
        ax.set_title(title, fontsize="small")


def _choose_parameters(settings: pd.DataFrame, x: str | None, y: str | None) -> tuple[str, str]:
    """Complete `x` and `y` with the parameters that vary most. Two distinct blanks stand in if those run out."""
    for given in (x, y):
        if given is not None:
            check_choice(given, "A parameter", list(settings))
    most_varied = settings.nunique().sort_values(ascending=False, kind="stable").index
    spare = (parameter for parameter in most_varied if parameter not in (x, y))
    return x or next(spare, ""), y or next(spare, " ")


def _label(value: object) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return str(value)


def _in_order(labels: pd.Series) -> list[str]:
    """Give the distinct labels: numbers by their value, and then the others as they come."""
    distinct = labels.drop_duplicates()
    numbers = pd.to_numeric(distinct, errors="coerce").to_numpy(float)
    return distinct.iloc[np.argsort(numbers, kind="stable")].tolist()


def _places(labels: pd.Series, axis: Axis, set_scale: Callable[[str], None]) -> np.ndarray:
    """Give the candidates' places along an axis, which is logarithmic if that spreads them more evenly."""
    numbers = pd.to_numeric(labels, errors="coerce").to_numpy(float)
    if not np.isfinite(numbers).all():
        names = _in_order(labels)
        axis.set_ticks(range(len(names)), names)
        return np.array([names.index(label) for label in labels])
    low, middle, high = np.quantile(numbers, [0, 0.5, 1])
    if low > 0 and high >= _LEAST_LOG_RATIO * low and middle < low + (high - low) / 4:
        set_scale("log")
        steps = (1, 2, 5) if high < 1000 * low else (1,)
        ticks = require("matplotlib.ticker", "plot").LogLocator(subs=steps).tick_values(low, high)
        plain_log_axis(axis, [tick for tick in ticks if low <= tick <= high])
    return numbers


def _cell_text(mean: float, std: float) -> str:
    if np.isnan(mean):
        return "failed"
    if np.isnan(std):
        return f"{mean:.3f}"
    return f"{mean:.3f}\n±{std:.3f}"


def _box_cell(ax: Axes, row: int, column: int, linewidth: float, linestyle: str = "solid") -> None:
    patches = require("matplotlib.patches", "plot")
    corner = (column - 0.45, row - 0.44)
    box = patches.Rectangle(
        corner, 0.9, 0.88, fill=False, edgecolor=COLORS[5], linewidth=linewidth, linestyle=linestyle
    )
    ax.add_patch(box)
