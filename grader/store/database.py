"""The store, which holds a class's settings, attempts and results in SQLite.

Attempts are only ever added, and readers never block the writer.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from secrets import randbits
from typing import Any

from msgspec import json

from grader.errors import GraderError
from grader.gradebook.records import Anchor, Attempt, Settings, Submitter, Summary
from grader.i18n import phrase
from grader.store.errors import database_error, unknown_format_error
from grader.store.migrations import from_version_1, from_version_2, from_version_3
from grader.store.private_files import connect_private
from grader.submission.reading import Submission

FORMAT_VERSION = 4
STORE_FILE = "store.sqlite"
_APPLICATION_ID = int.from_bytes(b"LvGr", "big")
_SEED_BITS = 62
_WAIT_FOR_WRITER_SECONDS = 60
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
_decode_attempt = json.Decoder(Attempt).decode
_decode_submitter = json.Decoder(Submitter).decode
# Most of a class have the very same summary, and so can share one object.
_decode_summary = lru_cache(1000)(json.Decoder(Summary).decode)


def require_store(folder: Path) -> None:
    """Raise unless the folder has a store."""
    if not (folder / STORE_FILE).exists():
        raise GraderError(
            phrase(
                "{path} holds no results. Grade a download into it first: `grader "
                "batch DOWNLOAD --out DIR`.",
                path=folder,
            )
        )


@contextmanager
def open_store(folder: Path, *, create: bool) -> Iterator[Store]:
    """Open a folder's store. An SQLite error while it is open becomes a `GraderError`."""
    path = folder / STORE_FILE
    if not create:
        require_store(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(connect_private(path, timeout=_WAIT_FOR_WRITER_SECONDS)) as database:
            yield Store(folder, database)
    except sqlite3.Error as error:
        raise database_error(path, error) from error


class Store:
    """One connection to a class's store. Making it brings an older store up to date."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder = folder
        self._database = database
        self.execute = database.execute
        if self._format_version() != FORMAT_VERSION:
            with self.transaction():
                # The version is read again, because another process may have upgraded the store.
                self._upgrade(self._format_version())
        self.execute("PRAGMA journal_mode = WAL")
        self.execute("PRAGMA synchronous = NORMAL")

    def _format_version(self) -> int:
        """Return the file's format, or 0 for an empty file. Raise for an unknown format."""
        if not self.fetch_value("SELECT 1 FROM sqlite_master"):
            return 0
        version: int = self.fetch_value("PRAGMA user_version")
        if (
            self.fetch_value("PRAGMA application_id") != _APPLICATION_ID
            or not 1 <= version <= FORMAT_VERSION
        ):
            raise unknown_format_error(self.folder / STORE_FILE)
        return version

    def _upgrade(self, version: int) -> None:
        """Bring the store from this version of the format to the current one."""
        for table in _TABLES:
            self.execute(f"CREATE TABLE IF NOT EXISTS {table}")

        if version == 0:
            self.save_settings(Settings(seed=randbits(_SEED_BITS)))
        elif version == 1:
            from_version_1(self.execute, self.folder)
        elif version == 2:
            from_version_2(self.execute)
        if 1 <= version <= 3:
            from_version_3(self.execute)

        self.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        self.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    @contextmanager
    def transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        """Make all of the block's changes or none. Use DEFERRED to read one state of the store."""
        self.execute(f"BEGIN {mode}")
        with self._database:
            yield

    def fetch_value(self, query: str, *parameters: object) -> Any:
        """Return the first value of a query's first row, or None if it has no rows."""
        row = self.execute(query, parameters).fetchone()
        return row[0] if row else None

    def data_version(self) -> int:
        """Return a number that changes whenever another connection has changed the store."""
        version: int = self.fetch_value("PRAGMA data_version")
        return version

    def settings(self) -> Settings:
        """Return the class's settings."""
        return json.decode(self.fetch_value("SELECT record FROM settings"), type=Settings)

    def save_settings(self, settings: Settings) -> None:
        """Replace the class's settings."""
        self.execute("REPLACE INTO settings (rowid, record) VALUES (1, ?)", [json.encode(settings)])

    def submitters(self) -> list[Submitter]:
        """Return all the submitters, in the order of their keys."""
        rows = self.execute("SELECT record FROM senders ORDER BY key")
        return [_decode_submitter(record) for (record,) in rows]

    def save_submitter(self, submitter: Submitter, origin: str) -> None:
        """Add or replace a submitter. `origin` is the download's path, or the server."""
        record = json.encode(submitter)
        self.execute("REPLACE INTO senders VALUES (?,?,?)", [submitter.key, origin, record])

    def attempts(self) -> list[Attempt]:
        """Return the attempts that were not withdrawn, in the order in which they were added."""
        attempts = []
        for number, record in self.execute(
            "SELECT * FROM attempts WHERE number NOT IN withdrawals"
        ):
            attempt = _decode_attempt(record)
            attempt.number = number
            attempts.append(attempt)
        return attempts

    def add_attempt(self, attempt: Attempt, submission: Submission | None) -> int:
        """Add an attempt and its files, if it has any. Set the attempt's number, and return it."""
        if submission:
            encoded = json.encode(submission)
            self.execute("INSERT OR IGNORE INTO code VALUES (?,?)", [attempt.code, encoded])
        cursor = self.execute("INSERT INTO attempts (record) VALUES (?)", [json.encode(attempt)])
        attempt.number = cursor.lastrowid or 0
        return attempt.number

    def last_attempt_number(self) -> int:
        """Return the number of the newest attempt, or 0 if there is none."""
        return self.fetch_value("SELECT max(number) FROM attempts") or 0

    def encoded_submission(self, files_hash: str) -> bytes:
        """Return the submission that has this hash, encoded as JSON."""
        return bytes(self.fetch_value("SELECT submission FROM code WHERE digest = ?", files_hash))

    def anchors(self) -> dict[str, Anchor]:
        """Return the anchor of each adjustment, by the adjustment's key."""
        rows = self.execute("SELECT * FROM anchors")
        return {key: Anchor(number, submitter_key) for key, number, submitter_key in rows}

    def save_anchors(self, anchors: dict[str, Anchor]) -> None:
        """Replace all the anchors."""
        self.execute("DELETE FROM anchors")
        for key, anchor in anchors.items():
            self.execute("INSERT INTO anchors VALUES (?,?,?)", [key, *anchor])

    def summaries(self, wanted: Collection[str]) -> dict[str, Summary]:
        """Return the stored summary for each of these fingerprints that has one."""
        rows = self.execute("SELECT fingerprint, summary FROM results")
        return {key: _decode_summary(summary) for key, summary in rows if key in wanted}

    def summary(self, fingerprint: str) -> Summary | None:
        """Return the summary that is stored under a fingerprint, if any."""
        stored = self.fetch_value("SELECT summary FROM results WHERE fingerprint = ?", fingerprint)
        return _decode_summary(stored) if stored else None

    def encoded_result(self, fingerprint: str) -> bytes:
        """Return the encoded result that is stored under a fingerprint. It is empty if none is."""
        return (
            self.fetch_value("SELECT result FROM results WHERE fingerprint = ?", fingerprint) or b""
        )

    def save_result(self, fingerprint: str, summary: Summary, result: bytes) -> Summary:
        """Store a summary and its encoded result, and return the shared copy of the summary."""
        encoded_summary = json.encode(summary)
        self.execute("REPLACE INTO results VALUES (?,?,?)", [fingerprint, encoded_summary, result])
        return _decode_summary(encoded_summary)

    def delete_results_except(self, wanted: Iterable[str]) -> None:
        """Delete every result but those that have these fingerprints."""
        stored = {fingerprint for (fingerprint,) in self.execute("SELECT fingerprint FROM results")}
        stale = [(fingerprint,) for fingerprint in stored.difference(wanted)]
        self._database.executemany("DELETE FROM results WHERE fingerprint = ?", stale)

    def holdings(self) -> list[tuple[str, int]]:
        """Return each download's origin with the number of each attempt that it last held."""
        return self.execute("SELECT * FROM holdings ORDER BY attempt").fetchall()

    def add_holdings(self, origin: str, numbers: Iterable[int]) -> None:
        """Record that a download holds these attempts."""
        for number in numbers:
            self.execute("INSERT INTO holdings VALUES (?,?)", [origin, number])

    def delete_holdings(self, origin: str, numbers: Iterable[int]) -> None:
        """Record that a download no longer holds these attempts."""
        for number in numbers:
            self.execute("DELETE FROM holdings WHERE origin = ? AND attempt = ?", [origin, number])

    def withdraw(self, number: int) -> None:
        """Take an attempt out of the gradebook. Its record stays."""
        self.execute("INSERT OR IGNORE INTO withdrawals VALUES (?)", [number])

    def submitter_keys_from(self, origin: str) -> set[str]:
        """Return the keys of the submitters who were last seen in this download."""
        return {
            key for (key,) in self.execute("SELECT key FROM senders WHERE origin = ?", [origin])
        }

    def delete_submitter(self, key: str) -> None:
        """Forget a submitter."""
        self.execute("DELETE FROM senders WHERE key = ?", [key])

    def similarity_search(self, key: str) -> bytes | None:
        """Return the encoded search result that was saved under this key, or None."""
        encoded: bytes | None = self.fetch_value(
            "SELECT answer FROM similar WHERE question = ?", key
        )
        return encoded

    def save_similarity_search(self, level: str, key: str, encoded: bytes) -> None:
        """Save a level's encoded search result under this key, in place of the level's last one."""
        self.execute("REPLACE INTO similar VALUES (?,?,?)", [level, key, encoded])
