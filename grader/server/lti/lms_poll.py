"""Read something from the LMS now and then, and remember how that went."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from grader.gradebook import dates
from grader.i18n import Wording, phrase
from grader.logs import RepeatedTaskLog, get_logger
from grader.lti.errors import LmsError
from grader.lti.shared_call import SharedCall

logger = get_logger(__name__)

_RETRY_SECONDS = 30
_SECONDS_WHEN_HURRIED = 3
_HURRY_SECONDS = 15 * 60


class LmsPoll:
    """Calls `read` in a thread of its own, every so many `seconds`. `task` is for the log."""

    def __init__(self, task: str, read: Callable[[], None], seconds: float) -> None:
        self._read = read
        self._seconds = seconds
        self._log = RepeatedTaskLog(logger, task)
        self._call = SharedCall(self._read_and_record)
        self._due_at = 0.0
        self._hurry_until = 0.0
        self.last_read: datetime | None = None
        # Why the last try failed, if it did.
        self.problem: Wording = ""

    def start(self) -> None:
        """Have it read again, and do not wait."""
        now = time.monotonic()
        self._due_at = now + (_SECONDS_WHEN_HURRIED if now < self._hurry_until else self._seconds)
        self._call.start()

    def expect_change(self) -> None:
        """Read every few seconds for a while, since the teacher is editing the LMS."""
        self._hurry_until = time.monotonic() + _HURRY_SECONDS
        self._due_at = 0

    def start_if_due(self) -> None:
        """Like `start`, if the time has come."""
        if time.monotonic() >= self._due_at:
            self.start()

    def read_now(self) -> None:
        """Have it read again, and wait a few seconds for that."""
        with suppress(LmsError):  # The reading goes on, and records its own failure.
            self._call.run_and_wait()

    def _read_and_record(self) -> None:
        try:
            self._read()
        except Exception as error:  # noqa: BLE001 (Nobody may be waiting to hear of it.)
            self._log.failed(error)
            self.problem = phrase("The server failed. Its log says why.")
            if isinstance(error, LmsError):
                self.problem = error.reason
            self._due_at = time.monotonic() + _RETRY_SECONDS
        else:
            self._log.succeeded()
            self.problem = ""
            self.last_read = dates.now()
