"""`predict` and its kin, beside umap-learn's `transform` and hdbscan's `approximate_predict`.

`python -m tests.speed.new_rows [ROWS] [alone]`. Up to 60,000 rows are Fashion-MNIST; more are its images with
noise added. The fits take most of the time. All are cut short, since the time for new rows does not depend on
their length. With `alone` there are no peers, and it prints our time and memory, as for a million rows.
"""

import resource
import sys

import numpy as np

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
    rows += 0.3 * images.std() * rng.standard_normal(rows.shape, np.float32)
    return rows[:n], rows[n:]


def fitted_peers(X):
    """Give their function from new rows to labels. The search index, on which its time depends, is the default."""
    import hdbscan
    import umap

    reducer = umap.UMAP(min_dist=0.0, n_epochs=30, init="pca").fit(X)
    reducer.n_epochs = None  # Its default for new rows.
    clusterer = hdbscan.HDBSCAN(max(15, len(X) // 1000), min_samples=15, prediction_data=True)
    clusterer.fit(reducer.embedding_)
    return lambda rows: hdbscan.approximate_predict(clusterer, reducer.transform(rows))


def against_peers(model, X, new):
    theirs = fitted_peers(X)
    report("The first call", seconds(lambda: model.predict(new[:1]), 1), seconds(lambda: theirs(new[:1]), 1))
    for rows, repeats in (new[:1], 30), (new, 2):
        their_time = seconds(lambda rows=rows: theirs(rows), repeats)
        for method in model.predict, model.predict_proba, model.transform:
            our_time = seconds(lambda method=method, rows=rows: method(rows), repeats)
            report(f"`{method.__name__}`, {len(rows):,} against {len(X):,}", our_time, their_time)


def alone(model, new):
    print(f"The first call: {seconds(lambda: model.predict(new[:1]), 1):.3g} s")
    for rows, repeats in (new[:1], 30), (new, 2):
        print(f"`predict` of {len(rows):,}: {seconds(lambda rows=rows: model.predict(rows), repeats):.3g} s")
    print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB at the peak, the fit included")


def print_recall(model, new):
    found = model._training_rows().index.nearest_to(new).distances
    exact = nearest_to(model._space(), new, 15).distances
    print(f"Recall: {np.mean(found <= exact[:, -1:]):.3f}")


if __name__ == "__main__":
    n = next((int(word) for word in sys.argv[1:] if word != "alone"), 200_000)
    X, new = training_and_new_rows(datasets.fashion_mnist()[0], n)
    model = ConsensusUMAPClusterer(2, random_state=0).fit(X)
    if "alone" in sys.argv:
        alone(model, new)
    else:
        against_peers(model, X, new)
    print_recall(model, new[:1000])
