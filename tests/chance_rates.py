"""How often the default clusterer and plain HDBSCAN split a cloud or find two groups, for docs/consensus.md."""

import itertools
import warnings

import numpy as np
from sklearn.metrics import adjusted_rand_score

from skdreval import ConsensusUMAPClusterer
from skdreval._geometry import GEOMETRIES


def labels(X, geometry="euclidean", **params):
    return ConsensusUMAPClusterer(16, output_metric=geometry, random_state=0, **params).fit_predict(X)


def plain_labels(X, geometry):
    return labels(X, geometry, min_cluster_size=max(15, round(len(X) ** 0.5)))


def outcomes(gap, geometry):
    rng = np.random.default_rng([2027, gap])
    for n, d, draw in itertools.product([60, 150, 400, 1000], [2, 3, 5, 10, 30], [rng.normal, rng.uniform]):
        X, y = draw(size=(n, d)), rng.random(n) < 0.4
        X = X / X.std() * np.r_[1, rng.uniform(0.4, 1, d - 1)]
        X[y, 0] += gap
        both = labels(X, geometry), plain_labels(X, geometry)
        yield [adjusted_rand_score(y, found) > 0.5 if gap else found.max() >= 0 for found in both]


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Every row was noise")
    for gap, geometry in itertools.product([0, 3, 4, 5], GEOMETRIES):
        default, plain = np.sum(list(outcomes(gap, geometry)), axis=0)
        print(f"Gap {gap}, {geometry}: {default} by default, {plain} with plain HDBSCAN", flush=True)
