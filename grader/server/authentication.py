"""Sign in and out, and find out who has sent a request."""

import re
from hmac import compare_digest
from typing import Any

from flask import Flask, abort, g, jsonify, redirect, request, session, url_for
from flask.typing import ResponseReturnValue

from grader.digests import digest
from grader.i18n import _
from grader.logs import get_logger, get_throttled_logger
from grader.lti.records import LmsUser
from grader.server.roles import STAFF
from grader.server.route_helpers import (
    csrf_token,
    current_codes,
    current_site,
    render_page,
    session_name,
)
from grader.student.workspace_store import WORKSPACE_STUDENT_KEY

logger = get_logger(__name__)
stranger_logger = get_throttled_logger(f"{__name__}.strangers")

# The view functions that need no sign-in.
PUBLIC_ENDPOINTS = ("sign_in", "sign_out", "signed_out", "script", "editor_file", "choose_language")
# The pages that signing in may lead on to.
_STUDENTS_PAGES = re.compile(r"/(levels|assignments|exams|feedback)(/\w+)?")
_STAFF_PAGES = re.compile(r"/teacher(/[\w-]+)*(/|\.html)?")


def authenticate() -> str | None:
    """Return who has sent the request, if anyone is signed in, and check its CSRF token."""
    if _bearer_token() is not None:
        # This needs no CSRF token, because no other site's page can send the header.
        return _signed_in_user()

    if "token" in request.args and not current_site().codes:
        _sign_in_with(request.args["token"])
    user = _signed_in_user()
    # The page sets this cookie, so that signing out works even if the server is not reached then.
    if user and current_site().codes and request.cookies.get("signed-out") == session_name():
        _end_session(user)
        user = None

    # A page's script sends the token of the session that it was opened in.
    page_token = request.headers.get("X-CSRF-Token")
    if page_token is not None and request.endpoint not in PUBLIC_ENDPOINTS:
        return user if _is_same_secret(page_token, csrf_token()) else None

    # Signing out must work from any page, however old. Another site's form is refused by origin.
    needs_token = request.method not in ("GET", "HEAD") and request.endpoint != "sign_out"
    needs_token = needs_token and (bool(user) or request.endpoint in PUBLIC_ENDPOINTS)
    if needs_token and not _is_same_secret(request.form.get("csrf", ""), csrf_token()):
        abort(403, _("This page has expired. Reload it."))
    return user


def user_from_headers(app: Flask, environ: dict[str, Any]) -> str | None:
    """Return who is signed in, from a request's headers, before its body has arrived."""
    with app.request_context(environ.copy()):
        return _signed_in_user()


def sign_in() -> ResponseReturnValue:
    """Show the sign-in form, or sign in with the code that was typed into it."""
    if request.method != "POST":
        return render_page("web/sign-in.html", refused=False, wanted=request.args.get("next", ""))
    wanted = request.form.get("next", "")
    if not _sign_in_with(request.form.get("code", "")):
        return render_page("web/sign-in.html", refused=True, wanted=wanted), 401

    role = current_site().term.state.role_of(session["who"])
    own_pages = _STAFF_PAGES if role in STAFF else _STUDENTS_PAGES
    return redirect(wanted if own_pages.fullmatch(wanted) else "/", 303)


def to_sign_in() -> ResponseReturnValue:
    """Redirect to the sign-in form, which then leads on to the page that was asked for."""
    if request.method != "GET" or request.path == "/":
        return redirect("/sign-in")
    return redirect(url_for("sign_in", next=request.path))


def sign_out() -> ResponseReturnValue:
    """End this browser's session, if it has one."""
    _end_session(g.user)
    session.clear()
    return redirect("/sign-in", 303)


def _end_session(user: str | None) -> None:
    """End the session on the server, and leave the cookie as it is.

    Several tabs may ask at once. A new cookie for one would spoil the sign-in form of another.
    """
    codes = current_codes()
    codes.sessions.end(session.get("token", ""))
    if user:
        logger.info("Signed out: %s", current_site().term.name_in_log(user))


def signed_out() -> str:
    """Show the empty page that takes the place of one whose session has ended."""
    return render_page("web/signed-out.html", who=None, session_name=None)


def session_is_open() -> ResponseReturnValue:
    """Answer a page that asks about its session. If that has ended, the request is refused."""
    codes = current_site().codes
    if codes:
        codes.sessions.keep(session.get("token", ""))
    return jsonify(open=True)


def page_closed() -> ResponseReturnValue:
    """End a launch's session soon after its last page closes. An LMS does not tell of a log-out."""
    codes = current_site().codes
    if codes and session.get("lms_subject"):
        codes.sessions.end_soon(session["token"])
    return "", 204


def _sign_in_with(sign_in_code: str) -> bool:
    """Start a session for the owner of a sign-in code, and return whether it has an owner."""
    user = _owner_of(sign_in_code)
    if not user:
        stranger_logger.warning("A sign-in with an unknown code was refused")
        return False
    start_session(user)
    return True


def start_session(user: str, launched_by: LmsUser | None = None) -> None:
    """Sign a user in, in place of whoever was. A launch says who they are in the LMS."""
    if user != _signed_in_user():
        session.pop("csrf", None)
    session["who"] = user
    session["lms_subject"] = launched_by.person.subject if launched_by else ""
    session["lms_grant"] = launched_by.grant if launched_by else ""
    codes = current_site().codes
    if codes:
        codes.sessions.end(session.get("token", ""))
        session["token"] = codes.sessions.begin(user)
    name = current_site().term.name_in_log(user)
    logger.info("Signed in from the LMS: %s" if launched_by else "Signed in: %s", name)


def _signed_in_user() -> str | None:
    """Return the user whom the Authorization header names, or else the cookie."""
    sign_in_code = _bearer_token()
    if sign_in_code is not None:
        return _owner_of(sign_in_code)

    codes = current_site().codes
    if codes:
        owner = _if_in_class(codes.sessions.owner(session.get("token", "")))
        return owner if _lms_still_allows() else None
    user: str | None = session.get("who")
    return user


def _lms_still_allows() -> bool:
    """Say whether a session goes on. One from a launch ends when the match or the role does."""
    subject = session.get("lms_subject")
    lti = current_site().lti
    return not subject or bool(lti and lti.grant_of(subject) == session["lms_grant"])


def _bearer_token() -> str | None:
    if request.authorization and request.authorization.type == "bearer":
        return request.authorization.token or ""
    return None


def _owner_of(sign_in_code: str) -> str | None:
    """Return whose sign-in code this is, if anyone's. A workspace's only code is its token."""
    site = current_site()
    if site.codes:
        return _if_in_class(site.codes.owner(sign_in_code))
    if _is_same_secret(sign_in_code, site.secret):
        return WORKSPACE_STUDENT_KEY
    return None


def _if_in_class(user: str | None) -> str | None:
    """Return `user`, unless they have been dropped or removed."""
    return user if current_site().term.state.role_of(user) else None


def _is_same_secret(sent: str, expected: str) -> bool:
    """Compare two texts in a time that tells nothing of either."""
    return compare_digest(digest(sent), digest(expected))
