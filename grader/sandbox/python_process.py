"""Start a new Python process, with a clean environment and a scratch folder.

`grader run` starts one before it has read its arguments, so this module imports as little as it
can.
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
from grader.sandbox import (
    CANNOT_CONFINE_STATUS,
    END_REQUEST,
    STATUS_REQUEST,
    UNREADABLE_LIBRARIES,
    WORK_DIR_NAME,
)
from grader.sandbox.priority import pass_on_priority

_ARGUMENTS_FILE = "arguments"
# The new process's program. It imports its module at once, and waits for a byte on its standard
# input. Then it reads the arguments file, and calls the module's `main`.
_BOOTSTRAP = """
import os, sys
sys.path[:] = [{package_parent!r}, *{libraries!r}]
import grader
del sys.path[0]
from grader.{module} import main
if not os.read(0, 1):
    sys.exit(os.rmdir(os.getcwd()))
with open({arguments_file!r}, "rb") as arguments_file:
    os.environ["MPLCONFIGDIR"], arguments = eval(arguments_file.read())
os.unlink({arguments_file!r})
main(*arguments)
"""
_START_BYTE = b"!"
_LIBRARY_FOLDER_NAMES = ("site-packages", "dist-packages", "lib-dynload", "DLLs")
_MAX_STATUS_BYTES = 16
_SERVER_EXIT_SECONDS = 30


def library_folders() -> list[str]:
    """Return where Python and its packages live: `sys.path`, without the user's own folders."""
    known = [os.path.dirname(os.__file__)]
    numpy = PathFinder.find_spec("numpy")
    if numpy and numpy.origin:
        known.append(os.path.dirname(os.path.dirname(numpy.origin)))
    return [
        path
        for path in sys.path
        if path in known or os.path.basename(path) in _LIBRARY_FOLDER_NAMES
    ]


def cannot_confine_error() -> Exception:
    """Return the error which says that this machine has no way to confine code."""
    from grader.errors import SandboxUnavailable

    return SandboxUnavailable(
        phrase(
            "This machine cannot confine students' code. Grade on Linux 5.13 or "
            "later or in WSL2, or pass --no-sandbox if you trust every file."
        )
    )


def _clean_environment(work_dir: str) -> dict[str, str]:
    """Return a new process's environment, with only the variables of ours that it needs."""
    inherited = ["LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"]
    if sys.platform == "win32":
        inherited += ["SYSTEMROOT", "WINDIR", "PATH"]
    return {
        **{name: os.environ[name] for name in inherited if name in os.environ},
        **dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
        **dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR", "TEMP"], work_dir),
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
    """A new Python that imports one of the grader's modules, and then waits for `call_main`.

    Its `work_dir` is the subfolder `work_dir_name` of its scratch folder, or by default the scratch
    folder itself.
    """

    def __init__(self, module: str, stdin: int = subprocess.PIPE, work_dir_name: str = "") -> None:
        self.scratch_dir = os.path.realpath(tempfile.mkdtemp(prefix="level-grader-"))
        self.work_dir = self.scratch_dir
        if work_dir_name:
            self.work_dir = os.path.join(self.scratch_dir, work_dir_name)

        code = _BOOTSTRAP.format(
            package_parent=os.path.dirname(os.path.dirname(os.path.dirname(__file__))),
            libraries=library_folders(),
            module=module,
            arguments_file=_ARGUMENTS_FILE,
        )
        self.process = subprocess.Popen(
            [sys.executable, "-s", "-S", "-X", "utf8", "-c", code],
            stdin=stdin,
            stdout=subprocess.PIPE if stdin == subprocess.PIPE else subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd=self.scratch_dir,
            env=_clean_environment(self.work_dir),
            start_new_session=True,
        )
        self._main_was_called = False
        pass_on_priority(self.process.pid)

    def call_main(self, *arguments: object) -> None:
        """Have the process call its module's `main`. Each argument must be a Python literal."""
        from grader.files import cache_folder

        with open(os.path.join(self.scratch_dir, _ARGUMENTS_FILE), "wb") as file:
            matplotlib_cache = str(cache_folder() / "matplotlib")
            file.write(ascii((matplotlib_cache, arguments)).encode())
        self._main_was_called = True
        with suppress(OSError):  # If it has died, its channel is closed, and `fault` says why.
            self._send_start_byte()

    def _send_start_byte(self) -> None:
        assert self.process.stdin
        os.write(self.process.stdin.fileno(), _START_BYTE)

    def fault(self) -> Exception:
        """Return an error that says why the process ended before it could run any code."""
        from grader.errors import GraderError

        assert self.process.stderr
        error_output = self.process.stderr.read().decode(errors="replace")
        last_line = error_output.strip().split("\n")[-1]
        if self.process.wait() == CANNOT_CONFINE_STATUS:
            return cannot_confine_error()
        if UNREADABLE_LIBRARIES in last_line:
            return GraderError(
                phrase(
                    "The sandbox cannot read Python's libraries in {path}, because the sandbox "
                    "does not work on that file system. In WSL2, this happens under /mnt/c. "
                    "Create the Python environment again in your Linux home folder.",
                    path=sys.prefix,
                )
            )
        cause = last_line or f"exit status {self.process.returncode}"
        return GraderError(phrase("The sandbox stopped working ({cause}). Try again.", cause=cause))

    def close(self) -> None:
        """Kill the process, and remove its scratch folder."""
        self.process.kill()
        self._clean_up()

    def _clean_up(self) -> None:
        """Close the process's pipes, wait for it to end, and remove its scratch folder."""
        # Leaving the block closes and waits. A pipe to a process that has ended may be broken.
        with suppress(OSError), self.process:
            pass
        # The process has usually removed the folder itself.
        shutil.rmtree(self.scratch_dir, ignore_errors=True)


class ForkServerProcess(PythonProcess):
    """The grader's side of a fork server, which has one confined child at a time."""

    def __init__(self) -> None:
        self._control, server_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with server_end:
            super().__init__("sandbox.fork_server", server_end.fileno(), WORK_DIR_NAME)

    def _send_start_byte(self) -> None:
        self._control.send(_START_BYTE)

    def connect(self, limits: bytes) -> socket.socket:
        """Have the server fork a child with these encoded limits. Return the channel to it."""
        our_end, child_end = socket.socketpair()
        # If the server has died, the channel is closed, and `fault` says why.
        with child_end, suppress(ConnectionError):
            socket.send_fds(self._control, [limits], [child_end.fileno()])
        return our_end

    def end_child(self) -> None:
        """Have the server kill its child."""
        with suppress(ConnectionError):  # If the server has died, its child has died with it.
            self._control.send(END_REQUEST)

    def child_status(self) -> int:
        """Kill the child, and return its exit status. Raise if the server itself has died."""
        with suppress(ConnectionError, ValueError):  # Either one leads to the error below.
            self._control.send(STATUS_REQUEST)
            return int(self._control.recv(_MAX_STATUS_BYTES))
        raise self.fault()

    def fault(self) -> Exception:
        """Stop the server, and return an error that says why it or its new child failed."""
        self._control.close()
        with suppress(subprocess.TimeoutExpired):  # Reading its error output waits further.
            self.process.wait(_SERVER_EXIT_SECONDS)
        error = super().fault()
        self.close()
        return error

    def close(self) -> None:
        """Stop the server.

        Once its `main` runs, the server is not killed: it ends its child and unmounts its folder
        when the control socket closes.
        """
        self._control.close()
        if not self._main_was_called:
            self.process.kill()
        self._clean_up()
