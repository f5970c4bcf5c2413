"""Data sets that are each one group, of the kinds that clusterers like to split."""

import itertools

import numpy as np

SIZES = (100, 500, 2000)
DIMENSIONS = (2, 5, 20, 50)

OF_ANY_DIMENSION = {
    "Gaussian": lambda rng, n, d: rng.normal(size=(n, d)),
    "uniform": lambda rng, n, d: rng.uniform(size=(n, d)),
    "skewed": lambda rng, n, d: np.exp(0.7 * rng.normal(size=(n, d))),
    "falling spreads": lambda rng, n, d: rng.normal(0, 1 / np.arange(1, d + 1), (n, d)),
    "heavy tails": lambda rng, n, d: rng.normal(size=(n, d)) * rng.chisquare(3, (n, 1)) ** -0.5,
}


def half_circle(rng, n):
    angles = rng.uniform(0, np.pi, n)
    points = rng.normal(0, 0.1, (n, 10))
    points[:, 0] += np.cos(angles)
    points[:, 1] += np.sin(angles)
    return points


OF_ONE_DIMENSION = {
    "one large column": lambda rng, n: rng.normal(0, [1000, 1, 1, 1, 1, 1], (n, 6)),
    "rounded": lambda rng, n: np.round(rng.normal(0, 2, (n, 5))),
    "half circle": half_circle,
}


def draw_clouds(seed):
    """Give 69 clouds by name."""
    rng = np.random.default_rng(seed)
    clouds = {}
    for (kind, draw), n, d in itertools.product(OF_ANY_DIMENSION.items(), SIZES, DIMENSIONS):
        clouds[f"{kind}, {n} x {d}"] = draw(rng, n, d)
    for (kind, draw), n in itertools.product(OF_ONE_DIMENSION.items(), SIZES):
        clouds[f"{kind}, {n}"] = draw(rng, n)
    return clouds
