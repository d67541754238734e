"""Databases that are on no disk, and last only as long as the process."""

import sqlite3
from pathlib import Path

from grader.store.database import store_on
from grader.store.server_database import ServerDatabase
from grader.store.tables import Store


def store_in_memory(folder: Path) -> Store:
    """Return an empty store. It writes nothing to `folder` unless a course is checked out."""
    return store_on(folder, _connect())


def server_database_in_memory() -> ServerDatabase:
    """Return an empty database for drafts."""
    return ServerDatabase(_connect())


def _connect() -> sqlite3.Connection:
    return sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
