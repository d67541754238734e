"""Pass the test process's messages to the student's process, and its replies back."""

import math

from msgspec import msgpack

from grader.remote.messages import FromStudent, ToStudent
from grader.runtime.protocol import Message, Step
from grader.sandbox.session import Session
from grader.values import Failure

# Each suite is a pytest run of its own, which finds nothing that another has left.
IMPORT_THE_ANSWER = Step("runner", "", [], [], 1, b"", {}, "")


class Relay:
    """`opening` is the step that has the student's process import the answer."""

    def __init__(self, session: Session, opening: Step = IMPORT_THE_ANSWER) -> None:
        self.session = session
        self._opening = opening
        self._is_open = False
        # Why the answer cannot be imported at all.
        self.obstacle: Failure | None = None
        # Why the student's process ended during this test.
        self.loss: Failure | None = None

    def begin(self, seconds: float = math.inf) -> Failure | None:
        """Get ready for a test that may take `seconds`. Return the obstacle, if there is one."""
        self.loss = None
        if not self._is_open and not self.obstacle:
            value = self.session.ask(self._opening)[0]
            self.obstacle = value if isinstance(value, Failure) else None
        self._is_open = not self.obstacle
        if self._is_open:
            self.session.begin_test(seconds)
        return self.obstacle

    def carry(self, header: ToStudent, content: bytes) -> Message:
        if header.ends_it:
            self.end(Failure("garbled"))
        if self.loss:
            return Message(msgpack.encode(FromStudent([], self.loss)))
        message = Message(b"", content) if header.is_an_answer else Message(content)
        reply = self.session.converse(message)
        if isinstance(reply, Failure):
            self.end(reply)
            return Message(msgpack.encode(FromStudent([], reply)))
        return Message(msgpack.encode(FromStudent(self.session.heard, reply.body)), reply.bulk)

    def end(self, failure: Failure) -> None:
        self.loss = self.loss or failure
        self._is_open = False
        self.session.close()
