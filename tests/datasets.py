"""Real data for tests and benchmarks. It is not part of the repository: see docs/contributing.md."""

import gzip
import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

FOLDER = Path(os.environ.get("SKDREVAL_DATA", Path(__file__).parents[2] / "shared" / "data"))
FASHION = Path("/usr/share/datasets/fashion-mnist")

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


def fashion_mnist(n_components=50):
    """Give the 70,000 images of Debian's dataset-fashion-mnist in principal components, and their classes."""

    def read(kind, offset):
        parts = [gzip.decompress((FASHION / f"{part}-{kind}-ubyte.gz").read_bytes()) for part in ("train", "t10k")]
        return np.concatenate([np.frombuffer(part, np.uint8, offset=offset) for part in parts])

    pixels = read("images-idx3", 16).reshape(-1, 784).astype(np.float32)
    return np.ascontiguousarray(PCA(n_components, random_state=0).fit_transform(pixels)), read("labels-idx1", 8)
