"""What the routes share."""

from secrets import token_urlsafe

from flask import current_app, g, request, session
from rocher.version import __version__
from werkzeug.exceptions import NotFound

from grader.digests import digest
from grader.gradebook.gradebook import without_running_exams
from grader.gradebook.records import Attempt
from grader.gradebook.student_grades import StudentGrades
from grader.gradebook.warnings import levels_with_drafts
from grader.i18n import _
from grader.server.cookies import is_in_foreign_frame
from grader.server.roles import STAFF, Role
from grader.server.served_term import TermState
from grader.server.sign_in_codes import SignInCodes
from grader.server.site import Site
from grader.store.drafts import DraftStore

# The editor's address has its version in it, so that browsers can cache its files for ever.
EDITOR_PATH = f"/editor/{__version__}/vs"
MAX_CODE_KB = 256


def current_site() -> Site:
    """Return the site that the current request is for. The staff's preview has one of its own."""
    site: Site = g.get("site") or current_app.extensions["site"]
    return site


def current_term() -> TermState:
    """Return the state of the term that the current request uses."""
    state: TermState = g.term
    return state


def current_codes() -> SignInCodes:
    """Return the class's sign-in codes, for a route that a workspace does not have."""
    codes = current_site().codes
    assert codes, "Only a class has sign-in codes."
    return codes


def is_api_request() -> bool:
    """Return whether the current request expects JSON and not a page."""
    return request.path.startswith(("/api/", "/teacher/api/"))


def csrf_token() -> str:
    """Return the session's CSRF token, and make one if it has none."""
    if "csrf" not in session:
        session["csrf"] = token_urlsafe(16)
    return str(session["csrf"])


def session_name() -> str:
    """Return a name for this browser's session. Unlike its token, the name is no secret."""
    return digest(csrf_token())[:16]


def render_page(template: str, **context: object) -> str:
    """Render a template with `context` and the variables that every served page has."""
    site = current_site()
    common = {"site": site, "who": g.get("user"), "csrf": csrf_token(), "live": True}
    role = g.get("role")
    common.update(is_staff=role in STAFF, is_teacher=role is Role.TEACHER, path=request.path)
    common["is_in_foreign_frame"] = is_in_foreign_frame()
    common["is_from_lms"] = bool(session.get("lms_subject"))
    common["new_token"] = token_urlsafe
    # The other pages in this browser go blank unless they have this name too.
    common["session_name"] = session_name() if g.get("user") else ""
    return site.pages.render(template, **(common | context))


def attempt_or_404(student: StudentGrades, number: int) -> Attempt:
    """Return the attempt with this number, if it is this student's own and has files."""
    for grade in student.marks.values():
        for attempt in grade.attempts:
            if attempt.number == number and attempt.files_hash:
                return attempt
    raise NotFound


def unevaluated_levels(student: StudentGrades) -> list[str]:
    """Return the levels on which a student has saved work that does not count yet."""
    drafts = current_site().drafts_of(student.student.key)
    if not isinstance(drafts, DraftStore):
        return []
    return levels_with_drafts(student, without_running_exams(student, drafts.unevaluated()))


def grader_failed_message() -> str:
    """Return what a user is told of a fault. The cause is left out, since it may be a secret."""
    return _(
        "The grader failed. That is not your fault, and you lose nothing. Try again, and tell "
        "your teacher if it happens again."
    )


def too_large_message() -> str:
    """Return what a user is told of a file or a text that is over the limit."""
    return _(
        "That is too large. The limit is {size} KB for code, and 25 MB for a notebook with its "
        "outputs.",
        size=MAX_CODE_KB,
    )
