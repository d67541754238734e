"""The messages between the grader and a student's process: length-prefixed MessagePack."""

from typing import Literal

from msgspec import Struct, msgpack

from grader.submission.source import Source
from grader.values import Failure, Value

HEADER_BYTES = 4
MAX_REPLY_BYTES = 4 << 20
MAX_THREADS = 64
Kind = Literal["call", "plot", "script", "program"]


class Limits(Struct, frozen=True):
    """What one submission may use on one level."""

    cpu_seconds: float = 10
    memory_mb: int = 512
    disk_mb: int = 64
    output_kb: int = 64
    statement_seconds: float = 2


class Setup(Struct, tag=True):
    """The first source is the submission; the others are the modules that it may import."""

    sources: list[Source]
    files: dict[str, bytes]
    limits: Limits
    forbidden: list[str] = []
    skipped: list[tuple[str, int]] = []
    definitions_only: bool = False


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


class Ready(Struct, tag=True):
    """The setup is in place. What fails before this is the grader's fault, not the student's."""

    pid: int


class Printed(Struct, tag=True):
    text: str


class Running(Struct, tag=True):
    """A top-level statement that the grade can do without has begun; or, if None, has ended."""

    statement: tuple[str, int] | None


class Noted(Struct, tag=True):
    """A top-level statement failed, or an array was used as a number."""

    topic: Literal["statement", "array-as-number"]
    failure: Failure


class Returned(Struct, tag=True):
    values: list[Value]


Reply = Ready | Printed | Running | Noted | Returned
requests: msgpack.Decoder[Setup | Step] = msgpack.Decoder(Setup | Step)
replies: msgpack.Decoder[Reply] = msgpack.Decoder(Reply)


def frame(message: Struct) -> bytes:
    body = msgpack.encode(message)
    return len(body).to_bytes(HEADER_BYTES, "big") + body
