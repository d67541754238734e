"""Put each changed grade in the outbox, whatever has changed it."""

from datetime import datetime
from typing import NamedTuple

from grader.gradebook import dates
from grader.gradebook.records import Student
from grader.gradebook.student_grades import AssignmentGrade
from grader.lti.records import Score
from grader.lti.scores import EMPTY, LmsGrade, lms_grade
from grader.server.board.kept_grades import KeptGrades, Selection
from grader.server.lti.registered_lms import LtiState, RegisteredLms
from grader.server.served_term import ServedTerm
from grader.store.load_grades import GradeLoader
from grader.store.outbox_table import Cell

# The grade of a user who is matched to no student.
_UNMATCHED = LmsGrade(EMPTY)


class _Known(NamedTuple):
    """A score for the LMS, and the grade that it was worked out from."""

    source: AssignmentGrade
    grade: LmsGrade


class GradeWatcher:
    """Compares what the LMS should hold with the outbox. One thread calls `refresh`.

    A grade is a function of the store. So no code that changes one has to remember the LMS, and
    what a command changed while the server was stopped is sent too.
    """

    def __init__(self, lms: RegisteredLms, term: ServedTerm, kept_grades: KeptGrades) -> None:
        self._lms = lms
        self._term = term
        self._kept_grades = kept_grades
        self._selection = Selection([])
        # By the ids of the student and the assignment.
        self._known: dict[tuple[int, int], _Known] = {}
        self._queued: dict[Cell, Score] | None = None
        self._queues_everything = False
        self._seen: object = None
        self._next_change: datetime | None = None
        # What each cell should hold. One of a dropped student or a lost assignment is left out.
        self.wanted: dict[Cell, LmsGrade] = {}

    def queue_everything(self) -> None:
        """Have the next `refresh` queue every cell, since the LMS may hold anything."""
        self._queues_everything = True

    def refresh(self) -> None:
        """Bring `wanted` and the outbox up to date."""
        self._term.refresh()
        state = self._lms.state
        with self._term.connections.reader as store:
            revisions = GradeLoader(store, []).revisions()
        seen = (state, self._term.state.revision, revisions)
        has_time_come = self._next_change and dates.now() > self._next_change
        if seen == self._seen and not has_time_come and not self._queues_everything:
            return

        wanted = self._wanted(state, revisions)
        self._queue(wanted)
        self.wanted = wanted
        times = [grade.changes_at for grade in wanted.values() if grade.changes_at]
        self._next_change = min(times, default=None)
        self._seen = seen

    def _wanted(self, state: LtiState, revisions: dict[int, int]) -> dict[Cell, LmsGrade]:
        term = self._term.state
        linked = {column.assignment for column in state.columns}
        assignments = [one for one in term.assignments if one.id in linked]
        if self._selection.assignments != assignments:
            self._selection = Selection(assignments)
        subjects = {user.student: subject for subject, user in state.users.items()}
        joined = subjects.keys() & revisions.keys()
        students = [one for one in term.students.values() if one.id in joined]

        now = dates.now()
        wanted = {}
        for row in self._kept_grades.of_students(self._selection, students, revisions):
            grades = {one.assignment.id: one for one in row.assignments}
            for column in state.columns:
                if column.assignment in grades:
                    grade = self._lms_grade(row.student, grades[column.assignment], now)
                    wanted[column.id, subjects[row.student.id]] = grade

        # Someone who turned out not to be a student of ours must not keep that student's grades.
        for subject, user in state.users.items():
            if user.role == "student" and not user.student:
                wanted |= {(column.id, subject): _UNMATCHED for column in state.columns}
        return wanted

    def _lms_grade(self, student: Student, grade: AssignmentGrade, now: datetime) -> LmsGrade:
        key = student.id, grade.assignment.id
        known = self._known.get(key)
        if known and known.source is grade and now <= (known.grade.changes_at or now):
            return known.grade

        released = grade
        if any(level.unreleased_marks for level in grade.marks.values()):
            [released] = self._term.released_grades(student, [grade.assignment]).assignments
        known = self._known[key] = _Known(grade, lms_grade(grade, released, now))
        return known.grade

    def _queue(self, wanted: dict[Cell, LmsGrade]) -> None:
        """Queue the scores that differ. A cell is emptied only if we have given it a number."""
        connections = self._term.connections
        if self._queued is None:
            with connections.class_reader as store:
                self._queued = store.outbox.scores()
        queues_everything = self._queues_everything
        self._queues_everything = False
        changed = {}
        for cell, grade in wanted.items():
            is_matched = grade is not _UNMATCHED
            is_new = grade.score != self._queued.get(cell, EMPTY)
            if grade.score is not None and (is_new or (queues_everything and is_matched)):
                changed[cell] = grade.score
        if changed:
            with connections.writer as store:
                store.outbox.add(changed.items())
            self._queued |= changed
