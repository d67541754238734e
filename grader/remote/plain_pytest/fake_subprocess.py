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

# Options that change nothing that a test could see here.
_IGNORED_OPTIONS = ("-u", "-B", "-s", "-E", "-I")


class InProcessPython:
    """Takes the place of `subprocess.Popen`. The script runs when its outcome is first wanted."""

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
        program, *words = shlex.split(args) if isinstance(args, str) else list(map(str, args))
        self._words = [word for word in words[:1] if word not in _IGNORED_OPTIONS] + words[1:]
        if not self._words or not re.match(r"python[\d.]*(\.exe)?$", os.path.basename(program)):
            raise PermissionError(errno.EPERM, "the sandbox starts no programs", program)
        self._is_text = any(map(options.get, ("text", "universal_newlines", "encoding", "errors")))
        self._targets = (stdout, stderr)
        self._cwd = cwd
        self._env = env
        self._status: int | None = None
        self._captured: list[Any] = [None, None]
        self._typed = _KeptOpen(_as_bytes(stdin.read()) if hasattr(stdin, "read") else b"")
        self.stdin = _as_text(self._typed) if self._is_text else self._typed

    def communicate(
        self, input: str | bytes | None = None, timeout: float | None = None
    ) -> tuple[Any, Any]:
        """The level's own limit on time takes the place of `timeout`."""
        self._typed.write(_as_bytes(input or b""))
        streams = (self.stdout, self.stderr)
        printed, complained = (stream.read() if stream else None for stream in streams)
        return printed, complained

    @property
    def stdout(self) -> Any:
        self.wait()
        return self._captured[0]

    @property
    def stderr(self) -> Any:
        self.wait()
        return self._captured[1]

    @property
    def returncode(self) -> int:
        return self.wait()

    def poll(self) -> int:
        return self.wait()

    def kill(self) -> None:
        if self._status is None:
            self._status = -9

    terminate = kill

    def __enter__(self) -> "InProcessPython":
        return self

    def __exit__(self, *_error: object) -> None:
        self.wait()

    def wait(self, timeout: float | None = None) -> int:
        if self._status is None:
            printed = _KeptOpen()
            complained = printed if self._targets[1] == subprocess.STDOUT else _KeptOpen()
            self._status = self._run(_as_text(printed), _as_text(complained))
            self._deliver(0, printed.getvalue(), sys.stdout)
            self._deliver(1, complained.getvalue(), sys.stderr)
        return self._status

    def _deliver(self, number: int, content: bytes, inherited: IO[str]) -> None:
        target = self._targets[number]
        if target == subprocess.PIPE:
            stream = io.BytesIO(content)
            self._captured[number] = _as_text(stream) if self._is_text else stream
        elif target is None:
            inherited.write(content.decode(errors="replace"))
        elif hasattr(target, "fileno"):
            os.write(target.fileno(), content)

    def _run(self, stdout: IO[str], stderr: IO[str]) -> int:
        stdin = _as_text(io.BytesIO(self._typed.getvalue()))
        with ExitStack() as restore:
            streams: dict[str, Any] = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
            restore.enter_context(patch.multiple(sys, argv=[], path=sys.path[:], **streams))
            restore.enter_context(patch.dict(os.environ, self._env or {}))
            restore.callback(os.chdir, os.getcwd())
            os.chdir(self._cwd or ".")
            try:
                _run_python(self._words)
            except SystemExit as end:
                if end.code is None or isinstance(end.code, int):
                    return end.code or 0
                print(end.code, file=stderr)
                return 1
            except Exception:
                traceback.print_exc(file=stderr)
                return 1
        return 0


def _run_python(words: list[str]) -> None:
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


class _KeptOpen(io.BytesIO):
    def close(self) -> None:
        """Stay open, since the contents are read after the writer has finished."""


def _as_text(stream: io.BytesIO) -> io.TextIOWrapper:
    return io.TextIOWrapper(stream, "utf-8", newline="\n", write_through=True)


def _as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content
