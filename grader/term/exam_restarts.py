"""Let one student start an exam again, and undo that. Call these in a transaction."""

from msgspec import Struct
from msgspec.structs import replace

from grader.errors import GraderError
from grader.gradebook import dates
from grader.gradebook.exam_session import ExamSession
from grader.gradebook.records import Assignment, Student
from grader.i18n import phrase
from grader.store.change_table import Author, Change
from grader.store.tables import Store
from grader.term.exams import clock_of

# The kind of change in the log.
RESTART_ALLOWED = "exam restart allowed"


class _Restart(Struct):
    """What undoing a restart needs."""

    student: int
    student_name: str
    assignment: int
    assignment_name: str
    before: ExamSession


def allow_restart(store: Store, student: Student, exam: Assignment, author: Author) -> int:
    """Take away a student's start, and return the id of the change. Their work stays."""
    clock = clock_of(store, student, exam)
    name = student.person.label
    if not clock.ends_at:
        raise GraderError(phrase("{name} has not started this exam.", name=name))
    if clock.closes and dates.now() >= clock.closes:
        raise GraderError(
            phrase("The exam has closed for {name}. Extend their deadline first.", name=name)
        )
    store.exams.save(student.id, exam.id, clock.not_started())
    summary = phrase("{name} may start {exam} again.", name=name, exam=exam.name)
    undo = _Restart(student.id, name, exam.id, exam.name, before=clock.session)
    return store.changes.add(author, summary, kind=RESTART_ALLOWED, undo=undo)


def undo_restart(store: Store, change: Change, author: Author) -> int:
    """Give a student their earlier start back, and return the id of the change."""
    made = store.changes.undo_record(change, _Restart)
    present = store.exams.sessions_of(made.student)[made.assignment]
    if present.started_at:
        raise GraderError(
            phrase("{name} has started again, so this cannot be undone.", name=made.student_name)
        )
    restored = replace(
        made.before, postponed_seconds=present.postponed_seconds, last_draft=present.last_draft
    )
    store.exams.save(made.student, made.assignment, restored)
    summary = phrase(
        "{name} has their earlier start of {exam} back.",
        name=made.student_name,
        exam=made.assignment_name,
    )
    return store.changes.add(author, summary)
