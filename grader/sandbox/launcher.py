"""Keep the processes that run code warm. Light to import: a server loads NumPy while we do."""

from __future__ import annotations

import os
import re
import socket
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from grader.errors import SandboxUnavailable
from grader.files import cache_folder
from grader.i18n import phrase
from grader.sandbox.python_process import ForkServer, PythonProcess, libraries

# preferred: a plain process where confinement is not to be had.
# required: refuse instead. or-nobody: an unprivileged user will do, as in a throwaway container.
Confinement = Literal["off", "preferred", "required", "or-nobody"]
# The large files and folders of a course's data, which are not sent: each one's name and path.
Linked = dict[str, str]
_NOBODY = 65534
# A process that waits for its input to end, and then kills another and removes its folder. A
# thread could not do that while the code is in one long call that keeps Python's global lock.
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
_PRELOADS = {
    "pandas": re.compile(r"pandas|seaborn"),
    "matplotlib.pyplot": re.compile(r"matplotlib|pylab|seaborn|\.(?:plot|hist)\b"),
    **{name: re.compile(rf"\b{name}\b") for name in ("seaborn", "sklearn", "torch")},
}


def preloads(code: str, listed: Iterable[str] = ()) -> tuple[str, ...]:
    """The heavy libraries, and those of the `listed` modules, that some code seems to import."""
    signs = {name: re.compile(rf"\b{re.escape(name)}\b") for name in listed} | _PRELOADS
    return tuple(module for module, sign in signs.items() if sign.search(code))


class UnconfinedProcess(PythonProcess):
    """One unconfined child. Threads join its pipes to a socket: Windows cannot wait on a pipe."""

    def __init__(self) -> None:
        super().__init__("sandbox.unconfined_child")
        self._threads: list[threading.Thread] = []
        self._watchdog = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _WATCHDOG, str(self.process.pid), self.scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def connect(self, limits: bytes) -> socket.socket:
        ours, bridge = socket.socketpair()
        pipe_in, pipe_out = self.process.stdin, self.process.stdout
        assert pipe_in and pipe_out

        def inward() -> None:
            with suppress(OSError, ValueError):
                while chunk := bridge.recv(1 << 16):
                    pipe_in.write(chunk)
                    pipe_in.flush()

        def outward() -> None:
            with bridge, suppress(OSError, ValueError):
                while chunk := os.read(pipe_out.fileno(), 1 << 16):
                    bridge.sendall(chunk)
                bridge.shutdown(socket.SHUT_RDWR)

        self._threads = [threading.Thread(target=f, daemon=True) for f in (inward, outward)]
        for thread in self._threads:
            thread.start()
        return ours

    def end_child(self) -> None:
        self.close()

    def child_status(self) -> int:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1)
        self.close()
        return self.process.returncode

    def close(self) -> None:
        self.process.kill()
        with self._watchdog:
            self._watchdog.kill()
        for thread in self._threads:
            thread.join(1)
        self._clear_up()


Host = ForkServer | UnconfinedProcess


class Sandbox:
    """Keeps a warm host for each set of libraries that submissions use."""

    def __init__(self, confinement: Confinement, hidden: Iterable[Path], linked: Linked) -> None:
        self.linked = linked
        self.confinement = confinement
        self.confined = confinement != "off"
        self._hidden = [os.path.realpath(path) for path in (*hidden, cache_folder())]
        self._hosts: dict[tuple[tuple[str, ...], str], Host] = {}
        # A server that was started ahead, and has not begun.
        self.spare: ForkServer | None = None
        if self.confined and sys.platform != "linux":
            self.fall_back(
                SandboxUnavailable(
                    phrase(
                        "This machine cannot confine students' code. Grade on Linux 5.13 or "
                        "later or in WSL2, or pass --no-sandbox if you trust every file."
                    )
                )
            )

    def warm(self, modules: tuple[str, ...], extension: str = "") -> Host:
        """Start loading `modules` now, for a child that is wanted later.

        A host has one child at a time. `extension` names a module: see `extensions`.
        """
        key = (modules, extension)
        host = self._hosts.get(key)
        if host is not None and host.process.returncode is None:
            return host
        if self.confined:
            host = self._hosts[key] = self.spare or ForkServer()
            self.spare = None
            # Children that run at the same time must not be able to read each other's files.
            user = _NOBODY - list(self._hosts).index(key) if self.confinement == "or-nobody" else 0
            host.begin(modules, extension, self.linked, libraries(), self._hidden, user)
        else:
            host = self._hosts[key] = UnconfinedProcess()
            host.begin(modules, extension, self.linked)
        return host

    def fall_back(self, error: Exception) -> None:
        """Go on unconfined if `error` and our confinement allow it. Otherwise raise it."""
        if not isinstance(error, SandboxUnavailable) or self.confinement != "preferred":
            raise error
        self.close()
        self.confined = False

    def close(self) -> None:
        while self._hosts:
            self._hosts.popitem()[1].close()
