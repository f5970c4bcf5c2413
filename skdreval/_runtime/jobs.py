"""Long work in pieces: spread through joblib, shown as progress, and kept on disk."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from joblib import effective_n_jobs
from joblib.externals.loky import get_reusable_executor
from joblib.parallel import LokyBackend, get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from skdreval._runtime.cancelling import caller_gone
from skdreval._runtime.threads import one_blas_thread
from skdreval._runtime.user_code import count_edits
from skdreval._validation.parameters import check_count

Result = TypeVar("Result")

_edits_known_to_workers = 0


@dataclass
class Jobs:
    """Runs functions through joblib, on whichever backend the user has chosen."""

    n_jobs: int | None
    verbose: int
    _sent: dict[int, tuple[Any, Any]] = field(default_factory=dict)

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
        tasks: Sequence[tuple[Any, ...]],
        *,
        shared: Any = None,
        sizes: Sequence[int] | None = None,
        prefer: str = "threads",
    ) -> list[Result]:
        """Call `function(shared, *task)` for each task. The progress bar counts their `sizes`."""
        if not tasks:
            return []
        sizes = sizes or [1] * len(tasks)
        backend = get_active_backend(prefer=prefer)[0]
        streams = self.verbose and backend.supports_return_generator
        # Not pre_dispatch="all": Dask would deal all tasks out at once, and is slow to move them to idle workers.
        parallel = Parallel(self.n_jobs, prefer=prefer, batch_size=1, return_as="generator" if streams else "list")
        serial = effective_n_jobs(self.n_jobs) == 1  # Then joblib calls the function right here.
        if not serial and isinstance(backend, LokyBackend):
            _retire_outdated_workers()
        results = []
        inputs = [shared] if serial else self._send(shared, backend, len(tasks))
        with (
            tqdm(total=sum(sizes), desc=title, unit="run", disable=not self.verbose) as bar,
            nullcontext() if serial else one_blas_thread(),
            ExitStack() as stack,
        ):
            abandoned: list[bool] = []
            stack.callback(abandoned.append, True)
            calls = (delayed(_Task(function, task, abandoned))(*inputs) for task in tasks)
            for result, size in zip(parallel(calls), sizes, strict=True):
                results.append(result)
                bar.update(size)
        return results

    def _send(self, value: Any, backend: Any, n_tasks: int) -> list[Any]:
        """Hand shared data to a Dask scheduler, once, and give what each task is to depend on, the data first.

        joblib would scatter them to one worker, and the death of that worker would end the run.
        """
        if value is None or not hasattr(backend, "client"):
            return [value]
        from distributed import wait

        client = backend.client
        if id(value) not in self._sent:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._sent[id(value)] = value, client.submit(_Task(_second, (value,)), None, pure=False)
        future = self._sent[id(value)][1]
        # Dask queues a task only where one of its inputs is, so let the workers fetch the data first. `replicate`
        # would not survive a worker's death.
        fetches = [
            client.submit(_second, future, None, workers=worker, allow_other_workers=True, pure=False)
            for worker in list(client.nthreads())[:n_tasks]
        ]
        with suppress(TimeoutError):  # A worker may be busy with someone else's work.
            wait(fetches, timeout=1)
        # Dask may drop the fetched copies at any moment. The fetches' results keep those workers eligible.
        return [future, *(fetch for fetch in fetches if fetch.status == "finished")]


def _retire_outdated_workers() -> None:
    """joblib keeps its processes, and they keep a user's module as it was when they first imported it."""
    global _edits_known_to_workers
    edits = count_edits()
    if edits != _edits_known_to_workers:
        _edits_known_to_workers = edits
        get_reusable_executor(reuse=True).shutdown()


class _Task:
    """Keeps its arguments out of Dask's sight, which would scatter arrays and rebuild tuples."""

    __slots__ = ("__name__", "abandoned", "arguments", "function")  # `delayed` would copy a __dict__ over its own.

    def __init__(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], abandoned: Sequence[bool] = ()
    ) -> None:
        self.abandoned = abandoned
        self.function = function
        self.arguments = arguments
        self.__name__ = function.__name__

    def __call__(self, shared: Any, *_: Any) -> Any:
        token = caller_gone.set(self.abandoned)
        try:
            return self.function(shared, *self.arguments)
        finally:
            caller_gone.reset(token)


def _second(first: Any, second: Any) -> Any:
    return second
