"""The code in the README, the manual and examples/ runs."""

import subprocess
import sys

import pytest

import skdreval
from tests.manual import PAGES, ROOT, find_blocks, run_page

EXAMPLES = sorted(set(ROOT.glob("examples/*.py")) - {ROOT / "examples" / "tables.py"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_page(page) > 0


def test_the_stored_figures_are_those_that_the_pages_draw():
    blocks = {page: find_blocks(page.read_text()) for page in PAGES}
    drawn = [page.parent / path for page in PAGES for block in blocks[page] for path in block.figures]
    assert sorted(drawn) == sorted(ROOT.glob("docs/figures/*"))


def test_the_manual_names_every_measure_method_and_display():
    def page(name):
        return (ROOT / "docs" / name).read_text()

    assert [
        name for name in skdreval.metrics.list_measures().index if f"`{name}`" not in page("measures.md")
    ] == []
    assert [name for name in skdreval.benchmark.list_methods() if f"`{name}`" not in page("comparing.md")] == []
    assert [name for name in skdreval.plot.__all__ if name not in page("plots.md")] == []


@pytest.mark.slow
@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.name)
def test_an_example(script, tmp_path):
    result = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "Warning" not in result.stderr
    assert list(tmp_path.glob("*.png"))
