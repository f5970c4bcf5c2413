"""The scores of a search."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skdreval._search.results import tied_with_best
from skdreval._validation.optional import require
from skdreval._validation.parameters import check_choice
from skdreval.plot._base import Display
from skdreval.plot._heat_map import heat_map
from skdreval.plot._inputs import fitted_search, score_name
from skdreval.plot._style import COLORS

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class SearchDisplay(Display):
    """Mean scores over two parameters, with their spread. The best is boxed, and those tied with it are dashed.

    Parameters
    ----------
    table : DataFrame
        One row for each candidate, with the two parameters first, then `mean`, `std` and `tied`. Where
        several candidates share a cell, the best is shown.
    name : str, default="score"
    """

    def __init__(self, table: pd.DataFrame, name: str = "score") -> None:
        self.table = table
        self.name = name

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
        return cls(table, name).plot(ax)

    def _figure_size(self) -> tuple[float, float]:
        n_columns, n_rows = self.table.iloc[:, :2].nunique()
        width = min(2.6 + 0.85 * n_columns, 16)
        height = min(1.7 + 0.6 * n_rows, 12)
        return width, height

    def _draw(self, ax: Axes) -> None:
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
