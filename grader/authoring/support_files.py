"""The helpers and data that lie beside a test file, a runner or a solution."""

import re
from pathlib import Path

from grader.course.folders import test_files
from grader.files import files_in
from grader.submission.reading import read_submission

_NOT_DATA = (".py", ".ipynb", ".pyc", ".md")


def helpers_of(path: Path, solution: Path) -> dict[str, bytes]:
    """The modules that it imports, other than the solution and what only that imports."""
    starts = [path, *path.parent.glob("conftest.py")] if path in test_files(path.parent) else [path]
    sources = [source for start in starts for source in read_submission(start, solution).sources]
    modules = {source.file for source in sources if not source.imported_as} - {path.name}
    return {name: (path.parent / name).read_bytes() for name in sorted(modules)}


def data_of(folder: Path, code: str) -> dict[str, bytes]:
    """The files and folders that `code` names, or names by a pattern such as `*.csv`."""
    strings = " ".join(re.findall(r"""["'][^"'\n]*["']""", code))
    found = {}
    for entry in folder.iterdir():
        named = re.search(rf"""["'/]{re.escape(entry.name)}["'/]""", strings)
        by_pattern = entry.suffix and re.search(
            rf"""[*}}"']{re.escape(entry.suffix)}["']""", strings
        )
        if (named or by_pattern) and not entry.name.startswith("."):
            for path in files_in(entry) if entry.is_dir() else [entry]:
                if path.suffix not in _NOT_DATA:
                    found[path.relative_to(folder).as_posix()] = path.read_bytes()
    return found
