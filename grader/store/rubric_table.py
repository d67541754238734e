"""The rubrics that answers are marked by."""

from grader.store.connection import Connection

SCHEMA: list[str] = []


class RubricTable:
    """The rubric items of a class."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
