"""The page of `assess_clusters`."""

import pandas as pd

from skdreval._assessment.clusters import ClusterAssessment
from skdreval._evidence.borders import GAP, NO_GAP
from skdreval._report import content, verdicts
from skdreval._report.colorings import Coloring, by_class
from skdreval._report.content import Column, Link, Page, Table
from skdreval._report.maps import MapOptions, Rows, make_map, refuse_hover
from skdreval._validation.data import is_pandas
from skdreval._validation.messages import count
from skdreval.plot._classes import as_column


def cluster_assessment_page(result: ClusterAssessment, options: MapOptions) -> Page:
    clusters = result.clusters
    pairs = result.pairs
    n_rows = len(result.merged_labels)
    map_ = None
    coloring = None
    if options.embedding is not None:
        rows = Rows(n_rows, options, result.labels.index if is_pandas(result.labels) else None)
        layout = rows.given_layout()
        labels = {"Cluster": result.labels, "After joining": result.merged_labels}
        colorings = [by_class(name, column, layout.embedding) for name, column in labels.items()]
        facts = [(name, as_column(column)) for name, column in labels.items()]
        map_ = make_map(rows, [layout], colorings, facts=facts)
        coloring = colorings[0]
    else:
        refuse_hover(options, "no picture of the rows was passed as embedding")

    n_merged = clusters["merged_into"].nunique()
    headline, tone = verdicts.headline(clusters["verdict"])
    findings = verdicts.findings(clusters["verdict"])
    if n_merged < len(clusters):
        findings.append(f"Joining those that have no gap between them leaves {count(n_merged, 'cluster')}.")
    figures = {
        "rows": f"{n_rows:,}",
        "pairs of neighbours": f"{len(pairs):,}",
        "pairs with a gap": f"{(pairs['verdict'] == GAP).sum():,}",
        "pairs with no gap": f"{(pairs['verdict'] == NO_GAP).sum():,}",
    }
    tables = [_cluster_table(clusters, coloring), _pair_table(pairs)]
    return Page("Are these clusters real?", headline, tone, findings, figures, map_, tables, settings={})


def _cluster_table(clusters: pd.DataFrame, coloring: Coloring | None) -> Table:
    names = content.text_cells(clusters.index)
    links = None
    introduction = ""
    if coloring is not None:
        names = content.name_cells(clusters.index, coloring.colors[: len(clusters)])
        links = [Link(coloring=0, code=code) for code in range(len(clusters))]
        introduction = "Click a cluster to find it on the map."
    joined_meaning = "Its name in merged_labels: that of the largest cluster to which it is joined."
    columns = [
        Column("Cluster", names),
        Column("Rows", content.number_cells(clusters["size"])),
        Column("Verdict", content.verdict_cells(clusters["verdict"]), verdicts.VERDICT_MEANING),
        Column("p-value", content.p_value_cells(clusters["p_value"]), verdicts.P_VALUE_MEANING),
        Column("Nearest", content.text_cells(clusters["nearest_cluster"]), verdicts.NEAREST_MEANING),
        Column("Joined as", content.text_cells(clusters["merged_into"]), joined_meaning),
    ]
    return Table("Clusters", columns, introduction, links)


def _pair_table(pairs: pd.DataFrame) -> Table:
    pairs = pairs.sort_values(["p_value", "depth"], ascending=[False, True], kind="stable")
    depth_meaning = "The share of the lower peak's density that the valley lacks: 0 is no valley, 1 an empty one."
    separation_meaning = "The distance between the two medians, in standard deviations."
    columns = [
        Column("First", content.text_cells(pairs["first"])),
        Column("Second", content.text_cells(pairs["second"])),
        Column("Verdict", content.verdict_cells(pairs["verdict"])),
        Column("p-value", content.p_value_cells(pairs["p_value"]), verdicts.P_VALUE_MEANING),
        Column("Depth of the valley", content.share_cells(pairs["depth"]), depth_meaning),
        Column("Separation", content.number_cells(pairs["separation"], ".1f"), separation_meaning),
        Column("Why undecided", content.text_cells(pairs["reason"])),
    ]
    return Table("Pairs of neighbours", columns, "Those that are least clearly apart come first.")
