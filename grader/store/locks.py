"""Let only one batch, and only one server, use a results folder at a time."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from grader.errors import GraderError
from grader.i18n import Phrase, phrase

LockHolder = Literal["batch", "server"]


@contextmanager
def exclusive_lock(folder: Path, holder: LockHolder) -> Iterator[None]:
    """Make the folder and hold its lock, which the system frees however the process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(folder / f".{holder}.lock", timeout=1)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise GraderError(_in_use_message(folder, holder)) from None
        yield


def is_locked(folder: Path, holder: LockHolder) -> bool:
    """Say whether another process holds a folder's lock."""
    path = folder / f".{holder}.lock"
    if not path.exists():
        return False
    with closing(sqlite3.connect(path, timeout=0)) as lock:
        try:
            lock.execute("SELECT 1 FROM sqlite_master")
        except sqlite3.OperationalError:
            return True
    return False


def _in_use_message(folder: Path, holder: LockHolder) -> Phrase:
    if holder == "batch":
        return phrase("Another batch is using {path}. Wait for it to end.", path=folder)
    return phrase(
        "Another server is using {path}. Open its address, or stop it first.", path=folder
    )
