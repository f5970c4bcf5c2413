"""What a release stored still opens with the same answers, and the code of its manual still runs."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest

import skdreval
from skdreval._runtime import pickling
from tests.manual import run_page
from tests.releases.answers import answers

HERE = Path(__file__).parent


def name_of(path):
    return str(path.relative_to(HERE))


def assert_same(found, expected, name):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_same(found[key], value, f"{name}[{key!r}]")
    elif isinstance(expected, float | np.ndarray) and np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6, err_msg=name)
    else:
        np.testing.assert_equal(found, expected, err_msg=name)


@pytest.mark.parametrize("path", sorted(HERE.glob("*/*.pickle.gz")), ids=name_of)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_pickle_opens_with_the_same_answers(path):
    stored, rows, expected = pickle.loads(gzip.decompress(path.read_bytes()))
    assert_same(answers(stored, rows), expected, "as opened")
    assert_same(answers(pickle.loads(pickle.dumps(stored)), rows), expected, "as stored again")


@pytest.mark.parametrize("page", sorted(HERE.glob("*/manual/*.txt")), ids=name_of)
def test_the_code_of_a_released_manual_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_page(page, hold_outputs=False) > 0  # The changelog lists the defaults that have changed.


@pytest.mark.parametrize("path", sorted(HERE.glob("0.1.0/*.pickle.gz")), ids=name_of)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_new_pickle_names_our_version_and_warns_an_earlier_one(path, monkeypatch):
    stored = pickle.loads(gzip.decompress(path.read_bytes()))[0]
    content = pickle.dumps(stored)
    assert skdreval.__version__.encode() in content
    monkeypatch.setattr(pickling, "__version__", "0.1.5")
    with pytest.warns(UserWarning, match=f"pickled by skdreval {skdreval.__version__}"):
        pickle.loads(content)
