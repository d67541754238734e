"""The fork server: a process that loads libraries once, then forks confined children.

It sees descriptors and limits, never code, inputs or a result. Freed memory stays readable after a
fork, so anything it saw would reach every later child.
"""

import gc
import os
import resource
import signal
import socket
import sys
from contextlib import suppress
from itertools import count
from typing import NoReturn

from msgspec import msgpack

from grader.runtime.channel import Channel
from grader.runtime.library_patches import preload
from grader.runtime.protocol import Limits
from grader.sandbox import CANNOT_CONFINE_STATUS, STATUS_REQUEST, large_data_files, security_policy
from grader.sandbox.child_confinement import CHANNEL_FD, ChildConfinement
from grader.sandbox.child_loop import serve
from grader.sandbox.child_plugins import Extension, load_extension
from grader.sandbox.confined_file_compat import patch_chmod_and_utime
from grader.sandbox.scratch_dir import ScratchDir
from grader.sandbox.warmup import warm_up

_MAX_REQUEST_BYTES = 1024
# Warming up would cost more than it saves if only one file is graded.
_CHILDREN_BEFORE_WARM_UP = 2


def main(
    modules: tuple[str, ...],
    extension_name: str,
    linked: dict[str, str],
    libraries: list[str],
    hidden: list[str],
    fallback_user: int,
) -> None:
    """Load `modules`, then fork children until the grader closes the control socket.

    Children may read the `libraries` folders and the `linked` data, except for the `hidden` paths.
    Without Landlock, they run as `fallback_user` instead. If that is 0, the server exits.
    """
    uses_landlock = security_policy.HAS_LANDLOCK and security_policy.HAS_SECCOMP
    can_switch_user = fallback_user != 0 and os.geteuid() == 0
    if not uses_landlock and not can_switch_user:
        sys.exit(CANNOT_CONFINE_STATUS)

    # This comes before pandas loads, because only a process with one thread can enter a namespace.
    scratch = ScratchDir(os.getcwd(), uses_landlock=uses_landlock)
    try:
        preload(modules)
        if not uses_landlock:  # The child will be a user who cannot reach the course.
            large_data_files.copy(scratch.root, linked)
            linked = {name: f"{scratch.root}/{name}" for name in linked}
        extension = load_extension(extension_name)
        user = 0 if uses_landlock else fallback_user

        def serve_children() -> None:
            with suppress(ConnectionError):  # The grader has gone, so the work is over.
                confinement = ChildConfinement(scratch, linked, libraries, hidden, user)
                patch_chmod_and_utime(scratch.work_dir)
                server = Server(scratch, confinement, extension)
                server.serve(socket.socket(fileno=0), modules)

        if extension:
            extension.host(scratch.work_dir, serve_children)
        else:
            serve_children()
    finally:
        scratch.remove()
    os._exit(0)


class Server:
    """Forks one child at a time, and kills it when the grader asks."""

    def __init__(
        self, scratch: ScratchDir, confinement: ChildConfinement, extension: Extension | None
    ) -> None:
        self._scratch = scratch
        self._confinement = confinement
        self._extension = extension
        self._address_space_bytes = _address_space_bytes()

    def serve(self, control: socket.socket, modules: tuple[str, ...]) -> None:
        """Fork a child for each request that brings limits and a channel to the grader."""
        limits_decoder = msgpack.Decoder(Limits)
        gc.freeze()
        for children_served in count():
            if children_served == _CHILDREN_BEFORE_WARM_UP:
                self._warm_up(modules)

            request, descriptors, _flags, _address = socket.recv_fds(control, _MAX_REQUEST_BYTES, 1)
            if not request:
                return
            limits = limits_decoder.decode(request)

            self._scratch.open(limits.disk_mb)
            pid = os.fork()
            if pid == 0:
                self._become_child(descriptors[0], limits)
            os.close(descriptors[0])
            self._kill_on_next_request(control, pid)

    def _kill_on_next_request(self, control: socket.socket, pid: int) -> None:
        """Wait for the grader's next request, then kill the child and clear its folder."""
        try:
            request = control.recv(_MAX_REQUEST_BYTES)
        finally:
            os.kill(pid, signal.SIGKILL)
            _pid, wait_status = os.waitpid(pid, 0)
            exit_status = os.waitstatus_to_exitcode(wait_status)
            self._scratch.close()
        if request == STATUS_REQUEST:
            control.send(b"%d" % exit_status)

    def _warm_up(self, modules: tuple[str, ...]) -> None:
        warm_up(modules)
        self._address_space_bytes = _address_space_bytes()
        gc.freeze()

    def _become_child(self, channel_fd: int, limits: Limits) -> NoReturn:
        """Confine this newly forked process, then answer the grader's requests."""
        try:
            self._confinement.apply(channel_fd, limits, self._address_space_bytes)
            on_command = self._extension.handle_command if self._extension else None
            channel = Channel(CHANNEL_FD, CHANNEL_FD)
            serve(channel, on_ready=_discard_stderr, on_command=on_command)
        except BaseException as error:  # noqa: BLE001
            # Until the child is ready, the grader reads this and reports it as a fault.
            os.write(2, f"{error!r}\n".encode())
        finally:
            os._exit(1)


def _discard_stderr() -> None:
    """Send standard error where standard output goes, which is the null device."""
    os.dup2(1, 2)


def _address_space_bytes() -> int:
    """Return the size of this process's virtual memory."""
    with open("/proc/self/statm") as statm:
        pages = int(statm.read().split()[0])
    return pages * resource.getpagesize()
