"""Where an embedding is faithful: over distances, and over neighbourhood sizes."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from skdreval._adapters.dissect import dissect
from skdreval._validation.parameters import check_count
from skdreval.metrics import neighbor_curves
from skdreval.metrics._comparison import Comparison
from skdreval.metrics._options import Options
from skdreval.plot._base import COLORS, Display, open_frame, plain_log_axis, side_legend, style_of


class _QualityDisplay(Display):
    @classmethod
    def from_predictions(cls, X: Any, X_embedded: Any, *, ax: Any = None, **options: Any) -> Self:
        raise NotImplementedError

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, reference: str = "auto", ax: Any = None, **options: Any
    ) -> Self:
        """Draw a fitted estimator's embedding of `X`, found as the scorers find it."""
        found = dissect(estimator, X, reference, options.get("output_metric"))
        return cls.from_predictions(found.reference, found.embedding, ax=ax, **found.options | options)


class ShepardDisplay(_QualityDisplay):
    """Distances in the embedding against those in the data. A narrow rising band is a faithful picture.

    Parameters
    ----------
    original, embedded : ndarray of shape (n_pairs,)
    """

    def __init__(self, original: np.ndarray, embedded: np.ndarray) -> None:
        self.original, self.embedded = original, embedded

    @classmethod
    def from_predictions(
        cls, X: Any, X_embedded: Any, *, most_rows: int = 1000, ax: Any = None, **options: Any
    ) -> Self:
        """Draw all pairs among `most_rows` random rows. `options` are those of `evaluate`."""
        comparison = Comparison.of(X, X_embedded, None, Options.of(options))
        sample = comparison.take(np.sort(comparison.shuffled_rows()[: check_count(most_rows, "most_rows", 3)]))
        rows, pairs = np.arange(sample.n), np.triu_indices(sample.n, 1)
        return cls(sample.original.distances(rows)[pairs], sample.embedded.distances(rows)[pairs]).plot(ax)

    def _draw(self, ax: Any) -> None:
        cells = int(np.clip(np.sqrt(len(self.original)) / 4, 15, 70))
        tiles = ax.hexbin(
            self.original, self.embedded, gridsize=cells, mincnt=1, bins="log", cmap="viridis", linewidths=0.1
        )
        ticks = 10 ** np.arange(int(np.log10(tiles.get_array().max())) + 1)
        plain_log_axis(ax.figure.colorbar(tiles, ax=ax, label="pairs").ax.yaxis, ticks.tolist())
        groups = np.array_split(np.argsort(self.original), min(20, len(self.original)))
        medians = [[np.median(values[group]) for group in groups] for values in (self.original, self.embedded)]
        ax.plot(*medians, color=COLORS[5], linewidth=2, label="median")
        ax.legend(frameon=False, loc="upper left")
        open_frame(ax, "distance in the data", "distance in the embedding")


class NeighborCurveDisplay(_QualityDisplay):
    """R_NX curves: how well neighbourhoods of each size are kept, 0 being chance. The legend has the areas.

    Parameters
    ----------
    curves : DataFrame
        One column for each embedding, indexed by k.
    """

    def __init__(self, curves: pd.DataFrame) -> None:
        self.curves = curves

    @classmethod
    def from_predictions(cls, X: Any, X_embedded: Any, *, ax: Any = None, **options: Any) -> Self:
        """Draw one embedding, or a dict of them by name. `options` are those of `evaluate`."""
        embeddings = X_embedded if isinstance(X_embedded, Mapping) else {"embedding": X_embedded}
        return cls(
            pd.DataFrame({name: neighbor_curves(X, Y, **options).r_nx for name, Y in embeddings.items()})
        ).plot(ax)

    def _draw(self, ax: Any) -> None:
        k, lines, labels = self.curves.index.to_numpy(), [], []
        shown = np.unique(np.geomspace(1, len(k), 400).round().astype(int)) - 1
        for i, (name, curve) in enumerate(self.curves.items()):
            style = style_of(len(ax.lines)) | {"markevery": (0.03 * i, 0.15), "markersize": 4}
            lines += ax.plot(k[shown], curve.to_numpy()[shown], **style)
            labels.append(f"{name} ({np.average(curve, weights=1 / k):.2f})")
        ax.set(xscale="log", ylim=(min(0, self.curves.min(axis=None)), 1.02))
        plain_log_axis(ax.xaxis, (10 ** np.arange(int(np.log10(k[-1])) + 1)).tolist())
        earlier = ax.get_legend()  # Curves may be added to the same axes, one call at a time.
        if earlier is not None:
            lines, labels = (
                [*earlier.legend_handles, *lines],
                [*(text.get_text() for text in earlier.texts), *labels],
            )
        side_legend(ax, lines, labels)
        open_frame(ax, "neighbourhood size k", "R_NX")
