"""The files that the teacher uploads and downloads, which may be large and so are on the disk."""

import os
import re
import shutil
import tempfile
from functools import cache
from pathlib import Path

from flask import Blueprint, Response, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import RequestEntityTooLarge

from grader.files import MB
from grader.i18n import _, phrase
from grader.server.body_memory_limits import MAX_TEACHERS_BYTES
from grader.server.manage.changes import in_page_words
from grader.server.route_helpers import current_site, render_page
from grader.server.staff.forms import Form

MAX_UPLOAD_MB = MAX_TEACHERS_BYTES // MB
_WORK_FOLDER = ".work"
# What Windows does not allow in a file's name.
_UNSAFE_IN_A_NAME = r'[<>:"/\\|?*\x00-\x1f]'
# A name may have 255 bytes, and a Chinese character takes three.
_MAX_NAME_LENGTH = 60


def allow_large_uploads(routes: Blueprint) -> None:
    """Let a blueprint's routes take bodies up to the teacher's limit."""

    # This is called before the check of the CSRF token, which reads the body.
    @routes.url_value_preprocessor
    def raise_limit(_endpoint: object, _values: object) -> None:
        request.max_content_length = MAX_TEACHERS_BYTES

    @routes.errorhandler(RequestEntityTooLarge)
    def too_large(_error: Exception) -> ResponseReturnValue:
        message = _("That is too large. The limit for an upload is {size} MB.", size=MAX_UPLOAD_MB)
        return render_page("web/refused.html", message=message, session_name=None), 413


@cache
def work_folder(results: Path) -> Path:
    """Return the folder for a server's temporary files. What an earlier server left is deleted.

    It is in the results folder, which no student's code can read.
    """
    folder = results / _WORK_FOLDER
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


class UploadFolder:
    """A folder for the files of one request. It stays until `delete` is called."""

    def __init__(self) -> None:
        parent = work_folder(current_site().term.connections.folder)
        parent.mkdir(mode=0o700, exist_ok=True)
        self.path = Path(tempfile.mkdtemp(dir=parent))
        self._field_folders: list[Path] = []

    def save(self, form: Form, field: str, *, is_required: bool = False) -> Path | None:
        """Save the file of a form's field under its own name, which may say whose work it is."""
        file = request.files.get(field)
        if not file or not file.filename:
            if is_required:
                form.refuse(phrase("Choose a file."), field)
            return None
        stem, suffix = os.path.splitext(re.sub(_UNSAFE_IN_A_NAME, "_", file.filename))
        name = (stem[:_MAX_NAME_LENGTH] + suffix[:10]).strip(". ") or "upload"
        folder = self.path / field
        folder.mkdir()
        self._field_folders.append(folder)
        file.save(folder / name)
        _keep_file_time(folder / name, form.text(f"{field}-modified"))
        return folder / name

    def explain(self, error: Exception) -> str:
        """Return an error's message in the page's words, with each file under its own name."""
        message = in_page_words(error)
        for folder in [*self._field_folders, self.path, self.path.parent]:
            message = message.replace(f"{folder}{os.sep}", "")
        return message

    def delete(self) -> None:
        """Delete the files."""
        shutil.rmtree(self.path, ignore_errors=True)


def _keep_file_time(path: Path, milliseconds: str) -> None:
    """Give a file the time that it has on the teacher's computer, if the page has sent that."""
    if re.fullmatch(r"[0-9]{13}", milliseconds):
        seconds = int(milliseconds) / 1000
        os.utime(path, (seconds, seconds))


def send_saved_file(path: Path, *, then_delete: UploadFolder | None = None) -> Response:
    """Return a file for the browser to save. It is read as it is sent, since it may be large."""
    response = send_file(
        path, mimetype="application/octet-stream", as_attachment=True, conditional=False
    )
    response.headers["Cache-Control"] = "no-store"
    if then_delete:
        response.direct_passthrough = False  # Otherwise nothing is called when it closes.
        response.call_on_close(then_delete.delete)
    return response
