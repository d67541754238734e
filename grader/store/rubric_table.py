"""The rubrics, and the marks from the marking page that are made with them."""

from typing import NamedTuple

from msgspec import json

from grader.gradebook import dates
from grader.gradebook.mark_details import RubricItem
from grader.gradebook.records import Override
from grader.store.connection import Connection

_LEVEL = "json_extract(CAST(record AS TEXT), '$.level')"
_IS_MARK = "removed_at IS NULL AND json_extract(CAST(record AS TEXT), '$.details') IS NOT NULL"
SCHEMA = [
    # The question is empty in the rubric for partial credit. A deleted item has no record.
    """CREATE TABLE IF NOT EXISTS rubric_item (
        id INTEGER PRIMARY KEY, level TEXT, question TEXT, record BLOB
    )""",
    f"CREATE INDEX IF NOT EXISTS mark_by_level ON override ({_LEVEL}) WHERE {_IS_MARK}",
]
_decode_override = json.Decoder(Override).decode


class StoredMark(NamedTuple):
    """A mark from the marking page. `id` is its row among the overrides."""

    id: int
    student: int
    mark: Override


class RubricTable:
    """The rubric items of a class. There is a rubric for each level, and for each question."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def items(self, level: str, question: str) -> dict[int, RubricItem]:
        """Return a rubric's items by their ids, oldest first."""
        rows = self._connection.execute(
            "SELECT id, record FROM rubric_item"
            " WHERE level = ? AND question = ? AND record IS NOT NULL ORDER BY id",
            [level, question],
        )
        return {item_id: json.decode(record, type=RubricItem) for item_id, record in rows}

    def new_item_id(self, level: str, question: str) -> int:
        """Return the id for a new item of a rubric. It is in the rubric once it has been set."""
        query = "INSERT INTO rubric_item (level, question) VALUES (?,?)"
        return self._connection.insert(query, level, question)

    def set_item(self, item_id: int, item: RubricItem | None) -> None:
        """Store an item, or delete it if it is None."""
        query = "UPDATE rubric_item SET record = ? WHERE id = ?"
        self._connection.execute(query, [item and json.encode(item), item_id])

    def marks(self, level: str) -> list[StoredMark]:
        """Return the marks that are in force on a level, also those of dropped students."""
        query = f"SELECT id, student, record FROM override WHERE {_LEVEL} = ? AND {_IS_MARK}"
        return [
            StoredMark(row_id, student, _decode_override(record))
            for row_id, student, record in self._connection.execute(query, [level])
        ]

    def set_mark(self, row_id: int, mark: Override | None) -> None:
        """Put a mark in force in its row, or end the row if it is None.

        The row keeps its place among the overrides, so a later line of adjustments.csv still wins.
        """
        if mark is None:
            query = "UPDATE override SET removed_at = ? WHERE id = ?"
            self._connection.execute(query, [dates.now().isoformat(), row_id])
        else:
            query = "UPDATE override SET removed_at = NULL, record = ? WHERE id = ?"
            self._connection.execute(query, [json.encode(mark), row_id])
