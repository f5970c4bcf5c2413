"""The page of `assess_embedding`."""

import numpy as np
import pandas as pd

from skdreval._assessment.embedding import EmbeddingAssessment, describe_classes
from skdreval._geometry import GEOMETRIES
from skdreval._report import content
from skdreval._report.colorings import Coloring, by_class, by_value
from skdreval._report.content import Cell, Column, Example, Link, Page, Table, percent
from skdreval._report.hover import counts_rows
from skdreval._report.maps import Layout, MapOptions, Rows, make_map
from skdreval._validation.messages import count

_N_WORST = 20
_FAULTS = ["in place", "false neighbours", "torn", "both faults"]
_FAULT_COLORS = ["#c3cad3", "#d55e00", "#0072b2", "#7a1f8f"]
_LABEL_COLORING = 2  # After the faults and their degree.
_FINDING_COLUMNS = ["judged", "torn_apart", "n_pieces", "overlaid", "overlaid_with"]
_MOST_FOR_TONE = {"good": 0.05, "warning": 0.5, "bad": 1}


def embedding_assessment_page(result: EmbeddingAssessment, options: MapOptions) -> Page:
    table = result.rows
    rows = Rows(len(table), options, None if counts_rows(table.index) else table.index)
    layout = Layout("Picture", result.embedding, GEOMETRIES[result.output_metric])
    faults = table["false_neighbors"].to_numpy() + 2 * table["torn"].to_numpy()
    remoteness = table["remoteness"].to_numpy()
    worst = np.argsort(-remoteness, kind="stable")[: min(_N_WORST, np.count_nonzero(faults))]

    colorings = [
        Coloring("Fault", faults, _FAULT_COLORS, _FAULTS, marks_faults=True),
        by_value("Remoteness", remoteness, (0, 0.2)),
    ]
    facts = [("Fault", pd.Series(np.array(_FAULTS)[faults])), ("Remoteness", pd.Series(remoteness.round(2)))]
    tables = [_measure_table(result.measures)]
    if len(worst):
        tables.append(_worst_table(table, worst, faults, rows))
    findings = _findings(result, faults)
    if result.classes is not None:
        colorings.append(by_class("Label", table["label"], layout.on_page()[0]))
        facts.insert(0, ("Label", table["label"]))
        tables.append(_class_table(result.classes, colorings[_LABEL_COLORING]))
        findings += describe_classes(result.classes)

    share, pca, chance = result.measures.loc["misplaced_share", ["value", "pca", "chance"]]
    figures = {
        "rows": f"{rows.n:,}",
        "misplaced here": percent(share),
        "misplaced by PCA": percent(pca),
        "misplaced by chance": percent(chance),
    }
    tone = next(tone for tone, most in _MOST_FOR_TONE.items() if share <= most)
    map_ = make_map(rows, [layout], colorings, facts=facts, needed=worst.tolist())
    settings = {"output_metric": content.Setting(result.output_metric)}
    headline = _headline(share, tone)
    return Page(
        "Can this picture be trusted?", headline, tone, findings, figures, map_, tables, settings, n_beside=2
    )


def _headline(share: float, tone: str) -> str:
    if share == 0:
        return "This picture misplaces none of the rows"
    if tone == "bad":
        return f"Do not trust the neighbours in this picture: it misplaces {percent(share)} of the rows"
    return f"This picture misplaces {percent(share)} of the rows"


def _findings(result: EmbeddingAssessment, faults: np.ndarray) -> list[str]:
    _, n_false, n_torn, n_both = np.bincount(faults, minlength=len(_FAULTS))
    if not faults.any():
        return [result.rule]
    kinds = (
        f"It draws {count(n_false + n_both, 'row')} among false neighbours, and tears "
        f"{count(n_torn + n_both, 'row')} from real ones."
    )
    if n_both:
        kinds += f" That counts {n_both:,} twice, for both faults."
    return [kinds, result.rule]


def _measure_table(measures: pd.DataFrame) -> Table:
    columns = [
        Column("Measure", content.text_cells(measures.index)),
        Column("Best", content.text_cells(measures["best"]), "Whether high or low values are good."),
        Column("This picture", content.number_cells(measures["value"])),
        Column("PCA", content.number_cells(measures["pca"]), "PCA with as many components as the picture."),
        Column("Chance", content.number_cells(measures["chance"]), "The same points, with the rows shuffled."),
    ]
    if (measures["standard_error"] > 0).any():
        meaning = "Of this picture's value, which comes from a sample."
        columns.insert(3, Column("Standard error", content.number_cells(measures["standard_error"]), meaning))
    return Table("Measures", columns)


def _worst_table(table: pd.DataFrame, worst: np.ndarray, faults: np.ndarray, rows: Rows) -> Table:
    examples = map(Example, worst.tolist(), rows.describe(worst.tolist()))
    kinds = faults[worst]
    meaning = (
        "The share of the rows that lie nearer than its neighbours from the other space. Over 0.1 is a fault."
    )
    columns = [
        Column("Row", [Cell(examples=(example,)) for example in examples]),
        Column("Fault", [Cell(_FAULTS[kind], color=_FAULT_COLORS[kind]) for kind in kinds]),
        Column("Remoteness", content.share_cells(table["remoteness"].iloc[worst]), meaning),
    ]
    if "label" in table:
        columns.insert(1, Column("Label", content.text_cells(table["label"].iloc[worst])))
    return Table("The worst rows", columns, "Click a row's number to find it on the map.")


def _class_table(classes: pd.DataFrame, coloring: Coloring) -> Table:
    order = np.argsort(-classes["misplaced_share"].to_numpy(), kind="stable")
    classes = classes.iloc[order]
    mixing_meaning = "The share of its rows' neighbours that are of other classes."
    columns = [
        Column("Class", content.name_cells(classes.index, [coloring.colors[code] for code in order])),
        Column("Rows", content.number_cells(classes["size"])),
        Column("Misplaced", content.share_cells(classes["misplaced_share"], ".1%")),
        Column("Mixing in the data", content.share_cells(classes["mixing_in_data"]), mixing_meaning),
        Column("Mixing in the picture", content.share_cells(classes["mixing_in_embedding"])),
        Column("Distortion", [_class_finding(*row) for row in classes[_FINDING_COLUMNS].itertuples(index=False)]),
    ]
    links = [Link(coloring=_LABEL_COLORING, code=code) for code in order.tolist()]
    return Table("Classes", columns, "The most misplaced come first. Click one to find it on the map.", links)


def _class_finding(judged: bool, torn_apart: bool, n_pieces: int, overlaid: bool, other: object) -> Cell:
    if not judged:
        return Cell("not judged", tone="plain")
    faults = []
    if torn_apart:
        faults.append(f"torn into {n_pieces} pieces")
    if overlaid:
        faults.append(f"laid on {content.as_text(other)}")
    if faults:
        return Cell(", and ".join(faults), tone="warning")
    return Cell("none")
