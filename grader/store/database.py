"""A class's facts, in SQLite. Attempts are only ever added, and readers never block the writer."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from secrets import randbits
from typing import Any, Literal

from msgspec import json

from grader.errors import GraderError
from grader.gradebook.records import Anchor, Attempt, Settings, Submitter, Summary
from grader.i18n import phrase
from grader.store.migrations import from_version_1, from_version_2, from_version_3
from grader.store.private_files import connect_private
from grader.submission.reading import Submission

FORMAT = 4
FILE = "store.sqlite"
_APPLICATION_ID = int.from_bytes(b"LvGr", "big")
_TABLES = [
    "settings (record BLOB)",
    "senders (key TEXT PRIMARY KEY, origin TEXT, record BLOB)",
    "attempts (number INTEGER PRIMARY KEY, record BLOB)",
    "withdrawals (attempt INTEGER PRIMARY KEY)",
    "code (digest TEXT PRIMARY KEY, submission BLOB)",
    # What each download held when it was last graded, which tells new work from old.
    "holdings (origin TEXT, attempt INTEGER, PRIMARY KEY (origin, attempt))",
    "anchors (adjustment TEXT PRIMARY KEY, attempt INTEGER, sender TEXT)",
    "results (fingerprint TEXT PRIMARY KEY, summary BLOB, result BLOB)",
    "similar (level TEXT PRIMARY KEY, question TEXT, answer BLOB)",
    "written (path TEXT, digest TEXT, made_from TEXT, PRIMARY KEY (path, digest))",
]
_attempts, _senders = json.Decoder(Attempt), json.Decoder(Submitter)
# Most of a class have the very same summary, and so can share one.
_summary = lru_cache(1000)(json.Decoder(Summary).decode)


def require_store(folder: Path) -> None:
    if not (folder / FILE).exists():
        raise GraderError(
            phrase(
                "{path} holds no results. Grade a download into it first: `grader "
                "batch DOWNLOAD --out DIR`.",
                path=folder,
            )
        )


@contextmanager
def open_store(folder: Path, create: bool) -> Iterator[Store]:
    path = folder / FILE
    if not create:
        require_store(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(connect_private(path, timeout=60)) as database:
            yield Store(folder, database)
    except sqlite3.Error as error:
        raise GraderError(
            phrase(
                "{path}: {error}. Mend that, then run the command again.", path=path, error=error
            )
        ) from error


@contextmanager
def exclusive_lock(folder: Path, by: Literal["batch", "server"]) -> Iterator[None]:
    """A lock that the system frees however the process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(folder / f".{by}.lock", timeout=1)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            if by == "batch":
                raise GraderError(
                    phrase("Another batch is using {path}. Wait for it to end.", path=folder)
                ) from None
            raise GraderError(
                phrase(
                    "Another server is using {path}. Open its address, or stop it first.",
                    path=folder,
                )
            ) from None
        yield


class Store:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder = folder
        self._database = database
        self.sql = database.execute
        if self._version() != FORMAT:
            with self.transaction():
                self._upgrade(self._version())
        self.sql("PRAGMA journal_mode = WAL")
        self.sql("PRAGMA synchronous = NORMAL")

    def _version(self) -> int:
        """0 for an empty file."""
        if not self.one("SELECT 1 FROM sqlite_master"):
            return 0
        version: int = self.one("PRAGMA user_version")
        if self.one("PRAGMA application_id") != _APPLICATION_ID or not 1 <= version <= FORMAT:
            raise GraderError(
                phrase(
                    "{path} was written by a newer grader or another program. Upgrade, "
                    "or choose another --out.",
                    path=self.folder / FILE,
                )
            )
        return version

    def _upgrade(self, version: int) -> None:
        for table in _TABLES:
            self.sql(f"CREATE TABLE IF NOT EXISTS {table}")
        if version == 0:
            self.save_settings(Settings(randbits(62)))
        elif version == 1:
            from_version_1(self.sql, self.folder)
        elif version == 2:
            from_version_2(self.sql)
        if 0 < version <= 3:
            from_version_3(self.sql)
        self.sql(f"PRAGMA application_id = {_APPLICATION_ID}")
        self.sql(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        """All or nothing. A DEFERRED one is for reading one state of the ledger."""
        self.sql(f"BEGIN {mode}")
        with self._database:
            yield

    def one(self, query: str, *parameters: object) -> Any:
        row = self.sql(query, parameters).fetchone()
        return row[0] if row else None

    def settings(self) -> Settings:
        return json.decode(self.one("SELECT record FROM settings"), type=Settings)

    def save_settings(self, settings: Settings) -> None:
        self.sql("REPLACE INTO settings (rowid, record) VALUES (1, ?)", [json.encode(settings)])

    def senders(self) -> list[Submitter]:
        return [
            _senders.decode(row[0]) for row in self.sql("SELECT record FROM senders ORDER BY key")
        ]

    def save_sender(self, sender: Submitter, origin: str) -> None:
        self.sql("REPLACE INTO senders VALUES (?,?,?)", [sender.key, origin, json.encode(sender)])

    def attempts(self) -> list[Attempt]:
        """In the order that they were taken in, less those that were withdrawn."""
        found = []
        for number, record in self.sql("SELECT * FROM attempts WHERE number NOT IN withdrawals"):
            found.append(attempt := _attempts.decode(record))
            attempt.number = number
        return found

    def append(self, attempt: Attempt, submission: Submission | None) -> int:
        if submission:
            self.sql(
                "INSERT OR IGNORE INTO code VALUES (?,?)", [attempt.code, json.encode(submission)]
            )
        row = self.sql("INSERT INTO attempts (record) VALUES (?)", [json.encode(attempt)])
        attempt.number = row.lastrowid or 0
        return attempt.number

    def last_number(self) -> int:
        return self.one("SELECT max(number) FROM attempts") or 0

    def submission(self, code: str) -> bytes:
        return bytes(self.one("SELECT submission FROM code WHERE digest = ?", code))

    def anchors(self) -> dict[str, Anchor]:
        return {key: Anchor(*rest) for key, *rest in self.sql("SELECT * FROM anchors")}

    def save_anchors(self, anchors: dict[str, Anchor]) -> None:
        self.sql("DELETE FROM anchors")
        for key, anchor in anchors.items():
            self.sql("INSERT INTO anchors VALUES (?,?,?)", [key, *anchor])

    def summaries(self, wanted: Collection[str]) -> dict[str, Summary]:
        rows = self.sql("SELECT fingerprint, summary FROM results")
        return {key: _summary(summary) for key, summary in rows if key in wanted}

    def summary(self, fingerprint: str) -> Summary | None:
        stored = self.one("SELECT summary FROM results WHERE fingerprint = ?", fingerprint)
        return _summary(stored) if stored else None

    def result(self, fingerprint: str) -> bytes:
        """Empty if there is none."""
        return self.one("SELECT result FROM results WHERE fingerprint = ?", fingerprint) or b""

    def save_result(self, fingerprint: str, summary: Summary, result: bytes) -> Summary:
        self.sql("REPLACE INTO results VALUES (?,?,?)", [fingerprint, json.encode(summary), result])
        return _summary(json.encode(summary))

    def keep_results(self, wanted: Iterable[str]) -> None:
        stale = {row[0] for row in self.sql("SELECT fingerprint FROM results")}.difference(wanted)
        self._database.executemany("DELETE FROM results WHERE fingerprint = ?", zip(stale))
