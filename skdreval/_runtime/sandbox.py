"""Calling a function in another process, so that a hang or a crash costs one result only.

A plain subprocess, because Dask's workers may not have multiprocessing children. Processes are kept
for a while and used again, since some libraries take seconds to import and compile.
"""

import atexit
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, NamedTuple

import cloudpickle
import psutil
from sklearn import get_config, set_config

from skdreval._runtime.cancelling import stop_if_abandoned
from skdreval._runtime.user_modules import count_edits

# One thread each: times compare, and results do not depend on the number of jobs.
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "RAYON_NUM_THREADS": "1",
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
}
_POLL_SECONDS = 0.005
_IDLE_SECONDS = 60
_START_SECONDS = 600
# The worker talks through copies of its standard descriptors. On Windows, a thread that waits on standard input
# itself blocks the loading of libraries such as faiss. And what a method reads or prints must not touch a message.
_MAIN = f"""
import os, pickle, sys
requests = os.fdopen(os.dup(0), "rb")
replies = os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
sys.path = pickle.load(requests)
from {__name__} import serve
serve(requests, replies)
"""


class Failure(Exception):
    """Has a status ("error", "timeout" or "crashed") and a reason."""


class Outcome(NamedTuple):
    value: Any
    seconds: float
    megabytes: float  # The growth of the process's resident memory, at its sampled peak.


def call_in_sandbox(
    work: Callable[[], object], warm_up: Callable[[], object] | None = None, timeout: float | None = None
) -> Outcome:
    """Run `work` in another process, in this folder and under this thread's settings of scikit-learn.

    Imports and `warm_up` count neither in its time nor against `timeout`. What goes wrong there is a `Failure`.
    """
    sandbox = _take_idle() or _Sandbox()
    try:
        outcome = sandbox.call(work, warm_up, timeout)
    except Failure:
        _idle.append(sandbox)
        raise
    except BaseException:  # After Ctrl-C it may still be at work.
        sandbox.close()
        raise
    sandbox.last_used = time.monotonic()
    _idle.append(sandbox)
    return outcome


class _Sandbox:
    """The parent's handle on one worker process."""

    def __init__(self) -> None:
        self.process = psutil.Popen(
            [sys.executable, "-c", _MAIN],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ENVIRONMENT,
        )
        self.replies: queue.Queue[Any] = queue.Queue()
        self.owner = os.getpid()
        self.last_used = time.monotonic()
        self.edits = count_edits()
        threading.Thread(target=_read_all, args=(self.process.stdout, self.replies.put), daemon=True).start()
        self._send(sys.path)

    def is_reusable(self) -> bool:
        """Whether it is ours, alive, far from ending itself, and has imported no code that was edited since."""
        return (
            self.owner == os.getpid()
            and time.monotonic() - self.last_used < _IDLE_SECONDS / 2
            and self.edits == count_edits()
            and self.process.poll() is None
        )

    def call(
        self, work: Callable[[], object], warm_up: Callable[[], object] | None, timeout: float | None
    ) -> Outcome:
        try:
            payload = cloudpickle.dumps((work, warm_up))
            self._send((sys.path, os.getcwd(), get_config(), payload))
        except (pickle.PicklingError, TypeError) as error:
            raise Failure("error", f"It cannot be pickled: {error}") from None
        start_timeout = None
        if timeout is not None:
            start_timeout = timeout + _START_SECONDS
        bytes_before, _ = self._wait(start_timeout)
        reply, peak_bytes = self._wait(timeout)
        value, seconds, bytes_after = reply
        growth = max(peak_bytes, bytes_after) - bytes_before
        return Outcome(value, seconds, max(growth, 0) / 2**20)

    def _send(self, message: object) -> None:
        with suppress(BrokenPipeError):  # The reader reports the death.
            pickle.dump(message, self.process.stdin, pickle.HIGHEST_PROTOCOL)
            self.process.stdin.flush()

    def _wait(self, timeout: float | None) -> tuple[Any, int]:
        """Give the next reply, and the most resident bytes seen while waiting for it."""
        start = time.monotonic()
        peak = 0
        while timeout is None or time.monotonic() - start < timeout:
            try:
                reply = self.replies.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                stop_if_abandoned()
                with suppress(psutil.Error):
                    peak = max(peak, self.process.memory_info().rss)
                continue
            if reply is None:
                raise Failure("crashed", f"Its process died with exit code {int(self.process.wait())}.")
            if isinstance(reply, Failure):
                raise reply
            return reply, peak
        self.close()
        raise Failure("timeout", f"It did not finish within the timeout of {timeout:g} s.")

    def close(self) -> None:
        if self.owner != os.getpid():  # A fork inherited it.
            return
        with suppress(psutil.Error):
            for process in [*self.process.children(recursive=True), self.process]:
                process.kill()
        self.process.wait()
        with suppress(BrokenPipeError):
            self.process.stdin.close()


_idle: list[_Sandbox] = []


def _take_idle() -> _Sandbox | None:
    while True:
        try:
            sandbox = _idle.pop()  # Without a look first, as another thread may take the last one.
        except IndexError:
            return None
        if sandbox.is_reusable():
            return sandbox
        sandbox.close()


@atexit.register
def close_idle() -> None:
    while _idle:
        _idle.pop().close()


def _read_all(stream: IO[bytes], deliver: Callable[[object], None]) -> None:
    """Deliver each message, and None when the other side has gone."""
    with stream, suppress(EOFError, pickle.UnpicklingError):
        while True:
            deliver(pickle.load(stream))
    deliver(None)


def serve(incoming: IO[bytes], replies: IO[bytes]) -> None:
    """Answer calls until the parent goes, even in the middle of one, or stays silent for long."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C ends.
    warnings.simplefilter("ignore")
    requests = queue.Queue[Any]()

    def accept(request: object) -> None:
        if request is None:
            os._exit(0)
        requests.put(request)

    def reply(message: object) -> None:
        replies.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
        replies.flush()

    threading.Thread(target=_read_all, args=(incoming, accept), daemon=True).start()
    while True:
        try:
            sys.path, folder, config, payload = requests.get(timeout=_IDLE_SECONDS)
        except queue.Empty:
            os._exit(0)
        try:
            os.chdir(folder)
            set_config(**config)
            work, warm_up = pickle.loads(payload)
            if warm_up is not None:
                warm_up()
            reply(psutil.Process().memory_info().rss)
            start = time.perf_counter()
            value = work()
            seconds = time.perf_counter() - start
            reply((value, seconds, psutil.Process().memory_info().rss))
        except BaseException as error:  # A Rust panic and sys.exit are no Exception.
            reply(Failure("error", f"{type(error).__name__}: {error}"))
