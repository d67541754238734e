"""Give a program what a process of its own would have: real standard files, and a proper end.

Contest programs read descriptor 0 and write descriptor 1 for speed, run in a thread for a deeper
stack, and print from `atexit`.
"""

import atexit
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, BinaryIO

from grader.runtime.failures import NoValue
from grader.runtime.streams import OutputBuffer
from grader.values import Failure

_STDIN = 0
_STDOUT = 1


class _ProgramOutput(io.RawIOBase):
    """What `sys.stdout` writes to. It keeps that in order with what is written to descriptor 1."""

    name = "<stdout>"

    def __init__(self, output: OutputBuffer, direct_writes: BinaryIO) -> None:
        self._output = output
        self._direct_writes = direct_writes

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return _STDOUT

    def write(self, data: Any) -> int:
        self.take_direct_writes()
        return self._output.write(bytes(data))

    def close(self) -> None:
        """Stay open. A student's own wrapper around `sys.stdout.buffer` would close this."""

    def take_direct_writes(self) -> None:
        """Move what was written to the descriptor into the output."""
        if self._direct_writes.tell():
            self._direct_writes.seek(0)
            self._output.write(self._direct_writes.read())
            self._direct_writes.seek(0)
            self._direct_writes.truncate()


@contextmanager
def as_own_process(
    scope: dict[str, Any], output: OutputBuffer, *, checks_status: bool
) -> Iterator[None]:
    """Run a program whose variables are `scope`, on `sys.stdin`. What it prints is `output`."""
    with ExitStack() as stack:
        typed = stack.enter_context(_file_as_descriptor(_STDIN))
        typed.write(sys.stdin.buffer.read())
        typed.seek(0)
        raw_output = _ProgramOutput(output, stack.enter_context(_file_as_descriptor(_STDOUT)))
        stack.callback(raw_output.take_direct_writes)

        stdin = io.TextIOWrapper(io.BufferedReader(io.FileIO(_STDIN, closefd=False)), "utf-8")
        buffer = io.BufferedWriter(raw_output)
        stdout = io.TextIOWrapper(buffer, encoding="utf-8", errors="replace", newline="\n")
        exit_handlers: list[Callable[[], object]] = []
        _set_for_now(stack, sys, stdin=stdin, __stdin__=stdin, stdout=stdout, __stdout__=stdout)
        _set_for_now(stack, os, _exit=sys.exit)
        _set_for_now(stack, atexit, register=partial(_add_exit_handler, exit_handlers))

        threads_before = _threads()
        try:
            try:
                yield
            except SystemExit as end:  # `exit()` is a normal way for a program to end.
                if checks_status and end.code not in (None, 0):
                    raise NoValue(Failure("exception", f"SystemExit: {end.code}")) from None
            for thread in _threads() - threads_before:
                if not thread.daemon:
                    thread.join()
            for handler in reversed(exit_handlers):
                handler()
        finally:
            for stream in (stdout, sys.stdout, *scope.values()):
                _flush_if_stream(stream)


def _threads() -> set[Any]:
    """Return the threads besides the main one. The fork server must not import `threading`."""
    threading = sys.modules.get("threading")
    if not threading:
        return set()
    return set(threading.enumerate()) - {threading.main_thread()}


def _flush_if_stream(value: object) -> None:
    if issubclass(type(value), io.IOBase):
        with suppress(ValueError, OSError):  # The program has closed it.
            value.flush()  # type: ignore[attr-defined]


@contextmanager
def _file_as_descriptor(descriptor: int) -> Iterator[BinaryIO]:
    """Yield a new, empty file, which is also open under this descriptor until the block ends."""
    usual = os.dup(descriptor)
    try:
        with _temporary_file() as file:
            os.dup2(file.fileno(), descriptor)
            yield file
    finally:
        os.dup2(usual, descriptor)
        os.close(usual)


def _temporary_file() -> BinaryIO:
    """Open a file that is deleted when it is closed. `tempfile` is too slow to import for this."""
    name = f".{os.urandom(8).hex()}"
    flags = os.O_RDWR | os.O_CREAT | os.O_EXCL
    if sys.platform == "win32":
        return io.FileIO(os.open(name, flags | os.O_TEMPORARY | os.O_BINARY), "r+")
    file = io.FileIO(os.open(name, flags, 0o600), "r+")
    os.unlink(name)
    return file


def _set_for_now(stack: ExitStack, module: object, **values: object) -> None:
    for name, value in values.items():
        stack.callback(setattr, module, name, getattr(module, name))
        setattr(module, name, value)


def _add_exit_handler(
    handlers: list[Callable[[], object]], function: Any, /, *arguments: Any, **keywords: Any
) -> Any:
    handlers.append(partial(function, *arguments, **keywords))
    return function
