"""Keep the files that hold secrets from the machine's other users."""

import sqlite3
from contextlib import suppress
from pathlib import Path


def make_private(path: Path) -> None:
    """Let only its owner read or write a file, if the file is there and its mode can be set.

    Some file systems, such as a USB stick's, have no modes. A class can still be graded there.
    """
    with suppress(OSError):
        path.chmod(path.stat().st_mode & 0o600)


def connect_private(path: Path, timeout: float = 5) -> sqlite3.Connection:
    """Open or create a database that only its owner can read, for use by several threads.

    SQLite gives a new log the mode of its database, but leaves an existing log's mode as it is.
    """
    # An existing file must not be opened here: closing it would drop this process's locks on it.
    # If the file cannot be made, SQLite says so.
    with suppress(OSError):
        path.touch(0o600, exist_ok=False)
    for ending in ("", "-wal", "-shm", "-journal"):
        make_private(path.with_name(path.name + ending))
    return sqlite3.connect(path, timeout=timeout, isolation_level=None, check_same_thread=False)
