"""Start the processes that run code. Light to import: a server loads NumPy while we do."""

from __future__ import annotations

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from grader.errors import GraderError, Unconfinable
from grader.files import cache_folder
from grader.sandbox import UNCONFINABLE
from grader.sandbox.priority import pass_on_priority

# preferred: a plain process where confinement is not to be had.
# required: refuse instead. or-nobody: an unprivileged user will do, as in a throwaway container.
Confinement = Literal["off", "preferred", "required", "or-nobody"]
# The large files and folders of a course's data, which are not sent: each one's name and path.
Linked = dict[str, str]
_PRELOADS = {
    "pandas": re.compile(r"pandas|seaborn"),
    "matplotlib.pyplot": re.compile(r"matplotlib|pylab|seaborn|\.(?:plot|hist)\b"),
    **{name: re.compile(rf"\b{name}\b") for name in ("seaborn", "sklearn", "torch")},
}
_BOOTSTRAP = """
import gc, sys
gc.set_threshold(100_000)
sys.path[:] = [{home!r}, *{libraries!r}]
import grader
del sys.path[0]
from grader.{module} import main
main(*{arguments!r})
"""


def preloads(code: str, listed: Iterable[str] = ()) -> tuple[str, ...]:
    """The heavy libraries, and those of the `listed` modules, that some code seems to import."""
    signs = {name: re.compile(rf"\b{re.escape(name)}\b") for name in listed} | _PRELOADS
    return tuple(module for module, sign in signs.items() if sign.search(code))


def _libraries() -> list[str]:
    """Where Python and its packages live: our import path, without the user's own folders."""
    standard = os.path.dirname(os.__file__)
    numpy = find_spec("numpy")
    homes = [standard, str(Path(numpy.origin).parents[1]) if numpy and numpy.origin else standard]
    names = ("site-packages", "dist-packages", "lib-dynload", "DLLs")
    return [path for path in sys.path if path in homes or os.path.basename(path) in names]


def _environment(work: str) -> dict[str, str]:
    needed = ["LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"]
    if sys.platform == "win32":
        needed += ["SYSTEMROOT", "WINDIR", "PATH"]
    return {
        **{name: os.environ[name] for name in needed if name in os.environ},
        **dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
        **dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR", "TEMP"], work),
        "USER": "student",
        "PYTHONHASHSEED": "0",
        "JOBLIB_MULTIPROCESSING": "0",
        "LC_ALL": "C.UTF-8",
        "MPLBACKEND": "agg",
        "MPLCONFIGDIR": str(cache_folder() / "matplotlib"),
        # Arrow's own allocator and glibc's arenas reserve enough to defeat the memory limit.
        "ARROW_DEFAULT_MEMORY_POOL": "system",
        "MALLOC_ARENA_MAX": "1",
    }


class Interpreter:
    """A new Python with a clean environment and a scratch folder."""

    def __init__(self, module: str, arguments: list[object], stdin: int, stdout: int) -> None:
        self.scratch = os.path.realpath(tempfile.mkdtemp(prefix="level-grader-"))
        home = str(Path(__file__).parents[2])
        code = _BOOTSTRAP.format(
            home=home, libraries=_libraries(), module=module, arguments=arguments
        )
        self.work = os.path.join(self.scratch, "work") if "server" in module else self.scratch
        self.process = subprocess.Popen(
            [sys.executable, "-s", "-S", "-X", "utf8", "-c", code],
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            cwd=self.scratch,
            env=_environment(self.work),
            start_new_session=True,
        )
        pass_on_priority(self.process.pid)

    def fault(self) -> GraderError:
        """Why it ended before it could run anything."""
        assert self.process.stderr
        last_words = self.process.stderr.read().decode(errors="replace").strip().split("\n")[-1]
        if self.process.wait() == UNCONFINABLE:
            return Unconfinable("sandbox.unconfinable")
        if "libraries are unreadable" in last_words:
            return GraderError("sandbox.libraries-unreadable", path=sys.prefix)
        cause = last_words or f"exit status {self.process.returncode}"
        return GraderError("sandbox.stopped", cause=cause)


class ForkServer(Interpreter):
    def __init__(
        self, modules: tuple[str, ...], linked: Linked, hidden: list[str], or_nobody: bool
    ) -> None:
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            arguments: list[object] = [list(modules), linked, _libraries(), hidden, or_nobody]
            super().__init__("sandbox.server", arguments, theirs.fileno(), subprocess.DEVNULL)

    def connect(self, limits: bytes) -> socket.socket:
        ours, theirs = socket.socketpair()
        with theirs, suppress(ConnectionError):  # A dead server shows as a closed channel.
            socket.send_fds(self._control, [limits], [theirs.fileno()])
        return ours

    def end_child(self) -> None:
        with suppress(ConnectionError):
            self._control.send(b"end")

    def child_status(self) -> int:
        with suppress(ConnectionError, ValueError):
            self._control.send(b"status")
            return int(self._control.recv(16))
        raise self.fault()

    def fault(self) -> GraderError:
        self._control.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(30)
        error = super().fault()
        self.close()
        return error

    def close(self) -> None:
        self._control.close()
        with self.process:
            pass
        shutil.rmtree(self.scratch, ignore_errors=True)


class PlainProcess(Interpreter):
    """One unconfined child. Threads join its pipes to a socket: Windows cannot wait on a pipe."""

    def __init__(self, modules: tuple[str, ...], linked: Linked) -> None:
        arguments: list[object] = [list(modules), linked, os.getpid()]
        super().__init__("sandbox.plain", arguments, subprocess.PIPE, subprocess.PIPE)
        self._threads: list[threading.Thread] = []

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
        for thread in self._threads:
            thread.join(1)
        with suppress(OSError), self.process:
            pass
        shutil.rmtree(self.scratch, ignore_errors=True)


Host = ForkServer | PlainProcess


class Sandbox:
    """Keeps a warm host for each set of libraries that submissions use."""

    def __init__(self, confinement: Confinement, hidden: Iterable[Path], linked: Linked) -> None:
        self.linked = linked
        self.confinement = confinement
        self.confined = confinement != "off"
        # Whether to give up, with no verdict, on code that is slow.
        self.is_hurried = False
        self._hidden = [os.path.realpath(path) for path in (*hidden, cache_folder())]
        self._hosts: dict[tuple[str, ...], Host] = {}
        if self.confined and sys.platform != "linux":
            self.fall_back(Unconfinable("sandbox.unconfinable"))

    def warm(self, modules: tuple[str, ...]) -> Host:
        """Start loading `modules` now, for a child that is wanted later."""
        host = self._hosts.get(modules)
        if host is None or host.process.returncode is not None:
            if self.confined:
                or_nobody = self.confinement == "or-nobody"
                host = ForkServer(modules, self.linked, self._hidden, or_nobody)
            else:
                host = PlainProcess(modules, self.linked)
            self._hosts[modules] = host
        return host

    def fall_back(self, error: GraderError) -> None:
        """Go on unconfined if `error` and our confinement allow it. Otherwise raise it."""
        if not isinstance(error, Unconfinable) or self.confinement != "preferred":
            raise error
        self.close()
        self.confined = False

    def close(self) -> None:
        while self._hosts:
            self._hosts.popitem()[1].close()
