"""The seeds that come from `random_state`."""

from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np


def draw_seed(random_state: Any) -> int:
    """Give a master seed. None is fresh entropy, which leaves NumPy's global generator alone."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    if isinstance(random_state, Integral):
        return _seed_from_number(int(random_state))
    from sklearn.utils import check_random_state

    return int(check_random_state(random_state).randint(2**31 - 1))


@lru_cache  # Seeding a RandomState costs as much as a small measure.
def _seed_from_number(number: int) -> int:
    return int(np.random.RandomState(number).randint(2**31 - 1))


def run_seed(master: int, run: int) -> int:
    return int(master + run) % 2**31
