"""An embedding, coloured."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from skdreval._adapters.embedding import embedding_stages, final_geometry, scoring_input_of_stages
from skdreval._adapters.geometry import geometry_of
from skdreval._adapters.table import Table
from skdreval._adapters.wrappers import last_step
from skdreval._geometry import Projection, get_geometry
from skdreval._validation.data import as_numbers, dense
from skdreval._validation.parameters import check_choice
from skdreval.metrics import row_scores
from skdreval.plot._base import Display
from skdreval.plot._inputs import check_paired, stored_embedding
from skdreval.plot._scatter import Coloring, color_bar, draw_embedding
from skdreval.plot._style import legend_width, side_legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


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
        embedding: ArrayLike,
        color: ArrayLike | None = None,
        *,
        output_metric: str = "euclidean",
        projection: str = "map",
        continuous: bool | None = None,
        color_name: str = "",
    ) -> None:
        check_paired(embedding=embedding, color=color)
        check_choice(projection, "projection", ("map", "globe"))
        self.embedding = dense(as_numbers(embedding, "embedding"))
        get_geometry(output_metric).check_dimensions(self.embedding.shape[1])
        self.color = color
        self.output_metric = output_metric
        self.projection = projection
        self.color_name = color_name
        self._coloring = Coloring(color, len(self.embedding), continuous)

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
        ax: Axes | None = None,
    ) -> Self:
        """Draw an embedding that is at hand.

        Parameters
        ----------
        X_embedded : array-like of shape (n_samples, n_components)
            Coordinates beyond the third (on 2-D axes, the second) and rows with NaN are not drawn.
        color : array-like of shape (n_samples,), default=None
            Labels, or numbers for a colour scale. Noise (-1) and missing values are grey.
        output_metric : {"euclidean", "haversine", "hyperboloid"}, default="euclidean"
            The embedding's geometry.
        projection : {"map", "globe"}, default="map"
            For the sphere. A globe's far side is drawn faintly.
        continuous : bool, default=None
            Whether `color` is a scale. None takes floats with fractions, or with very many values, for one.
        color_name : str, default=""
            The scale's title.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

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
        )
        return display.plot(ax)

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
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted estimator's embedding.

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
        projection : {"map", "globe"}, default="map"
            For the sphere. A globe's far side is drawn faintly.
        continuous : bool, default=None
            Whether `color` is a scale. None takes a `color` given by name for one, and also floats with
            fractions or with very many values.
        color_name : str, default=None
            The scale's title. None is the name given as `color`, if any.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        EmbeddingDisplay
            The display, drawn.
        """
        check_paired(X=X, color=color)
        last = last_step(estimator)
        if X is None:
            embedding = stored_embedding(last)
            output_metric = output_metric or geometry_of(last).name
        else:
            stages = embedding_stages(estimator, X)
            embedding = dense(stages[-1].output)
            output_metric = output_metric or final_geometry(stages)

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
        elif color is None and hasattr(last, "run_labels_"):
            color = last.labels_ if X is None else estimator.predict(X)

        return cls.from_predictions(
            embedding,
            color,
            output_metric=output_metric,
            projection=projection,
            continuous=continuous,
            color_name=color_name or "",
            ax=ax,
        )

    def _projection(self) -> Projection:
        return get_geometry(self.output_metric).projection(self.projection)

    def _figure_size(self) -> tuple[float, float]:
        legend = legend_width(len(self._coloring.names))
        if self._projection().wide:
            return 7.5 + legend, 4.2
        return 5.5 + legend, 5.2

    def _new_axes(self, figure: Figure) -> Axes:
        if self._projection().allows_3d and self.embedding.shape[1] > 2:
            return figure.add_subplot(projection="3d")
        return figure.add_subplot()

    def _draw(self, ax: Axes) -> None:
        scale = draw_embedding(ax, self.embedding, self._coloring, self._projection())
        if scale is not None:
            color_bar(ax, scale, self.color_name)
            return
        handles, labels = self._coloring.legend_entries()
        if handles:
            side_legend(ax, handles, labels)
