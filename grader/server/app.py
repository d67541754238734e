"""The application: what every request is checked for, signing in, and what every page needs."""

import gzip
import mimetypes
import time
import traceback
from functools import cache
from hmac import compare_digest
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import rocher
from flask import Flask, Response, abort, g, jsonify, redirect, request, session
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException
from werkzeug.security import safe_join

from grader.course.folders import bundled
from grader.errors import LimitExceeded, UnreadableFile
from grader.files import MB, digest
from grader.i18n import LANGUAGES, _, language, phrase
from grader.render.console import warn
from grader.server import student_routes, teacher_routes
from grader.server.attempt_service import ALONE, key_of
from grader.server.listening import Listening
from grader.server.route_helpers import EDITOR, csrf_token, page, site
from grader.server.sign_in_codes import TEACHER
from grader.server.site import Site

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline';"
        " img-src 'self' data:; font-src 'self' data:; connect-src 'self'; worker-src 'self' blob:;"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
# Each student has this many requests in hand, and gains so many a second.
_BURST, _A_SECOND = 300, 20
_OPEN_TO_ALL = ("sign_in", "script", "editor_file", "choose_language")


def application(served: Site, terms: Listening, chosen_language: str | None) -> Flask:
    app, usual = Flask(__name__, static_folder=None), language.get()
    app.secret_key, app.extensions["site"] = served.secret, served
    app.config.update(
        # Cookies know no ports, so each server on a machine needs a name of its own.
        SESSION_COOKIE_NAME=f"grader-{digest(served.secret)[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=terms.is_secure,
        MAX_CONTENT_LENGTH=MB,
    )
    allowances: dict[str, tuple[float, float]] = {}

    @app.before_request
    def admit() -> ResponseReturnValue | None:
        asked = request.accept_languages.best_match(LANGUAGES)
        language.set(session.get("lang") or chosen_language or asked or usual)
        _check_origin(terms)
        g.who = _identify()
        if request.endpoint in _OPEN_TO_ALL or not request.endpoint:
            return None
        if not g.who:
            return abort(401) if request.path.startswith("/api/") else redirect("/sign-in")
        if (g.who == TEACHER) != (request.blueprint == "teachers") and request.blueprint:
            abort(403)
        left, then = allowances.get(g.who, (_BURST, 0))
        left = min(_BURST, left + (time.monotonic() - then) * _A_SECOND) - 1
        if left < 0:
            raise LimitExceeded(phrase("Too many requests. Wait a moment."))
        allowances[g.who] = left - (request.content_length or 0) / MB * _A_SECOND, time.monotonic()
        return None

    app.after_request(_finish)
    app.register_error_handler(Exception, _refuse)
    app.add_url_rule("/", view_func=home)
    app.add_url_rule("/sign-in", view_func=sign_in, methods=["GET", "POST"])
    app.add_url_rule("/language", view_func=choose_language, methods=["POST"])
    app.add_url_rule("/static/<name>.js", view_func=script)
    app.add_url_rule(f"{EDITOR}/<path:name>", view_func=editor_file)
    app.register_blueprint(student_routes.routes)
    if served.codes:
        app.add_url_rule("/sign-out", view_func=sign_out, methods=["POST"])
        app.register_blueprint(teacher_routes.routes, url_prefix="/teacher")
    return app


def _check_origin(terms: Listening) -> None:
    if not terms.answers_to(urlsplit(f"//{request.host}").hostname):
        abort(403)
    own = (request.host, urlsplit(terms.proxy or "").netloc or request.host)
    if request.origin and urlsplit(request.origin).netloc not in own:
        abort(403)


def _if_in_class(who: str | None) -> str | None:
    """Return `who`, unless they are a student who is no longer on the roster."""
    return who if who == TEACHER or who in site().hall.rows else None


def _owner(code: str) -> str | None:
    if codes := site().codes:
        return _if_in_class(codes.owner(code))
    return key_of(ALONE) if compare_digest(digest(code), digest(site().secret)) else None


def user_of(app: Flask, environ: dict[str, Any]) -> str | None:
    """Return who is signed in, from a request's headers, before its body has arrived."""
    with app.request_context(environ.copy()):
        return _signed_in_user()


def _bearer_code() -> str | None:
    if request.authorization and request.authorization.type == "bearer":
        return request.authorization.token or ""
    return None


def _signed_in_user() -> str | None:
    code = _bearer_code()
    if code is not None:
        return _owner(code)
    codes = site().codes
    if codes:
        return _if_in_class(codes.sessions.owner(session.get("token", "")))
    who: str | None = session.get("who")
    return who


def _identify() -> str | None:
    """A code in the header needs no CSRF token, since no other page can send one."""
    if _bearer_code() is not None:
        return _signed_in_user()
    if "token" in request.args and not site().codes:
        _begin_session(_owner(request.args["token"]))
    who = _signed_in_user()
    if request.method not in ("GET", "HEAD") and (who or request.endpoint in _OPEN_TO_ALL):
        sent = request.headers.get("X-CSRF-Token") or request.form.get("csrf", "")
        if not compare_digest(digest(sent), digest(csrf_token())):
            abort(403, _("This page has expired. Reload it."))
    return who


def _begin_session(who: str | None) -> None:
    if not who:
        return
    if who != session.get("who"):
        session.pop("csrf", None)
    session["who"] = who
    codes = site().codes
    if codes:
        codes.sessions.end(session.get("token", ""))
        session["token"] = codes.sessions.begin(who)


def home() -> ResponseReturnValue:
    if g.who == TEACHER:
        return redirect("/teacher/")
    if site().read_only:
        return redirect("/feedback")
    levels = site().open_levels(g.who)
    level = next((one for one in levels if not site().has_passed(g.who, one)), levels[-1])
    return redirect(f"/levels/{level.name}")


def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        return page("web/sign-in.html", refused=False)
    _begin_session(who := _owner(request.form.get("code", "")))
    return redirect("/", 303) if who else (page("web/sign-in.html", refused=True), 401)


def sign_out() -> ResponseReturnValue:
    codes = site().codes
    assert codes, "Only a class has this route."
    codes.sessions.end(session.get("token", ""))
    session.clear()
    return redirect("/sign-in", 303)


def choose_language() -> ResponseReturnValue:
    if request.form.get("lang") in LANGUAGES:
        session["lang"] = request.form["lang"]
    return redirect("/" + urlsplit(request.referrer or "").path.lstrip("/\\"), 303)


def script(name: str) -> Response:
    folder = bundled("templates")
    return _file(
        safe_join(str(folder if name == "index" else folder / "web"), f"{name}.js"), "no-cache"
    )


def editor_file(name: str) -> Response:
    return _file(safe_join(rocher.path(), name), "max-age=31536000, immutable")


def _file(path: str | None, caching: str) -> Response:
    if not path or not Path(path).is_file():
        abort(404)
    # Windows' registry may call a script plain text.
    kind = {".js": "text/javascript", ".css": "text/css"}.get(Path(path).suffix)
    response = Response(
        mimetype=kind or mimetypes.guess_type(path)[0], headers={"Cache-Control": caching}
    )
    if request.accept_encodings["gzip"]:
        response.content_encoding, response.data = "gzip", _packed(Path(path).resolve())
    else:
        response.data = _content(Path(path).resolve())
    return response


@cache
def _content(path: Path) -> bytes:
    """Return a static file's bytes. They are kept, so that slow clients all share one copy."""
    return path.read_bytes()


@cache
def _packed(path: Path) -> bytes:
    return gzip.compress(path.read_bytes(), 4)


def _finish(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _refuse(error: Exception) -> ResponseReturnValue:
    usual = {
        400: _('Send JSON, as {"code": "..."}.'),
        401: _("That code is not known. Sign in again."),
        403: _("This is not open to you."),
        404: _("There is no such page."),
        413: str(
            phrase(
                "That is too large: code may be {size} KB, and a notebook with its outputs 25 MB.",
                size=student_routes.MAX_CODE_KB,
            )
        ),
    }
    if isinstance(error, HTTPException):
        status, is_ours = error.code or 500, error.description != type(error).description
        message = (
            str(error.description)
            if is_ours and status in (403, 422, 503)
            else usual.get(status, error.name)
        )
    elif isinstance(error, LimitExceeded | UnreadableFile):
        status, message = 429 if isinstance(error, LimitExceeded) else 422, str(error)
    else:
        warn("".join(traceback.format_exception(error)))
        status, message = (
            500,
            str(
                phrase(
                    "The grader failed. That is no fault of yours, and costs you "
                    "nothing. Try again, and tell your teacher if it goes on."
                )
            ),
        )
    if request.path.startswith("/api/"):
        return jsonify(error=message), status
    return page("web/refused.html", message=message), status
