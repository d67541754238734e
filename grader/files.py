"""List files, write them safely, and find the user's own folders.

Every command loads this module, so libraries are imported only where they are used.
"""

import os
import re
from pathlib import Path

MB = 1 << 20


def files_in(folder: Path) -> list[Path]:
    """Return the folder's files at any depth, sorted, without hidden files and Python's caches."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)


def natural_sort_key(name: str) -> list[tuple[int, str]]:
    """Return a sort key that puts level2 before level10."""
    key = []
    for part in re.split(r"(\d+)", name):
        digit_count = len(part) if part.isdecimal() else 0
        key.append((digit_count, part))
    return key


def cache_folder() -> Path:
    """Return the user's folder for files that the grader can make again."""
    from platformdirs import user_cache_path

    return user_cache_path("level-grader", appauthor=False)


def user_folder() -> Path:
    """Return the user's folder for files that the grader must keep."""
    from platformdirs import user_data_path

    return user_data_path("level-grader", appauthor=False)


def write_atomic(path: Path, content: bytes, *, private: bool = False) -> None:
    """Replace `path` in one step. Only its owner can read a `private` file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(8).hex()}.grader-partial")
    try:
        if private:
            partial.touch(0o600)
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from error


def remove_partial_files(folder: Path) -> None:
    """Delete the unfinished files that `write_atomic` left when its process was killed."""
    for partial in folder.rglob(".*.grader-partial"):
        partial.unlink()
