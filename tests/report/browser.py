"""Opening a saved report in Chromium. The tests, the timing script and the manual's screenshot share this."""

import contextlib
import io
import shutil

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

LAPTOP = {"width": 1366, "height": 900}
PHONE = {"width": 390, "height": 844}
PATIENCE_MS = 60_000


@contextlib.contextmanager
def chromium():
    executable = shutil.which("chromium")
    if executable is None:
        raise FileNotFoundError("chromium is not on PATH. On Debian: apt-get install chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=executable) as browser:
        yield browser


class Tab:
    """An open file, with every error that it has raised and every request that it has made."""

    def __init__(self, browser, path, viewport=LAPTOP, **options):
        self.errors = []
        self.requests = []
        self.page = browser.new_page(viewport=viewport, offline=True, reduced_motion="reduce", **options)
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("dialog", lambda dialog: self.errors.append(dialog.message) or dialog.dismiss())
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.goto(path.as_uri())
        self.requests.remove(path.as_uri())
        self.settle()

    def settle(self):
        """Wait until the map is drawn."""
        for frame in self.page.frames:
            frame.locator("#map[aria-busy=true]").wait_for(state="detached")

    def plotted(self, expression):
        """Evaluate JavaScript that can use plotly's axes, and the `points`, `x` and `colors` of `bright`."""
        self.settle()
        return self.page.evaluate(_with_plot(expression))

    def wait_until(self, expression):
        self.page.wait_for_function(_with_plot(expression))

    def place_of(self, point):
        """Give where on the screen a point in colour is."""
        self.page.locator("#stage").scroll_into_view_if_needed()
        place = f"bright.points.indexOf({point})"
        x, y, (left, right), (bottom, top) = self.plotted(
            f"[bright.x[{place}], bright.y[{place}], xaxis.range, yaxis.range]"
        )
        box = self.page.locator("#plot").bounding_box()
        across = box["x"] + box["width"] * (x - left) / (right - left)
        down = box["y"] + box["height"] * (top - y) / (top - bottom)
        return across, down

    def point_at(self, point):
        place = self.place_of(point)
        self.page.mouse.move(*place)
        return place

    def tooltip(self):
        tooltip = self.page.locator("#tooltip")
        tooltip.wait_for()
        names = tooltip.locator("dt").all_text_contents()
        return dict(zip(names, tooltip.locator("dd").all_text_contents(), strict=True))

    def colored_share(self):
        """Give the share of the map's pixels that are not grey."""
        image = Image.open(io.BytesIO(self.page.locator("#plot").screenshot())).convert("RGB")
        return np.mean(np.ptp(np.asarray(image), axis=2) > 40)


def _with_plot(expression):
    return f"""() => {{
        const plot = document.getElementById("plot");
        const {{ xaxis, yaxis }} = plot.layout;
        const traces = plot.data.filter((trace) => trace.name === "bright");
        const bright = {{
            points: traces.flatMap((trace) => trace.customdata),
            x: traces.flatMap((trace) => trace.x),
            y: traces.flatMap((trace) => trace.y),
            colors: traces.flatMap((trace) => trace.marker.color),
        }};
        return {expression};
    }}"""
