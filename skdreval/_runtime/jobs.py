"""Long work in pieces, spread through joblib and shown as progress."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from joblib import effective_n_jobs
from joblib.externals.loky import get_reusable_executor
from joblib.parallel import LokyBackend, ParallelBackendBase, ThreadingBackend, get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from skdreval._runtime.cancelling import Caller
from skdreval._runtime.dask import ClusterData, client_of
from skdreval._runtime.task import Task
from skdreval._runtime.threads import one_blas_thread, thread_count
from skdreval._runtime.user_modules import count_edits
from skdreval._validation.parameters import check_count

Result = TypeVar("Result")

_known_to_workers = (0, list(sys.path))  # The number of edits, and where modules are found.


@dataclass
class Jobs:
    """Runs functions through joblib, on whichever backend the user has chosen."""

    n_jobs: int | None
    verbose: int
    _cluster_data: ClusterData = field(default_factory=ClusterData)

    def __post_init__(self) -> None:
        if self.n_jobs is not None and check_count(self.n_jobs, "n_jobs", -(2**31)) == 0:
            raise ValueError("n_jobs must not be 0; use None for one job or -1 for all cores.")

    @contextmanager
    def step(self, title: str) -> Iterator[None]:
        """Show work that is done here, in one piece."""
        with tqdm(total=1, desc=title, unit="step", disable=not self.verbose) as bar:
            yield
            bar.update()

    def run(
        self,
        title: str,
        function: Callable[..., Result],
        tasks: Sequence[tuple[object, ...]],
        *,
        shared: object = None,
        sizes: Sequence[int] | None = None,
        prefer: str = "threads",
        compiled: bool = False,
    ) -> list[Result]:
        """Call `function(shared, *task)` for each task. The progress bar counts their `sizes`.

        Our own `compiled` work is safe in threads, so unless told otherwise it takes as many as BLAS may.
        """
        if not tasks:
            return []
        sizes = sizes or [1] * len(tasks)
        backend, _ = get_active_backend(prefer=prefer)
        n_jobs = self.n_jobs
        _, configured_jobs = get_active_backend()  # With `prefer`, joblib would answer 1 for None.
        if compiled and n_jobs is None and configured_jobs is None and isinstance(backend, ThreadingBackend):
            n_jobs = min(thread_count(), len(tasks))
        return_as = "list"
        if self.verbose and backend.supports_return_generator:
            return_as = "generator"
        # Not pre_dispatch="all": Dask would deal all tasks out at once, and is slow to move them to idle workers.
        parallel = Parallel(n_jobs, prefer=prefer, batch_size=1, return_as=return_as)

        with ExitStack() as stack:
            inputs: Sequence[object] = [shared]
            if effective_n_jobs(n_jobs) != 1:  # Otherwise joblib calls the function right here.
                if isinstance(backend, LokyBackend):
                    _retire_outdated_workers()
                inputs = self._send(shared, backend, len(tasks))
                stack.enter_context(one_blas_thread())
            bar = stack.enter_context(tqdm(total=sum(sizes), desc=title, unit="run", disable=not self.verbose))
            caller = Caller()
            calls = (delayed(Task(function, task, caller))(*inputs) for task in tasks)
            results = []
            try:
                for result, size in zip(parallel(calls), sizes, strict=True):
                    results.append(result)
                    bar.update(size)
            finally:
                caller.gone = True
        return results

    def _send(self, shared: object, backend: ParallelBackendBase, n_tasks: int) -> Sequence[object]:
        """Give what each task is called with, the shared data first."""
        client = client_of(backend)
        if shared is None or client is None:
            return [shared]
        return self._cluster_data.send(client, shared, n_tasks)


def _retire_outdated_workers() -> None:
    """joblib keeps its processes, and they keep `sys.path` and a user's modules as they first found them."""
    global _known_to_workers
    current = (count_edits(), list(sys.path))
    if current != _known_to_workers:
        _known_to_workers = current
        get_reusable_executor(reuse=True).shutdown()
