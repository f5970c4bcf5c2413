"""Drawing a scatter of very many points quickly. This module needs matplotlib, so import it late."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from skdreval._validation.optional import require

if TYPE_CHECKING:
    from matplotlib import artist, path, transforms
    from matplotlib.backend_bases import RendererBase
    from matplotlib.collections import PathCollection
else:
    artist = require("matplotlib.artist", "plot")
    path = require("matplotlib.path", "plot")
    transforms = require("matplotlib.transforms", "plot")

_N_LAYERS = 16  # Within one, each colour is drawn at once. With a single layer, one colour would hide the others.


class Stamps(artist.Artist):
    """Draws in place of a scatter whose points have no edges and few sizes.

    Matplotlib renders each point of a scatter of several colours anew. It is many times faster at stamping one
    marker in many places.
    """

    def __init__(self, scatter: PathCollection) -> None:
        super().__init__()
        self._scatter = scatter
        scatter.set_visible(False)
        self.set(zorder=scatter.get_zorder(), rasterized=scatter.get_rasterized(), in_layout=False)

    @artist.allow_rasterization
    def draw(self, renderer: RendererBase) -> None:
        scatter = self._scatter
        scatter.update_scalarmappable()
        places = np.asarray(scatter.get_offsets())
        colors = np.broadcast_to(scatter.get_facecolor(), (len(places), 4))
        sizes = np.broadcast_to(scatter.get_sizes(), len(places))
        context = renderer.new_gc()
        context.set_linewidth(0)
        context.set_foreground((0, 0, 0, 0))  # Agg draws a trace of an edge even at no width.
        context.set_snap(False)
        context.set_clip_rectangle(self.get_clip_box())
        for rows in _alike(colors, sizes):
            first = rows[0]
            scale = transforms.Affine2D().scale(np.sqrt(sizes[first]) * renderer.points_to_pixels(1))
            group = path.Path(places[rows])
            transform = scatter.get_offset_transform()
            renderer.draw_markers(context, scatter.get_paths()[0], scale, group, transform, tuple(colors[first]))
        context.restore()


def _alike(colors: np.ndarray, sizes: np.ndarray) -> Iterator[np.ndarray]:
    """Yield groups of points with one colour and size, in nearly the points' own order."""
    rgba = (255 * colors).astype(np.uint8, order="C").view(np.uint32).ravel()
    looks = pd.factorize(sizes)[0].astype(np.int64) << 32 | rgba
    for layer in np.array_split(np.arange(len(looks)), _N_LAYERS):
        kinds = pd.factorize(looks[layer])[0]  # Numbered as they first appear.
        yield from np.split(layer[np.argsort(kinds, kind="stable")], np.bincount(kinds).cumsum()[:-1])
