"""The functions that undo changes, by the `kind` that each change is logged with.

A change to the class's setup is not among them, because undoing one has a preview.
"""

from collections.abc import Callable

from grader.server.site import Site
from grader.store.change_table import Author, Change

# It makes the opposite change, logs that under the given author, and returns the new entry's id.
# If a later change is in the way, it raises a `GraderError` that says so, and changes nothing.
Undo = Callable[[Site, Change, Author], int]
UNDO_BY_KIND: dict[str, Undo] = {}


def undoes(kind: str) -> Callable[[Undo], Undo]:
    """Register a function as the one that undoes this kind of change. A kind's name is stored."""

    def register(undo: Undo) -> Undo:
        UNDO_BY_KIND[kind] = undo
        return undo

    return register
