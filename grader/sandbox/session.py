"""One submission's conversation with its process, which is replaced if it dies or hangs."""

import math
import signal
import socket
import time
from contextlib import suppress

import msgspec

from grader.runtime import protocol
from grader.runtime.protocol import (
    ChildMessage,
    Command,
    Limits,
    Message,
    Note,
    Printed,
    Ready,
    Returned,
    Setup,
    StatementRunning,
    Step,
)
from grader.sandbox.launcher import Host, Sandbox
from grader.sandbox.resource_meter import TICK_SECONDS, ResourceMeter
from grader.submission.source import Source
from grader.values import Failure, Frame, Value, too_deep

_MAX_NOTES = 20
_START_SECONDS, _REUSE_SECONDS = 300, 1


class Stopped(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class TooSlow(Exception):
    """The code is slow, and the caller passed `abort_if_slow`. This says nothing of the grade."""


class Session:
    """The grader's connection to the process that runs one setup.

    With `abort_if_slow`, code that takes more than a moment raises TooSlow, well within its limits.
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
        self._child: tuple[Host, socket.socket] | None = None
        self._pid = 0
        # The causes of the stops that were measured here, and not only claimed by the code.
        self.limits_passed: set[str] = set()
        self.load(setup)

    def load(self, setup: Setup, keeps_time: bool = True) -> None:
        """Turn to another setup. Only code of one author ever shares a process.

        With `keeps_time`, what a confined process has already used counts against the new limits.
        """
        self._keeps_time = keeps_time
        self.setup = setup
        self._setup_is_sent = False
        self._received = bytearray()
        self._allowance = 0
        self._trial: tuple[str, int] | None = None
        self._muted = False
        self._meter = ResourceMeter(setup.limits)
        self.printed = ""
        # What was printed in the last exchange, muted or not.
        self.heard: list[Printed] = []
        self.notes: list[Note] = []

    @property
    def is_out_of_time(self) -> bool:
        """Whether the time limit has passed. Each further case then gets only a short time."""
        return self._meter.overtime

    @property
    def seconds_used(self) -> float:
        """The code's own time since the setup was loaded, through every renewal."""
        return self._meter.earlier + self._meter.own

    @property
    def seconds_before_renewal(self) -> float:
        """The part of `seconds_used` that came before the last `renew_time`."""
        return self._meter.earlier

    @property
    def peak_bytes(self) -> int:
        """The most memory that the code has held."""
        return self._meter.peak_bytes

    def renew_time(self) -> None:
        """Give the code its whole time limit again."""
        self._meter.renew()

    def expire_time(self) -> None:
        """Take back the time that `renew_time` gave, as if the limit had passed."""
        self._meter.overtime = True

    def mute(self) -> None:
        """Hidden inputs come next: keep nothing that the code prints or raises from now on."""
        self._muted = True

    def ask(self, step: Step) -> list[Value]:
        while True:
            if not self._setup_is_sent:
                self.start()
            self._meter.begin_case()
            try:
                return self._values(step)
            except Stopped as stop:
                self.close()
                if not self._give_up_trials(stop.failure):
                    self._note_limit(stop.failure)
                    return [stop.failure] * step.outputs

    def begin_test(self, seconds: float = math.inf) -> None:
        """Start the child if need be, and give it the allowances for one test."""
        self.start()
        self._meter.begin_case(seconds)
        self._allowance = 4 * protocol.MAX_BULK_BYTES

    def converse(self, message: Message | Command) -> Message | Failure:
        """Send a message to a child that has started. After a failure, that child is gone."""
        try:
            reply = self._exchange(message)
            if not isinstance(reply, Message) or len(reply.body) > protocol.MAX_REPLY_BYTES:
                raise Stopped(Failure("garbled"))
        except Stopped as stop:
            self.close()
            self._note_limit(stop.failure)
            return stop.failure
        return reply

    def _note_limit(self, failure: Failure) -> None:
        if failure.cause in ("timeout", "asleep", "slow", "memory"):
            self.limits_passed.add(failure.cause)

    def close(self) -> None:
        self._setup_is_sent = False
        if self._child:
            host, channel = self._child
            self._child = None
            channel.close()
            host.end_child()

    def start(self) -> None:
        while not self._setup_is_sent:
            if self._child and not self._greet(is_new_process=False):
                self.close()  # The code that it last ran has left it unfit.
            elif not self._child:
                host = self._sandbox.warm(self._modules, self._extension)
                self._child = host, host.connect(msgspec.msgpack.encode(self.setup.limits))
                if not self._greet(is_new_process=True):
                    self._child[1].close()
                    self._child = None
                    self._sandbox.fall_back(host.fault())

    def _greet(self, *, is_new_process: bool) -> bool:
        """Send the setup, and say whether the child took it."""
        assert self._child
        host, channel = self._child
        self._received.clear()
        self._allowance, self._trial = 4 * protocol.MAX_REPLY_BYTES, None
        seconds = _START_SECONDS if is_new_process else _REUSE_SECONDS
        channel.settimeout(seconds)
        deadline = time.monotonic() + seconds
        with suppress(OSError, Stopped):
            channel.sendall(protocol.frame(self.setup))
            while (ready := self._take()) is None and (chunk := channel.recv(1 << 16)):
                self._received += chunk
                if time.monotonic() > deadline:
                    return False
            if isinstance(ready, Ready):
                # Only a process that has run no code yet is believed about who it is.
                if is_new_process:
                    self._pid = ready.pid
                folder = host.work if self._sandbox.confined else None
                counts_earlier_time = self._sandbox.confined and self._keeps_time
                self._meter.watch(self._pid, folder, counts_earlier_time)
                self._setup_is_sent = True
        channel.settimeout(TICK_SECONDS)
        return self._setup_is_sent

    def _values(self, step: Step) -> list[Value]:
        reply = self._exchange(step)
        values = reply.values if isinstance(reply, Returned) else []
        if len(values) != step.outputs or any(map(too_deep, values)):
            raise Stopped(Failure("garbled"))
        return values

    def _exchange(self, message: Step | Message | Command) -> Returned | Message:
        unsent = memoryview(protocol.frame(message))
        crosses = not isinstance(message, Step)
        self.heard.clear()
        self._meter.begin_exchange()
        while True:
            reply = None if unsent else self._take(protocol.MAX_BULK_BYTES * crosses)
            if reply is None:
                unsent = self._transfer(unsent)
            elif not isinstance(reply, Returned | Message):
                self._record(reply)
            elif failure := self._meter.overflow():
                raise Stopped(failure)
            else:
                self._trial = None
                return reply

    def _transfer(self, unsent: memoryview) -> memoryview:
        """Send or receive for at most a tick, then check the limits."""
        assert self._child
        host, channel = self._child
        try:
            if unsent:
                unsent = unsent[channel.send(unsent) :]
            elif chunk := channel.recv(1 << 16):
                self._received += chunk
                self._allowance -= len(chunk)
            else:
                raise ConnectionResetError
        except TimeoutError:
            pass
        except ConnectionError:
            self._child = None
            channel.close()
            raise Stopped(_death(host.child_status())) from None
        if failure := self._meter.sample(in_a_trial=bool(self._trial)):
            raise Stopped(failure)
        if self._abort_if_slow and self._meter.is_slow:
            raise TooSlow
        return unsent

    def _take(self, bulk: int = 0) -> ChildMessage | None:
        """The next whole reply that has arrived. Only a crossing may be larger, by `bulk`."""
        if len(self._received) < protocol.HEADER_BYTES:
            return None
        size = int.from_bytes(self._received[: protocol.HEADER_BYTES], "big")
        if size > protocol.MAX_REPLY_BYTES + bulk or self._allowance < 0:
            raise Stopped(Failure("too-large"))
        end = protocol.HEADER_BYTES + size
        if len(self._received) < end:
            return None
        body = self._received[protocol.HEADER_BYTES : end]
        del self._received[:end]
        try:
            is_small = size <= protocol.MAX_REPLY_BYTES
            return protocol.replies.decode(body) if is_small else protocol.crossings.decode(body)
        except (msgspec.DecodeError, RecursionError, ValueError):
            raise Stopped(Failure("garbled")) from None

    def _record(self, reply: ChildMessage) -> None:
        if isinstance(reply, Printed):
            self.heard.append(reply)
        if isinstance(reply, StatementRunning):
            if self._trial and not reply.statement and (failure := self._meter.overflow()):
                raise Stopped(failure)  # While it is still the trial's doing.
            self._trial = reply.statement if self.setup.trials else None
        elif self._muted:
            return
        elif isinstance(reply, Printed):
            room = self.setup.limits.output_kb * 1024 - len(self.printed)
            self.printed += reply.text[:room]
        elif isinstance(reply, Note) and len(self.notes) < _MAX_NOTES and reply not in self.notes:
            self.notes.append(reply)

    def _give_up_trials(self, failure: Failure) -> bool:
        """If the process was lost in a trial, the next one will run none."""
        if not self._trial:
            return False
        frames = [Frame(*self._trial, "<module>")]
        self._record(Note("statement", Failure(failure.cause, failure.detail, frames)))
        self.setup = msgspec.structs.replace(self.setup, trials=False)
        return True


def prove(sandbox: Sandbox) -> None:
    """Raise unless the sandbox can start a child, which checks its own confinement."""
    session = Session(sandbox, (), Setup([Source("canary.py", "")], {}, Limits()))
    session.start()
    session.close()


def _death(status: int) -> Failure:
    if status >= 0:
        return Failure("exit" if status < 256 else "crash", str(status))
    name = next((s.name for s in signal.Signals if s == -status), str(-status))
    return Failure("timeout" if name == "SIGXCPU" else "crash", name)
