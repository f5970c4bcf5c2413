"""The page of a fitted consensus."""

import itertools

import numpy as np
import pandas as pd

from skdreval._clusterer import ConsensusUMAPClusterer
from skdreval._evidence.borders import NO_GAP
from skdreval._report import content, verdicts
from skdreval._report.colorings import Coloring, by_code, by_value
from skdreval._report.content import Cell, Column, Example, Link, Page, Table, percent
from skdreval._report.maps import Layout, MapOptions, Rows, make_map
from skdreval._report.tree import tree_of
from skdreval._validation.messages import count

# The manual of clusterboot, in Hennig's R package fpc, calls a cluster stable from this mean Jaccard index.
_LEAST_STABILITY = 0.75


def clusterer_page(model: ConsensusUMAPClusterer, options: MapOptions) -> Page:
    rows = Rows(len(model.labels_), options)
    if options.embedding is None:
        layout = Layout("Picture", model.picture())
    else:
        layout = rows.given_layout()
    clusters = model.clusters_
    chosen = int(model.levels_["chosen"].argmax())
    levels = _level_colorings(model, layout.embedding, chosen)
    confidence = np.where(model.labels_ >= 0, model.confidence_, np.nan)
    map_ = make_map(
        rows,
        [layout],
        [*levels, by_value("Confidence", confidence, ends=(1, 0))],
        facts=[("Confidence", pd.Series(confidence.round(2)))],
        needed=list(itertools.chain(*clusters["typical_rows"])),
        first_coloring=chosen,
    )
    headline, tone, findings = _verdict(model, clusters)
    figures = {
        "rows": f"{rows.n:,}",
        "noise": percent((model.labels_ < 0).mean()),
        "runs of UMAP" if model.reducer is None else "runs": f"{model.n_runs_:,}",
    }
    if clusters["stability"].count():
        figures["median stability"] = f"{clusters['stability'].median():.2f}"
    return Page(
        kind="Consensus clusters",
        headline=headline,
        tone=tone,
        findings=findings,
        figures=figures,
        map=map_,
        tables=[_cluster_table(clusters, rows, levels[chosen], chosen)],
        settings=content.settings_of(model),
        tree=tree_of(model, levels, chosen),
    )


def _level_colorings(model: ConsensusUMAPClusterer, points: np.ndarray, chosen: int) -> list[Coloring]:
    colorings = []
    for place, labels in enumerate(model.level_labels_):
        level = count(labels.max() + 1, "cluster")
        if place == chosen:
            level += " (chosen)"
        colorings.append(by_code("Cluster", labels, points)._replace(level=level))
    return colorings


def _verdict(model: ConsensusUMAPClusterer, clusters: pd.DataFrame) -> tuple[str, str, list[str]]:
    if len(clusters) == 0:
        return "No clusters: every row is noise", "warning", ["The data may be one cloud with no clusters."]
    if len(clusters) == 1:
        headline, tone, findings = _verdict_on_one(model, clusters["verdict"].iloc[0])
    else:
        headline, tone = verdicts.headline(clusters["verdict"])
        findings = [*verdicts.findings(clusters["verdict"]), _stability_finding(clusters["stability"])]
        if tone == "good" and not (clusters["stability"] >= _LEAST_STABILITY).all():
            tone = "warning"
    if n_noise := (model.labels_ < 0).sum():
        findings.append(f"No cluster holds {count(n_noise, 'row')}, which the map shows in grey as noise.")
    return headline, tone, findings


def _verdict_on_one(model: ConsensusUMAPClusterer, verdict: str) -> tuple[str, str, list[str]]:
    if model.n_clusters == 1:
        return "One cluster, as asked for", "plain", ["n_clusters=1 leaves nothing to judge."]
    if model.clusterer is not None:
        return "One cluster", "plain", ["The consensus of the clusterer's runs does not split the rows."]
    if verdict == NO_GAP:
        finding = "Any split of these rows, as at a finer level, would be a cut through a continuum."
        return "One cluster: no gap was found in the data", "plain", [finding]
    return "One cluster", "plain", ["No gap was found, but there are too few rows to rule one out."]


def _stability_finding(stability: pd.Series) -> str:
    if stability.isna().all():
        return "The runs are all alike, so nothing can be said of how the clusters bear a change of seed."
    shaky = stability[stability < _LEAST_STABILITY].sort_values().index
    if len(shaky) == 0:
        return f"Every cluster survives a change of seed: the lowest stability is {stability.min():.2f}."
    return f"Single runs disagree on {verdicts.named(shaky)}, whose stability is under {_LEAST_STABILITY}."


def _cluster_table(clusters: pd.DataFrame, rows: Rows, coloring: Coloring, chosen: int) -> Table:
    descriptions = iter(rows.describe(list(itertools.chain(*clusters["typical_rows"]))))
    typical = [
        Cell(examples=tuple(Example(position, next(descriptions)) for position in positions))
        for positions in clusters["typical_rows"]
    ]
    nearest = [None if other < 0 else other for other in clusters["nearest_cluster"]]
    stability_meaning = (
        "How well single runs find the cluster again, from 0 to 1: its mean Jaccard index with the most similar "
        "cluster of each run."
    )
    typical_meaning = "Rows near its centre of which the runs are sure. The number is the position, from 0."
    columns = [
        Column("Cluster", content.name_cells(clusters.index, coloring.colors[: len(clusters)])),
        Column("Rows", content.number_cells(clusters["size"])),
        Column("Stability", content.share_cells(clusters["stability"]), stability_meaning),
        Column("Verdict", content.verdict_cells(clusters["verdict"]), verdicts.VERDICT_MEANING),
        Column("Nearest", content.number_cells(nearest), verdicts.NEAREST_MEANING),
        Column("Typical rows", typical, typical_meaning),
    ]
    links = [Link(coloring=chosen, code=cluster) for cluster in clusters.index]
    introduction = "These are of the chosen level. Click a cluster, or a typical row, to find it on the map."
    return Table("Clusters", columns, introduction, links)
