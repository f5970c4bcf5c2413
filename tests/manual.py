"""Running the code of a page of the manual."""

import doctest
import re
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt

ROOT = Path(__file__).parents[1]
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```py" in page.read_text()]
PAGES.remove(ROOT / "docs" / "bertopic.md")  # It needs an environment of its own, and test_bertopic.py runs it.

_BLOCK = re.compile(
    r"^```(?P<kind>python|pycon)\n(?P<code>.*?)^```\n(?:\n```text\n(?P<printed>.*?)^```\n)?",
    re.DOTALL | re.MULTILINE,
)
_FIGURE = re.compile(r"!\[[^\]]*\]\(((?:docs/)?figures/[\w-]+\.png)\)")


@dataclass
class Block:
    """A block of code with the `text` block right below it, if any, and the figures shown before the next."""

    match: re.Match
    figures: list[str]

    @property
    def is_session(self):
        return self.match["kind"] == "pycon"

    @property
    def code(self):
        return self.match["code"]


def find_blocks(text):
    matches = list(_BLOCK.finditer(text))
    ends = [match.start() for match in matches[1:]] + [len(text)]
    return [
        Block(match, _FIGURE.findall(text, match.end(), end)) for match, end in zip(matches, ends, strict=False)
    ]


def take_figures(block):
    """Close what the block drew, and give each figure that the page shows under its path."""
    drawn = [plt.figure(number) for number in plt.get_fignums()]
    plt.close("all")
    assert len(drawn) >= len(block.figures), f"The block above {block.figures} draws {len(drawn)} figures."
    return dict(zip(block.figures, drawn, strict=False))


def run_page(page, *, hold_outputs=True):
    """Run the page's blocks in order, and give their number."""
    matplotlib.use("agg")
    plt.close("all")
    names = {}
    blocks = find_blocks(page.read_text())
    for block in blocks:
        if block.is_session:
            example = doctest.DocTestParser().get_doctest(block.code, names, page.name, None, 0)
            names = example.globs
            if hold_outputs:
                assert doctest.DocTestRunner().run(example, clear_globs=False).failed == 0
            else:
                exec(compile("".join(line.source for line in example.examples), page.name, "exec"), names)
        else:
            exec(compile(block.code, page.name, "exec"), names)
        take_figures(block)
    return len(blocks)
