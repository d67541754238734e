"""What the staff's routes share."""

from io import BytesIO

import werkzeug
from flask import Response, g, redirect, request, send_file
from werkzeug.exceptions import NotFound

from grader.gradebook.records import Student
from grader.i18n import phrase
from grader.server.roles import TEACHER
from grader.server.route_helpers import current_site, current_term, render_page
from grader.store.change_table import Author, Change

_LARGEST_SQLITE_INTEGER = 2**63 - 1
# The converter for a row's id in a route's address. SQLite refuses a larger number.
ROW_ID = f"int(max={_LARGEST_SQLITE_INTEGER})"


def current_author() -> Author:
    """Return who is signed in, as the log of changes names them."""
    if g.user == TEACHER:
        return Author(name=phrase("the teacher"), user=g.user)
    return Author(name=current_term().assistants[g.user].name, user=g.user)


def row_id_in_query(name: str) -> int | None:
    """Return the row's id that the query has under this name, if it has a usable one."""
    number = request.args.get(name, 0, type=int)
    return number if 0 < number <= _LARGEST_SQLITE_INTEGER else None


def may_undo(change: Change) -> bool:
    """Say whether the signed-in user may undo a change. An assistant may undo only their own."""
    if not change.kind or change.undone_by:
        return False
    return g.user in (TEACHER, change.author.user)


def render_staff_page(template: str, **context: object) -> str:
    """Render a page, with a notice of the change that has just led to it, if one has."""
    change_id = row_id_in_query("change")
    with current_site().term.connections.reader as store:
        change = store.changes.find(change_id) if change_id else None
    return render_page(template, last_change=change, may_undo=may_undo, **context)


def after_change(path: str, change_id: int) -> werkzeug.Response:
    """Go on to a page that tells of a change, and offers to undo it. A reload repeats nothing."""
    current_site().term.refresh()
    return redirect(f"{path}?change={change_id}", 303)


def student_or_404(student_id: int) -> Student:
    """Return the student who has this id in the store. They may be dropped or unlisted."""
    with current_site().term.connections.reader as store:
        student = store.students.find(student_id)
    if not student:
        raise NotFound
    return student


def download(content: bytes, name: str) -> Response:
    """Return a file for the browser to save."""
    return send_file(
        BytesIO(content),
        mimetype="application/octet-stream",
        as_attachment=True,
        download_name=name,
    )
