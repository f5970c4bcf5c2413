"""Drawing and saving a million points, or as many as the argument says."""

import io
import sys
import time

import matplotlib.pyplot as plt
import numpy as np

from skdreval.plot import EmbeddingDisplay


def blobs(n_rows, n_classes):
    rng = np.random.default_rng(0)
    labels = rng.integers(n_classes, size=n_rows)
    centers = rng.uniform(0, 10 * np.sqrt(n_classes), (n_classes, 2))
    return centers[labels] + rng.normal(size=(n_rows, 2)), labels


def report(work, points, color, **options):
    start = time.perf_counter()
    figure = EmbeddingDisplay.from_predictions(points, color, **options).figure_
    pdf = io.BytesIO()
    figure.savefig(pdf, format="pdf", dpi=300)
    print(f"| {work} | {time.perf_counter() - start:.1f} | {pdf.tell() / 1e6:.2f} |", flush=True)
    plt.close(figure)


if __name__ == "__main__":
    plt.switch_backend("agg")
    n_rows = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    print("| Colouring | Seconds to draw and save | MB |\n|---|---|---|")
    for n_classes in 20, 500:
        points, labels = blobs(n_rows, n_classes)
        report(f"{n_classes} clusters", points, labels)
    report("A value for each row", points, np.random.default_rng(0).beta(20, 1, n_rows), worst="low")
