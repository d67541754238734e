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
from typing import NoReturn

from msgspec import msgpack

from grader.sandbox import UNCONFINABLE, linux, policy
from grader.sandbox.child.libraries import preload
from grader.sandbox.child.runner import serve
from grader.sandbox.child.streams import Channel
from grader.sandbox.protocol import MAX_THREADS, Limits, Setup
from grader.sandbox.scratch import Scratch

_NOBODY = 65534
_SPARE_FILES = 8
_CHANNEL = 3


def main(modules: list[str], libraries: list[str], hidden: list[str], or_nobody: bool) -> None:
    landlocked = policy.HAS_LANDLOCK and policy.HAS_SECCOMP
    if not landlocked and not (or_nobody and os.geteuid() == 0):
        sys.exit(UNCONFINABLE)
    # Before pandas loads: only a process with one thread can enter a namespace.
    scratch = Scratch(os.getcwd(), private_mounts=landlocked)
    try:
        preload(modules)
        with suppress(ConnectionError):
            Server(scratch, libraries, hidden, landlocked).serve(socket.socket(fileno=0))
    finally:
        scratch.remove()
    os._exit(0)


class Server:
    def __init__(
        self, scratch: Scratch, libraries: list[str], hidden: list[str], landlocked: bool
    ) -> None:
        self._scratch = scratch
        self._rules = policy.file_rules(libraries, hidden, scratch.root) if landlocked else None
        self._filter = policy.system_call_filter() if policy.HAS_SECCOMP else None
        self._nowhere = os.open(os.devnull, os.O_RDWR)
        self._pid = os.getpid()
        with open("/proc/self/statm") as sizes:
            self._size = int(sizes.read().split()[0]) * resource.getpagesize()

    def serve(self, control: socket.socket) -> None:
        """One child at a time: fork on a request, then kill and reap it on the next word."""
        decoder = msgpack.Decoder(Limits)
        gc.freeze()
        while True:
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

    def _become_child(self, channel: int, limits: Limits) -> NoReturn:
        try:
            self._confine(channel, limits)
            serve(Channel(_CHANNEL, _CHANNEL), self._seal)
        except BaseException as error:
            os.write(2, f"{error!r}\n".encode())
        finally:
            os._exit(1)

    def _confine(self, channel: int, limits: Limits) -> None:
        os.setsid()
        os.chdir(self._scratch.folder)
        _limit(resource.RLIMIT_AS, self._size + (limits.memory_mb << 20))
        # A backstop: the grader watches CPU time itself, so that it can name the cause.
        _limit(resource.RLIMIT_CPU, math.ceil(limits.cpu_seconds) + 3)
        _limit(resource.RLIMIT_CORE, 0)
        if self._scratch.in_memory:  # Only a user namespace counts the child's threads apart.
            _limit(resource.RLIMIT_NPROC, 2 * MAX_THREADS)
        if self._rules:
            self._rules.restrict()
        else:
            os.mkdir("data")
            os.umask(0o111)
        os.dup2(self._nowhere, 0)
        os.dup2(self._nowhere, 1)
        os.dup2(channel, _CHANNEL)
        os.closerange(_CHANNEL + 1, 1024)
        _limit(resource.RLIMIT_NOFILE, 64)
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed()

    def _seal(self, setup: Setup) -> None:
        """The last steps, which wait until the setup's files are written."""
        file_size = setup.limits.disk_mb << 20
        if not self._scratch.in_memory:
            self._scratch.lend_spare_files(_SPARE_FILES)
            file_size //= 2 * len(setup.files) + _SPARE_FILES
            if self._rules:
                with policy.no_new_files() as rules:
                    rules.restrict()
        _limit(resource.RLIMIT_FSIZE, max([file_size, *map(len, setup.files.values())]))
        if not self._rules:
            os.setgroups([])
            os.setgid(_NOBODY)
            os.setuid(_NOBODY)
            _limit(resource.RLIMIT_NPROC, 0)
        linux.drop_capabilities()
        linux.die_with_parent()
        if os.getppid() != self._pid:
            raise RuntimeError("the server has gone")
        if self._filter:
            self._filter.load()
        self._prove_confinement()
        os.dup2(1, 2)

    def _prove_confinement(self) -> None:
        if self._filter and linux.can_open_socket():
            raise RuntimeError("seccomp did not stop a socket")
        with suppress(PermissionError):
            os.close(os.open(f"/proc/{self._pid}/environ" if not self._rules else "/", os.O_RDONLY))
            raise RuntimeError("a file outside the sandbox could be opened")


def _limit(kind: int, value: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
    resource.setrlimit(kind, (value, value))
