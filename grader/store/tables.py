"""A class's store, as one object with a part for each kind of row."""

from pathlib import Path

from msgspec import json

from grader.gradebook.records import Assignment, Settings
from grader.store.assistant_table import AssistantTable
from grader.store.attempt_table import AttemptTable
from grader.store.change_table import ChangeTable
from grader.store.connection import Connection
from grader.store.course_table import CourseTable
from grader.store.exam_table import ExamTable
from grader.store.file_table import FileTable
from grader.store.lti_table import LtiTable
from grader.store.outbox_table import OutboxTable
from grader.store.override_table import OverrideTable
from grader.store.result_table import ResultTable
from grader.store.rubric_table import RubricTable
from grader.store.student_table import StudentTable


class Store:
    """One connection to a class's store. Readers never block the writer."""

    def __init__(self, folder: Path, connection: Connection) -> None:
        self.folder = folder
        self.connection = connection
        self.transaction = connection.transaction
        files = FileTable(connection)
        self.students = StudentTable(connection)
        self.attempts = AttemptTable(connection, files)
        self.results = ResultTable(connection, files)
        self.overrides = OverrideTable(connection)
        self.courses = CourseTable(connection, files, folder)
        self.exams = ExamTable(connection)
        self.rubrics = RubricTable(connection)
        self.assistants = AssistantTable(connection)
        self.changes = ChangeTable(connection)
        self.lti = LtiTable(connection)
        self.outbox = OutboxTable(connection)

    def revision(self) -> int:
        """Return a number that changes with the assignments, the students and the downloads."""
        return int(self.connection.fetch_value("SELECT revision FROM class"))

    def settings(self) -> Settings:
        """Return the class's settings."""
        return json.decode(self.connection.fetch_value("SELECT record FROM class"), type=Settings)

    def save_settings(self, settings: Settings) -> None:
        """Replace the class's settings."""
        self.connection.execute(
            "INSERT INTO class (rowid, record, revision) VALUES (1, ?1, 0)"
            " ON CONFLICT (rowid) DO UPDATE SET record = ?1",
            [json.encode(settings)],
        )

    def assignments(self) -> list[Assignment]:
        """Return the assignments, in the order in which they were made."""
        rows = self.connection.execute("SELECT record FROM assignment ORDER BY id")
        return [json.decode(record, type=Assignment) for (record,) in rows]

    def save_assignment(self, assignment: Assignment) -> None:
        """Store an assignment. A new one has the id 0, and is given its own."""
        if not assignment.id:
            assignment.id = self.connection.insert("INSERT INTO assignment DEFAULT VALUES")
        query = (
            "INSERT INTO assignment (record, id) VALUES (?1, ?2)"
            " ON CONFLICT (id) DO UPDATE SET record = ?1 WHERE record IS NOT ?1"
        )
        self.connection.execute(query, [json.encode(assignment), assignment.id])

    def delete_assignment(self, assignment: Assignment) -> None:
        """Forget an assignment. Its attempts and overrides stay."""
        self.connection.execute("DELETE FROM assignment WHERE id = ?", [assignment.id])

    def flush(self) -> None:
        """Move all changes from SQLite's log into the main file, so that it alone is whole."""
        self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
