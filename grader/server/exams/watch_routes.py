"""The staff's page that shows how far each student has come in an exam."""

from collections import Counter
from datetime import datetime, timedelta
from typing import NamedTuple

from flask import Blueprint, abort, g, request, url_for
from flask.typing import ResponseReturnValue

from grader.errors import GraderError
from grader.files import natural_sort_key
from grader.gradebook import dates
from grader.gradebook.exam_clock import ExamClock, Phase
from grader.gradebook.records import Assignment, Student
from grader.server.exams.shared_data import data_only_for
from grader.server.roles import STAFF, open_to
from grader.server.route_helpers import current_site, current_term
from grader.server.site import Site
from grader.server.staff.forms import only_once
from grader.server.staff.override_form import whole_assignment
from grader.server.staff.pages import (
    ROW_ID,
    after_change,
    current_author,
    render_staff_page,
    student_or_404,
)
from grader.server.staff.undo import undoes
from grader.store.change_table import Author, Change
from grader.term import exam_restarts
from grader.term.exams import clock_of, clocks_in, note_on_waiting

routes = Blueprint("watch_exams", __name__)


class _Row(NamedTuple):
    """One student's line on the page. A text is empty where there is nothing to say."""

    student_id: int
    label: str
    phase: Phase
    has_finished_early: bool
    started: str
    time_left: str
    extra_minutes: str
    note: str


@routes.before_app_request
def _hand_in_before_staff_read() -> None:
    """Hand in whatever is due, so that no page or download has a grade that this would change."""
    if g.role in STAFF and request.blueprint:
        current_site().exams.catch_up_class(patience=timedelta())


@routes.get(f"/exams/<{ROW_ID}:assignment_id>")
@open_to(*STAFF)
def exam_page(assignment_id: int) -> str:
    """Show who has not started, who is taking the exam and for how long, and who has finished."""
    exam = _assignment_or_404(assignment_id)
    term = current_term()
    students = list(term.students.values()) if exam.policy.minutes else []
    students.sort(key=lambda student: natural_sort_key(student.person.label))
    with current_site().term.connections.reader as store:
        clocks = clocks_in(store, exam, [student.id for student in students])
    now = dates.now()
    rows = [_row(student, clocks[student.id], now) for student in students]
    return render_staff_page(
        "web/exams/watch.html",
        exam=exam,
        now=now,
        rows=rows,
        counts=Counter(row.phase for row in rows),
        about=whole_assignment(exam),
        exposed_data=data_only_for(term.course, tuple(exam.levels)) if term.assignments[1:] else [],
    )


def _row(student: Student, clock: ExamClock, now: datetime) -> _Row:
    start = clock.session.started_at
    minutes, seconds = divmod(int(clock.seconds_left(now)) if start else 0, 60)
    return _Row(
        student_id=student.id,
        label=student.person.label,
        phase=clock.phase(now),
        has_finished_early=bool(clock.session.finished_at),
        started=f"{start.astimezone(clock.assignment.policy.tzinfo):%m-%d %H:%M}" if start else "",
        time_left=f"{minutes}:{seconds:02}",
        extra_minutes=f"{clock.extra_minutes:+g}" if clock.extra_minutes else "",
        note=str(note_on_waiting(clock)) if clock.waits_for else "",
    )


@routes.post(f"/exams/<{ROW_ID}:assignment_id>/students/<{ROW_ID}:student_id>/restart")
@only_once
def restart(assignment_id: int, student_id: int) -> ResponseReturnValue:
    """Let a student start again. Their drafts are handed in first, since they may never start."""
    site = current_site()
    exam = _assignment_or_404(assignment_id)
    student = student_or_404(student_id)
    try:
        with site.term.connections.writer as store, store.transaction():
            clock = clock_of(store, student, exam)
            if clock.ends_at and not clock.session.is_handed_in:
                site.exams.hand_in(store, student, clock)
            change_id = exam_restarts.allow_restart(store, student, exam, current_author())
    except GraderError as error:
        abort(422, str(error))
    return after_change(url_for(".exam_page", assignment_id=assignment_id), change_id)


@undoes(exam_restarts.RESTART_ALLOWED)
def _undo_restart(site: Site, change: Change, author: Author) -> int:
    with site.term.connections.writer as store, store.transaction():
        return exam_restarts.undo_restart(store, change, author)


def _assignment_or_404(assignment_id: int) -> Assignment:
    exam = next((one for one in current_term().assignments if one.id == assignment_id), None)
    if not exam:
        abort(404)
    return exam
