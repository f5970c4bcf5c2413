"""Fit umap-learn with many seeds, and store the statistics that the tests compare us with.

`python -m tests.references.record` fits the cases that the file lacks. Name cases to fit those again.
"""

import json
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np

from tests.references.cases import CASES

FILE = Path(__file__).with_name("umap_learn.json")


def stored():
    return json.loads(FILE.read_text())


def store(name, layouts, orientation):
    reference = {key: np.round(value, 7).tolist() for key, value in CASES[name].statistics(layouts).items()}
    reference["orientation"] = orientation
    reference["umap-learn"] = version("umap-learn")
    references = stored() | {name: reference}
    lines = [f"{json.dumps(key)}: {json.dumps(references[key])}" for key in sorted(references)]
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    for name in sys.argv[1:] or [name for name in CASES if name not in stored()]:
        print(name, flush=True)
        store(name, *CASES[name].fit())
