"""The messages between the grader and a student's process: length-prefixed MessagePack."""

from typing import Any, Literal

from msgspec import Struct, msgpack

from grader.submission.source import Source
from grader.values import Failure, Value

HEADER_BYTES = 4
MAX_REPLY_BYTES = 4 << 20
MAX_BULK_BYTES = 128 << 20
MAX_THREADS = 64
MAX_FILES = 10_000
# Confirming a pass on more inputs may take this many times a level's limit.
CONFIRMATION_TIME_FACTOR = 30
AT_THE_END = 0
# The last two only import the file, if need be or afresh, for the crossings that follow.
Kind = Literal["call", "plot", "script", "program", "test", "runner"]


class Limits(Struct, frozen=True):
    """What one submission may use on one level."""

    cpu_seconds: float = 10
    memory_mb: int = 512
    disk_mb: int = 64
    output_kb: int = 64
    statement_seconds: float = 2


class Setup(Struct, tag=True):
    """The first source is the submission; the others are the modules that it may import.

    `functions` are the names that the cases call. `trials`: whether to run the top-level statements
    that no case depends on.
    """

    sources: list[Source]
    files: dict[str, bytes]
    limits: Limits
    forbidden: list[str] = []
    functions: list[str] = []
    trials: bool = True
    # What a runner script imports the submission as.
    module: str = ""
    # Its `__name__` when it is imported for a case or a test.
    name: str = "submission"
    # Whether it is imported anew for each case.
    is_fresh: bool = False


class Step(Struct, tag=True):
    """One case: run `setup`, then evaluate `expressions`, with the pickled `inputs` in scope.

    `names` are what those take from the student's code. `outputs` is how many values are due.
    """

    kind: Kind
    setup: str
    expressions: list[str]
    names: list[str]
    outputs: int
    inputs: bytes
    files: dict[str, bytes]
    stdin: str
    # Files that the code is to write. If there are any, they are the outputs.
    writes: list[str] = []
    # When to read each of a script's outputs: at the end, after its nth change, or (None) never.
    moments: list[int | None] = []
    # The rest is for diagnosis. Call this function in place of the first of `names`, with its
    # arguments in this order; or give, for each output, what every variable would make of it.
    stand_in: str = ""
    order: list[int] = []
    survey: bool = False


class Ready(Struct, tag=True):
    """The setup is in place. What fails before this is the grader's fault, not the student's."""

    pid: int


class Command(Struct, tag=True):
    """A request for the child's extension, which answers with a `Message`."""

    body: bytes


class Printed(Struct, tag=True):
    text: str
    to_stderr: bool = False


class StatementRunning(Struct, tag=True):
    """A top-level trial has begun; or, if None, has ended."""

    statement: tuple[str, int] | None


class Note(Struct, tag=True):
    """A top-level statement failed, `needed` or not; or the code did something that we forgave."""

    topic: Literal["statement", "needed", "array-as-number", "extra-results"]
    failure: Failure


class Returned(Struct, tag=True):
    values: list[Value]


class Message(Struct, tag=True):
    """Between the proctor and the child: a pickle going in, and an `CallReply` coming out.

    `bulk` holds the contents of an upshot's arrays and files, end to end.
    """

    body: bytes
    bulk: bytes = b""


class CallReply(Struct, array_like=True):
    """What came of a request; or, if it `asks`, what the code wants of something lent to it.

    Values are as `flatten` writes them. `changed` pairs shared data's number with its contents.
    """

    kind: Literal["value", "raised", "halted", "asks"]
    value: Any = None
    changed: list[tuple[int, Any]] = []
    files: list[tuple[str, Any]] = []
    failure: Failure | None = None
    # The number of the first thing that it writes.
    first: int = 0
    # Warnings, as a class and a text; and log records, as a name, a level and a text.
    said: list[Any] = []
    # Whether the code still holds data of which the test's copy is no longer kept alike.
    keeps_data: bool = False


ChildMessage = Ready | Printed | StatementRunning | Note | Returned | Message
GraderMessage = Setup | Step | Message | Command
requests: msgpack.Decoder[GraderMessage] = msgpack.Decoder(GraderMessage)
replies: msgpack.Decoder[ChildMessage] = msgpack.Decoder(ChildMessage)
crossings = msgpack.Decoder(Message)


def frame(message: Struct) -> bytes:
    body = msgpack.encode(message)
    return len(body).to_bytes(HEADER_BYTES, "big") + body
