"""Start and end the exams of a served class."""

import threading
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from grader.course.folders import Level
from grader.errors import GraderError
from grader.gradebook import dates
from grader.gradebook.exam_clock import ExamClock
from grader.gradebook.records import Assignment, Student
from grader.i18n import phrase
from grader.logs import get_logger
from grader.server.log_names import name_in_log
from grader.server.served_term import ServedTerm
from grader.store.drafts import DraftStore
from grader.store.tables import Store
from grader.student.drafts import Drafts
from grader.term.exams import clock_of, clocks_of, clocks_to_watch, hand_in, timed

logger = get_logger(__name__)

# A save that arrived in time may still be waiting for a thread. So unless someone asks for the
# grades, the drafts are handed in only this long after the end.
_PATIENCE = timedelta(seconds=5)


class Typing(NamedTuple):
    """When a text was typed, as a timestamp by the server's clock, and on which page."""

    time: float
    page: str


class ExamService:
    """Keeps each student's session in step with the clock, for all the server's threads."""

    def __init__(self, term: ServedTerm, drafts_of: Callable[[str], Drafts]) -> None:
        self._term = term
        self._connections = term.connections
        self._drafts_of = drafts_of
        # One thread at a time goes through the whole class.
        self._class_lock = threading.Lock()
        # The last typing in each draft, by the student's id and the level.
        self._typings: dict[tuple[int, str], Typing] = {}

    def clocks(self, student: Student) -> dict[int, ExamClock]:
        """Return a student's clock in each timed assignment. Whatever is due is done first."""
        exams = timed(self._term.state.assignments)
        if not exams:
            return {}
        with self._connections.reader as store:
            clocks = clocks_of(store, student, exams)
        for exam in exams:
            if _is_behind(clocks[exam.id], dates.now()):
                clocks[exam.id] = self._catch_up(student, exam)
        return clocks

    def start(self, student: Student, exam: Assignment) -> None:
        """Start a student's time, unless it has started before. Raise if they may not start."""
        with self._connections.writer as store, store.connection.durable_transaction():
            now = dates.now()
            clocks = clocks_of(store, student, [exam, *timed(self._term.state.assignments)])
            clock = clocks[exam.id]
            if clock.session.started_at:
                return
            if clock.closes and now >= clock.closes:
                raise GraderError(
                    phrase("It closed at {time}.", time=exam.policy.show(clock.closes))
                )
            if any(other.phase(now) == "sitting" for other in clocks.values()):
                raise GraderError(phrase("Finish the exam that you have started first."))
            store.exams.save(student.id, exam.id, clock.started(now))
        logger.info("Exam %s was started by %s", exam.name, name_in_log(student.person))

    def finish(self, student: Student, exam: Assignment) -> None:
        """End a student's time now, if it is running, and hand in their drafts."""
        with self._connections.writer as store, store.connection.durable_transaction():
            now = dates.now()
            clock = clock_of(store, student, exam)
            if clock.phase(now) == "sitting":
                store.exams.save(student.id, exam.id, replace(clock.session, finished_at=now))
        # The end is stored first, so that `after_save` sees it in any save that this misses.
        self._catch_up(student, exam)

    def record_typing(self, student: Student, level: Level, typing: Typing) -> None:
        """Record when and where the text that has just become a draft was typed."""
        key = (student.id, level.name)
        self._typings[key] = max(typing, self._typings.get(key, typing))

    def has_later_draft(
        self, student: Student, level: Level, typing: Typing, *, is_over_the_draft: bool
    ) -> bool:
        """Say whether the saved draft was typed after a text that has just arrived.

        If the draft was saved before this server started, only the time of the save is known.
        """
        last = self._typings.get((student.id, level.name))
        if last:
            is_next_on_page = is_over_the_draft and last.page == typing.page
            return not is_next_on_page and last.time >= typing.time
        drafts = self._drafts_of(student.key)
        assert isinstance(drafts, DraftStore), "Only a class has exams."
        saved_at = drafts.saved_at(level)
        return not is_over_the_draft and bool(saved_at and saved_at.timestamp() >= typing.time)

    def after_save(self, student: Student, exam: Assignment) -> None:
        """Make sure that a draft which came in time is handed in, even if it was stored late."""
        with self._connections.reader as store:
            if clock_of(store, student, exam).phase(dates.now()) == "sitting":
                return
        with self._connections.writer as store, store.transaction():
            session = clock_of(store, student, exam).session
            if session.is_handed_in:
                store.exams.save(student.id, exam.id, replace(session, is_handed_in=False))

    def catch_up_class(self, patience: timedelta = _PATIENCE) -> None:
        """Reopen the exams that were given more time, and hand in those that ended a while ago."""
        with self._class_lock:
            now = dates.now()
            with self._connections.reader as store:
                clocks = list(clocks_to_watch(store, timed(self._term.state.assignments)))
            behind = [(one, clock) for one, clock in clocks if _is_behind(clock, now, patience)]
            if not behind:
                return
            with self._connections.reader as store:
                students = {student.id: student for student in store.students.everyone()}
            for student_id, clock in behind:
                if student_id in students:
                    self._catch_up(students[student_id], clock.assignment)

    def _catch_up(self, student: Student, exam: Assignment) -> ExamClock:
        with self._connections.writer as store, store.transaction():
            now = dates.now()
            clock = clock_of(store, student, exam)
            store.exams.save(student.id, exam.id, clock.updated(now))
            clock = clock_of(store, student, exam)
            if clock.is_hand_in_due(now):
                self.hand_in(store, student, clock)
            return clock_of(store, student, exam)

    def hand_in(self, store: Store, student: Student, clock: ExamClock) -> None:
        """Hand in a student's drafts as they are now. Call this in a transaction."""
        exam = clock.assignment
        drafts = self._drafts_of(student.key)
        assert isinstance(drafts, DraftStore), "Only a class has exams."
        levels = [self._term.state.levels[name].level for name in exam.levels]
        hand_in(store, student, clock, levels, drafts)
        logger.info("Exam %s was handed in for %s", exam.name, name_in_log(student.person))


def _is_behind(clock: ExamClock, now: datetime, patience: timedelta = timedelta()) -> bool:
    return clock.is_hand_in_due(now - patience) or clock.updated(now) != clock.session
