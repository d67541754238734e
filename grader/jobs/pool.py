"""An Executor of worker processes, any of which may die at any moment.

Each has pipes of its own and a thread that waits on them. Nothing is shared that a dying worker
could leave locked or half written, as it can in the standard library's pool.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import islice
from queue import LifoQueue, SimpleQueue
from typing import Any, TypeVar

from grader.errors import GraderError
from grader.i18n import phrase
from grader.sandbox.priority import pass_on_priority

_TRIES = 3
_In = TypeVar("_In")
_Out = TypeVar("_Out")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Pool(Executor):
    """Workers start when first needed. A call whose worker dies is made again in a new one."""

    def __init__(self, size: int, meek: bool = False) -> None:
        """`meek` workers, and all that they start, give way to other processes."""
        self._threads = ThreadPoolExecutor(size)
        self._workers = [_Worker(meek) for _ in range(size)]
        self._idle = LifoQueue[_Worker]()  # The last used is the warmest.
        for worker in self._workers:
            self._idle.put(worker)

    def submit(self, fn: Callable[..., _Out], /, *args: Any, **kwargs: Any) -> Future[_Out]:
        return self._threads.submit(self._call, pickle.dumps((fn, args, kwargs)))

    def _call(self, call: bytes) -> Any:
        worker = self._idle.get()
        try:
            answer = next(filter(None, map(worker.call, [call] * _TRIES)), None)
        finally:
            self._idle.put(worker)
        value, error = answer or (
            None,
            GraderError(phrase("A worker was killed. Run the same command to carry on.")),
        )
        if error:
            raise error
        return value

    def rest(self) -> None:
        """End all the idle workers but the warmest. They start again when needed."""
        with self._idle.mutex:
            for worker in self._idle.queue[:-1]:
                worker.end()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Without `wait`, calls that are under way are cut short."""
        self._threads.shutdown(wait, cancel_futures=cancel_futures)
        for worker in self._workers:
            worker.dismiss()

    def __exit__(self, *_error: object) -> None:
        self.shutdown(wait=False, cancel_futures=True)


def as_they_finish(
    pool: Executor, function: Callable[[_In], _Out], jobs: Iterable[_In], at_once: int
) -> Iterator[_Out]:
    """Only `at_once` jobs are in flight, so that memory does not grow with their number."""
    waiting, running = iter(jobs), set[Future[_Out]]()
    while running := running | {
        pool.submit(function, job) for job in islice(waiting, at_once - len(running))
    }:
        finished, running = wait(running, return_when=FIRST_COMPLETED)
        yield from (future.result() for future in finished)


class _Worker:
    def __init__(self, meek: bool) -> None:
        self._meek = meek
        self._process: subprocess.Popen[bytes] | None = None
        self._dismissed = False
        self._lock = threading.Lock()

    def call(self, call: bytes) -> tuple[Any, Exception | None] | None:
        """The call's value and its error; or None, if the process died."""
        with self._lock:
            if self._dismissed:
                return None
            process = self._process = self._process or _start(self._meek)
        assert process.stdin and process.stdout
        try:
            pickle.dump(call, process.stdin)
            process.stdin.flush()
            answer: bytes = pickle.load(process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self.end()
            return None
        return tuple(pickle.loads(answer))

    def dismiss(self) -> None:
        self._dismissed = True
        self.end()

    def end(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


def _start(meek: bool) -> "subprocess.Popen[bytes]":
    code = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import work; work()"
    process = subprocess.Popen(
        [sys.executable, "-c", code],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,
    )
    pass_on_priority(process.pid, meek)
    return process


def work() -> None:
    """A worker's whole life. It ends with its pool, even in the middle of a call."""
    import gc

    gc.set_threshold(100_000)  # Most objects come from imports, and live to the end.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # A course's code may print.
    calls = SimpleQueue[bytes]()

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                calls.put(pickle.load(incoming))
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    with suppress(BrokenPipeError):
        while call := calls.get():
            try:
                function, args, kwargs = pickle.loads(call)
                answer = pickle.dumps((function(*args, **kwargs), None))
            except Exception as error:
                answer = pickle.dumps((None, error))
            pickle.dump(answer, outgoing)
            outgoing.flush()
            gc.collect(1)  # The call's own garbage, while it is young and quick to find.
    os._exit(0)
