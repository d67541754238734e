"""Pass the test process's messages to the student's process, and its replies back."""

import math

from msgspec import msgpack

from grader.remote.host_messages import FromStudent, ToStudent
from grader.runtime.protocol import Message, Step
from grader.sandbox.session import Session
from grader.values import Failure

# This step imports the answer afresh. So each suite is a pytest run of its own, and finds nothing
# that another suite has left.
_IMPORT_THE_ANSWER = Step(
    kind="runner",
    setup_code="",
    expressions=[],
    names=[],
    output_count=1,
    inputs=b"",
    files={},
    stdin="",
)


class Relay:
    """Passes a test's messages to the student's process, which `session` leads to.

    `import_step` is the step that has the student's process import the answer.
    """

    def __init__(self, session: Session, import_step: Step = _IMPORT_THE_ANSWER) -> None:
        self.session = session
        self._import_step = import_step
        self._is_imported = False
        # Why the answer cannot be imported at all.
        self._import_failure: Failure | None = None
        # Why the student's process ended during this test.
        self.stop_reason: Failure | None = None

    def begin_test(self, seconds: float = math.inf) -> Failure | None:
        """Get ready for a test that may take `seconds`. If the import fails, return why."""
        self.stop_reason = None
        if self._import_failure:
            return self._import_failure

        if not self._is_imported:
            value = self.session.ask(self._import_step)[0]
            if isinstance(value, Failure):
                self._import_failure = value
                return value
            self._is_imported = True

        self.session.begin_test(seconds)
        return None

    def forward(self, header: ToStudent, content: bytes) -> Message:
        """Send `content` to the student's process, and return the reply for the test process."""
        if header.ends_process:
            self.end(Failure("garbled"))
        if self.stop_reason:
            return _failure_message(self.stop_reason)

        # A call goes in a message's body. The result of a callback goes in its bulk.
        message = Message(b"", bulk=content) if header.is_callback_result else Message(content)
        reply = self.session.send(message)
        if isinstance(reply, Failure):
            self.end(reply)
            return _failure_message(reply)

        from_student = FromStudent(self.session.printed_in_last_exchange, reply.body)
        return Message(msgpack.encode(from_student), reply.bulk)

    def end(self, failure: Failure) -> None:
        """End the student's process. Only the first failure in a test is kept as the reason."""
        if not self.stop_reason:
            self.stop_reason = failure
        self._is_imported = False
        self.session.close()


def _failure_message(failure: Failure) -> Message:
    """Return the message which tells the test process that the student's process is gone."""
    return Message(msgpack.encode(FromStudent(printed=[], reply=failure)))
