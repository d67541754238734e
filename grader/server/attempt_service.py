"""Take in the attempts of a served class, and have them graded."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from grader.errors import LimitExceeded
from grader.gradebook import dates
from grader.gradebook.attempt_policy import withholds_results
from grader.gradebook.level_grade import LevelGrade
from grader.gradebook.records import Attempt, Student, Summary
from grader.i18n import phrase
from grader.jobs.grading_queue import STOPPED, GradingQueue, QueuedJob, Verdict
from grader.jobs.worker import Job
from grader.logs import get_logger
from grader.server.backlog import Backlog
from grader.server.log_names import name_in_log
from grader.server.search_service import SearchService
from grader.server.served_term import ServedLevel, ServedTerm, TermState
from grader.submission.reading import Submission
from grader.term.pending import PendingAttempt
from grader.term.search_jobs import StoredResult
from grader.term.server_attempts import server_attempt

logger = get_logger(__name__)

# The limits on each student's attempts.
MAX_WAITING = 2
MAX_PER_MINUTE = 120
MAX_PER_LEVEL = 500
# Past this many that have no verdict yet, the student's oldest slow one is stopped. It may be
# a right answer, so this is a last resort.
MAX_UNDER_WAY = 4
# What a student is given for each attempt, if their assignment gives no feedback.
_NO_FEEDBACK = Verdict(Summary())


class _UnderWay(NamedTuple):
    """A student's attempt, and the job that will give its verdict."""

    attempt: Attempt
    job: QueuedJob


class AttemptService:
    """Stores attempts and their verdicts, for all the server's threads. It keeps no grades.

    Where results are withheld, a student waits only for a job that has no hidden case. The whole
    grading is done later and apart, so that its time and its limits show them nothing.
    """

    def __init__(self, term: ServedTerm, queue: GradingQueue, *, is_workspace: bool) -> None:
        self.queue = queue
        self.searches = SearchService(term, queue)
        self.backlog = Backlog(term, queue, self._grade_from_backlog)
        self._term = term
        self._connections = term.connections
        self._is_workspace = is_workspace
        with self._connections.reader as store:
            self._seed = store.settings().seed

        # The verdicts that are on their way, by the level's version and the files' hash.
        self._pending: dict[tuple[int, str], QueuedJob] = {}
        # Each student's attempts that have no verdict yet, oldest first.
        self._under_way: dict[int, list[_UnderWay]] = {}
        # This guards both. It is taken before any connection to the store, and never after one.
        self._pending_lock = threading.RLock()
        # A student's lock is held from the check of their limits until their attempt is stored.
        self._student_locks: dict[int, threading.Lock] = defaultdict(threading.Lock)
        self._recent_attempt_times: dict[int, deque[float]] = defaultdict(
            lambda: deque(maxlen=MAX_PER_MINUTE)
        )

    def submit(
        self,
        student: Student,
        served: ServedLevel,
        submission: Submission,
        require_allowed: Callable[[], LevelGrade],
        *,
        was_pasted: bool = False,
    ) -> Attempt:
        """Store a student's new attempt, queue it for grading, and return it.

        `require_allowed` returns the student's present grade, or raises if the policy allows no
        attempt now. Once this returns, the attempt survives a power cut.
        """
        attempt = server_attempt(served.assignment, served.level, submission, dates.now())
        attempt.was_pasted = was_pasted
        attempt.level_version = served.version

        with self._student_locks[student.id]:
            grade = require_allowed()
            stopped_count = len(self.stopped(student, served))
            self._require_within_limits(student, grade.attempt_count + stopped_count)
            with self._connections.writer as store, store.connection.durable_transaction():
                # A command may have moved the level since this request began.
                owners = store.settings().last_assignment_of
                attempt.assignment = owners.get(attempt.level, attempt.assignment)
                store.attempts.add_files(attempt.level, submission)
                store.attempts.add(attempt, student=student.id)
            self._recent_attempt_times[student.id].append(time.monotonic())
            who = name_in_log(student.person)
            logger.info("Attempt %d by %s at %s", attempt.number, who, attempt.level)

            assert grade.history
            is_withheld = withholds_results(served.assignment)
            for other in [] if is_withheld else grade.history.other_versions([attempt]):
                self.request_verdict(served, other.files_hash)
            with self._pending_lock:
                future = self.students_verdict(served, attempt.files_hash, retry=True)
                if isinstance(future, QueuedJob):
                    self._under_way.setdefault(student.id, []).append(_UnderWay(attempt, future))
            if is_withheld:
                self.backlog.add(student)
            self._stop_surplus(student.id)

        if not is_withheld:
            future.add_done_callback(partial(_log_verdict, f"attempt {attempt.number} by {who}"))
        return attempt

    def _require_within_limits(self, student: Student, attempts_at_level: int) -> None:
        """Raise unless the student may make another attempt now."""
        jobs = {one.job for one in self._attempts_under_way(student.id)}
        waiting = [job for job in jobs if self.queue.position(job)]
        # The second limit is for jobs that have had no time to prove slow, or cannot be stopped.
        if len(waiting) >= MAX_WAITING or len(jobs) >= MAX_WAITING + MAX_UNDER_WAY:
            raise LimitExceeded(
                phrase(
                    "You have {count} attempts waiting already. Try again when one has "
                    "its verdict.",
                    count=MAX_WAITING,
                )
            )

        times = self._recent_attempt_times[student.id]
        if len(times) == MAX_PER_MINUTE and time.monotonic() - times[0] < 60:
            raise LimitExceeded(
                phrase(
                    "You may evaluate {count} times a minute. Wait a moment.", count=MAX_PER_MINUTE
                )
            )

        if attempts_at_level >= MAX_PER_LEVEL and not self._is_workspace:
            raise LimitExceeded(
                phrase(
                    "You have made all {count} attempts at this level. Ask your teacher.",
                    count=MAX_PER_LEVEL,
                )
            )

    def _attempts_under_way(self, student_id: int) -> list[_UnderWay]:
        """Return a student's attempts that have no verdict yet, and forget their others."""
        with self._pending_lock:
            known = self._under_way.pop(student_id, [])
            under_way = [one for one in known if not one.job.done()]
            if under_way:
                self._under_way[student_id] = under_way
            return list(under_way)

    def _stop_surplus(self, student_id: int) -> None:
        """Stop a student's oldest slow attempts while they have too many, but no level's newest.

        Attempts with the same files have one job, and so count as one.
        """
        while True:
            under_way = self._attempts_under_way(student_id)
            if len({one.job for one in under_way}) <= MAX_UNDER_WAY:
                return
            newest = {one.attempt.level: one.job for one in under_way}.values()
            slow = [one for one in under_way if one.job.is_slow and one.job not in newest]
            if not any(self.stop(student_id, one.attempt) for one in slow):
                return

    def _after_proving_slow(self) -> None:
        """Stop the surplus of every student, since a job that has proved slow may be part of it."""
        with self._pending_lock:
            student_ids = list(self._under_way)
        for student_id in student_ids:
            self._stop_surplus(student_id)

    def stop(self, student_id: int, attempt: Attempt) -> bool:
        """Stop a student's attempt, and say whether that was done. One that has a verdict stays.

        Its job is ended too, unless another attempt has the same files.
        """
        served = self._term.state.levels.get(attempt.level)
        if not served:
            return False
        versions = {attempt.level_version, served.version}
        is_withheld = withholds_results(served.assignment)
        if is_withheld:
            versions = set(map(_public_version, versions))
        keys = {(version, attempt.files_hash) for version in versions}

        with self._pending_lock:
            # The results of a level's earlier version are deleted, so it may have had a verdict.
            is_under_way = any(
                one.attempt.number == attempt.number for one in self._attempts_under_way(student_id)
            )
            if not is_under_way and (is_withheld or attempt.level_version != served.version):
                return False

            # No verdict can be saved during this transaction.
            with self._connections.writer as store, store.connection.durable_transaction():
                has_verdict = any(store.results.summary(*key) for key in keys)
                if has_verdict or store.attempts.is_stopped(attempt.number):
                    return False
                store.attempts.stop(attempt.number)
                is_unwanted = store.attempts.are_all_stopped(attempt.level, attempt.files_hash)

            self._under_way[student_id] = [
                one
                for one in self._attempts_under_way(student_id)
                if one.attempt.number != attempt.number
            ]
            jobs = []
            if is_unwanted:
                jobs = [self._pending.pop(key) for key in keys if key in self._pending]

        logger.info("Attempt %d was stopped", attempt.number)
        for job in jobs:
            self.queue.stop(job)
        return True

    def is_stopped(self, attempt: Attempt) -> bool:
        """Say whether an attempt has been stopped."""
        with self._connections.reader as store:
            return store.attempts.is_stopped(attempt.number)

    def stopped(self, student: Student, served: ServedLevel) -> list[Attempt]:
        """Return a student's stopped attempts at a level, oldest first."""
        with self._connections.reader as store:
            return store.attempts.stopped(student.id, served.assignment.id, served.level.name)

    def students_verdict(
        self, served: ServedLevel, files_hash: str, *, retry: bool = False
    ) -> Future[Verdict]:
        """Like `request_verdict`, but on only those cases that students are told about."""
        feedback = served.assignment.policy.feedback
        if feedback == "none":
            return _finished(_NO_FEEDBACK)
        return self.request_verdict(
            served, files_hash, retry=retry, public_only=feedback == "public"
        )

    def students_result(self, served: ServedLevel, files_hash: str) -> StoredResult:
        """Return where the result is stored that `students_verdict` gives."""
        is_withheld = withholds_results(served.assignment)
        version = _public_version(served.version) if is_withheld else served.version
        return StoredResult(served.level.name, version, files_hash)

    def public_summary(self, served: ServedLevel, files_hash: str) -> Summary | None:
        """Return the summary of some files on the public cases alone, if students have that."""
        if served.assignment.policy.feedback != "public":
            return None
        with self._connections.reader as store:
            return store.results.summary(_public_version(served.version), files_hash)

    def request_verdict(
        self,
        served: ServedLevel,
        files_hash: str,
        *,
        retry: bool = False,
        public_only: bool = False,
    ) -> Future[Verdict]:
        """Return the future of the verdict on some stored files. It ends once that is stored.

        The same files are graded only once. With `retry`, they are graded again if they could not
        be given a score before. If all their attempts have been stopped, the verdict is `STOPPED`.
        """
        key = _public_version(served.version) if public_only else served.version, files_hash
        with self._pending_lock:
            future = self._pending.get(key) or self._stored_verdict(*key, retry=retry)
            if future:
                return future
            with self._connections.reader as store:
                if store.attempts.are_all_stopped(served.level.name, files_hash):
                    return _finished(STOPPED)

            submission = self.submission(files_hash)
            job = Job(
                served.config,
                served.level.name,
                submission,
                self._seed,
                public_only=public_only,
                with_line_search=self._is_workspace,
            )
            save = partial(self._save_verdict, *key)
            queued = self.queue.submit(job, save, self._after_proving_slow)
            self._pending[key] = queued
            queued.add_done_callback(partial(self._forget_job, key))
            return queued

    def _forget_job(self, key: tuple[int, str], job: Future[Verdict]) -> None:
        with self._pending_lock:
            # After a stop, the same files may have a new job already.
            if self._pending.get(key) is job:
                del self._pending[key]

    def grade_without_attempt(self, served: ServedLevel, submission: Submission) -> Future[Verdict]:
        """Return the future of the verdict on a workspace's files, which no attempt need have."""
        with self._connections.writer as store, store.transaction():
            store.attempts.add_files(served.level.name, submission)
        return self.request_verdict(served, submission.fingerprint)

    def _stored_verdict(
        self, version: int, files_hash: str, *, retry: bool
    ) -> Future[Verdict] | None:
        """Return a finished future of the stored verdict, or None if the work must be graded."""
        with self._connections.reader as store, store.transaction("DEFERRED"):
            summary = store.results.summary(version, files_hash)
            if not summary or summary.grader_fault or (retry and summary.problem):
                return None
            return _finished(Verdict(summary, store.results.encoded(version, files_hash)))

    def _save_verdict(self, version: int, files_hash: str, verdict: Verdict) -> None:
        """Store a verdict, unless it is a fault of the grader's. That work is graded again."""
        if verdict.summary.grader_fault:
            self.backlog.note_fault()
            return
        with self._connections.writer as store:
            store.results.save(version, files_hash, verdict.summary, verdict.encoded_result)

    def _grade_from_backlog(self, state: TermState, pending: PendingAttempt) -> Future[Verdict]:
        student, attempt = pending
        future = self.request_verdict(state.levels[attempt.level], attempt.files_hash)
        label = f"attempt {attempt.number} by {name_in_log(student.person)}"
        future.add_done_callback(partial(_log_verdict, label))
        return future

    def search_backlog(self) -> None:
        """Search for the class's faulty lines, once its right answers have been graded."""
        if self.backlog.has_seen_the_class:
            self.searches.search_backlog()

    def submission(self, files_hash: str) -> Submission:
        """Return the stored files that have this hash."""
        with self._connections.reader as store:
            return store.attempts.submission(files_hash)


def _public_version(level_version: int) -> int:
    """Return the id that a level's results on its public cases alone are stored under."""
    return -level_version


def _finished(verdict: Verdict) -> Future[Verdict]:
    future = Future[Verdict]()
    future.set_result(verdict)
    return future


def _log_verdict(label: str, future: Future[Verdict]) -> None:
    summary = future.result().summary
    if summary.problem:
        outcome = f"no score: {summary.problem}"
    else:
        outcome = f"{summary.status}, score {summary.score}"
    logger.info("Verdict on %s: %s", label, outcome)
