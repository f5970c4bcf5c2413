"""Large data are sampled, and small groups stay."""

import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skdreval import report
from skdreval._report import maps
from skdreval._report.sample import sample_rows
from tests.report.pages import Document, drawing_of, hover_of


@given(st.lists(st.integers(1, 600), min_size=1, max_size=12), st.integers(15, 3000))
def test_a_sample_has_its_size_the_needed_rows_and_every_group(sizes, most):
    codes = np.repeat(np.arange(len(sizes)), sizes)
    needed = [0, len(codes) - 1]
    rows = sample_rows(len(codes), most, [codes], needed)
    assert len(set(rows)) == len(rows) == min(most, len(codes))
    assert set(needed) <= set(rows)
    assert set(codes[rows]) == set(codes)


def test_small_groups_stay_whole_and_large_ones_keep_their_proportions():
    codes = np.repeat(np.arange(4), [150_000, 50_000, 150, 4])
    counts = np.bincount(codes[sample_rows(len(codes), 20_000, [codes])])
    assert counts[2:].tolist() == [150, 4]
    assert 2.8 < counts[0] / counts[1] < 3.1


def test_a_sampled_page_says_so_and_counts_all_rows(model):
    n_rows = len(model.labels_)
    rare = np.where(np.arange(n_rows) < 2, "rare", "common")
    page = report(model, hover={"row": np.arange(n_rows), "kind": rare}, max_points=200)
    document = Document(page.html)
    assert "sample of 200 of the 360 rows" in document.text
    assert document.tables[0]["Rows"].astype(int).tolist() == model.clusters_["size"].tolist()
    hover = hover_of(page)
    assert hover["row"].astype(int).tolist() == hover.index.tolist()
    assert {0, 1, *model.clusters_["typical_rows"].sum()} <= set(hover.index)
    drawing = drawing_of(page)
    assert sum(drawing["colorings"][0]["sizes"]) == n_rows
    assert "sample" not in Document(report(model).html).text.replace("min_samples", "")


def test_layouts_beyond_the_room_are_left_out_and_not_linked(search, monkeypatch):
    monkeypatch.setattr(maps, "DEFAULT_MAX_POINTS", 1)
    monkeypatch.setattr(maps, "_LAYOUT_POINTS_PER_POINT", 2)
    page = report(search, max_points=100)
    document = Document(page.html)
    assert "room for the first 2 of the 3 layouts" in document.text
    assert len(drawing_of(page)["layouts"]) == 2
    assert [names["data-layout"] for _, names in document.tags if "data-layout" in names] == ["0", "1"]


@pytest.mark.slow
def test_the_fullest_page_stays_under_20_mb(search):
    """Many layouts, and 20 columns of 500 classes in random order, leave little to compress."""
    rng = np.random.default_rng(0)
    n_rows = 110_000
    search = copy.copy(search)
    search.cv_results_ = {name: [*values] * 3 for name, values in search.cv_results_.items()}
    search.embeddings_ = list(rng.uniform(size=(9, n_rows, 2)))
    words = np.array([rng.bytes(20).hex() for _ in range(500)], object)
    hover = {f"column {place}": rng.choice(words, n_rows) for place in range(20)}
    page = report(search, hover=hover)
    assert len(drawing_of(page)["layouts"]) == 6
    assert 12e6 < len(page.html.encode()) < 20e6
