"""One submission's conversation with its process, which is replaced if it dies or hangs."""

import signal
import socket
from contextlib import suppress

import msgspec

from grader.sandbox import protocol
from grader.sandbox.launch import Host, Sandbox
from grader.sandbox.meter import TICK_SECONDS, Meter
from grader.sandbox.protocol import (
    Limits,
    Noted,
    Printed,
    Ready,
    Reply,
    Returned,
    Running,
    Setup,
    Step,
)
from grader.submission.source import Source
from grader.values import Failure, Frame, Value, too_deep

_MAX_NOTES = 20
_MAX_STOPPED_STATEMENTS = 3
_START_SECONDS = 300


class Stopped(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Session:
    def __init__(self, sandbox: Sandbox, modules: tuple[str, ...], setup: Setup) -> None:
        self._sandbox = sandbox
        self._modules = modules
        self._child: tuple[Host, socket.socket] | None = None
        self.load(setup)

    def load(self, setup: Setup) -> None:
        """Turn to another setup. Only the course's own code ever shares a process."""
        self._setup = setup
        self._setup_is_sent = False
        self._received = bytearray()
        self._allowance = 0
        self._statement: tuple[str, int] | None = None
        self._statement_began = 0.0
        self._muted = False
        self.meter = Meter(setup.limits)
        self.printed = ""
        self.notes: list[Noted] = []

    def mute(self) -> None:
        """Hidden inputs come next: keep nothing that the code prints or raises from now on."""
        self._muted = True

    def ask(self, step: Step) -> list[Value]:
        while True:
            if not self._setup_is_sent:
                self.start()
            self.meter.begin_case()
            try:
                return self._exchange(step)
            except Stopped as stop:
                self.close()
                if not self._leave_out_statement(stop.failure):
                    return [stop.failure] * step.outputs

    def close(self) -> None:
        self._setup_is_sent = False
        if self._child:
            host, channel = self._child
            self._child = None
            channel.close()
            host.end_child()

    def start(self) -> None:
        while not self._setup_is_sent:
            if not self._child:
                host = self._sandbox.warm(self._modules)
                self._child = host, host.connect(msgspec.msgpack.encode(self._setup.limits))
            host, channel = self._child
            self._received.clear()
            self._allowance = 4 * protocol.MAX_REPLY_BYTES
            self._statement = None
            channel.settimeout(_START_SECONDS)
            with suppress(OSError):
                channel.sendall(protocol.frame(self._setup))
                while (ready := self._take()) is None and (chunk := channel.recv(1 << 16)):
                    self._received += chunk
                if isinstance(ready, Ready):
                    self.meter.watch(ready.pid, fresh=self._sandbox.confined)
                    channel.settimeout(TICK_SECONDS)
                    self._setup_is_sent = True
                    return
            self._child = None
            channel.close()
            self._sandbox.fall_back(host.fault())

    def _exchange(self, step: Step) -> list[Value]:
        unsent = memoryview(protocol.frame(step))
        while True:
            reply = None if unsent else self._take()
            if reply is None:
                unsent = self._transfer(unsent)
            elif not isinstance(reply, Returned):
                self._record(reply)
            elif len(reply.values) != step.outputs or any(map(too_deep, reply.values)):
                raise Stopped(Failure("garbled"))
            else:
                self._statement = None
                return reply.values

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
        if failure := self.meter.sample():
            raise Stopped(failure)
        spent = self.meter.own - self._statement_began
        if self._statement and spent > self._setup.limits.statement_seconds:
            raise Stopped(Failure("slow"))
        return unsent

    def _take(self) -> Reply | None:
        """The next whole reply that has arrived."""
        if len(self._received) < protocol.HEADER_BYTES:
            return None
        size = int.from_bytes(self._received[: protocol.HEADER_BYTES], "big")
        if size > protocol.MAX_REPLY_BYTES or self._allowance < 0:
            raise Stopped(Failure("too-large"))
        end = protocol.HEADER_BYTES + size
        if len(self._received) < end:
            return None
        body = self._received[protocol.HEADER_BYTES : end]
        del self._received[:end]
        try:
            return protocol.replies.decode(body)
        except (msgspec.DecodeError, RecursionError, ValueError):
            raise Stopped(Failure("garbled")) from None

    def _record(self, reply: Reply) -> None:
        if isinstance(reply, Running):
            self._statement, self._statement_began = reply.statement, self.meter.own
        elif self._muted:
            return
        elif isinstance(reply, Printed):
            room = self._setup.limits.output_kb * 1024 - len(self.printed)
            self.printed += reply.text[:room]
        elif isinstance(reply, Noted) and len(self.notes) < _MAX_NOTES and reply not in self.notes:
            self.notes.append(reply)

    def _leave_out_statement(self, failure: Failure) -> bool:
        """If the process was lost in a statement that the grade can do without, skip that one."""
        setup = self._setup
        if not self._statement or setup.definitions_only:
            return False
        frames = [Frame(*self._statement, "<module>")]
        self._record(Noted("statement", Failure(failure.cause, failure.detail, frames)))
        skipped = [*setup.skipped, self._statement]
        too_much = self.meter.own > setup.limits.cpu_seconds / 4
        self._setup = msgspec.structs.replace(
            setup,
            skipped=skipped,
            definitions_only=too_much or len(skipped) >= _MAX_STOPPED_STATEMENTS,
        )
        if not self._muted:
            self.printed = ""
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
