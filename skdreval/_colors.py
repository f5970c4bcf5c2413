"""Colours for classes, chosen so that those which lie side by side in a picture look different."""

import math
from functools import cache

import numpy as np
from scipy import sparse
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist

# Okabe and Ito's colours and three of Paul Tol's, which stay apart under the common colour blindnesses.
COLORS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9"),
    *("#D55E00", "#332288", "#DDCC33", "#882255", "#000000"),
)
# Twenty cannot all stay apart in that way, so those that look alike go to classes that lie far apart.
PALETTE = (
    *COLORS,
    *("#88CC66", "#AA33CC", "#8C5A2B", "#FF9988", "#115533"),
    *("#44DDCC", "#9988FF", "#DD1144", "#889900", "#FF55CC"),
)
GREY = "#BBBBBB"  # Noise and missing values.

_SAMPLED_ROWS = 10_000
_SAMPLED_PER_CLASS = 20
_NEAR = 0.02  # Of the picture's width.
_ALIKE = 20.0  # A difference in CIELAB that is easily missed between small points.
_COST_OF_THE_SAME = 1000.0
_COST_OF_A_USE = 0.2
_WEIGHT_OF_NEXT_BUT_ONE = 0.001
_CORNERS = np.array([(-1, -1), (-1, 2), (2, -1), (2, 2)])

# Machado, Oliveira and Fernandes (2009): linear RGB as seen without red cones, and without green ones.
_PROTANOPIA = np.array([[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]])
_DEUTERANOPIA = np.array([[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]])
_XYZ_OF_RGB = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def class_colors(points: np.ndarray, codes: np.ndarray, n_classes: int) -> list[str]:
    """Give a colour to each class of a picture. `codes` numbers the rows' classes from 0, with -1 for none.

    Up to ten classes get `COLORS` in order, whatever the picture, and up to twenty get a colour each.
    """
    if n_classes <= len(COLORS):
        return list(COLORS[:n_classes])
    closeness = _closeness(points, codes, n_classes)
    most_uses = 1
    if n_classes > len(PALETTE):
        most_uses = 2 * math.ceil(n_classes / len(PALETTE))
    choices = np.full(n_classes, -1)
    uses = np.zeros(len(PALETTE))
    crowded_first = np.argsort(-closeness.sum(axis=1), kind="stable")
    for code in np.tile(crowded_first, 2):  # The second time, each knows the colours of all its neighbours.
        if choices[code] >= 0:
            uses[choices[code]] -= 1
        row = slice(*closeness.indptr[code : code + 2])
        taken = choices[closeness.indices[row]]
        costs = (closeness.data[row] * (taken >= 0)) @ _likeness()[taken] + _COST_OF_A_USE * uses
        choices[code] = np.where(uses < most_uses, costs, np.inf).argmin()
        uses[choices[code]] += 1
    return [PALETTE[choice] for choice in choices]


def sample_of_each(codes: np.ndarray, most: int) -> np.ndarray:
    """Give the positions of up to `most` random rows of each class, class after class."""
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(codes >= 0))
    rows = shuffled[np.argsort(codes[shuffled], kind="stable")]
    ranks = np.arange(len(rows)) - np.searchsorted(codes[rows], codes[rows])
    return rows[ranks < most]


def _closeness(points: np.ndarray, codes: np.ndarray, n_classes: int) -> sparse.csr_array:
    """Say, from 0 to 1, how much of a border each two classes share in the first two coordinates."""
    codes = np.where(np.isfinite(points).all(axis=1), codes, -1)
    rng = np.random.default_rng(0)
    anywhere = rng.permutation(np.flatnonzero(codes >= 0))[:_SAMPLED_ROWS]
    rows = np.union1d(anywhere, sample_of_each(codes, _SAMPLED_PER_CLASS))
    if len(rows) == 0:
        return sparse.csr_array((n_classes, n_classes))
    places = points[rows, :2] - points[rows, :2].min(axis=0).astype(np.float64)
    # The triangulation needs points that are distinct and not all on a line.
    places = places / (places.max() or 1) + rng.uniform(0, 1e-4, (len(rows), 2))
    starts, tails = Delaunay(np.vstack([places, _CORNERS])).vertex_neighbor_vertices
    heads = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    between_rows = np.maximum(heads, tails) < len(rows)
    heads = heads[between_rows]
    tails = tails[between_rows]
    weights = 1 / (1 + np.linalg.norm(places[heads] - places[tails], axis=1) / _NEAR)
    ends = codes[rows[heads]], codes[rows[tails]]
    borders = _without_diagonal(sparse.coo_array((weights, ends), (n_classes, n_classes)).tocsr()).tanh()
    if borders.nnz > 20 * n_classes:  # The classes are mixed, and all would be next but one.
        return borders
    return borders + _WEIGHT_OF_NEXT_BUT_ONE * _without_diagonal(borders @ borders)


def _without_diagonal(matrix: sparse.csr_array) -> sparse.csr_array:
    return matrix - sparse.diags_array(matrix.diagonal())


@cache
def _likeness() -> np.ndarray:
    """Give the cost of each two colours side by side, summed over three kinds of sight."""
    rgb = np.array([list(bytes.fromhex(color[1:])) for color in PALETTE]) / 255
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    likeness = _COST_OF_THE_SAME * np.eye(len(PALETTE))
    for sight in (np.eye(3), _PROTANOPIA, _DEUTERANOPIA):
        lab = _cielab((linear @ sight.T).clip(0, 1))
        likeness += np.exp(-np.square(cdist(lab, lab) / _ALIKE) / 2)
    return likeness


def _cielab(linear_rgb: np.ndarray) -> np.ndarray:
    shares = linear_rgb @ _XYZ_OF_RGB.T / _XYZ_OF_RGB.sum(axis=1)
    x, y, z = np.where(shares > 0.008856, np.cbrt(shares), 7.787 * shares + 4 / 29).T
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])
