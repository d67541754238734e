"""Students, the submitters that downloads name, and whose each submitter's work is."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec import json
from msgspec.structs import replace

from grader.gradebook.people import Person
from grader.gradebook.records import AbsenceDoubt, Enrolment, Student, Submitter
from grader.store.connection import Connection

_STUDENT_COLUMNS = "id, key, enrolment, person"
_decode_person = json.Decoder(Person).decode
_decode_submitter = json.Decoder(Submitter).decode


def _student_from_row(student_id: int, key: str, enrolment: Enrolment, person: bytes) -> Student:
    return Student(id=student_id, key=key, enrolment=enrolment, person=_decode_person(person))


def submitter_from_row(assignment: int, record: bytes) -> Submitter:
    """Make a submitter from their record, and from the column that the record leaves out."""
    submitter = _decode_submitter(record)
    submitter.assignment = assignment
    return submitter


class StudentTable:
    """The people of a class."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def everyone(self) -> list[Student]:
        """Return every student, dropped ones too, in the order in which they were added."""
        rows = self._connection.execute(f"SELECT {_STUDENT_COLUMNS} FROM student ORDER BY id")
        return [_student_from_row(*row) for row in rows]

    def find(self, student_id: int) -> Student | None:
        """Return the student who has this id in the store."""
        query = f"SELECT {_STUDENT_COLUMNS} FROM student WHERE id = ?"
        row = self._connection.execute(query, [student_id]).fetchone()
        return _student_from_row(*row) if row else None

    def unlisted_work(self) -> list[tuple[int, int, str]]:
        """Return the student, the assignment and the name of each unlisted student's files."""
        return self._connection.execute(
            "SELECT DISTINCT student.id, assignment, json_extract(CAST(record AS TEXT), '$.file')"
            " FROM student CROSS JOIN ownership ON ownership.student = student.id"
            " CROSS JOIN attempt USING (submitter)"
            " WHERE enrolment = 'unlisted' AND NOT withdrawn"
        ).fetchall()

    def add(self, person: Person, enrolment: Enrolment, *, key: str | None = None) -> Student:
        """Add a student. By default, their key is made from their id, which is never reused."""
        query = "INSERT INTO student (key, enrolment, person) VALUES (?,?,?)"
        student_id = self._connection.insert(query, key, enrolment, json.encode(person))
        if key is None:
            key = f"#{student_id}"
            self._connection.execute("UPDATE student SET key = ? WHERE id = ?", [key, student_id])
        return Student(id=student_id, key=key, enrolment=enrolment, person=person)

    def update(self, student: Student, person: Person, enrolment: Enrolment) -> None:
        """Change what a student is called, and whether they are on the roster."""
        if (person, enrolment) != (student.person, student.enrolment):
            query = "UPDATE student SET person = ?, enrolment = ? WHERE id = ?"
            self._connection.execute(query, [json.encode(person), enrolment, student.id])

    def has_own_rows(self, student: Student) -> bool:
        """Say whether a student has any attempt on the server, or any override."""
        return bool(
            self._connection.fetch_value(
                "SELECT 1 FROM attempt WHERE student = ?1"
                " UNION SELECT 1 FROM override WHERE student = ?1 AND removed_at IS NULL",
                student.id,
            )
        )

    def own_rows(self, student: Student) -> tuple[list[int], list[int]]:
        """Return the ids of a student's overrides, and the numbers of their served attempts."""
        execute = self._connection.execute
        overrides = execute("SELECT id FROM override WHERE student = ?", [student.id]).fetchall()
        attempts = execute("SELECT number FROM attempt WHERE student = ?", [student.id]).fetchall()
        return [one for (one,) in overrides], [one for (one,) in attempts]

    def take_rows(self, student: Student, overrides: list[int], attempts: list[int]) -> None:
        """Make these overrides and served attempts a student's again, as `own_rows` gave them."""
        execute = self._connection.execute
        for override in overrides:
            execute("UPDATE override SET student = ? WHERE id = ?", [student.id, override])
        for number in attempts:
            execute("UPDATE attempt SET student = ? WHERE number = ?", [student.id, number])

    def put_back(self, student: Student) -> None:
        """Store a student who was forgotten, under their old id.

        A key that was passed on goes back to the student whose id it was made from.
        """
        execute = self._connection.execute
        execute("UPDATE student SET key = '#' || id WHERE key = ?", [student.key])
        is_taken = self._connection.fetch_value("SELECT 1 FROM student WHERE key = ?", student.key)
        key = f"#{student.id}" if is_taken else student.key
        execute(
            # The revision starts above any that they had, since grades may be kept under one.
            f"INSERT INTO student ({_STUDENT_COLUMNS}, revision)"
            " SELECT ?, ?, ?, ?, revision << 24 FROM class",
            [student.id, key, student.enrolment, json.encode(student.person)],
        )

    def merge(self, unlisted: Student, owners: list[int], *, pass_on_key: bool) -> None:
        """Give an unlisted student's rows to the students that they have turned out to be.

        With `pass_on_key`, the first of those also takes over their sign-in code and drafts.
        """
        execute = self._connection.execute
        for teammate in owners[1:]:
            execute(
                "INSERT INTO override (student, source, author, made_at, removed_at, record)"
                " SELECT ?, source, author, made_at, removed_at, record"
                " FROM override WHERE student = ?",
                [teammate, unlisted.id],
            )
        for table in ("attempt", "override", "passed"):
            execute(
                f"UPDATE OR IGNORE {table} SET student = ? WHERE student = ?",
                [owners[0], unlisted.id],
            )
        self.delete(unlisted)
        if pass_on_key:
            execute("UPDATE student SET key = ? WHERE id = ?", [unlisted.key, owners[0]])

    def delete(self, student: Student) -> None:
        """Forget a student who has nothing left."""
        self._connection.execute("DELETE FROM ownership WHERE student = ?", [student.id])
        self._connection.execute("DELETE FROM student WHERE id = ?", [student.id])

    def record_pass(self, student: int, level: str) -> None:
        """Record that a student has passed a level on the server."""
        self._connection.execute("INSERT OR IGNORE INTO passed VALUES (?,?)", [student, level])

    def record_passes(self, level: str, level_version: int, *, last_attempt: int) -> None:
        """Record each pass under this version of a level, in the attempts up to `last_attempt`."""
        self._connection.execute(
            """
            INSERT OR IGNORE INTO passed
            SELECT coalesce(attempt.student, ownership.student), level FROM attempt
            LEFT JOIN ownership USING (submitter) JOIN result USING (file)
            JOIN summary ON summary.id = result.summary
            WHERE level = ? AND level_version = ? AND number <= ? AND NOT withdrawn
            AND json_extract(CAST(summary.record AS TEXT), '$.status') IN ('passed', 'unmarked')
            """,
            [level, level_version, last_attempt],
        )

    def levels_ever_passed(self, student: int) -> set[str]:
        """Return the levels that a student has passed on the server, under any version."""
        rows = self._connection.execute("SELECT level FROM passed WHERE student = ?", [student])
        return {level for (level,) in rows}

    def submitters(self, assignment: int) -> list[Submitter]:
        """Return those whom an assignment's downloads name, in the order of their keys."""
        query = "SELECT assignment, record FROM submitter WHERE assignment = ? ORDER BY key"
        return [submitter_from_row(*row) for row in self._connection.execute(query, [assignment])]

    def save_submitter(self, submitter: Submitter, origin: str) -> None:
        """Add or update a submitter. `origin` is the path of the download."""
        self._connection.execute(
            "INSERT INTO submitter (assignment, key, origin, record) VALUES (?1, ?2, ?3, ?4)"
            " ON CONFLICT (assignment, key) DO UPDATE SET origin = ?3, record = ?4"
            " WHERE origin != ?3 OR record != ?4",
            [
                submitter.assignment,
                submitter.key,
                origin,
                json.encode(replace(submitter, assignment=0)),
            ],
        )

    def restore_submitter(self, submitter: Submitter) -> None:
        """Store an earlier record of a submitter. Where they were last seen stays as it is."""
        query = "SELECT origin FROM submitter WHERE assignment = ? AND key = ?"
        origin = self._connection.fetch_value(query, submitter.assignment, submitter.key)
        self.save_submitter(submitter, origin or "")

    def submitter_keys_from(self, assignment: int, origin: str) -> set[str]:
        """Return the keys of the submitters who were last seen in this download."""
        query = "SELECT key FROM submitter WHERE assignment = ? AND origin = ?"
        return {key for (key,) in self._connection.execute(query, [assignment, origin])}

    def delete_submitter(self, assignment: int, key: str) -> None:
        """Forget a submitter who has no attempt."""
        self.set_owners(assignment, key, [])
        query = "UPDATE attempt SET submitter = NULL WHERE submitter = ?"
        self._connection.execute(query, [self._submitter_id(assignment, key)])
        self._connection.execute(
            "DELETE FROM submitter WHERE assignment = ? AND key = ?", [assignment, key]
        )

    def owners(self) -> dict[int, dict[str, list[int]]]:
        """Return the students who own each submitter's work, by assignment and submitter's key."""
        owners: dict[int, dict[str, list[int]]] = defaultdict(dict)
        for assignment, key, student in self._connection.execute(
            "SELECT assignment, key, student FROM ownership"
            " JOIN submitter ON submitter.id = ownership.submitter ORDER BY student"
        ):
            owners[assignment].setdefault(key, []).append(student)
        return owners

    def owners_of(self, assignment: int, key: str) -> list[int]:
        """Return the students who own one submitter's work."""
        query = "SELECT student FROM ownership WHERE submitter = ? ORDER BY student"
        rows = self._connection.execute(query, [self._submitter_id(assignment, key)])
        return [student for (student,) in rows]

    def set_owners(self, assignment: int, key: str, students: Iterable[int]) -> None:
        """Say whose a submitter's work is."""
        submitter = self._submitter_id(assignment, key)
        self._connection.execute("DELETE FROM ownership WHERE submitter = ?", [submitter])
        for student in students:
            self._connection.execute("INSERT INTO ownership VALUES (?,?)", [student, submitter])

    def _submitter_id(self, assignment: int, key: str) -> int:
        query = "SELECT id FROM submitter WHERE assignment = ? AND key = ?"
        return int(self._connection.fetch_value(query, assignment, key))

    def set_doubts(self, assignment: int, doubts: Mapping[int, list[AbsenceDoubt]]) -> None:
        """Replace an assignment's doubts, which are given by student."""
        execute = self._connection.execute
        rows = [
            (student, assignment, json.encode(doubt))
            for student, own in doubts.items()
            for doubt in own
        ]
        query = "SELECT * FROM doubt WHERE assignment = ? ORDER BY rowid"
        if rows == execute(query, [assignment]).fetchall():
            return
        execute("DELETE FROM doubt WHERE assignment = ?", [assignment])
        for row in rows:
            execute("INSERT INTO doubt VALUES (?,?,?)", row)
