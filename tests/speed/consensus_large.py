"""Time and memory of the consensus on long and on wide data, with two jobs."""

from tests.speed.harness import in_new_process

SETUP = """
import numpy as np
from skdreval import ConsensusUMAPClusterer
from tests import datasets
from tests.speed.harness import clustered
X = {data}
model = ConsensusUMAPClusterer({runs}, output_metric={geometry!r}, n_jobs=2, random_state=0)
model.fit(X[:100])
"""
WIDE = 'datasets.load("tcga_brca")[0] @ np.random.default_rng(0).normal(size=(335, 20_530))'

cases = [(f"clustered({n}, 50)[0]", 32, "euclidean") for n in (25_000, 50_000, 100_000)]
cases += [("clustered(100_000, 50)[0]", 32, geometry) for geometry in ("haversine", "hyperboloid")]
for data, runs, geometry in [*cases, (WIDE, 100, "euclidean")]:
    time, peak, _ = in_new_process(SETUP.format(data=data, runs=runs, geometry=geometry), "model.fit(X)")
    print(f"| {runs} runs, {geometry}, {data} | {time:.1f} s | {peak:.0f} MB |", flush=True)
