"""Turn an error in a route into a page, or into JSON, that says what went wrong."""

import errno
import sqlite3
import traceback

from flask import g, jsonify, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from grader.errors import LimitExceeded, UnreadableFile
from grader.i18n import _
from grader.logs import get_logger, get_throttled_logger
from grader.render.console import warn
from grader.server.roles import STAFF
from grader.server.route_helpers import (
    current_site,
    grader_failed_message,
    is_api_request,
    render_page,
    too_large_message,
)

logger = get_logger(__name__)
stranger_logger = get_throttled_logger(f"{__name__}.strangers")

# Our routes give these statuses a description that is written for the user.
_STATUSES_WITH_OWN_MESSAGE = (403, 409, 422, 503)


def error_response(error: Exception) -> ResponseReturnValue:
    """Return the response to a request that raised this error."""
    if isinstance(error, HTTPException):
        status = error.code or 500
        message = _http_error_message(error, status)
    elif isinstance(error, LimitExceeded):
        status = 429
        message = str(error)
    elif isinstance(error, UnreadableFile):
        status = 422
        message = str(error)
    elif _is_disk_full(error):
        stranger_logger.error("The disk is full")
        status = 507
        message = _disk_full_message()
    else:
        _report_fault(error)
        status = 500
        message = grader_failed_message()

    if is_api_request():
        return jsonify(error=message), status
    # A request may be refused before its user is known.
    unknown = {} if g.get("user") else {"session_name": None}
    return render_page("web/refused.html", message=message, **unknown), status


def _is_disk_full(error: BaseException | None) -> bool:
    """Say whether an error, or one that caused it, came from a disk that has no room."""
    while error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return True
        if isinstance(error, sqlite3.OperationalError) and "disk is full" in str(error):
            return True
        error = error.__cause__
    return False


def _disk_full_message() -> str:
    if g.get("role") in STAFF:
        return _("The server's disk is full, so this was not saved. Free some space on it.")
    return _("The server's disk is full, so this was not saved. Tell your teacher.")


def _http_error_message(error: HTTPException, status: int) -> str:
    has_own_description = error.description != type(error).description
    if has_own_description and status in _STATUSES_WITH_OWN_MESSAGE:
        return str(error.description)

    usual_messages = {
        400: _('Send JSON, as {"code": "..."}.'),
        401: _("That code is not known. Sign in again."),
        403: _("You do not have permission to use this page."),
        404: _("There is no such page."),
        413: too_large_message(),
    }
    return usual_messages.get(status, error.name)


def _report_fault(error: Exception) -> None:
    """Log an unexpected error, and show it on the server's terminal.

    The log names the route and not the address, which may hold a token.
    """
    user = g.get("user")
    if user:
        name = current_site().term.name_in_log(user)
        logger.error("Route %s failed for %s", request.endpoint, name, exc_info=error)
    else:
        stranger_logger.error("Route %s failed for a stranger", request.endpoint, exc_info=error)
    warn("".join(traceback.format_exception(error)))
