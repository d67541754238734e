"""The child's line to the grader, and the student's standard input and output."""

import builtins
import io
import os
import sys
from collections.abc import Callable

from grader.runtime.failures import printable
from grader.runtime.protocol import (
    HEADER_BYTES,
    ChildMessage,
    GraderMessage,
    Printed,
    frame,
    requests,
)

# The first lines go out at once, so that they outlive a hang. The rest wait for the next reply.
_EAGER_LINES = 50


class Channel:
    def __init__(self, incoming: int, outgoing: int) -> None:
        self._incoming = open(incoming, "rb", closefd=False)  # noqa: SIM115
        self._outgoing = outgoing

    def receive(self) -> GraderMessage | None:
        header = self._incoming.read(HEADER_BYTES)
        if not header:
            return None
        return requests.decode(self._incoming.read(int.from_bytes(header, "big")))

    def send(self, reply: ChildMessage) -> None:
        unsent = memoryview(frame(reply))
        while unsent:
            unsent = unsent[os.write(self._outgoing, unsent) :]


class OutputBuffer(io.RawIOBase):
    """Keeps the first `room` bytes that are printed, and drops the rest."""

    name = "<stdout>"

    def __init__(self, room: int, send: Callable[[ChildMessage], None] | None = None) -> None:
        self.kept = bytearray()
        self._room = room
        self._send = send
        self._eager_lines = _EAGER_LINES
        self._holds_stderr = False

    def writable(self) -> bool:
        return True

    def write(self, data: bytes, to_stderr: bool = False) -> int:  # type: ignore[override]
        if self._room > 0:
            if to_stderr != self._holds_stderr:
                self.deliver()
                self._holds_stderr = to_stderr
            self.kept += data[: self._room]
            self._room -= len(data)
            if self._room <= 0 or (self._eager_lines > 0 and self.kept.endswith(b"\n")):
                self._eager_lines -= 1
                self.deliver()
        return len(data)

    def close(self) -> None:
        """Stays open: a student's own wrapper round `sys.stdout.buffer` would close it."""

    def renew(self, room: int) -> None:
        self._room = room

    def deliver(self) -> None:
        if self.kept and self._send:
            self._send(Printed(self.kept.decode(errors="replace"), self._holds_stderr))
            self.kept.clear()

    def stream(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(self, "utf-8", "replace", "\n", write_through=True)


class ErrorOutputBuffer(OutputBuffer):
    """Standard error. It shares the room of standard output, and the order of the two is kept."""

    name = "<stderr>"

    def __init__(self, stdout: OutputBuffer) -> None:
        super().__init__(room=0)
        self._stdout = stdout

    def write(self, data: bytes, to_stderr: bool = True) -> int:  # type: ignore[override]
        return self._stdout.write(data, to_stderr)


def set_stdin(text: str) -> None:
    """Give the student's code `text` to read. Past its end, `input()` is an empty line.

    Where there is text, it ends as a file does, so that reading until EOFError works.
    """

    def read_line(prompt: object = "") -> str:
        line = sys.stdin.readline()
        if text and not line:
            raise EOFError("EOF when reading a line")
        return line.removesuffix("\n")

    sys.stdin = io.TextIOWrapper(io.BytesIO(printable(text).encode()), "utf-8")
    builtins.input = read_line
