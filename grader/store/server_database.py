"""What a server keeps besides the store: sign-in codes, sessions, drafts and hints seen.

The column `who` holds a user's key.
"""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from typing import Any

from grader.errors import LimitExceeded
from grader.files import MB
from grader.i18n import phrase
from grader.store.errors import database_error, unknown_format_error
from grader.store.private_files import connect_private

# Version 1 has no sessions, and version 2 no `draft_state`. Up to version 3, a table `copies` has
# the texts that were replaced. Opening such a file adds the tables, and moves those texts.
FORMAT = 4
FILE = "serve.sqlite"
MAX_STORED_MB = 50
_TABLES = [
    "secret (value TEXT)",
    "codes (who TEXT PRIMARY KEY, hash TEXT UNIQUE)",
    "sessions (hash TEXT PRIMARY KEY, who TEXT)",
    "drafts (who TEXT, level TEXT, text TEXT, PRIMARY KEY (who, level))",
    # When each draft was saved, its hash unless it is the stub, and the hash that was evaluated.
    """draft_state (
        who TEXT, level TEXT, saved_at TEXT, saved TEXT, evaluated TEXT NOT NULL DEFAULT '',
        PRIMARY KEY (who, level)
    )""",
    # The most characters that one save has added to a draft.
    "leaps (who TEXT, level TEXT, size INTEGER, PRIMARY KEY (who, level))",
    # A `content` is a text's difference from its `stub`: see draft_versions.py.
    "stubs (id INTEGER PRIMARY KEY, hash TEXT UNIQUE, text TEXT)",
    """draft_versions (
        id INTEGER PRIMARY KEY AUTOINCREMENT, who TEXT, level TEXT, saved_at TEXT, typed_since TEXT,
        bytes_so_far INTEGER NOT NULL DEFAULT 0, stub INTEGER, content BLOB
    )""",
    """attempt_texts (
        who TEXT, attempt INTEGER, stub INTEGER, content BLOB, PRIMARY KEY (who, attempt)
    )""",
    "hints (who TEXT, level TEXT, seen INTEGER, PRIMARY KEY (who, level))",
    "stored (who TEXT PRIMARY KEY, bytes INTEGER)",
]


@contextmanager
def open_server_database(folder: Path) -> Iterator["ServerDatabase"]:
    """Open the server's database in a results folder or a workspace's, or create it."""
    path = folder / FILE
    with closing(connect_private(path)) as connection:
        try:
            if connection.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise unknown_format_error(path)
            database = ServerDatabase(connection)
        except sqlite3.Error as error:
            raise database_error(path, error) from error
        yield database


def unevaluated_drafts(folder: Path) -> dict[str, dict[str, datetime | None]]:
    """Return, by user, when each draft that has not been evaluated was saved, by its level.

    The time is None for a draft of an older release, which may or may not have been evaluated.
    """
    drafts: dict[str, dict[str, datetime | None]] = {}
    if (folder / FILE).exists():
        with open_server_database(folder) as database:
            for user, level, saved_at in database.execute(
                "SELECT who, level, saved_at FROM draft_state WHERE saved NOT IN ('', evaluated)"
            ):
                drafts.setdefault(user, {})[level] = saved_at and datetime.fromisoformat(saved_at)
    return drafts


class ServerDatabase:
    """The server's database, which all its threads share. `secret` signs the cookies."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._lock = threading.RLock()
        self.execute("PRAGMA journal_mode = WAL")
        self.execute("PRAGMA synchronous = NORMAL")
        if self.fetch_value("PRAGMA user_version") < FORMAT:
            self._upgrade()
        self.secret: str = self.fetch_value("SELECT value FROM secret")

    def _upgrade(self) -> None:
        with self.transaction():
            if self.fetch_value("PRAGMA user_version") == FORMAT:
                return  # Another process has just done it.
            for table in _TABLES:
                self.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            self.execute("CREATE INDEX IF NOT EXISTS versions ON draft_versions (who, level)")
            self.execute("INSERT OR IGNORE INTO secret (rowid, value) VALUES (1, ?)", token_hex(32))
            self.execute(
                "INSERT OR IGNORE INTO draft_state (who, level, saved)"
                " SELECT who, level, '?' FROM drafts"
            )
            if self.execute("PRAGMA table_info(copies)"):
                self.execute(
                    "INSERT INTO draft_versions (who, level, content)"
                    " SELECT who, level, text FROM copies ORDER BY rowid"
                )
                self.execute("DROP TABLE copies")
            self.execute(
                "INSERT INTO draft_versions (who, level, saved_at, content)"
                " SELECT who, level, saved_at, text FROM drafts JOIN draft_state USING (who, level)"
            )
            self.execute(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Run the block's statements as one, with no other thread's between them."""
        with self._lock, self._connection:
            self.execute("BEGIN IMMEDIATE")
            yield

    def flush(self) -> None:
        """Move all changes from SQLite's log into the main file, so that it alone is whole."""
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def execute(self, query: str, *parameters: object) -> list[Any]:
        """Run one statement, and return all its rows."""
        with self._lock:
            return self._connection.execute(query, parameters).fetchall()

    def fetch_value(self, query: str, *parameters: object) -> Any:
        """Return the first value of a query's first row, or None if it has no rows."""
        rows = self.execute(query, *parameters)
        return rows[0][0] if rows else None

    def sign_in_hashes(self) -> dict[str, str]:
        """Return the hash of each user's sign-in code, by the user's key."""
        return dict(self.execute("SELECT * FROM codes"))

    def save_sign_in_hash(self, user: str, sign_in_hash: str) -> None:
        """Store the hash of a user's new sign-in code, in place of the old one."""
        self.execute("REPLACE INTO codes VALUES (?,?)", user, sign_in_hash)

    def require_within_quota(self, user: str) -> None:
        """Raise if a student's attempts and results take more space than is allowed."""
        bytes_used = self.fetch_value("SELECT bytes FROM stored WHERE who = ?", user) or 0
        if bytes_used > MAX_STORED_MB * MB:
            raise LimitExceeded(
                phrase(
                    "Your attempts have used all {size} MB of your space on this server. Ask your "
                    "teacher for help.",
                    size=MAX_STORED_MB,
                )
            )

    def add_bytes_used(self, user: str, size: int) -> None:
        """Count `size` more bytes against a student's quota."""
        query = "INSERT INTO stored VALUES (?,?) ON CONFLICT (who) DO UPDATE SET bytes = bytes + ?"
        self.execute(query, user, size, size)
