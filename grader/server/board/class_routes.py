"""The teacher's pages. A `stem` is the file name of a page, without `.html`."""

import time
from pathlib import PurePosixPath

from flask import Blueprint, Response, abort, url_for
from werkzeug.exceptions import NotFound

from grader.gradebook import spreadsheets
from grader.gradebook.adjustments import ADJUSTMENTS_FILE
from grader.gradebook.attempt_policy import has_opened
from grader.gradebook.class_statistics import ClassStatistics
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import Attempt
from grader.gradebook.student_grades import StudentGrades
from grader.gradebook.to_mark import TO_MARK_FILE, to_mark_table
from grader.i18n import language
from grader.server.roles import STAFF, open_to
from grader.server.route_helpers import (
    csrf_token,
    current_site,
    current_term,
    render_page,
)
from grader.server.site import CachedPage
from grader.server.staff.pages import download

routes = Blueprint("board", __name__)

# A large class's page is costly, and every open tab asks for it again and again. So a page is
# used for this long for each student in the class, even if the gradebook has changed.
_CACHE_SECONDS_PER_STUDENT = 0.005
# The page also tells of saved drafts, which have no part in its version.
_MAX_CACHE_SECONDS = 5
_OTHER_PAGES_CACHED = 8


@routes.get("/")
@open_to(*STAFF)
def overview() -> str:
    """Show the results of the whole class."""
    return _class_page("web/teacher.html")


@routes.get("/projector")
@open_to(*STAFF)
def projector() -> str:
    """Show the class's progress, for a screen that the whole class sees."""
    return _class_page("web/projector.html")


@routes.get("/grades.<any(csv, xlsx):suffix>")
@open_to(*STAFF)
def download_grades(suffix: str) -> Response:
    """Return the gradebook as a spreadsheet."""
    table = spreadsheets.grades_table(_gradebook_to_download())
    content = spreadsheets.as_csv(table) if suffix == "csv" else spreadsheets.as_xlsx(table)
    return download(content, f"grades.{suffix}")


@routes.get(f"/{TO_MARK_FILE}")
@open_to(*STAFF)
def download_answers_to_mark() -> Response:
    """Return the answers that wait for a mark, as lines for adjustments.csv."""
    with current_site().term.connections.reader as store:
        adjustments = store.folder / ADJUSTMENTS_FILE
    table = to_mark_table(_gradebook_to_download(), adjustments, _address_of)
    return download(spreadsheets.as_csv(table), TO_MARK_FILE)


def _gradebook_to_download() -> Gradebook:
    site = current_site()
    if site.term.adjustments_problem:
        abort(422, str(site.term.adjustments_problem))  # The grades would be out of date.
    return site.class_view.gradebook()


def _address_of(student: StudentGrades, attempt: Attempt) -> str:
    """Return the address of an attempt's own page, which newer work does not change."""
    stem = PurePosixPath(student.page).stem
    return current_site().address + url_for(
        "reports.attempt_report", stem=stem, number=attempt.number
    )


@routes.get("/similar/<stem>.html")
@open_to(*STAFF)
def similar_answers(stem: str) -> str:
    """Show one group of similar answers."""
    site = current_site()
    for group in site.class_view.similarity.clusters:
        if group.page == f"similar/{stem}.html":
            return render_page("similar.html", cluster=group, text_of=site.submission_text)
    raise NotFound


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
