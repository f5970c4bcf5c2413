"""Calling a function in another process, so that a hang or a crash costs one result only.

A plain subprocess, because Dask's workers may not have multiprocessing children. Processes are kept
for a while and used again, since some libraries take seconds to import and compile.
"""

import atexit
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

import cloudpickle
import psutil
from sklearn import get_config, set_config

from skdreval._runtime.cancelling import stop_if_abandoned
from skdreval._runtime.user_code import count_edits

_THREAD_SETTINGS = ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON", "TF_NUM_INTRAOP", "TF_NUM_INTEROP")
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


class Sandbox:
    def __init__(self) -> None:
        # One thread each: times compare, and results do not depend on the number of jobs.
        threads = {f"{name}{'' if name.startswith('TF') else '_NUM'}_THREADS": "1" for name in _THREAD_SETTINGS}
        self.process = psutil.Popen(
            [sys.executable, "-c", _MAIN],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | threads | {"TF_CPP_MIN_LOG_LEVEL": "3"},
        )
        self.replies: queue.Queue[Any] = queue.Queue()
        self.owner = os.getpid()
        self.last_used = time.monotonic()
        self.edits = count_edits()
        threading.Thread(target=_read_all, args=(self.process.stdout, self.replies.put), daemon=True).start()
        self._send(sys.path)

    def call(
        self, work: Callable[[], Any], warm_up: Callable[[], Any] | None = None, timeout: float | None = None
    ) -> Outcome:
        """Run `work` there, in this folder and under this thread's settings of scikit-learn.

        Imports and `warm_up` count neither in its time nor against `timeout`.
        """
        try:
            self._send((sys.path, os.getcwd(), get_config(), cloudpickle.dumps((work, warm_up))))
        except (pickle.PicklingError, TypeError) as error:
            raise Failure("error", f"It cannot be pickled: {error}") from None
        baseline, _ = self._wait(None if timeout is None else timeout + _START_SECONDS)
        (value, seconds, final), peak = self._wait(timeout)
        return Outcome(value, seconds, max(max(peak, final) - baseline, 0) / 2**20)

    def _send(self, message: Any) -> None:
        with suppress(BrokenPipeError):  # The reader reports the death.
            pickle.dump(message, self.process.stdin, pickle.HIGHEST_PROTOCOL)
            self.process.stdin.flush()

    def _wait(self, timeout: float | None) -> tuple[Any, int]:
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
        if self.owner == os.getpid():
            with suppress(psutil.Error):
                for process in [*self.process.children(recursive=True), self.process]:
                    process.kill()
            self.process.wait()
            with suppress(BrokenPipeError):
                self.process.stdin.close()


_idle: list[Sandbox] = []


@contextmanager
def sandbox() -> Iterator[Sandbox]:
    box = _take_idle() or Sandbox()
    try:
        yield box
    except Failure:
        _idle.append(box)
        raise
    except BaseException:  # After Ctrl-C it may still be at work.
        box.close()
        raise
    box.last_used = time.monotonic()
    _idle.append(box)


def _take_idle() -> Sandbox | None:
    with suppress(IndexError):
        while box := _idle.pop():
            fresh = time.monotonic() - box.last_used < _IDLE_SECONDS / 2
            if box.owner == os.getpid() and fresh and box.edits == count_edits() and box.process.poll() is None:
                return box
            box.close()
    return None


@atexit.register
def close_idle() -> None:
    while _idle:
        _idle.pop().close()


def _read_all(stream: IO[bytes], deliver: Callable[[Any], Any]) -> None:
    with stream, suppress(EOFError, pickle.UnpicklingError):
        while True:
            deliver(pickle.load(stream))
    deliver(None)


def serve(incoming: IO[bytes], replies: IO[bytes]) -> None:
    """Answer calls until the parent goes, even in the middle of one, or stays silent for long."""
    import signal
    import warnings

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C ends.
    warnings.simplefilter("ignore")
    requests = queue.Queue[Any]()

    def accept(request: Any) -> None:
        if request is None:
            os._exit(0)
        requests.put(request)

    def reply(message: Any) -> None:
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
            reply((work(), time.perf_counter() - start, psutil.Process().memory_info().rss))
        except BaseException as error:  # A Rust panic and sys.exit are no Exception.
            reply(Failure("error", f"{type(error).__name__}: {error}"))
