"""What the routes share."""

from secrets import token_urlsafe

from flask import abort, current_app, g, session
from rocher.version import __version__

from grader.gradebook.records import Attempt
from grader.gradebook.student_grades import StudentGrades
from grader.server.site import Site

# With its version in it, browsers can keep the editor for good.
EDITOR = f"/editor/{__version__}/vs"


def site() -> Site:
    served: Site = current_app.extensions["site"]
    return served


def csrf_token() -> str:
    if "csrf" not in session:
        session["csrf"] = token_urlsafe(16)
    return str(session["csrf"])


def page(template: str, **context: object) -> str:
    known = {"site": site(), "who": g.get("who"), "csrf": csrf_token(), "live": True}
    return site().pages.render(template, **known | context)


def attempt_of(row: StudentGrades, number: int) -> Attempt:
    """One of this student's, and nobody else's."""
    own = (attempt for level in site().hall.levels for attempt in row.marks[level].attempts)
    return next((a for a in own if a.number == number and a.code), None) or abort(404)
