"""The ledger of a class that is being served, with its gradebook kept up to date in memory."""

import threading
import time
from collections import Counter, defaultdict, deque
from concurrent.futures import FIRST_COMPLETED, Future, wait
from datetime import datetime
from functools import partial

from msgspec import json, msgpack

from grader.api import Grader
from grader.errors import GraderError, LimitExceeded
from grader.gradebook import adjustments
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.people import Person
from grader.gradebook.records import SERVER, Attempt, Submitter, Summary, result_key
from grader.gradebook.student_grades import StudentGrades
from grader.grading.result import Result
from grader.i18n import Wording, phrase
from grader.jobs.grading_queue import GradingQueue, Verdict
from grader.jobs.worker import GraderConfig, Job
from grader.lms.feedback_export import counted_results
from grader.similarity.class_search import review, text_reader
from grader.similarity.report import Similarity
from grader.store.database import Store
from grader.store.load_gradebook import anchored_book
from grader.submission.normalized_hash import normalized_hash
from grader.submission.outline import Outline
from grader.submission.reading import Submission

MAX_WAITING = 2
MAX_A_MINUTE = 120
MAX_ON_A_LEVEL = 500
# The one student of a workspace.
ALONE = Person("me", "")


def key_of(person: Person) -> str:
    """An LMS's own number may be another student's id."""
    return f"{person.lms}:{person.id.casefold()}"


class AttemptService:
    """`ledger` and `reader` are two connections, so that a batch's writing holds up no page."""

    book: Gradebook

    def __init__(self, grader: Grader, ledger: Store, reader: Store, lanes: GradingQueue) -> None:
        self.course, self.folder, self.lanes = grader.course, ledger.folder, lanes
        self._ledger, self._reader, self._recipe = ledger, reader, GraderConfig.of(grader)
        self._writing, self._reading = threading.RLock(), threading.Lock()
        settings = ledger.settings()
        # As they were at the start, which is what our workers grade by.
        self._exams, self._seed = settings.levels, settings.seed
        self._tickets: dict[str, Future[Verdict]] = {}
        self._own_tickets: dict[str, list[Future[Verdict]]] = defaultdict(list)
        self._recent: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=MAX_A_MINUTE))
        self._seen: object = None
        self._adjustments: list[adjustments.Adjustment] | None = None
        self.rows: dict[str, StudentGrades] = {}
        # Counts the changes, for whoever keeps a page.
        self.version = 0
        self.similarity, self._compared = Similarity({}), (-1, 0.0)
        self.refresh()

    @property
    def levels(self) -> list[str]:
        return [name for name in self.book.levels if name in self._exams]

    def refresh(self) -> None:
        """Take up what a batch, or the teacher's adjustments, have changed."""
        ledger, path = self._ledger, self.folder / adjustments.FILE
        with self._writing:
            seen = ledger.one("PRAGMA data_version"), path.exists() and path.stat().st_mtime_ns
            if seen == self._seen:
                return
            with ledger.transaction():
                problems = self._read_adjustments()
                book = anchored_book(ledger, self._adjustments or [], ledger.last_number())
            book.concerns += problems
            listed, uses = set(book.settings.roster), Counter(key_of(r.person) for r in book.rows)
            rows = [row for row in book.rows if row.person in listed or not listed]
            self.rows = {key_of(r.person): r for r in rows if listed or uses[key_of(r.person)] == 1}
            self.book, self._seen, self.version = book, seen, self.version + 1

    def _read_adjustments(self) -> list[Wording]:
        is_first, settings = self._adjustments is None, self._ledger.settings()
        try:
            self._adjustments, mark = adjustments.current(self.folder, self.course.names)
        except GraderError as error:
            if is_first:
                raise
            return [error.reason]
        if is_first or settings.finished_with:  # Otherwise a batch is at work.
            settings.finished_with = mark
            self._ledger.save_settings(settings)
        return []

    def submit(
        self, key: str, level: str, submission: Submission, at_once: bool = False
    ) -> Attempt:
        """Once this returns, the attempt is stored."""
        now = datetime.now().astimezone()
        untouched = Outline(submission.main.text).is_untouched(self.course.stubs[level])
        facts = submission.fingerprint, normalized_hash(submission), "", untouched, now
        with self._writing:
            row, ledger = self.rows[key], self._ledger
            self._require_room(key, len(row.marks[level].attempts))
            person = row.person
            sender = Submitter(Person(person.id, person.name, person.lms, vouched=True))
            attempt = Attempt(sender.key, level, submission.main.file, "name", *facts)
            attempt.origin, attempt.at_once = SERVER, at_once
            with ledger.transaction():
                if not (is_known := row.sent_by(sender.key)):
                    ledger.save_sender(sender, SERVER)
                ledger.append(attempt, submission)
            if not is_known:
                row.senders.append(sender)
                self._seen = None  # What was said of their absence no longer holds.
            row.marks[level].attempts.append(attempt)
            self._recent[key].append(time.monotonic())
            for version in row.marks[level].other_versions([attempt]):
                if version.code not in row.marks[level].summaries:
                    self.ticket(key, version)
            self._own_tickets[key].append(self.ticket(key, attempt, again=True))
        return attempt

    def _require_room(self, key: str, attempts: int) -> None:
        waiting = self._own_tickets[key] = [t for t in self._own_tickets[key] if not t.done()]
        recent = self._recent[key]
        if len(waiting) >= MAX_WAITING:
            raise LimitExceeded(
                phrase(
                    "You have {count} attempts waiting already. Try again when one has "
                    "its verdict.",
                    count=MAX_WAITING,
                )
            )
        if len(recent) == MAX_A_MINUTE and time.monotonic() - recent[0] < 60:
            raise LimitExceeded(
                phrase(
                    "You may evaluate {count} times a minute. Wait a moment.", count=MAX_A_MINUTE
                )
            )
        if attempts >= MAX_ON_A_LEVEL and self.book.settings.roster != [ALONE]:
            raise LimitExceeded(
                phrase(
                    "You have made all {count} attempts at this level. Ask your teacher.",
                    count=MAX_ON_A_LEVEL,
                )
            )

    def ticket(self, key: str, attempt: Attempt, again: bool = False) -> Future[Verdict]:
        """For its verdict. `again` retries work that could not be graded before."""
        fingerprint = result_key(self._exams[attempt.level], attempt.code)
        with self._writing:
            ticket, summary = self._tickets.get(fingerprint), self._ledger.summary(fingerprint)
            if not ticket and summary and not (again and summary.problem):
                ticket = Future[Verdict]()
                ticket.set_result((summary, self._ledger.result(fingerprint)))
            elif not ticket:
                job = Job(self._recipe, attempt.level, self.submission(attempt), self._seed)
                ticket = self.lanes.submit(job, partial(self._keep, fingerprint))
                self._tickets[fingerprint] = ticket
                ticket.add_done_callback(lambda _done: self._tickets.pop(fingerprint, None))
            self._settle(key, attempt, ticket)
        ticket.add_done_callback(partial(self._settle, key, attempt))
        return ticket

    def _keep(self, fingerprint: str, verdict: Verdict) -> None:
        with self._writing:
            if not verdict[0].grader_fault:
                self._ledger.save_result(fingerprint, *verdict)

    def _settle(self, key: str, attempt: Attempt, ticket: Future[Verdict]) -> None:
        with self._writing:
            if (row := self.rows.get(key)) and (mark := row.marks.get(attempt.level)):
                if ticket.done() and not (summary := ticket.result()[0]).grader_fault:
                    mark.summaries[attempt.code] = summary
                mark.settle()
                self.version += 1

    def catch_up(self) -> None:
        """Grade what was waiting when the server last stopped, a few at a time, newest first."""
        owed = [
            (key, attempt)
            for key, row in self.rows.items()
            for level, mark, attempt in self.book.contenders([row])
            if attempt.code not in mark.summaries and level in self._exams
        ]
        running = set[Future[Verdict]]()
        for key, attempt in sorted(owed, key=lambda pair: -pair[1].number):
            if len(running) > self.lanes.jobs:
                running = wait(running, 1, FIRST_COMPLETED).not_done
            running.add(self.ticket(key, attempt))

    def compare(self) -> None:
        """Look for similar answers, with at most a twentieth of the time."""
        (version, rested), began = self._compared, time.monotonic()
        if version != self.version and began > rested:
            version, pool = self.version, self.lanes.slow
            self.similarity = review(self.book, self._ledger, pool, self._recipe, 1, self._writing)
            self._compared = version, began + 20 * (time.monotonic() - began)

    def text(self, code: str) -> str:
        with self._reading:
            return text_reader(self._reader)(code)

    def summary(self, level: str, code: str) -> Summary | None:
        with self._reading:
            return self._reader.summary(result_key(self._exams[level], code))

    def submission(self, attempt: Attempt) -> Submission:
        with self._reading:
            return json.decode(self._reader.submission(attempt.code), type=Submission)

    def results(self, row: StudentGrades) -> list[Result]:
        with self._reading:
            return counted_results(self._reader, self.book, row)


def result_of(verdict: Verdict) -> Result | None:
    return msgpack.decode(verdict[1], type=Result) if verdict[1] else None
