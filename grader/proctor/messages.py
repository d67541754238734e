"""What the grader and the proctor say to each other. Both are trusted."""

from typing import IO, Any

from msgspec import Struct, msgpack

from grader.sandbox.protocol import HEADER_BYTES, Crossing, Step, frame
from grader.values import Failure, Value


class Furnish(Struct, tag=True):
    """Make a folder of these files, for the tasks that name it."""

    room: str
    files: dict[str, bytes]


class Task(Struct, tag=True):
    """Run a room's test `files` or, where there is a `step`, that case's code.

    `modules` are the names that give the stand-in. `precedents` is what the tests did to the right
    answers' objects, which is all that they may do to a student's. With None, it is being learned.
    """

    room: str
    modules: list[str]
    precedents: list[str] | None
    files: list[str] = []
    # The tests to run; all, if None.
    only: list[str] | None = None
    seed: int = 0
    reference: str = ""
    step: Step | None = None


class Inward(Struct, tag=True):
    """For the child, to be answered with `Outward`. With no `message`, the child is to be ended."""

    message: Crossing | None
    begins_a_test: bool = False


class Outward(Struct, tag=True):
    printed: str
    reply: Crossing | Failure


class Trial(Struct):
    """How one test went. `line` is the text of the test's own line that failed, at `place`."""

    id: str
    title: str = ""
    points: float = 1
    uses_reference: bool = False
    failure: Failure | None = None
    line: str = ""
    place: str = ""


class Done(Struct, tag=True):
    """A trial whose id is a file's says why that file could not be loaded."""

    trials: list[Trial]
    values: list[Value]
    precedents: list[str]


_decoder = msgpack.Decoder(Furnish | Task | Inward | Outward | Done)


def send(stream: IO[bytes], message: Struct) -> None:
    stream.write(frame(message))
    stream.flush()


def receive(stream: IO[bytes]) -> Any:
    """None once the other side has gone."""
    size = int.from_bytes(stream.read(HEADER_BYTES), "big")
    body = stream.read(size)
    return _decoder.decode(body) if size and len(body) == size else None
