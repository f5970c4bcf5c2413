"""An embedding, coloured."""

from typing import Any, Self

import numpy as np

from skdreval._adapters.dissect import dissect_stages, embedding_stages, final_geometry
from skdreval._adapters.steps import geometry_of
from skdreval._geometry.geometry import get_geometry
from skdreval._validation.data import as_numbers, dense
from skdreval._validation.parameters import check_choice
from skdreval.metrics import row_scores
from skdreval.plot._base import Display, check_paired, last_step, side_legend
from skdreval.plot._scatter import Coloring, color_bar, draw_embedding


class EmbeddingDisplay(Display):
    """An embedding in any geometry: flat in 2-D or 3-D, the sphere as a map or a globe, the hyperboloid as a disc.

    Parameters
    ----------
    embedding : array-like of shape (n_samples, n_components)
        Coordinates beyond the third (on 2-D axes, the second) and rows with NaN are not drawn.
    color : array-like of shape (n_samples,), default=None
        Labels, read as the measures read them, or numbers for a colour scale. Noise (-1) and missing
        values are grey.
    output_metric : {"euclidean", "haversine", "hyperboloid"}, default="euclidean"
    projection : {"map", "globe"}, default="map"
        For the sphere. A globe's far side is drawn faintly.
    continuous : bool, default=None
        Whether `color` is a scale. None takes floats with fractions, or with very many values, for one.
    color_name : str, default=""
        The scale's title.
    """

    def __init__(
        self,
        embedding: Any,
        color: Any = None,
        *,
        output_metric: str = "euclidean",
        projection: str = "map",
        continuous: bool | None = None,
        color_name: str = "",
    ) -> None:
        check_paired(embedding=embedding, color=color)
        check_choice(projection, "projection", ("map", "globe"))
        self.embedding = dense(as_numbers(embedding, "embedding"))
        self.color = color
        get_geometry(output_metric).check_dimensions(self.embedding.shape[1])
        self.output_metric = output_metric
        self.projection = projection
        self.color_name = color_name
        self._coloring = Coloring(color, len(self.embedding), continuous)

    @classmethod
    def from_predictions(cls, X_embedded: Any, color: Any = None, *, ax: Any = None, **options: Any) -> Self:
        """Draw an embedding that is at hand. `options` are those of the constructor."""
        return cls(X_embedded, color, **options).plot(ax)

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any = None, color: Any = None, *, ax: Any = None, **options: Any
    ) -> Self:
        """Draw a fitted estimator's embedding of `X`, or without `X` the one that it has stored.

        `color` is an array, "confidence" (of a consensus), or a measure with a value per row, such as
        "trustworthiness", which needs `X`. None is a consensus's labels.
        """
        check_paired(X=X, color=color)
        last = last_step(estimator)
        if X is None:
            embedding = stored_embedding(last)
            geometry = options.get("output_metric") or geometry_of(last).name
        else:
            stages = embedding_stages(estimator, X)
            embedding = dense(stages[-1].output)
            geometry = options.get("output_metric") or final_geometry(stages)
        options["output_metric"] = geometry
        if isinstance(color, str):
            options = {"continuous": True, "color_name": color} | options
            if color == "confidence" and X is None and hasattr(last, "confidence_"):
                color = last.confidence_
            elif color == "confidence" or X is None:
                raise ValueError("color='confidence' needs a fitted consensus and no X; a measure needs X.")
            else:
                found = dissect_stages(stages, "auto", geometry)
                color = row_scores(found.reference, embedding, color, **found.options)
        elif color is None and hasattr(last, "run_labels_"):
            color = last.labels_ if X is None else estimator.predict(X)
        return cls(embedding, color, **options).plot(ax)

    def _size(self) -> tuple[float, float]:
        wide = self.output_metric == "haversine" and self.projection == "map"
        return 5.5 + 2 * wide + 1.3 * min(-(-len(self._coloring.names) // 21), 3), 4.2 if wide else 5.2

    def _new_axes(self, figure: Any) -> Any:
        solid = self.output_metric == "euclidean" and self.embedding.shape[1] > 2
        return figure.add_subplot(projection="3d" if solid else None)

    def _draw(self, ax: Any) -> None:
        if scale := draw_embedding(ax, self.embedding, self._coloring, self.output_metric, self.projection):
            color_bar(ax, scale, self.color_name)
        elif (entries := self._coloring.legend_entries())[0]:
            side_legend(ax, *entries)


def stored_embedding(estimator: Any) -> np.ndarray:
    if isinstance(estimator, np.ndarray):  # What openTSNE's `fit` returns.
        return np.array(estimator)
    for name in "embedding_", "best_embedding_":
        if hasattr(estimator, name):
            return getattr(estimator, name)
    raise ValueError(f"This {type(estimator).__name__} stores no embedding. Fit it, or pass X.")
