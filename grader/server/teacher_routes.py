"""The teacher's pages. A `stem` is the file name of a page, without `.html`."""

import time
from io import BytesIO

from flask import Blueprint, Response, send_file
from werkzeug.exceptions import NotFound

from grader.gradebook import spreadsheets
from grader.gradebook.class_statistics import ClassStatistics
from grader.gradebook.records import Attempt, Summary
from grader.gradebook.student_grades import StudentGrades
from grader.grading.result import Result
from grader.i18n import language
from grader.server.route_helpers import attempt_or_404, csrf_token, current_site, render_page
from grader.server.site import CachedPage
from grader.server.user_keys import user_key

routes = Blueprint("teachers", __name__)

# A large class's page is costly, and every open tab asks for it again and again. So a page is
# used for this long for each student in the class, even if the gradebook has changed.
_CACHE_SECONDS_PER_STUDENT = 0.005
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
    attempts = current_site().attempts
    attempts.refresh()
    table = spreadsheets.grades_table(attempts.gradebook)
    content = spreadsheets.as_csv(table) if suffix == "csv" else spreadsheets.as_xlsx(table)
    return send_file(
        BytesIO(content),
        mimetype="application/octet-stream",
        as_attachment=True,
        download_name=f"grades.{suffix}",
    )


@routes.get("/similar/<stem>.html")
def similar_answers(stem: str) -> str:
    """Show one group of similar answers."""
    attempts = current_site().attempts
    for group in attempts.similarity.clusters:
        if group.page == f"similar/{stem}.html":
            return render_page("similar.html", cluster=group, text_of=attempts.submission_text)
    raise NotFound


@routes.get("/reports/<stem>.html")
def student_report(stem: str) -> str:
    """Show the results that count for one student, and their disputed attempts."""
    student = _student_or_404(stem)
    unscored = [(attempt, student.summary_of(attempt)) for attempt in student.disputed_attempts]
    results = current_site().attempts.results(student)
    return _student_page(student, stem, results=results, unscored=unscored)


@routes.get("/reports/<stem>/<int:number>")
def attempt_report(stem: str, number: int) -> str:
    """Show one of a student's attempts, and grade it first if it has no verdict."""
    student = _student_or_404(stem)
    attempt = attempt_or_404(student, number)
    verdict = current_site().attempts.request_verdict(user_key(student.person), attempt).result()
    result = verdict.decode_result()
    if result:
        return _student_page(student, stem, results=[result], unscored=[], attempt_number=number)
    unscored = [(attempt, verdict.summary)]
    return _student_page(student, stem, results=[], unscored=unscored, attempt_number=number)


@routes.post("/reports/<stem>/code")
def new_sign_in_code(stem: str) -> str:
    """Give a student a new sign-in code in place of the old one, and show it."""
    site = current_site()
    person = _student_or_404(stem).person
    user = user_key(person)
    if not site.codes or user not in site.attempts.students:
        raise NotFound
    sign_in_code = site.codes.issue({user: person})[user]
    return render_page("web/new-code.html", person=person, code=sign_in_code)


def _class_page(template: str) -> str:
    """Render a page about the whole class, unless the cache has a copy that is new enough."""
    site = current_site()
    attempts = site.attempts
    key = f"{template} {language.get()} {csrf_token()}"
    similarity = attempts.similarity
    version = (attempts.version, similarity)

    cached = site.page_cache.get(key)
    if cached:
        max_age = _CACHE_SECONDS_PER_STUDENT * len(attempts.students)
        if cached.version == version or time.monotonic() - cached.rendered_at < max_age:
            return cached.html

    html = render_page(
        template,
        overview=ClassStatistics(attempts.gradebook, use_last_attempts=True),
        book=attempts.gradebook,
        course=attempts.course,
        similarity=similarity,
    )
    # The cache is replaced and not changed, because other threads may be reading it.
    new_cache = dict(list(site.page_cache.items())[-_OTHER_PAGES_CACHED:])
    new_cache[key] = CachedPage(version=version, rendered_at=time.monotonic(), html=html)
    site.page_cache = new_cache
    return html


def _student_or_404(stem: str) -> StudentGrades:
    for student in current_site().attempts.gradebook.rows:
        if student.page == f"reports/{stem}.html":
            return student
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
        text_of=current_site().attempts.submission_text,
    )
