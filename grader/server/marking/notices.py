"""Render a marking page, with a notice of the change that led to it.

The notice on the other staff pages is not used, because it and its Undo would show students' names.
"""

from flask import request

from grader.i18n import Wording
from grader.server.marking.hidden_names import hides_names
from grader.server.route_helpers import current_site, render_page
from grader.server.staff.pages import may_undo, row_id_in_query
from grader.term.marking_log import MARKING


def render_marking_page(
    template: str, *, change_id: int | None = None, refusal: Wording = "", **context: object
) -> str:
    """Render a page. Without `change_id`, the change is the one that the address names."""
    change_id = change_id or row_id_in_query("change")
    with current_site().term.connections.reader as store:
        change = store.changes.find(change_id) if change_id else None
    if change and change.kind != MARKING:
        change = None
    return render_page(
        template,
        notice=change,
        # Undoing a mark leads back to its answer.
        came_from=request.args.get("after", ""),
        refusal=refusal,
        may_undo=may_undo,
        hides_names=hides_names(),
        **context,
    )
