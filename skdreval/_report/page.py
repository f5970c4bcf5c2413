"""The finished page."""

import html
import os
import platform
from functools import cache
from importlib import metadata
from pathlib import Path

from skdreval._report.content import MOST_TABLE_ROWS, Page
from skdreval._report.packing import pack_text
from skdreval._validation.optional import require
from skdreval._version import __version__

_LIBRARIES = ("scikit-learn", "umap-learn", "numpy", "scipy", "numba", "pandas", "plotly")


class Report:
    """A page made by `report`. It shows itself in a notebook, and `save` writes it to a file.

    Parameters
    ----------
    html : str
        The whole document, with its data, styles and scripts.
    summary : str
        The verdict, as plain text. It is what the report prints as.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from skdreval import assess_clusters, report
    >>> X, y = make_blobs(300, n_features=10, centers=3, random_state=0)
    >>> report(assess_clusters(X, y)).html[:15]
    '<!DOCTYPE html>'
    """

    def __init__(self, html: str, summary: str) -> None:
        self.html = html
        self.summary = summary

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page as one file, which needs no network.

        Parameters
        ----------
        path : str or path
            Where to write, such as "report.html". A file that is there is replaced.
        """
        Path(path).expanduser().write_text(self.html, encoding="utf-8")

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        # The sandbox keeps the page's styles and scripts apart from the notebook's.
        return (
            '<iframe title="skdreval report" sandbox="allow-scripts" '
            'style="width: 100%; height: 900px; border: 1px solid #dde1e6; border-radius: 8px; '
            f'box-sizing: border-box" srcdoc="{html.escape(self.html)}"></iframe>'
        )


def render(page: Page, title: str | None) -> Report:
    jinja = require("jinja2", "report")
    environment = jinja.Environment(
        loader=jinja.PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=jinja.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    document = environment.get_template("page.html").render(
        page=page,
        title=title or page.kind,
        plotly=_packed_plotly() if page.map else "",
        versions=_versions(),
        most_rows=MOST_TABLE_ROWS,
    )
    encodable = document.encode(errors="replace").decode()  # Text can hold half of a surrogate pair.
    return Report(encodable, "\n".join([page.headline, *page.findings]))


@cache
def _packed_plotly() -> str:
    return pack_text(require("plotly.offline", "report").get_plotlyjs())


def _versions() -> dict[str, str]:
    own = {"skdreval": __version__, "Python": platform.python_version()}
    return own | {name: metadata.version(name) for name in _LIBRARIES}
