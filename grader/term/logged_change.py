"""Log a change to a class's setup, with what is needed to undo it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from grader.gradebook.records import Assignment
from grader.i18n import joined
from grader.store.change_table import Author
from grader.store.tables import Store
from grader.term.describe_difference import describe_difference
from grader.term.differences import difference, read_setup

# The kind of these changes in the log. Each is undone with its `Difference`.
SETUP_CHANGED = "setup changed"


@dataclass
class LoggedChange:
    """The id of a change in the log. It stays 0 if nothing was changed."""

    id: int = 0


@contextmanager
def logged_change(
    store: Store, author: Author, with_downloads: Sequence[Assignment] = ()
) -> Iterator[LoggedChange]:
    """Run the block in a transaction, and log what it has changed, if anything.

    `with_downloads` are the assignments whose downloaded work the block may change.
    """
    change = LoggedChange()
    with store.transaction():
        before = read_setup(store, [assignment.id for assignment in with_downloads])
        yield change
        # The ids are read again, because a new assignment has had none until now.
        after = read_setup(store, [assignment.id for assignment in with_downloads])
        changed = difference(before, after)
        parts = describe_difference(store, changed)
        if not parts:
            return
        summary = joined(sentence for sentence, _details in parts)
        details = [detail for _sentence, own in parts for detail in own]
        change.id = store.changes.add(author, summary, details, kind=SETUP_CHANGED, undo=changed)
        if author.user:
            settings = store.settings()
            settings.is_managed_on_page = True
            store.save_settings(settings)


def set_read_only(store: Store, *, read_only: bool) -> None:
    """Say whether students may only read their feedback. Call this within `logged_change`."""
    settings = store.settings()
    settings.read_only = read_only
    store.save_settings(settings)
