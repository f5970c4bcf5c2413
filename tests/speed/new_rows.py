"""`predict` and its kin, beside umap-learn's `transform` and hdbscan's `approximate_predict`.

`python -m tests.speed.new_rows [ROWS]`. Up to 60,000 rows are Fashion-MNIST; more are its images with noise added.
The peers' fit takes most of the time. It is shortened, since their time for new rows does not depend on it.
"""

import sys

import hdbscan
import numpy as np
import umap

from skdreval import ConsensusUMAPClusterer
from skdreval._distances.neighbors import nearest_to
from tests import datasets
from tests.speed.harness import report, seconds

N_NEW = 10_000


def training_and_new_rows(images, n):
    rng = np.random.default_rng(0)
    known = images[:-N_NEW]
    if n <= len(known):
        return known[:n], images[-N_NEW:]
    rows = np.vstack([known[rng.integers(len(known), size=n)], images[-N_NEW:]])
    rows += rng.normal(0, 0.3 * images.std(), rows.shape).astype(np.float32)
    return rows[:n], rows[n:]


def main(X, new):
    model = ConsensusUMAPClusterer(16, random_state=0).fit(X)
    reducer = umap.UMAP(min_dist=0.0, n_epochs=30, init="pca").fit(X)
    reducer.n_epochs = None  # Its default for new rows.
    clusterer = hdbscan.HDBSCAN(15, prediction_data=True).fit(reducer.embedding_)

    def theirs(rows):
        return hdbscan.approximate_predict(clusterer, reducer.transform(rows))

    report("The first call", seconds(lambda: model.predict(new[:1]), 1), seconds(lambda: theirs(new[:1]), 1))
    for rows, repeats in (new[:1], 30), (new, 2):
        their_time = seconds(lambda rows=rows: theirs(rows), repeats)
        for method in model.predict, model.predict_proba, model.transform:
            our_time = seconds(lambda method=method, rows=rows: method(rows), repeats)
            report(f"`{method.__name__}`, {len(rows):,} against {len(X):,}", our_time, their_time)

    found = model._training_rows()._index.nearest_to(new[:1000]).distances
    exact = nearest_to(model._space(), new[:1000], 15).distances
    print(f"Recall: {np.mean(found <= exact[:, -1:]):.3f}")


if __name__ == "__main__":
    main(*training_and_new_rows(datasets.fashion_mnist()[0], int(sys.argv[1]) if len(sys.argv) > 1 else 200_000))
