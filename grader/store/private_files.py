"""Keep the files that hold secrets from the machine's other users."""

import sqlite3
import sys
from contextlib import suppress
from pathlib import Path

from grader.logs import get_logger

logger = get_logger(__name__)

_OWNER_ONLY = 0o600


def make_private(path: Path) -> None:
    """Let only its owner read or write a file, if the file is there and its mode can be set.

    Some file systems, such as a USB stick's, have no modes. A class can still be graded there.
    """
    if sys.platform == "win32":  # There, a mode says only whether a file can be written.
        return
    try:
        path.chmod(path.stat().st_mode & _OWNER_ONLY)
    except FileNotFoundError:
        pass  # There is nothing to protect.
    except OSError as error:
        logger.warning("A file could not be made private: %s", error)


def connect_private(path: Path, timeout: float = 5) -> sqlite3.Connection:
    """Open or create a database that only its owner can read, for use by several threads.

    SQLite gives a new journal its database's mode, but leaves an existing journal's as it is.
    """
    # An existing file must not be opened here: closing it would drop this process's locks on it.
    # If the file cannot be made, SQLite says so.
    with suppress(OSError):
        path.touch(_OWNER_ONLY, exist_ok=False)
    for ending in ("", "-wal", "-shm", "-journal"):
        make_private(path.with_name(path.name + ending))
    return sqlite3.connect(path, timeout=timeout, isolation_level=None, check_same_thread=False)
