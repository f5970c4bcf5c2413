"""`assess_embedding` against one default umap-learn fit, on one core.

`python -m tests.speed.assess_embedding [ROWS ...]`. Given numbers of rows, it prints our time and memory instead.
"""

import sys

from threadpoolctl import threadpool_limits

from skdreval import assess_embedding
from tests import datasets
from tests.speed.harness import in_new_process, report, seconds

# Groups in 50 columns, each a plane with a little noise. The picture shows the planes, but for 2% of the rows.
SETUP = """
import numpy as np
from skdreval import assess_embedding
rng = np.random.default_rng(0)
y = rng.integers(20, size={n})
Y = rng.normal(size=({n}, 2)).astype("float32")
X = 0.2 * rng.standard_normal(({n}, 50), "float32")
for group in range(20):
    X[y == group] += Y[y == group] @ rng.normal(scale=0.5, size=(2, 50)) + rng.normal(size=50)
Y += 10 * np.column_stack(np.divmod(y, 5))
moved = np.arange({n} // 50)
Y[moved] = Y[-1 - moved]
is_astray = y[moved] != y[-1 - moved]
assess_embedding(X[:30_000], Y[:30_000], y[:30_000])
"""
WORK = """
found = assess_embedding(X, Y, y)
flagged = found.rows["misplaced"].to_numpy()
print(found)
print(f"Flagged: {flagged[moved][is_astray].mean():.1%} of moved, {flagged[len(moved):].mean():.2%} of others")
"""


def against_umap_learn(X, y):
    from umap import UMAP

    pictures = []
    with threadpool_limits(1):
        UMAP(n_jobs=1, n_epochs=11).fit(X[:4200])  # Enough rows to compile its approximate search.
        theirs = seconds(lambda: pictures.append(UMAP(n_jobs=1).fit_transform(X)), 1)
        report(f"{len(X):,} rows", seconds(lambda: assess_embedding(X, pictures[0])), theirs)
        report(f"{len(X):,} rows with labels", seconds(lambda: assess_embedding(X, pictures[0], y)), theirs)


if __name__ == "__main__":
    for n in map(int, sys.argv[1:]):
        elapsed, peak, before = in_new_process(SETUP.format(n=n), WORK)
        print(f"{n:,} rows: {elapsed:.1f} s; {peak:,.0f} MB at the peak, {before:,.0f} MB before", flush=True)
    if not sys.argv[1:]:
        X, y = datasets.fashion_mnist()
        against_umap_learn(X[:10_000], y[:10_000])
