"""Define the messages between the grader and a child process, which runs a student's code.

Each message is sent as its length, followed by its MessagePack encoding.
"""

from typing import Any, Literal

from msgspec import Struct, msgpack

from grader.submission.source import Source
from grader.values import Failure, Value

# The size of the length in front of each message.
HEADER_BYTES = 4
MAX_REPLY_BYTES = 4 << 20
# The limit for a `Message`'s `bulk`.
MAX_BULK_BYTES = 128 << 20
MAX_THREADS = 64
MAX_FILES = 10_000
# Confirming a pass on more inputs may take this many times a level's limit.
CONFIRMATION_TIME_FACTOR = 30
# The number of the snapshot that is taken when a script has ended.
AT_THE_END = 0

# What a `Step` makes the child do:
#   "call"     Evaluate the case's code, which calls the student's functions, and return the result.
#   "plot"     Do the same, but return the figure that was drawn.
#   "script"   Run the file as a script, and return the values of its variables.
#   "program"  Run the file, or a runner script in its place, and return what was printed.
#   "test"     Import the module if needed, for the proxy messages that follow.
#   "runner"   Import the module afresh, for the proxy messages that follow.
# In spite of their names, "test" and "runner" only import. They run no test and no runner script:
# those run in the test process, which then reaches the module through `Message`s.
StepKind = Literal["call", "plot", "script", "program", "test", "runner"]


class Limits(Struct, frozen=True):
    """The resources that one submission may use on one level."""

    cpu_seconds: float = 10
    memory_mb: int = 512
    disk_mb: int = 64
    output_kb: int = 64
    # The time for the unused statements: those at the top level that no case depends on.
    statement_seconds: float = 2
    # The time for one cell of a notebook whose tests run between its cells.
    cell_seconds: float = 10


class Setup(Struct, tag=True):
    """A request to load a submission. The steps that follow are run on it."""

    # The graded file, and then the modules that it may import.
    sources: list[Source]
    # The data files to put in the working folder, by name.
    files: dict[str, bytes]
    limits: Limits
    # The modules and functions that the submission may not use.
    forbidden: list[str] = []
    # The names that the cases call.
    functions: list[str] = []
    # Whether to run the unused statements: those at the top level that no case depends on.
    run_unused_statements: bool = True
    # The name by which a runner script, or another of the level's files, imports the graded file.
    runner_import_name: str = ""
    # The graded file's `__name__` when it is imported for a case or a test.
    module_name: str = "submission"
    # Whether the graded file is imported afresh for each case.
    import_for_each_case: bool = False
    # Those of `functions` that only diagnosis may call. A value that took such a name keeps it.
    functions_not_asked_for: list[str] = []
    # The paths of a level's files, if it has several. The graded file is then imported as they are.
    level_files: list[str] = []
    # Whether the tests run the graded file themselves, cell by cell, so that it needs no import.
    tests_run_the_file: bool = False
    code_before_each_cell: str = ""


class Step(Struct, tag=True):
    """A request to run one case, or only to import the module. The reply is a `Returned`.

    For a call, the child runs `setup_code` and then evaluates `expressions`, with `inputs` in
    scope.
    """

    kind: StepKind
    # The case's code before its last line. For a program, it is the runner script, if any.
    setup_code: str
    expressions: list[str]
    # The names that `setup_code` and `expressions` take from the student's code.
    names: list[str]
    # How many values are expected.
    output_count: int
    # A pickled dictionary of variables.
    inputs: bytes
    # The case's own data files, by name.
    files: dict[str, bytes]
    stdin: str
    # The files that the code must write. If there are any, they are the outputs.
    output_files: list[str] = []
    # The snapshot from which to read each of a script's outputs: `AT_THE_END`, n for after the
    # output's nth change, or None to skip the output.
    snapshots: list[int | None] = []
    # Whether a program fails if its exit status is not 0, as it does in a contest.
    checks_exit_status: bool = False

    # The other fields are for diagnosis.
    # A function of the student's to call in place of the first of `names`.
    substitute_function: str = ""
    # The order in which that function gets the arguments, as their positions in the case's call.
    argument_order: list[int] = []
    # Whether to return, for each of a script's outputs, what each variable would give for it.
    try_each_variable: bool = False


class Ready(Struct, tag=True):
    """The reply that a `Setup` is in place.

    A failure before this reply is the grader's fault, and not the student's mistake.
    """

    pid: int


class Command(Struct, tag=True):
    """A request for the child's extension, which answers with a `Message`."""

    body: bytes


class Search(Struct, tag=True):
    """A request about a repair, as `grader.repair.messages` has it. The reply is a `Message`."""

    body: bytes


class Printed(Struct, tag=True):
    """Text that the student's code printed."""

    text: str
    to_stderr: bool = False
    # If the file's top level printed it: which of the process's loads of the file that was, from 1.
    load: int = 0


class MainBlockSkipped(Struct, tag=True):
    """A report that code under `if __name__ == "__main__"` would print, and is not run."""


class UnusedStatementRunning(Struct, tag=True):
    """A report that an unused statement has begun, with its file and line. None: it has ended."""

    location: tuple[str, int] | None


class Note(Struct, tag=True):
    """A report of a problem that did not stop the student's code.

    The topics are:
      "statement"        A top-level statement failed, or a notebook's cell cannot be parsed.
      "needed"           A top-level statement failed, and a case may depend on it.
      "array-as-number"  A one-element array was used as a number, which is forgiven.
      "extra-results"    A function returned more values than expected, which is forgiven.
    """

    topic: Literal["statement", "needed", "array-as-number", "extra-results"]
    failure: Failure


class Returned(Struct, tag=True):
    """The reply to a `Step`, with one value for each of its outputs."""

    values: list[Value]


class Message(Struct, tag=True):
    """A message between the test process and the student's process.

    On the way to the student's process, `body` is a pickle. On the way back it is a `CallReply`,
    and `bulk` holds the contents of that reply's arrays and files, one after another.
    """

    body: bytes
    bulk: bytes = b""


class CallReply(Struct, array_like=True):
    """The student's process's reply to a request from the test process.

    With the kind "asks", the request is not finished: the student's code is using a callback, and
    `value` says what it wants from it. All values are as the `Encoder` writes them.
    """

    kind: Literal["value", "raised", "halted", "asks"]
    value: Any = None
    # The number and the new contents of each shared object that the call changed.
    changed: list[tuple[int, Any]] = []
    # The name and the contents of each file that the call changed.
    files: list[tuple[str, Any]] = []
    failure: Failure | None = None
    # The number of the first object that is encoded in this reply.
    first_object_number: int = 0
    # Warnings, as a class and a text; and log records, as a name, a level and a text.
    reported: list[Any] = []
    # Whether the two processes' copies of some data may have come to differ.
    copies_may_differ: bool = False
    # The numbers of the data that is no longer shared, once `changed` has been applied.
    unshared: list[int] = []
    # Whether a `backward()` has stopped at the copy of a tensor that the test had computed.
    has_cut_gradient: bool = False
    # For a test's library objects, each by its number: the attributes that were set to plain
    # values, the other attributes that changed, and the objects that are no longer in use.
    plain_attributes: list[tuple[int, str, bool | int | float | str | None]] = []
    changed_attributes: list[tuple[int, str]] = []
    unused_objects: list[int] = []


ChildMessage = (
    Ready | Printed | MainBlockSkipped | UnusedStatementRunning | Note | Returned | Message
)
GraderMessage = Setup | Step | Message | Command | Search
request_decoder: msgpack.Decoder[GraderMessage] = msgpack.Decoder(GraderMessage)
reply_decoder: msgpack.Decoder[ChildMessage] = msgpack.Decoder(ChildMessage)
# Only a `Message` may be larger than `MAX_REPLY_BYTES`, so this decoder accepts nothing else.
large_message_decoder = msgpack.Decoder(Message)


def encode_with_length(message: Struct) -> bytes:
    """Return a message as it is sent: its length, and then its encoding."""
    body = msgpack.encode(message)
    return len(body).to_bytes(HEADER_BYTES, "big") + body
