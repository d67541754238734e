"""What a submission has used, sampled from outside its process."""

import sys
import time
from contextlib import suppress

from grader.sandbox.protocol import MAX_THREADS, Limits
from grader.values import Failure

TICK_SECONDS = 0.1
# Once the time is up, each remaining case gets this share of it. That is enough for the hidden
# cases to confirm the public ones that had passed.
_OVERTIME_SHARE = 1 / 20


class Meter:
    """`cpu` is CPU time. `own` adds time asleep, but not time spent waiting for a busy core."""

    def __init__(self, limits: Limits) -> None:
        self.cpu = self.own = 0.0
        self.overtime = False
        self._limits = limits
        self._pid, self._last_time = 0, 0.0
        self._baseline: tuple[float, int | None] | None = None
        self._cpu_limit, self._own_limit = limits.cpu_seconds, 2 * limits.cpu_seconds

    def watch(self, pid: int, fresh: bool) -> None:
        """`fresh`: the process was forked for this submission, so all that it has used counts."""
        self._pid = pid
        self._last_time = time.monotonic()
        self._baseline = (0.0, None) if fresh else None

    def begin_case(self) -> None:
        self._last_time = max(self._last_time, time.monotonic() - TICK_SECONDS)
        if self.overtime:
            grace = self._limits.cpu_seconds * _OVERTIME_SHARE
            self._cpu_limit, self._own_limit = self.cpu + grace, self.own + 2 * grace

    def sample(self) -> Failure | None:
        """The limit that has been passed, if any. Cheap to call between ticks."""
        elapsed = time.monotonic() - self._last_time
        if elapsed < TICK_SECONDS:
            return None
        self._last_time += elapsed
        import psutil

        with suppress(psutil.Error):  # It has ended, which the channel is about to show.
            process = psutil.Process(self._pid)
            with process.oneshot():
                cpu, memory = sum(process.cpu_times()[:2]), process.memory_info().rss
                threads, status = process.num_threads(), process.status()
            last_cpu, first_memory = self._baseline or (cpu, None)
            self._baseline = (cpu, first_memory or memory)
            # Windows calls every live process running. A long gap means that we were suspended.
            asleep = status == psutil.STATUS_SLEEPING or sys.platform == "win32"
            self.cpu += cpu - last_cpu
            self.own += min(elapsed, 3 * TICK_SECONDS) if asleep else cpu - last_cpu
            if memory - (first_memory or memory) > self._limits.memory_mb << 20:
                return Failure("memory")
            if threads > MAX_THREADS:
                return Failure("blocked", f"{threads} threads")
        if self.cpu > self._cpu_limit or self.own > self._own_limit:
            self.overtime = True
            return Failure("timeout" if self.cpu > self._cpu_limit else "asleep")
        return None
