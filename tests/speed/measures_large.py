"""Every measure at a million rows, and with `--umap` one fit of umap-learn at its fastest beside them."""

import sys

from skdreval.metrics import list_measures
from tests.speed.harness import in_new_process

SETUP = """
import numpy as np
from skdreval.metrics import estimate
rng = np.random.default_rng(0)
X, y = rng.normal(0, 4, (1_000_000, 50)), rng.integers(8, size=1_000_000)
for start, centres in zip(range(0, 50, 5), rng.uniform(-10, 10, (10, 8, 5))):
    X[:, start : start + 5] += centres[y]
Y = X[:, :2] + rng.normal(size=(len(X), 2))
"""

names = [name for name in sys.argv[1:] if name != "--umap"] or list_measures().query("extra == ''").index
for name in names:
    work = f"print(estimate(X, Y, {name!r}, y, on_mismatch='ari'))"
    time, peak, before = in_new_process(SETUP, work)
    print(f"| {name} | {time:.1f} s | {peak - before:.0f} MB beyond the data |", flush=True)
if "--umap" in sys.argv:
    time = in_new_process(f"{SETUP}\nimport umap", "umap.UMAP(compatibility_layout=False).fit(X)")[0]
    print(f"| One UMAP fit | {time:.0f} s |")
