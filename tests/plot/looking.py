"""Reading a drawn figure."""

import itertools

import numpy as np
from matplotlib.collections import PathCollection
from matplotlib.text import Text


def boxes_of_texts(ax):
    """Draw the figure, and give the visible texts of the axes, each with its box in pixels."""
    ax.get_figure(root=True).draw_without_rendering()
    shown = [text for text in ax.texts if text.get_visible()]
    return [(text.get_text(), Text.get_window_extent(text)) for text in shown]


def overlapping(named_boxes):
    return [(a, b) for (a, first), (b, second) in itertools.combinations(named_boxes, 2) if first.overlaps(second)]


def drawn(ax):
    return np.vstack([part.get_offsets() for part in ax.collections if isinstance(part, PathCollection)])
