"""Take the picture for docs/report.md, from that page's own code: `python -m tests.report.screenshot`."""

import io
import tempfile
from contextlib import chdir
from pathlib import Path

from PIL import Image

from tests.manual import ROOT, find_blocks
from tests.report.browser import Tab, chromium

if __name__ == "__main__":
    code = find_blocks((ROOT / "docs" / "report.md").read_text())[0].code
    with tempfile.TemporaryDirectory() as folder, chdir(folder), chromium() as browser:
        exec(code, {})
        tab = Tab(browser, Path(folder) / "digits.html", {"width": 1240, "height": 900})
        tab.point_at(0)
        tab.tooltip()
        bottom = tab.page.locator("#tree").evaluate("tree => tree.offsetTop")
        above_tree = {"x": 0, "y": 0, "width": 1240, "height": bottom - 10}
        png = tab.page.screenshot(clip=above_tree, full_page=True)
    image = Image.open(io.BytesIO(png)).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE)
    image.save(ROOT / "docs" / "report.png", optimize=True)
