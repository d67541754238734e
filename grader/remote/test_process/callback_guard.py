"""Limit what a test's function can be made to do while the student's code is calling it.

A test may pass a spy on `open`, or a wrapper round `eval` or `getattr`, and the student chooses its
arguments. The sandbox protects the rest of the machine from such a call. This guard protects what
the test process itself holds: the tests, their held-back data, the solution and the grader's
channel.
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
# How deeply nested containers are searched for those names.
_MAX_SEARCH_DEPTH = 3

# The beginnings of the names of those audit events that can reach anything in the process.
_UNSAFE_EVENT_PREFIXES = (
    "exec", "marshal.load", "code.__new__", "function.__new__", "pickle.find_class", "ctypes.",
    "gc.", "sys.settrace", "sys.setprofile", "sys._current",
)  # fmt: skip
_FILE_CHANGE_EVENTS = ("os.remove", "os.rename", "os.rmdir", "os.truncate", "sqlite3.connect")
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

# These modules run code of their own making, to build a class.
_CLASS_BUILDING_MODULES = ("collections", "dataclasses")
# The grader runs a test's code from these modules: to use a callback, and to pickle an argument.
_CALLING_MODULES = ("grader.remote.test_process.callbacks", "grader.remote.test_process.arguments")

# The guard of the callback that is running, if one is.
_active_guard: "CallbackGuard | None" = None
_is_hook_installed = False


class CallbackGuard:
    """Watches a running callback through Python's audit events, and refuses what is unsafe.

    `allows` says whether an operation was done for a right answer too. `on_refusal` is called
    whenever the guard refuses something.
    """

    def __init__(
        self, work_dir: WorkDir, allows: Callable[[str], bool], on_refusal: Callable[[], None]
    ) -> None:
        self._work_dir = work_dir
        self._allows = allows
        self._on_refusal = on_refusal

    @contextmanager
    def watching(self, arguments: list[Any]) -> Iterator[None]:
        """Check the arguments that the student's code chose, and then watch the `with` block."""
        global _active_guard, _is_hook_installed
        if _contains_internal_name(arguments):
            self.refuse("that name")
        if not _is_hook_installed:  # Not before it is needed, since it slows the whole process.
            _is_hook_installed = True
            sys.addaudithook(_audit_hook)

        outer_guard = _active_guard
        _active_guard = self
        try:
            yield
        finally:
            _active_guard = outer_guard

    def check_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Raise PermissionError if a callback may not cause this audit event."""
        if event == "open":
            path, _mode, flags = arguments
            self._check_file(path, writes=bool(flags & _WRITE_FLAGS))
        elif event in _FILE_CHANGE_EVENTS:
            path_count = 2 if event == "os.rename" else 1
            for path in arguments[:path_count]:
                self._check_file(path, writes=True)
        elif event.startswith(_UNSAFE_EVENT_PREFIXES):
            caller = sys._getframe(2)  # Frame 1 is `_audit_hook`.
            if not _is_loading_a_library(caller):
                self.refuse(event)

    def _check_file(self, path: Any, *, writes: bool) -> None:
        """Raise PermissionError if a callback may not read, or write, this file."""
        if isinstance(path, int):
            self.refuse("a file descriptor")
        if path == ":memory:":  # An SQLite database that has no file.
            return

        real_path = Path(os.path.realpath(os.fsdecode(path)))
        if self._work_dir.temp_dir in real_path.parents or real_path == Path(os.devnull):
            return
        if self._work_dir.folder not in real_path.parents:
            if writes:
                self.refuse(str(path))
            return

        name = real_path.relative_to(self._work_dir.folder).as_posix()
        operation = f"write {name}" if writes else f"read {name}"
        needs_permission = writes or self._work_dir.is_private(name)
        if needs_permission and not self._allows(operation):
            self.refuse(name)

    def refuse(self, what: str) -> None:
        """Note a refusal, and raise a PermissionError that says what was refused."""
        self._on_refusal()
        raise PermissionError(
            errno.EPERM, "your code may not make the test's function open this", what
        )


def _audit_hook(event: str, arguments: tuple[Any, ...]) -> None:
    if _active_guard:
        _active_guard.check_event(event, arguments)


def _is_loading_a_library(caller: FrameType) -> bool:
    """Return whether this frame is building a class, or is in an import that the callback began."""
    if caller.f_globals.get("__name__") in _CLASS_BUILDING_MODULES:
        return True

    frame: FrameType | None = caller
    # Frames further out than the callback's own may be importing the test file itself.
    while frame and frame.f_globals.get("__name__") not in _CALLING_MODULES:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False


def _contains_internal_name(value: Any, depth: int = 0) -> bool:
    """Return whether the value is a text with an internal name in it, or holds such a text."""
    if isinstance(value, str):
        return bool(_INTERNAL_NAME.search(value))
    if type(value) is dict:
        value = [*value, *value.values()]
    if type(value) not in (list, tuple, set) or depth > _MAX_SEARCH_DEPTH:
        return False
    return any(_contains_internal_name(item, depth + 1) for item in value)
