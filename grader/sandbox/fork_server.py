"""The fork server. It sees descriptors and limits, never code, inputs or a result.

Freed memory stays readable after a fork, so anything it saw would reach every later child.
"""

import gc
import math
import os
import resource
import signal
import socket
import sys
from contextlib import suppress
from itertools import count
from typing import NoReturn

from msgspec import msgpack

from grader.runtime.library_patches import preload
from grader.runtime.protocol import CONFIRMATION_TIME_FACTOR, MAX_THREADS, Limits
from grader.runtime.streams import Channel
from grader.sandbox import UNCONFINABLE, large_data_files, linux_syscalls, security_policy
from grader.sandbox.child_loop import serve
from grader.sandbox.extensions import Extension, load_extension
from grader.sandbox.scratch_dir import ScratchDir, mend_opening
from grader.sandbox.warmup import warm_up

# Address space that libraries reserve and never use. OpenBLAS spins for ever if it is refused.
_RESERVED_MB = 512
_CHANNEL, _OWN_MAPS = 3, 4


def main(
    modules: tuple[str, ...],
    extension_name: str,
    linked: dict[str, str],
    libraries: list[str],
    hidden: list[str],
    fallback_user: int,
) -> None:
    """Serve until the grader hangs up. Without Landlock, children run as the `fallback_user`."""
    landlocked = security_policy.HAS_LANDLOCK and security_policy.HAS_SECCOMP
    if not landlocked and not (fallback_user and os.geteuid() == 0):
        sys.exit(UNCONFINABLE)
    # Before pandas loads: only a process with one thread can enter a namespace.
    scratch = ScratchDir(os.getcwd(), private_mounts=landlocked)
    try:
        preload(modules)
        if not landlocked:  # The child will be a user who cannot reach the course.
            large_data_files.copy(scratch.root, linked)
            linked = {name: f"{scratch.root}/{name}" for name in linked}
        extension = load_extension(extension_name)
        user = 0 if landlocked else fallback_user

        def serve_children() -> None:
            with suppress(ConnectionError):
                server = Server(scratch, linked, libraries, hidden, user, extension)
                server.serve(socket.socket(fileno=0), modules)

        if extension:
            extension.host(scratch.folder, serve_children)
        else:
            serve_children()
    finally:
        scratch.remove()
    os._exit(0)


class Server:
    def __init__(
        self,
        scratch: ScratchDir,
        linked: dict[str, str],
        libraries: list[str],
        hidden: list[str],
        user: int,
        extension: Extension | None,
    ) -> None:
        """With a `user`, children are kept apart by running as that user, and not by Landlock."""
        self._user = user
        self._extension = extension
        self._scratch, self._linked = scratch, linked
        readable = [*libraries, *linked.values()]
        own = scratch.root if scratch.in_memory else scratch.folder
        self._rules = None if user else security_policy.file_rules(readable, hidden, own)
        self._filter = security_policy.system_call_filter() if security_policy.HAS_SECCOMP else None
        self._nowhere = os.open(os.devnull, os.O_RDWR)
        self._pid = os.getpid()
        self._libraries = [os.__file__, str(sys.modules["numpy"].__file__)]
        scratch.excuse_modes_and_times()
        self._size = _address_space()

    def serve(self, control: socket.socket, modules: tuple[str, ...]) -> None:
        """One child at a time: fork on a request, then kill and reap it on the next word."""
        decoder = msgpack.Decoder(Limits)
        gc.freeze()
        for served in count():
            if served == 2:  # One file is not worth it.
                warm_up(modules)
                self._warm_up_extension()
                self._size = _address_space()
                gc.freeze()
            request, descriptors, _flags, _address = socket.recv_fds(control, 1024, 1)
            if not request:
                return
            limits = decoder.decode(request)
            self._scratch.open(limits.disk_mb)
            if (pid := os.fork()) == 0:
                self._become_child(descriptors[0], limits)
            os.close(descriptors[0])
            try:
                word = control.recv(1024)
            finally:
                os.kill(pid, signal.SIGKILL)
                status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
                self._scratch.close()
            if word == b"status":
                control.send(b"%d" % status)

    def _warm_up_extension(self) -> None:
        if not self._extension:
            return
        self._scratch.open(megabytes=1)
        os.chdir(self._scratch.folder)
        self._extension.warm_up()
        os.chdir(self._scratch.root)
        self._scratch.close()

    def _become_child(self, channel: int, limits: Limits) -> NoReturn:
        try:
            self._limit(limits)
            self._confine(channel)
            self._prove_confinement()
            on_command = self._extension.carry_out if self._extension else None
            channel_to_grader = Channel(_CHANNEL, _CHANNEL)
            serve(channel_to_grader, on_ready=lambda: os.dup2(1, 2), on_command=on_command)
        except BaseException as error:
            os.write(2, f"{error!r}\n".encode())
        finally:
            os._exit(1)

    def _limit(self, limits: Limits) -> None:
        # Backstops: the grader watches memory and time itself, just as it does unconfined.
        _cap(resource.RLIMIT_AS, self._size + ((limits.memory_mb + _RESERVED_MB) << 20))
        cpu_seconds = (CONFIRMATION_TIME_FACTOR + 2) * limits.cpu_seconds
        _cap(resource.RLIMIT_CPU, math.ceil(cpu_seconds + limits.statement_seconds) + 3)
        _cap(resource.RLIMIT_CORE, 1)  # Unlike 0, this also stops a dump that is piped.
        _cap(resource.RLIMIT_FSIZE, limits.disk_mb << 20)
        if self._scratch.in_memory:  # Only a user namespace counts the child's threads apart.
            _cap(resource.RLIMIT_NPROC, 2 * MAX_THREADS)

    def _confine(self, channel: int) -> None:
        os.chdir(self._scratch.folder)
        large_data_files.link(".", self._linked)
        maps = os.open("/proc/self/maps", os.O_RDONLY)
        if self._rules:
            self._rules.restrict()
        for number, descriptor in enumerate((self._nowhere, self._nowhere, 2, channel, maps)):
            os.dup2(descriptor, number)
        os.closerange(_OWN_MAPS + 1, 1024)
        mend_opening(_OWN_MAPS)
        _cap(resource.RLIMIT_NOFILE, 64)
        if not self._rules:
            for folder in filter(os.path.isdir, (".", "data")):
                os.chown(folder, self._user, self._user)
            os.setgroups([])
            os.setgid(self._user)
            os.setuid(self._user)
            if not self._filter:
                _cap(resource.RLIMIT_NPROC, 0)
        linux_syscalls.drop_capabilities()
        linux_syscalls.die_with_parent()
        if os.getppid() != self._pid:
            raise RuntimeError("the server has gone")
        if self._filter:
            self._filter.load()

    def _prove_confinement(self) -> None:
        if self._filter and linux_syscalls.can_open_socket():
            raise RuntimeError("seccomp did not stop a socket")
        with suppress(PermissionError):
            os.close(os.open(f"/proc/{self._pid}/environ" if not self._rules else "/", os.O_RDONLY))
            raise RuntimeError("a file outside the sandbox could be opened")
        try:  # Landlock's rules do not hold on every file system, and then they allow nothing.
            for path in self._libraries:
                os.close(os.open(path, os.O_RDONLY))
        except PermissionError:
            raise RuntimeError("the libraries are unreadable") from None


def _address_space() -> int:
    with open("/proc/self/statm") as sizes:
        return int(sizes.read().split()[0]) * resource.getpagesize()


def _cap(kind: int, value: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
    resource.setrlimit(kind, (value, value))
