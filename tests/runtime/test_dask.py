"""Everything that goes through joblib, on a real Dask cluster on the loopback interface."""

import os
import signal
import time

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_task_stream
from sklearn.cluster import DBSCAN, FeatureAgglomeration
from sklearn.model_selection import GridSearchCV

from skdreval import ConsensusUMAPClusterer, HDBSCANessScorer, SaturnScorer, UMAPSearch, WholeDataSplit
from skdreval._runtime.jobs import Jobs
from skdreval.benchmark import compare_reducers
from tests import datasets

pytestmark = pytest.mark.xdist_group("dask")
X, y = (part[:600] for part in datasets.load("digits"))


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def grid_search():
    scoring = {"saturn": SaturnScorer(), "clusters": HDBSCANessScorer()}
    model = GridSearchCV(
        FeatureAgglomeration(),
        {"n_clusters": [2, 3, 4, 5]},
        scoring=scoring,
        refit=False,
        cv=WholeDataSplit(),
        n_jobs=-1,
    )
    results = model.set_params(n_jobs=jobs()).fit(X).cv_results_
    return [results["mean_test_saturn"], results["mean_test_clusters"]]


def jobs():
    return -1 if hasattr(joblib.parallel.get_active_backend()[0], "client") else None


def consensus(clusterer=None):
    model = ConsensusUMAPClusterer(130, clusterer=clusterer, n_jobs=jobs(), random_state=0, verbose=1).fit(X)
    return [model.run_embeddings_, model.run_labels_, model.labels_]


def umap_search(scoring="saturn"):
    grid = {"n_neighbors": [10, 20, 30, 40], "min_dist": [0, 0.5]}
    model = UMAPSearch(grid, scoring=scoring, n_seeds=4, refit=False, n_jobs=jobs(), random_state=0).fit(X)
    return [model.cv_results_["mean_test_score"], model.best_embedding_]


def comparison():
    result = compare_reducers(
        X, y, methods=["pca", "grp", "lsnmf", "spectral"], clusterers=["ward"], n_jobs=jobs(), verbose=0
    )
    return [result.results[result.measures].to_numpy(), *result.embeddings.values()]


@pytest.mark.parametrize("work", [grid_search, consensus, umap_search, comparison])
def test_a_cluster_gives_exactly_the_serial_result(client, work):
    serial = work()
    with joblib.parallel_config(backend="dask"), get_task_stream() as stream:
        np.testing.assert_equal(work(), serial)
    assert len({task["worker"] for task in stream.data if "_second" not in task["key"]}) == 2


class Counted:
    """Notes each time that it leaves the test's process."""

    def __init__(self, log):
        self.log = log
        self.home = os.getpid()

    def __getstate__(self):
        if os.getpid() == self.home:
            with self.log.open("a") as file:
                file.write("x")
        return vars(self)


def test_shared_data_are_sent_once_however_many_tasks(client, tmp_path):
    for n_tasks in 1, 20:
        runner = Jobs(-1, 0)
        shared = Counted(tmp_path / str(n_tasks))
        with joblib.parallel_config(backend="dask"):
            for _ in range(min(n_tasks, 2)):
                assert runner.run("", getattr, [("home",)] * n_tasks, shared=shared) == [os.getpid()] * n_tasks
    assert (tmp_path / "20").read_text() == (tmp_path / "1").read_text()


def where_and_wait(shared):
    time.sleep(0.05)
    return os.getpid()


@pytest.mark.parametrize("copies_dropped", [False, True])
def test_two_tasks_on_shared_data_go_to_two_workers(client, monkeypatch, copies_dropped):
    def send_and_drop(self, *arguments):
        sent = send(self, *arguments)
        client.amm.run_once()  # Dask does this by itself every two seconds.
        time.sleep(0.1)
        return sent

    send = Jobs._send
    if copies_dropped:
        monkeypatch.setattr(Jobs, "_send", send_and_drop)
    with joblib.parallel_config(backend="dask"):
        assert len(set(Jobs(-1, 0).run("", where_and_wait, [(), ()], shared=X))) == 2


def die_once(marker):
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("victim", ["search", "consensus"])
def test_a_worker_killed_in_mid_run_changes_nothing(client, tmp_path, victim):
    marker = tmp_path / "died"

    def deadly_scorer(estimator, X):
        die_once(marker)
        return SaturnScorer()(estimator, X)

    class DeadlyDBSCAN(DBSCAN):
        def fit_predict(self, X):
            die_once(marker)
            return super().fit_predict(X)

    client.wait_for_workers(2)
    with joblib.parallel_config(backend="dask"):
        found = umap_search(deadly_scorer) if victim == "search" else consensus(DeadlyDBSCAN())
    assert marker.exists()
    np.testing.assert_equal(found, umap_search() if victim == "search" else consensus(DeadlyDBSCAN()))


def test_a_cluster_of_one_worker():
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster), joblib.parallel_config("dask"):
        assert Jobs(2, 0).run("", len, [()], shared=X) == [len(X)]
