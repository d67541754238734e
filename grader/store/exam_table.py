"""The exams that students have started."""

from msgspec import json

from grader.gradebook.exam_session import ExamSession
from grader.store.connection import Connection

SCHEMA = [
    """CREATE TABLE IF NOT EXISTS exam_session (
        student INTEGER, assignment INTEGER, record BLOB, PRIMARY KEY (student, assignment)
    ) WITHOUT ROWID""",
]


class ExamTable:
    """The exam sessions of a class."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def sessions_of(self, student: int) -> dict[int, ExamSession]:
        """Return a student's sessions, by the assignment's id."""
        query = "SELECT assignment, record FROM exam_session WHERE student = ?"
        rows = self._connection.execute(query, [student])
        return {assignment: json.decode(record, type=ExamSession) for assignment, record in rows}
