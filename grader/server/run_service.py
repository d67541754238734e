"""Keep track of each student's runs. They are kept only in memory, and only for a short time."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import closing, contextmanager
from secrets import token_urlsafe
from typing import NamedTuple

from grader.jobs.grading_queue import GradingQueue
from grader.jobs.run_job import RunJob
from grader.jobs.run_queue import QueuedRun, RunQueue
from grader.server.served_term import ServedTerm

# A page asks for a run as soon as it ends, and for one that was replaced only once more.
_RUNS_KEPT_PER_STUDENT = 2
_SECONDS_KEPT = 300
# A stopped run ends within this time, unless its worker is still loading libraries.
_STOP_SECONDS = 0.3


class Run(NamedTuple):
    """One run, with the editor's text that it was made from."""

    id: str
    editor_text: str
    queued: QueuedRun
    started_at: float


class RunService:
    """Starts, finds and stops runs, for all the server's threads. A student has one at a time."""

    def __init__(self, queue: RunQueue) -> None:
        self.queue = queue
        # Each student's latest runs, oldest first.
        self._runs: dict[int, list[Run]] = {}
        self._lock = threading.Lock()
        # A student's lock is held while their old run ends and their new one starts.
        self._student_locks: dict[int, threading.Lock] = defaultdict(threading.Lock)

    def start(self, student_id: int, job: RunJob, editor_text: str) -> Run:
        """Stop the student's last run, if it is still going, and queue a new one."""
        with self._student_locks[student_id]:
            earlier = self._runs.get(student_id, [])
            if earlier:
                # The new run then gets the same worker, which has the libraries loaded.
                self.stop(earlier[-1])
            run = Run(token_urlsafe(12), editor_text, self.queue.submit(job), time.monotonic())
            with self._lock:
                self._runs[student_id] = [*earlier, run][-_RUNS_KEPT_PER_STUDENT:]
                self._forget_old_runs()
        return run

    def find(self, student_id: int, run_id: str) -> Run | None:
        """Return the run with this id, if it is this student's and is still kept."""
        for run in self._runs.get(student_id, []):
            if run.id == run_id:
                return run
        return None

    def stop(self, run: Run) -> bool:
        """Stop a run, wait a moment for its end, and say whether it was still going."""
        was_going = self.queue.stop(run.queued)
        wait([run.queued], _STOP_SECONDS)
        return was_going

    def _forget_old_runs(self) -> None:
        oldest_kept = time.monotonic() - _SECONDS_KEPT
        for student_id, runs in list(self._runs.items()):
            if runs[-1].started_at < oldest_kept and runs[-1].queued.done():
                del self._runs[student_id]


@contextmanager
def open_run_service(term: ServedTerm, grading_queue: GradingQueue) -> Iterator[RunService]:
    """Open a service whose runs happen where attempts are graded, with one worker getting ready."""
    with closing(RunQueue(grading_queue.size, grading_queue.cluster)) as queue:
        served = next(iter(term.state.levels.values()), None)
        if served:
            queue.prepare_worker(served.config, served.level.name)
        yield RunService(queue)
