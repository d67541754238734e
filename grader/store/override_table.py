"""The teacher's overrides, each with who made it and when. A removed one stays on record."""

from typing import NamedTuple

from msgspec import json

from grader.gradebook import dates
from grader.gradebook.records import Override
from grader.store.connection import Connection

decode_override = json.Decoder(Override).decode


class StoredOverride(NamedTuple):
    """An override's row. `source` identifies the line that it was made from."""

    id: int
    student: int
    source: str
    override: Override


class OverrideTable:
    """The overrides of a class."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def in_force(self) -> list[StoredOverride]:
        """Return the overrides that have not been removed."""
        return self._where("removed_at IS NULL")

    def removed(self, student: int) -> list[StoredOverride]:
        """Return the overrides that a student once had."""
        return self._where("removed_at IS NOT NULL AND student = ?", student)

    def _where(self, condition: str, *parameters: int) -> list[StoredOverride]:
        query = f"SELECT id, student, source, record FROM override WHERE {condition}"
        return [
            StoredOverride(
                id=row_id, student=student, source=source, override=decode_override(record)
            )
            for row_id, student, source, record in self._connection.execute(query, parameters)
        ]

    def last_id(self) -> int:
        """Return a number that rises with each new override."""
        return self._connection.fetch_value("SELECT max(id) FROM override") or 0

    def add(self, student: int, override: Override, *, source: str, author: str) -> StoredOverride:
        """Put an override in force."""
        row_id = self._connection.insert(
            "INSERT INTO override (student, source, author, made_at, record) VALUES (?,?,?,?,?)",
            student,
            source,
            author,
            dates.now().isoformat(),
            json.encode(override),
        )
        return StoredOverride(id=row_id, student=student, source=source, override=override)

    def move_to_line(self, stored: StoredOverride, override: Override) -> None:
        """Store an override again, when only its line in adjustments.csv has changed."""
        query = "UPDATE override SET record = ? WHERE id = ?"
        self._connection.execute(query, [json.encode(override), stored.id])

    def remove(self, stored: StoredOverride) -> None:
        """End an override."""
        query = "UPDATE override SET removed_at = ? WHERE id = ?"
        self._connection.execute(query, [dates.now().isoformat(), stored.id])
