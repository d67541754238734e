"""The Flask application: its routes, and what every request is checked for."""

from functools import partial
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from flask import Flask, abort, current_app, g, jsonify, redirect, request, session
from flask.typing import ResponseReturnValue

from grader.digests import digest
from grader.files import MB
from grader.gradebook.dates import readers_zone, zone_names
from grader.i18n import LANGUAGES, _, language
from grader.logs import get_throttled_logger
from grader.server import assignment_routes, authentication, static_files
from grader.server.board.blueprints import BOARD_ROUTES
from grader.server.cookies import FrameAwareSessions
from grader.server.error_responses import error_response
from grader.server.exams.blueprints import EXAM_ROUTES, STUDENT_ROUTES
from grader.server.health import Health
from grader.server.listening import ListenOptions
from grader.server.lti.blueprints import ENDPOINTS_FOR_OTHER_SITES, LAUNCH_ROUTES, LMS_ROUTES
from grader.server.manage.blueprints import MANAGE_ROUTES
from grader.server.marking.blueprints import MARKING_ROUTES
from grader.server.rate_limits import RateLimiter
from grader.server.roles import STAFF, Role, roles_of
from grader.server.route_helpers import EDITOR_PATH, current_site, is_api_request
from grader.server.security_headers import add_security_headers
from grader.server.site import Site
from grader.server.staff.blueprints import COMMON_ROUTES

STAFF_ROUTES = [
    *COMMON_ROUTES,
    *BOARD_ROUTES,
    *MANAGE_ROUTES,
    *EXAM_ROUTES,
    *MARKING_ROUTES,
    *LMS_ROUTES,
]
_STAFF_PREFIX = "/teacher"


def create_app(
    site: Site, health: Health, listening: ListenOptions, chosen_language: str | None
) -> Flask:
    """Return the application that serves a site. `chosen_language` is that of `--lang`, if any."""
    # Flask logs to the logger of this name, when even `error_response` fails.
    get_throttled_logger(__name__)
    app = Flask(__name__, static_folder=None)
    app.secret_key = site.secret
    app.session_interface = FrameAwareSessions()
    app.extensions["site"] = site
    app.extensions["health"] = health
    app.config.update(
        # Cookies know no ports, so each server on a machine needs a name of its own.
        SESSION_COOKIE_NAME=f"grader-{digest(site.secret)[:8]}",
        SESSION_COOKIE_SECURE=listening.is_secure,
        MAX_CONTENT_LENGTH=MB,
        LISTENING=listening,
    )

    app.before_request(partial(_set_language, chosen_language, language.get()))
    app.before_request(partial(_check_origin, listening))
    app.before_request(partial(_check_access, RateLimiter()))
    app.after_request(add_security_headers)
    app.register_error_handler(Exception, error_response)
    add_routes(app, is_class=bool(site.codes))
    return app


def add_routes(app: Flask, *, is_class: bool) -> None:
    """Add every route. A workspace has no staff, and nobody signs out of it."""
    # Werkzeug's own redirects name the request's host, which is wrong behind a proxy.
    app.url_map.merge_slashes = False
    app.add_url_rule("/", view_func=home)
    app.add_url_rule("/health", view_func=report_health)
    app.add_url_rule("/sign-in", view_func=authentication.sign_in, methods=["GET", "POST"])
    app.add_url_rule("/signed-out", view_func=authentication.signed_out)
    app.add_url_rule("/api/session", view_func=authentication.session_is_open)
    app.add_url_rule("/language", view_func=choose_language, methods=["POST"])
    app.add_url_rule("/static/<name>.js", view_func=static_files.script)
    app.add_url_rule(f"{EDITOR_PATH}/<path:name>", view_func=static_files.editor_file)
    for routes in STUDENT_ROUTES:
        app.register_blueprint(routes)
    if is_class:
        app.add_url_rule("/sign-out", view_func=authentication.sign_out, methods=["POST"])
        app.add_url_rule("/api/page-closed", view_func=authentication.page_closed, methods=["POST"])
        app.add_url_rule(_STAFF_PREFIX, view_func=home)
        app.register_blueprint(LAUNCH_ROUTES)
        for routes in STAFF_ROUTES:
            app.register_blueprint(routes, url_prefix=_STAFF_PREFIX)


def _set_language(chosen_language: str | None, default_language: str) -> None:
    browser_language = request.accept_languages.best_match(LANGUAGES)
    language.set(session.get("lang") or chosen_language or browser_language or default_language)


def _check_origin(listening: ListenOptions) -> None:
    """Refuse a request that names another host, or that another site's page has sent."""
    if not listening.answers_to(urlsplit(f"//{request.host}").hostname):
        abort(403)
    if request.endpoint in ENDPOINTS_FOR_OTHER_SITES:
        return
    proxy_host = urlsplit(listening.proxy or "").netloc
    own_hosts = (request.host, proxy_host or request.host)
    if request.origin and request.origin.partition("://")[2] not in own_hosts:
        abort(403)


def _check_access(rate_limiter: RateLimiter) -> ResponseReturnValue | None:
    """Set `g.user` and `g.role`, and stop the request unless that user may make it.

    `g.term` is the state of the term that the whole request goes by.
    """
    if request.endpoint == "report_health":
        # It is answered before anything reads the store, since the store may be what hangs.
        return report_health()
    readers_zone.set(None)
    term = current_site().term
    term.refresh()
    g.term = term.state
    if request.blueprint == LAUNCH_ROUTES.name:
        g.user = g.role = None
        return None
    g.user = authentication.authenticate()
    g.role = g.term.role_of(g.user)
    if not g.role:
        g.user = None
    if not request.endpoint or request.endpoint in authentication.PUBLIC_ENDPOINTS:
        return None
    if not g.user:
        if is_api_request():
            abort(401)
        return authentication.to_sign_in()

    if request.blueprint:
        usual_role = Role.TEACHER if request.path.startswith(f"{_STAFF_PREFIX}/") else Role.STUDENT
        if g.role not in roles_of(current_app.view_functions[request.endpoint], usual_role):
            abort(403)
    rate_limiter.take(g.user, request.endpoint, request.content_length or 0)
    if g.role is Role.STUDENT:
        if not g.term.levels and request.endpoint not in ("session_is_open", "page_closed"):
            abort(403, _("Your teacher has not set any work yet."))
        readers_zone.set(_browsers_zone())
    return None


def _browsers_zone() -> ZoneInfo | None:
    """Return the time zone that the page's script has put in a cookie, if it is a known one."""
    name = zone_names().get(request.cookies.get("zone", "").casefold())
    return ZoneInfo(name) if name else None


def home() -> ResponseReturnValue:
    """Redirect to the user's first page. For a student, that is the first level not yet passed."""
    site = current_site()
    if g.role in STAFF:
        return redirect("/teacher/")
    if site.read_only:
        return redirect("/feedback")
    return assignment_routes.first_page()


def report_health() -> ResponseReturnValue:
    """Say whether the server is working. Anyone may ask, so the reason is only in the log."""
    health: Health = current_app.extensions["health"]
    if health.is_good:
        return jsonify(status="ok")
    return jsonify(status="failing"), 503


def choose_language() -> ResponseReturnValue:
    """Remember the language that the form names, and go back to the page that the form is on."""
    if request.form.get("lang") in LANGUAGES:
        session["lang"] = request.form["lang"]
    # A path that began with two slashes would lead to another site.
    path = urlsplit(request.referrer or "").path.lstrip("/\\")
    return redirect(f"/{path}", 303)
