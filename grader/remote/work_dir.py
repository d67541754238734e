"""The folder that tests run in, and the files that they name to the student's code."""

import os
import shutil
import sys
import tempfile
from importlib import invalidate_caches
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from grader.files import files_in

BYTECODE = "__pycache__"
TEMPORARY = "tmp"
# The folder, among the temporary files, that pytest keeps for its whole session.
PYTESTS = "by-test"


class WorkDir:
    """The process's working folder, in which `files` have been laid out."""

    def __init__(
        self, folder: Path, files: dict[str, bytes], private_files: list[str], linked: list[str]
    ) -> None:
        self._linked = {"data", *linked}
        self.folder = folder
        self.temporary = folder / TEMPORARY
        self.files = files
        self._private_files = set(private_files)

    def enter(self) -> None:
        """Make its modules the ones that are imported, and forget those of an earlier run."""
        os.chdir(self.folder)
        self.temporary.mkdir(exist_ok=True)
        tempfile.tempdir = str(self.temporary)
        if sys.path[0] == str(self.folder):
            forget_modules_in(self.folder)
        else:
            sys.path.insert(0, str(self.folder))

    def remove_files_of(self, earlier: "WorkDir") -> None:
        """Take away what an earlier run had and this one lacks, which may have been hidden."""
        for name in earlier.files.keys() - self.files.keys():
            (self.folder / name).unlink(missing_ok=True)
            (self.folder / "data" / name).unlink(missing_ok=True)
        shutil.rmtree(self.folder / BYTECODE, ignore_errors=True)

    def is_private(self, name: str) -> bool:
        """Each file is also laid out in `data/`."""
        if BYTECODE in name:
            return True
        return name in self._private_files or name.removeprefix("data/") in self._private_files

    def is_ours(self, module_name: str) -> bool:
        return _is_in(module_name, self.folder)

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


def forget_modules_in(folder: Path) -> None:
    for name in list(sys.modules):
        if _is_in(name, folder):
            del sys.modules[name]
    invalidate_caches()


def _is_in(module_name: str, folder: Path) -> bool:
    module = getattr(sys.modules.get(module_name), "__dict__", {})
    place = module.get("__file__") or next(iter(module.get("__path__", ())), "")
    return str(place).startswith(str(folder))
