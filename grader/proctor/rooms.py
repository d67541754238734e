"""The folders that tests run in, and the files that they name to the student's code."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from grader.files import files_in
from grader.sandbox import links
from grader.sandbox.child.runner import lay_out

# The folder, among the temporary files, that pytest keeps for its whole session.
PYTESTS = "by-test"


class Room:
    """Each run finds it as it was furnished, with an empty folder for temporary files."""

    def __init__(
        self, folder: Path, temporary: Path, files: dict[str, bytes], linked: dict[str, str]
    ) -> None:
        self.folder, self.temporary = folder, temporary
        self.files = files
        self.folder.mkdir()
        links.copy(str(self.folder), linked)
        self._linked = {"__pycache__", "data", *linked}
        self._furnish()

    def _furnish(self) -> None:
        lay_out(str(self.folder), self.files)
        self._stamps = self._look()

    def _look(self) -> dict[str, int]:
        entries = (entry for entry in os.scandir(self.folder) if entry.name not in self._linked)
        return {entry.path: entry.stat().st_mtime_ns for entry in entries}

    def is_ours(self, module_name: str) -> bool:
        module = vars(sys.modules.get(module_name, sys))
        place = module.get("__file__") or next(iter(module.get("__path__", ())), "")
        return str(place).startswith(str(self.folder))

    @contextmanager
    def entered(self) -> Iterator[None]:
        os.chdir(self.folder)
        path, modules = sys.path[:], set(sys.modules)
        sys.path.insert(0, str(self.folder))
        try:
            yield
        finally:
            for name in list(filter(self.is_ours, sys.modules.keys() - modules)):
                del sys.modules[name]
            sys.path[:] = path
            stale = [
                name for name, stamp in self._look().items() if self._stamps.get(name) != stamp
            ]
            left = [*self.temporary.glob(f"{PYTESTS}/*"), *self.temporary.iterdir()]
            for name in (*stale, *(str(path) for path in left if path.name != PYTESTS)):
                shutil.rmtree(name, ignore_errors=True) if _is_folder(name) else os.unlink(name)
            if self._look() != self._stamps:
                self._furnish()

    def name_inside(self, argument: Any) -> str:
        """What the student's code is to call it, if it may be a path in here."""
        if type(argument) is str:
            if len(argument) > 300 or not argument.isprintable() or not {".", os.sep} & {*argument}:
                return ""
        elif not issubclass(type(argument), PurePath):
            return ""
        path = Path(os.path.abspath(argument))
        for folder, start in ((self.temporary, "tmp/"), (self.folder, "")):
            if folder in path.parents:
                return start + path.relative_to(folder).as_posix()
        return ""

    def outside(self, name: str) -> Path:
        head, _slash, rest = name.partition("/")
        return self.temporary / rest if head == "tmp" else self.folder / name

    def contents(self, name: str) -> dict[str, bytes | None]:
        """A folder's name ends with a slash."""
        if name.removeprefix("data/").partition("/")[0] in self._linked:  # It is inside already.
            return {}
        if not os.path.isdir(path := self.outside(name)):
            return {name: path.read_bytes() if os.path.isfile(path) else None}
        inside = {f"{name}/{p.relative_to(path).as_posix()}": p for p in files_in(path)}
        return {f"{name}/": None, **{inner: file.read_bytes() for inner, file in inside.items()}}


def is_among(name: str, shared: dict[str, bytes | None]) -> bool:
    """Whether a name that the student's code gave is one that was shared, or is beneath one."""
    path = PurePosixPath(name)
    if ".." in path.parts or "\\" in name or ":" in name:
        return False
    return name in shared or any(f"{parent}/" in shared for parent in (path, *path.parents))


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
