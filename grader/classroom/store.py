"""The output folder and its SQLite store: what was handed in, its results, and what we wrote."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Container, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from secrets import randbits
from typing import Any

from msgspec import Struct, json

from grader.classroom.people import Person, squashed
from grader.errors import GraderError
from grader.files import digest, write_whole
from grader.grading.result import Result, Score, Status
from grader.i18n import Words
from grader.submission.reading import Submission

FORMAT = 1
STORE_FILE = "store.sqlite"
_APPLICATION_ID = int.from_bytes(b"LvGr", "big")
_SCHEMA = f"""
BEGIN;
CREATE TABLE settings (record BLOB);
CREATE TABLE students (key TEXT PRIMARY KEY, download TEXT, record BLOB);
CREATE TABLE answers (
    student TEXT, level TEXT, download TEXT, record BLOB, fingerprint TEXT, submission BLOB,
    PRIMARY KEY (student, level, download));
CREATE TABLE results (fingerprint TEXT PRIMARY KEY, summary BLOB, result BLOB);
CREATE TABLE written (path TEXT, digest TEXT, made_from TEXT, PRIMARY KEY (path, digest));
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Settings(Struct):
    """What the teacher has said once and need not say again, and the hidden cases' seed."""

    seed: int
    late_penalty: float = 0
    due: datetime | None = None
    roster: list[Person] = []
    asked: list[str] = []
    # Each level of the gradebook, with the fingerprint of its exam.
    levels: dict[str, str] = {}
    # The adjustments that the last finished batch applied; None while one is unfinished.
    finished_with: str | None = None


class Student(Struct):
    person: Person
    # Each file that answers no level, with the reason.
    left_out: dict[str, Words] = {}
    # Whether one of those may well hold an answer that we cannot read.
    unread: bool = False

    @property
    def key(self) -> str:
        return f"{self.person.id.casefold()} {squashed(self.person.name)}"


class Answer(Struct):
    """The file chosen for a level. `how`: by name, content, also (beside another) or default."""

    level: str
    file: str
    how: str
    late: bool
    time: datetime | None
    untouched: bool

    def gives_way_to(self, newer: Answer) -> bool:
        """To one that was taken in later, unless that is an earlier attempt or a weaker match."""
        if self.time and newer.time and self.time > newer.time:
            return False
        return newer.is_deliberate or not self.is_deliberate

    @property
    def is_deliberate(self) -> bool:
        return self.how in ("name", "content") and not self.untouched


class Summary(Struct):
    """As much of a result as the gradebook and the overview need."""

    status: Status
    score: Score
    cases: list[tuple[Words, bool]]
    faults: dict[str, Words]
    signature: str

    @classmethod
    def of(cls, result: Result) -> Summary:
        cases: list[tuple[Words, bool]] = [
            (case.label, case.status == "passed") for case in result.cases
        ]
        faults: dict[str, Words] = {f.id: f.phrase for f in result.findings if not f.note}
        return cls(result.status, result.score, cases, faults, result.signature)


@contextmanager
def open_store(folder: Path, create: bool) -> Iterator[Store]:
    """Holds the store's lock, which the system frees however the process ends."""
    path = folder / STORE_FILE
    if not create and not path.exists():
        raise GraderError("store.absent", path=folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=1)) as database:
            yield Store(folder, database)
    except sqlite3.Error as error:
        if "locked" in str(error):
            raise GraderError("store.busy", path=folder) from error
        raise GraderError("store.failed", path=path, error=error) from error


class Store:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder = folder
        self._database = database
        self._sql = database.execute
        self._seen: set[tuple[str, str]] = set()
        self._sql("PRAGMA locking_mode = EXCLUSIVE")
        self._sql("BEGIN EXCLUSIVE")
        database.commit()
        is_new = not self._sql("SELECT 1 FROM sqlite_master").fetchone()
        owner, version = (self._one(f"PRAGMA {n}") for n in ("application_id", "user_version"))
        if not is_new and (owner, version) != (_APPLICATION_ID, FORMAT):
            raise GraderError("store.too-new", path=folder / STORE_FILE)
        self._sql("PRAGMA journal_mode = WAL")
        self._sql("PRAGMA synchronous = NORMAL")
        if is_new:
            database.executescript(_SCHEMA)
        stored = self._one("SELECT record FROM settings")
        self.settings = json.decode(stored, type=Settings) if stored else Settings(randbits(62))

    def _one(self, query: str, *parameters: object) -> Any:
        row = self._sql(query, parameters).fetchone()
        return row[0] if row else None

    def commit(self) -> None:
        self._sql("DELETE FROM settings")
        self._sql("INSERT INTO settings VALUES (?)", [json.encode(self.settings)])
        self._database.commit()

    def add(self, download: str, student: Student, work: list[tuple[Answer, Submission]]) -> None:
        """An answer that has not changed keeps its place, behind any that has come in since."""
        self._sql(
            "REPLACE INTO students VALUES (?,?,?)", [student.key, download, json.encode(student)]
        )
        self._seen.add((student.key, ""))
        for answer, submission in work:
            place, mark = [student.key, answer.level, download], submission.fingerprint
            self._seen.add((student.key, answer.level))
            updated = self._sql(
                "UPDATE answers SET record = ?"
                " WHERE student = ? AND level = ? AND download = ? AND fingerprint = ?",
                [json.encode(answer), *place, mark],
            )
            if not updated.rowcount:
                row = [*place, json.encode(answer), mark, json.encode(submission)]
                self._sql("REPLACE INTO answers VALUES (?,?,?,?,?,?)", row)

    def forget_the_rest(self, download: str, levels: Container[str]) -> None:
        """Drop what this download held before, on these levels, and has not been added again."""
        held = self._sql("SELECT student, level, rowid FROM answers WHERE download = ?", [download])
        gone = [[row] for key, lv, row in held if lv in levels and (key, lv) not in self._seen]
        self._database.executemany("DELETE FROM answers WHERE rowid = ?", gone)
        idle = self._sql(
            "SELECT key FROM students WHERE download = ? AND key NOT IN (SELECT student"
            " FROM answers)",
            [download],
        )
        left = [[key] for (key,) in idle if (key, "") not in self._seen]
        self._database.executemany("DELETE FROM students WHERE key = ?", left)

    def students(self) -> list[Student]:
        rows = self._sql("SELECT record FROM students ORDER BY key")
        return [json.decode(record, type=Student) for (record,) in rows]

    def answers(self) -> Iterator[tuple[int, str, Answer, str]]:
        """Each one's number, student, record and submission's fingerprint; the newest last."""
        rows = self._sql("SELECT rowid, student, record, fingerprint FROM answers ORDER BY rowid")
        return ((n, key, json.decode(record, type=Answer), mark) for n, key, record, mark in rows)

    def submission(self, number: int) -> bytes:
        return bytes(self._one("SELECT submission FROM answers WHERE rowid = ?", number))

    def summaries(self, wanted: set[str]) -> dict[str, Summary]:
        rows = self._sql("SELECT fingerprint, summary FROM results")
        return {mark: json.decode(text, type=Summary) for mark, text in rows if mark in wanted}

    def result(self, fingerprint: str) -> bytes | None:
        found: bytes | None = self._one(
            "SELECT result FROM results WHERE fingerprint = ?", fingerprint
        )
        return found

    def save_result(self, fingerprint: str, summary: Summary, result: bytes) -> None:
        self._sql(
            "REPLACE INTO results VALUES (?,?,?)", [fingerprint, json.encode(summary), result]
        )

    def keep_results(self, wanted: set[str]) -> None:
        rows = self._sql("SELECT fingerprint FROM results").fetchall()
        stale = [row for row in rows if row[0] not in wanted]
        self._database.executemany("DELETE FROM results WHERE fingerprint = ?", stale)

    def written(self) -> dict[str, str]:
        """The files that we have finished writing, each with what it was made from."""
        return dict(self._sql("SELECT path, max(made_from) FROM written GROUP BY path"))

    def is_ours(self, name: str) -> bool:
        """Whether the file is absent, or exactly as we left it."""
        path = self.folder / name
        if not path.exists():
            return not path.is_symlink()
        query = "SELECT 1 FROM written WHERE path = ? AND digest = ?"
        return bool(self._one(query, name, digest(path.read_bytes())))

    def require_ours(self, name: str) -> None:
        if not self.is_ours(name):
            raise GraderError("store.file-not-ours", path=os.path.normpath(self.folder / name))

    def write(self, name: str, content: bytes, made_from: str = "") -> None:
        """Claimed before it is written, so that no crash leaves a file that we disown."""
        self.require_ours(name)
        mark = digest(content)
        self._sql("UPDATE written SET made_from = '' WHERE path = ?", [name])
        self._sql("REPLACE INTO written VALUES (?,?,'')", [name, mark])
        self._database.commit()
        write_whole(self.folder / name, content)
        self._sql("DELETE FROM written WHERE path = ?", [name])
        self._sql("INSERT INTO written VALUES (?,?,?)", [name, mark, made_from])

    def remove(self, name: str) -> None:
        if self.is_ours(name):
            (self.folder / name).unlink(missing_ok=True)
        self._sql("DELETE FROM written WHERE path = ?", [name])
