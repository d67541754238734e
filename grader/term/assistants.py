"""Add and remove the teacher's assistants. Call these within a transaction."""

from grader.errors import GraderError
from grader.gradebook.people import normalize_text
from grader.gradebook.records import Assistant
from grader.i18n import phrase
from grader.store.change_table import Author
from grader.store.tables import Store

# The kinds of change in the log. Each is undone with the assistant's id.
ADDED = "assistant added"
REMOVED = "assistant removed"
_MAX_NAME_LENGTH = 60


def add_assistant(store: Store, name: str, author: Author) -> tuple[Assistant, int]:
    """Add an assistant. Return them, and the id of the change."""
    if not name.isprintable() or len(name) > _MAX_NAME_LENGTH:
        raise GraderError(
            phrase("A name is one line of at most {count} characters.", count=_MAX_NAME_LENGTH)
        )
    _require_unused_name(store, name)
    assistant = store.assistants.add(name)
    summary = phrase("{name} is now an assistant.", name=name)
    return assistant, store.changes.add(author, summary, kind=ADDED, undo=assistant.id)


def remove_assistant(store: Store, assistant_id: int, author: Author) -> int:
    """Stop an assistant's code from working, and return the id of the change. Their marks stay."""
    assistant = _find(store, assistant_id)
    if assistant.is_removed:
        raise GraderError(phrase("{name} has been removed already.", name=assistant.name))
    store.assistants.set_removed(assistant.id, is_removed=True)
    summary = phrase("{name} is no longer an assistant. Their marks stay.", name=assistant.name)
    return store.changes.add(author, summary, kind=REMOVED, undo=assistant.id)


def restore_assistant(store: Store, assistant_id: int, author: Author) -> int:
    """Bring back an assistant with their old code, and return the id of the change."""
    assistant = _find(store, assistant_id)
    _require_unused_name(store, assistant.name)
    store.assistants.set_removed(assistant.id, is_removed=False)
    summary = phrase("{name} is now an assistant.", name=assistant.name)
    return store.changes.add(author, summary, kind=ADDED, undo=assistant.id)


def _find(store: Store, assistant_id: int) -> Assistant:
    for assistant in store.assistants.everyone():
        if assistant.id == assistant_id:
            return assistant
    raise GraderError(phrase("There is no such assistant."))


def _require_unused_name(store: Store, name: str) -> None:
    """Raise if the log would not tell this name from another author's."""
    names = [one.name for one in store.assistants.everyone() if not one.is_removed]
    if normalize_text(name) in map(normalize_text, names):
        raise GraderError(phrase("There is an assistant called {name} already.", name=name))
