"""An embedding, coloured."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from skdreval._adapters.embedding import embedding_stages, final_geometry, scoring_input_of_stages
from skdreval._adapters.geometry import geometry_of
from skdreval._adapters.stages import Stage
from skdreval._adapters.table import Table
from skdreval._adapters.wrappers import last_step
from skdreval._colors import COLORS
from skdreval._geometry import FLAT, Projection, get_geometry
from skdreval._runtime.pickling import FIRST_RELEASE, Release
from skdreval._validation.data import as_numbers, dense
from skdreval._validation.parameters import check_choice
from skdreval.metrics import row_scores
from skdreval.metrics._catalog import MEASURES
from skdreval.plot._inputs import check_paired, is_consensus, stored_embedding
from skdreval.plot._names import Names
from skdreval.plot._points import Points, PointsDisplay
from skdreval.plot._scatter import Coloring, color_bar, draw_colored
from skdreval.plot._style import legend_width, side_legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_OTHER_END = {"high": "low", "low": "high"}
_WORST_ENDS = {"confidence": "low"} | {name: _OTHER_END.get(measure.best) for name, measure in MEASURES.items()}
_MOST_WITH_LARGE_NAMES = 40


class EmbeddingDisplay(PointsDisplay):
    """An embedding in any geometry: flat in 2-D or 3-D, the sphere as a map or a globe, the hyperboloid as a disc.

    Parameters
    ----------
    embedding : array-like of shape (n_samples, n_components)
        Coordinates beyond the second (in 3-D, the third) and rows with NaN are not drawn.
    color : array-like of shape (n_samples,), default=None
        Labels, read as the measures read them, or numbers for a colour scale. Noise (-1) and missing
        values are grey.
    output_metric : {"euclidean", "haversine", "hyperboloid"}, default="euclidean"
        The embedding's geometry.
    projection : {"map", "globe", "3d"}, default="map"
        "map" is a flat page. "3d" is for flat space. "globe" is for the sphere; its far side is faint.
    continuous : bool, default=None
        Whether `color` is a scale. None takes floats with fractions, or with very many values, for one.
    color_name : str, default=""
        The title of the scale or of the legend.
    worst : {"low", "high"}, default=None
        The bad end of a scale. Its rows are drawn dark, large and on top. None is that of the measure that
        `color_name` names, if it names one.
    show_names : bool, default=None
        Whether to write the classes' names on the picture. None does so for more than ten classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skdreval.plot import EmbeddingDisplay
    >>> iris = load_iris()
    >>> display = EmbeddingDisplay.from_predictions(iris.data[:, :2], iris.target_names[iris.target], s=12)
    >>> [text.get_text() for text in display.ax_.get_legend().texts]
    ['setosa', 'versicolor', 'virginica']
    """

    def __init__(
        self,
        embedding: ArrayLike,
        color: ArrayLike | None = None,
        *,
        output_metric: str = "euclidean",
        projection: str = "map",
        continuous: bool | None = None,
        color_name: str = "",
        worst: str | None = None,
        show_names: bool | None = None,
    ) -> None:
        check_paired(embedding=embedding, color=color)
        check_choice(projection, "projection", ("map", "globe", "3d"))
        if worst is not None:
            check_choice(worst, "worst", ("low", "high"))
        self.embedding = dense(as_numbers(embedding, "embedding"))
        get_geometry(output_metric).check_dimensions(self.embedding.shape[1])
        self.color = color
        self.output_metric = output_metric
        self.projection = projection
        self.color_name = color_name
        self.worst = worst or _WORST_ENDS.get(color_name)
        self.show_names = show_names
        if continuous is None and worst is not None:
            continuous = True
        self._coloring = Coloring(color, len(self.embedding), continuous)

    def _migrate(self, release: Release) -> None:
        if release == FIRST_RELEASE:
            self.worst = None
            self.show_names = None

    @classmethod
    def from_predictions(
        cls,
        X_embedded: ArrayLike,
        color: ArrayLike | None = None,
        *,
        output_metric: str = "euclidean",
        projection: str = "map",
        continuous: bool | None = None,
        color_name: str = "",
        worst: str | None = None,
        show_names: bool | None = None,
        ax: Axes | None = None,
        **scatter_options: Any,
    ) -> Self:
        """Draw an embedding that is at hand.

        Parameters
        ----------
        X_embedded : array-like of shape (n_samples, n_components)
            Coordinates beyond the second (in 3-D, the third) and rows with NaN are not drawn.
        color : array-like of shape (n_samples,), default=None
            Labels, or numbers for a colour scale. Noise (-1) and missing values are grey.
        output_metric : {"euclidean", "haversine", "hyperboloid"}, default="euclidean"
            The embedding's geometry.
        projection : {"map", "globe", "3d"}, default="map"
            "map" is a flat page. "3d" is for flat space. "globe" is for the sphere; its far side is faint.
        continuous : bool, default=None
            Whether `color` is a scale. None takes floats with fractions, or with very many values, for one.
        color_name : str, default=""
            The title of the scale or of the legend.
        worst : {"low", "high"}, default=None
            The bad end of a scale. Its rows are drawn dark, large and on top. None is that of the measure that
            `color_name` names, if it names one.
        show_names : bool, default=None
            Whether to write the classes' names on the picture. None does so for more than ten classes.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **scatter_options
            Passed to matplotlib's `Axes.scatter`, as in `plot`.

        Returns
        -------
        EmbeddingDisplay
            The display, drawn.
        """
        display = cls(
            X_embedded,
            color,
            output_metric=output_metric,
            projection=projection,
            continuous=continuous,
            color_name=color_name,
            worst=worst,
            show_names=show_names,
        )
        return display.plot(ax, **scatter_options)

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: Table | None = None,
        color: ArrayLike | str | None = None,
        *,
        output_metric: str | None = None,
        projection: str = "map",
        continuous: bool | None = None,
        color_name: str | None = None,
        worst: str | None = None,
        show_names: bool | None = None,
        ax: Axes | None = None,
        **scatter_options: Any,
    ) -> Self:
        """Draw a fitted estimator's embedding.

        Of a consensus this draws `picture()`. In 3-D, or if its runs are in a curved space, it draws `embedding_`.

        Parameters
        ----------
        estimator : estimator
            A fitted reducer, consensus, search or pipeline.
        X : array-like or sparse matrix of shape (n_samples, n_features), default=None
            The rows to embed. None draws the embedding that the estimator has stored.
        color : array-like of shape (n_samples,) or str, default=None
            Labels or numbers; "confidence", of a consensus and without `X`; or a measure with a value per
            row, such as "trustworthiness", which needs `X`. None is a consensus's labels.
        output_metric : {"euclidean", "haversine", "hyperboloid"}, default=None
            The embedding's geometry. None is the estimator's.
        projection : {"map", "globe", "3d"}, default="map"
            "map" is a flat page. "3d" is for flat space. "globe" is for the sphere; its far side is faint.
        continuous : bool, default=None
            Whether `color` is a scale. None takes floats with fractions, or with very many values, for one.
        color_name : str, default=None
            The title of the scale or of the legend. None is the name given as `color`, if any.
        worst : {"low", "high"}, default=None
            The bad end of a scale. Its rows are drawn dark, large and on top. None is that of the measure that
            `color_name` names, if it names one.
        show_names : bool, default=None
            Whether to write the classes' names on the picture. None does so for more than ten classes.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **scatter_options
            Passed to matplotlib's `Axes.scatter`, as in `plot`.

        Returns
        -------
        EmbeddingDisplay
            The display, drawn.
        """
        check_paired(X=X, color=color)
        last = last_step(estimator)
        in_3d = projection == "3d" or getattr(ax, "name", None) == "3d"
        if X is None:
            output_metric = output_metric or geometry_of(last).name
            embedding = _training_rows(last, in_3d or output_metric != FLAT.name)
        else:
            stages = embedding_stages(estimator, X)
            output_metric = output_metric or final_geometry(stages)
            embedding = _new_rows(stages[-1], in_3d or output_metric != FLAT.name)

        if isinstance(color, str):
            name = color
            if name == "confidence" and X is None and hasattr(last, "confidence_"):
                color = last.confidence_
            elif name != "confidence" and X is not None:
                found = scoring_input_of_stages(stages, "auto", output_metric)
                color = row_scores(found.reference, embedding, name, **found.options)
            else:
                raise ValueError("color='confidence' needs a fitted consensus and no X; a measure needs X.")
            if continuous is None:
                continuous = True
            if color_name is None:
                color_name = name
        elif color is None and is_consensus(last):
            color = last.labels_ if X is None else estimator.predict(X)

        return cls.from_predictions(
            embedding,
            color,
            output_metric=output_metric,
            projection=projection,
            continuous=continuous,
            color_name=color_name or "",
            worst=worst,
            show_names=show_names,
            ax=ax,
            **scatter_options,
        )

    def _projection(self) -> Projection:
        return get_geometry(self.output_metric).projection(self.projection)

    def _writes_names(self) -> bool:
        if self.projection == "3d":
            return False
        if self.show_names is None:
            return len(self._coloring.names) > len(COLORS)
        return self.show_names

    def _figure_size(self) -> tuple[float, float]:
        legend = legend_width(self._coloring.listed_names)
        if self._coloring.numbers is not None:
            legend = 0.9
        enlarged = 1.0
        if self._writes_names():  # Many names need a larger page.
            enlarged = float(np.clip(np.sqrt(sum(len(name) + 2 for name in self._coloring.names) / 400), 1, 1.9))
        if self._projection().wide:
            return 7.5 * enlarged + legend, 4.2 * enlarged
        return 5.5 * enlarged + legend, 5.2 * enlarged

    def _new_axes(self, figure: Figure) -> Axes:
        if self.projection == "3d":
            return figure.add_subplot(projection="3d")
        return figure.add_subplot()

    def _draw(self, ax: Axes) -> None:
        points = Points(ax, self.embedding, self._projection(), self._scatter_options)
        if self.projection == "3d" and not points.is_3d:
            raise ValueError("projection='3d' needs 3-D axes. Make them with figure.add_subplot(projection='3d').")
        palette = self._coloring.palette(points, self._scatter_options)
        scale = draw_colored(points, self._coloring, palette, self._scatter_options, self.worst)
        if scale is not None:
            color_bar(ax, scale, self.color_name)
            return
        names = self._coloring.names
        if names and self._writes_names() and not points.is_3d:
            codes = np.where(points.picture.behind, -1, self._coloring.codes[points.rows])
            font_size = 8 if len(names) <= _MOST_WITH_LARGE_NAMES else 6.5
            point_size = float(np.median(self._scatter_options.get("s", points.size)))
            Names(ax, points.picture.points, codes, names, font_size=font_size, point_size=point_size)
        handles, labels = self._coloring.legend_entries(palette)
        if handles:
            side_legend(ax, handles, labels, self.color_name)


def _training_rows(step: BaseEstimator, as_laid_out: bool) -> np.ndarray:
    if is_consensus(step) and not as_laid_out:
        return step.picture()
    return stored_embedding(step)


def _new_rows(stage: Stage, as_laid_out: bool) -> np.ndarray:
    if is_consensus(stage.step) and not as_laid_out:
        return stage.step.picture(stage.input)
    return dense(stage.output)
