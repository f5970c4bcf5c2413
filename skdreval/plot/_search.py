"""The scores of a search."""

from typing import Any, Self

import numpy as np
import pandas as pd

from skdreval._adapters.steps import steps_of
from skdreval._search.results import tied_with_best
from skdreval._validation.optional import require
from skdreval._validation.parameters import check_choice
from skdreval.plot._base import COLORS, Display, heat_map


def fitted_search(estimator: Any) -> Any:
    for step in [estimator, *(step for _, step in [*getattr(estimator, "steps", []), *steps_of(estimator)])]:
        if hasattr(step, "cv_results_"):
            return step
    raise ValueError("This needs a fitted search: a UMAPSearch, a GridSearchCV or the like.")


def score_name(search: Any, score: str | None) -> str:
    names = [key.removeprefix("mean_test_") for key in search.cv_results_ if key.startswith("mean_test_")]
    if score is None:
        return search.refit if search.refit in names else names[0]
    check_choice(score, "score", names)
    return score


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
        self.table, self.name = table, name

    @classmethod
    def from_estimator(
        cls, search: Any, x: str | None = None, y: str | None = None, *, score: str | None = None, ax: Any = None
    ) -> Self:
        """Draw a fitted `UMAPSearch`, `GridSearchCV` or the like.

        `x` and `y` default to the parameters that vary most.
        The spread is over seeds or folds. With a single split nothing can be said of it, nor of ties.
        """
        search = fitted_search(search)
        results, name = search.cv_results_, score_name(search, score)
        params = pd.DataFrame(
            [{key: _label(value) for key, value in row.items()} for row in results["params"]]
        ).fillna("default")
        for given in x, y:
            if given is not None:
                check_choice(given, "A parameter", list(params))
        spare = [
            key for key in params.nunique().sort_values(ascending=False, kind="stable").index if key not in (x, y)
        ]
        x, y = (given or (spare.pop(0) if spare else " " * i) for i, given in enumerate((x, y)))
        splits = np.transpose([results[f"split{i}_test_{name}"] for i in range(search.n_splits_)])
        several = search.n_splits_ > 1
        summary = {
            "mean": splits.mean(axis=1),
            "std": splits.std(axis=1) if several else np.nan,
            "tied": tied_with_best(splits) & several,
        }
        return cls(
            params.reindex(index=range(len(splits)), columns=[x, y], fill_value="").assign(**summary), name
        ).plot(ax)

    def _size(self) -> tuple[float, float]:
        columns, rows = self.table.iloc[:, :2].nunique()
        return min(2.6 + 0.85 * columns, 16), min(1.7 + 0.6 * rows, 12)

    def _draw(self, ax: Any) -> None:
        x, y = self.table.columns[:2]
        columns, rows = (_in_order(self.table[name]) for name in (x, y))
        cells = self.table.sort_values("mean", ascending=False, kind="stable").drop_duplicates([x, y])
        means, texts = np.full((len(rows), len(columns)), np.nan), np.full((len(rows), len(columns)), "", object)
        for place, (column, row, mean, std, tied) in enumerate(cells.itertuples(index=False, name=None)):
            i, j = rows.index(row), columns.index(column)
            means[i, j] = mean
            texts[i, j] = (
                "failed" if np.isnan(mean) else f"{mean:.3f}" + ("" if np.isnan(std) else f"\n±{std:.3f}")
            )
            if tied or place == 0:
                style = {"linestyle": "--", "linewidth": 1.3} if place else {"linewidth": 2.8}
                box = require("matplotlib.patches", "plot").Rectangle
                ax.add_patch(box((j - 0.45, i - 0.44), 0.9, 0.88, fill=False, edgecolor=COLORS[5], **style))
        self.image_ = heat_map(ax, means, rows, columns, texts, f"mean {self.name}", origin="lower")
        ax.set(xlabel=x, ylabel=y)
        ax.set_title(
            "Box: best" + (". Dashed: cannot be told from it" if cells.tied.any() else ""), fontsize="small"
        )


def _label(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _in_order(labels: pd.Series) -> list[str]:
    distinct = labels.drop_duplicates()
    return distinct.iloc[
        np.argsort(pd.to_numeric(distinct, errors="coerce").to_numpy(float), kind="stable")
    ].tolist()
