"""The Flask application: its routes, and what every request is checked for."""

from functools import partial
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from flask import Flask, Response, abort, g, redirect, request, session
from flask.typing import ResponseReturnValue

from grader.digests import digest
from grader.files import MB
from grader.gradebook.dates import readers_zone, zone_names
from grader.i18n import LANGUAGES, language
from grader.logs import get_throttled_logger
from grader.server import (
    assignment_routes,
    attempt_routes,
    authentication,
    history_routes,
    level_routes,
    run_routes,
    static_files,
    teacher_routes,
)
from grader.server.error_responses import error_response
from grader.server.listening import ListenOptions
from grader.server.rate_limits import RateLimiter
from grader.server.route_helpers import EDITOR_PATH, current_site, is_api_request
from grader.server.site import Site
from grader.server.user_keys import TEACHER

STUDENT_ROUTES = [
    assignment_routes.routes,
    attempt_routes.routes,
    history_routes.routes,
    level_routes.routes,
    run_routes.routes,
]

_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline';"
        " img-src 'self' data:; font-src 'self' data:; connect-src 'self'; worker-src 'self' blob:;"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def create_app(site: Site, listening: ListenOptions, chosen_language: str | None) -> Flask:
    """Return the application that serves a site. `chosen_language` is that of `--lang`, if any."""
    # Flask logs to the logger of this name, when even `error_response` fails.
    get_throttled_logger(__name__)
    app = Flask(__name__, static_folder=None)
    app.secret_key = site.secret
    app.extensions["site"] = site
    app.config.update(
        # Cookies know no ports, so each server on a machine needs a name of its own.
        SESSION_COOKIE_NAME=f"grader-{digest(site.secret)[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=listening.is_secure,
        MAX_CONTENT_LENGTH=MB,
    )

    app.before_request(partial(_set_language, chosen_language, language.get()))
    app.before_request(partial(_check_origin, listening))
    app.before_request(partial(_check_access, RateLimiter()))
    app.after_request(_add_headers)
    app.register_error_handler(Exception, error_response)

    app.add_url_rule("/", view_func=home)
    app.add_url_rule("/sign-in", view_func=authentication.sign_in, methods=["GET", "POST"])
    app.add_url_rule("/signed-out", view_func=authentication.signed_out)
    app.add_url_rule("/api/session", view_func=authentication.session_is_open)
    app.add_url_rule("/language", view_func=choose_language, methods=["POST"])
    app.add_url_rule("/static/<name>.js", view_func=static_files.script)
    app.add_url_rule(f"{EDITOR_PATH}/<path:name>", view_func=static_files.editor_file)
    for routes in STUDENT_ROUTES:
        app.register_blueprint(routes)
    if site.codes:
        app.add_url_rule("/sign-out", view_func=authentication.sign_out, methods=["POST"])
        app.register_blueprint(teacher_routes.routes, url_prefix="/teacher")
    return app


def _set_language(chosen_language: str | None, default_language: str) -> None:
    browser_language = request.accept_languages.best_match(LANGUAGES)
    language.set(session.get("lang") or chosen_language or browser_language or default_language)


def _check_origin(listening: ListenOptions) -> None:
    """Refuse a request that names another host, or that another site's page has sent."""
    if not listening.answers_to(urlsplit(f"//{request.host}").hostname):
        abort(403)
    proxy_host = urlsplit(listening.proxy or "").netloc
    own_hosts = (request.host, proxy_host or request.host)
    if request.origin and request.origin.partition("://")[2] not in own_hosts:
        abort(403)


def _check_access(rate_limiter: RateLimiter) -> ResponseReturnValue | None:
    """Set `g.user`, and stop the request unless that user may make it.

    `g.term` is the state of the term that the whole request goes by.
    """
    readers_zone.set(None)
    term = current_site().term
    term.refresh()
    g.term = term.state
    g.user = authentication.authenticate()
    if g.user != TEACHER and g.user not in g.term.students:
        g.user = None
    if not request.endpoint or request.endpoint in authentication.PUBLIC_ENDPOINTS:
        return None
    if not g.user:
        if is_api_request():
            abort(401)
        return authentication.to_sign_in()

    is_for_teacher = request.blueprint == teacher_routes.routes.name
    if request.blueprint and is_for_teacher != (g.user == TEACHER):
        abort(403)
    rate_limiter.take(g.user, request.endpoint, request.content_length or 0)
    if g.user != TEACHER:
        readers_zone.set(_browsers_zone())
    return None


def _browsers_zone() -> ZoneInfo | None:
    """Return the time zone that the page's script has put in a cookie, if it is a known one."""
    name = zone_names().get(request.cookies.get("zone", "").casefold())
    return ZoneInfo(name) if name else None


def _add_headers(response: Response) -> Response:
    response.headers.update(_SECURITY_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def home() -> ResponseReturnValue:
    """Redirect to the user's first page. For a student, that is the first level not yet passed."""
    site = current_site()
    if g.user == TEACHER:
        return redirect("/teacher/")
    if site.read_only:
        return redirect("/feedback")
    return assignment_routes.first_page()


def choose_language() -> ResponseReturnValue:
    """Remember the language that the form names, and go back to the page that the form is on."""
    if request.form.get("lang") in LANGUAGES:
        session["lang"] = request.form["lang"]
    # A path that began with two slashes would lead to another site.
    path = urlsplit(request.referrer or "").path.lstrip("/\\")
    return redirect(f"/{path}", 303)
