"""The teacher's pages. A `stem` is the file name of a page, without `.html`."""

import time
from io import BytesIO
from pathlib import PurePosixPath

from flask import Blueprint, Response, abort, send_file, url_for
from werkzeug.exceptions import NotFound

from grader.gradebook import spreadsheets
from grader.gradebook.adjustments import ADJUSTMENTS_FILE
from grader.gradebook.attempt_policy import has_opened
from grader.gradebook.class_statistics import ClassStatistics
from grader.gradebook.gradebook import Gradebook, page_names
from grader.gradebook.question_marks import answer_name
from grader.gradebook.records import Attempt, Summary
from grader.gradebook.student_grades import StudentGrades
from grader.gradebook.to_mark import TO_MARK_FILE, to_mark_table
from grader.grading.result import Result
from grader.i18n import language
from grader.server.route_helpers import (
    attempt_or_404,
    csrf_token,
    current_site,
    current_term,
    render_page,
    unevaluated_levels,
)
from grader.server.site import CachedPage
from grader.store.load_grades import GradeLoader

routes = Blueprint("teachers", __name__)

# A large class's page is costly, and every open tab asks for it again and again. So a page is
# used for this long for each student in the class, even if the gradebook has changed.
_CACHE_SECONDS_PER_STUDENT = 0.005
# The page also tells of saved drafts, which have no part in its version.
_MAX_CACHE_SECONDS = 5
_OTHER_PAGES_CACHED = 8


@routes.get("/")
def overview() -> str:
    """Show the results of the whole class."""
    return _class_page("web/teacher.html")


@routes.get("/projector")
def projector() -> str:
    """Show the class's progress, for a screen that the whole class sees."""
    return _class_page("web/projector.html")


@routes.get("/grades.<any(csv, xlsx):suffix>")
def download_grades(suffix: str) -> Response:
    """Return the gradebook as a spreadsheet."""
    table = spreadsheets.grades_table(_gradebook_to_download())
    content = spreadsheets.as_csv(table) if suffix == "csv" else spreadsheets.as_xlsx(table)
    return _download(content, f"grades.{suffix}")


@routes.get(f"/{TO_MARK_FILE}")
def download_answers_to_mark() -> Response:
    """Return the answers that wait for a mark, as lines for adjustments.csv."""
    with current_site().term.connections.reader as store:
        adjustments = store.folder / ADJUSTMENTS_FILE
    table = to_mark_table(_gradebook_to_download(), adjustments, _address_of)
    return _download(spreadsheets.as_csv(table), TO_MARK_FILE)


def _gradebook_to_download() -> Gradebook:
    site = current_site()
    if site.term.adjustments_problem:
        abort(422, str(site.term.adjustments_problem))  # The grades would be out of date.
    return site.class_view.gradebook()


def _download(content: bytes, name: str) -> Response:
    return send_file(
        BytesIO(content),
        mimetype="application/octet-stream",
        as_attachment=True,
        download_name=name,
    )


def _address_of(student: StudentGrades, attempt: Attempt) -> str:
    """Return the address of an attempt's own page, which newer work does not change."""
    stem = PurePosixPath(student.page).stem
    return url_for(".attempt_report", stem=stem, number=attempt.number, _external=True)


@routes.get("/similar/<stem>.html")
def similar_answers(stem: str) -> str:
    """Show one group of similar answers."""
    site = current_site()
    for group in site.class_view.similarity.clusters:
        if group.page == f"similar/{stem}.html":
            return render_page("similar.html", cluster=group, text_of=site.submission_text)
    raise NotFound


@routes.get("/reports/<stem>.html")
def student_report(stem: str) -> str:
    """Show the results that count for one student, and their disputed attempts."""
    student = _student_or_404(stem)
    results = current_site().results(student)
    return _student_page(student, stem, results=results, unscored=student.disputes)


@routes.get("/reports/<stem>/<int:number>")
def attempt_report(stem: str, number: int) -> str:
    """Show one of a student's attempts, and grade it first if it has no verdict."""
    student = _student_or_404(stem)
    attempt = attempt_or_404(student, number)
    served = current_term().levels[attempt.level]
    verdict = current_site().attempts.request_verdict(served, attempt.files_hash).result()
    student = _student_or_404(stem)
    result = verdict.decode_result(served.assignment)
    if result:
        return _student_page(student, stem, results=[result], unscored=[], attempt_number=number)
    unscored = [(attempt, verdict.summary)]
    return _student_page(student, stem, results=[], unscored=unscored, attempt_number=number)


@routes.post("/reports/<stem>/code")
def new_sign_in_code(stem: str) -> str:
    """Give a student a new sign-in code in place of the old one, and show it."""
    site = current_site()
    student = _student_or_404(stem).student
    person = student.person
    user = student.key
    if not site.codes or user not in current_term().students:
        raise NotFound
    sign_in_code = site.codes.issue({user: person})[user]
    return render_page("web/new-code.html", person=person, code=sign_in_code)


def _class_page(template: str) -> str:
    """Render a page about the whole class, unless the cache has a copy that is new enough."""
    site = current_site()
    view = site.class_view
    state = current_term()
    key = f"{template} {language.get()} {csrf_token()}"
    similarity = view.similarity
    version = (view.version(), similarity)
    teachers_changes = (state.revision, site.term.adjustments_read)

    cached = site.page_cache.get(key)
    if cached and cached.teachers_changes == teachers_changes:
        age = time.monotonic() - cached.rendered_at
        max_age = _CACHE_SECONDS_PER_STUDENT * len(state.students)
        if age < max_age or (cached.version == version and age < _MAX_CACHE_SECONDS):
            return cached.html

    gradebook = view.gradebook()
    html = render_page(
        template,
        overview=ClassStatistics(gradebook, use_last_attempts=True),
        book=gradebook,
        course=state.course,
        similarity=similarity,
        has_opened=has_opened,
    )
    # The cache is replaced and not changed, because other threads may be reading it.
    new_cache = dict(list(site.page_cache.items())[-_OTHER_PAGES_CACHED:])
    new_cache[key] = CachedPage(version, teachers_changes, rendered_at=time.monotonic(), html=html)
    site.page_cache = new_cache
    return html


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
    return render_page(
        "web/student.html",
        row=student,
        stem=stem,
        results=results,
        unscored=unscored,
        shown=attempt_number,
        answer_name=answer_name,
        unevaluated=unevaluated_levels(student),
        text_of=current_site().submission_text,
    )
