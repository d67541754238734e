"""What the routes share."""

from secrets import token_urlsafe

from flask import current_app, g, request, session
from rocher.version import __version__
from werkzeug.exceptions import NotFound

from grader.gradebook.records import Attempt
from grader.gradebook.student_grades import StudentGrades
from grader.i18n import _
from grader.server.site import Site

# The editor's address has its version in it, so that browsers can cache its files for ever.
EDITOR_PATH = f"/editor/{__version__}/vs"
MAX_CODE_KB = 256


def current_site() -> Site:
    """Return the site that the current request is for."""
    site: Site = current_app.extensions["site"]
    return site


def is_api_request() -> bool:
    """Return whether the current request expects JSON and not a page."""
    return request.path.startswith("/api/")


def csrf_token() -> str:
    """Return the session's CSRF token, and make one if it has none."""
    if "csrf" not in session:
        session["csrf"] = token_urlsafe(16)
    return str(session["csrf"])


def render_page(template: str, **context: object) -> str:
    """Render a template with `context` and the variables that every served page has."""
    site = current_site()
    common = {"site": site, "who": g.get("user"), "csrf": csrf_token(), "live": True}
    return site.pages.render(template, **(common | context))


def attempt_or_404(student: StudentGrades, number: int) -> Attempt:
    """Return the attempt with this number, if it is this student's own and has files."""
    for level in current_site().attempts.level_names:
        for attempt in student.marks[level].attempts:
            if attempt.number == number and attempt.code:
                return attempt
    raise NotFound


def grader_failed_message() -> str:
    """Return what a user is told of a fault. The cause is left out, since it may be a secret."""
    return _(
        "The grader failed. That is no fault of yours, and costs you "
        "nothing. Try again, and tell your teacher if it goes on."
    )
