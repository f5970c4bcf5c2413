"""One consensus on a million rows, with two jobs. It takes a quarter of an hour."""

import resource
import time

from sklearn.metrics import adjusted_rand_score

from skdreval import ConsensusUMAPClusterer
from tests.speed.harness import clustered

X, _, y = clustered(1_000_000, 20)
X = X.astype("float32")
start = time.perf_counter()
model = ConsensusUMAPClusterer(16, n_jobs=2, random_state=0, verbose=1).fit(X)
seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(f"{seconds:.0f} s, {peak:.0f} MB, adjusted Rand index {adjusted_rand_score(y, model.labels_):.3f}")
