"""Measure the time, memory and disk space that a child uses, from outside its process."""

import math
import os
import sys
import time
from contextlib import suppress

from grader.runtime.protocol import MAX_FILES, MAX_THREADS, Limits
from grader.sandbox.stop_request import stop_request
from grader.values import Failure

# The time between two samples.
TICK_SECONDS = 0.1
# A longer gap between two samples means that the grader itself was suspended.
_MAX_GAP_SECONDS = 3 * TICK_SECONDS
# The limit on own time is this many times the limit on CPU time.
_OWN_TIME_FACTOR = 2
# Once the time is up, each remaining case gets this share of the limit. That is enough for the
# hidden cases to confirm the public ones that had passed.
_OVERTIME_SHARE = 1 / 20
# A shorter exchange cannot have filled much memory.
_BRIEF_EXCHANGE_SECONDS = 0.005
# Code counts as slow once it passes either of these.
_SLOW_EXCHANGE_SECONDS = 0.25
_SLOW_TOTAL_SECONDS = 1.0
# The position of the inode's number in a line of /proc/PID/maps.
_MAPS_INODE_COLUMN = 4
_STATUS_FILE_BYTES = 4096


class ResourceMeter:
    """Samples what a child has used, and compares that with its limits.

    There are two measures of time. One is CPU time. The other is "own time", which adds time
    asleep, but not time spent waiting for a busy core. Unused top-level statements count towards
    neither: their own time is kept apart. An exchange is one request and its reply.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.is_out_of_time = False
        self.peak_bytes = 0

        self._cpu_seconds = 0.0
        self.own_seconds = 0.0
        self.own_seconds_before_renewal = 0.0
        self._unused_statement_seconds = 0.0

        self._cpu_limit = limits.cpu_seconds
        self._own_limit = _OWN_TIME_FACTOR * limits.cpu_seconds
        # The value of `own_seconds` at which the present case or test passes a limit of its own.
        self._case_limit = math.inf

        self._pid = 0
        self._disk_folder = ""
        self._bytes_at_start = 0
        self._sampled_at = 0.0
        # The process's total CPU time at the last sample. With None, the next sample sets it.
        self._sampled_cpu_seconds: float | None = None
        self._exchange_began_at = 0.0
        self._seconds_before_exchange = 0.0

    def watch(self, pid: int, work_dir: str | None, *, counts_earlier_time: bool) -> None:
        """Begin to sample a process. Only a confined child has a `work_dir` to measure."""
        self._pid = pid
        self._sampled_at = time.monotonic()
        self._sampled_cpu_seconds = 0.0 if counts_earlier_time else None
        self._bytes_at_start = _peak_memory(pid)
        # A tmpfs cannot be seen from this process. The kernel limits its size instead.
        self._disk_folder = work_dir if work_dir and os.path.isdir(work_dir) else ""

    def renew(self) -> None:
        """Give the code its whole time limit again."""
        self.own_seconds_before_renewal += self.own_seconds
        self._cpu_seconds = 0.0
        self.own_seconds = 0.0
        self._cpu_limit = self._limits.cpu_seconds
        self._own_limit = _OWN_TIME_FACTOR * self._limits.cpu_seconds
        self.is_out_of_time = False

    def begin_case(self, seconds: float = math.inf) -> None:
        """Start a case or a test, which may take at most `seconds` of own time."""
        # The next sample may count up to a tick that was spent before now.
        self._case_limit = self.own_seconds + seconds + TICK_SECONDS
        if self.is_out_of_time:
            grace_seconds = self._limits.cpu_seconds * _OVERTIME_SHARE
            self._cpu_limit = self._cpu_seconds + grace_seconds
            self._own_limit = self.own_seconds + _OWN_TIME_FACTOR * grace_seconds

    def begin_exchange(self) -> None:
        """Note that a request is about to be sent."""
        self._exchange_began_at = time.monotonic()
        self._seconds_before_exchange = self.own_seconds + self._unused_statement_seconds
        # The child was idle since the last exchange, so count at most one tick of that time.
        self._sampled_at = max(self._sampled_at, self._exchange_began_at - TICK_SECONDS)

    @property
    def is_slow(self) -> bool:
        """Whether the code has taken a noticeable time, in all or in the present exchange."""
        total = self.own_seconds + self._unused_statement_seconds
        in_this_exchange = total - self._seconds_before_exchange
        return total > _SLOW_TOTAL_SECONDS or in_this_exchange > _SLOW_EXCHANGE_SECONDS

    def sample(self, *, in_unused_statement: bool) -> Failure | None:
        """Measure the process, and return a failure if it has passed a limit or must stop.

        This is cheap to call often, since it measures nothing until a tick has passed.
        """
        if stop_request.is_set():
            return Failure("skipped")
        elapsed = time.monotonic() - self._sampled_at
        if elapsed < TICK_SECONDS:
            return None
        self._sampled_at += elapsed
        import psutil

        with suppress(psutil.Error):  # The process has ended, which its channel is about to show.
            process = psutil.Process(self._pid)
            with process.oneshot():
                cpu_times = process.cpu_times()
                threads = process.num_threads()
                status = process.status()
            self._count_time(
                elapsed,
                cpu_times.user + cpu_times.system,
                # Windows calls every live process running.
                is_asleep=status == psutil.STATUS_SLEEPING or sys.platform == "win32",
                in_unused_statement=in_unused_statement,
            )
            if threads > MAX_THREADS:
                return Failure("blocked", f"{threads} threads")

        failure = self._check_time(in_unused_statement=in_unused_statement)
        return failure or self.check_space(counts_deleted_files=True)

    def _count_time(
        self, elapsed: float, total_cpu: float, *, is_asleep: bool, in_unused_statement: bool
    ) -> None:
        """Add the time that the process has used since the last sample, `elapsed` seconds ago."""
        if self._sampled_cpu_seconds is None:
            self._sampled_cpu_seconds = total_cpu
        new_cpu_seconds = total_cpu - self._sampled_cpu_seconds
        self._sampled_cpu_seconds = total_cpu

        # Early in an exchange, a sleeping process may only be waiting for the request.
        has_had_request = self._sampled_at - self._exchange_began_at > TICK_SECONDS / 2
        if is_asleep and has_had_request:
            new_own_seconds = min(elapsed, _MAX_GAP_SECONDS)
        else:
            new_own_seconds = new_cpu_seconds

        if in_unused_statement:
            self._unused_statement_seconds += new_own_seconds
        else:
            self._cpu_seconds += new_cpu_seconds
            self.own_seconds += new_own_seconds

    def _check_time(self, *, in_unused_statement: bool) -> Failure | None:
        """Return a failure if the time counted so far has passed one of the limits."""
        if in_unused_statement and self._unused_statement_seconds > self._limits.statement_seconds:
            return Failure("slow")
        if self._cpu_seconds > self._cpu_limit:
            self.is_out_of_time = True
            return Failure("timeout")
        if self.own_seconds > self._own_limit:
            self.is_out_of_time = True
            return Failure("asleep")
        if self.own_seconds > self._case_limit:
            return Failure("slow")
        return None

    def check_space(self, *, counts_deleted_files: bool = False) -> Failure | None:
        """Return a failure if the process has used too much memory or disk space."""
        if time.monotonic() - self._exchange_began_at > _BRIEF_EXCHANGE_SECONDS:
            used_bytes = _peak_memory(self._pid) - self._bytes_at_start
            self.peak_bytes = max(self.peak_bytes, used_bytes)
            if used_bytes > self._limits.memory_mb << 20:
                return Failure("memory")
        if self._disk_folder and self._is_disk_full(counts_deleted_files=counts_deleted_files):
            return Failure("blocked", "OSError: No space left on device")
        return None

    def _is_disk_full(self, *, counts_deleted_files: bool) -> bool:
        """Return whether the working folder holds too much, or cannot be measured."""
        limit_bytes = self._limits.disk_mb << 20
        try:
            used_bytes = _folder_size(self._disk_folder)
        except OSError:  # It has too many files, or hides what it holds.
            return True
        if counts_deleted_files:
            used_bytes += self._size_of_deleted_files(unknown_size=limit_bytes)
        return used_bytes > limit_bytes

    def _size_of_deleted_files(self, unknown_size: int) -> int:
        """Return the bytes in the files that the process has deleted but keeps open or mapped.

        A file that is only mapped cannot be measured, and counts as `unknown_size`.
        """
        sizes_by_inode = {}
        # The process may end, or close a file, at any time.
        with suppress(OSError), open(f"/proc/{self._pid}/maps", errors="replace") as maps:
            deleted = [line for line in maps if line.endswith("(deleted)\n")]
            for line in deleted:
                if self._disk_folder in line:
                    inode = int(line.split()[_MAPS_INODE_COLUMN])
                    sizes_by_inode[inode] = unknown_size
            for descriptor in os.scandir(f"/proc/{self._pid}/fd"):
                with suppress(OSError):
                    stat = descriptor.stat()
                    if stat.st_nlink == 0:
                        sizes_by_inode[stat.st_ino] = stat.st_size
        return sum(sizes_by_inode.values())


def _peak_memory(pid: int) -> int:
    """Return the most bytes that a process has had resident, or 0 if it has ended.

    The peak is used so that no burst falls between two samples.
    """
    if sys.platform == "linux":
        try:
            with open(f"/proc/{pid}/status", "rb", buffering=0) as status:
                _before, _label, after = status.read(_STATUS_FILE_BYTES).partition(b"\nVmHWM:")
            kilobytes = int(after.split()[0])
        except (OSError, IndexError):
            return 0
        return kilobytes * 1024

    import psutil

    try:
        memory = psutil.Process(pid).memory_info()
    except psutil.Error:
        return 0
    return int(getattr(memory, "peak_wset", memory.rss))


def _folder_size(folder: str) -> int:
    """Return the bytes in a folder, at any depth. Raise OSError if it has too many files."""
    total_bytes = 0
    file_count = 0
    unvisited = [folder]
    while unvisited:
        # The child is still running, and may remove or replace any file.
        with suppress(FileNotFoundError, NotADirectoryError):
            for entry in os.scandir(unvisited.pop()):
                file_count += 1
                if file_count > MAX_FILES:
                    raise OSError("too many files")
                with suppress(FileNotFoundError):
                    total_bytes += entry.stat(follow_symlinks=False).st_size
                    if entry.is_dir(follow_symlinks=False):
                        unvisited.append(entry.path)
    return total_bytes
