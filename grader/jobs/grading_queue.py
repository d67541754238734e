"""Grade attempts as they come, so that no endless loop holds up a quick answer.

Every job starts in the quick pool. A job that is slow there starts again in a large pool, where
each further job has a lower priority. So the queue decides when a verdict comes, and never what
the verdict is.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from msgspec import msgpack

from grader.gradebook.records import Assignment, Summary
from grader.grading.result import Result
from grader.i18n import phrase
from grader.jobs.grade_and_summarize import fault_summary, grade_and_summarize
from grader.jobs.pool import Pool, StoppableExecutor, core_count
from grader.jobs.worker import GraderConfig, Job, grader_for, verify_worker_sandbox
from grader.sandbox.priority import HIGHEST_NICENESS, niceness_by_rank
from grader.sandbox.session import TooSlow
from grader.store.result_table import decode_result

_MAX_SLOW_JOBS = 16


class Verdict(NamedTuple):
    """The outcome of grading one job. `encoded_result` is empty if there is no result."""

    summary: Summary
    encoded_result: bytes = b""

    def decode_result(self, assignment: Assignment) -> Result | None:
        """Return the full result, if there is one. `assignment` has its level."""
        if not self.encoded_result:
            return None
        return decode_result(self.encoded_result, assignment)


# What a job that was stopped ends with. It is never stored.
STOPPED = Verdict(Summary(problem=phrase("It was stopped.")))


class QueuedJob(Future[Verdict]):
    """The future of a job's verdict. It ends once `save` has had the verdict."""

    def __init__(
        self, job: Job, save: Callable[[Verdict], None], on_slow: Callable[[], None]
    ) -> None:
        super().__init__()
        self.job = job
        self.save = save
        self.on_slow = on_slow
        # Whether it has proved slow, and so has left the quick pool.
        self.is_slow = False
        # Its call in the pool where it is now.
        self.call: Future[Verdict | None] | None = None


class GradingQueue:
    """The server's pools of workers, and the order of the jobs that wait for the quick one.

    `size` is how many jobs the quick pool grades at a time. A `cluster` has room for slow jobs,
    and takes the place of every pool.
    """

    def __init__(self, size: int, cluster: StoppableExecutor | None = None) -> None:
        self.size = size
        self.cluster = cluster
        self._quick_pool = cluster or Pool(size)
        niceness = niceness_by_rank(_MAX_SLOW_JOBS, core_count())
        self._slow_job_pool = cluster or Pool(_MAX_SLOW_JOBS, niceness=niceness)
        # This is for slow work that nobody waits for, such as the search for similar answers.
        self.slow_pool = cluster or Pool(1, niceness=[HIGHEST_NICENESS])
        # This is for the searches for faulty lines that someone has asked for.
        self.search_size = max(1, size // 2)
        lowest_priority = [HIGHEST_NICENESS] * self.search_size
        self.search_pool = cluster or Pool(self.search_size, niceness=lowest_priority)
        self.is_closed = False
        # An ordered set of the jobs that are in the quick pool or wait for it.
        self._quick_jobs: dict[Future[Verdict], None] = {}
        self._slow_jobs: set[Future[Verdict]] = set()
        self._lock = threading.Lock()
        self._quick_job_left = threading.Condition(self._lock)

    def verify_sandbox(self, config: GraderConfig) -> None:
        """Start the quick pool's workers, and raise unless they can confine code as configured."""
        checks = [
            self._quick_pool.submit(verify_worker_sandbox, config) for _worker in range(self.size)
        ]
        for check in checks:
            check.result()

    def submit(
        self, job: Job, save: Callable[[Verdict], None], on_slow: Callable[[], None]
    ) -> QueuedJob:
        """Queue a job. `save` is given its verdict, and `on_slow` is called if it proves slow."""
        queued = QueuedJob(job, save, on_slow)
        with self._lock:
            self._quick_jobs[queued] = None
        queued.call = self._quick_pool.submit(_grade, job, abort_if_slow=True)
        queued.call.add_done_callback(partial(self._after_quick_pool, queued))
        return queued

    def _after_quick_pool(self, queued: QueuedJob, call: Future[Verdict | None]) -> None:
        if call.cancelled():
            return
        with self._lock:
            if queued not in self._quick_jobs:
                return  # It has been stopped.
            del self._quick_jobs[queued]
            self._quick_job_left.notify_all()
            verdict = _verdict_of(call)
            if verdict is None:
                call = self._slow_job_pool.submit(_grade, queued.job, abort_if_slow=False)
                queued.call = call
                queued.is_slow = True
                self._slow_jobs.add(queued)

        if verdict is None:
            call.add_done_callback(partial(self._after_slow_pool, queued))
            queued.on_slow()
        else:
            _finish(queued, verdict)

    def _after_slow_pool(self, queued: QueuedJob, call: Future[Verdict | None]) -> None:
        with self._lock:
            was_stopped = queued not in self._slow_jobs
            self._slow_jobs.discard(queued)
            if not self._slow_jobs and isinstance(self._slow_job_pool, Pool):
                self._slow_job_pool.stop_spare_workers()
        if not was_stopped and not call.cancelled():
            verdict = _verdict_of(call)
            assert verdict is not None
            _finish(queued, verdict)

    def stop(self, queued: QueuedJob) -> None:
        """End a job with the verdict `STOPPED`, unless it has been graded.

        A quick worker is not killed, since classmates would wait for it to start again. It gives
        up slow code by itself, within a moment.
        """
        with self._lock:
            if queued not in self._quick_jobs and queued not in self._slow_jobs:
                return
            self._quick_jobs.pop(queued, None)
            self._quick_job_left.notify_all()
            self._slow_jobs.discard(queued)

        assert queued.call
        if queued.is_slow:
            self._slow_job_pool.stop(queued.call, kill=True)
        elif not self.cluster:  # A cluster's call cannot be cancelled.
            queued.call.cancel()
        queued.set_result(STOPPED)

    def position(self, future: Future[Verdict]) -> int:
        """Return a job's position in the queue, from 1. It is 0 for a job that does not wait."""
        with self._lock:
            for jobs_ahead, other in enumerate(self._quick_jobs):
                if other is future:
                    return max(0, jobs_ahead + 1 - self.size)
        return 0

    def wait_for_idle_worker(self) -> None:
        """Wait until the quick pool has a worker to spare, or the queue is closed.

        Work that must give way to verdicts calls this first. On a cluster, nothing else does that.
        """
        with self._lock:
            self._quick_job_left.wait_for(
                lambda: self.is_closed or len(self._quick_jobs) < self.size
            )

    def close(self) -> None:
        """Stop the pools, without waiting for their jobs."""
        with self._lock:
            self.is_closed = True
            self._quick_job_left.notify_all()
        for pool in (self._quick_pool, self._slow_job_pool, self.slow_pool, self.search_pool):
            pool.shutdown(wait=False, cancel_futures=True)


def _verdict_of(call: Future[Verdict | None]) -> Verdict | None:
    """Return what a finished call to `_grade` gave. An error becomes a verdict that says so."""
    error = call.exception()
    if error:
        return Verdict(fault_summary(error))
    return call.result()


def _finish(queued: QueuedJob, verdict: Verdict) -> None:
    """Have a job's verdict saved, and then end its future."""
    try:
        queued.save(verdict)
    except Exception as error:  # noqa: BLE001 (`fault_summary` logs it.)
        # The attempt is stored, and is graded when the server next starts.
        verdict = Verdict(fault_summary(error))
    queued.set_result(verdict)


def _grade(job: Job, *, abort_if_slow: bool) -> Verdict | None:
    """Grade a job in a worker process. Return None if it was aborted for being slow."""
    try:
        summary, result = grade_and_summarize(job._replace(abort_if_slow=abort_if_slow))
    except TooSlow:
        return None

    # Where there is no fork server, this starts the process for the next job.
    if not summary.grader_fault:
        grader_for(job.config).preload_libraries_for(job.submission.main.text)
    return Verdict(summary, msgpack.encode(result) if result else b"")
