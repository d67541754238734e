"""The folder that tests run in, and the files in it that tests pass to the student's code.

The test process and the student's process have different folders. So a file has a "shared name",
which is its path from the working folder, with forward slashes.
"""

import os
import shutil
import sys
import tempfile
from importlib import invalidate_caches
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from grader.files import files_in

BYTECODE_DIR = "__pycache__"
TEMP_DIR = "tmp"
# The subfolder of `TEMP_DIR` that pytest keeps for its whole session.
PYTEST_TEMP_DIR = "by-test"
# A longer string is not taken for a path.
_MAX_PATH_LENGTH = 300


class WorkDir:
    """A process's working folder, in which `files` have been written.

    For `private_files` and `linked`, see `Collect`.
    """

    def __init__(
        self, folder: Path, files: dict[str, bytes], private_files: list[str], linked: list[str]
    ) -> None:
        self.folder = folder
        self.temp_dir = folder / TEMP_DIR
        self.files = files
        self._private_files = set(private_files)
        # The student's process has these already.
        self._never_sent = {"data", *linked}

    def enter(self) -> None:
        """Work in this folder, import modules from it, and forget those of an earlier run."""
        os.chdir(self.folder)
        self.temp_dir.mkdir(exist_ok=True)
        tempfile.tempdir = str(self.temp_dir)
        if sys.path[0] == str(self.folder):
            _forget_modules_in(self.folder)
        else:
            sys.path.insert(0, str(self.folder))

    def remove_files_of(self, earlier: "WorkDir") -> None:
        """Remove the files that only an earlier run had, since they may have been hidden."""
        for name in earlier.files.keys() - self.files.keys():
            (self.folder / name).unlink(missing_ok=True)
            (self.folder / "data" / name).unlink(missing_ok=True)
        # There is no bytecode if the earlier run loaded no test files.
        shutil.rmtree(self.folder / BYTECODE_DIR, ignore_errors=True)

    def is_private(self, name: str) -> bool:
        """Return whether this is a private file, the copy of one in `data/`, or bytecode."""
        if BYTECODE_DIR in name:
            return True
        return name in self._private_files or name.removeprefix("data/") in self._private_files

    def has_module(self, module_name: str) -> bool:
        """Return whether a module was imported from this folder."""
        return _is_module_in(module_name, self.folder)

    def shared_name(self, argument: Any) -> str:
        """Return an argument's shared name if it may be a path in this folder, or else ""."""
        if type(argument) is str:
            if not _looks_like_path(argument):
                return ""
        elif not issubclass(type(argument), PurePath):  # `isinstance` could ask a proxy.
            return ""

        path = Path(os.path.abspath(argument))
        if self.temp_dir in path.parents:
            return f"{TEMP_DIR}/{path.relative_to(self.temp_dir).as_posix()}"
        if self.folder in path.parents:
            return path.relative_to(self.folder).as_posix()
        return ""

    def local_path(self, name: str) -> Path:
        """Return the path that a shared name has in this process."""
        first_part, _slash, rest = name.partition("/")
        if first_part == TEMP_DIR:
            return self.temp_dir / rest
        return self.folder / name

    def files_to_send(self, name: str) -> dict[str, bytes | None]:
        """Return the files to send to the student's process for a shared name.

        A file that does not exist has None. So does a folder, whose name ends with a slash.
        """
        first_part = name.removeprefix("data/").partition("/")[0]
        if first_part in self._never_sent:
            return {}

        path = self.local_path(name)
        if not os.path.isdir(path):
            content = path.read_bytes() if os.path.isfile(path) else None
            return {name: content}

        contents: dict[str, bytes | None] = {f"{name}/": None}
        for file in files_in(path):
            contents[f"{name}/{file.relative_to(path).as_posix()}"] = file.read_bytes()
        return contents


def is_shared(name: str, shared: dict[str, bytes | None]) -> bool:
    """Return whether a name from the student's code was shared, or lies in a shared folder."""
    path = PurePosixPath(name)
    if ".." in path.parts or "\\" in name or ":" in name:
        return False
    return name in shared or any(f"{folder}/" in shared for folder in (path, *path.parents))


def _forget_modules_in(folder: Path) -> None:
    """Make the next import of each module in this folder load its file again."""
    for name in list(sys.modules):
        if _is_module_in(name, folder):
            del sys.modules[name]
    invalidate_caches()


def _looks_like_path(text: str) -> bool:
    if len(text) > _MAX_PATH_LENGTH or not text.isprintable():
        return False
    return "." in text or os.sep in text


def _is_module_in(module_name: str, folder: Path) -> bool:
    """Return whether a module was imported from `folder`, without calling its `__getattr__`."""
    attributes = getattr(sys.modules.get(module_name), "__dict__", {})
    location = attributes.get("__file__")
    if not location:  # A namespace package has only folders.
        package_folders = attributes.get("__path__", ())
        location = next(iter(package_folders), "")
    return str(location).startswith(str(folder))
