"""Set up `logging`, which records each failure that the grader carries on after.

A log goes to a file and not to the terminal, because a traceback can show a hidden case or the
solution. Code in the sandbox does not log: it reports a failure to the grader instead.
"""

import logging
import os
from pathlib import Path

from grader.files import MB, user_folder

SERVER_LOG = "server.log"
_MAX_BYTES = 5 * MB
_OLD_FILES_KEPT = 2

_package_logger = logging.getLogger("grader")
# Without a handler, Python would print our records in a program that only uses the API.
_package_logger.addHandler(logging.NullHandler())


def get_logger(module_name: str) -> logging.Logger:
    """Return a module's logger. Importing it from here makes sure that the set-up has run."""
    return logging.getLogger(module_name)


def log_to_user_file() -> None:
    """Send a command's warnings and errors to the user's own log."""
    _package_logger.setLevel(logging.INFO)
    _package_logger.propagate = False
    _package_logger.handlers = [_LogFile(None, logging.WARNING)]
    if os.environ.get("GRADER_DEBUG"):
        _package_logger.setLevel(logging.DEBUG)
        terminal = logging.StreamHandler()
        terminal.setFormatter(_Formatter())
        _package_logger.addHandler(terminal)


def log_to_server_file(folder: Path) -> None:
    """Send all records to the server's log in this folder, and no longer to the user's own."""
    others = [handler for handler in _package_logger.handlers if not isinstance(handler, _LogFile)]
    _package_logger.handlers = [*others, _LogFile(folder / SERVER_LOG, logging.INFO)]


class _Formatter(logging.Formatter):
    """Formats a record so that a student's text cannot pose as a record or control a terminal."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        lines = super().format(record).split("\n")
        return "\n    ".join(line if line.isprintable() else repr(line) for line in lines)


class _LogFile(logging.Handler):
    """Appends to a private file of limited size. Without a `path`, that is the user's own log.

    The file is opened for each record. So a command that logs nothing makes no file, and several
    processes can share one, on Windows too.
    """

    def __init__(self, path: Path | None, level: int) -> None:
        super().__init__(level)
        self.setFormatter(_Formatter())
        self._path = path

    def emit(self, record: logging.LogRecord) -> None:
        path = self._path or user_folder() / "grader.log"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(path, "a", encoding="utf-8", opener=_open_private) as file:
                print(self.format(record), file=file)
            if path.stat().st_size > _MAX_BYTES:
                _rotate(path)
        except OSError:
            pass  # A full disk must not stop the grading, and there is nowhere to record it.


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _rotate(path: Path) -> None:
    """Rename `server.log.1` to `server.log.2`, and `server.log` to `server.log.1`."""
    for number in range(_OLD_FILES_KEPT, 0, -1):
        newer = Path(f"{path}.{number - 1}") if number > 1 else path
        if newer.exists():
            newer.replace(f"{path}.{number}")
