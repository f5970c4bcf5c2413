"""Imports and the first call, right after an install (nothing compiled) and in a later process.

A word after the command picks the jobs whose name holds it.
"""

import os
import sys
import tempfile

from tests.speed.harness import in_new_process

SETUP = "import numpy as np; X = np.random.default_rng(0).normal(size=(1000, 50)); Y = X[:, :2]"
CALLS = {
    "Saturn": (
        "from skdreval.metrics import saturn_score; saturn_score(X, Y)",
        "from saturnscore.Saturn_coefficient import SaturnCoefficient; SaturnCoefficient(X, Y)",
    ),
    "Trustworthiness + continuity": (
        "from skdreval.metrics import evaluate; evaluate(X, Y, ['trustworthiness', 'continuity'])",
        "from sklearn.manifold import trustworthiness as t; t(X, Y), t(Y, X)",
    ),
    "HDBSCANess": (
        "from skdreval.metrics import hdbscaness_score; hdbscaness_score(X, Y)",
        "from sklearn.cluster import HDBSCAN\n"
        "[HDBSCAN(m).fit(Z) for m in (2, 5, 10, 15, 20, 30, 40, 50) for Z in (X, Y)]",
    ),
    "The default consensus, against umap-learn alone": (
        "from skdreval import ConsensusUMAPClusterer; ConsensusUMAPClusterer().fit(X)",
        "import umap; umap.UMAP().fit(X)",
    ),
}

for name, calls in CALLS.items():
    if not all(word in name for word in sys.argv[1:]):
        continue
    cells = []
    for call in calls:
        with tempfile.TemporaryDirectory() as folder:
            times = [
                in_new_process(SETUP, call, env=os.environ | {"NUMBA_CACHE_DIR": folder})[0] for _ in range(2)
            ]
        cells.append(f"{times[0]:.1f} s, then {times[1]:.1f} s")
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
