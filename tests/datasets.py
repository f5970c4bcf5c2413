"""Real data for tests and benchmarks. It is not part of the repository: see docs/contributing.md."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

FOLDER = Path(os.environ.get("SKDREVAL_DATA", Path(__file__).parents[2] / "shared" / "data"))

# The number of leading columns that are not features, and the one with the usual labels.
_TABLES = {
    "tcga_brca": (4, "pam50"),
    "cord_blood_cells": (2, "cell_type"),
    "multishapes": (2, "shape"),
    "chameleon": (1, None),
    "l1000_drugs": (9, "drug"),
    "l1000_doses": (8, "moa"),
}
HEALTH_RECORDS = (
    *("cardiac_arrest", "heart_failure", "colon_cancer", "lung_cancer"),
    *("neuroblastoma_shanghai", "sepsis", "mesothelioma", "neuroblastoma_valencia"),
)


def folder():
    if not FOLDER.is_dir():
        pytest.skip("the real data sets are absent; set SKDREVAL_DATA to their folder")
    return FOLDER


def path(name):
    return folder() / (f"health_records/{name}.csv" if name in HEALTH_RECORDS else f"{name}.csv.gz")


def table(name):
    return pd.read_csv(path(name))


@cache
def load(name):
    """Give read-only features, and labels."""
    if name == "digits":
        X, y = load_digits(return_X_y=True)
    else:
        frame, (leading, label) = table(name), _TABLES[name]
        X, y = frame.iloc[:, leading:].to_numpy(float), label and frame[label].to_numpy()
    X = np.array(np.log1p(X) if name == "cord_blood_cells" else X, order="C")
    X.flags.writeable = False
    return X, y
