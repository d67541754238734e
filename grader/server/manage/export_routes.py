"""Make the files that the teacher downloads: an export for the LMS, the feedback, a backup."""

from pathlib import Path
from typing import NamedTuple

from flask import Blueprint, Response, redirect
from flask.typing import ResponseReturnValue

from grader.errors import UserFacingError
from grader.gradebook import dates
from grader.gradebook.records import levels_of
from grader.i18n import Phrase, Wording, _, phrase
from grader.lms.grade_export import ExportRequest
from grader.server.manage.changes import in_page_words
from grader.server.manage.files_page import render_files_page
from grader.server.manage.recent import Recent
from grader.server.manage.uploads import UploadFolder, allow_large_uploads, send_saved_file
from grader.server.route_helpers import current_site, current_term
from grader.server.staff.forms import Form
from grader.server.staff.pages import render_staff_page
from grader.store.backup import write_backup
from grader.store.output_files import OutputFiles
from grader.term import exports
from grader.term.typed_values import export_points

routes = Blueprint("manage_exports", __name__)
allow_large_uploads(routes)

_LMS_NAMES = ("canvas", "moodle", "blackboard")


class _Export(NamedTuple):
    """A file that waits to be downloaded, with what the teacher should read first."""

    folder: UploadFolder
    path: Path
    summary: Phrase
    warnings: list[Wording]
    # The version of the class's grades just before the file was written.
    grades_version: object


_exports = Recent[_Export](lambda export: export.folder.delete())


@routes.post("/files/export")
def export_grades() -> ResponseReturnValue:
    """Write the grades for an LMS, and lead on to the file's page."""
    form = Form()
    folder = UploadFolder()
    selection = _read_selection(form, "assignment")
    selection.levels.extend(_read_levels(form))
    request = ExportRequest(
        lms=form.text("lms"),
        column=form.text("column") or None,
        points=form.read("points", export_points),
        worksheet=folder.save(form, "worksheet", is_required=form.text("lms") == "moodle"),
        names_assignment=bool(selection.assignment),
        names_levels=bool(selection.levels),
    )
    if request.lms not in _LMS_NAMES:
        form.refuse(phrase("Choose one from the list."), "lms")
    if form.errors:
        return _refused(form, "export", folder)

    path = folder.path / f"{request.lms}.csv"
    version = current_site().class_view.version()
    try:
        levels, warnings = exports.write_grades(selection, request, path)
    except UserFacingError as error:
        form.refuse(folder.explain(error))
        return _refused(form, "export", folder)
    if request.lms == "moodle":
        warnings.append(exports.advice_on_moodle_upload())
    summary = phrase("It has the grades of {levels}.", levels=" + ".join(levels) or "–")
    return _offer(_Export(folder, path, summary, warnings, version))


@routes.post("/files/feedback")
def export_feedback() -> ResponseReturnValue:
    """Write the zip of the students' pages, and lead on to the file's page."""
    form = Form()
    folder = UploadFolder()
    selection = _read_selection(form, "pages_of", is_required=True)
    if form.errors:
        return _refused(form, "feedback", folder)

    path = folder.path / "feedback.zip"
    version = current_site().class_view.version()
    try:
        count, warnings = exports.write_feedback(selection, path)
    except UserFacingError as error:
        form.refuse(folder.explain(error))
        return _refused(form, "feedback", folder)
    summary = phrase("Pages in it: {count}.", count=count)
    return _offer(_Export(folder, path, summary, warnings, version))


def _read_selection(form: Form, field: str, *, is_required: bool = False) -> exports.Selection:
    names = {str(one.id): one.name for one in current_term().assignments_with_levels}
    chosen = form.text(field)
    if (chosen or is_required or not names) and chosen not in names:
        form.refuse(phrase("Choose one from the list."), field)
    return exports.Selection(current_site().term.connections.folder, names.get(chosen), [])


def _read_levels(form: Form) -> list[str]:
    levels = form.values.getlist("level")
    if not set(levels) <= set(levels_of(current_term().assignments_with_levels)):
        form.refuse(phrase("Choose one from the list."), "level")
    return levels


def _refused(form: Form, posted: str, folder: UploadFolder) -> ResponseReturnValue:
    folder.delete()
    return render_files_page(form, posted), form.status


def _offer(export: _Export) -> ResponseReturnValue:
    with current_site().term.connections.writer as store:
        outputs = OutputFiles(store)
        outputs.forget(outputs.name_of(export.path))
    return redirect(f"/teacher/files/exports/{_exports.add(export)}", 303)


@routes.get("/files/exports/<key>")
def export_page(key: str) -> str:
    """Show an export's warnings, and the link to its file."""
    export = _exports.require(key)
    warnings = [in_page_words(warning) for warning in export.warnings]
    if export.grades_version != current_site().class_view.version():
        is_old = _("Grades may have changed since this file was made. Export again for the newest.")
        warnings.insert(0, is_old)
    return render_staff_page("web/manage/export.html", export=export, warnings=warnings, key=key)


@routes.get("/files/exports/<key>/file")
def export_file(key: str) -> Response:
    """Send an export's file."""
    return send_saved_file(_exports.require(key).path)


@routes.post("/files/backup")
def backup() -> ResponseReturnValue:
    """Send a backup of the class, as it is now."""
    folder = UploadFolder()
    path = folder.path / f"backup-{dates.now():%Y-%m-%d-%H%M}.zip"
    try:
        write_backup(current_site().term.connections.folder, path)
    except BaseException:
        folder.delete()
        raise
    return send_saved_file(path, then_delete=folder)
