"""The exams that students have started."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import json

from grader.gradebook.exam_session import ExamSession
from grader.gradebook.override_order import in_applying_order
from grader.gradebook.records import Override
from grader.store.connection import Connection

SCHEMA = [
    """CREATE TABLE IF NOT EXISTS exam_session (
        student INTEGER, assignment INTEGER, record BLOB, PRIMARY KEY (student, assignment)
    ) WITHOUT ROWID""",
]
# A record leaves out each field that has its default.
_TIME_OVERRIDES = """
    SELECT student, id, record FROM override WHERE removed_at IS NULL
    AND (instr(CAST(record AS TEXT), '"extra_minutes":') OR instr(CAST(record AS TEXT), '"due":'))
"""
_SESSIONS = """
    SELECT student, record FROM exam_session WHERE assignment = ? AND (
        NOT instr(CAST(record AS TEXT), '"is_handed_in":')
        OR student IN (SELECT value FROM json_each(?))
    )
"""
_decode_session = json.Decoder(ExamSession).decode


class ExamTable:
    """The exam sessions of a class."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def sessions_of(self, student: int) -> dict[int, ExamSession]:
        """Return a student's sessions, by the assignment's id."""
        query = "SELECT assignment, record FROM exam_session WHERE student = ?"
        rows = self._connection.execute(query, [student])
        return {assignment: _decode_session(record) for assignment, record in rows}

    def sessions_in(self, assignment: int, also: Iterable[int]) -> dict[int, ExamSession]:
        """Return, by student, an exam's sessions that are not handed in, and those of `also`."""
        rows = self._connection.execute(_SESSIONS, [assignment, json.encode(list(also)).decode()])
        return {student: _decode_session(record) for student, record in rows}

    def save(self, student: int, assignment: int, session: ExamSession) -> None:
        """Store a session, in place of any that the student has for this assignment."""
        self._connection.execute(
            "INSERT INTO exam_session VALUES (?1, ?2, ?3)"
            " ON CONFLICT (student, assignment) DO UPDATE SET record = ?3",
            [student, assignment, json.encode(session)],
        )

    def newest_last_draft(self) -> int:
        """Return a number that rises whenever a last draft is handed in."""
        query = "SELECT max(json_extract(CAST(record AS TEXT), '$.last_draft')) FROM exam_session"
        return self._connection.fetch_value(query) or 0

    def time_overrides(self, student: int | None = None) -> dict[int, list[Override]]:
        """Return the extensions and extra minutes in force, by the student's id, in their order."""
        if student is None:
            rows = self._connection.execute(_TIME_OVERRIDES)
        else:
            rows = self._connection.execute(f"{_TIME_OVERRIDES} AND student = ?", [student])
        found: dict[int, dict[int, Override]] = defaultdict(dict)
        for owner, row_id, record in rows:
            found[owner][row_id] = json.decode(record, type=Override)
        return {owner: in_applying_order(overrides) for owner, overrides in found.items()}
