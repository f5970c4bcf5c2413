"""What a page says. All text here is plain; the template escapes it."""

import inspect
from collections.abc import Iterable
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skdreval._evidence.borders import GAP, NO_GAP
from skdreval._report.maps import Map

MOST_TABLE_ROWS = 1000
_MOST_NAMED = 8
_BLANK = "\N{EN DASH}"
_VERDICT_TONES = {GAP: "good", NO_GAP: "warning"}


class Bar(NamedTuple):
    """A mark on a scale from 0 to 1, and a band from `start` to `end`."""

    start: float
    end: float
    mark: float | None = None


class Example(NamedTuple):
    """A row of the data, which a click finds on the map."""

    position: int
    text: str


class Cell(NamedTuple):
    text: str = ""
    number: float | None = None  # What it is sorted by.
    tone: str = ""  # "good", "warning", "bad" or "plain" makes it a badge.
    color: str = ""
    bar: Bar | None = None
    examples: tuple[Example, ...] = ()


class Column(NamedTuple):
    name: str
    cells: list[Cell]
    meaning: str = ""

    @property
    def is_numeric(self) -> bool:
        return any(cell.number is not None for cell in self.cells)


class Link(NamedTuple):
    """What a click shows on the map: one layout, or one class of one colouring."""

    layout: int | None = None
    coloring: int | None = None
    code: int | None = None


class Table(NamedTuple):
    title: str
    columns: list[Column]
    introduction: str = ""
    links: list[Link] | None = None

    @property
    def n_rows(self) -> int:
        return len(self.columns[0].cells)


class TreeNode(NamedTuple):
    across: float  # From 0 to 1.
    level: int
    radius: float
    name: str  # Empty where there is no room for it.
    description: str
    color: str
    verdict: str
    link: Link


class TreeEdge(NamedTuple):
    parent: TreeNode
    child: TreeNode
    width: float


class Tree(NamedTuple):
    level_names: list[str]
    chosen: int
    nodes: list[TreeNode]
    edges: list[TreeEdge]
    least_width: int  # In pixels.
    introduction: str


class Setting(NamedTuple):
    text: str
    is_default: bool = False


class Page(NamedTuple):
    """The first `n_beside` tables stand beside the map."""

    kind: str
    headline: str
    tone: str
    findings: list[str]
    figures: dict[str, str]
    map: Map | None
    tables: list[Table]
    settings: dict[str, Setting]
    tree: Tree | None = None
    n_beside: int = 1


def percent(share: float) -> str:
    """Write a share, never rounding it to none or all."""
    if np.isnan(share):
        return _BLANK
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{share:.1%}".replace(".0%", "%")


def enumeration(items: Iterable[object]) -> str:
    """Write "a, b and c", with only the first few of many."""
    names = [as_text(item) for item in items]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1:,} more"]
    if len(names) == 1:
        return names[0]
    return f"{', '.join(names[:-1])} and {names[-1]}"


def as_text(value: object) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.12g}"
    return str(value)


def text_cells(values: Iterable[object]) -> list[Cell]:
    return [Cell(_BLANK if _is_missing(value) else as_text(value)) for value in values]


def number_cells(values: Iterable[float | None], form: str = "z,.3f") -> list[Cell]:
    cells = []
    for value in values:
        if value is None or _is_missing(value):
            cells.append(Cell(_BLANK))
        elif isinstance(value, Integral):
            cells.append(Cell(f"{value:,}", float(value)))
        else:
            cells.append(Cell(format(value, form), float(value)))
    return cells


def share_cells(shares: Iterable[float], form: str = ".2f") -> list[Cell]:
    """Give numbers from 0 to 1, each with a bar."""
    cells = number_cells(shares, form)
    return [cell if cell.number is None else cell._replace(bar=Bar(0, cell.number)) for cell in cells]


def p_value_cells(values: Iterable[float]) -> list[Cell]:
    cells = number_cells(values)
    return [cell._replace(text="< 0.001") if cell.text == "0.000" else cell for cell in cells]


def verdict_cells(verdicts: Iterable[str]) -> list[Cell]:
    return [Cell(verdict, tone=_VERDICT_TONES.get(verdict, "plain")) for verdict in verdicts]


def name_cells(names: Iterable[object], colors: Iterable[str]) -> list[Cell]:
    return [Cell(as_text(name), color=color) for name, color in zip(names, colors, strict=True)]


def settings_of(estimator: BaseEstimator) -> dict[str, Setting]:
    """Give an estimator's parameters, with those that the user changed first."""
    parameters = inspect.signature(type(estimator)).parameters
    settings = {}
    for name, value in estimator.get_params(deep=False).items():
        settings[name] = Setting(repr(value), is_default=repr(value) == repr(parameters[name].default))
    return dict(sorted(settings.items(), key=lambda entry: entry[1].is_default))


def _is_missing(value: object) -> bool:
    return pd.isna(value) is True
