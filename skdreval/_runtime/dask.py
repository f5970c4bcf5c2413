"""Sharing data between the tasks on a Dask cluster.

joblib would scatter the data to one worker, and the death of that worker would end the run. So they go to the
scheduler instead.
"""

import warnings
from contextlib import suppress
from typing import TYPE_CHECKING

from joblib.parallel import ParallelBackendBase

from skdreval._runtime.task import Task

if TYPE_CHECKING:
    from distributed import Client, Future

_FETCH_SECONDS = 1  # A worker may be busy with someone else's work.


def client_of(backend: ParallelBackendBase) -> "Client | None":
    return getattr(backend, "client", None)


class ClusterData:
    """The data that have been handed to a scheduler. They stay there as long as this object lives."""

    def __init__(self) -> None:
        self._sent: dict[int, tuple[object, Future]] = {}  # Holds each value, so that its id is not used again.

    def send(self, client: "Client", value: object, n_tasks: int) -> list["Future"]:
        """Send `value` unless it is there, and give what each task is to depend on, the value first."""
        if id(value) not in self._sent:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._sent[id(value)] = (value, client.submit(Task(_second, (value,)), None, pure=False))
        _, future = self._sent[id(value)]
        return [future, *_fetch_on_workers(client, future, n_tasks)]


def _fetch_on_workers(client: "Client", future: "Future", n_workers: int) -> list["Future"]:
    """Let workers fetch the data, since Dask queues a task only where one of its inputs is.

    Dask may drop the fetched copies at any moment, but the results given here keep those workers eligible.
    `replicate` would not survive a worker's death.
    """
    from distributed import wait

    fetches = [
        client.submit(_second, future, None, workers=worker, allow_other_workers=True, pure=False)
        for worker in list(client.nthreads())[:n_workers]
    ]
    with suppress(TimeoutError):
        wait(fetches, timeout=_FETCH_SECONDS)
    return [fetch for fetch in fetches if fetch.status == "finished"]


def _second(first: object, second: object) -> object:
    return second
