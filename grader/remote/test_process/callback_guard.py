"""Limit what a test's function can be made to do while the student's code is calling it.

A test may lend a spy on `open`, or a wrapper round `eval` or `getattr`, and the student chooses its
arguments. The sandbox keeps such a call from the rest of the machine. This keeps it from what the
test process itself holds: the tests, their held-back data, the solution and the grader's channel.
"""

import errno
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

from grader.remote.work_dir import WorkDir

# Names by which `getattr` or `str.format` gets from any object to a module's variables.
_INTERNAL_NAME = re.compile(
    r"__(?!main__|name__|init__\.py)[a-z]\w*__|\b(gi|cr|ag|tb)_frame\b|\bf_(back|globals|locals)\b"
)
# How the names of audit events begin.
_REACHES_EVERYTHING = (
    "exec", "marshal.load", "code.__new__", "function.__new__", "pickle.find_class", "ctypes.",
    "gc.", "sys.settrace", "sys.setprofile", "sys._current",
)  # fmt: skip
_CHANGES_A_FILE = ("os.remove", "os.rename", "os.rmdir", "os.truncate", "sqlite3.connect")
# These run code of their own making, to build a class.
_BUILDS_CLASSES = ("collections", "dataclasses")
_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

_watching: "CallbackGuard | None" = None
_is_installed = False


class CallbackGuard:
    """`allows` says whether the same was done for a right answer. `on_refusal` hears if not."""

    def __init__(
        self, room: WorkDir, allows: Callable[[str], bool], on_refusal: Callable[[], None]
    ) -> None:
        self._room = room
        self._allows = allows
        self._on_refusal = on_refusal

    @contextmanager
    def watching(self, arguments: list[Any]) -> Iterator[None]:
        global _watching, _is_installed
        if _names_an_internal(arguments):
            self.refuse("that name")
        if not _is_installed:  # Not before it is needed, since it slows the whole process.
            _is_installed = True
            sys.addaudithook(_audit)
        outer = _watching
        _watching = self
        try:
            yield
        finally:
            _watching = outer

    def check(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            path, _mode, flags = arguments
            self._check_file(path, writes=bool(flags & _WRITES))
        elif event in _CHANGES_A_FILE:
            for path in arguments[: 2 if event == "os.rename" else 1]:
                self._check_file(path, writes=True)
        elif event.startswith(_REACHES_EVERYTHING) and not _is_loading_a_library(sys._getframe(2)):
            self.refuse(event)

    def _check_file(self, path: Any, writes: bool) -> None:
        if isinstance(path, int):
            self.refuse("a file descriptor")
        if path == ":memory:":
            return
        place = Path(os.path.realpath(os.fsdecode(path)))
        if self._room.temporary in place.parents or place == Path(os.devnull):
            return
        if self._room.folder not in place.parents:
            if writes:
                self.refuse(str(path))
            return
        name = place.relative_to(self._room.folder).as_posix()
        action = f"write {name}" if writes else f"read {name}"
        if (writes or self._room.is_private(name)) and not self._allows(action):
            self.refuse(name)

    def refuse(self, what: str) -> None:
        self._on_refusal()
        raise PermissionError(errno.EPERM, "a function of the test's may not be used on this", what)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if _watching:
        _watching.check(event, arguments)


def _is_loading_a_library(caller: FrameType) -> bool:
    if caller.f_globals.get("__name__") in _BUILDS_CLASSES:
        return True
    frame: FrameType | None = caller
    # Frames further out than the call's own may be importing the test file itself.
    while frame and frame.f_globals.get("__name__") != "grader.remote.test_process.arguments":
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False


def _names_an_internal(thing: Any, depth: int = 0) -> bool:
    if isinstance(thing, str):
        return bool(_INTERNAL_NAME.search(thing))
    if type(thing) is dict:
        thing = [*thing, *thing.values()]
    if type(thing) not in (list, tuple, set) or depth > 3:
        return False
    return any(_names_an_internal(part, depth + 1) for part in thing)
