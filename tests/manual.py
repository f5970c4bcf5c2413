"""Running the code of a page of the manual."""

import doctest
import re

import matplotlib


def run_page(page, *, hold_outputs=True):
    """Run the page's blocks in order, and give their number."""
    matplotlib.use("agg")
    names = {}
    blocks = re.findall(r"^```(python|pycon)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    for kind, code in blocks:
        if kind == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            example = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            names = example.globs
            if hold_outputs:
                assert doctest.DocTestRunner().run(example, clear_globs=False).failed == 0
            else:
                exec(compile("".join(line.source for line in example.examples), page.name, "exec"), names)
    return len(blocks)
