"""The page of `compare_reducers`."""

import numpy as np
import pandas as pd

from skdreval._geometry import GEOMETRIES
from skdreval._report import content
from skdreval._report.content import Cell, Column, Link, Page, Setting, Table
from skdreval._report.maps import Layout, Map, MapOptions, Rows, make_map, refuse_hover
from skdreval._validation.messages import count
from skdreval.benchmark import ComparisonResult
from skdreval.metrics._catalog import MEASURES

_KIND = "Comparison of methods"
_BEST_VALUES = {"high": "High is good.", "low": "Low is good.", "zero": "Near zero is good."}


def comparison_page(result: ComparisonResult, options: MapOptions) -> Page:
    results = result.results
    fits = results.drop_duplicates(["dataset", "method", "n_components", "seed"])
    figures = {
        "methods": f"{results['method'].nunique():,}",
        "measures": f"{len(result.measures):,}",
        "fits": f"{len(fits):,}",
        "failed fits": f"{(fits['status'] != 'ok').sum():,}",
    }
    settings = {"metric": Setting(result.metric), "seeds": Setting(f"{results['seed'].nunique():,}")}
    for name, column in ("data sets", "dataset"), ("label columns", "labels"), ("sizes", "n_components"):
        if len(values := results[column].dropna().unique()):
            settings[name] = Setting(", ".join(map(content.as_text, values)))
    summary = result.summary()
    if not (results["status"] == "ok").any():
        failures = results.drop_duplicates("method")
        columns = [
            Column(name.title(), content.text_cells(failures[name])) for name in ("method", "status", "reason")
        ]
        return Page(
            _KIND, "No method worked", "bad", result._notes(), figures, None, [Table("Methods", columns)], settings
        )

    scores = result.ranking()["score"]
    map_, links = _map_of(result, summary.index, options)
    leaders = summary.index[(summary["rank"] == 1).fillna(False)]
    headline = f"{content.enumeration(leaders)} {'ranks' if len(leaders) == 1 else 'rank'} first"
    headline += f" of {count(len(summary), 'method')}"
    findings = [*_findings(result, summary), *result._notes()]
    tables = [_ranking_table(summary, scores, links), _measure_table(summary, result.measures, links)]
    if results["seed"].nunique() > 1:
        spread = result.spread().reindex(summary.index)
        columns = [Column(name, content.number_cells(spread[name])) for name in spread]
        introduction = "Each measure's standard deviation. Smaller differences between methods may be chance."
        tables.append(Table("Spread over seeds", [_method_column(summary), *columns], introduction))
    return Page(_KIND, headline, "plain", findings, figures, map_, tables, settings)


def _winners(summary: pd.DataFrame, measure: str) -> pd.Series:
    scores = MEASURES[measure].as_score(summary[measure])
    return scores == scores.max()


def _findings(result: ComparisonResult, summary: pd.DataFrame) -> list[str]:
    leader = summary.index[0]
    lost = [name for name in result.measures if summary[name].count() and not _winners(summary, name)[leader]]
    if lost:
        rivals = [f"{name} ({_winners(summary, name).idxmax()})" for name in lost]
        findings = [f"Another method has a better mean than {leader} in {content.enumeration(rivals)}."]
    else:
        findings = [f"No method has a better mean than {leader} in any measure."]
    findings.append("The ranking weighs all measures alike. If one of them is your purpose, choose by that one.")
    if result.results["seed"].nunique() == 1:
        findings.append("There was one seed, so small differences may be chance.")
    return findings


def _map_of(
    result: ComparisonResult, methods: pd.Index, options: MapOptions
) -> tuple[Map | None, list[Link] | None]:
    """Show each method's first seed on the first data set, at the size that suits a page best."""
    if not result.embeddings:
        refuse_hover(options, "this comparison keeps no embedding")
        return None, None
    data_sets = list(dict.fromkeys(name for name, *_ in result.embeddings))
    notes = []
    if len(data_sets) > 1:
        if options.hover is not None:
            raise ValueError(
                "hover describes the rows of one data set, and this comparison has several. Pass "
                f"result.select(dataset={data_sets[0]!r}), or another."
            )
        notes.append(f"The map is of the data set {data_sets[0]}.")
    chosen: dict[str, np.ndarray] = {}
    for name in sorted(result.embeddings, key=lambda name: (name[2] < 2, name[2], name[3])):
        data_set, method, *_ = name
        if data_set == data_sets[0]:
            chosen.setdefault(method, result.embeddings[name])
    layouts = [
        Layout(method, chosen[method], GEOMETRIES[result.output_metrics[method]])
        for method in methods
        if method in chosen
    ]
    rows = Rows(len(layouts[0].embedding), options)
    places = {layout.name: place for place, layout in enumerate(layouts[: rows.most_layouts])}
    return make_map(rows, layouts, notes=notes), [Link(layout=places.get(method)) for method in methods]


def _method_column(summary: pd.DataFrame) -> Column:
    return Column("Method", content.text_cells(summary.index))


def _ranking_table(summary: pd.DataFrame, scores: pd.Series, links: list[Link] | None) -> Table:
    meaning = "The mean of all measures, each scaled so that the worst method has 0 and the best has 1."
    columns = [
        Column("Rank", content.number_cells(summary["rank"])),
        _method_column(summary),
        Column("Score", content.share_cells(scores), meaning),
        Column("Seconds", content.number_cells(summary["seconds"], ",.3f"), "The median time of a fit."),
        Column("Memory (MB)", content.number_cells(summary["peak_mb"], ",.0f"), "The most that a fit took."),
    ]
    if summary["n_failed"].any():
        columns.append(Column("Failed fits", content.number_cells(summary["n_failed"])))
    return Table("Ranking", columns, "Click a method to see its picture." if links else "", links)


def _measure_table(summary: pd.DataFrame, measures: list[str], links: list[Link] | None) -> Table:
    columns = [_method_column(summary)]
    for name in measures:
        cells: list[Cell] = content.number_cells(summary[name])
        for place in np.flatnonzero(_winners(summary, name)):
            cells[place] = cells[place]._replace(tone="good")
        columns.append(Column(name, cells, _BEST_VALUES[MEASURES[name].best]))
    return Table("Measures", columns, "These are means over the fits that worked. The best is marked.", links)
