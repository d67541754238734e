"""Limit and confine a newly forked child, and check that the confinement holds.

The order of the steps matters: each one gives up rights that the steps before it need.
"""

import math
import os
import resource
import sys

from grader.runtime.protocol import CONFIRMATION_TIME_FACTOR, MAX_THREADS, Limits
from grader.sandbox import (
    UNREADABLE_LIBRARIES,
    large_data_files,
    mounts_and_capabilities,
    security_policy,
)
from grader.sandbox.confined_file_compat import patch_open
from grader.sandbox.scratch_dir import ScratchDir

# A child's descriptors, after the three standard ones: its channel to the grader, and its own
# /proc/self/maps.
CHANNEL_FD = 3
_MAPS_FD = 4
# The fork server's other descriptors are all below this number.
_INHERITED_FDS_END = 1024
_MAX_OPEN_FILES = 64
# Address space that libraries reserve and never use. OpenBLAS spins for ever if it is refused.
_RESERVED_MB = 512
_SPARE_CPU_SECONDS = 3


class ChildConfinement:
    """The confinement that a fork server prepares once, and that each child applies to itself.

    If `user` is not 0, children are kept apart by running as that user, and not by Landlock.
    """

    def __init__(
        self,
        scratch: ScratchDir,
        linked: dict[str, str],
        libraries: list[str],
        hidden: list[str],
        user: int,
    ) -> None:
        self._scratch = scratch
        self._linked = linked
        self._user = user

        self._file_rules = None
        if not user:
            readable = [*libraries, *linked.values()]
            writable = scratch.root if scratch.is_in_memory else scratch.work_dir
            self._file_rules = security_policy.file_rules(readable, hidden, writable)

        self._system_call_filter = None
        if security_policy.HAS_SECCOMP:
            self._system_call_filter = security_policy.system_call_filter()

        self._null_fd = os.open(os.devnull, os.O_RDWR)
        self._server_pid = os.getpid()
        self._library_files = [os.__file__, str(sys.modules["numpy"].__file__)]

    def apply(self, channel_fd: int, limits: Limits, inherited_bytes: int) -> None:
        """Confine the calling process, or raise. Its channel to the grader becomes `CHANNEL_FD`.

        `inherited_bytes` is the fork server's address space, which the memory limit is added to.
        """
        self._set_resource_limits(limits, inherited_bytes)
        self._confine(channel_fd)
        self._verify()

    def _set_resource_limits(self, limits: Limits, inherited_bytes: int) -> None:
        """Set the kernel's limits.

        Those on memory and time are a last resort. The grader measures both itself, just as it
        does for an unconfined process.
        """
        extra_bytes = (limits.memory_mb + _RESERVED_MB) << 20
        _set_limit(resource.RLIMIT_AS, inherited_bytes + extra_bytes)
        cpu_seconds = (CONFIRMATION_TIME_FACTOR + 2) * limits.cpu_seconds + limits.statement_seconds
        _set_limit(resource.RLIMIT_CPU, math.ceil(cpu_seconds) + _SPARE_CPU_SECONDS)
        _set_limit(resource.RLIMIT_CORE, 1)  # Unlike 0, this also stops a dump that is piped.
        _set_limit(resource.RLIMIT_FSIZE, limits.disk_mb << 20)
        if self._scratch.is_in_memory:  # Only a user namespace counts the child's threads apart.
            _set_limit(resource.RLIMIT_NPROC, 2 * MAX_THREADS)

    def _confine(self, channel_fd: int) -> None:
        """Give up other files, descriptors, privileges and system calls."""
        os.chdir(self._scratch.work_dir)
        large_data_files.link(".", self._linked)
        maps_fd = os.open("/proc/self/maps", os.O_RDONLY)
        if self._file_rules:
            self._file_rules.restrict()

        self._keep_only_own_descriptors(channel_fd, maps_fd)
        patch_open(_MAPS_FD)
        _set_limit(resource.RLIMIT_NOFILE, _MAX_OPEN_FILES)

        if not self._file_rules:
            self._switch_user()
        mounts_and_capabilities.drop_capabilities()

        mounts_and_capabilities.die_with_parent()
        if os.getppid() != self._server_pid:  # It ended before the line above took effect.
            raise RuntimeError("the server has gone")

        if self._system_call_filter:
            self._system_call_filter.load()

    def _keep_only_own_descriptors(self, channel_fd: int, maps_fd: int) -> None:
        """Close the fork server's descriptors, except standard error, which reports a fault."""
        os.dup2(self._null_fd, 0)
        os.dup2(self._null_fd, 1)
        os.dup2(channel_fd, CHANNEL_FD)
        os.dup2(maps_fd, _MAPS_FD)
        os.closerange(_MAPS_FD + 1, _INHERITED_FDS_END)

    def _switch_user(self) -> None:
        """Become the unprivileged user, who owns only the working folder."""
        for folder in (".", "data"):
            if os.path.isdir(folder):
                os.chown(folder, self._user, self._user)
        os.setgroups([])
        os.setgid(self._user)
        os.setuid(self._user)
        if not self._system_call_filter:  # Nothing else would stop a fork.
            _set_limit(resource.RLIMIT_NPROC, 0)

    def _verify(self) -> None:
        """Raise unless a socket and an outside file are refused, and the libraries are readable."""
        if self._system_call_filter and mounts_and_capabilities.can_open_socket():
            raise RuntimeError("seccomp did not stop a socket")

        outside_path = "/" if self._file_rules else f"/proc/{self._server_pid}/environ"
        if _can_open(outside_path):
            raise RuntimeError("a file outside the sandbox could be opened")

        # Landlock's rules do not hold on every file system, and then they allow nothing.
        for path in self._library_files:
            if not _can_open(path):
                raise RuntimeError(UNREADABLE_LIBRARIES)


def _can_open(path: str) -> bool:
    try:
        os.close(os.open(path, os.O_RDONLY))
    except PermissionError:
        return False
    return True


def _set_limit(kind: int, value: int) -> None:
    """Set both the soft and the hard limit, but never above the present hard limit."""
    _soft, hard = resource.getrlimit(kind)
    if hard != resource.RLIM_INFINITY:
        value = min(value, hard)
    resource.setrlimit(kind, (value, value))
