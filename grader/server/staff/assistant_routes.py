"""The page on which the teacher adds and removes assistants."""

from flask import Blueprint, abort
from flask.typing import ResponseReturnValue

from grader.errors import GraderError
from grader.server.route_helpers import current_codes, current_site, current_term
from grader.server.site import Site
from grader.server.staff.code_routes import show_new_code
from grader.server.staff.forms import Form, only_once
from grader.server.staff.pages import ROW_ID, after_change, current_author, render_staff_page
from grader.server.staff.undo import undoes
from grader.store.change_table import Author, Change
from grader.term import assistants

routes = Blueprint("assistants", __name__)


@routes.route("/assistants", methods=["GET", "POST"])
@only_once
def assistants_page() -> ResponseReturnValue:
    """List the assistants, or add one and show their code."""
    form = Form()
    name = form.text("name", is_required=form.is_posted)
    if name:
        try:
            return _add(name)
        except GraderError as error:
            form.refuse(error.reason, "name")
    everyone = current_term().assistants.values()
    return render_staff_page("web/staff/assistants.html", form=form, everyone=everyone), form.status


def _add(name: str) -> ResponseReturnValue:
    with current_site().term.connections.writer as store, store.transaction():
        assistant, change_id = assistants.add_assistant(store, name, current_author())
    sign_in_code = current_codes().issue_unlisted(assistant.key, f"assistant {name}")
    return show_new_code(name, sign_in_code, change_id)


@routes.post(f"/assistants/<{ROW_ID}:assistant_id>/remove")
@only_once
def remove(assistant_id: int) -> ResponseReturnValue:
    """Remove an assistant."""
    with current_site().term.connections.writer as store, store.transaction():
        try:
            change_id = assistants.remove_assistant(store, assistant_id, current_author())
        except GraderError as error:
            abort(422, str(error))
    return after_change("/teacher/assistants", change_id)


@undoes(assistants.ADDED)
def _undo_adding(site: Site, change: Change, author: Author) -> int:
    with site.term.connections.writer as store, store.transaction():
        return assistants.remove_assistant(store, store.changes.undo_record(change, int), author)


@undoes(assistants.REMOVED)
def _undo_removing(site: Site, change: Change, author: Author) -> int:
    with site.term.connections.writer as store, store.transaction():
        return assistants.restore_assistant(store, store.changes.undo_record(change, int), author)
