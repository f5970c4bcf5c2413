"""Names on the classes of a picture, placed so that they cover no other name and no small class."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.distance import cdist

from skdreval._colors import sample_of_each
from skdreval._validation.optional import require
from skdreval.plot._style import DARK_GREY, Keywords

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Annotation

    from skdreval.plot._arranger import Page

_MOST_NAMES = 500
_SAMPLED_PER_CLASS = 400
_SAMPLED_FOR_ANCHOR = 80
_CELL = 1.5  # The side of a cell of the page, in points. All lengths below are in cells.
_POINT_RADIUS = 1
_REACH = 36  # How far a name may move from its class.
_FARTHEST_WITHOUT_LINE = 2
_SMALL = 3  # A class is small if it fills fewer cells than so many of its name.
_COST_OF_COVERING = 25  # For a name that lies wholly on other classes, against a move by one cell.
_PULL_TO_CENTRE = 0.1


class Names:
    """Writes each name on the densest part of its class, or beside it with a line, or else not at all.

    `codes` numbers the classes of `points` from 0, with -1 for none. The largest classes choose first.
    """

    def __init__(
        self, ax: Axes, points: np.ndarray, codes: np.ndarray, names: Sequence[str], font_size: float
    ) -> None:
        from skdreval.plot._arranger import Arranger

        sizes = np.bincount(codes[codes >= 0], minlength=len(names))
        present = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        named = present[:_MOST_NAMES]
        sample = sample_of_each(codes, _SAMPLED_PER_CLASS)
        self._n_classes = len(present)
        self._samples = [points[sample[codes[sample] == code]] for code in named]

        halo = require("matplotlib.patheffects", "plot").withStroke(linewidth=2, foreground="w")
        style: Keywords = {"textcoords": "offset points", "in_layout": False}
        centred: Keywords = {"ha": "center", "va": "center", "size": font_size, "path_effects": [halo]}
        self._texts = [
            ax.annotate(names[code], _densest(members), (0, 0), **centred, **style)
            for code, members in zip(named, self._samples, strict=True)
        ]
        self._lines = require("matplotlib.collections", "plot").LineCollection(
            [], colors=DARK_GREY, linewidths=0.5, transform=ax.transAxes, zorder=2.5, in_layout=False
        )
        ax.add_artist(self._lines)
        self._note = ax.annotate(
            "", (1, 1), (0, 2), xycoords="axes fraction", ha="right", va="bottom", size=7, color=DARK_GREY, **style
        )
        ax.add_artist(Arranger(self._arrange))

    def _arrange(self, page: Page) -> None:
        shape = (page.size / _CELL).astype(int)
        cells = [_cells_of(page.places(members), shape) for members in self._samples]
        boxes = [np.ceil(page.size_of(text) / _CELL).astype(int) + np.array([2, 0]) for text in self._texts]
        n_classes_at = np.zeros(shape, int)
        barred = np.zeros(shape, bool)
        for own, box in zip(cells, boxes, strict=True):
            n_classes_at[own] += 1
            barred[own] |= len(own[0]) < _SMALL * box.prod()

        lines = []
        for text, own, box in zip(self._texts, cells, boxes, strict=True):
            anchor = page.places(np.array(text.xy)) / _CELL
            n_classes_at[own] -= 1
            corner = _best_corner(anchor, box, barred, n_classes_at)
            n_classes_at[own] += 1
            text.set_visible(corner is not None)
            if corner is None:
                continue
            barred[corner[0] : corner[0] + box[0], corner[1] : corner[1] + box[1]] = True
            text.set_position(tuple((corner + box / 2 - anchor) * _CELL))
            nearest = anchor.clip(corner, corner + box)
            if np.linalg.norm(nearest - anchor) > _FARTHEST_WITHOUT_LINE:
                lines.append(np.array([anchor, nearest]) * _CELL / page.size)
                _bar_line(barred, anchor, nearest)
        self._lines.set_segments(lines)
        _count_names(self._note, self._texts, self._n_classes)


def _densest(points: np.ndarray) -> tuple[float, float]:
    """Give the point that has a third of the others nearest to it. A class in two parts has no middle."""
    points = points[:_SAMPLED_FOR_ANCHOR]
    x, y = points[np.quantile(cdist(points, points), 1 / 3, axis=1).argmin()]
    return x, y


def _cells_of(places: np.ndarray, shape: np.ndarray) -> tuple[np.ndarray, ...]:
    """Give the indices of the cells that points at these places cover."""
    steps = np.arange(-_POINT_RADIUS, _POINT_RADIUS + 1)
    around = np.dstack(np.meshgrid(steps, steps)).reshape(-1, 1, 2)
    cells = (np.floor(places / _CELL) + around).reshape(-1, 2)
    inside = cells[((cells >= 0) & (cells < shape)).all(axis=1)].astype(int)
    return np.divmod(np.unique(inside[:, 0] * shape[1] + inside[:, 1]), shape[1])


def _best_corner(anchor: np.ndarray, box: np.ndarray, barred: np.ndarray, others: np.ndarray) -> np.ndarray | None:
    """Give the lower left cell of the best place for a box, or None if every place within reach is barred."""
    if (anchor < 0).any() or (anchor > barred.shape).any():
        return None
    low = np.maximum(anchor.astype(int) - box - _REACH, 0)
    high = np.minimum(anchor.astype(int) + box + _REACH, barred.shape)
    if (high - low < box).any():
        return None
    window = slice(low[0], high[0]), slice(low[1], high[1])
    is_free = _box_sums(barred[window], box) == 0
    corners = np.argwhere(is_free) + low
    if len(corners) == 0:
        return None
    covered = _box_sums(others[window] > 0, box)[is_free] / box.prod()
    from_edge = np.linalg.norm(anchor.clip(corners, corners + box) - anchor, axis=1)
    from_centre = np.linalg.norm(corners + box / 2 - anchor, axis=1)
    return corners[(from_edge + _PULL_TO_CENTRE * from_centre + _COST_OF_COVERING * covered).argmin()]


def _box_sums(grid: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Give the sum within a box at each corner where it fits."""
    totals = np.pad(grid, (1, 0)).cumsum(axis=0).cumsum(axis=1)
    width, height = box
    strips = totals[width:] - totals[:-width]
    return strips[:, height:] - strips[:, :-height]


def _bar_line(barred: np.ndarray, start: np.ndarray, stop: np.ndarray) -> None:
    cells = np.linspace(start, stop, 2 * _REACH).astype(int)
    barred[tuple(np.minimum(cells, np.array(barred.shape) - 1).T)] = True


def _count_names(note: Annotation, texts: list[Annotation], n_classes: int) -> None:
    n_shown = sum(text.get_visible() for text in texts)
    note.set(text=f"{n_shown:,} of {n_classes:,} named", visible=n_shown < n_classes)
