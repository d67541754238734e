"""Connect one course of the LMS to the class, and refuse launches from any other.

An LMS offers a tool to all its courses. So only the teacher's own code can connect one.
"""

from flask import redirect, request
from flask.typing import ResponseReturnValue
from msgspec.structs import replace

from grader.i18n import phrase
from grader.lti.errors import LaunchRefused
from grader.lti.messages import Launch
from grader.lti.records import LmsCourse
from grader.server.lti.pages import current_lti, render_lti_page
from grader.server.lti.registered_lms import save_course
from grader.server.roles import TEACHER
from grader.server.route_helpers import current_codes
from grader.store.change_table import Author


def is_from_connected_course(launch: Launch) -> bool:
    """Say whether a course is connected yet. Raise if the launch is from another one."""
    state = current_lti().lms.state
    course = state.course
    deployment = state.platform.deployment_id if state.platform else ""
    if course and launch.context.id != course.id:
        raise LaunchRefused(
            phrase(
                "The launch is from the course “{title}”. This class is connected to another "
                "course.",
                title=launch.course.title,
            )
        )
    if course:
        deployment = course.deployment_id
    if deployment and launch.deployment_id != deployment:
        raise LaunchRefused(
            phrase(
                "The launch is from the deployment “{id}”, which is not the one that this class "
                "has registered.",
                id=launch.deployment_id,
            )
        )
    if course:
        _learn_services(course, launch.course)
    return bool(course)


def _learn_services(course: LmsCourse, offered: LmsCourse) -> None:
    """Store the address of a service that the LMS has turned on since the course was connected."""
    updated = replace(
        course,
        members_url=course.members_url or offered.members_url,
        columns_url=course.columns_url or offered.columns_url,
        columns_scope=course.columns_scope or offered.columns_scope,
    )
    if updated != course:
        lti = current_lti()
        with lti.lms.change() as store:
            if lti.lms.state.course == course:
                save_course(store, updated)
        lti.members.poll.start()


def connect_course(launch: Launch) -> ResponseReturnValue:
    """Ask for the teacher's code, or take it and connect the launch's course."""
    if not launch.has_staff_role:
        raise LaunchRefused(
            phrase(
                "This course is not connected to the class yet. Its teacher must open this first."
            )
        )
    codes = current_codes()
    is_posted = request.method == "POST"
    if not is_posted or codes.owner(request.form.get("code", "")) != TEACHER:
        page = render_lti_page("connect.html", launch=launch, refused=is_posted)
        return page, 401 if is_posted else 200

    lti = current_lti()
    with lti.lms.change() as store:
        save_course(store, launch.course)
        summary = phrase(
            "The LMS's course “{title}” is connected. {name} signs in from it as the teacher.",
            title=launch.course.title,
            name=launch.person.label,
        )
        store.changes.add(Author(phrase("the teacher"), TEACHER), summary)
    with lti.members.change() as members:
        members.set_teacher(launch.person, is_teacher=True)
        members.apply_launch(launch.person, "staff")
    lti.members.poll.read_now()
    lti.columns.poll.start()
    return redirect(request.path, 303)
