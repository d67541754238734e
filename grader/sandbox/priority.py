"""Lower the scheduling priority of a process that the grader has started."""

import os
import sys
import time

_HIGHEST_NICENESS = 19
# The kernel accepts only ten changes of a session's niceness each second.
_SESSION_TRIES = 5
_RETRY_SECONDS = 0.1


def pass_on_priority(pid: int, *, lowest: bool = False) -> None:
    """Give a process this process's priority, or the `lowest` one.

    Its session gets that priority too, since Linux shares the cores among sessions first.
    """
    if sys.platform == "win32":
        return
    niceness = _HIGHEST_NICENESS if lowest else os.nice(0)
    if niceness <= 0:
        return

    try:
        os.setpriority(os.PRIO_PROCESS, pid, niceness)
        _set_session_niceness(pid, niceness)
    except OSError as error:
        # This is routine: only some Linux kernels have a niceness for sessions.
        from grader.logs import get_logger  # Late, because `python_process` imports this module.

        get_logger(__name__).debug("Could not lower the priority of process %d: %s", pid, error)


def _set_session_niceness(pid: int, niceness: int) -> None:
    """Set the niceness of a process's session. Give up if the kernel stays busy."""
    for _try in range(_SESSION_TRIES):
        try:
            with open(f"/proc/{pid}/autogroup", "wb", buffering=0) as autogroup:
                autogroup.write(b"%d" % niceness)
            return
        except BlockingIOError:
            time.sleep(_RETRY_SECONDS)
