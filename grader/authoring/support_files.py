"""Find the helper modules and data files that a test file, a runner or a solution needs."""

import re
from pathlib import Path

from grader.course.folders import find_test_files
from grader.files import files_in
from grader.submission.reading import read_submission

_NON_DATA_SUFFIXES = (".py", ".ipynb", ".pyc", ".md")


def helper_modules(path: Path, solution: Path) -> dict[str, bytes]:
    """Return the modules beside the file at `path` that it imports. A test also gets conftest.py.

    The solution is left out, and so are the modules that only the solution imports.
    """
    entry_points = [path]
    if path in find_test_files(path.parent):
        entry_points += path.parent.glob("conftest.py")

    names = set()
    for entry_point in entry_points:
        for source in read_submission(entry_point, solution).sources:
            if not source.imported_as:
                names.add(source.file)
    names.discard(path.name)
    return {name: (path.parent / name).read_bytes() for name in sorted(names)}


def data_files_named_in(code: str, folder: Path) -> dict[str, bytes]:
    """Return the data files in `folder` that `code` names, or that are in a folder it names."""
    string_literals = " ".join(re.findall(r"""["'][^"'\n]*["']""", code))
    data_files = {}
    for entry in folder.iterdir():
        if entry.name.startswith(".") or not _is_named_in(string_literals, entry):
            continue
        paths = files_in(entry) if entry.is_dir() else [entry]
        for path in paths:
            if path.suffix not in _NON_DATA_SUFFIXES:
                data_files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return data_files


def _is_named_in(string_literals: str, entry: Path) -> bool:
    """Return whether a string names this file or folder, in full or by a pattern like `*.csv`."""
    if re.search(rf"""["'/]{re.escape(entry.name)}["'/]""", string_literals):
        return True
    if not entry.suffix:
        return False
    return bool(re.search(rf"""[*}}"']{re.escape(entry.suffix)}["']""", string_literals))
