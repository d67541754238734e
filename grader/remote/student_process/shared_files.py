"""Write the files that a test passes to a call, and find out what the call did to them."""

import os
from pathlib import Path

from grader.remote.student_process.protocol import FileContents


def write_files(files: FileContents) -> None:
    """Make the files in the working folder match the test's. A symbolic link is left alone."""
    for name, content in files.items():
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            os.makedirs(name, exist_ok=True)
        elif os.path.islink(name):
            continue
        elif content is None:
            path.unlink(missing_ok=True)
        else:
            path.write_bytes(content)


def changed_files(before: FileContents) -> FileContents:
    """Return those of the files that have changed, and any new ones in the folders among them.

    A file that has been deleted has None for its contents.
    """
    paths: list[Path] = []
    for name in before:
        if name.endswith("/"):
            paths += Path(name).rglob("*")
        else:
            paths.append(Path(name))

    after: FileContents = {}
    for path in paths:
        if path.is_file() and not path.is_symlink():
            after[path.as_posix()] = path.read_bytes()

    names = {*after, *before}
    return {name: after.get(name) for name in names if after.get(name) != before.get(name)}
