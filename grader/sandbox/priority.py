"""Let a process that we have started give way to others."""

import os
import sys
import time
from contextlib import suppress

_LOWEST = 19


def pass_on_priority(pid: int, lowest: bool = False) -> None:
    """Ours, or the lowest; to its session too, since Linux shares cores among sessions first."""
    if sys.platform == "win32" or (niceness := _LOWEST if lowest else os.nice(0)) <= 0:
        return
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, pid, niceness)
        for _try in range(5):  # The kernel takes ten such changes a second.
            with suppress(BlockingIOError), open(f"/proc/{pid}/autogroup", "wb", 0) as session:
                session.write(b"%d" % niceness)
                return
            time.sleep(0.1)
