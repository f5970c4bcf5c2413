"""Reading a report without a browser."""

import base64
import gzip
import json
import re
from html.parser import HTMLParser

import pandas as pd

# What HTML, JavaScript, Jinja, plotly or MathJax would act on.
MARKUP = [
    "</script><script>alert(1)</script>",
    '"><img src=x onerror=alert(2)>',
    "<b>bold</b><br><a href='x'>link</a> &amp; &lt;",
    "%{x} %{customdata}<extra></extra>",
    "{{ 7 * 7 }} {% raw %} ${1} `a` \\u0041",
    "$x^2$ <!-- 細胞 🧬",
]


def _unpacked(packed):
    return json.loads(gzip.decompress(base64.b64decode(packed)))


def drawing_of(report):
    return _unpacked(re.search(r'id="packed-drawing">([^<]*)', report.html)[1])


def hover_of(report):
    """Give the hover text of the rows that are drawn, under their positions in the data."""
    fields = [_unpacked(packed) for packed in re.findall(r'class="packed-hover">([^<]*)', report.html)]
    columns = {field["name"]: field["texts"] for field in fields}
    return pd.DataFrame(columns, index=drawing_of(report)["positions"]).sort_index()


class Document(HTMLParser):
    """The start `tags` with their attributes, the visible `text`, and the `tables` as frames of text."""

    def __init__(self, html):
        super().__init__()
        self.tags = []
        self.text = ""
        self.tables = []
        self._rows = []
        self._cell_start = 0
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "tr":
            self._rows.append([])
        if tag in ("td", "th"):
            self._cell_start = len(self.text)

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self._rows[-1].append(" ".join(self.text[self._cell_start :].split()))
        if tag == "table":
            self.tables.append(pd.DataFrame(self._rows[1:], columns=self._rows[0]))
            self._rows = []

    def handle_data(self, text):
        if self.cdata_elem not in ("script", "style"):
            self.text += text
