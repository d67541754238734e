"""The list of what there is to mark, and what is done to a level's marks as a whole."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from flask import Blueprint, abort, redirect, request
from flask.typing import ResponseReturnValue

from grader.errors import GraderError
from grader.gradebook.attempt_policy import withholds_results
from grader.gradebook.marking_queue import PASSING, Part, answers_in, parts_of
from grader.gradebook.records import Assignment
from grader.gradebook.student_grades import StudentGrades
from grader.i18n import Wording, joined, phrase
from grader.server.board.waiting import page_deadline
from grader.server.cookies import cookie_attributes
from grader.server.marking import hidden_names
from grader.server.marking.notices import render_marking_page
from grader.server.roles import STAFF, open_to
from grader.server.route_helpers import current_site, current_term
from grader.server.site import Site
from grader.server.staff.forms import only_once
from grader.server.staff.pages import ROW_ID, current_author, may_undo
from grader.server.staff.undo import undoes
from grader.store.change_table import Author, Change
from grader.term.marking_log import MARKING, undo_marking
from grader.term.marks import release_marks

routes = Blueprint("marking_overview", __name__)

_OVERVIEW = "/teacher/marking"
_YEAR_SECONDS = 365 * 24 * 3600


class Progress(NamedTuple):
    """How far one part of a level has been marked."""

    part: Part
    marked: int
    total: int


class LevelProgress(NamedTuple):
    """A level's parts that have answers to mark, and how many marks wait to be released."""

    level: str
    parts: list[Progress]
    unreleased: int


@routes.get("/marking")
@open_to(*STAFF)
def overview() -> str:
    """List each level's answers to mark."""
    return _overview_page()


def _overview_page(refusal: Wording = "") -> str:
    gradebook = current_site().class_view.gradebook_of(current_term().assignments, page_deadline())
    progress = [
        (assignment, [_progress(gradebook.rows, assignment, level) for level in assignment.levels])
        for assignment in gradebook.assignments
    ]
    return render_marking_page(
        "web/marking/overview.html",
        refusal=refusal,
        progress=progress,
        withholds_results=withholds_results,
    )


def _progress(
    students: Sequence[StudentGrades], assignment: Assignment, level: str
) -> LevelProgress:
    parts = []
    for part in parts_of(assignment, level):
        marks = [] if part is PASSING else [one.mark for one in answers_in(students, level, part)]
        if marks:
            parts.append(Progress(part, marked=len(marks) - marks.count(None), total=len(marks)))
    unreleased = sum(student.marks[level].unreleased_marks for student in students)
    return LevelProgress(level, parts, unreleased)


@routes.post("/marking/<level>/release")
@only_once
def release(level: str) -> ResponseReturnValue:
    """Let the students see a level's marks."""
    if level not in current_term().levels:
        abort(404)
    try:
        with current_site().term.connections.writer as store, store.transaction():
            change_id = release_marks(store, level, current_author())
    except GraderError as error:
        return _overview_page(refusal=error.reason), 409
    return redirect(f"{_OVERVIEW}?change={change_id}", 303)


@routes.post("/marking/names")
@open_to(*STAFF)
def choose_names() -> ResponseReturnValue:
    """Hide the students' names in this browser, or show them, and go back."""
    response = redirect(_page_to_return_to(), 303)
    if request.form.get("names") == "hide":
        response.set_cookie(hidden_names.COOKIE, "1", max_age=_YEAR_SECONDS, **cookie_attributes())
    else:
        response.delete_cookie(hidden_names.COOKIE, **cookie_attributes())
    return response


@routes.post(f"/marking/changes/<{ROW_ID}:change_id>/undo")
@open_to(*STAFF)
def undo(change_id: int) -> ResponseReturnValue:
    """Undo a change to marks or a rubric, and go back. A second request does nothing more."""
    try:
        with current_site().term.connections.writer as store, store.transaction():
            change = store.changes.find(change_id)
            if not change or change.kind != MARKING:
                abort(404)
            if not change.undone_by and not may_undo(change):
                abort(403)
            opposite = change.undone_by or undo_marking(store, change, current_author())
            store.changes.set_undone(change, by=opposite)
    except GraderError as error:
        return _overview_page(joined([phrase("That change cannot be undone."), error.reason])), 409
    return redirect(f"{_page_to_return_to()}?change={opposite}", 303)


@undoes(MARKING)
def _undo_from_log(site: Site, change: Change, author: Author) -> int:
    with site.term.connections.writer as store, store.transaction():
        return undo_marking(store, change, author)


def _page_to_return_to() -> str:
    page = request.form.get("back", "")
    return quote(page, safe="/%") if page.startswith(f"{_OVERVIEW}/") else _OVERVIEW
