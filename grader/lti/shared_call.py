"""Let many requests wait for one call to the LMS."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from grader.i18n import phrase
from grader.lti.errors import LmsUnavailable

_MAX_WAIT_SECONDS = 8
_MIN_SECONDS_BETWEEN_CALLS = 1
# A request holds a thread while it waits. Most threads must stay free for verdicts.
_MAX_WAITING = 100


class SharedCall:
    """Runs an action in a thread of its own, once for all who have asked since it last began."""

    def __init__(self, action: Callable[[], None]) -> None:
        self._action = action
        self._thread = ThreadPoolExecutor(1)
        self._lock = threading.Lock()
        self._next_call: Future[None] | None = None
        self._earliest_start = 0.0
        self._places = threading.Semaphore(_MAX_WAITING)

    def start(self) -> Future[None]:
        """Return a call that has not begun yet, and so sees all that has happened until now."""
        with self._lock:
            if not self._next_call:
                self._next_call = self._thread.submit(self._run)
            return self._next_call

    def _run(self) -> None:
        time.sleep(max(0, self._earliest_start - time.monotonic()))
        with self._lock:
            self._next_call = None
        self._earliest_start = time.monotonic() + _MIN_SECONDS_BETWEEN_CALLS
        self._action()

    def run_and_wait(self) -> None:
        """Wait a few seconds for a call, and raise its error. Raise if it takes longer."""
        call = self.start()
        if self._places.acquire(blocking=False):
            wait([call], _MAX_WAIT_SECONDS)
            self._places.release()
        if not call.done():
            raise LmsUnavailable(phrase("The LMS is slow to answer. Try again in a minute."))
        call.result()
