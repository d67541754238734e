"""The page and the API with which a student starts a timed exam, and finishes it."""

from flask import Blueprint, Response, abort, g, jsonify, redirect, request
from flask.typing import ResponseReturnValue

from grader.errors import GraderError
from grader.gradebook import dates
from grader.gradebook.attempt_policy import has_opened
from grader.gradebook.exam_clock import ExamClock
from grader.gradebook.records import Assignment
from grader.i18n import _
from grader.server.browser_storage import storage_keys
from grader.server.exams.exam_state import exam_state
from grader.server.roles import Role
from grader.server.route_helpers import current_site, current_term, render_page
from grader.server.student_access import is_closed
from grader.server.student_request import current_exams, current_student, student_access
from grader.server.visible_grades import visible_grades
from grader.term.exams import timed

routes = Blueprint("exams", __name__)


@routes.after_app_request
def _name_current_exams(response: Response) -> Response:
    """Tell a page that asks about its session of the student's exams, so that it can go blank."""
    if request.endpoint == "session_is_open" and g.get("role") is Role.STUDENT:
        response.headers["X-Exams"] = " ".join(map(str, current_exams()))
    return response


@routes.get("/exams/<int:assignment_id>")
def exam_page(assignment_id: int) -> ResponseReturnValue:
    """Show an exam's rules, or the time left, or what was handed in."""
    exam = _open_exam(assignment_id)
    access = student_access(exam.levels[0])
    if access.is_hidden_by_exam:
        return redirect("/assignments")
    clock = _own_clock(exam)
    return render_page(
        "web/exams/exam.html",
        clock=clock,
        state=exam_state(clock),
        storage=storage_keys(exam.id),
        row=visible_grades([exam]),
        levels=access.standings,
        is_closed=is_closed,
        is_past_close=bool(clock.closes and dates.now() >= clock.closes),
    )


@routes.post("/exams/<int:assignment_id>/start")
def start_from_page(assignment_id: int) -> ResponseReturnValue:
    """Start the student's time, and go on to the exam's first level."""
    _start(_open_exam(assignment_id))
    return redirect(f"/assignments/{assignment_id}", 303)


@routes.post("/exams/<int:assignment_id>/finish")
def finish_from_page(assignment_id: int) -> ResponseReturnValue:
    """Finish early, and go on to show what was handed in."""
    current_site().exams.finish(current_student(), _open_exam(assignment_id))
    return redirect(f"/exams/{assignment_id}", 303)


@routes.get("/api/exams")
def list_exams() -> Response:
    """Return the state of each timed exam that has opened."""
    clocks = current_site().exams.clocks(current_student()).values()
    return jsonify(exams=[exam_state(one) for one in clocks if has_opened(one.assignment)])


@routes.get("/api/exams/<int:assignment_id>")
def read_state(assignment_id: int) -> Response:
    """Return the state of one exam."""
    return jsonify(exam_state(_own_clock(_open_exam(assignment_id))))


@routes.post("/api/exams/<int:assignment_id>/start")
def start(assignment_id: int) -> Response:
    """Start the student's time. If it has started before, nothing changes."""
    _start(_open_exam(assignment_id))
    return read_state(assignment_id)


@routes.post("/api/exams/<int:assignment_id>/finish")
def finish(assignment_id: int) -> Response:
    """Finish early. Unless the student's time is running, nothing changes."""
    current_site().exams.finish(current_student(), _open_exam(assignment_id))
    return read_state(assignment_id)


def _open_exam(assignment_id: int) -> Assignment:
    exam = next((one for one in timed(current_term().assignments) if one.id == assignment_id), None)
    if not exam:
        abort(404)
    if exam.policy.opens and not has_opened(exam):
        abort(403, _("It opens at {time}.", time=exam.policy.show(exam.policy.opens)))
    return exam


def _own_clock(exam: Assignment) -> ExamClock:
    clock = current_site().exams.clocks(current_student()).get(exam.id)
    if not clock:  # Its time limit was taken away during this request.
        abort(404)
    return clock


def _start(exam: Assignment) -> None:
    if current_site().read_only:
        abort(403, _("This class is open only for reading feedback."))
    try:
        current_site().exams.start(current_student(), exam)
    except GraderError as error:
        abort(403, str(error))
