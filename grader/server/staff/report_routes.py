"""One student's results, as staff see them. A `stem` is a page's file name, without `.html`."""

from flask import Blueprint, g
from werkzeug.exceptions import NotFound

from grader.gradebook.gradebook import page_names
from grader.gradebook.question_marks import answer_name
from grader.gradebook.records import Attempt, Summary
from grader.gradebook.student_grades import StudentGrades
from grader.grading.result import Result
from grader.server.roles import STAFF, open_to
from grader.server.route_helpers import (
    attempt_or_404,
    current_site,
    current_term,
    unevaluated_levels,
)
from grader.server.staff.pages import render_staff_page
from grader.store.load_grades import GradeLoader
from grader.term.search_jobs import StoredResult

routes = Blueprint("reports", __name__)

_SEARCH_WAIT_SECONDS = 2


@routes.get("/reports/<stem>.html")
@open_to(*STAFF)
def student_report(stem: str) -> str:
    """Show the results that count for one student, and their disputed attempts."""
    student = _student_or_404(stem)
    results = current_site().results(student)
    return _student_page(student, stem, results=results, unscored=student.disputes)


@routes.get("/reports/<stem>/<int:number>")
@open_to(*STAFF)
def attempt_report(stem: str, number: int) -> str:
    """Show one of a student's attempts, and grade it first if it has no verdict."""
    student = _student_or_404(stem)
    attempt = attempt_or_404(student, number)
    served = current_term().levels[attempt.level]
    attempts = current_site().attempts
    verdict = attempts.request_verdict(served, attempt.files_hash).result()
    stored = StoredResult(attempt.level, served.version, attempt.files_hash)
    if attempts.searches.is_coming(served, stored, verdict.summary):
        attempts.searches.ask(g.user, stored, _SEARCH_WAIT_SECONDS)
        verdict = attempts.request_verdict(served, attempt.files_hash).result()
    student = _student_or_404(stem)
    result = verdict.decode_result(served.assignment)
    if result:
        return _student_page(student, stem, results=[result], unscored=[], attempt_number=number)
    unscored = [(attempt, verdict.summary)]
    return _student_page(student, stem, results=[], unscored=unscored, attempt_number=number)


def _student_or_404(stem: str) -> StudentGrades:
    term = current_site().term
    assignments = current_term().assignments
    with term.connections.class_reader as store:
        students = GradeLoader(store, assignments).students()
    pages = page_names(students)
    for student in students:
        if pages[student.id] == f"reports/{stem}.html":
            return term.grades(student, assignments)
    raise NotFound


def _student_page(
    student: StudentGrades,
    stem: str,
    *,
    results: list[Result],
    unscored: list[tuple[Attempt, Summary]],
    attempt_number: int = 0,
) -> str:
    """Render a student's page. `attempt_number` is 0 unless the page is about one attempt."""
    return render_staff_page(
        "web/staff/student.html",
        row=student,
        stem=stem,
        results=results,
        unscored=unscored,
        shown=attempt_number,
        answer_name=answer_name,
        unevaluated=unevaluated_levels(student),
        text_of=current_site().submission_text,
    )
