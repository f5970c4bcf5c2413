"""The result of a comparison, and the benchmark paper's analyses of it."""

import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import IO, TYPE_CHECKING

import numpy as np
import pandas as pd

from skdreval._runtime.pickling import VersionedPickle
from skdreval._validation.data import listing
from skdreval._validation.parameters import check_choice
from skdreval.benchmark._inputs import CLUSTER_MEASURES, INTERNAL_MEASURES
from skdreval.benchmark._statistics import correlations, kendalls_w, min_max_scale, size_trend
from skdreval.metrics._catalog import MEASURES

if TYPE_CHECKING:
    from pandas.api.typing import DataFrameGroupBy

EmbeddingName = tuple[str, str, int, int]  # Data set, method, size and seed.

_SETTING = ["dataset", "labels", "n_components"]  # Methods compete within one of these.
_FORMULA_STARTS = ("=", "+", "-", "@")
_RANKINGS = {"labels": INTERNAL_MEASURES, "clusters": CLUSTER_MEASURES}


@dataclass(repr=False, eq=False)
class ComparisonResult(VersionedPickle):
    """What `compare_reducers` found.

    A failed fit has no scores, and enters no mean. Only a ranking counts it, as level with the worst fit
    of that data set and size. Each of the parameters is also an attribute.

    Parameters
    ----------
    results : DataFrame
        One row for each data set, label column, method, size and seed. `status` is "ok", "error",
        "timeout" or "crashed", and `reason` says why. Then come the measures, each in its own
        direction; `seconds` and `peak_mb` of the fit; and the settings `adapted` to the data's shape.
    embeddings : dict
        Arrays by `(dataset, method, n_components, seed)`. A lone data set is called "data".
    output_metrics : dict
        Each method's geometry.
    missing : dict
        For each default method that is not installed, how to install it.
    metric : str, default="euclidean"
        The name of the data's metric, under which the methods were scored.
    """

    results: pd.DataFrame
    embeddings: dict[EmbeddingName, np.ndarray]
    output_metrics: dict[str, str]
    missing: dict[str, str]
    metric: str = "euclidean"

    @property
    def measures(self) -> list[str]:
        """The names of the measures in `results`."""
        return [name for name in self.results if name in MEASURES]

    def select(self, **values: object) -> "ComparisonResult":
        """Keep the rows with these values, as in `select(labels="drug", n_components=2)`.

        Parameters
        ----------
        **values
            For any columns of `results`, such as `dataset`, `labels`, `method`, `n_components`, `seed` or
            `status`, the value to keep or a list of them.

        Returns
        -------
        ComparisonResult
            Those rows, and their embeddings.
        """
        table = self.results
        for column, value in values.items():
            check_choice(column, "A column", list(table))
            wanted = value if isinstance(value, list) else [value]
            matches = table[column].isin(wanted)
            if not matches.any():
                present = table[column].unique().tolist()
                raise ValueError(f"No row has {column}={value!r}; there are {listing(present)}.")
            table = table[matches]
        kept = set(table[["dataset", "method", "n_components", "seed"]].itertuples(index=False, name=None))
        embeddings = {name: embedding for name, embedding in self.embeddings.items() if name in kept}
        return ComparisonResult(table, embeddings, self.output_metrics, self.missing, self.metric)

    def ranking(self, by: str | Sequence[str] | None = None) -> pd.DataFrame:
        """Rank the methods by their mean `score` over all data sets, labels and sizes.

        Methods that each ran at one size compete with each other, whatever those sizes. Where a method has
        no value it gets the worst of the others', so that failing on hard data earns nothing. One that never
        worked has no rank.

        Parameters
        ----------
        by : {"labels", "clusters"}, str or list of str, default=None
            "labels" is the paper's first ranking: silhouette, Davies-Bouldin and variance ratio, each
            scaled to [0, 1] among the methods with 1 the best. "clusters" is its second: ARI and NMI as
            they are. Any other measures are scaled as the first are. None is all the measures.

        Returns
        -------
        DataFrame
            One row for each method, best first: the measures, their mean `score`, the `rank`, and
            `n_failed`, which counts the failed fits.
        """
        scores = self._scores(self._measures_for(by))
        as_they_are = isinstance(by, str) and by == "clusters"
        working_methods = self._successes().method.unique()
        parts = []
        for _, part in scores.groupby(level=_SETTING, dropna=False):
            values = part.droplevel(_SETTING).reindex(working_methods)
            values = values.fillna(values.min())
            if not as_they_are:
                values = values.apply(min_max_scale)
            parts.append(values)
        if parts:
            scores = pd.concat(parts)
        table = scores.groupby(level="method").mean().reindex(self.results.method.unique())
        table["score"] = table.mean(axis=1)
        table["rank"] = table.score.rank(ascending=False, method="min").astype("Int64")
        table["n_failed"] = (self.results.status != "ok").groupby(self.results.method).sum()
        return table.sort_values("score", ascending=False, kind="stable").rename_axis("method")

    def concordance(self, by: str | Sequence[str] | None = "labels") -> pd.DataFrame:
        """Tell how far measures agree on the methods' order, by Kendall's W.

        Parameters
        ----------
        by : {"labels", "clusters"}, list of str or None, default="labels"
            The measures, as in `ranking`.

        Returns
        -------
        DataFrame
            One row for each data set, label column and size, with `n_methods`; `kendall_w`, from 0 to 1 and
            corrected for ties; and its `p_value`, by the chi-squared approximation.
        """
        return self._analyse_each_setting(self._measures_for(by), kendalls_w)

    def correlation(self, first: str = "silhouette", second: str = "nmi") -> pd.DataFrame:
        """Correlate two measures across the methods, both turned so that greater is better.

        Parameters
        ----------
        first : str, default="silhouette"
            One of `measures`.
        second : str, default="nmi"
            Another.

        Returns
        -------
        DataFrame
            One row for each data set, label column and size, with `n_methods`, `pearson`, `spearman`, and
            their p-values `pearson_p` and `spearman_p`. They need three methods, and are NaN otherwise.
        """
        return self._analyse_each_setting(self._measures_for([first, second]), correlations)

    def clusterer_scores(self) -> pd.DataFrame:
        """Compare the clusterers over all the embeddings.

        Where a clusterer failed on an embedding, it gets the worst of the others' values.

        Returns
        -------
        DataFrame
            One row for each clusterer, with its mean `ari` and `nmi`, from the highest `nmi` down.
        """
        measures = self._measures_for("clusters")
        clusterers = [column.removeprefix("ari_") for column in self.results if column.startswith("ari_")]
        means = {}
        for measure in measures:
            values = self.results[[f"{measure}_{clusterer}" for clusterer in clusterers]].T
            means[measure] = values.fillna(values.min()).mean(axis=1).to_numpy()
        table = pd.DataFrame(means, index=pd.Index(clusterers, name="clusterer"))
        return table.sort_values("nmi", ascending=False)

    def trend(self, measure: str = "nmi") -> pd.DataFrame:
        """Regress a measure on the embedding size. This needs three sizes.

        Data sets and label columns each get their own intercept; seeds are averaged first.

        Parameters
        ----------
        measure : str, default="nmi"
            One of `measures`. It is turned so that greater is better.

        Returns
        -------
        DataFrame
            One row for each method, with the `slope`, its `p_value` and the `trend`: "increasing" or
            "decreasing" if that is under 0.05, otherwise "stable", and "unknown" if too few fits worked.
        """
        if not self._sweeps_sizes() or self.results.n_components.nunique() < 3:
            raise ValueError("A trend needs at least three sizes, such as n_components=[2, 4, 8, 16, 32].")
        scores = self._scores(self._measures_for([measure])).dropna().reset_index()
        rows = {method: size_trend(part, measure) for method, part in scores.groupby("method", sort=False)}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")

    def costs(self) -> pd.DataFrame:
        """Give what the fits cost, imports and compilation left out.

        Returns
        -------
        DataFrame
            One row for each method that worked, fastest first: its median `seconds` and largest `peak_mb`.
        """
        costs = self._successes().groupby("method").agg({"seconds": "median", "peak_mb": "max"})
        return costs.sort_values("seconds")

    def spread(self) -> pd.DataFrame:
        """Tell how much the measures depend on the seed. This needs two seeds.

        Returns
        -------
        DataFrame
            One row for each method: each measure's standard deviation over seeds, averaged over data sets,
            labels and sizes.
        """
        if self.results.seed.nunique() < 2:
            raise ValueError("The spread over seeds needs n_seeds of 2 or more.")
        deviations = self._by_setting_and_method()[self.measures].std()
        return deviations.groupby(level="method").mean()

    def summary(self) -> pd.DataFrame:
        """Give the table that the result prints.

        Returns
        -------
        DataFrame
            One row for each method, in the order of `ranking`: its `rank`, `n_failed`, mean measures and
            `costs`. If no fit worked, its `status` and `reason` instead.
        """
        if not self.measures:
            return self.results.drop_duplicates("method").set_index("method")[["status", "reason"]]
        means = self._successes().groupby("method")[self.measures].mean()
        return self.ranking()[["rank", "n_failed"]].join(means).join(self.costs())

    def to_csv(self, path: str | PathLike[str] | IO[str]) -> None:
        """Save `results`. Text that a spreadsheet would run as a formula gets an apostrophe in front.

        Parameters
        ----------
        path : str, path or file
            Where to write.
        """
        table = self.results.copy()
        for column in table.select_dtypes(exclude="number"):
            table[column] = table[column].map(_escape_formula)
        table.rename(columns=_escape_formula).to_csv(path, index=False)

    def __repr__(self) -> str:
        return "\n".join([self.summary().to_string(float_format="{:.3f}".format), *self._notes()])

    def _repr_html_(self) -> str:
        table = self.summary().to_html(float_format="{:.3f}".format, na_rep="")
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self._notes())
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{notes}</div>'

    def _notes(self) -> list[str]:
        successes = self._successes()
        failed = self.results.query("status != 'ok'").drop_duplicates("method")
        remarked = successes.query("reason != ''").drop_duplicates("method")
        notes = [f"{row.method} failed ({row.status}). {row.reason}" for row in failed.itertuples()]
        notes += [f"{row.method}: {row.reason}" for row in remarked.itertuples()]
        if failed.method.isin(successes.method).any():
            notes.append(
                "Means and costs are of the fits that worked. In the ranks, failing is level with the worst."
            )
        if not self._sweeps_sizes() and successes.n_components.nunique() > 1:
            sizes = ", ".join(f"{size:g}" for size in sorted(successes.n_components.unique()))
            notes.append(f"The embeddings differ in size ({sizes}). Pass n_components to compare like with like.")
        if self.metric != "euclidean":
            notes.append(f"The measures took the data under metric={self.metric!r}.")
        notes += [f"{name} is not installed. {line}" for name, line in self.missing.items()]
        return notes

    def _successes(self) -> pd.DataFrame:
        return self.results[self.results.status == "ok"]

    def _sweeps_sizes(self) -> bool:
        """Whether the methods ran at several sizes each."""
        return bool(self.results.duplicated(["dataset", "labels", "method", "seed"]).any())

    def _by_setting_and_method(self) -> "DataFrameGroupBy":
        """Group the fits that worked. Without a sweep, sizes that differ become NaN, and so one setting."""
        fits = self._successes()
        if not self._sweeps_sizes():
            n_sizes = fits.groupby("dataset", dropna=False).n_components.transform("nunique")
            fits = fits.assign(n_components=fits.n_components.where(n_sizes == 1))
        return fits.groupby([*_SETTING, "method"], dropna=False, sort=False)

    def _measures_for(self, by: str | Sequence[str] | None) -> list[str]:
        if by is None:
            return self.measures
        if isinstance(by, str):
            by = _RANKINGS.get(by, [by])
        names = list(by)
        if absent := [name for name in names if name not in self.measures]:
            raise ValueError(f"This comparison has no {listing(absent)}; label measures need y.")
        return names

    def _scores(self, names: list[str]) -> pd.DataFrame:
        """Give means over seeds, by setting and method, turned so that greater is better."""
        means = self._by_setting_and_method()[names].mean()
        return means.apply(lambda column: MEASURES[column.name].as_score(column))

    def _analyse_each_setting(
        self, names: list[str], analyse: Callable[[np.ndarray], dict[str, float]]
    ) -> pd.DataFrame:
        rows = []
        for setting, scores in self._scores(names).dropna().groupby(level=_SETTING, dropna=False):
            row = dict(zip(_SETTING, setting, strict=True))
            row["n_methods"] = len(scores)
            with np.errstate(all="ignore"):
                rows.append(row | analyse(scores.to_numpy()))
        return pd.DataFrame(rows)


def _escape_formula(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell
