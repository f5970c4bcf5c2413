"""An embedding, coloured."""

from typing import Any, Self

import numpy as np
import pandas as pd

from skdreval._base.checks import as_numbers, check_same_index, dense
from skdreval._base.optional import require
from skdreval._base.parameters import check_choice
from skdreval._reducers.dissect import dissect
from skdreval._reducers.fresh import geometry_of
from skdreval._space.geometry import get_geometry
from skdreval.metrics import row_scores
from skdreval.plot._base import COLORS, GREY, LINE_GREY, MARKERS, Display, last_step, side_legend, style_of
from skdreval.plot._projections import Picture, globe, poincare_disc, world_map

_MOST_NAMED_CLASSES = len(COLORS) * len(MARKERS)


class Coloring:
    """One value for each row: a number on a scale, or a class. Noise (-1) and missing values are grey."""

    def __init__(self, color: Any, n: int, continuous: bool | None = None) -> None:
        values = pd.Series(np.zeros(n, int) if color is None else color)
        if len(values) != n:
            raise ValueError(f"color has {len(values)} values for {n} rows.")
        if continuous is None:
            continuous = values.dtype.kind in "fiu" and (
                bool((values % 1).any()) or values.nunique() > _MOST_NAMED_CLASSES
            )
            continuous &= values.dtype.kind == "f"
        self.numbers = values.to_numpy(float, na_value=np.nan) if continuous else None
        noise = values.isin([-1]) & (not continuous)
        self.codes, classes = pd.factorize(
            values.astype(object).mask(noise) if values.dtype.kind in "iub" else values.mask(noise), sort=True
        )
        self.names = (
            [] if color is None or continuous else [f"{c:g}" if isinstance(c, float) else str(c) for c in classes]
        )
        self.grey_name = " or ".join(
            name for name, rows in (("noise", noise), ("missing", values.isna())) if rows.any()
        )

    def legend_entries(self) -> tuple[list[Any], list[str]]:
        """Give handles and labels; none where classes are too many to tell apart."""
        names = self.names if len(self.names) <= _MOST_NAMED_CLASSES else []
        styles = [style_of(i) for i in range(len(names))] + [{"color": GREY, "marker": "o"}] * bool(self.grey_name)
        line = require("matplotlib.lines", "plot").Line2D
        return [line([], [], linestyle="", **style) for style in styles], names + [self.grey_name] * bool(
            self.grey_name
        )


def draw_embedding(
    ax: Any, Y: np.ndarray, coloring: Coloring, output_metric: str, projection: str = "map", area: float = 1
) -> Any:
    """Draw the finite rows. Give the scatter that carries a colour scale, if there is one."""
    shown = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(Y).all(axis=1)))  # No class is on top.
    picture, codes = _picture(Y[shown], output_metric, projection, ax.name == "3d"), coloring.codes[shown]
    size, scale = float(np.clip(area * 16_000 / len(shown), 0.4, 28)), None
    alpha = np.where(np.zeros(len(shown), bool) if picture.behind is None else picture.behind, 0.12, 0.85)

    def scatter(rows: np.ndarray, **options: Any) -> Any:
        options |= {"depthshade": False, "alpha": 0.85} if ax.name == "3d" else {"alpha": alpha[rows]}
        return ax.scatter(*picture.points[rows].T, s=size, linewidths=0, rasterized=len(shown) > 5000, **options)

    if (codes < 0).any():
        scatter(codes < 0, color=GREY)
    if coloring.numbers is not None and (codes >= 0).any():
        low, high = np.nanmin(coloring.numbers), np.nanmax(coloring.numbers)
        scale = scatter(
            codes >= 0, c=coloring.numbers[shown][codes >= 0], cmap="viridis", vmin=low - (low == high), vmax=high
        )
    else:
        palette = require("matplotlib.colors", "plot").to_rgba_array(COLORS)
        for i, marker in enumerate(MARKERS):
            if (rows := (codes >= 0) & (codes // len(COLORS) % len(MARKERS) == i)).any():
                scatter(rows, c=palette[codes[rows] % len(COLORS)], marker=marker)
    if area >= 1 and ax.name != "3d" and len(COLORS) < len(coloring.names) <= _MOST_NAMED_CLASSES:
        _name_classes(ax, picture, codes, coloring.names)
    _frame(ax, picture, flat_line=Y.shape[1] == 1)
    return scale


def _picture(Y: np.ndarray, output_metric: str, projection: str, solid: bool) -> Picture:
    if output_metric == "euclidean":
        spread = np.random.default_rng(0).random((len(Y), 2))  # Lifts one dimension off its line.
        return Picture(np.hstack([Y, spread])[:, : 2 + solid], [])
    if solid:
        raise ValueError("A curved embedding is drawn on ordinary axes, not on 3-D ones.")
    return (
        poincare_disc(Y) if output_metric == "hyperboloid" else globe(Y) if projection == "globe" else world_map(Y)
    )


def _name_classes(ax: Any, picture: Picture, codes: np.ndarray, names: list[str]) -> None:
    """Write each name on its class, since colours repeat and markers may be too small to see."""
    halo = [require("matplotlib.patheffects", "plot").withStroke(linewidth=2, foreground="w")]
    for code, name in enumerate(names):
        points = picture.points[(codes == code) & (True if picture.behind is None else ~picture.behind)]
        if len(points):
            middle = points[np.abs(points - np.median(points, axis=0)).sum(axis=1).argmin()]
            ax.text(*middle, name, ha="center", va="center", fontsize=7, path_effects=halo)


def _frame(ax: Any, picture: Picture, flat_line: bool) -> None:
    for i, line in enumerate(picture.lines):
        ax.plot(*line.T, color=LINE_GREY if i else "#666666", linewidth=0.6, zorder=0)
    if ax.name == "3d":
        ax.tick_params(labelcolor="none")  # Empty labels would break the layout in matplotlib 3.10.
    elif picture.lines:
        ax.set(aspect="equal", frame_on=False, xticks=[], yticks=[])
    else:
        ax.set(xticks=[], yticks=[], aspect="auto" if flat_line else "equal", adjustable="datalim")
        ax.spines[:].set_color(GREY)


class EmbeddingDisplay(Display):
    """An embedding in any geometry: flat in 2-D or 3-D, the sphere as a map or a globe, the hyperboloid as a disc.

    Parameters
    ----------
    embedding : array-like of shape (n_samples, n_components)
        Coordinates beyond the third (on 2-D axes, the second) and rows with NaN are not drawn.
    color : array-like of shape (n_samples,), default=None
        Labels, or numbers for a colour scale. Noise (-1) and missing values are grey.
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
        check_same_index(embedding, color, "color")
        check_choice(projection, "projection", ("map", "globe"))
        self.embedding, self.color = dense(as_numbers(embedding, "embedding")), color
        get_geometry(output_metric).check_dimensions(self.embedding.shape[1])
        self.output_metric, self.projection, self.color_name = output_metric, projection, color_name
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
        last, found = last_step(estimator), None if X is None else dissect(estimator, X, "auto")
        embedding = stored_embedding(last) if found is None else found.embedding
        options = {"output_metric": geometry_of(last).name if found is None else found.output_metric} | options
        if isinstance(color, str):
            options = {"continuous": True, "color_name": color} | options
            if color == "confidence" and X is None and hasattr(last, "confidence_"):
                color = last.confidence_
            elif color == "confidence" or found is None:
                raise ValueError("color='confidence' needs a fitted consensus and no X; a measure needs X.")
            else:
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


def color_bar(axes: Any, scale: Any, title: str) -> None:
    opaque = require("matplotlib.cm", "plot").ScalarMappable(scale.norm, scale.cmap)
    np.ravel(axes)[0].figure.colorbar(opaque, ax=axes, label=title, shrink=0.8)


def stored_embedding(estimator: Any) -> np.ndarray:
    for name in "embedding_", "best_embedding_":
        if hasattr(estimator, name):
            return getattr(estimator, name)
    raise ValueError(f"This {type(estimator).__name__} stores no embedding. Fit it, or pass X.")
