"""The seeds that come from `random_state`."""

from numbers import Integral
from typing import TypeAlias

import numpy as np

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None

_SEED_BOUND = 2**31 - 1


def draw_seed(random_state: RandomState) -> int:
    """Give a master seed. None is fresh entropy, which leaves NumPy's global generator alone."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(_SEED_BOUND))
    if isinstance(random_state, Integral):  # A small measure must not wait for scikit-learn's import.
        return int(np.random.RandomState(int(random_state)).randint(_SEED_BOUND))
    from sklearn.utils import check_random_state

    return int(check_random_state(random_state).randint(_SEED_BOUND))


def run_seed(master: int, run: int) -> int:
    return int(master + run) % 2**31
