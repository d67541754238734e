"""Grade attempts as they come, so that no endless loop holds up a quick answer.

Every job starts in the quick pool. A job that is slow there starts again in a large pool of low
priority. So the queue decides when a verdict comes, and never what the verdict is.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import NamedTuple

from msgspec import msgpack

from grader.gradebook.records import Assignment, Summary
from grader.grading.result import Result
from grader.jobs.grade_and_summarize import fault_summary, grade_and_summarize
from grader.jobs.pool import Pool
from grader.jobs.worker import GraderConfig, Job, grader_for, verify_worker_sandbox
from grader.sandbox.session import TooSlow
from grader.store.result_table import decode_result

_SLOW_POOL_SIZE = 16


class Verdict(NamedTuple):
    """The outcome of grading one job. `encoded_result` is empty if there is no result."""

    summary: Summary
    encoded_result: bytes = b""

    def decode_result(self, assignment: Assignment) -> Result | None:
        """Return the full result, if there is one. `assignment` has its level."""
        if not self.encoded_result:
            return None
        return decode_result(self.encoded_result, assignment)


class GradingQueue:
    """The server's two pools of workers, and the order of the jobs that wait for the quick one.

    `size` is how many jobs the quick pool grades at a time. A `cluster` has room for slow jobs,
    and takes the place of both pools.
    """

    def __init__(self, size: int, cluster: Executor | None = None) -> None:
        self.size = size
        self._cluster = cluster
        self._quick_pool = cluster or Pool(size)
        self.slow_pool = cluster or Pool(_SLOW_POOL_SIZE, low_priority=True)
        # An ordered set of the futures whose jobs are in the quick pool or wait for it.
        self._quick_jobs: dict[Future[Verdict], None] = {}
        self._slow_job_count = 0
        self._lock = threading.Lock()

    def verify_sandbox(self, config: GraderConfig) -> None:
        """Start the quick pool's workers, and raise unless they can confine code as configured."""
        checks = [
            self._quick_pool.submit(verify_worker_sandbox, config) for _worker in range(self.size)
        ]
        for check in checks:
            check.result()

    def submit(self, job: Job, save: Callable[[Verdict], None]) -> Future[Verdict]:
        """Queue a job, and return a future that ends once `save` has had the verdict."""
        future = Future[Verdict]()

        def finish(verdict: Verdict) -> None:
            try:
                save(verdict)
            except Exception as error:  # noqa: BLE001 (`fault_summary` logs it.)
                # The attempt is stored, and is graded when the server next starts.
                verdict = Verdict(fault_summary(error))
            future.set_result(verdict)

        def after_quick_pool(verdict: Verdict | None) -> None:
            with self._lock:
                del self._quick_jobs[future]
                if verdict is None:
                    self._slow_job_count += 1
            if verdict is None:
                slow_call = self.slow_pool.submit(_grade, job, abort_if_slow=False)
                _when_graded(slow_call, after_slow_pool)
            else:
                finish(verdict)

        def after_slow_pool(verdict: Verdict | None) -> None:
            with self._lock:
                self._slow_job_count -= 1
                if self._slow_job_count == 0 and isinstance(self.slow_pool, Pool):
                    self.slow_pool.stop_spare_workers()
            assert verdict is not None
            finish(verdict)

        with self._lock:
            self._quick_jobs[future] = None
        quick_call = self._quick_pool.submit(_grade, job, abort_if_slow=not self._cluster)
        _when_graded(quick_call, after_quick_pool)
        return future

    def position(self, future: Future[Verdict]) -> int:
        """Return a job's position in the queue, from 1. It is 0 for a job that does not wait."""
        with self._lock:
            for jobs_ahead, other in enumerate(self._quick_jobs):
                if other is future:
                    return max(0, jobs_ahead + 1 - self.size)
        return 0

    def close(self) -> None:
        """Stop both pools, without waiting for their jobs."""
        for pool in (self._quick_pool, self.slow_pool):
            pool.shutdown(wait=False, cancel_futures=True)


def _when_graded(call: Future[Verdict | None], action: Callable[[Verdict | None], None]) -> None:
    """Give `action` the call's verdict once it ends. An error becomes a verdict that says so."""

    def when_done(_call: object) -> None:
        if call.cancelled():
            return
        error = call.exception()
        if error:
            action(Verdict(fault_summary(error)))
        else:
            action(call.result())

    call.add_done_callback(when_done)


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
