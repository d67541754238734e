"""What a submission has used, sampled from outside its process."""

import math
import os
import sys
import time
from contextlib import suppress

from grader.runtime.protocol import MAX_FILES, MAX_THREADS, Limits
from grader.values import Failure

TICK_SECONDS = 0.1
# Once the time is up, each remaining case gets this share of it. That is enough for the hidden
# cases to confirm the public ones that had passed.
_OVERTIME_SHARE = 1 / 20
# An exchange that takes less cannot have filled much memory.
_TOO_BRIEF_SECONDS = 0.005
_SLOW_AT_ONCE, _SLOW_IN_ALL = 0.25, 1.0


class ResourceMeter:
    """`cpu` is CPU time. `own` adds time asleep, but not time spent waiting for a busy core.

    Top-level trials count towards neither. Their own time is kept apart, as `trials`.
    """

    def __init__(self, limits: Limits) -> None:
        self.cpu = self.own = self.trials = 0.0
        self.overtime, self._spent_before = False, 0.0
        self._limits = limits
        # The `own` time that was used before the last `renew`.
        self.earlier = 0.0
        self.peak_bytes = 0
        self._test_limit = math.inf
        self._pid, self._last_time, self._folder = 0, 0.0, ""
        self._cpu_before: float | None = None
        self._memory_before, self._asked_at = 0, 0.0
        self._cpu_limit, self._own_limit = limits.cpu_seconds, 2 * limits.cpu_seconds

    def watch(self, pid: int, folder: str | None, counts_earlier_time: bool) -> None:
        """Begin to sample a process. A confined child has a `folder`."""
        self._pid, self._last_time = pid, time.monotonic()
        self._cpu_before = 0.0 if counts_earlier_time else None
        self._memory_before = _peak_memory(pid)
        # A tmpfs, which the kernel bounds, is not to be seen from here.
        self._folder = folder if folder and os.path.isdir(folder) else ""

    def renew(self) -> None:
        """Give the whole time again."""
        self.earlier += self.own
        self.cpu = self.own = 0.0
        self._cpu_limit, self._own_limit = self._limits.cpu_seconds, 2 * self._limits.cpu_seconds
        self.overtime = False

    def begin_exchange(self) -> None:
        self._asked_at, self._spent_before = time.monotonic(), self.own + self.trials
        self._last_time = max(self._last_time, self._asked_at - TICK_SECONDS)

    @property
    def is_slow(self) -> bool:
        spent = self.own + self.trials
        return spent > _SLOW_IN_ALL or spent - self._spent_before > _SLOW_AT_ONCE

    def begin_case(self, seconds: float = math.inf) -> None:
        """Start a case or a test, which may have a limit of its own on `own` time."""
        # The next sample may count up to a tick that was spent before now.
        self._test_limit = self.own + seconds + TICK_SECONDS
        if self.overtime:
            grace = self._limits.cpu_seconds * _OVERTIME_SHARE
            self._cpu_limit, self._own_limit = self.cpu + grace, self.own + 2 * grace

    def sample(self, in_a_trial: bool) -> Failure | None:
        """The limit that has been passed, if any. Cheap to call between ticks."""
        elapsed = time.monotonic() - self._last_time
        if elapsed < TICK_SECONDS:
            return None
        self._last_time += elapsed
        import psutil

        with suppress(psutil.Error):  # It has ended, which the channel is about to show.
            process = psutil.Process(self._pid)
            with process.oneshot():
                cpu = sum(process.cpu_times()[:2])
                threads, status = process.num_threads(), process.status()
            last_cpu, self._cpu_before = cpu if self._cpu_before is None else self._cpu_before, cpu
            # Windows calls every live process running. A long gap means that we were suspended.
            asleep = status == psutil.STATUS_SLEEPING or sys.platform == "win32"
            asleep &= self._last_time - self._asked_at > TICK_SECONDS / 2  # Or it waited for us.
            spent = min(elapsed, 3 * TICK_SECONDS) if asleep else cpu - last_cpu
            if in_a_trial:
                self.trials += spent
            else:
                self.cpu, self.own = self.cpu + cpu - last_cpu, self.own + spent
            if threads > MAX_THREADS:
                return Failure("blocked", f"{threads} threads")
        if in_a_trial and self.trials > self._limits.statement_seconds:
            return Failure("slow")
        if self.cpu > self._cpu_limit or self.own > self._own_limit:
            self.overtime = True
            return Failure("timeout" if self.cpu > self._cpu_limit else "asleep")
        if self.own > self._test_limit:
            return Failure("slow")
        return self.overflow(with_deleted=True)

    def overflow(self, with_deleted: bool = False) -> Failure | None:
        """If it has held too much memory, or its folder holds too much or hides what it holds."""
        if time.monotonic() - self._asked_at > _TOO_BRIEF_SECONDS:
            used = _peak_memory(self._pid) - self._memory_before
            self.peak_bytes = max(self.peak_bytes, used)
            if used > self._limits.memory_mb << 20:
                return Failure("memory")
        if not self._folder:
            return None
        room = self._limits.disk_mb << 20
        with suppress(OSError):
            used = _size(self._folder) + (self._deleted(room) if with_deleted else 0)
            if used <= room:
                return None
        return Failure("blocked", "OSError: No space left on device")

    def _deleted(self, unknown_size: int) -> int:
        """The bytes in files that have lost their names, and are kept open or mapped."""
        sizes = {}
        with suppress(OSError), open(f"/proc/{self._pid}/maps", errors="replace") as maps:
            mapped = [ln for ln in maps if self._folder in ln and ln.endswith("(deleted)\n")]
            sizes = {int(line.split()[4]): unknown_size for line in mapped}
            for descriptor in os.scandir(f"/proc/{self._pid}/fd"):
                with suppress(OSError):
                    if not (facts := descriptor.stat()).st_nlink:
                        sizes[facts.st_ino] = facts.st_size
        return sum(sizes.values())


def _peak_memory(pid: int) -> int:
    """The most that it has had resident, so that no burst falls between two samples."""
    if sys.platform == "linux":
        with suppress(OSError, IndexError), open(f"/proc/{pid}/status", "rb", 0) as status:
            return int(status.read(4096).partition(b"\nVmHWM:")[2].split()[0]) << 10
        return 0
    import psutil

    with suppress(psutil.Error):
        memory = psutil.Process(pid).memory_info()
        return int(getattr(memory, "peak_wset", memory.rss))
    return 0


def _size(folder: str) -> int:
    total, files, unseen = 0, 0, [folder]
    while unseen:
        with suppress(FileNotFoundError, NotADirectoryError):  # The child is at work meanwhile.
            for entry in os.scandir(unseen.pop()):
                if (files := files + 1) > MAX_FILES:
                    raise OSError("too many files")
                with suppress(FileNotFoundError):
                    total += entry.stat(follow_symlinks=False).st_size
                    unseen += [entry.path] if entry.is_dir(follow_symlinks=False) else []
    return total
