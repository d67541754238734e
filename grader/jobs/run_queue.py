"""Start runs as they come, in workers of their own, so that no run holds up an evaluation.

Only `size` runs start at a time, so a burst of short runs uses few workers. A run that goes on for
a moment no longer counts, and the next starts beside it in a worker of lower priority.
"""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from grader.jobs.pool import CallStopped, Pool, StoppableExecutor, core_count
from grader.jobs.run_job import RunJob, RunOutput, prepare_for_runs, run_job
from grader.jobs.worker import GraderConfig
from grader.sandbox.priority import niceness_by_rank

_MAX_RUNS = 16
# A run that takes longer than this lets the next one start.
_SHORT_RUN_SECONDS = 0.5
# When there has been no run for this long, only one worker is kept.
_IDLE_SECONDS = 120


class QueuedRun(Future[RunOutput]):
    """A run in the queue, as a future whose result is the run's output."""

    def __init__(self, job: RunJob) -> None:
        super().__init__()
        self.job = job
        self.was_stopped = False
        # Its call in the pool, once it has started.
        self.call: Future[RunOutput] | None = None


class RunQueue:
    """The workers for runs, and the runs that wait for one. A `cluster` replaces the workers."""

    def __init__(self, size: int, cluster: StoppableExecutor | None) -> None:
        self._size = size
        self._max_running = max(size, _MAX_RUNS)
        niceness = niceness_by_rank(self._max_running, core_count())
        self._pool = cluster or Pool(self._max_running, niceness=niceness)
        self._waiting = deque[QueuedRun]()
        self._running: set[QueuedRun] = set()
        # Those of the running runs that have only just started.
        self._new: set[QueuedRun] = set()
        self._idle_timer: threading.Timer | None = None
        self._is_closed = False
        self._lock = threading.RLock()

    def prepare_worker(self, config: GraderConfig, level: str) -> None:
        """Have the next idle worker load what a run needs. Any error shows again in a real run."""
        with self._lock:
            if not self._is_closed and len(self._running) < self._max_running:
                self._pool.submit(prepare_for_runs, config, level)

    def submit(self, job: RunJob) -> QueuedRun:
        """Queue a run."""
        run = QueuedRun(job)
        with self._lock:
            self._waiting.append(run)
            self._start_waiting_runs()
        return run

    def stop(self, run: QueuedRun) -> bool:
        """End a run, and say whether it was still going. Its future keeps what it has shown."""
        with self._lock:
            if run.was_stopped or (run not in self._running and run not in self._waiting):
                return False
            run.was_stopped = True
            if not run.call:
                self._waiting.remove(run)
                run.set_result(RunOutput())
                return True
        self._pool.stop(run.call, kill=False)
        return True

    def position(self, run: QueuedRun) -> int:
        """Return a run's position in the queue, from 1. It is 0 for a run that does not wait."""
        with self._lock:
            return self._waiting.index(run) + 1 if run in self._waiting else 0

    def close(self) -> None:
        """Stop the workers, without waiting for their runs."""
        with self._lock:
            self._is_closed = True
        if isinstance(self._pool, Pool):
            self._pool.shutdown(wait=False, cancel_futures=True)

    def _start_waiting_runs(self) -> None:
        while self._waiting and self._has_room():
            run = self._waiting.popleft()
            self._running.add(run)
            self._new.add(run)
            run.call = self._pool.submit(run_job, run.job)
            timer = _start_timer(_SHORT_RUN_SECONDS, partial(self._after_a_moment, run))
            run.call.add_done_callback(partial(self._after_call, run, timer))

    def _has_room(self) -> bool:
        if self._is_closed:
            return False
        return len(self._new) < self._size and len(self._running) < self._max_running

    def _after_a_moment(self, run: QueuedRun) -> None:
        """Let the next run start. If none waits, get a worker ready for it."""
        with self._lock:
            self._new.discard(run)
            if self._waiting:
                self._start_waiting_runs()
            elif run in self._running and not run.was_stopped:
                self.prepare_worker(run.job.config, run.job.level)

    def _after_call(self, run: QueuedRun, timer: threading.Timer, call: Future[RunOutput]) -> None:
        timer.cancel()
        with self._lock:
            self._running.discard(run)
            self._new.discard(run)
            self._start_waiting_runs()
            self._restart_idle_timer()

        if call.cancelled() or isinstance(call.exception(), CallStopped):
            run.set_result(RunOutput())
        elif call.exception():
            run.set_exception(call.exception())
        else:
            run.set_result(call.result())

    def _restart_idle_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        if isinstance(self._pool, Pool):
            self._idle_timer = _start_timer(_IDLE_SECONDS, self._pool.stop_spare_workers)


def _start_timer(seconds: float, action: Callable[[], None]) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
    return timer
