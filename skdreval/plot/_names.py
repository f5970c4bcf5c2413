"""Names on the classes of a picture, placed so that they cover no other name and no small class."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.distance import cdist

from skdreval._colors import sample_of_each
from skdreval._validation.optional import require
from skdreval.plot._style import BEHIND_TEXT, DARK_GREY, Keywords

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Annotation

    from skdreval.plot._arranger import Page

_MOST_NAMES = 500
_SAMPLED_PER_CLASS = 400
_SAMPLED_FOR_ANCHOR = 80
_CELL = 1.5  # The side of a cell of the page, in points. All lengths below are in cells.
_MARGINS = np.array([2, 1])
_REACH = 36  # How far a name may move from its class.
_FARTHEST_WITHOUT_LINE = 2
_SMALL = 5  # A class is small if it fills fewer cells than so many of its name.
_COST_OF_COVERING = 25  # For a name that lies wholly on other classes, against a move by one cell.
_COST_OF_CROSSING = 30  # For a line that runs through a name.
_PULL_TO_CENTRE = 0.1
_STEPS_ALONG_A_LINE = np.linspace(0, 1, 16, endpoint=False)[:, None, None]
_PLACES_TRIED_FOR_A_LINE = 1000


class Names:
    """Writes each name on the densest part of its class, or beside it with a line, or else not at all.

    `codes` numbers the classes of `points` from 0, with -1 for none. The largest classes choose first.
    `point_size` is an area, as in `Axes.scatter`.
    """

    def __init__(
        self,
        ax: Axes,
        points: np.ndarray,
        codes: np.ndarray,
        names: Sequence[str],
        *,
        font_size: float,
        point_size: float,
    ) -> None:
        from skdreval.plot._arranger import Arranger

        sizes = np.bincount(codes[codes >= 0], minlength=len(names))
        present = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        named = present[:_MOST_NAMES]
        sample = sample_of_each(codes, _SAMPLED_PER_CLASS)
        self._point_radius = math.ceil(math.sqrt(point_size) / 2 / _CELL)
        self._n_classes = len(present)
        self._samples = [points[sample[codes[sample] == code]] for code in named]

        style: Keywords = {"textcoords": "offset points", "in_layout": False}
        centred: Keywords = {"ha": "center", "va": "center", "size": font_size, "bbox": BEHIND_TEXT}
        self._texts = [
            ax.annotate(names[code], _densest(members), (0, 0), **centred, **style)
            for code, members in zip(named, self._samples, strict=True)
        ]
        self._lines = require("matplotlib.collections", "plot").LineCollection(
            [], colors=DARK_GREY, linewidths=0.5, transform=ax.transAxes, zorder=2.5, in_layout=False
        )
        ax.add_artist(self._lines)
        in_corner: Keywords = {"xycoords": "axes fraction", "ha": "right", "va": "bottom"}
        self._note = ax.annotate("", (1, 0), (-2, 2), size=7, color=DARK_GREY, **in_corner, **style)
        ax.add_artist(Arranger(self._arrange))

    def _arrange(self, page: Page) -> None:
        grid = _Grid((page.size / _CELL).astype(int))
        cells = [grid.cells_of(page.places(members) / _CELL, self._point_radius) for members in self._samples]
        boxes = [_box_of(text, page) for text in self._texts]
        for own, box in zip(cells, boxes, strict=True):
            grid.n_classes[own] += 1
            grid.barred[own] |= len(own[0]) < _SMALL * box.prod()
        self._note.set_text(self._count(self._n_classes))
        width, height = _box_of(self._note, page) + 2
        grid.barred[-width:, :height] = True

        lines = []
        for text, own, box in zip(self._texts, cells, boxes, strict=True):
            anchor = page.places(np.array(text.xy)) / _CELL
            grid.n_classes[own] -= 1
            corner = grid.best_corner(anchor, box)
            grid.n_classes[own] += 1
            text.set_visible(corner is not None)
            if corner is None:
                continue
            grid.take_box(corner, box)
            text.set_position(tuple((corner + box / 2 - anchor) * _CELL))
            nearest = anchor.clip(corner, corner + box)
            if np.linalg.norm(nearest - anchor) > _FARTHEST_WITHOUT_LINE:
                lines.append(np.array([anchor, nearest]) * _CELL / page.size)
                grid.take_line(anchor, nearest)
        self._lines.set_segments(lines)
        n_shown = sum(text.get_visible() for text in self._texts)
        self._note.set(text=self._count(n_shown), visible=n_shown < self._n_classes)

    def _count(self, n_shown: int) -> str:
        return f"{n_shown:,} of {self._n_classes:,} named"


class _Grid:
    """The page in cells, and what lies on each."""

    def __init__(self, shape: np.ndarray) -> None:
        self.shape = shape
        self.n_classes = np.zeros(shape, int)
        self.barred = np.zeros(shape, bool)
        self.has_name = np.zeros(shape, bool)

    def cells_of(self, places: np.ndarray, radius: int) -> tuple[np.ndarray, ...]:
        """Give the indices of the cells that points at these places cover."""
        steps = np.arange(-radius, radius + 1)
        around = np.dstack(np.meshgrid(steps, steps)).reshape(-1, 1, 2)
        cells = (np.floor(places) + around).reshape(-1, 2)
        inside = cells[((cells >= 0) & (cells < self.shape)).all(axis=1)].astype(int)
        return np.divmod(np.unique(inside[:, 0] * self.shape[1] + inside[:, 1]), self.shape[1])

    def best_corner(self, anchor: np.ndarray, box: np.ndarray) -> np.ndarray | None:
        """Give the lower left cell of the best place for a box, or None if every place within reach is barred."""
        if (anchor < 0).any() or (anchor >= self.shape).any():
            return None
        low = np.maximum(anchor.astype(int) - box - _REACH, 0)
        high = np.minimum(anchor.astype(int) + box + _REACH, self.shape)
        window = slice(low[0], high[0]), slice(low[1], high[1])
        is_free = _box_sums(self.barred[window], box) == 0
        corners = np.argwhere(is_free) + low
        if len(corners) == 0:
            return None
        covered = _box_sums(self.n_classes[window] > 0, box)[is_free] / box.prod()
        to_edge = anchor.clip(corners, corners + box) - anchor
        to_centre = corners + box / 2 - anchor
        costs = np.hypot(*to_edge.T) + _PULL_TO_CENTRE * np.hypot(*to_centre.T) + _COST_OF_COVERING * covered
        tried = np.argsort(costs)[:_PLACES_TRIED_FOR_A_LINE]
        across, up = (anchor + _STEPS_ALONG_A_LINE * to_edge[tried]).astype(int).T
        crosses = self.has_name[across, up].any(axis=1)
        return corners[tried[(costs[tried] + _COST_OF_CROSSING * crosses).argmin()]]

    def take_box(self, corner: np.ndarray, box: np.ndarray) -> None:
        cells = tuple(map(slice, corner, corner + box))
        self.barred[cells] = True
        self.has_name[cells] = True

    def take_line(self, start: np.ndarray, stop: np.ndarray) -> None:
        across, up = np.linspace(start, stop, 2 * _REACH, endpoint=False).astype(int).T
        self.barred[across, up] = True


def _box_of(text: Annotation, page: Page) -> np.ndarray:
    return np.ceil(page.size_of(text) / _CELL).astype(int) + _MARGINS


def _densest(points: np.ndarray) -> tuple[float, float]:
    """Give the middle of the densest part. The root lets near points count most, as a class may be in parts."""
    points = points[:_SAMPLED_FOR_ANCHOR]
    x, y = points[(cdist(points, points) ** 0.25).sum(axis=1).argmin()]
    return x, y


def _box_sums(grid: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Give the sum within a box at each corner where it fits."""
    totals = np.pad(grid, (1, 0)).cumsum(axis=0).cumsum(axis=1)
    width, height = box
    strips = totals[width:] - totals[:-width]
    return strips[:, height:] - strips[:, :-height]
