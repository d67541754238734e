"""Take in the attempts of a served class, and have them graded."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial

from grader.errors import LimitExceeded
from grader.gradebook import dates
from grader.gradebook.level_grade import LevelGrade
from grader.gradebook.records import Attempt, Student
from grader.i18n import phrase
from grader.jobs.grading_queue import GradingQueue, Verdict
from grader.jobs.worker import Job
from grader.logs import get_logger
from grader.server.served_term import ServedLevel, ServedTerm
from grader.server.user_keys import name_in_log
from grader.store.load_grades import GradeLoader
from grader.store.locks import is_locked
from grader.submission.reading import Submission
from grader.term.pending import pending_attempts
from grader.term.server_attempts import server_attempt

logger = get_logger(__name__)

# The limits on each student's attempts.
MAX_WAITING = 2
MAX_PER_MINUTE = 120
MAX_PER_LEVEL = 500


class AttemptService:
    """Stores attempts and their verdicts, for all the server's threads. It keeps no grades."""

    def __init__(self, term: ServedTerm, queue: GradingQueue, *, is_workspace: bool) -> None:
        self.queue = queue
        self._term = term
        self._connections = term.connections
        self._is_workspace = is_workspace
        with self._connections.reader as store:
            self._seed = store.settings().seed

        # The verdicts that are on their way, by the level's version and the files' hash.
        self._pending: dict[tuple[int, str], Future[Verdict]] = {}
        self._pending_lock = threading.RLock()
        # A student's lock is held from the check of their limits until their attempt is stored.
        self._student_locks: dict[int, threading.Lock] = defaultdict(threading.Lock)
        self._pending_by_student: dict[int, list[Future[Verdict]]] = defaultdict(list)
        self._recent_attempt_times: dict[int, deque[float]] = defaultdict(
            lambda: deque(maxlen=MAX_PER_MINUTE)
        )
        # The state of the store when the backlog was last looked for.
        self._backlog_state: tuple[int, int] | None = None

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

        with self._student_locks[student.id]:
            grade = require_allowed()
            self._require_within_limits(student, grade.attempt_count)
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
            for other in grade.history.other_versions([attempt]):
                self.request_verdict(served, other.files_hash)
            future = self.request_verdict(served, attempt.files_hash, retry=True)
            self._pending_by_student[student.id].append(future)

        future.add_done_callback(partial(_log_verdict, f"attempt {attempt.number} by {who}"))
        return attempt

    def _require_within_limits(self, student: Student, attempts_at_level: int) -> None:
        """Raise unless the student may make another attempt now."""
        waiting = [future for future in self._pending_by_student[student.id] if not future.done()]
        self._pending_by_student[student.id] = waiting
        if len(waiting) >= MAX_WAITING:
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

    def request_verdict(
        self, served: ServedLevel, files_hash: str, *, retry: bool = False
    ) -> Future[Verdict]:
        """Return the future of the verdict on some stored files. It ends once that is stored.

        The same files are graded only once. With `retry`, they are graded again if they could not
        be given a score before.
        """
        key = served.version, files_hash
        with self._pending_lock:
            future = self._pending.get(key) or self._stored_verdict(*key, retry=retry)
            if future:
                return future
            job = Job(served.config, served.level.name, self.submission(files_hash), self._seed)
            future = self._pending[key] = self.queue.submit(job, partial(self._save_verdict, *key))
            future.add_done_callback(lambda _done: self._pending.pop(key, None))
            return future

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
            future = Future[Verdict]()
            future.set_result(Verdict(summary, store.results.encoded(version, files_hash)))
            return future

    def _save_verdict(self, version: int, files_hash: str, verdict: Verdict) -> None:
        """Store a verdict, unless it is a fault of the grader's. That work is graded again."""
        if not verdict.summary.grader_fault:
            with self._connections.writer as store:
                store.results.save(version, files_hash, verdict.summary, verdict.encoded_result)

    def grade_backlog(self) -> None:
        """Grade whatever is pending, a few at a time, unless a running batch is doing so."""
        state = self._term.state
        with self._connections.class_reader as store:
            store_state = state.revision, store.overrides.last_id()
            if store_state == self._backlog_state or is_locked(store.folder, "batch"):
                return
            loader = GradeLoader(store, state.assignments)
            students = loader.students_who_may_lack_results()

        running: set[Future[Verdict]] = set()
        for student in students:
            with self._connections.class_reader:
                attempts = pending_attempts(loader, [student])
            for attempt in attempts:
                if self._term.state is not state:
                    return  # The next look finds what the new state needs.
                while len(running) > self.queue.size:
                    running = wait(running, return_when=FIRST_COMPLETED).not_done
                future = self.request_verdict(state.levels[attempt.level], attempt.files_hash)
                label = f"attempt {attempt.number} by {name_in_log(student.person)}"
                future.add_done_callback(partial(_log_verdict, label))
                running.add(future)
        self._backlog_state = store_state

    def submission(self, files_hash: str) -> Submission:
        """Return the stored files that have this hash."""
        with self._connections.reader as store:
            return store.attempts.submission(files_hash)


def _log_verdict(label: str, future: Future[Verdict]) -> None:
    summary = future.result().summary
    if summary.problem:
        outcome = f"no score: {summary.problem}"
    else:
        outcome = f"{summary.status}, score {summary.score}"
    logger.info("Verdict on %s: %s", label, outcome)
