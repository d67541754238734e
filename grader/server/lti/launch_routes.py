"""A launch: from the LMS's login request, through its signed answer, to a session here."""

from secrets import token_urlsafe
from urllib.parse import urlencode

from flask import abort, jsonify, redirect, request, session
from flask.typing import ResponseReturnValue

from grader.digests import digest
from grader.gradebook.attempt_policy import has_opened
from grader.gradebook.records import Assignment
from grader.i18n import phrase
from grader.lti.errors import LaunchRefused
from grader.lti.links import NAME_PARAMETER, names_an_assignment
from grader.lti.messages import Launch
from grader.server import authentication, cookies
from grader.server.lti.connected_course import connect_course, is_from_connected_course
from grader.server.lti.deep_link_routes import choices_page
from grader.server.lti.pages import current_lti, render_lti_page, routes, tool_addresses
from grader.server.lti.undecided_student import join_by_code
from grader.server.roles import Role
from grader.server.route_helpers import current_codes, current_site

_LOGIN_PARAMETERS = ("iss", "client_id", "login_hint", "lti_message_hint", "target_link_uri")
_COOKIES_WERE_SET = "cookies_were_set"
_MAX_QUOTED_LENGTH = 200
_SEE_OTHER = 303


@routes.get("/keys")
def public_keys() -> ResponseReturnValue:
    """Return the server's public key, as a key set."""
    lms = current_lti().lms
    if not lms.state.setup:
        abort(404)
    return jsonify(keys=[lms.key.public_jwk])


@routes.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    """Send the browser to the LMS for an id token, once it is known to keep our cookies.

    The check comes first because an LMS answers each login only once. If a frame gets no cookie,
    the same login can then still be made in a new window.
    """
    tool = tool_addresses()
    logins = current_lti().lms.connection().logins
    parameters = {
        name: request.values[name] for name in _LOGIN_PARAMETERS if name in request.values
    }
    logins.require_own_platform(parameters)

    # Deep linking starts no session, and cannot leave its frame.
    if parameters.get("target_link_uri") == tool.choose:
        return redirect(logins.begin(parameters, "", tool.launch), _SEE_OTHER)
    own_address = f"/lti/login?{urlencode(parameters)}"
    if request.method == "POST":  # A browser leaves most cookies out of another site's form.
        return redirect(own_address, _SEE_OTHER)

    browser = cookies.browser_name()
    if browser:
        return redirect(logins.begin(parameters, digest(browser), tool.launch), _SEE_OTHER)
    if _COOKIES_WERE_SET in request.args:
        return render_lti_page("new-window.html", address=own_address)
    response = redirect(f"{own_address}&{_COOKIES_WERE_SET}", _SEE_OTHER)
    cookies.name_browser(response, token_urlsafe(16))
    return response


@routes.route("/launch", methods=["GET", "POST"])
def launch() -> ResponseReturnValue:
    """Verify the LMS's answer, and go on to a request that has the browser's cookies."""
    if request.method != "POST":
        raise LaunchRefused(phrase("Open this from its activity in the LMS."))
    if "error" in request.form:
        said = request.form.get("error_description") or request.form["error"]
        raise LaunchRefused(
            phrase("The LMS did not sign you in: “{error}”", error=said[:_MAX_QUOTED_LENGTH])
        )
    logins = current_lti().lms.connection().logins
    verified = logins.finish(request.form.get("state", ""), request.form.get("id_token", ""))
    is_from_connected_course(verified.launch)
    return redirect(f"/lti/enter/{logins.issue_ticket(verified)}", _SEE_OTHER)


@routes.route("/enter/<ticket>", methods=["GET", "POST"])
def enter(ticket: str) -> ResponseReturnValue:
    """Sign in the user of a verified launch. A page may first ask for a code, and post it here."""
    logins = current_lti().lms.connection().logins
    verified = logins.find_ticket(ticket)
    launch = verified.launch
    if not launch.deep_linking:
        _require_same_browser(verified.browser)
        _end_other_persons_session(launch)

    if not is_from_connected_course(launch):
        return connect_course(launch)
    if launch.deep_linking:
        return choices_page(launch, ticket)

    user = current_lti().members.admit(launch)
    if user.role == "student" and not user.student:
        return join_by_code(user)
    key = current_lti().user_key(user)
    if not key:
        raise LaunchRefused(phrase("The teacher has taken you out of this class. Ask them why."))

    assignment = current_lti().columns.follow_link(launch, is_student=user.role == "student")
    first_page = _first_page(launch, assignment, key)
    logins.end_ticket(ticket)
    authentication.start_session(key, launched_by=user)
    return redirect(first_page, _SEE_OTHER)


def _require_same_browser(began_in: str) -> None:
    """Raise for a launch that someone else began. Its victim would work in their account."""
    browser = cookies.browser_name()
    if not browser or digest(browser) != began_in:
        raise LaunchRefused(
            phrase("The launch began in another browser. Open the activity in the LMS again.")
        )


def _end_other_persons_session(launch: Launch) -> None:
    """Sign out the last person at a shared computer, even if this launch signs nobody in."""
    codes = current_codes()
    token = session.get("token", "")
    user = current_lti().lms.state.users.get(launch.subject)
    if not user or codes.sessions.owner(token) != current_lti().user_key(user):
        codes.sessions.end(token)


def _first_page(launch: Launch, assignment: Assignment | None, key: str) -> str:
    site = current_site()
    if site.term.state.role_of(key) is not Role.STUDENT:
        return f"/teacher/?assignment={assignment.id}" if assignment else "/teacher/"
    if not assignment and names_an_assignment(launch):
        raise LaunchRefused(
            phrase(
                "This activity is for the assignment “{name}”, which the class does not have. "
                "Tell your teacher.",
                name=launch.custom_value(NAME_PARAMETER)[:_MAX_QUOTED_LENGTH],
            )
        )
    if not assignment or site.read_only:
        return "/"
    return f"/assignments/{assignment.id}" if has_opened(assignment) else "/assignments"
