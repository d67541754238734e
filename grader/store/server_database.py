"""What a class's server keeps besides the ledger: codes, sessions, drafts, and hints seen."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from secrets import token_hex
from typing import Any

from grader.course.folders import Level
from grader.errors import GraderError, LimitExceeded
from grader.files import MB
from grader.i18n import phrase
from grader.store.private_files import connect_private
from grader.student.drafts import COPIES_SHOWN
from grader.submission.source import Source

# Version 1 has no table of sessions, and gets one when it is opened.
FORMAT = 2
FILE = "serve.sqlite"
MAX_STORED_MB = 50
_LEAP = 120
_TABLES = [
    "secret (value TEXT)",
    "codes (who TEXT PRIMARY KEY, hash TEXT UNIQUE)",
    "sessions (hash TEXT PRIMARY KEY, who TEXT)",
    "drafts (who TEXT, level TEXT, text TEXT, PRIMARY KEY (who, level))",
    # The most characters that one save has added to a draft.
    "leaps (who TEXT, level TEXT, size INTEGER, PRIMARY KEY (who, level))",
    "copies (who TEXT, level TEXT, text TEXT, UNIQUE (who, level, text))",
    "hints (who TEXT, level TEXT, seen INTEGER, PRIMARY KEY (who, level))",
    "stored (who TEXT PRIMARY KEY, bytes INTEGER)",
]


@contextmanager
def open_server_database(folder: Path) -> Iterator["ServerDatabase"]:
    path = folder / FILE
    with closing(connect_private(path)) as database:
        try:
            if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise GraderError(
                    phrase(
                        "{path} was written by a newer grader or another program. Upgrade, "
                        "or choose another --out.",
                        path=path,
                    )
                )
            lockers = ServerDatabase(database)
        except sqlite3.Error as error:
            raise GraderError(
                phrase(
                    "{path}: {error}. Mend that, then run the command again.",
                    path=path,
                    error=error,
                )
            ) from error
        yield lockers


class ServerDatabase:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._lock = database, threading.Lock()
        for pragma in ("journal_mode = WAL", "synchronous = NORMAL", f"user_version = {FORMAT}"):
            self.sql(f"PRAGMA {pragma}")
        for table in _TABLES:
            self.sql(f"CREATE TABLE IF NOT EXISTS {table}")
        self.sql("INSERT OR IGNORE INTO secret (rowid, value) VALUES (1, ?)", token_hex(32))
        self.secret: str = self.one("SELECT value FROM secret")

    def sql(self, query: str, *parameters: object) -> list[Any]:
        with self._lock:
            return self._database.execute(query, parameters).fetchall()

    def one(self, query: str, *parameters: object) -> Any:
        return next((row[0] for row in self.sql(query, *parameters)), None)

    def require_room(self, who: str) -> None:
        if (self.one("SELECT bytes FROM stored WHERE who = ?", who) or 0) > MAX_STORED_MB * MB:
            raise LimitExceeded(
                phrase(
                    "Your attempts have filled your {size} MB on this server. Ask your teacher.",
                    size=MAX_STORED_MB,
                )
            )

    def charge(self, who: str, size: int) -> None:
        query = "INSERT INTO stored VALUES (?,?) ON CONFLICT (who) DO UPDATE SET bytes = bytes + ?"
        self.sql(query, who, size, size)


class DraftStore:
    def __init__(self, lockers: ServerDatabase, who: str, levels: list[Level]) -> None:
        self._lockers, self._who, self._levels = lockers, who, levels

    def read(self, level: Level) -> str | None:
        query = "SELECT text FROM drafts WHERE who = ? AND level = ?"
        text: str | None = self._lockers.one(query, self._who, level.name)
        return text

    def write(self, level: Level, text: str) -> None:
        # The page saves every few seconds, in which nobody types this much.
        if (size := _added(self.read(level) or level.stub.text, text, level)) >= _LEAP:
            query = "INSERT INTO leaps VALUES (?,?,?) ON CONFLICT (who, level)"
            query += " DO UPDATE SET size = max(size, ?)"
            self._lockers.sql(query, self._who, level.name, size, size)
        self._lockers.sql("REPLACE INTO drafts VALUES (?,?,?)", self._who, level.name, text)

    def keep_copy(self, level: Level, text: str) -> None:
        own = "SELECT rowid FROM copies WHERE who = ? AND level = ? ORDER BY rowid DESC"
        self._lockers.sql("REPLACE INTO copies VALUES (?,?,?)", self._who, level.name, text)
        query = f"DELETE FROM copies WHERE rowid IN ({own} LIMIT -1 OFFSET {COPIES_SHOWN})"
        self._lockers.sql(query, self._who, level.name)

    def copies(self, level: Level) -> list[str]:
        query = "SELECT text FROM copies WHERE who = ? AND level = ? ORDER BY rowid DESC"
        return [text for (text,) in self._lockers.sql(query, self._who, level.name)]

    def came_at_once(self, level: Level, text: str) -> bool:
        query = "SELECT size FROM leaps WHERE who = ? AND level = ?"
        size: int | None = self._lockers.one(query, self._who, level.name)
        return size is not None and size >= 0.7 * _added("", text, level)

    def module(self, path: str) -> Source | None:
        """Their draft of another level, as `level2.py` would be in a workspace."""
        texts = (self.read(level) for level in self._levels if path == f"{level.name}.py")
        return next((Source(path, text) for text in texts if text), None)

    def hints_seen(self, level: Level) -> int:
        query = "SELECT seen FROM hints WHERE who = ? AND level = ?"
        return self._lockers.one(query, self._who, level.name) or 0

    def see_a_hint(self, level: Level) -> None:
        seen = min(self.hints_seen(level) + 1, len(level.hints))
        self._lockers.sql("REPLACE INTO hints VALUES (?,?,?)", self._who, level.name, seen)


def _added(before: str, after: str, level: Level) -> int:
    """How much longer its code has grown, apart from the stub's."""
    given = set(level.stub.code)

    def size(text: str) -> int:
        lines = ("".join(line.partition("#")[0].split()) for line in text.split("\n"))
        return sum(len(line) for line in lines if line not in given)

    return size(after) - size(before)
