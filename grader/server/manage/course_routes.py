"""The page on which the teacher publishes the edited course, from its folder or from a zip."""

from collections.abc import Mapping
from pathlib import Path

from flask import Blueprint, Response
from flask.typing import ResponseReturnValue
from jinja2 import Environment, TemplateError

from grader.course.snapshot import replacements_in
from grader.errors import GraderError, UserFacingError
from grader.i18n import Phrase, phrase
from grader.server.manage.changes import in_page_words
from grader.server.manage.preview_routes import propose, render_manage_page
from grader.server.manage.previews import Outcome, Proposal
from grader.server.manage.uploads import (
    MAX_UPLOAD_MB,
    UploadFolder,
    allow_large_uploads,
    send_saved_file,
)
from grader.server.route_helpers import current_site, current_term
from grader.server.staff.forms import Form
from grader.server.staff.pages import current_author
from grader.store.database import open_store
from grader.store.tables import Store
from grader.term.course_versions import (
    CourseFolders,
    files_of,
    published_version,
    remembered_folders,
)
from grader.term.course_zip import cannot_be_used, pack_course, unpack_course
from grader.term.update import stored_course_update

routes = Blueprint("manage_course", __name__)
allow_large_uploads(routes)

_PAGE = "/teacher/course"


@routes.get("/course")
def course_page() -> str:
    """Show the published course, and the ways to publish another version."""
    return _page(Form(), "")


def _page(form: Form, posted: str) -> str:
    """Render the page. `posted` says which of its forms the errors belong to."""
    with current_site().term.connections.reader as store:
        settings = store.settings()
    term = current_term()
    return render_manage_page(
        "course.html",
        _PAGE,
        form=form,
        posted=posted,
        folder=settings.course_folder,
        is_superseded=bool(settings.superseded_course),
        levels=term.course.level_names,
        served=term.levels,
        max_upload_mb=MAX_UPLOAD_MB,
    )


@routes.post("/course/folder")
def publish_folder() -> ResponseReturnValue:
    """Preview the course as its folder has it now."""
    form = Form()
    with current_site().term.connections.reader as store:
        folders = remembered_folders(store.settings())
    response = None
    try:
        if folders.course and not folders.course.exists():
            raise GraderError(phrase("{path} is not there. Upload a zip.", path=folders.course))
        response = _propose(form, phrase("Publish the course from its folder"), folders)
    except UserFacingError as error:
        form.refuse(in_page_words(error))
    return response or (_page(form, "folder"), form.status)


@routes.post("/course/zip")
def publish_zip() -> ResponseReturnValue:
    """Preview the course in an uploaded zip. The teacher's own data files stay as they are."""
    form = Form()
    uploads = UploadFolder()
    response = None
    try:
        archive = uploads.save(form, "file", is_required=True)
        if archive:
            root = uploads.path / "course"
            unpack_course(archive, root)
            data = replacements_in(root) or replacements_in(current_term().course.root)
            title = phrase("Publish the course in {file}", file=archive.name)
            response = _propose(form, title, CourseFolders(root, data))
    except UserFacingError as error:
        form.refuse(uploads.explain(error), "file")
    finally:
        uploads.delete()
    return response or (_page(form, "zip"), form.status)


def _propose(form: Form, title: Phrase, folders: CourseFolders) -> ResponseReturnValue | None:
    """Store the course as a version, and preview that. So a later edit is not published with it."""
    source = current_site().term.source
    author = current_author()
    try:
        files = files_of(folders)
        _require_sound_templates(files)
        with open_store(current_site().term.connections.folder, create=False) as store:
            version = store.courses.add(files)
    except OSError as error:
        raise cannot_be_used(error.filename, error.strerror) from error

    def action(store: Store, _file_owners: Mapping[str, int]) -> Outcome:
        with stored_course_update(store, source, author, version) as update:
            update.publisher.check_edited_levels(published_version(store))
            return Outcome(update.commit(), update.notices)

    return propose(Proposal(title, _PAGE, phrase("Publish"), action), form)


def _require_sound_templates(files: Mapping[str, Path]) -> None:
    """Raise if a template of the course's own is broken. It could take these pages down with it."""
    for name, path in files.items():
        if name.startswith("templates/") and path.suffix in (".html", ".css"):
            try:
                Environment(autoescape=True).parse(path.read_text("utf-8"))
            except (TemplateError, UnicodeError) as error:
                raise cannot_be_used(name, error) from error


@routes.get("/course.zip")
def published_zip() -> Response:
    """Send the course as it is published, for a teacher who cannot reach its folder."""
    folder = UploadFolder()
    pack_course(current_term().course.root, folder.path / "course.zip")
    return send_saved_file(folder.path / "course.zip", then_delete=folder)
