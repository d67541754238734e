"""An Executor of worker processes, any of which may die at any moment.

Each worker has pipes of its own and a thread that waits on them. Nothing is shared that a dying
worker could leave locked or half written, as it can in the standard library's pool.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import islice
from logging import LogRecord
from queue import SimpleQueue
from typing import Any, BinaryIO, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from grader import logs
from grader.errors import GraderError
from grader.i18n import phrase
from grader.sandbox.priority import pass_on_priority
from grader.sandbox.stop_request import stop_request

logger = logs.get_logger(__name__)

_TRIES_PER_CALL = 3
# What a worker is sent, in place of a call, to ask its present call to stop.
_STOP_MESSAGE = b""
_Input = TypeVar("_Input")
_Output = TypeVar("_Output")


def core_count() -> int:
    """Return how many processor cores this process may use."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class _Reply(NamedTuple):
    """What a worker sends back for one call."""

    # The pickled pair of the call's value and its error. It is unpickled apart from the reply, so
    # that a value which cannot be unpickled is not mistaken for the worker's death.
    outcome: bytes
    # The traceback of the error, if there is one.
    traceback_text: str
    log_records: list[LogRecord]


class CallStopped(Exception):
    """The error of a call that was stopped before it could return."""


class StoppableExecutor(Executor, ABC):
    """An Executor that can also end a call which is under way."""

    @abstractmethod
    def stop(self, future: Future[Any], *, kill: bool) -> None:
        """Stop the call of a future, unless it has ended. A call that still waits is never made.

        With `kill`, its worker is killed, and so is every process that the worker has started.
        Without it, the worker's `stop_request` is set, and the call returns by itself.
        """


class _Call:
    """One pickled call, and how far it has come."""

    def __init__(self, pickled: bytes) -> None:
        self.pickled = pickled
        self.is_stopped = False
        # The worker that has been sent the call, and has yet to reply.
        self.worker: _Worker | None = None
        # This guards both fields, so that a stop never reaches the worker's next call.
        self.lock = threading.Lock()


class Pool(StoppableExecutor):
    """A pool whose workers start when first needed. A call whose worker dies is made again.

    `niceness` has a number for each worker, by which it and the processes that it starts give way
    to other processes. A call goes to the idle worker whose number is lowest.
    """

    def __init__(self, size: int, *, niceness: Sequence[int] = ()) -> None:
        self._threads = ThreadPoolExecutor(size)
        self._workers = [_Worker(own_niceness) for own_niceness in niceness or [0] * size]
        # The idle workers, in the order in which they are taken.
        self._idle = sorted(self._workers, key=lambda worker: worker.niceness)
        self._calls = WeakKeyDictionary[Future[Any], _Call]()
        self._lock = threading.Lock()

    def submit(self, fn: Callable[..., _Output], /, *args: Any, **kwargs: Any) -> Future[_Output]:
        """Have a worker make the call. The function and its arguments must be picklable."""
        call = _Call(pickle.dumps((fn, args, kwargs)))
        future: Future[_Output] = self._threads.submit(self._call, call)
        with self._lock:
            self._calls[future] = call
        return future

    def stop(self, future: Future[Any], *, kill: bool) -> None:
        """Stop the call of a future: see `StoppableExecutor`."""
        with self._lock:
            call = self._calls[future]
        with call.lock:
            call.is_stopped = True
            if call.worker and kill:
                call.worker.stop()
            elif call.worker:
                call.worker.request_stop()

    def _call(self, call: _Call) -> Any:
        """Make a call in a worker, and return its value or raise its error."""
        reply = self._send_to_idle_worker(call)
        logs.log_worker_records(reply.log_records)

        value, error = pickle.loads(reply.outcome)
        if error:
            logs.attach_worker_traceback(error, reply.traceback_text)
            raise error
        return value

    def _send_to_idle_worker(self, call: _Call) -> _Reply:
        """Return a worker's reply to the call. If its process dies, a new one gets the call."""
        with self._lock:
            worker = self._idle.pop(0)
        try:
            for _try in range(_TRIES_PER_CALL):
                reply = worker.send(call)
                if reply is not None:
                    return reply
                if call.is_stopped:
                    raise CallStopped
        finally:
            call.pickled = b""  # Its future may be kept for long.
            with self._lock:
                # Among equals, the worker that was used last has the most already loaded.
                self._idle.insert(0, worker)
                self._idle.sort(key=lambda idle: idle.niceness)
        raise GraderError(phrase("A worker was killed. Run the same command to carry on."))

    def stop_spare_workers(self) -> None:
        """Stop all the idle workers but the one that is taken next. They start again if needed."""
        with self._lock:
            for worker in self._idle[1:]:
                worker.stop()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Stop the workers for good. Without `wait`, calls that are under way are cut short."""
        self._threads.shutdown(wait, cancel_futures=cancel_futures)
        for worker in self._workers:
            worker.close()

    def __exit__(self, *_error: object) -> None:
        self.shutdown(wait=False, cancel_futures=True)


def map_unordered(
    pool: Executor,
    function: Callable[[_Input], _Output],
    jobs: Iterable[_Input],
    max_in_flight: int,
) -> Iterator[_Output]:
    """Call `function` on each job in the pool, and yield the values as the calls finish.

    Only `max_in_flight` jobs are in flight, so that memory does not grow with the number of jobs.
    """
    waiting = iter(jobs)
    running: set[Future[_Output]] = set()
    while True:
        for job in islice(waiting, max_in_flight - len(running)):
            running.add(pool.submit(function, job))
        if not running:
            return

        finished, running = wait(running, return_when=FIRST_COMPLETED)
        for future in finished:
            yield future.result()


class _Worker:
    """The pool's side of one worker. It starts a process whenever it has a call and no process."""

    def __init__(self, niceness: int) -> None:
        self.niceness = niceness
        self._process: subprocess.Popen[bytes] | None = None
        self._is_closed = False
        self._lock = threading.Lock()

    def send(self, call: _Call) -> _Reply | None:
        """Return the reply to a call, or None if the process died or the call is not wanted."""
        with self._lock:
            if self._is_closed or call.is_stopped:
                return None
            if self._process is None:
                self._process = _start_process(self.niceness)
            process = self._process

        assert process.stdin and process.stdout
        try:
            with call.lock:
                if call.is_stopped:
                    return None
                call.worker = self
                pickle.dump(call.pickled, process.stdin)
                process.stdin.flush()
            reply: _Reply = pickle.load(process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self.stop()
            if not self._is_closed and not call.is_stopped:
                logger.warning("Worker %d died, with status %s", process.pid, process.returncode)
            return None
        finally:
            with call.lock:
                call.worker = None
        return reply

    def request_stop(self) -> None:
        """Have the process set its `stop_request`, if it is still alive."""
        process = self._process
        if process and process.stdin:
            with suppress(OSError, ValueError):  # This is how a closed pipe shows.
                pickle.dump(_STOP_MESSAGE, process.stdin)
                process.stdin.flush()

    def close(self) -> None:
        """Stop the process, and never start another."""
        self._is_closed = True
        self.stop()

    def stop(self) -> None:
        """Kill the process, if there is one, and wait for it to end."""
        with self._lock:
            process = self._process
            self._process = None
        if process:
            # Closing the pipe to a dead process fails if there is unsent data in it.
            with suppress(OSError), process:
                process.kill()


def _start_process(niceness: int) -> "subprocess.Popen[bytes]":
    """Start a Python process that runs `worker_main`, with the same import path as this one."""
    code = (
        f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import worker_main; worker_main()"
    )
    process = subprocess.Popen(
        [sys.executable, "-c", code],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,
    )
    pass_on_priority(process.pid, niceness)
    return process


def worker_main() -> None:
    """Answer calls in a worker process. It ends with its pool, even in the middle of a call."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    incoming, outgoing = _take_over_pipes()
    logs.log_to_parent()

    calls = SimpleQueue[bytes]()
    threading.Thread(target=_receive_calls, args=[incoming, calls], daemon=True).start()
    with suppress(BrokenPipeError):  # The pool has gone, so nobody needs the reply.
        while True:
            pickle.dump(_make_call(calls.get()), outgoing)
            outgoing.flush()
    os._exit(0)


def _take_over_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Return the pipes from and to the pool, and point stdin and stdout away from them.

    A course's code may print, which must not get into a reply.
    """
    incoming = os.fdopen(os.dup(0), "rb")
    outgoing = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return incoming, outgoing


def _receive_calls(incoming: BinaryIO, calls: SimpleQueue[bytes]) -> None:
    """Queue each call that arrives, and end the process when the pool closes the pipe."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            message = pickle.load(incoming)
            if message == _STOP_MESSAGE:
                stop_request.set()
            else:
                stop_request.clear()
                calls.put(message)
    os._exit(0)


def _make_call(call: bytes) -> _Reply:
    """Make a pickled call in this process, and return the reply to it."""
    traceback_text = ""
    try:
        function, args, kwargs = pickle.loads(call)
        outcome = pickle.dumps((function(*args, **kwargs), None))
    except Exception as error:  # noqa: BLE001 (The pool raises it again.)
        outcome = pickle.dumps((None, error))
        traceback_text = traceback.format_exc()
    return _Reply(
        outcome=outcome, traceback_text=traceback_text, log_records=logs.take_unsent_records()
    )
