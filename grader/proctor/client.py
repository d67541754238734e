"""The grader's side: start the proctor, and carry its messages to a submission's process."""

import math
import subprocess
import threading
import time

from grader.errors import Ungradable
from grader.proctor.messages import Done, Furnish, Inward, Outward, Task, receive, send
from grader.sandbox.interpreter import Interpreter
from grader.sandbox.launch import Linked
from grader.sandbox.protocol import Crossing, Step
from grader.sandbox.session import Session
from grader.values import Failure

# Each further test would cost as much again, to learn nothing new.
_MAX_STOPS = 4
_MAX_SILENT_SECONDS = 300


class Proctor:
    def __init__(self, linked: Linked) -> None:
        self._linked = linked
        self._host: Interpreter | None = None
        self._rooms: set[str] = set()

    def warm(self) -> Interpreter:
        if not self._host:
            self._host = Interpreter("proctor.main")
            self._host.begin(self._linked)
        return self._host

    def run(self, task: Task, files: dict[str, bytes], session: Session) -> Done:
        """`files` are the room's."""
        opening = Step("test", "", [], [], 1, b"", {}, "")
        if step := task.step:
            opening.kind = "runner" if step.kind == "program" else "test"
            opening.files, opening.stdin = step.files, step.stdin
        process, relay = self.warm().process, _Relay(session, opening)
        assert process.stdin and process.stdout
        message, finished = None, threading.Event()
        threading.Thread(target=relay.watch, args=[process, finished], daemon=True).start()
        try:
            if task.room not in self._rooms:
                send(process.stdin, Furnish(task.room, files))
                self._rooms.add(task.room)
            send(process.stdin, task)
            while isinstance(message := receive(process.stdout), Inward):
                relay.silent_since = math.inf
                reply, relay.silent_since = relay.carry(message), time.monotonic()
                send(process.stdin, Outward("".join(session.heard), reply))
        except BrokenPipeError:
            pass
        finally:
            finished.set()
            if not isinstance(message, Done):
                self.close()
        if not isinstance(message, Done):
            raise Ungradable("ungradable.tests-stopped")
        return message

    def close(self) -> None:
        host, self._host = self._host, None
        self._rooms.clear()
        if host:
            host.close()


class _Relay:
    def __init__(self, session: Session, opening: Step) -> None:
        self._session, self._opening = session, opening
        self._is_open, self._stops = False, 0
        self._obstacle: Failure | None = None
        self.silent_since = time.monotonic()

    def watch(self, proctor: "subprocess.Popen[bytes]", finished: threading.Event) -> None:
        """End a proctor that hangs where pytest-timeout cannot reach it."""
        while not finished.wait(5):
            if time.monotonic() - self.silent_since > _MAX_SILENT_SECONDS:
                proctor.kill()

    def carry(self, inward: Inward) -> Crossing | Failure:
        session = self._session
        if not inward.message:
            session.close()
            self._is_open = False
            return Failure("garbled")
        if self._obstacle or self._stops >= _MAX_STOPS:
            return self._obstacle or Failure("skipped")
        if not self._is_open and isinstance(failure := session.ask(self._opening)[0], Failure):
            self._obstacle = failure
            return failure
        if inward.begins_a_test or not self._is_open:
            session.begin_test()
        reply = session.converse(inward.message)
        self._is_open = not isinstance(reply, Failure)
        self._stops += isinstance(reply, Failure) and reply.cause in ("timeout", "asleep", "memory")
        return reply
