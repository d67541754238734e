"""The messages between the grader and a process that runs tests."""

from typing import Annotated

from msgspec import Meta, Struct, msgpack

from grader.remote.failed_checks.records import FailedCheck
from grader.runtime.protocol import Printed, Step
from grader.values import Failure, Value


class Collect(Struct, tag=True):
    """A request to load test files. It is answered with `Collected`."""

    files: list[str]
    # The names under which the tests import the answer.
    module_names: list[str]
    # The operations that the tests used on the right answers, which are the only ones allowed on a
    # student's answer. With None, this answer is a right one, and the operations are being learned.
    allowed_operations: list[str] | None
    # The solution's code, if a test asks for it. It never goes to a student's process.
    solution_code: str = ""
    # The files that the student's code may not make a test's callback read.
    private_files: list[str] = []
    # The large data that the student's process has too, and that is never sent.
    linked: list[str] = []
    # For plain pytest: what to call the student's file when reporting an error in it.
    answer_file: str = ""
    # The modules of the pytest plugins that the course requires.
    plugins: list[str] = []
    # pytest's bytecode for the files, since rewriting their assertions takes longer than running
    # them. With None, the bytecode is made again, and is returned in `Collected`.
    bytecode: dict[str, bytes] | None = None
    # The names of the student's other modules that the tests may import.
    other_modules: list[str] = []


class RunTest(Struct, tag=True):
    """A request to run one collected test. It is answered with a `TestResult`."""

    id: str
    seed: str
    # The test that runs next, if any. pytest keeps the fixtures that the two tests share.
    next_id: str | None
    # Whether to fill in `ProxyUse.calls`.
    records_calls: bool = False
    # The result must repeat this. A student's code that only writes to the channel cannot do so.
    token: bytes = b""
    # Whether to fill in `TestResult.check`.
    reads_check: bool = False
    # For plain pytest: whether to send the grader what is printed during the test.
    sends_output: bool = False
    # For the proxy: whether plain pytest cannot run the test, and so cannot correct its verdict.
    is_only_run: bool = False


class TryTest(Struct, tag=True):
    """A request to plain pytest, from a search for a repair. It is answered with true or false.

    A test cell is run without pytest's own steps, which take several times as long as it does.
    """

    id: str
    seed: str


class RestartNotebook(Struct, tag=True):
    """A request to plain pytest: the next test cell is to begin a new run of the notebook."""


class RunCaseCode(Struct, tag=True):
    """A request to run a case's own code, or a runner script, on the proxy.

    It is answered with a `CaseCodeResult`. The fields after `step` are as in `Collect`.
    """

    step: Step
    module_names: list[str]
    allowed_operations: list[str] | None
    private_files: list[str]
    linked: list[str]
    other_modules: list[str]


class ToStudent(Struct, tag=True):
    """The test process's request to pass the `bulk` of this message to the student's process."""

    # The bulk is the result of a callback that the student's code has called.
    is_callback_result: bool = False
    # The last reply was invalid, so the student's process is to be ended instead.
    ends_process: bool = False


class FromStudent(Struct):
    """What the student's process printed, and the body of its reply or why there is none."""

    printed: list[Printed]
    reply: bytes | Failure


class PlainCall(Struct):
    """A call of one of the answer's functions, on data alone, whose result is easy to guess."""

    function: str
    # A pickle of `_args` and `_kwargs`. The grader passes it on unread.
    inputs: bytes
    result: Value


class ProxyUse(Struct):
    """How one test used the proxy, which shows whether plain pytest could disagree."""

    # The ways in which the proxy may have behaved differently from the student's real objects.
    doubts: list[str] = []
    # How many of the student's objects the test was given.
    object_count: int = 0
    # Whether the answer did something whose only use is to pass a test.
    is_trick: bool = False
    # For a right answer: a digest of the data that it returned, and how hard that is to guess.
    returned_digest: str = ""
    bits: float = 0
    # The test's calls, if the request asked for them and there were several.
    calls: list[PlainCall] = []
    # For a right answer: the text of the test's first calls that pass only plain data.
    literal_calls: list[str] = []

    def new_doubts(self, usual_doubts: list[str]) -> set[str]:
        """Return the doubts that are not among `usual_doubts`, which are a right answer's.

        An operation that the proxy refused does not count as a new doubt.
        """
        return set(self.doubts) - {*usual_doubts, "refusal"}


def is_missed_change(doubt: str) -> bool:
    """Say whether a doubt means that the two processes' copies have surely come to differ."""
    return doubt in ("diverged", "overlap") or doubt.startswith("changed ")


class TestResult(Struct, tag=True):
    """The result of one test, or the error that kept a test file from loading."""

    failure: Failure | None = None
    # The text of the test's own line that failed, and where it is, as `file:number`.
    line: str = ""
    location: str = ""
    # Whether the test asked for the `reference` fixture.
    used_reference: bool = False
    # This is None under plain pytest, which has no proxy.
    proxy_use: ProxyUse | None = None
    # A copy of the request's token.
    token: bytes = b""
    # For a right answer: the allowed operations that have been learned so far.
    allowed_operations: list[str] = []
    # The part of its points that a failed test has given itself.
    share: Annotated[float, Meta(ge=0, le=1)] = 0
    # The files and lines of the tests that the error came through, the outermost first.
    places: list[tuple[str, int]] = []
    check: FailedCheck | None = None

    @property
    def passed(self) -> bool:
        """Whether the test passed."""
        return self.failure is None

    @property
    def cause(self) -> str | None:
        """The cause of the failure, or None if the test passed."""
        return self.failure.cause if self.failure else None


class CollectedTest(Struct):
    """A test that pytest found. Its `timeout` is in seconds, and is 0 if it has none."""

    id: str
    points: float
    timeout: float
    uses_reference: bool
    uses_random: bool


class Collected(Struct, tag=True):
    """The result of loading the test files."""

    tests: list[CollectedTest]
    # Why a file could not be loaded, by the file's name. An empty name means all the files.
    errors: dict[str, TestResult]
    # For a right answer: the allowed operations that were learned while the files loaded.
    allowed_operations: list[str] = []
    # pytest's bytecode for the files, if the request had none.
    bytecode: dict[str, bytes] = {}


class CaseCodeResult(Struct, tag=True):
    """The outputs of a case's own code, and how that code used the proxy."""

    values: list[Value]
    # For a right answer: the allowed operations that were learned.
    allowed_operations: list[str]
    proxy_use: ProxyUse


# What the grader sends, and what a process that runs tests sends back.
Request = Collect | RunTest | RunCaseCode | TryTest | RestartNotebook
Report = ToStudent | TestResult | Collected | CaseCodeResult
request_decoder: msgpack.Decoder[Request] = msgpack.Decoder(Request)
report_decoder: msgpack.Decoder[Report] = msgpack.Decoder(Report)
