"""Attempts and their files. An attempt may be withdrawn or stopped, but is never deleted."""

from collections.abc import Iterable
from typing import Any

from msgspec import json, msgpack
from msgspec.structs import replace

from grader.gradebook.records import Attempt
from grader.store.connection import Connection
from grader.store.file_table import FileTable
from grader.submission.reading import Submission

# The columns that `attempt_from_row` takes, from `attempt LEFT JOIN file`.
ATTEMPT_COLUMNS = "attempt.number, attempt.assignment, lower(hex(file.hash)), attempt.record"
_decode_attempt = json.Decoder(Attempt).decode


def attempt_from_row(number: int, assignment: int, files_hash: str, record: bytes) -> Attempt:
    """Make an attempt from its record, and from the columns that the record leaves out."""
    attempt = _decode_attempt(record)
    attempt.number = number
    attempt.assignment = assignment
    attempt.files_hash = files_hash
    return attempt


class AttemptTable:
    """The attempts of a class."""

    def __init__(self, connection: Connection, files: FileTable) -> None:
        self._connection = connection
        self._files = files
        # For each level, the id of a stored answer that others are compressed against.
        self._typical_file: dict[str, int] = {}

    def add_files(self, level: str, submission: Submission, *, files_hash: str = "") -> None:
        """Store a submission's files, before the attempt that has them.

        The hash is the submission's fingerprint, unless an older release gave it another.
        """
        encoded = msgpack.encode(submission)
        like = self._typical_file.get(level)
        file_id = self._files.add(files_hash or submission.fingerprint, encoded, like=like)
        self._typical_file.setdefault(level, file_id)

    def add(self, attempt: Attempt, *, student: int | None = None) -> int:
        """Add an attempt whose files are stored, set its number, and return that.

        An attempt from a download has no `student`. Its submitter must be stored already.
        """
        submitter = None
        if student is None:
            query = "SELECT id FROM submitter WHERE assignment = ? AND key = ?"
            submitter = self._connection.fetch_value(
                query, attempt.assignment, attempt.submitter_key
            )
        attempt.number = self._connection.insert(
            "INSERT INTO attempt (number, student, submitter, assignment, level, file, record)"
            " VALUES (?,?,?,?,?,?,?)",
            attempt.number or None,
            student,
            submitter,
            attempt.assignment,
            attempt.level,
            self._files.id_of(attempt.files_hash) if attempt.files_hash else None,
            json.encode(replace(attempt, files_hash="", number=0, assignment=0)),
        )
        return attempt.number

    def downloaded(self, assignment: int) -> list[Attempt]:
        """Return an assignment's attempts that came in downloads, in the order they were added."""
        rows = self._connection.execute(
            f"SELECT {ATTEMPT_COLUMNS} FROM attempt LEFT JOIN file ON file.id = attempt.file"
            " WHERE submitter IS NOT NULL AND assignment = ? AND NOT withdrawn ORDER BY number",
            [assignment],
        )
        return [attempt_from_row(*row) for row in rows]

    def owned_by(self, student: int, number: int) -> Attempt | None:
        """Return the attempt with this number, if it is this student's.

        One that was stopped is still theirs. Any other that is withdrawn is not.
        """
        row = self._connection.execute(
            f"SELECT {ATTEMPT_COLUMNS} FROM attempt LEFT JOIN file ON file.id = attempt.file"
            " WHERE number = ?2 AND (stopped OR NOT withdrawn) AND (student = ?1"
            " OR submitter IN (SELECT submitter FROM ownership WHERE student = ?1))",
            [student, number],
        ).fetchone()
        return attempt_from_row(*row) if row else None

    def stopped(self, student: int, assignment: int, level: str) -> list[Attempt]:
        """Return a student's stopped attempts at a level, oldest first. No grade has them."""
        rows = self._connection.execute(
            f"SELECT {ATTEMPT_COLUMNS} FROM attempt LEFT JOIN file ON file.id = attempt.file"
            " WHERE student = ? AND assignment = ? AND level = ? AND stopped ORDER BY number",
            [student, assignment, level],
        )
        return [attempt_from_row(*row) for row in rows]

    def is_stopped(self, number: int) -> bool:
        """Say whether an attempt has been stopped."""
        query = "SELECT stopped FROM attempt WHERE number = ?"
        return bool(self._connection.fetch_value(query, number))

    def are_all_stopped(self, level: str, files_hash: str) -> bool:
        """Say whether these files have attempts at a level, and each of those has been stopped."""
        query = (
            "SELECT min(stopped) FROM attempt"
            " WHERE file = ? AND level = ? AND (stopped OR NOT withdrawn)"
        )
        return bool(self._connection.fetch_value(query, self._files.id_of(files_hash), level))

    def levels_with_work(self, assignment: int) -> set[str]:
        """Return the levels at which anyone has made an attempt for this assignment."""
        query = "SELECT DISTINCT level FROM attempt WHERE assignment = ? AND NOT withdrawn"
        return {level for (level,) in self._connection.execute(query, [assignment])}

    def last_number(self) -> int:
        """Return the number of the newest attempt, or 0 if there is none."""
        return self._connection.fetch_value("SELECT max(number) FROM attempt") or 0

    def encoded_submission(self, files_hash: str) -> bytes:
        """Return the submission that has this hash, as MessagePack."""
        return self._files.read(files_hash)

    def submission(self, files_hash: str) -> Submission:
        """Return the submission that has this hash."""
        return msgpack.decode(self.encoded_submission(files_hash), type=Submission)

    def withdraw(self, number: int) -> None:
        """Take an attempt out of the gradebook. Its record stays."""
        self._connection.execute("UPDATE attempt SET withdrawn = 1 WHERE number = ?", [number])

    def stop(self, number: int) -> None:
        """Record that an attempt was stopped, which takes it out of the gradebook for ever."""
        query = "UPDATE attempt SET stopped = 1, withdrawn = 1 WHERE number = ?"
        self._connection.execute(query, [number])

    def restore(self, number: int) -> None:
        """Put a withdrawn attempt back in the gradebook."""
        self._connection.execute("UPDATE attempt SET withdrawn = 0 WHERE number = ?", [number])

    def restore_downloaded(self, number: int, submitter_key: str) -> None:
        """Put back a withdrawn attempt whose submitter may have been forgotten and stored anew."""
        self._connection.execute(
            "UPDATE attempt SET withdrawn = 0, submitter ="
            " (SELECT id FROM submitter WHERE assignment = attempt.assignment AND key = ?)"
            " WHERE number = ?",
            [submitter_key, number],
        )

    def move_level(self, level: str, source: int, target: int) -> None:
        """Move the attempts at a level from one assignment to another, with their submitters."""
        execute = self._connection.execute
        query = "SELECT DISTINCT submitter FROM attempt WHERE assignment = ? AND level = ?"
        for (submitter,) in execute(query, [source, level]).fetchall():
            execute(
                "UPDATE attempt SET assignment = ?, submitter = ?"
                " WHERE assignment = ? AND level = ? AND submitter IS ?",
                [
                    target,
                    submitter and self._copy_submitter(submitter, target),
                    source,
                    level,
                    submitter,
                ],
            )

    def _copy_submitter(self, submitter: int, assignment: int) -> Any:
        execute = self._connection.execute
        query = "SELECT key, origin, record FROM submitter WHERE id = ?"
        key, origin, record = execute(query, [submitter]).fetchone()
        query = "INSERT OR IGNORE INTO submitter (assignment, key, origin, record) VALUES (?,?,?,?)"
        execute(query, [assignment, key, origin, record])
        query = "SELECT id FROM submitter WHERE assignment = ? AND key = ?"
        copy = self._connection.fetch_value(query, assignment, key)
        query = (
            "INSERT OR IGNORE INTO ownership SELECT student, ? FROM ownership WHERE submitter = ?"
        )
        execute(query, [copy, submitter])
        return copy

    def holdings(self, assignment: int) -> list[tuple[str, int]]:
        """Return each download's origin, with the number of each attempt that it last held."""
        return self._connection.execute(
            "SELECT origin, attempt FROM holding JOIN attempt ON attempt.number = holding.attempt"
            " WHERE assignment = ? ORDER BY attempt",
            [assignment],
        ).fetchall()

    def add_holdings(self, origin: str, numbers: Iterable[int]) -> None:
        """Record that a download holds these attempts."""
        for number in numbers:
            self._connection.execute("INSERT INTO holding VALUES (?,?)", [origin, number])

    def delete_holdings(self, origin: str, numbers: Iterable[int]) -> None:
        """Record that a download no longer holds these attempts."""
        for number in numbers:
            self._connection.execute(
                "DELETE FROM holding WHERE origin = ? AND attempt = ?", [origin, number]
            )
