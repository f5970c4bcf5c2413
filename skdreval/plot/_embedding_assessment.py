"""A picture with its misplaced rows marked, beside its measures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skdreval._assessment.embedding import EmbeddingAssessment, assess_embedding
from skdreval._colors import COLORS, GREY
from skdreval._geometry import Projection, get_geometry
from skdreval._validation.optional import require
from skdreval._validation.parameters import check_choice
from skdreval.plot._base import flat_axes
from skdreval.plot._points import Points, PointsDisplay
from skdreval.plot._style import DARK_GREY, LIGHT_GREY, Keywords, legend_above, legend_below, open_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from skdreval._distances.families import Metric
    from skdreval._validation.seeds import RandomState
    from skdreval.metrics._options import Data

_MARKED_AREA = 2.5  # Of a marked point, against the others, while they are few.
_INK_OF_THE_MARKED = 3000  # In square points, as is the next. Among a million, a few rows must still show.
_VISIBLE_SIZE = 26
_MEASURE_NAMES = {
    "misplaced_share": "rows in place",
    "neighbors_kept": "neighbours kept",
    "spearman": "order of distances",
    "knn_accuracy": "k-NN accuracy",
}


class EmbeddingAssessmentDisplay(PointsDisplay):
    """A picture with its misplaced rows marked, and its measures beside PCA's and chance. `plot` takes two axes.

    Parameters
    ----------
    assessment : EmbeddingAssessment
        From `skdreval.assess_embedding`. Of a flat embedding, the first two coordinates are drawn.
    projection : {"map", "globe"}, default="map"
        For the sphere. A globe's far side is drawn faintly.
    """

    def __init__(self, assessment: EmbeddingAssessment, *, projection: str = "map") -> None:
        if not isinstance(assessment, EmbeddingAssessment):
            raise TypeError(f"Pass the result of assess_embedding, not a {type(assessment).__name__}.")
        check_choice(projection, "projection", ("map", "globe"))
        self.assessment = assessment
        self.projection = projection

    @classmethod
    def from_result(
        cls,
        result: EmbeddingAssessment,
        *,
        projection: str = "map",
        ax: np.ndarray | None = None,
        **scatter_options: Any,
    ) -> Self:
        """Draw an assessment that is at hand.

        Parameters
        ----------
        result : EmbeddingAssessment
            From `skdreval.assess_embedding`.
        projection : {"map", "globe"}, default="map"
            For the sphere. A globe's far side is drawn faintly.
        ax : array of two matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **scatter_options
            Passed to matplotlib's `Axes.scatter`, as in `plot`.

        Returns
        -------
        EmbeddingAssessmentDisplay
            The display, drawn.
        """
        return cls(result, projection=projection).plot(ax, **scatter_options)

    @classmethod
    def from_predictions(
        cls,
        X: Data,
        X_embedded: ArrayLike,
        y: ArrayLike | None = None,
        *,
        n_neighbors: int | None = None,
        metric: Metric = "euclidean",
        metric_kwds: dict[str, Any] | None = None,
        output_metric: str = "euclidean",
        random_state: RandomState = 0,
        projection: str = "map",
        ax: np.ndarray | None = None,
        **scatter_options: Any,
    ) -> Self:
        """Assess a picture, and draw the result.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The data, or their square matrix of distances with `metric="precomputed"`.
        X_embedded : array-like of shape (n_samples, n_components)
            Their picture.
        y : array-like of shape (n_samples,), default=None
            Known labels, which add a measure of how well the picture keeps them apart.
        n_neighbors : int, default=None
            The size of a row's neighbourhood, as in `skdreval.assess_embedding`.
        metric : str or callable, default="euclidean"
            The distance between rows of `X`: one of scikit-learn's names, or "precomputed".
        metric_kwds : dict, default=None
            The metric's own arguments, such as `{"p": 3}` for "minkowski".
        output_metric : {"euclidean", "haversine", "hyperboloid"}, default="euclidean"
            The picture's geometry.
        random_state : int, RandomState or None, default=0
            Seeds the samples, and the shuffle that stands for chance.
        projection : {"map", "globe"}, default="map"
            For the sphere. A globe's far side is drawn faintly.
        ax : array of two matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **scatter_options
            Passed to matplotlib's `Axes.scatter`, as in `plot`.

        Returns
        -------
        EmbeddingAssessmentDisplay
            The display, drawn. Its `assessment` holds the numbers.
        """
        assessment = assess_embedding(
            X,
            X_embedded,
            y,
            n_neighbors=n_neighbors,
            metric=metric,
            metric_kwds=metric_kwds,
            output_metric=output_metric,
            random_state=random_state,
        )
        return cls.from_result(assessment, projection=projection, ax=ax, **scatter_options)

    def _projection(self) -> Projection:
        return get_geometry(self.assessment.output_metric).projection(self.projection)

    def _widths(self) -> tuple[float, float]:
        if self._projection().wide:
            return 7.5, 2.6
        return 5.4, 2.6

    def _figure_size(self) -> tuple[float, float]:
        return sum(self._widths()) + 1.6, 5.2

    def _new_axes(self, figure: Figure) -> np.ndarray:
        return np.asarray(figure.subplots(1, 2, width_ratios=self._widths()))

    def _draw(self, ax: Axes | np.ndarray) -> None:
        axes = flat_axes(ax)
        if len(axes) != 2:
            raise ValueError("EmbeddingAssessmentDisplay draws on two axes.")
        self._draw_rows(axes[0])
        self._draw_measures(axes[1])

    def _draw_rows(self, ax: Axes) -> None:
        points = Points(ax, self.assessment.embedding, self._projection(), self._scatter_options)
        rows = self.assessment.rows
        false = rows["false_neighbors"].to_numpy()
        torn = rows["torn"].to_numpy()
        misplaced = false | torn
        marked_area = 1 + (_MARKED_AREA - 1) * max(0, 1 - 4 * misplaced.mean())
        least_size = min(_INK_OF_THE_MARKED / max(misplaced.sum(), 1), _VISIBLE_SIZE)
        marked_size = max(marked_area * points.size, least_size)
        kinds: list[tuple[str, np.ndarray, float, Keywords]] = [
            ("in place", ~misplaced, 0.7 * points.size, {"color": GREY, "marker": "o"}),
            ("false neighbours", false & ~torn, marked_size, {"color": COLORS[1], "marker": "s"}),
            ("torn", torn & ~false, marked_size, {"color": COLORS[0], "marker": "^"}),
            ("both", false & torn, marked_size, {"color": COLORS[8], "marker": "o"}),
        ]
        line = require("matplotlib.lines", "plot").Line2D
        handles = []
        labels = []
        for name, chosen, size, style in kinds:
            handles.append(line([], [], linestyle="", **style))
            labels.append(f"{name} ({chosen.sum():,})")
            if chosen.any():
                points.scatter(np.flatnonzero(chosen[points.rows]), s=size, **style)
        points.draw_frame()
        ax.set_title(f"Misplaced: {misplaced.sum():,} of {len(rows):,} rows ({misplaced.mean():.1%})", loc="left")
        legend_below(ax, handles, labels)

    def _draw_measures(self, ax: Axes) -> None:
        values = self.assessment.measures[["chance", "pca", "value"]].copy()
        values.loc["misplaced_share"] = 1 - values.loc["misplaced_share"]  # So that right is better for all.
        heights = np.arange(len(values))
        ax.hlines(heights, values.min(axis=1), values.max(axis=1), color=LIGHT_GREY, zorder=0)
        ax.plot(values["value"], heights, "o", color=COLORS[2], markersize=8, label="picture")
        ax.plot(values["pca"], heights, "D", color="black", markerfacecolor="none", label="PCA")
        ax.plot(values["chance"], heights, "|", color=DARK_GREY, markersize=12, label="chance")
        ax.set_yticks(heights, [_MEASURE_NAMES.get(name, name) for name in values.index])
        ax.set(ylim=(len(values) - 0.5, -0.5), xlim=(min(0, values.min(axis=None)) - 0.05, 1.05))
        open_frame(ax, "higher is better", "")
        legend_above(ax)
