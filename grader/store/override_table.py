"""The teacher's overrides, each with who made it and when. A removed one stays on record."""

from datetime import datetime
from typing import NamedTuple

from msgspec import json

from grader.gradebook import dates
from grader.gradebook.records import Override
from grader.store.connection import Connection

_decode_override = json.Decoder(Override).decode
# The source of an override that was given on the server's page, and so has no line.
PAGE_SOURCE = "page"


class StoredOverride(NamedTuple):
    """An override's row. `source` identifies the line that it was made from."""

    id: int
    student: int
    source: str
    override: Override
    author: str
    made_at: datetime


class OverrideTable:
    """The overrides of a class."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def in_force(self) -> list[StoredOverride]:
        """Return the overrides that have not been removed."""
        return self._where("removed_at IS NULL")

    def of_student(self, student: int) -> list[StoredOverride]:
        """Return a student's overrides that have not been removed."""
        return self._where("removed_at IS NULL AND student = ?", student)

    def lines_in_force(self) -> list[StoredOverride]:
        """Return the overrides that stand for the present lines of adjustments.csv."""
        return self._where("removed_at IS NULL AND source != ?", PAGE_SOURCE)

    def removed_lines(self, student: int) -> list[StoredOverride]:
        """Return the overrides that adjustments.csv once had for a student."""
        condition = "removed_at IS NOT NULL AND student = ? AND source != ?"
        return self._where(condition, student, PAGE_SOURCE)

    def find(self, row_id: int) -> StoredOverride | None:
        """Return the override that has this id, even if it has been removed."""
        return next(iter(self._where("id = ?", row_id)), None)

    def _where(self, condition: str, *parameters: int | str) -> list[StoredOverride]:
        query = (
            f"SELECT id, student, source, record, author, made_at FROM override WHERE {condition}"
        )
        rows = self._connection.execute(query, parameters)
        return [
            StoredOverride(
                id=row_id,
                student=student,
                source=source,
                override=_decode_override(record),
                author=author,
                made_at=datetime.fromisoformat(made_at),
            )
            for row_id, student, source, record, author, made_at in rows
        ]

    def last_id(self) -> int:
        """Return a number that rises with each new override."""
        return self._connection.fetch_value("SELECT max(id) FROM override") or 0

    def add(self, student: int, override: Override, *, source: str, author: str) -> StoredOverride:
        """Put an override in force."""
        made_at = dates.now()
        row_id = self._connection.insert(
            "INSERT INTO override (student, source, author, made_at, record) VALUES (?,?,?,?,?)",
            student,
            source,
            author,
            made_at.isoformat(),
            json.encode(override),
        )
        return StoredOverride(row_id, student, source, override, author, made_at)

    def move_to_line(self, stored: StoredOverride, override: Override) -> None:
        """Store an override again, when only its line in adjustments.csv has changed."""
        query = "UPDATE override SET record = ? WHERE id = ?"
        self._connection.execute(query, [json.encode(override), stored.id])

    def remove(self, stored: StoredOverride) -> None:
        """End an override."""
        query = "UPDATE override SET removed_at = ? WHERE id = ?"
        self._connection.execute(query, [dates.now().isoformat(), stored.id])

    def restore(self, stored: StoredOverride) -> None:
        """Put a removed override back in force, in its old place among the others."""
        self._connection.execute("UPDATE override SET removed_at = NULL WHERE id = ?", [stored.id])
