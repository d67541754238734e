"""Let a page say that its grades are not ready, instead of keeping its reader waiting.

A route passes `page_deadline()` to `ClassView.gradebook_of`. If the time runs out, the reader gets
a page that says so, and that asks again until the grades are ready.
"""

import math
import time
from collections.abc import Sequence
from http import HTTPStatus

from flask import Blueprint, Response, request

from grader.gradebook.attempt_policy import has_opened
from grader.gradebook.records import Assignment
from grader.server.board.kept_grades import OutOfTime
from grader.server.route_helpers import current_site, render_page

routes = Blueprint("waiting", __name__)

_WORKING_SECONDS = 0.06
# A class with fewer attempts is always worked out at once, since that takes little longer.
_MANY_ATTEMPTS = 10_000


def page_deadline() -> float:
    """Return until when a request may work on outdated grades. One that sends a form waits."""
    with current_site().term.connections.reader as store:
        if request.method != "GET" or store.attempts.last_number() < _MANY_ATTEMPTS:
            return math.inf
    return time.monotonic() + _WORKING_SECONDS


def waiting_page(choices: Sequence[Assignment] = (), chosen: Assignment | None = None) -> Response:
    """Say that the grades are being worked out. One of the `choices` alone may be ready sooner."""
    html = render_page("web/working.html", choices=choices, chosen=chosen, has_opened=has_opened)
    return Response(html, HTTPStatus.ACCEPTED)


@routes.app_errorhandler(OutOfTime)
def _out_of_time(_error: OutOfTime) -> Response:
    return waiting_page()
