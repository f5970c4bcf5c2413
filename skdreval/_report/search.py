"""The page of a search."""

from numbers import Real

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skdreval._adapters.geometry import geometry_named, geometry_of
from skdreval._adapters.wrappers import last_step
from skdreval._clusterer import ConsensusUMAPClusterer
from skdreval._report import content
from skdreval._report.colorings import by_code
from skdreval._report.content import Bar, Cell, Column, Link, Page, Table
from skdreval._report.maps import Layout, Map, MapOptions, Rows, make_map, refuse_hover
from skdreval._search.grid import FAST_DEFAULTS, Params
from skdreval._search.results import tied_with_best
from skdreval._search.search import UMAPSearch
from skdreval._validation.messages import count
from skdreval.plot._inputs import score_name


def search_page(search: BaseEstimator, options: MapOptions) -> Page:
    name = score_name(search, None)
    candidates = _candidates(search, name)
    repeat = "seed" if isinstance(search, UMAPSearch) else "split"
    label = _score_label(search, name)
    map_, n_layouts = _map_of(search, candidates, options)
    best = candidates.iloc[0]
    n_tied = int(candidates["tied"].iloc[1:].sum())
    figures = {
        "candidates": f"{len(candidates):,}",
        f"{repeat}s for each": f"{search.n_splits_:,}",
        label: content.number_cells([best["mean"]])[0].text,
    }
    if search.n_splits_ > 1:
        figures["tied with the best"] = f"{n_tied:,}"
    headline = f"{'Chosen' if callable(search.refit) else 'Best'}: {_setting(best['params'])}"
    tone = "good" if search.n_splits_ > 1 and n_tied == 0 else "plain"
    if np.isnan(best["mean"]):
        headline = "No candidate has a score"
        tone = "bad"
    return Page(
        kind="Search for settings",
        headline=headline,
        tone=tone,
        findings=_findings(search, candidates, label, repeat),
        figures=figures,
        map=map_,
        tables=[_candidate_table(search, candidates, name, repeat, n_layouts)],
        settings=content.settings_of(search),
    )


def _candidates(search: BaseEstimator, name: str) -> pd.DataFrame:
    """Give the candidates under their places in `cv_results_`: the chosen one, and then from the best down."""
    results = search.cv_results_
    scores = np.transpose([results[f"split{split}_test_{name}"] for split in range(search.n_splits_)])
    table = pd.DataFrame({"params": results["params"], "mean": scores.mean(axis=1), "std": scores.std(axis=1)})
    if "iter" in results:  # A halving search's earlier rounds had less to work with.
        table = table[results["iter"] == results["iter"].max()].copy()
    table["tied"] = search.n_splits_ > 1 and tied_with_best(scores[table.index])
    table["rank"] = table["mean"].rank(ascending=False, method="min").astype("Int64")
    has_chosen = search.refit or name == "score"  # Otherwise any `best_index_` is left from an earlier fit.
    table["chosen"] = table.index == (search.best_index_ if has_chosen else -1)
    return table.sort_values(["chosen", "mean"], ascending=False, kind="stable")


def _score_label(search: BaseEstimator, name: str) -> str:
    if name == "score" and isinstance(search.scoring, str):
        return search.scoring
    return name


def _setting(params: Params) -> str:
    return ", ".join(f"{name}={_value_text(value)}" for name, value in params.items()) or "the defaults"


def _value_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    return str(value)


def _findings(search: BaseEstimator, candidates: pd.DataFrame, label: str, repeat: str) -> list[str]:
    means = candidates["mean"]
    findings = []
    if means.count() > 1:
        findings.append(f"The mean {label} runs from {means.min():z.3f} to {means.max():z.3f}; greater is better.")
        findings.append(_tie_finding(int(candidates["tied"].sum()) - 1, search.n_splits_, repeat))
    if callable(search.refit):
        findings.append("The function given as refit made the choice, which need not have the best score.")
    elif not candidates["chosen"].any():
        findings.append(f"With several scores and no refit, the search chose none. This page ranks by {label}.")
    if "iter" in search.cv_results_:
        findings.append("Only the candidates of the last round are shown.")
    elif edges := _edges(candidates["params"].tolist()):
        findings.append(f"It has {content.enumeration(edges)} that was tried, so a wider search may do better.")
    if n_failed := means.isna().sum():
        findings.append(f"{count(n_failed, 'candidate')} failed.")
    return findings


def _tie_finding(n_tied: int, n_splits: int, repeat: str) -> str:
    if n_splits == 1:
        return f"With one {repeat}, nothing can be said of whether the differences are chance."
    if n_tied == 0:
        return f"The best beats every other candidate by more than the spread over {repeat}s explains."
    return f"The {repeat}s cannot tell {count(n_tied, 'other candidate')} from the best."


def _edges(settings: list[Params]) -> list[str]:
    """Name the numeric parameters of which the first setting has the most extreme of several values."""
    edges = []
    for name, best in settings[0].items():
        values = [params[name] for params in settings if name in params]
        if not all(isinstance(value, Real) for value in values) or len(set(values)) < 3:
            continue
        if best == max(values):
            edges.append(f"the largest {name}")
        elif best == min(values) and best != 0:
            edges.append(f"the smallest {name}")
    return edges


def _map_of(search: BaseEstimator, candidates: pd.DataFrame, options: MapOptions) -> tuple[Map | None, int]:
    """Give the map, and how many of the first candidates have a layout on it."""
    colorings = []
    if isinstance(search, UMAPSearch):
        layouts = _umap_layouts(search, candidates)
    elif not search.refit:
        layouts = []
    else:
        winner = last_step(search.best_estimator_)
        name = _setting(search.best_params_)
        layouts = []
        if isinstance(winner, ConsensusUMAPClusterer):
            layouts.append(Layout(name, winner.picture()))
            colorings.append(by_code("Cluster", winner.labels_, layouts[0].embedding))
        elif isinstance(getattr(winner, "embedding_", None), np.ndarray):
            layouts.append(Layout(name, winner.embedding_, geometry_of(winner)))
    if not layouts:
        refuse_hover(options, "this search keeps no embedding")
        return None, 0
    rows = Rows(len(layouts[0].embedding), options)
    return make_map(rows, layouts, colorings), min(len(layouts), rows.most_layouts)


def _umap_layouts(search: UMAPSearch, candidates: pd.DataFrame) -> list[Layout]:
    layouts = []
    for place, params in candidates["params"].items():
        embedding = search.embeddings_[place]
        if embedding is None:  # Failures come last.
            break
        geometry = geometry_named(params.get("output_metric", FAST_DEFAULTS["output_metric"]))
        layouts.append(Layout(_setting(params), embedding, geometry))
    return layouts


def _candidate_table(
    search: BaseEstimator, candidates: pd.DataFrame, name: str, repeat: str, n_layouts: int
) -> Table:
    columns = [Column("Rank", content.number_cells(candidates["rank"]))]
    for parameter in dict.fromkeys(name for params in candidates["params"] for name in params):
        values = [params.get(parameter, "default") for params in candidates["params"]]
        columns.append(Column(parameter, [_value_cell(value) for value in values]))
    meaning = f"The mean over {repeat}s. The band is one standard deviation either way."
    columns.append(Column(_score_label(search, name), _score_cells(candidates), meaning))
    if search.n_splits_ > 1:
        columns.append(Column("SD", content.number_cells(candidates["std"]), f"The spread over {repeat}s."))
    for column, means in search.cv_results_.items():
        if column.startswith("mean_test_") and column != f"mean_test_{name}":
            columns.append(
                Column(column.removeprefix("mean_test_"), content.number_cells(means[candidates.index]))
            )
    columns.append(Column("Standing", [_standing(row) for _, row in candidates.iterrows()]))
    if n_layouts < 2:
        return Table("Candidates", columns)
    links = [Link(layout=place) if place < n_layouts else Link() for place in range(len(candidates))]
    return Table("Candidates", columns, "Click a candidate to see the layout of its median seed.", links)


def _value_cell(value: object) -> Cell:
    return Cell(_value_text(value), float(value) if isinstance(value, Real) else None)


def _score_cells(candidates: pd.DataFrame) -> list[Cell]:
    means = candidates["mean"]
    marks = pd.concat([means - candidates["std"], means + candidates["std"], means], axis=1).to_numpy()
    finite = marks[np.isfinite(marks)]
    cells = content.number_cells(means)
    if len(np.unique(finite)) < 2:
        return cells
    marks = (marks - finite.min()) / np.ptp(finite)
    return [
        cell._replace(bar=Bar(*row)) if np.isfinite(row).all() else cell
        for cell, row in zip(cells, marks, strict=True)
    ]


def _standing(candidate: pd.Series) -> Cell:
    if np.isnan(candidate["mean"]):
        return Cell("failed", tone="bad")
    if candidate["rank"] == 1:
        return Cell("best", tone="good")
    if candidate["chosen"]:
        return Cell("chosen", tone="good")
    if candidate["tied"]:
        return Cell("tied", tone="plain")
    return Cell()
