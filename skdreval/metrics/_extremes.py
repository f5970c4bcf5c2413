"""Rows so far from the rest that a plain sample, with or without them, would misjudge all distances."""

from typing import NamedTuple

import numpy as np

from skdreval._distances.dense import PointSpace
from skdreval._distances.space import Space
from skdreval._runtime.blocks import row_blocks
from skdreval._runtime.threads import map_threads

EXTREME_LEVERAGE = 20
_LANDMARKS = 5


def leverages(original: Space, embedded: Space, seed: int) -> np.ndarray:
    """Give each row's distance from typical rows, or its square, over the mean: the most in either space."""
    landmarks = np.random.default_rng([seed, 2]).choice(original.n, _LANDMARKS, replace=False)
    found = np.zeros(original.n)
    for space in original, embedded:
        distances = np.median(_distances_to(landmarks, space), axis=1)
        if distances.max() > 0:
            distances /= distances.max()
            for sizes in distances, distances**2:  # In the squares, the farthest row can hide other far ones.
                found = np.maximum(found, sizes / sizes.mean())
    return found


def _distances_to(landmarks: np.ndarray, space: Space) -> np.ndarray:
    if not isinstance(space, PointSpace):
        return space.distances(landmarks).T
    few = space.take(landmarks)  # The other way round would pack a copy of all the data.
    blocks = row_blocks(np.arange(space.n), space.data.shape[1])
    return np.concatenate(map_threads(lambda rows: few.to_distances(few.keys_from(space.data[rows])), blocks))


class PrioritySample(NamedTuple):
    """Samples of any size, in which a row's chance grows with its importance until it is sure to be drawn."""

    order: np.ndarray  # A sample is the start of this.
    importance: np.ndarray  # In that order, as are the priorities.
    priorities: np.ndarray

    @classmethod
    def of(cls, importance: np.ndarray, rng: np.random.Generator) -> "PrioritySample":
        priorities = importance / (1 - rng.random(len(importance)))
        order = np.argsort(-priorities)
        return cls(order, importance[order], priorities[order])

    def weights(self, size: int) -> np.ndarray:
        """Say for how many rows each of the first `size` stands: 1 if it was sure to be drawn. They sum to all."""
        if size >= len(self.order):
            return np.ones(len(self.order))
        weights = np.maximum(self.priorities[size] / self.importance[:size], 1)
        others = weights - 1
        return 1 + others * ((len(self.order) - size) / others.sum())
