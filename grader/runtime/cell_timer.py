"""Interrupt a notebook's cell that takes too long, so that the cells after it can still run."""

import _thread
import signal
import time
import traceback
from collections.abc import Container
from types import CodeType, FrameType

from grader.runtime.failures import CellTimeout
from grader.values import Failure

_POLL_SECONDS = 0.1
# A function that has been interrupted once gets only this share of the time after that.
_SHARE_AFTER_A_TIMEOUT = 0.1
_interrupted_functions: set[CodeType] = set()


class CellTimer:
    """Gives each cell `seconds` of CPU time. Only code from `student_files` is interrupted.

    A thread does the timing, because Windows has no timer signals.
    """

    def __init__(self, seconds: float, student_files: Container[str]) -> None:
        self._seconds = seconds
        self._student_files = student_files
        self._is_running = True
        self.begin_cell()
        signal.signal(signal.SIGINT, self._interrupt_if_due)
        _thread.start_new_thread(self._watch, ())

    def begin_cell(self) -> None:
        """Count the time from now."""
        self._start = time.process_time()

    def stop(self) -> None:
        """Interrupt nothing more."""
        self._is_running = False

    @property
    def _share_used(self) -> float:
        return (time.process_time() - self._start) / self._seconds

    def _watch(self) -> None:
        while self._is_running:
            if self._share_used > _SHARE_AFTER_A_TIMEOUT:
                _thread.interrupt_main()
            time.sleep(_POLL_SECONDS)

    def _interrupt_if_due(self, _signal: int, frame: FrameType | None) -> None:
        running = [one.f_code for one, _line in traceback.walk_stack(frame)]
        students = [code for code in running if code.co_filename in self._student_files]
        if not students or not self._is_running:
            return
        is_known = not _interrupted_functions.isdisjoint(students)
        if self._share_used > (_SHARE_AFTER_A_TIMEOUT if is_known else 1):
            _interrupted_functions.add(students[0])
            raise CellTimeout(Failure("timeout", f"{self._seconds:g}"))
