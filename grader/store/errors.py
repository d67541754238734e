"""The errors that the store and the server's database have in common."""

import sqlite3
from pathlib import Path

from grader.errors import GraderError
from grader.i18n import phrase


def unknown_format_error(path: Path) -> GraderError:
    """Return the error for a database that this release cannot read."""
    return GraderError(
        phrase(
            "{path} was written by a newer grader or another program. Upgrade, "
            "or choose another --out.",
            path=path,
        )
    )


def database_error(path: Path, error: sqlite3.Error) -> GraderError:
    """Return the error that tells the user of a failure in SQLite."""
    return GraderError(
        phrase("{path}: {error}. Fix that, then run the command again.", path=path, error=error)
    )
