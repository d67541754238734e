"""Take in the attempts of a served class, have them graded, and keep its gradebook in memory."""

import threading
import time
from collections import Counter, defaultdict, deque
from concurrent.futures import FIRST_COMPLETED, Future, wait
from datetime import datetime
from functools import partial

from msgspec import json

from grader.api import Grader
from grader.errors import GraderError, LimitExceeded
from grader.gradebook import adjustments
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.people import Person
from grader.gradebook.records import SERVER_ORIGIN, Attempt, Submitter, Summary, result_key
from grader.gradebook.student_grades import StudentGrades
from grader.grading.result import Result
from grader.i18n import Wording, phrase
from grader.jobs.grading_queue import GradingQueue, Verdict
from grader.jobs.worker import GraderConfig, Job
from grader.lms.feedback_export import counted_results
from grader.logs import RepeatedTaskLog, get_logger
from grader.server.user_keys import WORKSPACE_STUDENT, name_in_log, user_key
from grader.similarity.class_search import code_reader, search_class
from grader.similarity.report import SimilarityReport
from grader.store.database import Store
from grader.store.load_gradebook import load_gradebook
from grader.submission.normalized_hash import normalized_hash
from grader.submission.reading import Submission
from grader.submission.regions_and_definitions import Outline

logger = get_logger(__name__)

# The limits on each student's attempts.
MAX_WAITING = 2
MAX_PER_MINUTE = 120
MAX_PER_LEVEL = 500
# From the start of one search for similar answers to the next is this many times its duration.
_SIMILARITY_INTERVAL_FACTOR = 20


class AttemptService:
    """The attempts and the gradebook of a served class, for use by all the server's threads.

    `store` and `read_store` are two connections to one store, so that waiting for a batch to
    finish writing holds up no page.
    """

    gradebook: Gradebook

    def __init__(
        self, grader: Grader, store: Store, read_store: Store, queue: GradingQueue
    ) -> None:
        self.course = grader.course
        self.folder = store.folder
        self.queue = queue
        self._config = GraderConfig.from_grader(grader)
        self._store = store
        # This guards `_store`, and every change to the gradebook.
        self._write_lock = threading.RLock()
        self._read_store = read_store
        self._read_lock = threading.Lock()

        # These stay as they were at the start, because that is what our workers grade by.
        settings = store.settings()
        self._level_fingerprints = settings.levels
        self._seed = settings.seed

        self._pending_by_fingerprint: dict[str, Future[Verdict]] = {}
        self._pending_by_user: dict[str, list[Future[Verdict]]] = defaultdict(list)
        self._recent_attempt_times: dict[str, deque[float]] = defaultdict(
            lambda: deque(maxlen=MAX_PER_MINUTE)
        )

        self.similarity = SimilarityReport({})
        self._similarity_version = -1
        self._next_similarity_time = 0.0

        # The students who may sign in, by their keys.
        self.students: dict[str, StudentGrades] = {}
        # This counts the changes to the gradebook, so that a cached page can tell that it is old.
        self.version = 0
        # The state of the store and of the adjustments when the gradebook was last loaded.
        self._loaded_state: tuple[int, int | None] | None = None
        self._adjustments: list[adjustments.Adjustment] | None = None
        self._adjustments_log = RepeatedTaskLog(logger, "Reading the adjustments")
        self.refresh()

    @property
    def level_names(self) -> list[str]:
        """The gradebook's levels, apart from any that a batch has added since the start."""
        return [name for name in self.gradebook.levels if name in self._level_fingerprints]

    def refresh(self) -> None:
        """Load the gradebook again, if a batch or the teacher's adjustments have changed it."""
        store = self._store
        with self._write_lock:
            state = (store.data_version(), self._adjustments_modified_time())
            if state == self._loaded_state:
                return

            with store.transaction():
                warnings = self._read_adjustments()
                gradebook = load_gradebook(
                    store, self._adjustments or [], store.last_attempt_number()
                )
            gradebook.concerns += warnings

            self.students = _students_who_may_sign_in(gradebook)
            self.gradebook = gradebook
            self._loaded_state = state
            self.version += 1

    def _adjustments_modified_time(self) -> int | None:
        path = self.folder / adjustments.ADJUSTMENTS_FILE
        return path.stat().st_mtime_ns if path.exists() else None

    def _read_adjustments(self) -> list[Wording]:
        """Read the adjustments, and return the warnings for the teacher.

        A mistake in the file stops the server from starting. Later, the last good version is kept.
        """
        is_starting = self._adjustments is None
        settings = self._store.settings()
        try:
            self._adjustments, file_digest = adjustments.load_adjustments(
                self.folder, self.course.level_names
            )
        except GraderError as error:
            if is_starting:
                raise
            self._adjustments_log.failed(error)
            return [error.reason]
        self._adjustments_log.succeeded()

        is_batch_running = not settings.applied_adjustments_digest
        if is_starting or not is_batch_running:
            settings.applied_adjustments_digest = file_digest
            self._store.save_settings(settings)
        return []

    def submit(
        self, user: str, level: str, submission: Submission, *, was_pasted: bool = False
    ) -> Attempt:
        """Store a student's new attempt, queue it for grading, and return it."""
        now = datetime.now().astimezone()
        is_untouched = Outline(submission.main.text).is_untouched(self.course.stubs[level])
        files_hash = submission.fingerprint
        code_hash = normalized_hash(submission)

        with self._write_lock:
            student = self.students[user]
            grade = student.marks[level]
            self._require_within_limits(user, len(grade.attempts))

            submitter = _verified_submitter(student.person)
            attempt = Attempt(
                submitter_key=submitter.key,
                level=level,
                file=submission.main.file,
                how="name",
                code=files_hash,
                normalized_hash=code_hash,
                is_untouched_stub=is_untouched,
                time=now,
                origin=SERVER_ORIGIN,
                was_pasted=was_pasted,
            )
            self._save_attempt(student, submitter, attempt, submission)
            self._recent_attempt_times[user].append(time.monotonic())
            logger.info("Attempt %d by %s at %s", attempt.number, name_in_log(user), level)

            for other in grade.other_versions([attempt]):
                if other.code not in grade.summaries:
                    self.request_verdict(user, other)
            future = self.request_verdict(user, attempt, retry=True)
            self._pending_by_user[user].append(future)

        future.add_done_callback(partial(_log_verdict, user, attempt))
        return attempt

    def _save_attempt(
        self, student: StudentGrades, submitter: Submitter, attempt: Attempt, submission: Submission
    ) -> None:
        """Add an attempt to the store, and then to the gradebook in memory."""
        is_new_submitter = not student.has_submitter(submitter.key)
        with self._store.transaction():
            if is_new_submitter:
                self._store.save_submitter(submitter, SERVER_ORIGIN)
            self._store.add_attempt(attempt, submission)

        if is_new_submitter:
            student.submitters.append(submitter)
            # The gradebook may warn that this student handed in nothing, so it must be reloaded.
            self._loaded_state = None
        student.marks[attempt.level].attempts.append(attempt)

    def _require_within_limits(self, user: str, attempts_at_level: int) -> None:
        """Raise unless the student may make another attempt now."""
        waiting = [future for future in self._pending_by_user[user] if not future.done()]
        self._pending_by_user[user] = waiting
        if len(waiting) >= MAX_WAITING:
            raise LimitExceeded(
                phrase(
                    "You have {count} attempts waiting already. Try again when one has "
                    "its verdict.",
                    count=MAX_WAITING,
                )
            )

        times = self._recent_attempt_times[user]
        if len(times) == MAX_PER_MINUTE and time.monotonic() - times[0] < 60:
            raise LimitExceeded(
                phrase(
                    "You may evaluate {count} times a minute. Wait a moment.", count=MAX_PER_MINUTE
                )
            )

        is_workspace = self.gradebook.settings.roster == [WORKSPACE_STUDENT]
        if attempts_at_level >= MAX_PER_LEVEL and not is_workspace:
            raise LimitExceeded(
                phrase(
                    "You have made all {count} attempts at this level. Ask your teacher.",
                    count=MAX_PER_LEVEL,
                )
            )

    def request_verdict(
        self, user: str, attempt: Attempt, *, retry: bool = False
    ) -> Future[Verdict]:
        """Return the future of an attempt's verdict, which also goes into the gradebook.

        The same files are graded only once. With `retry`, they are graded again if they could not
        be given a score before.
        """
        fingerprint = result_key(self._level_fingerprints[attempt.level], attempt.code)
        with self._write_lock:
            future = self._pending_by_fingerprint.get(fingerprint)
            if future is None:
                future = self._stored_verdict(fingerprint, retry=retry)
            if future is None:
                future = self._start_grading(fingerprint, attempt)
            self._update_grade(user, attempt, future)
        future.add_done_callback(partial(self._update_grade, user, attempt))
        return future

    def _stored_verdict(self, fingerprint: str, *, retry: bool) -> Future[Verdict] | None:
        """Return a finished future of the stored verdict, or None if the work must be graded."""
        summary = self._store.summary(fingerprint)
        if not summary or (retry and summary.problem):
            return None
        future = Future[Verdict]()
        future.set_result(Verdict(summary, self._store.encoded_result(fingerprint)))
        return future

    def _start_grading(self, fingerprint: str, attempt: Attempt) -> Future[Verdict]:
        job = Job(
            config=self._config,
            level=attempt.level,
            submission=self.submission(attempt),
            seed=self._seed,
        )
        future = self.queue.submit(job, partial(self._save_verdict, fingerprint))
        self._pending_by_fingerprint[fingerprint] = future
        future.add_done_callback(lambda _done: self._pending_by_fingerprint.pop(fingerprint, None))
        return future

    def _save_verdict(self, fingerprint: str, verdict: Verdict) -> None:
        """Store a verdict, unless it is a fault of the grader's. That work is graded again."""
        with self._write_lock:
            if not verdict.summary.grader_fault:
                self._store.save_result(fingerprint, verdict.summary, verdict.encoded_result)

    def _update_grade(self, user: str, attempt: Attempt, future: Future[Verdict]) -> None:
        """Work out the student's grade on the attempt's level, with the verdict if it has come."""
        with self._write_lock:
            student = self.students.get(user)
            if not student or attempt.level not in student.marks:
                return

            grade = student.marks[attempt.level]
            if future.done():
                summary = future.result().summary
                if not summary.grader_fault:
                    grade.summaries[attempt.code] = summary
            grade.settle()
            self.version += 1

    def grade_backlog(self) -> None:
        """Grade what was waiting when the server last stopped, a few at a time, newest first."""
        backlog = []
        for user, student in self.students.items():
            for level, grade, attempt in self.gradebook.attempts_to_grade([student]):
                if attempt.code not in grade.summaries and level in self._level_fingerprints:
                    backlog.append((user, attempt))
        backlog.sort(key=lambda entry: -entry[1].number)

        running: set[Future[Verdict]] = set()
        for user, attempt in backlog:
            if len(running) > self.queue.size:
                running = wait(running, timeout=1, return_when=FIRST_COMPLETED).not_done
            future = self.request_verdict(user, attempt)
            future.add_done_callback(partial(_log_verdict, user, attempt))
            running.add(future)

    def update_similarity(self) -> None:
        """Look for similar answers after a change, but for at most a twentieth of the time."""
        started = time.monotonic()
        version = self.version
        if version == self._similarity_version or started <= self._next_similarity_time:
            return

        max_in_flight = 1
        self.similarity = search_class(
            self.gradebook,
            self._store,
            self.queue.slow_pool,
            self._config,
            max_in_flight,
            self._write_lock,
        )
        duration = time.monotonic() - started
        self._similarity_version = version
        self._next_similarity_time = started + _SIMILARITY_INTERVAL_FACTOR * duration

    def submission_text(self, files_hash: str) -> str:
        """Return the text of all the files of a stored submission."""
        with self._read_lock:
            return code_reader(self._read_store)(files_hash)

    def summary(self, level: str, files_hash: str) -> Summary | None:
        """Return the stored summary of these files on this level, if any."""
        with self._read_lock:
            return self._read_store.summary(result_key(self._level_fingerprints[level], files_hash))

    def submission(self, attempt: Attempt) -> Submission:
        """Return an attempt's files."""
        with self._read_lock:
            return json.decode(self._read_store.encoded_submission(attempt.code), type=Submission)

    def results(self, student: StudentGrades) -> list[Result]:
        """Return the results of the attempts that count for a student."""
        with self._read_lock:
            return counted_results(self._read_store, self.gradebook, student)


def _students_who_may_sign_in(gradebook: Gradebook) -> dict[str, StudentGrades]:
    """Return the students on the roster or, without a roster, those whose key is theirs alone."""
    roster = set(gradebook.settings.roster)
    if roster:
        students = [student for student in gradebook.rows if student.person in roster]
    else:
        uses = Counter(user_key(student.person) for student in gradebook.rows)
        students = [student for student in gradebook.rows if uses[user_key(student.person)] == 1]
    return {user_key(student.person): student for student in students}


def _verified_submitter(person: Person) -> Submitter:
    """Return the submitter for a signed-in student, whose id is certain."""
    return Submitter(
        person=Person(id=person.id, name=person.name, lms=person.lms, id_is_verified=True)
    )


def _log_verdict(user: str, attempt: Attempt, future: Future[Verdict]) -> None:
    summary = future.result().summary
    if summary.problem:
        outcome = f"no score: {summary.problem}"
    else:
        outcome = f"{summary.status}, score {summary.score}"
    logger.info("Verdict on attempt %d by %s: %s", attempt.number, name_in_log(user), outcome)
