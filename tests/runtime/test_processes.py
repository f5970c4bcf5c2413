"""What shows only in a new process: start-up, caches, forks, pickles and Ctrl-C."""

import os
import pickle
import pickletools
import platform
import shutil
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

import skdreval
from skdreval import (
    ConsensusUMAPClusterer,
    HDBSCANessScorer,
    SaturnScorer,
    UMAPSearch,
    WholeDataSplit,
    make_reducer,
)

PRELUDE = """
import os, sys
import numpy as np
from sklearn.datasets import make_blobs
import skdreval
X, y = make_blobs(100, 5, random_state=1)
"""


def run(script, **options):
    return subprocess.run(
        [sys.executable, "-c", PRELUDE + script],
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        timeout=500,
        **options,
    ).stdout


def test_saturn_loads_nothing_heavy():
    script = """
from sklearn.decomposition import PCA
from skdreval import SaturnScorer, WholeDataSplit
assert SaturnScorer()(PCA(2).fit(X), X) == skdreval.metrics.saturn_score(X, PCA(2).fit(X).transform(X))
print(*{"umap", "numba", "matplotlib"} & set(sys.modules))
"""
    assert run(script).strip() == ""


def test_measures_of_plain_arrays_load_neither_scikit_learn_nor_pandas():
    script = """
import sys, numpy as np, skdreval
X = np.random.default_rng(0).normal(size=(100, 5)) + 9 * np.arange(100)[:, None] // 50
skdreval.metrics.evaluate(X, X[:, :2], ["saturn", "trustworthiness", "hdbscaness", "spearman"], n_neighbors=5)
print(*{"sklearn", "pandas"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="This is about glibc's allocator.")
@pytest.mark.parametrize("allocator", [{}, {"MALLOC_TRIM_THRESHOLD_": "65536"}], ids=["default", "as under Dask"])
def test_a_new_process_does_not_page_each_block_in_anew(allocator):
    script = """
import resource
X = np.random.default_rng(0).normal(size=(4000, 5))
for _ in range(2):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    skdreval.metrics.evaluate(X, X[:, :2], "trustworthiness")
print((resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before) * resource.getpagesize())
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    assert int(run(script, env=environment | allocator)) < 8 * 4000**2 / 4  # A quarter of one space's distances.


def test_working_memory_from_the_environment_holds_before_scikit_learn_is_loaded():
    script = (
        "from skdreval._runtime.blocks import working_bytes as w; first = w(); import sklearn; print(first, w())"
    )
    environment = os.environ | {"SKLEARN_WORKING_MEMORY": "3"}
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, env=environment)
    assert printed.split() == [str(3 * 2**20)] * 2


def test_compiled_code_is_kept_between_processes():
    script = """
skdreval.ConsensusUMAPClusterer(4).fit(X)
from skdreval._umap.optimizer import _run_epochs
print(len(_run_epochs.stats.cache_hits), len(_run_epochs.stats.cache_misses))
"""
    assert [run(script), run(script)][1] == "1 0\n"


def test_compiled_code_follows_the_content_of_all_sources(tmp_path):
    package = shutil.copytree(
        Path(skdreval.__file__).parent, tmp_path / "skdreval", ignore=shutil.ignore_patterns("__pycache__")
    )
    helper = "from skdreval._simd.jit import inlined\n@inlined\ndef value(): return {}"
    caller = """
from skdreval._simd.jit import kernel
from skdreval._helper import value
@kernel
def call(): return value()
"""
    (package / "_helper.py").write_text(helper.format(1))
    (package / "_caller.py").write_text(caller)
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}

    def value_and_cache_hits():
        script = "from skdreval._caller import call; print(call(), len(call.stats.cache_hits))"
        command = [sys.executable, "-B", "-c", script]
        return subprocess.check_output(command, text=True, cwd=tmp_path, env=environment).strip()

    assert value_and_cache_hits() == "1 0"
    for path in package.rglob("*.py"):
        os.utime(path, (10**9, 10**9))
    assert value_and_cache_hits() == "1 1"
    (package / "_helper.py").write_text(helper.format(2))
    assert value_and_cache_hits() == "2 0"
    assert sorted(path.suffix for path in package.rglob("*.nb[ic]")) == [".nbc", ".nbi"]


def test_without_a_place_for_the_compile_cache(tmp_path):
    """A file stands where each cache folder would go, which stops root as well."""
    package = shutil.copytree(
        Path(skdreval.__file__).parent, tmp_path / "skdreval", ignore=shutil.ignore_patterns("__pycache__")
    )
    for init in package.rglob("__init__.py"):
        init.with_name("__pycache__").touch()
    environment = os.environ | dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(package / "__pycache__")
    )
    script = "print(skdreval.ConsensusUMAPClusterer(4, random_state=0).fit(X).n_clusters_, skdreval.__file__)"
    assert run(script, cwd=tmp_path, env=environment).split() == ["3", str(package / "__init__.py")]


def test_a_fork_after_a_fit():
    script = """
import multiprocessing

def work(_=None):
    Y = skdreval.ConsensusUMAPClusterer(70, n_jobs=2, random_state=0).fit_transform(X)
    return skdreval.metrics.evaluate(X, Y), skdreval.make_reducer("icm", random_state=0).fit_transform(X).sum()

first = work()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(work).get(60) == first)
"""
    assert run(script) == "True\n"


def test_a_fork_after_openmp_has_run_on_two_threads():
    """The workers run numba's pool and scikit-learn's, which both hang or abort if inherited."""
    script = """
import multiprocessing
import numba, threadpoolctl, umap
from sklearn.cluster import KMeans

def work(_=None):
    search = skdreval.UMAPSearch({}, n_seeds=1, random_state=0).fit(X)
    reduced = skdreval.make_reducer("umap", random_state=0).fit_transform(X)
    unseeded = umap.UMAP(n_jobs=2, n_epochs=0, transform_mode="graph", compatibility_layout=True).fit(X)
    centres = KMeans(3, random_state=0).fit(np.tile(X, (20, 1))).cluster_centers_.round(6)
    pools = sorted((pool["filepath"], pool["num_threads"]) for pool in threadpoolctl.threadpool_info())
    settings = numba.threading_layer(), numba.get_num_threads(), pools
    return search.best_embedding_.sum(), reduced.sum(), unseeded.graph_.nnz, centres.sum(), settings

first = work()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(work).get(60) == first, work() == first)
"""
    environment = os.environ | {"OMP_NUM_THREADS": "2", "NUMBA_NUM_THREADS": "2"}
    assert run(script, env=environment) == "True True\n"


def test_a_child_that_inherited_a_dead_pool_can_still_fork():
    script = """
import signal
from sklearn.cluster import KMeans
KMeans(3).fit(np.tile(X, (20, 1)))
if os.fork() == 0:
    signal.alarm(60)
    skdreval.saturn_score(X, X[:, :2])
    if os.fork() == 0:
        os._exit(0)
    os._exit(os.wait()[1])
print(os.wait()[1])
"""
    assert run(script, env=os.environ | {"OMP_NUM_THREADS": "2"}) == "0\n"


def test_the_fast_path_without_a_refit_does_not_load_umap_learn():
    script = """
X = np.random.default_rng(0).normal(size=(100, 5))
skdreval.UMAPSearch({"min_dist": [0, 0.5], "metric": ["cosine"]}, refit=False).fit(X)
print(*{"umap", "pynndescent"} & set(sys.modules))
"""
    assert run(script).strip() == ""


def test_a_package_that_insists_on_a_compile_cache_loads_where_nothing_is_writable(tmp_path):
    source = """
import numba
def make():
    return numba.njit(cache=True)(lambda x: x + 1)
made_on_import = numba.vectorize(cache=True)(lambda x: x + 1)
make()
"""
    (tmp_path / "insistent.py").write_text(source)
    (tmp_path / "__pycache__").touch()
    environment = os.environ | dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "__pycache__")
    )
    script = """
from skdreval._validation.optional import import_compiled
try:
    import insistent
except RuntimeError:
    insistent = import_compiled("insistent")
    print(insistent.made_on_import(1), insistent.make()(2))
"""
    assert run(script, cwd=tmp_path, env=environment) == "2 3\n"


@pytest.mark.slow
def test_a_search_refits_where_nothing_is_writable(tmp_path):
    """Copies of umap-learn and pynndescent stand first on the path, with a file in place of each cache folder."""
    for name in "umap", "pynndescent":
        source = Path(find_spec(name).origin).parent
        shutil.copytree(source, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
        (tmp_path / name / "__pycache__").touch()
    environment = os.environ | dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "umap" / "__pycache__")
    )
    script = "print(skdreval.UMAPSearch({}).fit(X).best_embedding_.shape, sys.modules['umap'].__file__)"
    assert run(script, cwd=tmp_path, env=environment) == f"(100, 2) {tmp_path / 'umap' / '__init__.py'}\n"


@pytest.mark.parametrize("backend", ["loky", "threading"])
@pytest.mark.parametrize(
    "model",
    [ConsensusUMAPClusterer(70, random_state=0), UMAPSearch({}, random_state=0)],
    ids=["consensus", "search"],
)
def test_two_jobs_inside_two_jobs(blobs, backend, model):
    def scores(n_jobs):
        search = GridSearchCV(
            model.set_params(n_jobs=n_jobs), {"random_state": [0, 1]}, scoring=SaturnScorer(), n_jobs=n_jobs
        )
        return (
            search.set_params(cv=WholeDataSplit(), error_score="raise")
            .fit(blobs[0])
            .cv_results_["mean_test_score"]
        )

    serial = scores(1)
    with joblib.parallel_config(backend=backend):
        np.testing.assert_array_equal(scores(2), serial)


def test_pickles_give_the_same_in_a_new_process(blobs, tmp_path):
    X = blobs[0]
    models = [ConsensusUMAPClusterer(4, output_metric="haversine"), UMAPSearch({}), make_reducer("pacmap")]
    scorer = HDBSCANessScorer(min_cluster_size=5)
    expected = [(model.fit(X).transform(X + 0.1), scorer(model, X)) for model in models]
    (tmp_path / "stored").write_bytes(pickle.dumps((X, models, scorer, expected)))
    script = """
import pickle
X, models, scorer, expected = pickle.load(open("stored", "rb"))
np.testing.assert_equal([(model.transform(X + 0.1), scorer(model, X)) for model in models], expected)
print("same")
"""
    assert run(script, cwd=tmp_path) == "same\n"
    for thing in models[0], models[2], scorer:
        classes = {
            argument for code, argument, _ in pickletools.genops(pickle.dumps(thing, 2)) if code.name == "GLOBAL"
        }
        assert [name.split()[1] for name in classes if not name.startswith(("numpy", "_codecs"))] == [
            type(thing).__name__
        ]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_long_fit(n_jobs):
    script = f"""
import signal, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it as ignored.
model = skdreval.ConsensusUMAPClusterer(6400, n_jobs={n_jobs}, n_components=12)
skdreval.ConsensusUMAPClusterer(64, n_components=12).fit(X)
X = np.random.default_rng(0).normal(size=(9000, 5))
from skdreval._umap import runs
optimize = runs.optimize
runs.optimize = lambda *arguments: print("running", flush=True) or optimize(*arguments)
try:
    model.fit(X)
except KeyboardInterrupt:
    time.sleep(2)
    busy = time.process_time()
    time.sleep(1)
    print("idle" if time.process_time() - busy < 0.2 else "busy")
"""
    with subprocess.Popen([sys.executable, "-c", PRELUDE + script], stdout=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30)[0].endswith("idle\n")
        finally:
            process.kill()


def test_an_ordinary_run_prints_no_warning():
    script = """
import warnings
from skdreval.benchmark import saturn_protocol
import umap
warnings.simplefilter("error")
for space in "euclidean", "haversine", "hyperboloid":
    model = skdreval.ConsensusUMAPClusterer(4, output_metric=space).fit(X)
    model.predict_proba(X + 1), model.transform(X + 1), model.settling()
    names = skdreval.metrics.list_measures().query("extra == ''").index
    skdreval.EmbeddingScorer(list(names))(model, X, y)
skdreval.UMAPSearch([{"n_neighbors": [2, 30]}, {"n_epochs": [20]}], n_seeds=2).fit(X).transform(X + 1)
saturn_protocol(X)
X = make_blobs(100, 5, cluster_std=5, random_state=1)[0]  # Libraries rightly warn of a graph in pieces.
for name in skdreval.benchmark.list_methods(installed=True):
    skdreval.make_reducer(name).fit(X).transform(X + 1)
print("quiet")
"""
    assert run(script, stderr=subprocess.STDOUT) == "quiet\n"
