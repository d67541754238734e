"""The teacher's assistants. One who is removed stays on record, so their id is never reused."""

from grader.gradebook.records import Assistant
from grader.store.connection import Connection


class AssistantTable:
    """The assistants of a class."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def everyone(self) -> list[Assistant]:
        """Return every assistant, removed ones too, in the order in which they were added."""
        rows = self._connection.execute("SELECT id, name, removed FROM assistant ORDER BY id")
        return [
            Assistant(id=row_id, name=name, is_removed=bool(gone)) for row_id, name, gone in rows
        ]

    def add(self, name: str) -> Assistant:
        """Add an assistant."""
        row_id = self._connection.insert("INSERT INTO assistant (name) VALUES (?)", name)
        return Assistant(id=row_id, name=name)

    def set_removed(self, assistant: int, *, is_removed: bool) -> None:
        """Remove an assistant, or bring one back."""
        query = "UPDATE assistant SET removed = ? WHERE id = ?"
        self._connection.execute(query, [is_removed, assistant])
