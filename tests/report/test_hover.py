"""`hover` as users have it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skdreval import assess_embedding, report
from skdreval._report import maps
from skdreval._report.hover import as_texts, read_hover
from tests.report.pages import Document, drawing_of, hover_of

WORDS = ["b", None, "a"]


def texts_of(hover):
    return {name: as_texts(column) for name, column in read_hover(hover, 3, None)}


@pytest.mark.parametrize(
    "column",
    [
        WORDS,
        tuple(WORDS),
        np.array(WORDS),
        np.ma.masked_equal(["b", "?", "a"], "?"),
        pd.Series(WORDS, index=[9, 4, 7]),
        pd.Series(WORDS, dtype="string"),
        pd.Index(WORDS),
        pd.Categorical(WORDS),
        pl.Series(WORDS),
        pl.Series(WORDS, dtype=pl.Categorical),
    ],
    ids=lambda column: type(column).__name__,
)
def test_any_kind_of_column(column):
    assert texts_of(column) == {"hover": ["b", "", "a"]}


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame])
def test_any_kind_of_table(kind):
    table = kind({"word": WORDS, "count": [1, None, 3], "dose": [0.5, 1 / 3, None]})
    assert texts_of(table) == {"word": ["b", "", "a"], "count": ["1", "", "3"], "dose": ["0.5", "0.333333", ""]}


@pytest.mark.parametrize(
    ("column", "texts"),
    [
        ([2**62 + 1, None, 3], [str(2**62 + 1), "", "3"]),
        (pl.Series([2**62 + 1, None, 3]), [str(2**62 + 1), "", "3"]),
        (np.array([0.1, np.inf, np.nan], np.float32), ["0.1", "inf", ""]),
        (np.array([True, False, True]), ["True", "False", "True"]),
        (np.array([b"ab", b"c", "é".encode()]), ["ab", "c", "é"]),
        ([["x", "y"], [], None], ["['x', 'y']", "[]", ""]),
        (range(3), ["0", "1", "2"]),
    ],
)
def test_values_are_written_as_they_are(column, texts):
    assert texts_of(column) == {"hover": texts}


def test_a_matrix_gives_numbered_columns():
    assert texts_of(np.arange(6).reshape(3, 2)) == {"column 0": ["0", "2", "4"], "column 1": ["1", "3", "5"]}


@pytest.mark.parametrize(
    ("hover", "error", "message"),
    [
        (["a", "b"], ValueError, "each of 3 rows, but 'hover' has 2"),
        ("abc", TypeError, "got str"),
        ({"a", "b", "c"}, TypeError, "got set"),
        (np.zeros((3, 21)), ValueError, "21 columns"),
        (pl.LazyFrame({"word": WORDS}), TypeError, "collect"),
        ({"a": pd.Series(WORDS), "b": pd.Series(WORDS, [2, 1, 0])}, ValueError, "row index"),
    ],
)
def test_bad_hover_is_refused(hover, error, message):
    with pytest.raises(error, match=message):
        texts_of(hover)


def test_the_index_is_shown_and_must_be_that_of_the_data(data):
    frame = pd.DataFrame(data[0][:40], index=[f"cell-{row}" for row in range(40)])
    result = assess_embedding(frame, frame.iloc[:, :2])
    assert hover_of(report(result))["index"].tolist() == frame.index.tolist()
    with pytest.raises(ValueError, match="row index of hover"):
        report(result, hover=frame[0][::-1])


def test_classes_and_amounts_colour_the_map_but_free_text_does_not(model, data):
    X, y = data
    hover = {
        "blob": y,
        "amount": X[:, 0],
        "name": [f"row {row}" for row in range(len(y))],
        "none": [None] * len(y),
    }
    colorings = {coloring["name"]: coloring for coloring in drawing_of(report(model, hover=hover))["colorings"]}
    assert list(colorings) == ["Cluster", "Confidence", "blob", "amount"]
    assert colorings["blob"]["sizes"][:4] == [130, 90, 80, 60]
    positions = drawing_of(report(model))["positions"]
    shades = np.array(colorings["amount"]["codes"])[np.argsort(X[positions, 0])]
    assert (np.diff(shades) >= 0).all()
    assert (shades[0], shades[-1]) == (1, len(colorings["amount"]["colors"]) - 1)


def test_awkward_columns_colour_the_map(model, data):
    y = data[1]
    amounts = [None, np.inf, *data[0][2:, 0].tolist()]
    hover = {
        "day": pd.to_datetime(y, unit="D"),
        "mixed": np.array([1, "a", None, 2.5], object)[y],
        "flag": pd.array([True, False, None, True], "boolean")[y],
        "pair": pd.MultiIndex.from_arrays([y, y]),
        "amount": pl.Series(amounts),
    }
    colorings = drawing_of(report(model, hover=hover))["colorings"][-5:]
    assert [coloring["name"] for coloring in colorings] == list(hover)
    sizes = [sorted(filter(None, coloring["sizes"])) for coloring in colorings[:4]]
    assert sizes == [[60, 80, 90, 130], [60, 80, 90, 130], [80, 90, 190], [60, 80, 90, 130]]
    assert colorings[-1]["sizes"][0] == 2


def test_text_that_does_not_fit_is_cut_and_the_page_says_so(model, monkeypatch):
    monkeypatch.setattr(maps, "DEFAULT_MAX_POINTS", 1)  # So that the room is that for the page's own rows.
    rng = np.random.default_rng(0)
    hover = {f"text {place}": [rng.bytes(200).hex() for _ in model.labels_] for place in range(8)}

    page = report(model, hover=hover["text 0"])
    assert "cut at 75 characters" in Document(page.html).text
    assert hover_of(page)["hover"].tolist() == [f"{text[:74]}…" for text in hover["text 0"]]

    page = report(model, hover=hover)
    kept = hover_of(page).columns.tolist()
    assert kept == list(hover)[: len(kept)]
    assert f"no room for: {', '.join(list(hover)[len(kept) :])}." in Document(page.html).text
