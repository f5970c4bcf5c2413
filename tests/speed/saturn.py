"""Saturn against the saturnscore package, both on all cores."""

from saturnscore.Saturn_coefficient import SaturnCoefficient

from skdreval.metrics import saturn_score
from tests.speed.harness import clustered, in_new_process, report, seconds

for n, repeats in (1000, 15), (5000, 1):
    X, Y, _ = clustered(n, 50)
    ours = seconds(lambda X=X, Y=Y: saturn_score(X, Y), max(repeats, 3))
    report(f"Saturn, {n:,} x 50", ours, seconds(lambda X=X, Y=Y: SaturnCoefficient(X, Y), repeats))

setup = "from tests.speed.harness import clustered; from skdreval.metrics import saturn_score"
_, peak, before = in_new_process(f"{setup}; X, Y, _ = clustered(5000, 50)", "saturn_score(X, Y)")
print(f"Saturn, 5,000 x 50: the process peaks at {peak:.0f} MB, {before:.0f} MB of it before the call")
