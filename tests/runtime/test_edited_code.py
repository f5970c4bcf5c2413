"""What `memory=` and the kept workers do when a user's code changes."""

import importlib
import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_iris

from skdreval._runtime.jobs import Jobs
from skdreval._runtime.store import Store
from skdreval.benchmark import compare_reducers

X = load_iris().data[::3]
SOURCE = """
import dataclasses, functools, threading
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

COLUMNS = [0, 1]
LOCK = threading.Lock()

@dataclasses.dataclass
class Options:
    power: int = 1

@functools.cache
def offset():
    with LOCK:
        return 0.0

def pick(X, scale=1.0):
    return X[:, COLUMNS] * scale + offset() if "a" in {"a", "b", "c"} else pick(X)

class Base(TransformerMixin, BaseEstimator):
    @property
    def sign(self):
        return +1

    def fit(self, X, y=None):
        return self

class Mine(Base):
    def transform(self, X):
        return self.sign * np.abs(pick(X)) ** Options().power

def first_row(X):
    return Mine().fit_transform(X)[0].tolist()
"""
EDITS = [
    ("np.abs", "np.exp"),
    ("[0, 1]", "[2, 3]"),
    ("scale=1.0", "scale=2.0"),
    ("return 0.0", "return 5.0"),
    ("return +1", "return -1"),
    ("int = 1", "int = 2"),
]


def defined(source):
    """Run the source as a notebook runs a cell."""
    names = {"__name__": "__main__"}
    exec(source, names)
    return names["Mine"]()


@pytest.mark.parametrize("edit", EDITS, ids=str)
def test_a_key_follows_all_the_code_that_an_estimator_runs(edit, tmp_path):
    name = Store(tmp_path).name
    assert name(defined(SOURCE)) == name(defined("\n\n" + SOURCE)) != name(defined(SOURCE.replace(*edit)))


def test_a_key_is_the_same_in_each_process_and_after_use(tmp_path):
    script = f"""{SOURCE}
import copy, cloudpickle
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from skdreval._runtime.store import Store
method = make_pipeline(Mine(), FunctionTransformer(lambda X: X + 1), FunctionTransformer(np.log))
print(Store({str(tmp_path)!r}).name(method))
cloudpickle.dumps(method)
copy.deepcopy(method).fit_transform(np.eye(3))
print(Store({str(tmp_path)!r}).name(method))
"""
    keys = []
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        keys += subprocess.check_output([sys.executable, "-c", script], env=environment).split()
    assert keys == [keys[0]] * 4


def test_another_version_of_ours_recomputes(tmp_path, monkeypatch):
    store = Store(tmp_path)
    assert [store.get("key", int, 1), store.get("key", int, 2)] == [1, 1]
    monkeypatch.setattr("skdreval._runtime.store.__version__", "99.0.0")
    assert store.get("key", int, 3) == 3


def embedding(method, memory):
    result = compare_reducers(X, methods={"mine": method}, measures=["saturn"], memory=memory, verbose=0)
    return result.embeddings["data", "mine", 2, 0]


def test_a_redefined_estimator_is_fitted_anew(tmp_path):
    source = SOURCE.replace(" + offset()", "")  # A notebook's lock cannot be sent to a worker.
    np.testing.assert_allclose(embedding(defined(source), tmp_path), X[:, :2])
    np.testing.assert_allclose(embedding(defined(source.replace("[0, 1]", "[2, 3]")), tmp_path), X[:, 2:])


def test_a_reloaded_module_reaches_the_memory_and_the_kept_workers(tmp_path, monkeypatch):
    path = tmp_path / "my_method.py"
    path.write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("my_method")
    monkeypatch.setitem(sys.modules, "my_method", sys.modules.pop("my_method"))  # Gone after the test.
    for columns in [0, 1], [2, -1]:
        path.write_text(SOURCE.replace("[0, 1]", str(columns)))
        importlib.reload(module)
        np.testing.assert_allclose(embedding(module.Mine(), tmp_path / "memory"), X[:, columns])
        rows = Jobs(2, 0).run("", module.first_row, [()] * 2, shared=X, prefer="processes")
        assert rows == [X[0, columns].tolist()] * 2


def test_kept_workers_find_a_module_in_a_folder_that_joined_the_path_later(tmp_path, monkeypatch):
    assert Jobs(2, 0).run("", len, [()] * 2, shared=X, prefer="processes") == [len(X)] * 2
    (tmp_path / "late_module.py").write_text("def width(X): return X.shape[1]")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("late_module")
    monkeypatch.setitem(sys.modules, "late_module", sys.modules.pop("late_module"))  # Gone after the test.
    assert Jobs(2, 0).run("", module.width, [()] * 2, shared=X, prefer="processes") == [4, 4]
