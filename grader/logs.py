"""Set up `logging`, which records each failure that the grader carries on after.

A log goes to a file and not to the terminal, because a traceback can show a hidden case or the
solution. Code in the sandbox does not log: it reports a failure to the grader instead.
"""

import logging
import os
import threading
import time
import traceback
from collections import Counter
from pathlib import Path
from queue import SimpleQueue

from grader.files import MB, user_folder

SERVER_LOG = "server.log"
_USER_LOG = "grader.log"
_MAX_BYTES = 5 * MB
_OLD_FILES_KEPT = 2
_MAX_LINE_LENGTH = 2000
_SECONDS_BETWEEN_REPEATS = 60
# These libraries log the errors in the callbacks that they run for the server. Flask is not
# listed, because it names its logger after our own module.
_LIBRARY_LOGGERS = ("tornado.application", "tornado.general", "asyncio", "concurrent.futures")
# The attribute of an error that holds the text of its traceback in a worker process.
_WORKER_TRACEBACK = "grader_worker_traceback"

_package_logger = logging.getLogger("grader")
# Without a handler, Python would print our records in a program that only uses the API.
_package_logger.addHandler(logging.NullHandler())
# In a worker process, the records that have not been sent to its parent yet.
_unsent_records = SimpleQueue[logging.LogRecord]()


def get_logger(module_name: str) -> logging.Logger:
    """Return a module's logger. Importing it from here makes sure that the set-up has run."""
    return logging.getLogger(module_name)


def get_throttled_logger(name: str) -> logging.Logger:
    """Return a logger for records that a stranger can cause. It drops a record's quick repeats."""
    logger = logging.getLogger(name)
    if not logger.filters:
        logger.addFilter(_Throttle())
    return logger


def log_to_user_file() -> None:
    """Send a command's warnings and errors to the user's own log."""
    _use_handler(_LogFile(None, logging.WARNING))
    threading.excepthook = _log_thread_error
    if _is_debugging():
        terminal = logging.StreamHandler()
        terminal.setFormatter(_Formatter())
        _package_logger.addHandler(terminal)


def log_to_server_file(folder: Path) -> None:
    """Send all records to the server's log in this folder, and no longer to the user's own."""
    path = folder / SERVER_LOG
    others = [handler for handler in _package_logger.handlers if not isinstance(handler, _LogFile)]
    _package_logger.handlers = [*others, _LogFile(path, logging.INFO)]

    library_file = _LogFile(path, logging.WARNING)
    library_file.addFilter(_Throttle())
    for name in _LIBRARY_LOGGERS:
        logger = logging.getLogger(name)
        # Python prints the records of a logger that has no handler, and that must not stop.
        if not logger.hasHandlers() and logging.lastResort:
            logger.addHandler(logging.lastResort)
        logger.addHandler(library_file)


def log_to_parent() -> None:
    """Keep a worker process's records until `take_unsent_records` is called."""
    from logging.handlers import QueueHandler

    # This handler turns a record's arguments and traceback into text, so it can be pickled.
    _use_handler(QueueHandler(_unsent_records))


def take_unsent_records() -> list[logging.LogRecord]:
    """Return what this worker process has logged since the last call."""
    records = []
    while not _unsent_records.empty():
        records.append(_unsent_records.get())
    return records


def log_worker_records(records: list[logging.LogRecord]) -> None:
    """Log the records that a worker process sent, as if they had been made in this process."""
    for record in records:
        logger = logging.getLogger(record.name)
        if logger.isEnabledFor(record.levelno):
            logger.handle(record)


def attach_worker_traceback(error: BaseException, text: str) -> None:
    """Make the log show `text` with this error, because pickling drops an error's traceback.

    The text is not made a cause or a note of the error, because a terminal would show those.
    """
    vars(error)[_WORKER_TRACEBACK] = text


class RepeatedTaskLog:
    """Logs the failure of a task that is tried again and again, once until the failure changes."""

    def __init__(self, logger: logging.Logger, task: str) -> None:
        self._logger = logger
        self._task = task
        self._last_failure: tuple[type, str] | None = None

    def failed(self, error: Exception) -> None:
        """Log the error, unless the last try failed in the same way."""
        failure = (type(error), str(error))
        if failure != self._last_failure:
            self._logger.error("%s failed", self._task, exc_info=error)
        self._last_failure = failure

    def succeeded(self) -> None:
        """Log that the task works again, if the last try failed."""
        if self._last_failure:
            self._logger.info("%s works again", self._task)
        self._last_failure = None


def _is_debugging() -> bool:
    return bool(os.environ.get("GRADER_DEBUG"))


def _use_handler(handler: logging.Handler) -> None:
    """Send the grader's records to this handler and to no other."""
    _package_logger.setLevel(logging.DEBUG if _is_debugging() else logging.INFO)
    _package_logger.propagate = False
    _package_logger.handlers = [handler]


def _log_thread_error(failure: threading.ExceptHookArgs) -> None:
    """Log the error that ended a thread, and then let Python print it as usual."""
    if failure.exc_type is not SystemExit:
        _package_logger.error("A background thread failed", exc_info=failure.exc_value)
    threading.__excepthook__(failure)


class _Throttle(logging.Filter):
    """Lets through one record of each kind a minute, and adds how many it has dropped.

    A record's kind is the place that logs it and the place that raised its error. The text does
    not count, because a stranger can vary it. So a flood of one kind hides no other failure.
    """

    def __init__(self) -> None:
        super().__init__()
        self._lock = threading.Lock()
        self._quiet_until: dict[object, float] = {}
        self._dropped = Counter[object]()

    def filter(self, record: logging.LogRecord) -> bool:
        kind = (record.pathname, record.lineno, _place_of_error(record))
        now = time.monotonic()
        with self._lock:
            if now < self._quiet_until.get(kind, now):
                self._dropped[kind] += 1
                return False
            self._quiet_until[kind] = now + _SECONDS_BETWEEN_REPEATS
            dropped = self._dropped.pop(kind, 0)

        if dropped:
            record.msg = f"{record.msg} (after {dropped} more like it, which were not logged)"
        return True


def _place_of_error(record: logging.LogRecord) -> tuple[str, int] | None:
    """Return the file and the line that raised a record's error, if it has one."""
    if not record.exc_info or not record.exc_info[2]:
        return None
    frame, line = list(traceback.walk_tb(record.exc_info[2]))[-1]
    return frame.f_code.co_filename, line


class _Formatter(logging.Formatter):
    """Formats a record so that a student's text cannot pose as a record or control a terminal.

    Only the first line of a record starts at the margin.
    """

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        if record.exc_info:
            worker_traceback = getattr(record.exc_info[1], _WORKER_TRACEBACK, "")
            if worker_traceback:
                text += f"\nIt was raised in a worker process:\n{worker_traceback.rstrip()}"
        return "\n    ".join(_safe_line(line) for line in text.split("\n"))


def _safe_line(line: str) -> str:
    """Return the line, cut short if it is very long, with its control characters spelled out."""
    if len(line) > _MAX_LINE_LENGTH:
        line = line[:_MAX_LINE_LENGTH] + "..."
    if line.isprintable():
        return line
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)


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
        try:
            path = self._path or _make_user_folder() / _USER_LOG
            with open(path, "a", encoding="utf-8", opener=_open_private) as file:
                file.write(self.format(record) + "\n")
            if path.stat().st_size > _MAX_BYTES:
                _rotate(path)
        except OSError:
            pass  # A full disk must not stop the grading, and there is nowhere to record it.


def _make_user_folder() -> Path:
    folder = user_folder()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _rotate(path: Path) -> None:
    """Rename `server.log.1` to `server.log.2`, and `server.log` to `server.log.1`."""
    for number in range(_OLD_FILES_KEPT, 0, -1):
        newer = Path(f"{path}.{number - 1}") if number > 1 else path
        if newer.exists():
            newer.replace(f"{path}.{number}")
