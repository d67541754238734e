"""What the routes that an LMS opens share. They run before anyone is signed in."""

from flask import Blueprint, current_app, g, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import RequestEntityTooLarge

from grader.errors import GraderError
from grader.i18n import Wording, phrase
from grader.logs import get_throttled_logger
from grader.lti.addresses import ToolAddresses
from grader.lti.errors import LmsUnavailable
from grader.server.lti.service import LtiService
from grader.server.route_helpers import current_site

stranger_logger = get_throttled_logger(f"{__name__}.strangers")

# These routes use no session, except to start one. A signature or a secret address guards each.
routes = Blueprint("lti", __name__, url_prefix="/lti")


def current_lti() -> LtiService:
    """Return the LTI service of the class that is served."""
    lti = current_site().lti
    assert lti, "Only a class has these routes."
    return lti


def allows_plain_http() -> bool:
    """Say whether an LMS may be reached without encryption, as this server itself may be."""
    return bool(current_app.config["LISTENING"].plain_http)


def tool_addresses() -> ToolAddresses:
    """Return our addresses, under the name by which this request's sender knows the server."""
    base: str = current_app.config["LISTENING"].proxy or request.host_url
    return ToolAddresses(base.rstrip("/"))


def render_lti_page(template: str, **context: object) -> str:
    """Render a page that leaves the browser's session as it is."""
    return current_site().pages.render(f"web/lti/{template}", **context)


def refusal(reason: Wording, status: int) -> ResponseReturnValue:
    """Return the page that says why a launch has signed nobody in."""
    return render_lti_page("refused.html", reason=reason), status


def let_frame(origin: str) -> None:
    """Let an origin that is not registered put this one response in a frame."""
    g.other_frame_ancestor = origin


@routes.errorhandler(GraderError)
def _refuse(error: GraderError) -> ResponseReturnValue:
    stranger_logger.warning("A request from an LMS was refused: %r", error.reason.english)
    return refusal(error.reason, 503 if isinstance(error, LmsUnavailable) else 403)


@routes.errorhandler(RequestEntityTooLarge)
def _refuse_large(_error: RequestEntityTooLarge) -> ResponseReturnValue:
    reason = phrase("The request is too large.")
    if request.endpoint == "lti.launch":
        reason = phrase("The launch is too large. Shorten the activity's description in the LMS.")
    return refusal(reason, 413)
