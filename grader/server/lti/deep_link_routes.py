"""Deep linking: a teacher chooses assignments from inside the LMS."""

from functools import partial

from flask import request
from flask.typing import ResponseReturnValue

from grader.i18n import phrase
from grader.lti.addresses import origin_of
from grader.lti.errors import LaunchRefused
from grader.lti.links import column_points, deep_linking_response
from grader.lti.messages import Launch
from grader.server.lti.connected_course import is_from_connected_course
from grader.server.lti.pages import current_lti, render_lti_page, routes, tool_addresses
from grader.server.route_helpers import current_term


def choices_page(launch: Launch, ticket: str) -> ResponseReturnValue:
    """Show the assignments that a link can be made for."""
    _require_may_choose(launch)
    linked = {column.assignment for column in current_lti().lms.state.columns}
    return render_lti_page(
        "choose.html",
        ticket=ticket,
        settings=launch.deep_linking,
        assignments=current_term().assignments_with_levels,
        linked=linked,
        column_points=partial(column_points, launch),
    )


@routes.route("/choose", methods=["GET", "POST"])
def choose() -> ResponseReturnValue:
    """Sign the teacher's choice, and have the browser post it to the LMS."""
    lti = current_lti()
    connection = lti.lms.connection()
    ticket = request.form.get("ticket", "")
    launch = connection.logins.find_ticket(ticket).launch
    _require_may_choose(launch)
    assert launch.deep_linking

    ids = request.form.getlist("assignment")
    chosen = [one for one in current_term().assignments_with_levels if str(one.id) in ids]
    if not launch.deep_linking.accept_multiple:
        chosen = chosen[:1]
    if not chosen:
        return choices_page(launch, ticket)

    claims = deep_linking_response(
        launch, connection.platform, lti.lms.setup().class_key, chosen, tool_addresses().launch
    )
    lti.columns.poll.expect_change()
    address = launch.deep_linking.deep_link_return_url
    return render_lti_page("return.html", address=address, token=lti.lms.key.sign(claims))


def _require_may_choose(launch: Launch) -> None:
    if not (launch.deep_linking and launch.has_staff_role and is_from_connected_course(launch)):
        raise LaunchRefused(phrase("Only the course's teachers can choose an assignment."))
    user = current_lti().lms.state.users.get(launch.subject)
    is_assistant = user and user.role == "staff" and user.assistant
    if user and is_assistant and not current_lti().user_key(user):
        raise LaunchRefused(phrase("The teacher has taken you out of this class. Ask them why."))
    origin = origin_of(launch.deep_linking.deep_link_return_url)
    if origin not in current_lti().lms.connection().platform.sites:
        raise LaunchRefused(
            phrase(
                "You have opened the LMS at {address}, which is not one of its registered "
                "addresses. Add it on the class's page LMS.",
                address=origin,
            )
        )
