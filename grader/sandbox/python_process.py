"""A new Python, with a clean environment and a scratch folder.

`grader run` starts one before it has read its arguments, so this imports as little as it can.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.machinery import PathFinder

from grader.i18n import phrase
from grader.sandbox import UNCONFINABLE
from grader.sandbox.priority import pass_on_priority

# It imports its module at once, and calls that when it has been told what for.
_BOOTSTRAP = """
import gc, os, sys
gc.set_threshold(100_000)
sys.path[:] = [{home!r}, *{libraries!r}]
import grader
del sys.path[0]
from grader.{module} import main
if not os.read(0, 1):
    sys.exit(os.rmdir(os.getcwd()))
with open("orders", "rb") as orders:
    os.environ["MPLCONFIGDIR"], arguments = eval(orders.read())
os.unlink("orders")
main(*arguments)
"""


def libraries() -> list[str]:
    """Where Python and its packages live: our import path, without the user's own folders."""
    homes = [os.path.dirname(os.__file__)]
    if (numpy := PathFinder.find_spec("numpy")) and numpy.origin:
        homes.append(os.path.dirname(os.path.dirname(numpy.origin)))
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
        # Arrow's own allocator and glibc's arenas reserve enough to defeat the memory limit.
        "ARROW_DEFAULT_MEMORY_POOL": "system",
        "MALLOC_ARENA_MAX": "1",
    }


class PythonProcess:
    def __init__(self, module: str, stdin: int = subprocess.PIPE, work: str = "") -> None:
        """`work` names its working folder within the scratch folder, if it has one apart."""
        self.scratch = os.path.realpath(tempfile.mkdtemp(prefix="level-grader-"))
        self.work = os.path.join(self.scratch, work) if work else self.scratch
        home = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
        code = _BOOTSTRAP.format(home=home, libraries=libraries(), module=module)
        self.process = subprocess.Popen(
            [sys.executable, "-s", "-S", "-X", "utf8", "-c", code],
            stdin=stdin,
            stdout=subprocess.PIPE if stdin == subprocess.PIPE else subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd=self.scratch,
            env=_environment(self.work),
            start_new_session=True,
        )
        self._has_begun = False
        pass_on_priority(self.process.pid)

    def begin(self, *arguments: object) -> None:
        """Have it call its module's `main`."""
        from grader.files import cache_folder

        with open(os.path.join(self.scratch, "orders"), "wb") as orders:
            orders.write(ascii((str(cache_folder() / "matplotlib"), arguments)).encode())
        self._has_begun = True
        with suppress(OSError):  # One that has died shows as a closed channel.
            self._wake()

    def _wake(self) -> None:
        assert self.process.stdin
        os.write(self.process.stdin.fileno(), b"!")

    def fault(self) -> Exception:
        """Why it ended before it could run anything."""
        from grader.errors import GraderError, SandboxUnavailable

        assert self.process.stderr
        last_words = self.process.stderr.read().decode(errors="replace").strip().split("\n")[-1]
        if self.process.wait() == UNCONFINABLE:
            return SandboxUnavailable(
                phrase(
                    "This machine cannot confine students' code. Grade on Linux 5.13 or "
                    "later or in WSL2, or pass --no-sandbox if you trust every file."
                )
            )
        if "libraries are unreadable" in last_words:
            return GraderError(
                phrase(
                    "The sandbox cannot read Python's libraries in {path}: its rules do "
                    "not hold on that file system. In WSL2 that happens under /mnt/c. "
                    "Make the environment again in your Linux home folder.",
                    path=sys.prefix,
                )
            )
        cause = last_words or f"exit status {self.process.returncode}"
        return GraderError(phrase("The sandbox stopped working ({cause}). Try again.", cause=cause))

    def close(self) -> None:
        self.process.kill()
        self._clear_up()

    def _clear_up(self) -> None:
        with suppress(OSError), self.process:
            pass
        shutil.rmtree(self.scratch, ignore_errors=True)


class ForkServer(PythonProcess):
    def __init__(self) -> None:
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            super().__init__("sandbox.fork_server", theirs.fileno(), "work")

    def _wake(self) -> None:
        self._control.send(b"!")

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

    def fault(self) -> Exception:
        self._control.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(30)
        error = super().fault()
        self.close()
        return error

    def close(self) -> None:
        """One that has begun ends its own child, and unmounts its folder."""
        self._control.close()
        if not self._has_begun:
            self.process.kill()
        self._clear_up()
