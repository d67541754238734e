"""Make a change to a served class's setup."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from grader.errors import GraderError
from grader.i18n import Wording, _, phrase
from grader.server.route_helpers import current_site
from grader.server.site import Site
from grader.server.staff.pages import current_author
from grader.store.database import open_store
from grader.store.locks import exclusive_lock
from grader.store.tables import Store
from grader.term.logged_change import logged_change

# Changes from the pages wait for each other. A change is refused only if a command has the lock.
_one_at_a_time = threading.Lock()


@contextmanager
def store_to_update(site: Site) -> Iterator[Store]:
    """Yield the store for a `TermUpdate`, with the lock that the commands take.

    It is a connection of its own, so that no student waits while a level is checked.
    """
    folder = site.term.connections.folder
    with _one_at_a_time, ExitStack() as stack:
        try:
            stack.enter_context(exclusive_lock(folder, "batch"))
        except GraderError as error:
            raise GraderError(
                phrase(
                    "A command, such as `grader batch`, is changing this class. Nothing was "
                    "changed here. Try again when it has ended."
                )
            ) from error
        yield stack.enter_context(open_store(folder, create=False))


def make_quick_change(change: Callable[[Store], None]) -> int:
    """Make and log a change that takes no time, and return its id. It need not wait for a batch."""
    site = current_site()
    with site.term.connections.writer as store:
        with logged_change(store, current_author()) as logged:
            change(store)
        site.read_only = store.settings().read_only
    return logged.id


def in_page_words(message: Wording | Exception) -> str:
    """Return a message that the commands show too, with a field's label for each option."""
    labels = {
        "assignment": _("Assignment"),
        "column": _("Column in the LMS"),
        "course": _("Course"),
        "level": _("Level"),
        "points": _("Full marks in the LMS"),
        "roster": _("Roster"),
        "worksheet": _("Moodle's grading worksheet"),
    }
    option = rf"(?<![A-Za-z0-9-])--({'|'.join(labels)})(?![A-Za-z0-9-])"
    return re.sub(option, lambda found: f"“{labels[found[1]]}”", str(message))
