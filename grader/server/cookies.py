"""Give cookies the attributes that they need, also inside an LMS's frame.

In another site's frame, a browser keeps only `Partitioned` cookies. Anywhere else, ours stay `Lax`.
A launch sets one cookie of each kind, and so each later request shows where it was made.
"""

from typing import Any

import werkzeug
from flask import Flask, current_app, request
from flask.sessions import SecureCookieSessionInterface

_PARTITIONED: dict[str, Any] = {"samesite": "None", "secure": True, "partitioned": True}


def _names() -> tuple[str, str]:
    """Return the names of a launch's ordinary cookie and of its partitioned one."""
    stem = current_app.config["SESSION_COOKIE_NAME"]
    return f"{stem}-browser", f"{stem}-frame-browser"


def name_browser(response: werkzeug.Response, name: str) -> None:
    """Ask the browser to keep a name for itself, in both kinds of cookie."""
    ordinary, partitioned = _names()
    response.set_cookie(ordinary, name, httponly=True, **_ordinary_attributes())
    response.set_cookie(partitioned, name, httponly=True, **_PARTITIONED)


def browser_name() -> str:
    """Return the name that a launch gave this browser, or an empty text."""
    ordinary, partitioned = _names()
    return request.cookies.get(ordinary) or request.cookies.get(partitioned, "")


def is_in_foreign_frame() -> bool:
    """Say whether the request comes from a frame in another site's page."""
    ordinary, partitioned = _names()
    return partitioned in request.cookies and ordinary not in request.cookies


def cookie_attributes() -> dict[str, Any]:
    """Return the arguments for `set_cookie` that make this browser keep the cookie."""
    return _PARTITIONED if is_in_foreign_frame() else _ordinary_attributes()


def _ordinary_attributes() -> dict[str, Any]:
    return {"samesite": "Lax", "secure": current_app.config["SESSION_COOKIE_SECURE"]}


class FrameAwareSessions(SecureCookieSessionInterface):
    """Flask's signed sessions. A session inside another site's frame has its own cookie."""

    def get_cookie_name(self, app: Flask) -> str:
        """Return the name of the session's cookie."""
        name = super().get_cookie_name(app)
        return f"{name}-frame" if is_in_foreign_frame() else name

    def get_cookie_samesite(self, app: Flask) -> str:
        """Return its `SameSite` attribute."""
        return str(cookie_attributes()["samesite"])

    def get_cookie_secure(self, app: Flask) -> bool:
        """Say whether it is `Secure`."""
        return bool(cookie_attributes()["secure"])

    def get_cookie_partitioned(self, app: Flask) -> bool:
        """Say whether it is `Partitioned`."""
        return is_in_foreign_frame()
