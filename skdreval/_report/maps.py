"""The map of a page: layouts, colourings and hover text for the rows that it draws."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from skdreval._geometry import FLAT, Geometry
from skdreval._report.colorings import Coloring, by_column
from skdreval._report.hover import Field, as_phrases, as_texts, common_index, read_hover, row_names, shortened
from skdreval._report.packing import pack_json
from skdreval._report.sample import sample_rows
from skdreval._validation.data import UserData, as_numbers, dense, is_pandas
from skdreval.plot._projections import project

DEFAULT_MAX_POINTS = 100_000
_LAYOUT_POINTS_PER_POINT = 6  # With the next, this keeps the default's page under 20 MB.
_HOVER_BYTES_PER_POINT = 70
_TEXT_LENGTHS = (300, 150, 75, 40, 20)
_TRIAL_ROWS = 3000
_TRIAL_MARGIN = 0.95
_NAME_LENGTH = 120  # Of a class, or of a row in a table.
_GRID_STEPS = 100_000  # Coordinates travel as whole numbers; this many span the bulk of the points.
_PLAIN_COLOR = "#3b6ea8"


class MapOptions(NamedTuple):
    """What the user gave to `report`."""

    hover: UserData
    embedding: UserData
    max_points: int


class Layout(NamedTuple):
    name: str
    embedding: np.ndarray
    geometry: Geometry = FLAT

    def on_page(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """Give two coordinates for each row, NaN where it has no place, and the outlines of a curved space."""
        points = np.full((len(self.embedding), 2), np.nan)
        placed = np.isfinite(self.embedding).all(axis=1)
        picture = project(self.embedding[placed], self.geometry.projection(), in_3d=False)
        points[placed] = picture.points
        return points, picture.lines


class Map(NamedTuple):
    """`drawing` and each column of `hover` are packed for the page's script."""

    drawing: str
    hover: list[str]
    notes: list[str]


class Rows:
    """The rows of the data, with what the user said about them."""

    def __init__(self, n_rows: int, options: MapOptions, index: pd.Index | None = None) -> None:
        self.n = n_rows
        self.options = options
        if is_pandas(options.embedding):
            index = common_index(index, options.embedding.index, "embedding")
        self.fields = read_hover(options.hover, n_rows, index)
        self.names = row_names(options.hover, index)

    @property
    def texts(self) -> list[Field]:
        """The rows' names, if they have any, and the user's columns."""
        if self.names is None:
            return self.fields
        return [("index", self.names), *self.fields]

    @property
    def most_layouts(self) -> int:
        """How many layouts of these rows a page has room for."""
        room = _LAYOUT_POINTS_PER_POINT * max(self.options.max_points, DEFAULT_MAX_POINTS)
        return room // min(self.n, self.options.max_points)

    def given_layout(self) -> Layout:
        embedding = dense(as_numbers(self.options.embedding, "embedding"))
        if embedding.shape != (self.n, 2):
            raise ValueError(f"embedding must have the shape {(self.n, 2)}; got {embedding.shape}.")
        if not np.isfinite(embedding).all(axis=1).any():
            raise ValueError("Every row of embedding has NaN or infinite values, so there is nothing to draw.")
        return Layout("The given embedding", embedding)

    def describe(self, positions: Sequence[int]) -> list[str]:
        """Give each of these rows' name and hover text, on one line."""
        texts = [as_phrases(name, column.iloc[list(positions)]) for name, column in self.texts]
        lines = [" \N{MIDDLE DOT} ".join(filter(None, parts)) for parts in zip(*texts, strict=True)]
        return [shortened(line, _NAME_LENGTH) for line in lines] or [""] * len(positions)


def refuse_hover(options: MapOptions, reason: str) -> None:
    if options.hover is not None:
        raise ValueError(f"hover needs a map, and there is none, since {reason}.")


def make_map(
    rows: Rows,
    layouts: list[Layout],
    colorings: Sequence[Coloring] = (),
    *,
    facts: Sequence[Field] = (),
    needed: Sequence[int] = (),
    first_coloring: int = 0,
    notes: Sequence[str] = (),
) -> Map:
    """Join a result's own `colorings` and `facts` to the user's. A sample keeps the `needed` rows."""
    notes = list(notes)
    if len(layouts) > rows.most_layouts:
        notes.append(f"The page has room for the first {rows.most_layouts} of the {len(layouts):,} layouts.")
        layouts = layouts[: rows.most_layouts]
    pictures = [layout.on_page() for layout in layouts]
    from_hover = [by_column(name, column, pictures[0][0]) for name, column in rows.fields]
    all_colorings = [*colorings, *(coloring for coloring in from_hover if coloring is not None)]
    groupings = [coloring.codes for coloring in all_colorings if coloring.names is not None]
    shown = sample_rows(rows.n, rows.options.max_points, groupings, needed)
    if not colorings:
        all_colorings.append(Coloring("Nothing", np.zeros(rows.n, int), [_PLAIN_COLOR]))

    drawing = {
        "positions": shown.tolist(),
        "layouts": [
            _layout_data(layout, points, lines, shown)
            for layout, (points, lines) in zip(layouts, pictures, strict=True)
        ],
        "colorings": [_coloring_data(coloring, shown) for coloring in all_colorings],
        "firstColoring": first_coloring,
        "facts": [_field_data(name, as_texts(column.iloc[shown])) for name, column in facts],
    }
    hover, hover_notes = _pack_hover(rows, shown)
    if len(shown) < rows.n:
        notes.insert(0, _sample_note(len(shown), rows.n, bool(groupings)))
    return Map(pack_json(drawing), hover, notes + hover_notes)


def _sample_note(n_shown: int, n_rows: int, has_groups: bool) -> str:
    note = f"The map shows a sample of {n_shown:,} of the {n_rows:,} rows."
    if has_groups:
        note += " Small groups get more than their share of it, so that they stay visible."
    return f"{note} All counts are of all rows."


def _layout_data(layout: Layout, points: np.ndarray, lines: list[np.ndarray], shown: np.ndarray) -> dict:
    low, centre, high = np.nanquantile(points, [0.05, 0.5, 0.95], axis=0)
    span = (high - low).max() or np.nanmax(np.abs(points - centre)) or 1

    def on_grid(places: np.ndarray) -> dict[str, list]:
        steps = np.rint((places - centre) / span * _GRID_STEPS)
        x, y = ([None if step != step else int(step) for step in axis] for axis in steps.T.tolist())
        return {"x": x, "y": y}

    data = {"name": layout.name, "note": _layout_note(layout, points), "lines": [on_grid(line) for line in lines]}
    return data | on_grid(points[shown])


def _layout_note(layout: Layout, points: np.ndarray) -> str:
    notes = []
    n_components = layout.embedding.shape[1]
    if n_components > 2:
        notes.append(f"These are the first 2 of {n_components} dimensions.")
    if n_components == 1:
        notes.append("The embedding has one dimension, so the heights are random.")
    if layout.geometry.curved:
        notes.append(f"The space is curved ({layout.geometry.name}), and this is a projection of it.")
    if n_unplaced := np.isnan(points[:, 0]).sum():
        notes.append(f"Rows that have no place in it, and are not drawn: {n_unplaced:,}.")
    return " ".join(notes)


def _coloring_data(coloring: Coloring, shown: np.ndarray) -> dict:
    return {
        "name": coloring.name,
        "level": coloring.level,
        "codes": coloring.codes[shown].tolist(),
        "colors": coloring.colors,
        "names": coloring.names and [shortened(name, _NAME_LENGTH) for name in coloring.names],
        "nNamed": coloring.n_named,
        "sizes": np.bincount(coloring.codes, minlength=len(coloring.colors)).tolist(),
        "ends": coloring.ends,
        "marksFaults": coloring.marks_faults,
    }


def _field_data(name: str, texts: list[str]) -> dict:
    return {"name": name, "texts": texts}


def _pack_hover(rows: Rows, shown: np.ndarray) -> tuple[list[str], list[str]]:
    """Shorten the texts, and then leave out the last columns, until they fit. Give notes that say so."""
    columns = [(name, as_texts(column.iloc[shown])) for name, column in rows.texts]
    room = _HOVER_BYTES_PER_POINT * max(len(shown), DEFAULT_MAX_POINTS)
    length = _length_that_fits(columns, room / len(shown))
    packed = []
    for name, texts in columns:
        column = _pack_column(name, texts, length)
        room -= len(column)
        if room < 0:
            break
        packed.append(column)
    notes = []
    if any(len(text) > length for _, texts in columns for text in texts):
        notes.append(f"Hover text is cut at {length} characters.")
    if left_out := [name for name, _ in columns[len(packed) :]]:
        notes.append(f"The hover text has no room for: {', '.join(left_out)}.")
    return packed, notes


def _length_that_fits(columns: list[tuple[str, list[str]]], bytes_per_point: float) -> int:
    """Judge by the first rows, which are in random order, as compressing them all is slow."""
    trials = [(name, texts[:_TRIAL_ROWS]) for name, texts in columns]
    for length in _TEXT_LENGTHS:
        cost = sum(len(_pack_column(name, texts, length)) / len(texts) for name, texts in trials)
        if cost <= _TRIAL_MARGIN * bytes_per_point:
            break
    return length


def _pack_column(name: str, texts: list[str], length: int) -> str:
    return pack_json(_field_data(name, [shortened(text, length) for text in texts]))
