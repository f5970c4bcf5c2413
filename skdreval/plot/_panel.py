"""Several embeddings of the same rows, side by side."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from skdreval._adapters.dissect import embed_afresh
from skdreval._adapters.refit import unfitted_copy
from skdreval._adapters.steps import geometry_named
from skdreval._geometry.geometry import get_geometry
from skdreval._validation.data import listing
from skdreval.benchmark import ComparisonResult
from skdreval.plot._base import Display, check_paired, legend_options
from skdreval.plot._scatter import Coloring, color_bar, draw_embedding
from skdreval.plot._search import fitted_search, score_name


class PanelDisplay(Display):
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
        self, embeddings: Mapping[str, Any], color: Any = None, *, output_metrics: Mapping[str, str] | None = None
    ) -> None:
        if not embeddings:
            raise ValueError("There is no embedding to draw.")
        check_paired(**{f"embeddings[{title!r}]": table for title, table in embeddings.items()}, color=color)
        self.embeddings = {title: np.asarray(embedding) for title, embedding in embeddings.items()}
        self.color = color
        self.output_metrics = dict(output_metrics or {})
        if unknown := [title for title in self.output_metrics if title not in embeddings]:
            raise ValueError(f"output_metrics names {listing(unknown)}, which embeddings does not hold.")
        for title, name in self.output_metrics.items():
            get_geometry(name).check_dimensions(self.embeddings[title].shape[1])
        if len(counts := sorted({len(embedding) for embedding in self.embeddings.values()})) > 1:
            raise ValueError(f"The embeddings must be of the same rows, but have {listing(counts)} of them.")
        self._coloring = Coloring(color, len(next(iter(self.embeddings.values()))))
        self._columns = min(len(embeddings), max(3, int(np.ceil(np.sqrt(len(embeddings))))))

    @classmethod
    def from_estimator(
        cls,
        search: Any,
        X: Any = None,
        color: Any = None,
        *,
        score: str | None = None,
        most: int = 12,
        ax: Any = None,
    ) -> Self:
        """Draw the `most` best candidates of a fitted search, best first.

        A `UMAPSearch` has kept each one's median layout. The candidates of a `GridSearchCV` are fitted
        again, on `X`.
        """
        search = fitted_search(search)
        check_paired(X=X, color=color)
        results = search.cv_results_
        embeddings = {}
        geometries = {}
        means = results[f"mean_test_{score_name(search, score)}"]
        for place, i in enumerate(np.argsort(-means)[: min(most, np.isfinite(means).sum())], 1):
            params = results["params"][i]
            lines = [f"{name.rpartition('__')[2]}={value}" for name, value in params.items()]
            title = "\n".join([f"{place}. score {means[i]:.3f}", *lines])
            if hasattr(search, "embeddings_"):
                embeddings[title] = search.embeddings_[i]
                geometries[title] = geometry_named(params.get("output_metric", "euclidean")).name
            elif X is None:
                raise ValueError(
                    "This search kept no layouts; pass X, so that its candidates can be fitted again."
                )
            else:
                model = unfitted_copy(search.estimator).set_params(**params)
                embeddings[title], geometries[title] = embed_afresh(model, X)
        return cls(embeddings, color, output_metrics=geometries).plot(ax)

    @classmethod
    def from_result(cls, result: ComparisonResult, color: Any = None, *, most: int = 30, ax: Any = None) -> Self:
        """Draw a comparison on one data set: the best method first, each at its smallest size and first seed."""
        if len(names := result.results.dataset.unique().tolist()) > 1:
            raise ValueError(f"Choose one of the data sets {listing(names)} with result.select(dataset=...).")
        keys = sorted(result.embeddings, key=lambda key: key[2:], reverse=True)
        first = {key[1]: result.embeddings[key] for key in keys}
        ranked = [method for method in result.ranking().index if method in first][:most]
        geometries = {method: name for method, name in result.output_metrics.items() if method in ranked}
        return cls({method: first[method] for method in ranked}, color, output_metrics=geometries).plot(ax)

    def _size(self) -> tuple[float, float]:
        title_lines = max(str(title).count("\n") for title in self.embeddings)
        height = (2.2 + 0.15 * title_lines) * -(-len(self.embeddings) // self._columns)
        return 2.3 * self._columns + 1.3 * min(-(-len(self._coloring.names) // 21), 3), max(
            height, 0.2 * min(len(self._coloring.names), 22)
        )

    def _new_axes(self, figure: Any) -> Any:
        return figure.subplots(-(-len(self.embeddings) // self._columns), self._columns, squeeze=False)

    def _draw(self, ax: Any) -> None:
        axes = np.ravel(ax)
        if len(axes) < len(self.embeddings):
            raise ValueError(f"{len(self.embeddings)} embeddings need as many axes, not {len(axes)}.")
        for one, (title, embedding) in zip(axes, self.embeddings.items(), strict=False):
            scale = draw_embedding(
                one, embedding, self._coloring, self.output_metrics.get(title, "euclidean"), area=0.2
            )
            one.set_title(str(title), fontsize="small")
        for unused in axes[len(self.embeddings) :]:
            unused.set_axis_off()
        if scale:
            color_bar(axes, scale, "")
        elif (entries := self._coloring.legend_entries())[0]:
            outside = self.figure_.get_constrained_layout()
            self.figure_.legend(
                *entries,
                loc="outside right center" if outside else "center right",
                **legend_options(len(entries[0])),
            )
