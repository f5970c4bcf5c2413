"""Long work in pieces: spread through joblib, shown as progress, and kept on disk."""

import os
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from joblib import effective_n_jobs
from joblib.externals.loky import get_reusable_executor
from joblib.parallel import LokyBackend, get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_memory
from tqdm.auto import tqdm

from skdreval._base.blocks import one_blas_thread
from skdreval._base.parameters import check_count, draw_seed
from skdreval._base.user_code import count_edits, digest_with_code
from skdreval._version import __version__

Result = TypeVar("Result")

_CACHE_VERSION = 4  # Raise this when a stored piece would come out differently within one version of skdreval.
_edits_known_to_workers = 0

_abandoned: ContextVar[Sequence[bool]] = ContextVar("abandoned", default=())


def stop_if_abandoned() -> None:
    """End a long task whose caller has gone. Ctrl-C reaches the main thread only, and joblib leaves the others."""
    if _abandoned.get():
        raise KeyboardInterrupt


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
        token = _abandoned.set(self.abandoned)
        try:
            return self.function(shared, *self.arguments)
        finally:
            _abandoned.reset(token)


def _second(first: Any, second: Any) -> Any:
    return second


class Store:
    """Results on disk by key, behind a `memory=` parameter. joblib writes each one atomically."""

    def __init__(self, memory: Any) -> None:
        self.memory = check_memory(os.fspath(memory) if isinstance(memory, os.PathLike) else memory)

    def name(self, value: Any) -> str:
        """Give a part of a key for any object, which changes with the code of users' estimators in it."""
        if getattr(self.memory, "location", True) is None:
            return ""
        return digest_with_code(value)

    def get(self, key: Hashable, function: Callable[..., Result], *arguments: Any) -> Result:
        """Give `function(*arguments)`, which `key` must determine."""
        cached = self.memory.cache(_compute, ignore=["call"])
        return cached((__version__, _CACHE_VERSION, key), (function, arguments))

    def seed(self, random_state: Any, data_key: Hashable) -> int:
        """Draw a master seed. An unseeded call keeps the first one drawn, or nothing would be found again."""
        seed = draw_seed(random_state)
        return self.get(("seed", data_key), int, seed) if random_state is None else seed


def _compute(key: Hashable, call: Any) -> Any:
    function, arguments = call
    return function(*arguments)
