"""Send requests to the process that runs one submission, and replace it if it dies or hangs."""

import math
import signal
import socket
import time
from typing import NamedTuple

import msgspec

from grader.logs import get_logger
from grader.runtime import protocol
from grader.runtime.protocol import (
    ChildMessage,
    Command,
    Limits,
    MainBlockSkipped,
    Message,
    Note,
    Printed,
    Ready,
    Returned,
    Search,
    Setup,
    Step,
    UnusedStatementRunning,
)
from grader.sandbox.launcher import Host, Sandbox
from grader.sandbox.printed_log import PrintedLog
from grader.sandbox.resource_meter import TICK_SECONDS, ResourceMeter
from grader.submission.source import Source
from grader.values import Failure, Frame, Value, is_too_deep

logger = get_logger(__name__)

_MAX_NOTES = 20
# How long a child may take to accept a setup. A new one may have to wait for libraries to load.
_NEW_CHILD_SECONDS = 300
_REUSED_CHILD_SECONDS = 1
# How much a child may send in all: after a setup, and during one test.
_MAX_BYTES_PER_SETUP = 4 * protocol.MAX_REPLY_BYTES
_MAX_BYTES_PER_TEST = 4 * protocol.MAX_BULK_BYTES
_CHUNK_BYTES = 1 << 16
_LIMIT_CAUSES = ("timeout", "asleep", "slow", "memory")
# Windows reports a crash as a larger exit status.
_MAX_EXIT_STATUS = 255


class TooSlow(Exception):
    """The code is slow, and the caller passed `abort_if_slow`. This says nothing of the grade."""


class _ChildFailed(Exception):
    """The child has died, passed a limit or sent an invalid reply, and cannot be used again."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class _Child(NamedTuple):
    """A running child: the host that provides it, and the socket that leads to it."""

    host: Host
    channel: socket.socket


class Session:
    """The grader's connection to the process that runs one setup.

    The process has `modules` preloaded, and starts when it is first needed. With `abort_if_slow`,
    code that takes a noticeable time raises TooSlow, well within its limits.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        modules: tuple[str, ...],
        setup: Setup,
        extension: str = "",
        *,
        abort_if_slow: bool = False,
    ) -> None:
        self._abort_if_slow = abort_if_slow
        self._sandbox = sandbox
        self._extension = extension
        self._modules = modules
        self._child: _Child | None = None
        self._pid = 0
        # The causes of the stops that were measured here, and not only claimed by the code.
        self.limits_exceeded: set[str] = set()
        self.load(setup)

    def load(self, setup: Setup, *, counts_earlier_time: bool = True) -> None:
        """Use another setup from now on. Only code of one author may ever share a process.

        With `counts_earlier_time`, the time that a confined process has already used counts against
        the new limits.
        """
        self._counts_earlier_time = counts_earlier_time
        self.setup = setup
        self._setup_is_sent = False
        self._meter = ResourceMeter(setup.limits)
        # The bytes that have arrived and are not decoded yet, and how many more may arrive.
        self._received = bytearray()
        self._bytes_left = 0
        # The file and line of the unused top-level statement that is running, if one is.
        self._unused_statement: tuple[str, int] | None = None
        self._is_muted = False
        self.printed = PrintedLog(setup.limits.output_kb * 1024)
        # This is kept even when the session is muted.
        self.printed_in_last_exchange: list[Printed] = []
        self.notes: list[Note] = []

    @property
    def is_out_of_time(self) -> bool:
        """Whether the time limit has passed. Each further case then gets only a short time."""
        return self._meter.is_out_of_time

    @property
    def seconds_used(self) -> float:
        """The code's own time since the setup was loaded, through every renewal."""
        return self._meter.own_seconds_before_renewal + self._meter.own_seconds

    @property
    def seconds_before_renewal(self) -> float:
        """The part of `seconds_used` that came before the last `renew_time`."""
        return self._meter.own_seconds_before_renewal

    @property
    def peak_bytes(self) -> int:
        """The most memory that the code has held."""
        return self._meter.peak_bytes

    def renew_time(self) -> None:
        """Give the code its whole time limit again."""
        self._meter.renew()

    def expire_time(self) -> None:
        """Take back the time that `renew_time` gave, as if the limit had passed."""
        self._meter.is_out_of_time = True

    def mute(self) -> None:
        """Keep nothing that the code prints or raises from now on, as hidden inputs come next."""
        self._is_muted = True

    def ask(self, step: Step) -> list[Value]:
        """Run a step, and return its outputs. If the child fails, each output is that failure."""
        while True:
            self.start()
            self._meter.begin_case()
            try:
                return self._run_step(step)
            except _ChildFailed as error:
                self.close()
                if not self._unused_statement:
                    self._record_limit(error.failure)
                    return [error.failure] * step.output_count
                # The step itself is not to blame, so it is tried again in a new child.
                self._skip_unused_statements(self._unused_statement, error.failure)

    def begin_test(self, seconds: float = math.inf) -> None:
        """Start the child if need be, and give it the time and the reply size for one test."""
        self.start()
        self._meter.begin_case(seconds)
        self._bytes_left = _MAX_BYTES_PER_TEST

    def send(self, message: Message | Command | Search) -> Message | Failure:
        """Send a message to a started child, and return its reply. A failure ends the child."""
        try:
            reply = self._exchange(message)
            if not isinstance(reply, Message) or len(reply.body) > protocol.MAX_REPLY_BYTES:
                raise _ChildFailed(Failure("garbled"))
        except _ChildFailed as error:
            self.close()
            self._record_limit(error.failure)
            return error.failure
        return reply

    def start(self) -> None:
        """Make sure that a child is running and has the setup."""
        while not self._setup_is_sent:
            if not self._child:
                self._start_new_child()
            elif not self._send_setup(is_new_child=False):
                self.close()  # The code that the child last ran has left it unusable.

    def close(self) -> None:
        """End the child. Another starts if one is needed."""
        self._setup_is_sent = False
        if self._child:
            host, channel = self._child
            self._child = None
            channel.close()
            host.end_child()

    def _start_new_child(self) -> None:
        """Start a child and send the setup. If that fails, raise or fall back to no confinement."""
        host = self._sandbox.start_host(self._modules, self._extension)
        channel = host.connect(msgspec.msgpack.encode(self.setup.limits))
        self._child = _Child(host, channel)
        if not self._send_setup(is_new_child=True):
            channel.close()
            self._child = None
            self._sandbox.fall_back(host.fault())

    def _send_setup(self, *, is_new_child: bool) -> bool:
        """Send the setup, and return whether the child accepted it in time."""
        assert self._child
        host, channel = self._child
        self._received.clear()
        self._bytes_left = _MAX_BYTES_PER_SETUP
        self._unused_statement = None

        seconds = _NEW_CHILD_SECONDS if is_new_child else _REUSED_CHILD_SECONDS
        channel.settimeout(seconds)
        deadline = time.monotonic() + seconds
        try:
            channel.sendall(protocol.encode_with_length(self.setup))
            reply = self._wait_for_reply(channel, deadline)
            if isinstance(reply, Ready):
                # Only a process that has run no code yet is trusted to give its own id.
                if is_new_child:
                    self._pid = reply.pid
                self._start_meter(host)
                self._setup_is_sent = True
        except (OSError, _ChildFailed) as error:
            logger.debug("A child did not accept its setup: %r", error)

        channel.settimeout(TICK_SECONDS)
        return self._setup_is_sent

    def _wait_for_reply(self, channel: socket.socket, deadline: float) -> ChildMessage | None:
        """Return the child's next message, or None if the channel closes or the deadline passes."""
        while True:
            reply = self._pop_reply()
            if reply is not None:
                return reply
            chunk = channel.recv(_CHUNK_BYTES)
            if not chunk:
                return None
            self._received += chunk
            if time.monotonic() > deadline:
                return None

    def _start_meter(self, host: Host) -> None:
        if self._sandbox.is_confined:
            self._meter.watch(
                self._pid, host.work_dir, counts_earlier_time=self._counts_earlier_time
            )
        else:
            self._meter.watch(self._pid, work_dir=None, counts_earlier_time=False)

    def _run_step(self, step: Step) -> list[Value]:
        """Send a step, and check that the reply has the right number of valid values."""
        reply = self._exchange(step)
        values = reply.values if isinstance(reply, Returned) else []
        if len(values) != step.output_count or any(map(is_too_deep, values)):
            raise _ChildFailed(Failure("garbled"))
        return values

    def _exchange(self, request: Step | Message | Command | Search) -> Returned | Message:
        """Send a request, and return its reply. Record what the child reports on the way."""
        unsent = memoryview(protocol.encode_with_length(request))
        bulk_bytes = 0 if isinstance(request, Step) else protocol.MAX_BULK_BYTES
        self.printed_in_last_exchange.clear()
        self._meter.begin_exchange()

        while unsent:
            unsent = self._transfer(unsent)
        while True:
            reply = self._pop_reply(bulk_bytes)
            if reply is None:
                self._transfer(unsent)
            elif isinstance(reply, Returned | Message):
                self._check_space()
                self._unused_statement = None
                return reply
            else:
                self._record(reply)

    def _transfer(self, unsent: memoryview) -> memoryview:
        """Send a part of `unsent`, or receive if it is empty. Return what is still to be sent.

        This waits for at most a tick, and then checks the limits.
        """
        assert self._child
        host, channel = self._child
        try:
            if unsent:
                bytes_sent = channel.send(unsent)
                unsent = unsent[bytes_sent:]
            else:
                chunk = channel.recv(_CHUNK_BYTES)
                if not chunk:
                    raise ConnectionResetError
                self._received += chunk
                self._bytes_left -= len(chunk)
        except TimeoutError:
            pass  # A tick has passed, and the child is still at work.
        except ConnectionError:
            self._child = None
            channel.close()
            raise _ChildFailed(_failure_for_exit_status(host.child_status())) from None

        failure = self._meter.sample(in_unused_statement=self._unused_statement is not None)
        if failure:
            raise _ChildFailed(failure)
        if self._abort_if_slow and self._meter.is_slow:
            raise TooSlow
        return unsent

    def _pop_reply(self, bulk_bytes: int = 0) -> ChildMessage | None:
        """Remove and return the next message from what has arrived, or None if it is not whole.

        Only a `Message` may be larger than `MAX_REPLY_BYTES`, and by at most `bulk_bytes`.
        """
        if len(self._received) < protocol.HEADER_BYTES:
            return None
        size = int.from_bytes(self._received[: protocol.HEADER_BYTES], "big")
        if size > protocol.MAX_REPLY_BYTES + bulk_bytes or self._bytes_left < 0:
            raise _ChildFailed(Failure("too-large"))

        end = protocol.HEADER_BYTES + size
        if len(self._received) < end:
            return None
        body = self._received[protocol.HEADER_BYTES : end]
        del self._received[:end]

        try:
            if size <= protocol.MAX_REPLY_BYTES:
                return protocol.reply_decoder.decode(body)
            return protocol.large_message_decoder.decode(body)
        except (msgspec.DecodeError, RecursionError, ValueError):
            raise _ChildFailed(Failure("garbled")) from None

    def _check_space(self) -> None:
        """Raise if the child has used too much memory or disk space."""
        failure = self._meter.check_space()
        if failure:
            raise _ChildFailed(failure)

    def _record(self, message: ChildMessage) -> None:
        """Take note of a message that the child sends before its reply."""
        if isinstance(message, Printed):
            self._record_printed(message)
        elif isinstance(message, UnusedStatementRunning):
            if self._unused_statement and not message.location:
                self._check_space()  # Check now, while the unused statement still gets the blame.
            self._unused_statement = message.location if self.setup.run_unused_statements else None
        elif isinstance(message, Note):
            self._record_note(message)
        elif isinstance(message, MainBlockSkipped) and not self._is_muted:
            self.printed.has_skipped_main_block = True

    def _record_printed(self, printed: Printed) -> None:
        self.printed_in_last_exchange.append(printed)
        if not self._is_muted:
            self.printed.add(printed, self._pid)

    def _record_note(self, note: Note) -> None:
        if not self._is_muted and len(self.notes) < _MAX_NOTES and note not in self.notes:
            self.notes.append(note)

    def _record_limit(self, failure: Failure) -> None:
        if failure.cause in _LIMIT_CAUSES:
            self.limits_exceeded.add(failure.cause)

    def _skip_unused_statements(self, statement: tuple[str, int], failure: Failure) -> None:
        """Note that the child failed in this unused statement, and have the next child run none."""
        file, line = statement
        frame = Frame(file=file, line=line, function="<module>")
        located = Failure(cause=failure.cause, detail=failure.detail, frames=[frame])
        self._record_note(Note("statement", located))
        self.setup = msgspec.structs.replace(self.setup, run_unused_statements=False)


def verify_sandbox(sandbox: Sandbox) -> None:
    """Raise unless the sandbox can start a child, which checks its own confinement."""
    setup = Setup(sources=[Source("canary.py", "")], files={}, limits=Limits())
    session = Session(sandbox, modules=(), setup=setup)
    session.start()
    session.close()


def _failure_for_exit_status(status: int) -> Failure:
    """Return why a child ended. A negative status is the number of the signal that killed it."""
    if status > _MAX_EXIT_STATUS:
        return Failure("crash", str(status))
    if status >= 0:
        return Failure("exit", str(status))

    try:
        signal_name = signal.Signals(-status).name
    except ValueError:  # Not every signal has a name.
        signal_name = str(-status)
    return Failure("timeout" if signal_name == "SIGXCPU" else "crash", signal_name)
