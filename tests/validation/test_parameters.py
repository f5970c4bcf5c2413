"""Counts, numbers and seeds."""

import numpy as np
import pytest
from sklearn.utils import check_random_state

from skdreval._validation.parameters import check_count, check_number
from skdreval._validation.seeds import draw_seed


def test_good_values_come_back_as_plain_numbers():
    assert repr(check_count(np.int8(2), "size", 2)) == "2"
    assert repr(check_number(np.float32(1), "share", 0, 1, open_low=True)) == "1.0"
    assert repr(check_number(0, "share", 0, 1)) == "0.0"


@pytest.mark.parametrize(
    ("value", "error"), [(True, TypeError), (2.0, TypeError), (None, TypeError), (0, ValueError)]
)
def test_a_bad_count_is_named(value, error):
    with pytest.raises(error, match=r"^size "):
        check_count(value, "size")


@pytest.mark.parametrize(
    ("value", "error"), [("1", TypeError), (0, ValueError), (1.1, ValueError), (np.nan, ValueError)]
)
def test_a_bad_number_is_named(value, error):
    with pytest.raises(error, match=r"^share "):
        check_number(value, "share", 0, 1, open_low=True)


@pytest.mark.parametrize("number", [0, np.uint32(7)])
def test_a_number_seeds_as_in_scikit_learn(number):
    assert draw_seed(number) == draw_seed(check_random_state(number))
