"""Provide the standard input, output and error of the student's code."""

import builtins
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import BuiltinFunctionType

from grader.runtime.failures import AT_BREAKPOINT, NoValue, replace_surrogates, unanswered_inputs
from grader.runtime.protocol import ChildMessage, Printed
from grader.values import Failure

# The first lines are sent at once, so that the grader has them even if the code then hangs. The
# rest wait for the next reply.
_LINES_SENT_AT_ONCE = 50
_DEBUGGER_PROMPT = "(Pdb) "


class OutputBuffer(io.RawIOBase):
    """A standard output that keeps the first `max_bytes` that are printed, and drops the rest.

    With `send`, the output is passed on to the grader. Without it, the output stays in `content`.
    """

    name = "<stdout>"

    def __init__(self, max_bytes: int, send: Callable[[ChildMessage], None] | None = None) -> None:
        # The output that has not been sent.
        self.content = bytearray()
        self._bytes_left = max_bytes
        self._send = send
        self._immediate_lines_left = _LINES_SENT_AT_ONCE
        self._holds_stderr = False
        self._load_count = 0
        self._is_loading = False

    def writable(self) -> bool:
        """Return True: this is an output stream."""
        return True

    def write(self, data: bytes, *, to_stderr: bool = False) -> int:  # type: ignore[override]
        """Keep as much of `data` as fits, and report all of it as written."""
        if self._bytes_left <= 0:
            return len(data)

        # One message holds the text of only one of the two streams.
        if to_stderr != self._holds_stderr:
            self.send_pending()
            self._holds_stderr = to_stderr
        self.content += data[: self._bytes_left]
        self._bytes_left -= len(data)

        ends_an_early_line = self._immediate_lines_left > 0 and self.content.endswith(b"\n")
        if self._bytes_left <= 0 or ends_an_early_line:
            self._immediate_lines_left -= 1
            self.send_pending()
        return len(data)

    def close(self) -> None:
        """Stay open. A student's own wrapper around `sys.stdout.buffer` would close the buffer."""

    def reset_limit(self, max_bytes: int) -> None:
        """Allow `max_bytes` of output from here on, however much was printed before."""
        self._bytes_left = max_bytes

    @contextmanager
    def loading(self, *, continues: bool = False) -> Iterator[None]:
        """Label what is printed as the output of a new load of the file, or of the last one."""
        self.send_pending()
        if not continues:
            self._load_count += 1
        self._is_loading = True
        try:
            yield
        finally:
            self.send_pending()
            self._is_loading = False

    def send_pending(self) -> None:
        """Send the output that is waiting to the grader, if this buffer has a `send`."""
        if self.content and self._send:
            text = self.content.decode(errors="replace")
            load = self._load_count if self._is_loading else 0
            self._send(Printed(text, to_stderr=self._holds_stderr, load=load))
            self.content.clear()

    def text_stream(self) -> io.TextIOWrapper:
        """Return a text stream that writes straight to this buffer."""
        return io.TextIOWrapper(
            self, encoding="utf-8", errors="replace", newline="\n", write_through=True
        )


class ErrorOutputBuffer(OutputBuffer):
    """A standard error that writes to the buffer of standard output.

    So the two share one size limit, and their order is kept.
    """

    name = "<stderr>"

    def __init__(self, stdout: OutputBuffer) -> None:
        super().__init__(max_bytes=0)
        self._stdout = stdout

    def write(self, data: bytes, *, to_stderr: bool = True) -> int:  # type: ignore[override]
        """Pass `data` to the buffer of standard output, labelled as error output."""
        return self._stdout.write(data, to_stderr=to_stderr)


def set_stdin(text: str) -> None:
    """Give the student's code `text` as its standard input.

    If there is no text, `input()` always returns an empty line. If there is, the input ends as a
    file does, so that reading until EOFError works. Nobody can answer the debugger, so a breakpoint
    is a failure.
    """

    def read_line(prompt: object = "") -> str:
        _stop_if_debugging(prompt)
        line = sys.stdin.readline()
        if line:
            return line.removesuffix("\n")
        if text:
            raise EOFError("EOF when reading a line")
        return read_from_nobody(prompt)

    if text:
        unanswered_inputs.clear()
    sys.stdin = io.TextIOWrapper(io.BytesIO(replace_surrogates(text).encode()), "utf-8")
    builtins.input = read_line
    sys.breakpointhook = _stop_at_breakpoint


def read_from_nobody(prompt: object) -> str:
    """Do the work of an `input()` that was given no text, and remember where that was called.

    The function that stands for `input` must call this directly.
    """
    _stop_if_debugging(prompt)
    caller = sys._getframe(2)
    unanswered_inputs[caller.f_code.co_filename, caller.f_lineno] = caller.f_code.co_name
    return ""


def _stop_if_debugging(prompt: object) -> None:
    """Raise if the debugger is asking, as it does after `pdb.set_trace()`."""
    if isinstance(prompt, str) and prompt == _DEBUGGER_PROMPT:
        raise NoValue(Failure("exception", AT_BREAKPOINT))


def _stop_at_breakpoint(*arguments: object, **keywords: object) -> None:
    """Serve as `breakpoint()`. Where `input` is Python's own again, the debugger can be used."""
    if not isinstance(builtins.input, BuiltinFunctionType):
        raise NoValue(Failure("exception", AT_BREAKPOINT))
    import pdb

    pdb.Pdb().set_trace(sys._getframe(1))
