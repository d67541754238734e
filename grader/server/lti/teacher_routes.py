"""The teacher's page for the LMS: its set-up, its people, and the grades that go to it."""

from flask import Blueprint, abort, redirect
from flask.typing import ResponseReturnValue

from grader.errors import GraderError
from grader.gradebook.records import Student
from grader.gradebook.roster_changes import WORDS_FOR_NEW
from grader.i18n import Wording, phrase
from grader.server.lti import registered_lms
from grader.server.lti.pages import current_lti, tool_addresses
from grader.server.lti.platform_form import platform_texts, read_platform
from grader.server.lti.status import column_statuses, people_status
from grader.server.route_helpers import current_site, current_term
from grader.server.staff.forms import Form, only_once
from grader.server.staff.pages import ROW_ID, after_change, current_author, render_staff_page

routes = Blueprint("lms", __name__)

_PAGE = "/teacher/lms"
# A field for a user's student id is named for the user's subject, after this.
_USER_FIELD = "user-"


@routes.before_request
def _require_extra() -> ResponseReturnValue | None:
    if not registered_lms.extra_is_installed():
        return render_staff_page("web/lti/not-installed.html", how=registered_lms.how_to_install())
    current_lti().lms.setup()
    return None


@routes.route("/lms", methods=["GET", "POST"])
@only_once
def lms_page() -> ResponseReturnValue:
    """Show the page, or register the platform that its form describes."""
    lti = current_lti()
    form = Form(platform_texts(lti.lms.state.platform))
    platform = read_platform(form) if form.is_posted else None
    if not platform:
        return _page(form, Form.unposted({})), form.status

    with lti.lms.change() as store:
        registered_lms.save_platform(store, platform)
        summary = phrase("The LMS at {address} is registered.", address=platform.sites[0])
        change_id = store.changes.add(current_author(), summary)
    lti.keys.read_now()
    return after_change(_PAGE, change_id)


def _page(settings_form: Form, people_form: Form) -> str:
    lti = current_lti()
    term = current_site().term
    return render_staff_page(
        "web/lti/teacher.html",
        lti=lti,
        tool=tool_addresses(),
        setup=lti.lms.setup(),
        assignments=current_term().assignments_with_levels,
        people=people_status(lti, term),
        columns=column_statuses(lti, term),
        policy=current_term().assignments[-1].policy,
        settings_form=settings_form,
        people_form=people_form,
        user_field=_USER_FIELD,
    )


@routes.post("/lms/<any(disconnect, remove):action>")
@only_once
def end(action: str) -> ResponseReturnValue:
    """Disconnect the course, or remove the whole platform. Students keep their work and codes."""
    with current_lti().lms.change() as store:
        if action == "remove":
            registered_lms.remove_platform(store)
            summary = phrase("The LMS is removed.")
        else:
            registered_lms.disconnect_course(store)
            summary = phrase("The LMS's course is disconnected.")
        change_id = store.changes.add(current_author(), summary)
    return after_change(_PAGE, change_id)


@routes.post("/lms/read")
def read_now() -> ResponseReturnValue:
    """Read the LMS's members and columns again."""
    lti = current_lti()
    lti.keys.start()
    lti.columns.poll.read_now()
    lti.members.poll.read_now()
    return redirect(_PAGE, 303)


@routes.post("/lms/send")
def send_again() -> ResponseReturnValue:
    """Have every grade sent again."""
    current_lti().sender.send_again()
    return redirect(_PAGE, 303)


@routes.post(f"/lms/columns/<{ROW_ID}:column_id>/forget")
def forget_column(column_id: int) -> ResponseReturnValue:
    """Stop sending to a column. If the LMS still has it, it comes back."""
    with current_lti().lms.change() as store:
        for column in store.lti.columns():
            if column.id == column_id:
                store.lti.forget_column(column)
    return redirect(_PAGE, 303)


@routes.post("/lms/people")
@only_once
def match_people() -> ResponseReturnValue:
    """Say which student each of some users is. All are matched, or none."""
    form = Form()
    typed = {
        name.removeprefix(_USER_FIELD): form.text(name)
        for name in form.values
        if name.startswith(_USER_FIELD) and form.text(name)
    }
    if form.text("subject"):
        typed[form.text("subject")] = form.text("student", is_required=True)
    decisions = _read_decisions(form, typed)
    if form.errors:
        settings_form = Form.unposted(platform_texts(current_lti().lms.state.platform))
        return _page(settings_form, form), form.status
    if not decisions:
        return redirect(_PAGE, 303)

    try:
        with current_lti().members.change(current_author()) as members:
            change_id = members.decide(decisions, current_author())
    except GraderError as error:
        abort(422, str(error))
    return after_change(_PAGE, change_id)


def _read_decisions(form: Form, typed: dict[str, str]) -> dict[str, Student | None]:
    """Return the student that each subject is said to be. None stands for a new one."""
    users = current_lti().lms.state.users
    roster = {one.person.id.casefold(): one for one in current_term().students.values()}
    decisions: dict[str, Student | None] = {}
    for subject, text in typed.items():
        student = roster.get(text.casefold())
        problem: Wording = ""
        if subject not in users:
            abort(404)
        if student and student in decisions.values():
            problem = phrase("{id} is given to two people.", id=text)
        elif text.casefold() not in WORDS_FOR_NEW and not _is_enrolled(student):
            problem = phrase("No student on the roster has the id {id}.", id=text)
        if problem:
            form.refuse(problem)
        decisions[subject] = student
    return decisions


def _is_enrolled(student: Student | None) -> bool:
    return bool(student and student.enrolment == "enrolled")


@routes.post("/lms/teachers")
@only_once
def set_teacher() -> ResponseReturnValue:
    """Let a member of the LMS's staff sign in as the teacher, or as an assistant again."""
    form = Form()
    user = current_lti().lms.state.users.get(form.text("subject"))
    if not user or not current_lti().lms.state.course:
        abort(404)
    is_teacher = form.text("role") == "teacher"
    summary = phrase("{name} now signs in as an assistant.", name=user.person.label)
    if is_teacher:
        summary = phrase("{name} now signs in as the teacher.", name=user.person.label)
    with current_lti().members.change(current_author()) as members:
        members.set_teacher(user.person, is_teacher=is_teacher)
        change_id = members.log(current_author(), summary)
    return after_change(_PAGE, change_id)
