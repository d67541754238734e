"""The log of changes, and undoing one of them."""

import threading

from flask import Blueprint, abort
from flask.typing import ResponseReturnValue

from grader.errors import GraderError
from grader.server.manage.preview_routes import waiting_previews
from grader.server.manage.previewed_undo import propose_undo
from grader.server.roles import STAFF, open_to
from grader.server.route_helpers import current_site, current_term
from grader.server.staff.pages import (
    ROW_ID,
    after_change,
    current_author,
    may_undo,
    render_staff_page,
    row_id_in_query,
)
from grader.server.staff.undo import UNDO_BY_KIND
from grader.term.logged_change import SETUP_CHANGED

routes = Blueprint("changes", __name__)

_LOG_PAGE = "/teacher/changes"
_CHANGES_PER_PAGE = 50
# It is held from the check that a change is still in force until that is recorded as undone.
_undo_lock = threading.Lock()


@routes.get("/changes")
@open_to(*STAFF)
def change_log() -> str:
    """List the changes, newest first."""
    return _log_page(refusal=None)


@routes.post(f"/changes/<{ROW_ID}:change_id>/undo")
@open_to(*STAFF)
def undo(change_id: int) -> ResponseReturnValue:
    """Undo a change, unless a later one is in the way. A second request does nothing more."""
    site = current_site()
    with _undo_lock:
        with site.term.connections.reader as store:
            change = store.changes.find(change_id)
        if not change:
            abort(404)
        if change.undone_by:
            return after_change(_LOG_PAGE, change.undone_by)
        if not may_undo(change):
            abort(403)
        try:
            if change.kind == SETUP_CHANGED:
                return propose_undo(change, current_author(), _LOG_PAGE)
            opposite = UNDO_BY_KIND[change.kind](site, change, current_author())
        except GraderError as error:
            return _log_page(refusal=error), 409
        with site.term.connections.writer as store:
            store.changes.set_undone(change, by=opposite)
    return after_change(_LOG_PAGE, opposite)


def _log_page(refusal: GraderError | None) -> str:
    with current_site().term.connections.reader as store:
        changes = store.changes.newest(_CHANGES_PER_PAGE + 1, before=row_id_in_query("before"))
    return render_staff_page(
        "web/staff/changes.html",
        waiting_previews=waiting_previews(_LOG_PAGE),
        changes=changes[:_CHANGES_PER_PAGE],
        has_more=len(changes) > _CHANGES_PER_PAGE,
        refusal=refusal,
        show_time=current_term().assignments[-1].policy.show,
    )
