"""The pages on which the teacher uploads a roster, and adds, corrects and drops students."""

from collections.abc import Callable, Mapping

from flask import Blueprint, abort
from flask.typing import ResponseReturnValue

from grader.digests import digest
from grader.errors import GraderError, UserFacingError
from grader.files import natural_sort_key
from grader.gradebook.people import Person
from grader.gradebook.records import Student
from grader.gradebook.roster_changes import RosterRow
from grader.i18n import phrase
from grader.server.manage.changes import make_quick_change
from grader.server.manage.preview_routes import propose, render_manage_page
from grader.server.manage.previews import Outcome, Proposal
from grader.server.manage.uploads import UploadFolder, allow_large_uploads
from grader.server.route_helpers import current_site
from grader.server.staff.forms import Form, only_once
from grader.server.staff.pages import ROW_ID, after_change, current_author
from grader.store.tables import Store
from grader.term import students
from grader.term.update import stored_course_update

routes = Blueprint("manage_roster", __name__)
allow_large_uploads(routes)

_PAGE = "/teacher/roster"
_ONE = f"/roster/<{ROW_ID}:student_id>"
_MAX_FIELD_LENGTH = 200


@routes.route("/roster", methods=["GET", "POST"])
@only_once
def roster_page() -> ResponseReturnValue:
    """List the students, or add one."""
    form = Form()
    if form.is_posted:
        person = _read_person(form)
        response = _change(form, lambda store: students.add_student(store, person), "id")
        if response:
            return response
    return _page(form, "add"), form.status


def _page(form: Form, posted: str) -> str:
    """Render the roster. `posted` says which of its forms the errors belong to."""
    with current_site().term.connections.reader as store:
        everyone = store.students.everyone()
    everyone.sort(key=lambda student: natural_sort_key(student.person.label))
    return render_manage_page(
        "roster.html",
        _PAGE,
        form=form,
        posted=posted,
        enrolled=[student for student in everyone if student.enrolment == "enrolled"],
        dropped=[student for student in everyone if student.enrolment == "dropped"],
    )


def _read_person(form: Form) -> Person:
    texts = {
        name: " ".join(form.text(name, is_required=name == "id").split())
        for name in ("id", "name", "group")
    }
    for name, text in texts.items():
        if len(text) > _MAX_FIELD_LENGTH or not text.isprintable():
            reason = phrase("Write up to {count} ordinary characters.", count=_MAX_FIELD_LENGTH)
            form.refuse(reason, name)
    return Person(id=texts["id"], name=texts["name"], group=texts["group"])


def _change(form: Form, change: Callable[[Store], None], field: str) -> ResponseReturnValue | None:
    """Make a change unless the form has errors. If it is refused, that is the field's error."""
    if form.errors:
        return None
    try:
        return after_change(_PAGE, make_quick_change(change))
    except GraderError as error:
        form.refuse(error.reason, field)
        return None


def _listed_or_404(store: Store, student_id: int) -> Student:
    student = store.students.find(student_id)
    if not student or student.enrolment == "unlisted":
        abort(404)
    return student


@routes.route(_ONE, methods=["GET", "POST"])
@only_once
def student_page(student_id: int) -> ResponseReturnValue:
    """Show the form that corrects a student's id, name and group, or do so."""
    with current_site().term.connections.reader as store:
        student = _listed_or_404(store, student_id)
    person = student.person
    form = Form({"id": person.id, "name": person.name, "group": person.group})
    if form.is_posted:
        if form.text("stamp") != _stamp_of(student):
            form.refuse(
                phrase(
                    "This student was changed to “{name}” after you opened the form, so nothing "
                    "was saved. To replace that change with yours, save again.",
                    name=person.label,
                )
            )
        corrected = _read_person(form)

        def correct(store: Store) -> None:
            students.correct_student(store, _listed_or_404(store, student_id), corrected)

        response = _change(form, correct, "id")
        if response:
            return response
    page = render_manage_page(
        "student.html", "", form=form, student=student, stamp=_stamp_of(student)
    )
    return page, form.status


def _stamp_of(student: Student) -> str:
    person = student.person
    return digest(person.id, person.name, person.group)[:16]


@routes.post(f"{_ONE}/<any(drop, back):direction>")
def drop_or_bring_back(student_id: int, direction: str) -> ResponseReturnValue:
    """Drop a student, or bring a dropped one back."""
    move = students.drop_student if direction == "drop" else students.bring_back
    form = Form()
    response = _change(form, lambda store: move(store, _listed_or_404(store, student_id)), "")
    return response or (_page(form, "list"), form.status)


@routes.post("/roster/upload")
def upload_roster() -> ResponseReturnValue:
    """Read a roster, and preview who it adds, renames and drops."""
    form = Form()
    uploads = UploadFolder()
    try:
        path = uploads.save(form, "file", is_required=True)
        rows = students.read_roster_with_ids(path) if path else []
    except UserFacingError as error:
        form.refuse(uploads.explain(error), "file")
    finally:
        uploads.delete()
    response = None if form.errors else propose(_proposal(rows), form)
    return response or (_page(form, "upload"), form.status)


def _proposal(rows: list[RosterRow]) -> Proposal:
    source = current_site().term.source
    author = current_author()

    def action(store: Store, _file_owners: Mapping[str, int]) -> Outcome:
        before = {one.id for one in store.students.everyone() if one.enrolment == "enrolled"}
        with stored_course_update(store, source, author) as update:
            change_id = update.commit(roster=rows)
        after = {one.id for one in store.students.everyone() if one.enrolment == "enrolled"}
        if before <= after:
            return Outcome(change_id)
        warning = phrase(
            "Students who are not on this roster, and would be dropped: {count}.",
            count=len(before - after),
        )
        return Outcome(change_id, [warning])

    title = phrase("Use a roster of {count} students", count=len(rows))
    return Proposal(title, _PAGE, phrase("Use this roster"), action)
