"""A student's list of assignments, and their grades."""

from flask import Blueprint, abort, redirect
from flask.typing import ResponseReturnValue

from grader.gradebook.attempt_policy import has_opened
from grader.gradebook.records import DEFAULT_ASSIGNMENT_NAME
from grader.server.route_helpers import (
    current_site,
    current_term,
    render_page,
    unevaluated_levels,
)
from grader.server.student_access import is_closed
from grader.server.student_request import current_student, student_access

routes = Blueprint("assignments", __name__)


@routes.get("/feedback")
def feedback() -> ResponseReturnValue:
    """Show the student's grades. A workspace has no such page."""
    site = current_site()
    if not site.codes:
        return redirect("/")
    opened = [one for one in current_term().assignments if has_opened(one)]
    if not opened:
        return redirect("/assignments")
    student = site.term.released_grades(current_student(), opened)
    return render_page(
        "web/student.html",
        row=student,
        results=site.results(student),
        unevaluated=unevaluated_levels(student),
    )


@routes.get("/assignments")
def assignments() -> ResponseReturnValue:
    """List the assignments, with the student's own dates and totals."""
    site = current_site()
    if not site.codes:
        return redirect("/")
    everything = current_term().assignments
    student = site.term.released_grades(
        current_student(), [one for one in everything if has_opened(one)]
    )
    return render_page(
        "web/assignments.html",
        row=student,
        unopened=[one for one in everything if not has_opened(one)],
        unevaluated=unevaluated_levels(student),
        is_closed=is_closed,
        default_name=DEFAULT_ASSIGNMENT_NAME,
    )


@routes.get("/assignments/<int:assignment_id>")
def assignment_page(assignment_id: int) -> ResponseReturnValue:
    """Redirect to an assignment's first level that the student has not passed, or else its last."""
    assignment = next((one for one in current_term().assignments if one.id == assignment_id), None)
    if not assignment or not has_opened(assignment):
        abort(404)
    standings = [one for one in student_access(assignment.levels[0]).standings if one.is_open]
    standing = next((one for one in standings if not one.passed), standings[-1])
    return redirect(f"/levels/{standing.level.name}")


def first_page() -> ResponseReturnValue:
    """Redirect to a level if there is just one assignment, or else to the list of them."""
    assignment, *others = current_term().assignments
    if others or not has_opened(assignment):
        return redirect("/assignments")
    return assignment_page(assignment.id)
