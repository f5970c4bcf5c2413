"""The result of a comparison, and the benchmark paper's analyses of it."""

import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from skdreval._runtime.pickling import VersionedPickle
from skdreval._validation.data import listing
from skdreval._validation.parameters import check_choice
from skdreval.benchmark._inputs import CLUSTER_MEASURES, INTERNAL_MEASURES
from skdreval.metrics._catalog import MEASURES

_SETTING = ["dataset", "labels", "n_components"]  # Methods compete within one of these.
_FORMULA_STARTS = ("=", "+", "-", "@")
_RANKINGS = {"labels": INTERNAL_MEASURES, "clusters": CLUSTER_MEASURES}


@dataclass(repr=False, eq=False)
class ComparisonResult(VersionedPickle):
    """What `compare_reducers` found.

    A failed fit has no scores, and enters no mean. Only a ranking counts it, as level with the worst fit
    of that data set and size.

    Attributes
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
    metric : str
        The name of the data's metric, under which the methods were scored.
    """

    results: pd.DataFrame
    embeddings: dict[tuple[Any, ...], np.ndarray]
    output_metrics: dict[str, str]
    missing: dict[str, str]
    metric: str = "euclidean"

    @property
    def measures(self) -> list[str]:
        """The names of the measures in `results`."""
        return [name for name in self.results if name in MEASURES]

    def select(self, **values: Any) -> "ComparisonResult":
        """Keep the rows with these values, as in `select(labels="drug", n_components=2)`."""
        table = self.results
        for column, value in values.items():
            check_choice(column, "A column", list(table))
            if not (chosen := table[column].isin(value if isinstance(value, list) else [value])).any():
                raise ValueError(
                    f"No row has {column}={value!r}; there are {listing(table[column].unique().tolist())}."
                )
            table = table[chosen]
        keys = set(table[["dataset", "method", "n_components", "seed"]].itertuples(index=False, name=None))
        embeddings = {key: embedding for key, embedding in self.embeddings.items() if key in keys}
        return ComparisonResult(table, embeddings, self.output_metrics, self.missing, self.metric)

    def ranking(self, by: str | Sequence[str] | None = None) -> pd.DataFrame:
        """Rank the methods, best first, by their mean `score` over all data sets, labels and sizes.

        `by="labels"` is the paper's first ranking: silhouette, Davies-Bouldin and variance ratio, each
        scaled to [0, 1] among the methods with 1 the best. `by="clusters"` is its second: ARI and NMI as
        they are. Any list of measures is scaled as the first is. None is all the measures.

        Methods that each ran at one size compete with each other, whatever those sizes. Where a method has
        no value it gets the worst of the others', so that failing on hard data earns nothing. One that never
        worked has no rank. `n_failed` counts the failed fits.
        """
        scores = self._scores(self._measures_for(by))
        methods = self._ok().method.unique()
        parts = []
        for _, part in scores.groupby(level=_SETTING, dropna=False):
            values = part.droplevel(_SETTING).reindex(methods)
            values = values.fillna(values.min())
            if not (isinstance(by, str) and by == "clusters"):
                values = values.apply(_min_max)
            parts.append(values)
        table = pd.concat(parts or [scores]).groupby(level="method").mean().reindex(self.results.method.unique())
        table["score"] = table.mean(axis=1)
        table["rank"] = table.score.rank(ascending=False, method="min").astype("Int64")
        table["n_failed"] = (self.results.status != "ok").groupby(self.results.method).sum()
        return table.sort_values("score", ascending=False, kind="stable").rename_axis("method")

    def concordance(self, by: str | Sequence[str] | None = "labels") -> pd.DataFrame:
        """Give Kendall's W, from 0 to 1, of how far measures agree on the methods' order, with its p-value.

        `by` names the measures as in `ranking`. W is corrected for ties; p is the chi-squared approximation.
        """
        return self._by_setting(self._measures_for(by), _kendalls_w)

    def correlation(self, first: str = "silhouette", second: str = "nmi") -> pd.DataFrame:
        """Correlate two measures, both turned so that greater is better, across the methods."""
        return self._by_setting(self._measures_for([first, second]), _correlations)

    def clusterer_scores(self) -> pd.DataFrame:
        """Give each clusterer's mean ARI and NMI over all the embeddings, best first.

        Where a clusterer failed on an embedding, it gets the worst of the others' values.
        """
        self._measures_for("clusters")
        names = [column.removeprefix("ari_") for column in self.results if column.startswith("ari_")]
        means = {}
        for measure in CLUSTER_MEASURES:
            values = self.results[[f"{measure}_{name}" for name in names]].T
            means[measure] = values.fillna(values.min()).mean(axis=1).to_numpy()
        return pd.DataFrame(means, pd.Index(names, name="clusterer")).sort_values("nmi", ascending=False)

    def trend(self, measure: str = "nmi") -> pd.DataFrame:
        """Regress a measure on the embedding size, and call each method increasing, stable or decreasing.

        Data sets and label columns each get their own level; seeds are averaged first. A slope counts
        when its p-value is under 0.05. The measure is turned so that greater is better. Needs three sizes.
        """
        if not self._sweeps_sizes() or self.results.n_components.nunique() < 3:
            raise ValueError("A trend needs at least three sizes, such as n_components=[2, 4, 8, 16, 32].")
        scores = self._scores(self._measures_for([measure])).dropna().reset_index()
        rows = {method: _trend(part, measure) for method, part in scores.groupby("method", sort=False)}
        return pd.DataFrame.from_dict(rows, "index").rename_axis("method")

    def costs(self) -> pd.DataFrame:
        """Give each method's median seconds and largest peak memory, imports and compilation left out."""
        return self._ok().groupby("method").agg({"seconds": "median", "peak_mb": "max"}).sort_values("seconds")

    def spread(self) -> pd.DataFrame:
        """Give each measure's standard deviation over seeds, averaged over data sets, labels and sizes."""
        if self.results.seed.nunique() < 2:
            raise ValueError("The spread over seeds needs n_seeds of 2 or more.")
        deviations = self._by_method_and_setting()[self.measures].std()
        return deviations.groupby(level="method").mean()

    def summary(self) -> pd.DataFrame:
        """Give each method's mean measures and costs, in the order of `ranking`."""
        if not self.measures:
            return self.results.drop_duplicates("method").set_index("method")[["status", "reason"]]
        means = self._ok().groupby("method")[self.measures].mean()
        return self.ranking()[["rank", "n_failed"]].join(means).join(self.costs())

    def to_csv(self, path: Any) -> None:
        """Save `results`. Text that a spreadsheet would run as a formula gets an apostrophe in front.

        Parameters
        ----------
        path : str, path or file
        """
        table = self.results.copy()
        for column in table.select_dtypes(exclude="number"):
            table[column] = table[column].map(_as_text)
        table.rename(columns=_as_text).to_csv(path, index=False)

    def _notes(self) -> list[str]:
        failed = self.results.query("status != 'ok'").drop_duplicates("method")
        notes = [f"{row.method} failed ({row.status}). {row.reason}" for row in failed.itertuples()]
        remarked = self._ok().query("reason != ''").drop_duplicates("method")
        notes += [f"{row.method}: {row.reason}" for row in remarked.itertuples()]
        if failed.method.isin(self._ok().method).any():
            notes.append(
                "Means and costs are of the fits that worked. In the ranks, failing is level with the worst."
            )
        if not self._sweeps_sizes() and self._ok().n_components.nunique() > 1:
            sizes = ", ".join(f"{size:g}" for size in sorted(self._ok().n_components.unique()))
            notes.append(f"The embeddings differ in size ({sizes}). Pass n_components to compare like with like.")
        if self.metric != "euclidean":
            notes.append(f"The measures took the data under metric={self.metric!r}.")
        return notes + [f"{name} is not installed. {line}" for name, line in self.missing.items()]

    def __repr__(self) -> str:
        return "\n".join([self.summary().to_string(float_format="{:.3f}".format), *self._notes()])

    def _repr_html_(self) -> str:
        table = self.summary().to_html(float_format="{:.3f}".format, na_rep="")
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self._notes())
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{notes}</div>'

    def _ok(self) -> pd.DataFrame:
        return self.results[self.results.status == "ok"]

    def _sweeps_sizes(self) -> bool:
        """Whether the methods ran at several sizes each."""
        return bool(self.results.duplicated(["dataset", "labels", "method", "seed"]).any())

    def _by_method_and_setting(self) -> Any:
        """Group the fits that worked. Without a sweep, sizes that differ become NaN, and so one setting."""
        fits = self._ok()
        if not self._sweeps_sizes():
            n_sizes = fits.groupby("dataset", dropna=False).n_components.transform("nunique")
            fits = fits.assign(n_components=fits.n_components.where(n_sizes == 1))
        return fits.groupby([*_SETTING, "method"], dropna=False, sort=False)

    def _measures_for(self, by: str | Sequence[str] | None) -> list[str]:
        names = self.measures if by is None else list(_RANKINGS.get(by, [by]) if isinstance(by, str) else by)
        if absent := [name for name in names if name not in self.measures]:
            raise ValueError(f"This comparison has no {listing(absent)}; label measures need y.")
        return names

    def _scores(self, names: list[str]) -> pd.DataFrame:
        """Give means over seeds, by setting and method, turned so that greater is better."""
        means = self._by_method_and_setting()[names].mean()
        return means.apply(lambda column: MEASURES[column.name].as_score(column))

    def _by_setting(self, names: list[str], analyse: Callable[[np.ndarray], dict[str, float]]) -> pd.DataFrame:
        rows = []
        for setting, part in self._scores(names).dropna().groupby(level=_SETTING, dropna=False):
            with np.errstate(all="ignore"):
                rows.append(
                    dict(zip(_SETTING, setting, strict=True)) | {"n_methods": len(part)} | analyse(part.to_numpy())
                )
        return pd.DataFrame(rows)


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell


def _min_max(column: pd.Series) -> pd.Series:
    """Scale to [0, 1]. Where all are equal, all are best."""
    return 1 - (column.max() - column) / ((column.max() - column.min()) or 1)


def _kendalls_w(scores: np.ndarray) -> dict[str, float]:
    n, judges = scores.shape
    ranks = stats.rankdata(scores, axis=0) - (n + 1) / 2
    w = np.square(ranks.sum(axis=1)).sum() / (judges * np.square(ranks).sum())
    return {"kendall_w": w, "p_value": stats.chi2.sf(judges * (n - 1) * w, n - 1)}


def _correlations(scores: np.ndarray) -> dict[str, float]:
    usable = len(scores) > 2 and np.ptp(scores, axis=0).all()
    values = [*stats.pearsonr(*scores.T), *stats.spearmanr(*scores.T)] if usable else [np.nan] * 4
    return dict(zip(["pearson", "pearson_p", "spearman", "spearman_p"], values, strict=True))


def _trend(scores: pd.DataFrame, measure: str) -> dict[str, Any]:
    levels = scores.groupby(["dataset", "labels"], dropna=False)[["n_components", measure]]
    x, y = (scores[["n_components", measure]] - levels.transform("mean")).to_numpy(float).T
    freedom = len(x) - levels.ngroups - 1
    if freedom < 1:
        return {"slope": np.nan, "p_value": np.nan, "trend": "unknown"}
    slope = x @ y / (x @ x)
    error = np.sqrt(np.square(y - slope * x).sum() / freedom / (x @ x))
    p = 2 * stats.t.sf(abs(slope) / (error + 1e-12), freedom)
    return {
        "slope": slope,
        "p_value": p,
        "trend": "stable" if p >= 0.05 else "increasing" if slope > 0 else "decreasing",
    }
