"""Copy a results folder's records at one moment, while a server or a batch may be writing."""

import os
import re
import shutil
import sqlite3
import tempfile
import time
import zipfile
from contextlib import closing
from pathlib import Path

from grader.errors import GraderError
from grader.gradebook.adjustments import ADJUSTMENTS_FILE
from grader.i18n import phrase
from grader.store import server_database
from grader.store.database import STORE_FILE, require_store
from grader.store.errors import database_error
from grader.store.private_files import connect_private

# The server's database has only the hashes of the codes, so the lists cannot be made again.
_OTHER_FILES = (ADJUSTMENTS_FILE, "teacher-code.txt", "sign-in.csv", "sign-in.html")


def copy_records(folder: Path, target: Path) -> None:
    """Copy all that a results folder cannot make again into the folder `target`."""
    require_store(folder)
    # The server's database comes first, so that every student whom it names is in the store.
    for name in (server_database.FILE, STORE_FILE):
        if (folder / name).exists():
            _copy_database(folder / name, target / name)
    for name in _OTHER_FILES:
        if (folder / name).exists():
            shutil.copy(folder / name, target / name)


def _copy_database(source: Path, target: Path) -> None:
    try:
        with (
            closing(sqlite3.connect(source, timeout=60)) as original,
            closing(connect_private(target)) as copy,
        ):
            original.backup(copy)
    except sqlite3.Error as error:
        raise database_error(source, error) from error


def write_backup(folder: Path, target: Path) -> None:
    """Write a zip that becomes a results folder when it is unpacked. Only its owner can read it."""
    if target.exists():
        raise GraderError(
            phrase("{path} exists, and will not be overwritten. Choose another name.", path=target)
        )
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".grader-backup-", dir=target.parent) as temporary:
        copies = Path(temporary, "records")
        copies.mkdir()
        copy_records(folder, copies)

        partial = Path(temporary, "backup.zip")
        partial.touch(0o600)
        with partial.open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for path in sorted(copies.iterdir()):
                    archive.write(path, path.name)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)


def write_dated_backup(folder: Path, backups: Path, keep_last: int) -> Path:
    """Write a backup such as `term-2026-03-09-033000.zip` into `backups`, and return its path.

    Only when that has succeeded are the oldest backups of the same results folder deleted.
    """
    name = folder.resolve().name
    target = backups / f"{name}-{time.strftime('%Y-%m-%d-%H%M%S')}.zip"
    write_backup(folder, target)

    pattern = re.escape(name) + r"-\d{4}-\d\d-\d\d-\d{6}\.zip"
    dated = [path for path in backups.iterdir() if re.fullmatch(pattern, path.name)]
    dated.remove(target)  # It is kept even if the clock has been put back.
    for path in sorted(dated, reverse=True)[keep_last - 1 :]:
        path.unlink()
    return target
