"""Give a run the standard streams of a terminal, and pass on at once what happens there.

Nothing waits for the code's end, since the code may be stopped at any moment.
"""

import codecs
import io
import sys
from _thread import RLock  # A fork server must not import `threading`.
from typing import Any

from msgspec import msgpack

from grader.runtime.channel import Channel
from grader.runtime.protocol import Message, Printed
from grader.runtime.run_messages import InputRanOut, RunEvent

# After this many writes, text waits for the end of its line. That halves the cost of printing.
_WRITES_SENT_AT_ONCE = 2000


class Terminal:
    """The child's side of a run. Creating it takes over this process's standard streams.

    It sends one character more than `max_characters`, so that the grader knows that more came.
    """

    def __init__(self, channel: Channel, stdin: str, max_characters: int) -> None:
        self._channel = channel
        self._characters_left = max_characters + 1
        self._write_count = 0
        self._unsent = Printed("")
        # The student's threads share the channel.
        self._lock = RLock()

        sys.stdin = io.TextIOWrapper(io.BufferedReader(_TypedInput(self, stdin)), "utf-8")
        sys.stdout = _Output(self, to_stderr=False).text_stream()
        sys.stderr = _Output(self, to_stderr=True).text_stream()
        vars(sys).update(__stdin__=sys.stdin, __stdout__=sys.stdout, __stderr__=sys.stderr)

    def show(self, text: str, *, to_stderr: bool = False) -> None:
        """Pass on printed text, as far as it is within the limit."""
        if self._characters_left <= 0:
            return
        with self._lock:
            if to_stderr != self._unsent.to_stderr:
                self.flush()
            text = text[: self._characters_left]
            self._characters_left -= len(text)
            self._unsent = Printed(self._unsent.text + text, to_stderr=to_stderr)

            self._write_count += 1
            is_early = self._write_count <= _WRITES_SENT_AT_ONCE
            if is_early or "\n" in text or self._characters_left <= 0:
                self.flush()

    def flush(self) -> None:
        """Send the text that waits for the end of its line."""
        with self._lock:
            if self._unsent.text:
                self._channel.send(self._unsent)
                self._unsent = Printed("")

    def report(self, event: RunEvent) -> None:
        """Send an event, and wait until the grader has taken it."""
        with self._lock:
            self.flush()
            self._channel.send(Message(msgpack.encode(event)))
            self._channel.receive()


class _Output(io.RawIOBase):
    """A standard output or error that writes to a terminal."""

    def __init__(self, terminal: Terminal, *, to_stderr: bool) -> None:
        self._terminal = terminal
        self._to_stderr = to_stderr
        self.name = "<stderr>" if to_stderr else "<stdout>"
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._terminal.show(self._decoder.decode(bytes(data)), to_stderr=self._to_stderr)
        return len(data)

    def close(self) -> None:
        """Stay open. A student's own wrapper around `sys.stdout.buffer` would close this."""

    def text_stream(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(
            self, encoding="utf-8", errors="replace", newline="\n", write_through=True
        )


class _TypedInput(io.RawIOBase):
    """A standard input that gives a line at a time, and shows each line as it is read."""

    def __init__(self, terminal: Terminal, text: str) -> None:
        if text and not text.endswith("\n"):
            text += "\n"
        self._terminal = terminal
        self._lines = io.StringIO(text, newline=None)
        self._rest_of_line = b""
        self._has_run_out = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest_of_line:
            self._type_next_line()
        size = min(len(buffer), len(self._rest_of_line))
        buffer[:size] = self._rest_of_line[:size]
        self._rest_of_line = self._rest_of_line[size:]
        return size

    def _type_next_line(self) -> None:
        line = self._lines.readline()
        if line:
            self._terminal.show(line)
            self._rest_of_line = line.encode()
        elif not self._has_run_out:
            self._has_run_out = True
            self._terminal.report(InputRanOut())
