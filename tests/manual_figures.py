"""Run pages of the manual, save their figures, and write what their code prints into them.

    python -m tests.manual_figures [docs/tutorial.md ...]

Without names it runs every page but BERTopic's, which needs that package.

A `pycon` block gets the output of each statement, and a `text` block right below a `python` block gets all that
the block prints. An image in `figures/` is drawn by the last block above.
"""

import doctest
import io
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path

import matplotlib
from PIL import Image

from tests.manual import PAGES, find_blocks, take_figures


def printed_by(code, names, mode):
    with redirect_stdout(io.StringIO()) as output:
        exec(compile(code, "<manual>", mode), names)
    return output.getvalue()


def replay_session(session, names):
    """Give a doctest session with the outputs that it has now."""
    lines = []
    for example in doctest.DocTestParser().get_examples(session):
        first, *others = example.source.splitlines()
        lines.append(f">>> {first}")
        lines.extend(f"... {line}".rstrip() for line in others)
        printed = printed_by(example.source, names, "single")
        lines.extend(line if line.strip() else doctest.BLANKLINE_MARKER for line in printed.splitlines())
    return "\n".join(lines) + "\n"


def run_block(block, names):
    """Give the block's Markdown with today's outputs."""
    if block.is_session:
        after_code = block.match.string[block.match.end("code") : block.match.end()]
        return f"```pycon\n{replay_session(block.code, names)}{after_code}"
    printed = printed_by(block.code, names, "exec")
    if block.match["printed"] is None:
        return block.match[0]
    assert printed, f"A text block follows code that prints nothing:\n{block.code}"
    trimmed = "\n".join(line.rstrip() for line in printed.splitlines())
    return f"```python\n{block.code}```\n\n```text\n{trimmed}\n```\n"


def save_figure(figure, path):
    """Save with a palette of 256 colours, which takes about a third of the space."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100, bbox_inches="tight")
    path.parent.mkdir(exist_ok=True)
    Image.open(buffer).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def refresh(page):
    page = page.resolve()
    text = page.read_text()
    names = {}
    pieces = []
    done = 0
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for block in find_blocks(text):
            pieces.append(text[done : block.match.start()])
            pieces.append(run_block(block, names))
            done = block.match.end()
            for path, figure in take_figures(block).items():
                save_figure(figure, page.parent / path)
    page.write_text("".join(pieces) + text[done:])


if __name__ == "__main__":
    matplotlib.use("agg")
    for page in [Path(name) for name in sys.argv[1:]] or PAGES:
        print(page.name, flush=True)
        refresh(page)
