"""Labels as people have them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skdreval._validation.labels import encode_labels, read_labels

GRADES = ["low", "mid", "high"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("y", "codes"),
    [
        (np.array([1, -1, 0, 1]), [1, -1, 0, 1]),
        (pd.Categorical(["1", "-1", "0"]), [1, -1, 0]),
        ([1, -1, -1], [1, 0, 0]),
        ([-2, -1, 0], [0, 1, 2]),
        ([-1, 0.5, 2], [0, 1, 2]),
        (pd.Categorical([-1, 0, 1], ordered=True), [0, 1, 2]),
        (np.ma.array([5, 9, 7], mask=[0, 1, 0]), [0, -1, 1]),
        (np.ma.array([["b"], ["c"], ["a"]], mask=[0, 1, 0]), [1, -1, 0]),
        (["basal", "basal ", " ", None, np.nan, " apical"], [1, 1, -1, -1, -1, 0]),
        (pd.Series([2, None, 1], dtype="Int64"), [1, -1, 0]),
        (pl.Series([2.0, None, np.nan, 1.0]), [1, -1, -1, 0]),
        (pl.DataFrame({"y": ["b", None, "a"]}), [1, -1, 0]),
        ([True, False], [1, 0]),
    ],
)
def test_codes(y, codes):
    assert encode_labels(y, np.zeros((len(codes), 1))).tolist() == codes


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.Categorical, pl.Series])
@pytest.mark.parametrize(
    ("names", "ordered"),
    [
        (["0.5", "2", "10"], True),
        (["0", "50 nM", "0.1 uM", "2 uM", "10uM", "1 mM"], True),
        (["30 min", "2 h", "12 h", "1 day"], True),
        (["control", "2 mg", "10 mg"], False),
        (["day 2", "day 10"], False),
        (["a", "b", "c"], False),
        ([2, 10, 30], True),
    ],
)
def test_order_follows_the_values(form, names, ordered):
    labels = read_labels(form(names[::-1]))
    assert (labels.names, labels.ordered) == (names, ordered)
    assert labels.codes.tolist() == list(range(len(names)))[::-1]


@pytest.mark.parametrize(
    ("y", "ordered"),
    [
        (pl.Series(["high", "low", None], dtype=pl.Enum(GRADES)), True),
        (pd.Categorical(["high", "low", None], GRADES, ordered=True), True),
        (pd.Series(pd.Categorical(["high", "low", None], GRADES)), False),
    ],
)
def test_a_declared_order_is_kept(y, ordered):
    labels = read_labels(y)
    assert (labels.codes.tolist(), labels.names, labels.ordered) == ([1, 0, -1], ["low", "high"], ordered)


def test_names_that_differ_in_case_are_listed():
    with pytest.warns(UserWarning, match="'Basal', 'basal'"):
        assert read_labels(["Basal", "basal ", "other"]).codes.tolist() == [0, 1, 2]


@pytest.mark.parametrize("y", [[1, 2], np.zeros((3, 2)), "name", pl.DataFrame({"a": [1] * 3, "b": [1] * 3})])
def test_one_label_for_each_row(y):
    with pytest.raises(ValueError, match="one label for each of 3 rows"):
        encode_labels(y, np.zeros((3, 1)))
