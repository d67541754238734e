"""Hand out sign-in codes, and replace one that is lost."""

import time
from typing import NamedTuple

from flask import Blueprint, Response, abort, current_app
from flask.typing import ResponseReturnValue
from msgspec import Struct

from grader.errors import GraderError
from grader.gradebook.spreadsheets import as_csv
from grader.i18n import phrase
from grader.server.route_helpers import current_codes, current_site, current_term
from grader.server.sign_in_codes import LIST_FILE, LIST_HEADER
from grader.server.site import Site
from grader.server.staff.forms import only_once
from grader.server.staff.pages import (
    ROW_ID,
    after_change,
    current_author,
    download,
    render_staff_page,
    row_id_in_query,
    student_or_404,
)
from grader.server.staff.undo import undoes
from grader.store.change_table import Author, Change

routes = Blueprint("codes", __name__)

_KIND = "sign-in code"
# A new code stays in memory for this long, so that its page can be reloaded.
_SHOWN_FOR_SECONDS = 600


class _Replacement(Struct):
    """Whose code was replaced, and the hashes of the old code and the new."""

    user: str
    name: str
    old_hash: str
    new_hash: str


class _NewCode(NamedTuple):
    name: str
    code: str
    issued_at: float


@routes.get("/slips")
def slips() -> str:
    """Show the students' codes, to print and cut up."""
    rows = current_codes().listed()
    return render_staff_page(
        "web/staff/slips.html",
        rows=rows,
        address=current_site().address,
        missing=len(current_term().students) - len(rows),
    )


@routes.get(f"/{LIST_FILE}")
def download_codes() -> Response:
    """Return the students' codes as a table."""
    return download(as_csv([LIST_HEADER, *current_codes().listed()]), LIST_FILE)


@routes.post(f"/students/<{ROW_ID}:student_id>/code")
@only_once
def new_student_code(student_id: int) -> ResponseReturnValue:
    """Give a student a new code in place of the old one."""
    student = student_or_404(student_id)
    if student.key not in current_term().students:
        abort(404)
    old_hash = current_codes().hash_of(student.key)
    sign_in_code = current_codes().issue({student.key: student.person})[student.key]
    return _after_replacing(student.key, student.person.label, old_hash, sign_in_code)


@routes.post(f"/assistants/<{ROW_ID}:assistant_id>/code")
@only_once
def new_assistant_code(assistant_id: int) -> ResponseReturnValue:
    """Give an assistant a new code in place of the old one."""
    assistants = current_term().assistants.values()
    assistant = next((one for one in assistants if one.id == assistant_id), None)
    if not assistant:
        abort(404)
    old_hash = current_codes().hash_of(assistant.key)
    sign_in_code = current_codes().issue_unlisted(assistant.key, f"assistant {assistant.name}")
    return _after_replacing(assistant.key, assistant.name, old_hash, sign_in_code)


def _after_replacing(user: str, name: str, old_hash: str, sign_in_code: str) -> ResponseReturnValue:
    replacement = _Replacement(user, name, old_hash, new_hash=current_codes().hash_of(user))
    summary = phrase("{name} has a new sign-in code. The old one no longer works.", name=name)
    with current_site().term.connections.writer as store:
        change_id = store.changes.add(current_author(), summary, kind=_KIND, undo=replacement)
    return show_new_code(name, sign_in_code, change_id)


def show_new_code(name: str, sign_in_code: str, change_id: int) -> ResponseReturnValue:
    """Go on to the page that shows the code which a change has issued."""
    _new_codes()[change_id] = _NewCode(name, sign_in_code, time.monotonic())
    return after_change("/teacher/new-code", change_id)


@routes.get("/new-code")
def new_code_page() -> str:
    """Show a code that was issued a moment ago, if it is still in force."""
    new = _new_codes().get(row_id_in_query("change") or 0)
    if new and not current_codes().owner(new.code):
        new = None
    return render_staff_page("web/staff/new-code.html", new=new)


def _new_codes() -> dict[int, _NewCode]:
    """Return the codes that may still be shown, by the change that issued each."""
    new_codes: dict[int, _NewCode] = current_app.extensions.setdefault("new codes", {})
    for change_id, new in list(new_codes.items()):
        if time.monotonic() - new.issued_at > _SHOWN_FOR_SECONDS:
            new_codes.pop(change_id, None)
    return new_codes


@undoes(_KIND)
def _bring_back_old_code(site: Site, change: Change, author: Author) -> int:
    codes = current_codes()
    with site.term.connections.reader as store:
        old = store.changes.undo_record(change, _Replacement)
    if codes.hash_of(old.user) != old.new_hash or not old.old_hash:
        raise GraderError(phrase("{name} was given another code later.", name=old.name))
    codes.set_hash(old.user, old.old_hash, site.term.name_in_log(old.user))
    opposite = _Replacement(old.user, old.name, old_hash=old.new_hash, new_hash=old.old_hash)
    summary = phrase("{name} has their earlier sign-in code again.", name=old.name)
    with site.term.connections.writer as store:
        return store.changes.add(author, summary, kind=_KIND, undo=opposite)
