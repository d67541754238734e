"""Start and talk to an unconfined child. The child's own side is in unconfined_child.py."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO

from grader.sandbox.python_process import PythonProcess

# A program that waits for its input to end, which happens if the grader dies. It then kills the
# child and removes the child's folder. A thread in the child could not do that while the student's
# code is in one long call that keeps Python's global lock.
_WATCHDOG = """
import os, sys
os.read(0, 1)
import shutil, time
try:
    os.kill(int(sys.argv[1]), 9)
finally:
    time.sleep(0.2)
    shutil.rmtree(sys.argv[2], ignore_errors=True)
"""
_CHUNK_BYTES = 1 << 16
_EXIT_SECONDS = 1


class UnconfinedProcess(PythonProcess):
    """A host that is its own only child, and is not confined.

    Two threads join its pipes to a socket, because Windows cannot wait on a pipe.
    """

    def __init__(self) -> None:
        super().__init__("sandbox.unconfined_child")
        self._threads: list[threading.Thread] = []
        self._watchdog = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _WATCHDOG, str(self.process.pid), self.scratch_dir],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def connect(self, limits: bytes) -> socket.socket:
        """Return a channel to the process. `limits` is unused: only the grader enforces them."""
        our_end, far_end = socket.socketpair()
        stdin = self.process.stdin
        stdout = self.process.stdout
        assert stdin and stdout
        self._threads = [
            threading.Thread(target=_copy_requests, args=(far_end, stdin), daemon=True),
            threading.Thread(target=_copy_replies, args=(stdout, far_end), daemon=True),
        ]
        for thread in self._threads:
            thread.start()
        return our_end

    def end_child(self) -> None:
        """Kill the process, since it is its own child."""
        self.close()

    def child_status(self) -> int:
        """End the process, and return its exit status."""
        with suppress(subprocess.TimeoutExpired):  # If it does not end by itself, it is killed.
            self.process.wait(_EXIT_SECONDS)
        self.close()
        return self.process.returncode

    def close(self) -> None:
        """Kill the process and its watchdog, and remove its scratch folder."""
        self.process.kill()
        with self._watchdog:
            self._watchdog.kill()
        for thread in self._threads:
            thread.join(_EXIT_SECONDS)
        self._clean_up()


def _copy_requests(source: socket.socket, pipe: IO[bytes]) -> None:
    """Copy from the socket to the child's pipe, until either is closed."""
    with suppress(OSError, ValueError):  # This is how a closed socket or pipe shows.
        while chunk := source.recv(_CHUNK_BYTES):
            pipe.write(chunk)
            pipe.flush()


def _copy_replies(pipe: IO[bytes], target: socket.socket) -> None:
    """Copy from the child's pipe to the socket, until either is closed. Then close the socket."""
    with target, suppress(OSError, ValueError):  # This is how a closed socket or pipe shows.
        while chunk := os.read(pipe.fileno(), _CHUNK_BYTES):
            target.sendall(chunk)
        target.shutdown(socket.SHUT_RDWR)
