"""Several embeddings of the same rows, side by side."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from skdreval._adapters.embedding import embed_afresh
from skdreval._adapters.geometry import geometry_named
from skdreval._adapters.refit import unfitted_copy
from skdreval._adapters.table import Table
from skdreval._geometry import FLAT, get_geometry
from skdreval._validation.data import listing
from skdreval.benchmark import ComparisonResult
from skdreval.plot._base import flat_axes
from skdreval.plot._inputs import check_paired, fitted_search, score_name
from skdreval.plot._points import Points, PointsDisplay
from skdreval.plot._scatter import Coloring, color_bar, draw_colored
from skdreval.plot._style import legend_options, legend_width

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class PanelDisplay(PointsDisplay):
    """A grid of embeddings with one colouring. `plot` takes an array of axes, and `ax_` is one.

    Parameters
    ----------
    embeddings : dict
        Arrays by title. Flat ones show their first two coordinates.
    color : array-like of shape (n_samples,), default=None
        As in `EmbeddingDisplay`.
    output_metrics : dict, default=None
        The geometry of those that are not flat, by title.
    """

    def __init__(
        self,
        embeddings: Mapping[str, ArrayLike],
        color: ArrayLike | None = None,
        *,
        output_metrics: Mapping[str, str] | None = None,
    ) -> None:
        if not embeddings:
            raise ValueError("There is no embedding to draw.")
        tables = {f"embeddings[{title!r}]": table for title, table in embeddings.items()}
        check_paired(**tables, color=color)
        self.embeddings = {title: np.asarray(embedding) for title, embedding in embeddings.items()}
        self.color = color
        self.output_metrics = dict(output_metrics or {})
        if unknown := [title for title in self.output_metrics if title not in embeddings]:
            raise ValueError(f"output_metrics names {listing(unknown)}, which embeddings does not hold.")
        for title, output_metric in self.output_metrics.items():
            get_geometry(output_metric).check_dimensions(self.embeddings[title].shape[1])
        lengths = sorted({len(embedding) for embedding in self.embeddings.values()})
        if len(lengths) > 1:
            raise ValueError(f"The embeddings must be of the same rows, but have {listing(lengths)} of them.")
        self._coloring = Coloring(color, lengths[0])
        side_of_square = math.ceil(math.sqrt(len(embeddings)))
        self._columns = min(len(embeddings), max(3, side_of_square))

    @classmethod
    def from_estimator(
        cls,
        search: BaseEstimator,
        X: Table | None = None,
        color: ArrayLike | None = None,
        *,
        score: str | None = None,
        most: int = 12,
        ax: np.ndarray | None = None,
        **scatter_options: Any,
    ) -> Self:
        """Draw the best candidates of a search, best first.

        Parameters
        ----------
        search : estimator
            A fitted `UMAPSearch`, `GridSearchCV` or the like, or a pipeline that holds one.
        X : array-like or sparse matrix of shape (n_samples, n_features), default=None
            The data on which the candidates are fitted again. A `UMAPSearch` needs none, as it has kept each
            one's median layout.
        color : array-like of shape (n_samples,), default=None
            Labels or numbers, as in `EmbeddingDisplay`.
        score : str, default=None
            Which of the search's scores to order by. None is the one that it refits by, or else its first.
        most : int, default=12
            The most candidates to draw.
        ax : array of matplotlib Axes, default=None
            Where to draw, one for each part. None makes a new figure.
        **scatter_options
            Passed to matplotlib's `Axes.scatter`, as in `plot`.

        Returns
        -------
        PanelDisplay
            The display, drawn.
        """
        search = fitted_search(search)
        check_paired(X=X, color=color)
        means = search.cv_results_[f"mean_test_{score_name(search, score)}"]
        n_shown = min(most, np.isfinite(means).sum())
        embeddings = {}
        output_metrics = {}
        for place, candidate in enumerate(np.argsort(-means)[:n_shown], start=1):
            params = search.cv_results_["params"][candidate]
            settings = [f"{name.rpartition('__')[2]}={value}" for name, value in params.items()]
            title = "\n".join([f"{place}. score {means[candidate]:.3f}", *settings])
            embeddings[title], output_metrics[title] = _embedding_of(search, candidate, X)
        return cls(embeddings, color, output_metrics=output_metrics).plot(ax, **scatter_options)

    @classmethod
    def from_result(
        cls,
        result: ComparisonResult,
        color: ArrayLike | None = None,
        *,
        most: int = 30,
        ax: np.ndarray | None = None,
        **scatter_options: Any,
    ) -> Self:
        """Draw a comparison's methods, best first, each at its smallest size and first seed.

        Parameters
        ----------
        result : ComparisonResult
            Of one data set. Choose one of several with `result.select(dataset=...)`.
        color : array-like of shape (n_samples,), default=None
            Labels or numbers, as in `EmbeddingDisplay`.
        most : int, default=30
            The most methods to draw.
        ax : array of matplotlib Axes, default=None
            Where to draw, one for each part. None makes a new figure.
        **scatter_options
            Passed to matplotlib's `Axes.scatter`, as in `plot`.

        Returns
        -------
        PanelDisplay
            The display, drawn.
        """
        data_sets = result.results.dataset.unique().tolist()
        if len(data_sets) > 1:
            raise ValueError(f"Choose one of the data sets {listing(data_sets)} with result.select(dataset=...).")
        first: dict[str, np.ndarray] = {}
        for name in sorted(result.embeddings, key=lambda name: name[2:]):  # By size, then by seed.
            _, method, _, _ = name
            first.setdefault(method, result.embeddings[name])
        methods = [method for method in result.ranking().index if method in first][:most]
        embeddings = {method: first[method] for method in methods}
        output_metrics = {method: name for method, name in result.output_metrics.items() if method in methods}
        return cls(embeddings, color, output_metrics=output_metrics).plot(ax, **scatter_options)

    def _rows(self) -> int:
        return math.ceil(len(self.embeddings) / self._columns)

    def _figure_size(self) -> tuple[float, float]:
        names = self._coloring.listed_names
        extra_title_lines = max(str(title).count("\n") for title in self.embeddings)
        width = 2.3 * self._columns + legend_width(names)
        grid_height = (2.2 + 0.15 * extra_title_lines) * self._rows()
        legend_height = 0.2 * (len(names) + 2)
        return width, max(grid_height, legend_height)

    def _new_axes(self, figure: Figure) -> np.ndarray:
        return figure.subplots(self._rows(), self._columns, squeeze=False)

    def _draw(self, ax: Axes | np.ndarray) -> None:
        axes = flat_axes(ax)
        if len(axes) < len(self.embeddings):
            raise ValueError(f"{len(self.embeddings)} embeddings need as many axes, not {len(axes)}.")
        palette = None
        for cell, (title, embedding) in zip(axes, self.embeddings.items(), strict=False):
            projection = get_geometry(self.output_metrics.get(title, FLAT.name)).projection()
            points = Points(cell, embedding, projection, self._scatter_options, area=0.2)
            if palette is None:  # A class has one colour throughout.
                palette = self._coloring.palette(points, self._scatter_options)
            scale = draw_colored(points, self._coloring, palette, self._scatter_options)
            cell.set_title(str(title), fontsize="small")
        for unused in axes[len(self.embeddings) :]:
            unused.set_axis_off()
        if scale is not None:
            color_bar(np.array(axes), scale, "")
        elif palette is not None:
            self._draw_legend(palette)

    def _draw_legend(self, palette: np.ndarray) -> None:
        handles, labels = self._coloring.legend_entries(palette)
        if not handles:
            return
        options = legend_options(len(handles))
        if self.figure_.get_constrained_layout():
            self.figure_.legend(handles, labels, loc="outside right center", **options)
        else:
            self.figure_.legend(handles, labels, loc="center right", **options)


def _embedding_of(search: BaseEstimator, candidate: int, X: Table | None) -> tuple[np.ndarray, str]:
    """Give a candidate's embedding and the name of its geometry."""
    params = search.cv_results_["params"][candidate]
    if hasattr(search, "embeddings_"):
        geometry = geometry_named(params.get("output_metric", FLAT.name))
        return search.embeddings_[candidate], geometry.name
    if X is None:
        raise ValueError("This search kept no layouts; pass X, so that its candidates can be fitted again.")
    model = unfitted_copy(search.estimator).set_params(**params)
    return embed_afresh(model, X)
