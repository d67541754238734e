"""The log of the changes that staff make to a term, each with what is needed to undo it."""

import getpass
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple, TypeVar

from msgspec import Struct, json

from grader.gradebook import dates
from grader.i18n import Wording, phrase
from grader.store.connection import Connection

_Undo = TypeVar("_Undo")
_COLUMNS = "id, made_at, kind, record, undone_by"


class Author(Struct, frozen=True):
    """Who made a change. `user` is their key on the server, and is empty for a command."""

    name: Wording
    user: str = ""


def command_author() -> Author:
    """Return the account that runs the grader, which is all that is known outside the server."""
    try:
        return Author(phrase("{account}, on the server's machine", account=getpass.getuser()))
    except (OSError, KeyError):  # The account has no name.
        return Author(phrase("someone on the server's machine"))


class _Record(Struct):
    author: Author
    summary: Wording
    details: list[Wording]


class Change(NamedTuple):
    """One entry of the log. `kind` says how to undo it, and is empty if it cannot be undone."""

    id: int
    made_at: datetime
    kind: str
    author: Author
    summary: Wording
    details: list[Wording]
    # The id of the change that undid it, or 0.
    undone_by: int


def _change_from_row(
    row_id: int, made_at: str, kind: str, encoded: bytes, undone_by: int
) -> Change:
    record = json.decode(encoded, type=_Record)
    return Change(
        id=row_id,
        made_at=datetime.fromisoformat(made_at),
        kind=kind,
        author=record.author,
        summary=record.summary,
        details=record.details,
        undone_by=undone_by,
    )


class ChangeTable:
    """The log of a class. An entry is never deleted: to undo a change is to make another."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(
        self,
        author: Author,
        summary: Wording,
        details: Sequence[Wording] = (),
        *,
        kind: str = "",
        undo: object = None,
    ) -> int:
        """Log a change, within the transaction that makes it, and return its id.

        `undo` is what the function that undoes this `kind` needs. It is stored as JSON.
        """
        return self._connection.insert(
            "INSERT INTO change (made_at, kind, record, undo) VALUES (?,?,?,?)",
            dates.now().isoformat(),
            kind,
            json.encode(_Record(author=author, summary=summary, details=list(details))),
            json.encode(undo),
        )

    def find(self, change: int) -> Change | None:
        """Return the change that has this id."""
        query = f"SELECT {_COLUMNS} FROM change WHERE id = ?"
        row = self._connection.execute(query, [change]).fetchone()
        return _change_from_row(*row) if row else None

    def newest(self, count: int, *, before: int | None = None) -> list[Change]:
        """Return some changes, newest first. With `before`, they are older than that one."""
        query = (
            f"SELECT {_COLUMNS} FROM change WHERE ?1 IS NULL OR id < ?1 ORDER BY id DESC LIMIT ?2"
        )
        return [_change_from_row(*row) for row in self._connection.execute(query, [before, count])]

    def undo_record(self, change: Change, record_type: type[_Undo]) -> _Undo:
        """Return what was stored as a change's `undo`."""
        encoded = self._connection.fetch_value("SELECT undo FROM change WHERE id = ?", change.id)
        return json.decode(encoded, type=record_type)

    def set_undone(self, change: Change, *, by: int) -> None:
        """Record which later change has undone this one."""
        self._connection.execute("UPDATE change SET undone_by = ? WHERE id = ?", [by, change.id])
