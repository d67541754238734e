"""Lower the scheduling priority of a process that the grader has started."""

import math
import os
import sys
import time

HIGHEST_NICENESS = 19
_MAX_NICENESS_BY_RANK = 14
# Each step of niceness divides the share of the cores that a process gets by this.
_SHARE_PER_STEP = 1.25
# The kernel accepts only ten changes of a session's niceness each second.
_SESSION_TRIES = 5
_RETRY_SECONDS = 0.1


def niceness_by_rank(count: int, cores: int) -> list[int]:
    """Return a niceness for each of `count` busy processes, in the order in which they start.

    As many as there are cores keep their priority. After those, the nth gets `(cores / n) ** 3` of
    a usual share, down to a floor. So none starves, and all the rest together still leave
    room for short work.
    """
    steps = [3 * math.log(rank / cores, _SHARE_PER_STEP) for rank in range(1, count + 1)]
    return [min(_MAX_NICENESS_BY_RANK, max(0, round(one))) for one in steps]


def pass_on_priority(pid: int, added_niceness: int = 0) -> None:
    """Give a process this process's priority, lowered by `added_niceness`.

    Its session gets that priority too, since Linux shares the cores among sessions first.
    """
    if sys.platform == "win32":
        return
    niceness = min(HIGHEST_NICENESS, os.nice(0) + added_niceness)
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
