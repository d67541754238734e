"""Run `python script.py` for a test that asks for a subprocess, which the sandbox cannot start."""

import errno
import io
import os
import re
import runpy
import shlex
import subprocess
import sys
import traceback
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import IO, Any
from unittest.mock import patch

_PYTHON_PROGRAM = r"python[\d.]*(\.exe)?$"
# These options of Python change nothing that a test could see here.
_IGNORED_OPTIONS = ("-u", "-B", "-s", "-E", "-I")
# Any of these options of `Popen` makes its streams text.
_TEXT_OPTIONS = ("text", "universal_newlines", "encoding", "errors")
# The exit status of a process that SIGKILL has ended.
_KILLED_STATUS = -9


class InProcessPython:
    """A replacement for `subprocess.Popen` that runs a Python command in this process.

    The command runs when its output or its exit status is first needed. A `timeout` is ignored,
    because the level's own limit on time applies.
    """

    def __init__(
        self,
        args: str | Sequence[str | os.PathLike[str]],
        *,
        stdin: Any = None,
        stdout: Any = None,
        stderr: Any = None,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        self.args = args
        self._arguments = _python_arguments(args)
        self._is_text = any(options.get(name) for name in _TEXT_OPTIONS)
        self._stdout_target = stdout
        self._stderr_target = stderr
        self._cwd = cwd
        self._env = env
        self._exit_status: int | None = None
        self._stdout_pipe: Any = None
        self._stderr_pipe: Any = None

        self._input = _UnclosableBuffer()
        if hasattr(stdin, "read"):
            self._input = _UnclosableBuffer(_as_bytes(stdin.read()))
        self.stdin = _as_text(self._input) if self._is_text else self._input

    def communicate(
        self, input: str | bytes | None = None, timeout: float | None = None
    ) -> tuple[Any, Any]:
        """Run the command on this input, and return what it wrote to each of its two pipes."""
        self._input.write(_as_bytes(input or b""))
        stdout = self.stdout
        stderr = self.stderr
        output = stdout.read() if stdout else None
        error_output = stderr.read() if stderr else None
        return output, error_output

    @property
    def stdout(self) -> Any:
        """A stream of the command's output, or None if that was not sent to a pipe."""
        self.wait()
        return self._stdout_pipe

    @property
    def stderr(self) -> Any:
        """A stream of the command's error output, or None if that was not sent to a pipe."""
        self.wait()
        return self._stderr_pipe

    @property
    def returncode(self) -> int:
        """The command's exit status."""
        return self.wait()

    def poll(self) -> int:
        """Return the exit status. Unlike a real process, the command is never still running."""
        return self.wait()

    def kill(self) -> None:
        """Keep the command from running, if it has not run yet."""
        if self._exit_status is None:
            self._exit_status = _KILLED_STATUS

    terminate = kill

    def __enter__(self) -> "InProcessPython":
        return self

    def __exit__(self, *_error: object) -> None:
        self.wait()

    def wait(self, timeout: float | None = None) -> int:
        """Run the command, if it has not run yet, and return its exit status."""
        if self._exit_status is not None:
            return self._exit_status

        output = _UnclosableBuffer()
        errors = output if self._stderr_target == subprocess.STDOUT else _UnclosableBuffer()
        self._exit_status = self._run(_as_text(output), _as_text(errors))
        self._stdout_pipe = self._deliver(output.getvalue(), self._stdout_target, sys.stdout)
        self._stderr_pipe = self._deliver(errors.getvalue(), self._stderr_target, sys.stderr)
        return self._exit_status

    def _deliver(self, content: bytes, target: Any, inherited: IO[str]) -> IO[Any] | None:
        """Send output where `Popen` was told to. If that is a pipe, return a stream to read."""
        if target == subprocess.PIPE:
            pipe = io.BytesIO(content)
            return _as_text(pipe) if self._is_text else pipe
        if target is None:
            inherited.write(content.decode(errors="replace"))
        elif hasattr(target, "fileno"):
            os.write(target.fileno(), content)
        return None

    def _run(self, stdout: IO[str], stderr: IO[str]) -> int:
        """Run the command with its own streams, environment and folder. Return its exit status."""
        stdin = _as_text(io.BytesIO(self._input.getvalue()))
        with ExitStack() as restore:
            streams: dict[str, Any] = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
            restore.enter_context(patch.multiple(sys, argv=[], path=sys.path[:], **streams))
            restore.enter_context(patch.dict(os.environ, self._env or {}))
            restore.callback(os.chdir, os.getcwd())
            os.chdir(self._cwd or ".")

            try:
                _run_python(self._arguments)
            except SystemExit as exit_request:
                return _exit_status_for(exit_request, stderr)
            except Exception:  # noqa: BLE001 (it is reported as Python itself would report it)
                traceback.print_exc(file=stderr)
                return 1
        return 0


def _python_arguments(command: str | Sequence[str | os.PathLike[str]]) -> list[str]:
    """Return the arguments that a command gives to Python. Refuse any other program."""
    words = shlex.split(command) if isinstance(command, str) else [str(word) for word in command]
    program, *arguments = words
    while arguments and arguments[0] in _IGNORED_OPTIONS:
        del arguments[0]
    if not arguments or not re.match(_PYTHON_PROGRAM, os.path.basename(program)):
        raise PermissionError(errno.EPERM, "the sandbox starts no programs", program)
    return arguments


def _run_python(words: list[str]) -> None:
    """Do what `python` does when these words follow it on a command line."""
    match words:
        case ["-c", code, *arguments]:
            sys.argv[:] = ["-c", *arguments]
            exec(code, {"__name__": "__main__"})
        case ["-m", module, *arguments]:
            sys.argv[:] = [module, *arguments]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *_arguments]:
            sys.argv[:] = words
            runpy.run_path(script, run_name="__main__")


def _exit_status_for(exit_request: SystemExit, stderr: IO[str]) -> int:
    """Return the status that `sys.exit` asked for. If it was given a message, print that."""
    if exit_request.code is None or isinstance(exit_request.code, int):
        return exit_request.code or 0
    print(exit_request.code, file=stderr)
    return 1


class _UnclosableBuffer(io.BytesIO):
    """A buffer whose contents can still be read after its writer has closed it."""

    def close(self) -> None:
        """Do nothing."""


def _as_text(stream: io.BytesIO) -> io.TextIOWrapper:
    return io.TextIOWrapper(stream, "utf-8", newline="\n", write_through=True)


def _as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content
