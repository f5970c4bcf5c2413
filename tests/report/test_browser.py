"""Saved reports in Chromium. Every test also fails on a request to the network or an error in the console."""

import itertools

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.spatial.distance import cdist

from skdreval import assess_embedding, report
from tests.report.browser import LAPTOP, PATIENCE_MS, PHONE, Tab, chromium
from tests.report.large import large_assessment
from tests.report.pages import MARKUP, drawing_of

pytestmark = pytest.mark.browser
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def show(browser, tmp_path):
    tabs = []

    def open_tab(html, viewport=LAPTOP, **options):
        path = tmp_path / f"{len(tabs)}.html"
        path.write_text(html, encoding="utf-8")
        tabs.append(Tab(browser, path, viewport, **options))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.close()
        assert tab.requests == []
        assert tab.errors == []


@pytest.fixture(scope="module")
def hover(data):
    rows = range(len(data[1]))
    return {"name": [f"Cell-{row}." for row in rows], MARKUP[2]: np.resize(MARKUP, len(rows))}


@pytest.fixture(scope="module")
def clusters(model, hover):
    return report(model, hover=hover)


def rows_in_color(tab, page):
    return sorted(np.array(drawing_of(page)["positions"])[tab.plotted("bright.points")].tolist())


def width_of_view(tab):
    return tab.plotted("xaxis.range[1] - xaxis.range[0]")


@pytest.mark.parametrize("kind", ["model", "search", "comparison", "cluster_assessment", "embedding_assessment"])
def test_each_page_loads_and_fits_a_laptop_and_a_phone(kind, show, request, data):
    options = {"embedding": data[0][:, :2]} if kind == "cluster_assessment" else {}
    page = report(request.getfixturevalue(kind), title=MARKUP[0], **options)
    for viewport in LAPTOP, PHONE:
        tab = show(page.html, viewport)
        assert tab.page.title() == MARKUP[0]
        assert tab.page.locator("h1").text_content() == page.summary.splitlines()[0]
        assert tab.page.locator("#plot .point").count() == len(drawing_of(page)["positions"])
        assert tab.page.evaluate("document.documentElement.scrollWidth") == viewport["width"]


def test_hover_shows_the_row_under_the_pointer_with_its_text_as_typed(show, clusters, model, hover):
    tab = show(clusters.html)
    positions = drawing_of(clusters)["positions"]
    room = np.sort(cdist(model.picture(), model.picture()))[:, 1]
    for text in MARKUP:
        row = np.where(hover[MARKUP[2]] == text, room, 0).argmax()  # No other point covers this one.
        tab.point_at(positions.index(row))
        expect(tab.page.locator("#tooltip dd").first).to_have_text(str(row))
        shown = tab.tooltip()
        assert shown["Cluster"] == str(model.labels_[row])
        assert shown["name"] == hover["name"][row]
        assert shown[MARKUP[2]] == text
    tab.page.mouse.move(0, 0)
    expect(tab.page.locator("#tooltip")).to_be_hidden()


def test_a_column_colours_the_map_under_its_names_as_typed(show, clusters, hover):
    tab = show(clusters.html)
    tab.page.locator("#coloring").select_option(label=MARKUP[2])
    assert len(set(tab.plotted("bright.colors"))) == len(MARKUP)
    legend = tab.page.locator("#legend button")
    assert sorted(legend.all_text_contents()) == sorted(MARKUP)
    legend.get_by_text(MARKUP[0]).click()
    assert rows_in_color(tab, clusters) == np.flatnonzero(hover[MARKUP[2]] == MARKUP[0]).tolist()
    assert MARKUP[0] in tab.page.locator("#status").text_content()
    assert tab.page.locator("img, a[href], #map b").count() == 0


def test_each_level_colours_its_own_clusters_and_their_names_do_not_overlap(show, clusters, model):
    tab = show(clusters.html)
    positions = np.array(drawing_of(clusters)["positions"])
    for place, labels in enumerate(model.level_labels_):
        tab.page.locator("#level").select_option(index=place)
        points, colors = tab.plotted("[bright.points, bright.colors]")
        assert len(set(zip(labels[positions[points]], colors, strict=True))) == len(set(labels))
        assert len(set(colors)) >= min(len(set(labels)), 10)
    boxes = tab.page.locator("#names span:visible").evaluate_all(
        "tags => tags.map(t => t.getBoundingClientRect())"
    )
    assert len(boxes) >= 4
    for first, second in itertools.combinations(boxes, 2):
        assert abs(first["y"] - second["y"]) > 12 or first["right"] < second["x"] or second["right"] < first["x"]


def test_the_table_the_tree_and_the_map_are_linked(show, clusters, model):
    tab = show(clusters.html)
    table_row = tab.page.locator("tr[data-code='2']")
    table_row.locator("td").first.click()
    assert rows_in_color(tab, clusters) == np.flatnonzero(model.labels_ == 2).tolist()
    table_row.press("Enter")
    assert len(rows_in_color(tab, clusters)) == len(model.labels_)

    table_row.locator("[data-row]").first.click()
    assert tab.tooltip()["Row"] == str(model.clusters_["typical_rows"][2][0])

    row = model.clusters_["typical_rows"][1][0]
    across, down = tab.point_at(drawing_of(clusters)["positions"].index(row))
    expect(tab.page.locator("#tooltip dd").first).to_have_text(str(row))
    tab.page.mouse.move(across + 1, down, steps=3)  # A hand is still moving as it clicks.
    tab.page.mouse.click(across, down, delay=100)
    expect(tab.page.locator("tr.selected")).to_have_attribute("data-code", "1")

    finest = len(model.level_labels_) - 1
    tab.page.locator(f"#tree [data-coloring='{finest}'][data-code='0'] circle").click()
    assert rows_in_color(tab, clusters) == np.flatnonzero(model.level_labels_[finest] == 0).tolist()
    assert tab.page.locator("#level").input_value() == str(finest)


def test_find_and_reset(show, clusters):
    tab = show(clusters.html)
    tab.page.locator("#find").fill("cell-35")
    expect(tab.page.locator("#status")).to_have_text("Found on the map: 11 rows")
    assert rows_in_color(tab, clusters) == [35, *range(350, 360)]
    tab.page.locator("#reset").click()
    assert len(rows_in_color(tab, clusters)) == 360


def test_zooming_and_moving(show, clusters):
    tab = show(clusters.html)
    whole = width_of_view(tab)
    tab.page.locator("#zoom-in").click()
    assert width_of_view(tab) == pytest.approx(whole / 2, rel=0.01)
    tab.page.locator("#reset").click()
    assert width_of_view(tab) == pytest.approx(whole, rel=0.01)

    left = tab.plotted("xaxis.range[0]")
    across, down = tab.point_at(0)
    tab.page.mouse.down()
    tab.page.mouse.move(across + 20, down, steps=3)
    tab.page.mouse.up()
    tab.wait_until(f"xaxis.range[0] < {left - whole / 50}")
    assert tab.page.locator("tr.selected").count() == 0  # A drag is no click.
    tab.page.mouse.move(across + 19, down)
    tab.page.mouse.wheel(0, -300)
    tab.wait_until(f"xaxis.range[1] - xaxis.range[0] < {0.95 * whole}")


def test_the_wheel_scrolls_past_a_map_that_was_not_clicked(show, clusters):
    tab = show(clusters.html)
    whole = width_of_view(tab)
    tab.point_at(0)
    tab.page.mouse.wheel(0, 200)
    tab.wait_until("scrollY > 0")
    assert width_of_view(tab) == whole


def test_a_tap_on_a_phone_shows_the_row(show, clusters):
    tab = show(clusters.html, PHONE, has_touch=True, is_mobile=True)
    tab.page.touchscreen.tap(*tab.place_of(0))
    expect(tab.page.locator("tr.selected")).to_have_count(1)
    assert tab.tooltip()["name"].startswith("Cell-")


def test_a_heading_sorts_its_table_by_number(show, clusters, model):
    tab = show(clusters.html)
    sizes = sorted(model.clusters_["size"])
    for expected in sizes, sizes[::-1]:
        tab.page.locator("th:nth-child(2) button").click()
        assert list(map(int, tab.page.locator("td:nth-child(2)").all_text_contents())) == expected


def test_a_candidate_shows_its_layout(show, search):
    page = report(search)
    tab = show(page.html)
    tab.page.locator("tr[data-layout='2']").click()
    points, across = tab.plotted("[bright.points, bright.x]")
    assert across == np.array(drawing_of(page)["layouts"][2]["x"])[points].tolist()
    assert tab.page.locator("#layout").input_value() == "2"


def test_a_sphere_is_drawn_with_its_outline(show, data):
    angles = np.random.default_rng(0).uniform(0, 3, (100, 2))
    tab = show(report(assess_embedding(data[0][:100], angles, output_metric="haversine")).html)
    assert tab.page.locator("#plot .js-line").count() > 1
    assert "haversine" in tab.page.locator("#layout-note").text_content()


def test_two_reports_in_one_notebook_keep_to_themselves(show, clusters, search):
    outputs = clusters._repr_html_() + report(search)._repr_html_()
    notebook = f"<!DOCTYPE html><meta charset=utf-8><style>h1 {{ display: none }}</style><p>Text</p>{outputs}"
    tab = show(notebook, {"width": 1000, "height": 1900})
    first, second = (tab.page.locator("iframe").nth(place).content_frame for place in range(2))
    expect(first.locator("h1")).to_be_visible()
    expect(first.locator("#plot .point")).to_have_count(360)
    expect(second.locator("#plot .point")).to_have_count(100)
    first.locator("#legend button").first.click()
    expect(first.locator("#status")).to_have_text("Cluster: 0 (130 rows)")
    expect(second.locator("#status")).to_be_empty()
    assert tab.page.evaluate("[typeof Plotly, getComputedStyle(document.body).maxWidth]") == ["undefined", "none"]


def test_a_sample_of_100_000_points_is_drawn_and_answers(show):
    result, points, hover = large_assessment(120_000)
    page = report(result, embedding=points, hover=hover)
    tab = show(page.html)
    expect(tab.page.get_by_text("sample of 100,000 of the 120,000 rows")).to_be_visible()
    assert tab.plotted("bright.points.length") == 100_000
    assert 0.05 < tab.colored_share() < 0.9
    tab.point_at(0)
    shown = tab.tooltip()
    row = int(shown["Row"])
    assert np.linalg.norm(points[row] - points[drawing_of(page)["positions"][0]]) < 1
    assert (shown["text"], shown["Cluster"]) == (hover["text"][row], str(result.labels[row]))
    tab.page.locator("tr[data-code='3']").click()
    assert set(result.labels[rows_in_color(tab, page)]) == {3}
    assert 0 < tab.colored_share() < 0.03
