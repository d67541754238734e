"""A student's list of assignments, and their grades."""

from flask import Blueprint, abort, redirect
from flask.typing import ResponseReturnValue

from grader.gradebook.attempt_policy import has_opened, withholds_results
from grader.gradebook.records import DEFAULT_ASSIGNMENT_NAME
from grader.gradebook.student_grades import StudentGrades
from grader.server.route_helpers import (
    current_site,
    current_term,
    render_page,
    unevaluated_levels,
)
from grader.server.student_access import is_closed
from grader.server.student_request import current_exams, current_student, student_access
from grader.server.visible_grades import visible_grades

routes = Blueprint("assignments", __name__)


@routes.get("/feedback")
def feedback() -> ResponseReturnValue:
    """Show the student's grades. A workspace has no such page."""
    site = current_site()
    if not site.codes:
        return redirect("/")
    opened = [one for one in current_term().assignments if has_opened(one)]
    published = [one for one in opened if not withholds_results(one)]
    if not published or current_exams():
        return redirect("/assignments")
    student = visible_grades(published)
    return render_page(
        "web/exams/feedback.html",
        withheld=list(filter(withholds_results, opened)),
        row=student,
        results=site.results(student),
        unevaluated=_unevaluated(student),
    )


@routes.get("/assignments")
def assignments() -> ResponseReturnValue:
    """List the assignments, with the student's own dates and totals."""
    site = current_site()
    if not site.codes:
        return redirect("/")
    exams = current_exams()
    if exams:
        return redirect(f"/exams/{exams[0]}")
    everything = current_term().assignments
    student = visible_grades([one for one in everything if has_opened(one)])
    return render_page(
        "web/assignments.html",
        row=student,
        unopened=[one for one in everything if not has_opened(one)],
        unevaluated=_unevaluated(student),
        clocks=site.exams.clocks(current_student()),
        withholds_results=withholds_results,
        is_closed=is_closed,
        default_name=DEFAULT_ASSIGNMENT_NAME,
    )


@routes.get("/assignments/<int:assignment_id>")
def assignment_page(assignment_id: int) -> ResponseReturnValue:
    """Redirect to an assignment's first level that the student has not passed, or else its last."""
    assignment = next((one for one in current_term().assignments if one.id == assignment_id), None)
    if not assignment or not has_opened(assignment):
        abort(404)
    access = student_access(assignment.levels[0])
    if access.is_hidden_by_exam:
        return redirect("/assignments")
    if access.clock and assignment.id not in current_exams():
        return redirect(f"/exams/{assignment.id}")
    standings = [one for one in access.standings if one.is_open]
    to_do = [one for one in standings if not one.passed and not one.is_handed_in]
    standing = to_do[0] if to_do else standings[-1]
    return redirect(f"/levels/{standing.level.name}")


def first_page() -> ResponseReturnValue:
    """Redirect to a level if there is just one assignment, or else to the list of them."""
    exams = current_exams()
    if exams:
        return assignment_page(exams[0])
    assignment, *others = current_term().assignments
    if others or not has_opened(assignment):
        return redirect("/assignments")
    return assignment_page(assignment.id)


def _unevaluated(student: StudentGrades) -> list[str]:
    """Return the levels whose drafts do not count. A timed exam's are handed in."""
    levels = unevaluated_levels(student)
    return [level for level in levels if not student.marks[level].policy.minutes]
