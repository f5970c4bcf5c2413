"""A report of 100,000 rows: its size, the time to make it, and the time that Chromium takes to answer.

With `fit`, it is of a fitted consensus, and otherwise of a made-up assessment, which has no tree. A number sets
the rows. Without a graphics card Chromium draws in software, on the cores that also run the page.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from skdreval import ConsensusUMAPClusterer, report
from tests.report.browser import Tab, chromium
from tests.report.large import large_assessment, sentences
from tests.speed.harness import clustered

# From an event to the second frame after the map is done, by when that has been painted.
ANSWER = """async ([selector, event]) => {
    const frame = () => new Promise(requestAnimationFrame);
    const start = performance.now();
    document.querySelector(selector).dispatchEvent(new MouseEvent(event, { bubbles: true }));
    do await frame(); while (document.querySelector("#map[aria-busy=true]"));
    await frame();
    return (performance.now() - start) / 1000;
}"""
HOVER = """([clientX, clientY]) => {
    const start = performance.now();
    document.querySelector(".nsewdrag").dispatchEvent(new MouseEvent("mousemove", { clientX, clientY }));
    return document.getElementById("tooltip").hidden ? NaN : (performance.now() - start) / 1000;
}"""


def show(name, value, unit="s"):
    print(f"| {name} | {value:.2g} {unit} |", flush=True)


def make_page(n_rows):
    if "fit" in sys.argv:
        X = clustered(n_rows, 50)[0]
        report(ConsensusUMAPClusterer(random_state=0).fit(X[:2000]))
        result = ConsensusUMAPClusterer(random_state=0).fit(X)
        options = {"hover": sentences(n_rows)}
    else:
        result, points, hover = large_assessment(n_rows)
        options = {"hover": hover, "embedding": points}
    start = time.perf_counter()
    page = report(result, **options)
    show("Making the page", time.perf_counter() - start)
    return page


def drag_seconds(tab):
    across, down = tab.point_at(0)
    tab.page.mouse.down()
    times = []
    for step in range(1, 12):
        start = time.perf_counter()
        tab.page.mouse.move(across + 10 * step, down)
        tab.page.evaluate("new Promise(requestAnimationFrame)")
        times.append(time.perf_counter() - start)
    tab.page.mouse.up()
    return statistics.median(times)


def time_browser(browser, path):
    start = time.perf_counter()
    tab = Tab(browser, path)
    show("Opening it", time.perf_counter() - start)
    times = []
    for point in range(5):
        time.sleep(0.2)  # plotly ignores a move that follows another at once.
        times.append(tab.page.evaluate(HOVER, tab.place_of(point)))
    show("Hover text", statistics.median(times))
    show("A step of a drag", drag_seconds(tab))
    for name, selector, event in [
        ("Zooming", "#zoom-in", "click"),
        ("Another colouring", "#coloring", "change"),
        ("Picking out a cluster", "tr[data-code]", "click"),
    ]:
        show(name, statistics.median(tab.page.evaluate(ANSWER, [selector, event]) for _ in range(3)))
    assert tab.errors == []


if __name__ == "__main__":
    page = make_page(next((int(word) for word in sys.argv if word.isdigit()), 100_000))
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        path = Path(folder) / "report.html"
        page.save(path)
        show("Size", path.stat().st_size / 1e6, "MB")
        time_browser(browser, path)
