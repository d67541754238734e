"""Undo a change to a served class's setup, after showing what that would do."""

from collections.abc import Mapping

from werkzeug import Response

from grader.errors import GraderError
from grader.i18n import phrase
from grader.server.manage.preview_routes import start_preview
from grader.server.manage.previews import Outcome, Proposal
from grader.server.route_helpers import current_site
from grader.store.change_table import Author, Change
from grader.store.tables import Store
from grader.term.differences import Difference
from grader.term.undo import undo_setup_change


def propose_undo(change: Change, author: Author, page: str) -> Response:
    """Undo a change, or ask first if that moves a grade or changes an assignment.

    An earlier setting may open an exam's tasks to everyone, and that moves no grade.
    """
    term = current_site().term
    with term.connections.reader as store:
        difference = store.changes.undo_record(change, Difference)
    changes_assignments = difference.before.assignments or difference.after.assignments

    def action(store: Store, _file_owners: Mapping[str, int]) -> Outcome:
        present = store.changes.find(change.id)
        if not present or present.undone_by:
            raise GraderError(phrase("That change has been undone already."))
        return Outcome(undo_setup_change(store, term.source, change, author))

    title = phrase("Undo a change")
    label = phrase("Undo")
    return start_preview(
        Proposal(title, page, label, action, may_skip_question=not changes_assignments)
    )
