"""Upload an LMS's download into an assignment, and match unclear work to its students."""

from collections.abc import Mapping
from pathlib import Path

from flask import Blueprint
from flask.typing import ResponseReturnValue

from grader.batch.update import BatchInput, apply_batch, read_input
from grader.errors import GraderError, UserFacingError
from grader.gradebook.attempt_policy import has_opened
from grader.gradebook.records import Assignment
from grader.i18n import Wording, phrase
from grader.lms.moodle_worksheet import add_worksheet_times
from grader.server.manage.changes import make_quick_change
from grader.server.manage.files_page import FILES_PAGE, render_files_page
from grader.server.manage.preview_routes import propose
from grader.server.manage.previews import Outcome, Proposal
from grader.server.manage.student_fields import read_students
from grader.server.manage.uploads import UploadFolder, allow_large_uploads
from grader.server.route_helpers import current_site, current_term
from grader.server.staff.forms import Form, only_once
from grader.server.staff.pages import ROW_ID, after_change, current_author
from grader.store.tables import Store
from grader.term.options import ClassOptions
from grader.term.students import identify_unlisted
from grader.term.update import stored_course_update

routes = Blueprint("manage_uploads", __name__)
allow_large_uploads(routes)


@routes.get("/files")
def files_page() -> str:
    """Show the forms to upload and to export, and the work whose owner is unclear."""
    return render_files_page(Form(), "")


@routes.post("/files/upload")
def upload_download() -> ResponseReturnValue:
    """Read a download, and preview the grades that it gives."""
    form = Form()
    chosen = form.text("into")
    assignments = current_term().assignments_with_levels
    assignment = next((one for one in assignments if str(one.id) == chosen), None)
    if not assignment:
        form.refuse(phrase("Choose one from the list."), "into")

    uploads = UploadFolder()
    given = _read_download(form, uploads)
    if assignment and given and not form.errors:
        response = propose(_proposal(assignment, given, uploads), form)
        if response:
            return response
    uploads.delete()
    return render_files_page(form, "upload"), form.status


def _read_download(form: Form, uploads: UploadFolder) -> BatchInput | None:
    path = uploads.save(form, "download", is_required=True)
    worksheet = uploads.save(form, "times")
    if not path:
        return None
    field = "download"
    try:
        download = read_input(current_term().course, path, uploads.path, None, None).download
        field = "times"
        if download and worksheet:
            download = add_worksheet_times(download, worksheet, is_required=True)
    except UserFacingError as error:
        form.refuse(uploads.explain(error), field)
        return None
    # The store knows a download by its path. So one that comes again must have the same path.
    origin = Path(uploads.path.parent, path.name)
    return BatchInput(roster=None, path=origin, download=download)


def _proposal(assignment: Assignment, given: BatchInput, uploads: UploadFolder) -> Proposal:
    source = current_site().term.source
    author = current_author()
    options = ClassOptions(assignment.name, [], None, {}, [])

    def action(store: Store, file_owners: Mapping[str, int]) -> Outcome:
        with stored_course_update(store, source, author) as update:
            imported = apply_batch(
                update, options, given, file_owners=file_owners, writes_outputs=False
            )
        warnings = [*_doubts(store, assignment, given), *imported.warnings]
        return Outcome(update.change_id, warnings, imported.unowned_files)

    assert given.path
    title = phrase("Put {file} into {name}", file=given.path.name, name=assignment.name)
    return Proposal(title, FILES_PAGE, phrase("Put it in"), action, uploads)


def _doubts(store: Store, assignment: Assignment, given: BatchInput) -> list[Wording]:
    """Return the signs that this is the wrong download, or that something is missing from it."""
    assert given.download
    doubts: list[Wording] = []
    if not has_opened(assignment):
        doubts.append(phrase("{name} has not opened yet.", name=assignment.name))
    has_times = any(upload.time or upload.unreadable_time for upload in given.download.uploads)
    if given.download.layout == "Moodle" and assignment.policy.due and not has_times:
        doubts.append(
            phrase(
                "Moodle's download has no times. To tell which work is late, upload it together "
                "with the grading worksheet."
            )
        )
    unlisted = {one for one, own, _file in store.students.unlisted_work() if own == assignment.id}
    if unlisted:
        doubts.append(
            phrase(
                "People in {name} who are not on the roster, or whose name is unclear: {count}. "
                "After the upload, you can say which students they are.",
                name=assignment.name,
                count=len(unlisted),
            )
        )
    return doubts


@routes.post(f"/files/owner/<{ROW_ID}:student_id>")
@only_once
def give_work(student_id: int) -> ResponseReturnValue:
    """Give an unlisted submitter's work to the students who did it."""
    form = Form()
    owners = read_students(form, f"owner-{student_id}", is_required=True)
    if not owners:
        form.refuse(phrase("Fill this in."), f"owner-{student_id}")

    def give(store: Store) -> None:
        unlisted = store.students.find(student_id)
        if not unlisted or unlisted.enrolment != "unlisted":
            raise GraderError(phrase("That work has been given to a student already."))
        identify_unlisted(store, unlisted, owners)

    if not form.errors:
        try:
            return after_change(FILES_PAGE, make_quick_change(give))
        except GraderError as error:
            form.refuse(error.reason)
    return render_files_page(form, "owner"), form.status
