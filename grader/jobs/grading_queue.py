"""Grade attempts as they come, so that no endless loop holds up a quick answer.

Every job starts in the quick lane. One that is slow there starts again in a wide lane of low
priority. So the lanes decide when a verdict comes, and never what it is.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future

from msgspec import msgpack

from grader.gradebook.records import Summary
from grader.jobs.pool import Pool
from grader.jobs.verdicts import faulty, graded
from grader.jobs.worker import GraderConfig, Job, prove_sandbox, workers_grader
from grader.sandbox.session import TooSlow

_SLOW_AT_ONCE = 16
# A summary, and the result encoded if there is one.
Verdict = tuple[Summary, bytes]


class GradingQueue:
    """A `cluster` has room for slow jobs, and takes the place of both lanes."""

    def __init__(self, jobs: int, cluster: Executor | None = None) -> None:
        self.jobs, self._cluster = jobs, cluster
        self._quick, self.slow = cluster or Pool(jobs), cluster or Pool(_SLOW_AT_ONCE, meek=True)
        self._waiting: dict[Future[Verdict], None] = {}
        self._slow_jobs = 0
        self._lock = threading.Lock()

    def prove(self, recipe: GraderConfig) -> None:
        for proof in [self._quick.submit(prove_sandbox, recipe) for _worker in range(self.jobs)]:
            proof.result()

    def submit(self, job: Job, keep: Callable[[Verdict], None]) -> Future[Verdict]:
        """The future ends once `keep` has had the verdict."""
        ticket = Future[Verdict]()

        def finish(verdict: Verdict) -> None:
            try:
                keep(verdict)
            except Exception as failure:  # The attempt is stored, and is graded at the next start.
                verdict = faulty(failure), b""
            ticket.set_result(verdict)

        def after_quick(verdict: Verdict | None) -> None:
            with self._lock:
                del self._waiting[ticket]
                self._slow_jobs += not verdict
            if verdict:
                finish(verdict)
            else:
                _then(self.slow.submit(_grade, job, hurried=False), after_slow)

        def after_slow(verdict: Verdict | None) -> None:
            with self._lock:
                self._slow_jobs -= 1
                if not self._slow_jobs and isinstance(self.slow, Pool):
                    self.slow.rest()
            assert verdict
            finish(verdict)

        with self._lock:
            self._waiting[ticket] = None
        _then(self._quick.submit(_grade, job, hurried=not self._cluster), after_quick)
        return ticket

    def place(self, ticket: Future[Verdict]) -> int:
        """In the queue, from 1. It is 0 for one that is being graded."""
        with self._lock:
            ahead = next((n for n, other in enumerate(self._waiting) if other is ticket), 0)
        return max(0, ahead + 1 - self.jobs)

    def close(self) -> None:
        for pool in (self._quick, self.slow):
            pool.shutdown(wait=False, cancel_futures=True)


def _then(call: Future[Verdict | None], action: Callable[[Verdict | None], None]) -> None:
    """An error becomes a verdict that says so."""

    def when_done(_call: object) -> None:
        if not call.cancelled():
            action((faulty(error), b"") if (error := call.exception()) else call.result())

    call.add_done_callback(when_done)


def _grade(job: Job, hurried: bool) -> Verdict | None:
    grader = workers_grader(job.recipe)
    try:
        summary, result = graded(job._replace(abort_if_slow=hurried))
    except TooSlow:
        return None
    grader.warm_for(job.submission.main.text)  # Without a fork server, the next process.
    return summary, msgpack.encode(result) if result else b""
