"""Grade attempts as they come, so that no endless loop holds up a quick answer.

Every job starts in the quick lane. One that is slow there starts again in a wide lane of low
priority. So the lanes decide when a verdict comes, and never what it is.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial

from msgspec import msgpack

from grader.classroom.marking import faulty, graded
from grader.classroom.records import Summary
from grader.grading.jobs import Job, Recipe, prove_sandbox, workers_grader
from grader.grading.pool import Pool
from grader.sandbox.session import Dawdling

_SLOW_AT_ONCE = 16
# A summary, and the result encoded if there is one.
Verdict = tuple[Summary, bytes]


class Lanes:
    """A `cluster` has room for slow jobs, and takes the place of both lanes."""

    def __init__(self, jobs: int, cluster: Executor | None = None) -> None:
        self.jobs, self._cluster = jobs, cluster
        self._quick, self.slow = cluster or Pool(jobs), cluster or Pool(_SLOW_AT_ONCE, meek=True)
        self._waiting: dict[Future[Verdict], None] = {}
        self._slow_jobs = 0
        self._lock = threading.Lock()

    def prove(self, recipe: Recipe) -> None:
        for proof in [self._quick.submit(prove_sandbox, recipe) for _worker in range(self.jobs)]:
            proof.result()

    def submit(self, job: Job, keep: Callable[[Verdict], None]) -> Future[Verdict]:
        """The future ends once `keep` has had the verdict."""
        ticket = Future[Verdict]()
        with self._lock:
            self._waiting[ticket] = None
        first = self._quick.submit(_grade, job, hurried=not self._cluster)
        first.add_done_callback(partial(self._finish, job, ticket, keep))
        return ticket

    def place(self, ticket: Future[Verdict]) -> int:
        """In the queue, from 1. It is 0 for one that is being graded."""
        with self._lock:
            ahead = next((n for n, other in enumerate(self._waiting) if other is ticket), 0)
        return max(0, ahead + 1 - self.jobs)

    def _finish(
        self,
        job: Job,
        ticket: Future[Verdict],
        keep: Callable[[Verdict], None],
        done: Future[Verdict | None],
    ) -> None:
        if done.cancelled():
            return
        error = done.exception()
        verdict = (faulty(error), b"") if error else done.result()
        with self._lock:
            self._slow_jobs += (verdict is None) - (ticket not in self._waiting)
            was_slow, _ = ticket not in self._waiting, self._waiting.pop(ticket, None)
            again = None if verdict else self.slow.submit(_grade, job, hurried=False)
            if was_slow and not self._slow_jobs and isinstance(self.slow, Pool):
                self.slow.rest()
        if again:
            again.add_done_callback(partial(self._finish, job, ticket, keep))
        elif verdict:
            try:
                keep(verdict)
            except Exception as failure:  # The attempt is stored, and is graded at the next start.
                verdict = faulty(failure), b""
            ticket.set_result(verdict)

    def close(self) -> None:
        for pool in (self._quick, self.slow):
            pool.shutdown(wait=False, cancel_futures=True)


def _grade(job: Job, hurried: bool) -> Verdict | None:
    grader = workers_grader(job.recipe)
    grader.sandbox.is_hurried = hurried
    try:
        summary, result = graded(job)
    except Dawdling:
        return None
    grader.warm_for(job.submission.main.text)  # Without a fork server, the next process.
    return summary, msgpack.encode(result) if result else b""
