"""What the grader and a process that runs tests say to each other."""

from msgspec import Struct, msgpack

from grader.runtime.protocol import Printed, Step
from grader.values import Failure, Value


class Collect(Struct, tag=True):
    """Load these test files. `modules` are the names under which they import the answer.

    `precedents` is what the tests did with the right answers, which is all that they may do with a
    student's. With None, the answer is a right one, and they are being learned.
    """

    files: list[str]
    modules: list[str]
    precedents: list[str] | None
    # The solution's code, if a test asks for it. It never goes to a student's process.
    reference: str = ""
    # The files that a function lent by a test may not be made to read.
    private_files: list[str] = []
    # The large data that the student's process has too, and that is never sent.
    linked: list[str] = []
    # For plain pytest: what to call the student's file when reporting an error in it.
    answer_file: str = ""
    # The modules of the pytest plugins that the course requires.
    plugins: list[str] = []
    # pytest's bytecode for the files, since rewriting their assertions takes longer than running
    # them. With None, it is made afresh, and `Collected` has it.
    compiled: dict[str, bytes] | None = None


class RunTest(Struct, tag=True):
    """Run one collected test. pytest keeps the fixtures that the `following` test shares."""

    id: str
    seed: str
    following: str | None
    records_calls: bool = False
    # The result repeats it. A student's code that got hold of the channel could not.
    token: bytes = b""


class RunCaseCode(Struct, tag=True):
    """Run a case's own code, or a runner script, on the proxy."""

    step: Step
    modules: list[str]
    precedents: list[str] | None
    private_files: list[str]
    linked: list[str]


class ToStudent(Struct, tag=True):
    """The test process asks for the bulk of this message to be passed to the student's process."""

    # It answers what the student's code asked of something lent to it.
    is_an_answer: bool = False
    # The last reply made no sense, so the student's process is to be ended instead.
    ends_it: bool = False


class FromStudent(Struct):
    """What the student's process printed, and the body of its reply or why there is none."""

    printed: list[Printed]
    reply: bytes | Failure


class PlainCall(Struct):
    """A call of one of the answer's functions, on data alone, that had an easy result to guess."""

    function: str
    # A pickle of `_args` and `_kwargs`. The grader passes it on unread.
    inputs: bytes
    result: Value


class ProxyUse(Struct):
    """How one test used the proxy, which shows whether plain pytest could disagree."""

    # The ways in which the proxy may have differed from the real thing.
    doubts: list[str] = []
    # How many of the student's objects the test was given.
    objects: int = 0
    # The answer did something whose only use is to win a test.
    is_trick: bool = False
    # For a right answer: a digest of the data that it returned, and how hard that is to guess.
    returned: str = ""
    bits: float = 0
    # If the order asked for them, and there were several.
    calls: list[PlainCall] = []

    def new_doubts(self, usual: list[str]) -> set[str]:
        """Those that a right answer did not raise. What the proxy refused is no such doubt."""
        return set(self.doubts) - {*usual, "refusal"}


class TestResult(Struct, tag=True):
    """How one test went. `line` is the text of the test's own line that failed, at `place`."""

    failure: Failure | None = None
    line: str = ""
    place: str = ""
    used_reference: bool = False
    use: ProxyUse | None = None
    token: bytes = b""
    precedents: list[str] = []

    @property
    def passed(self) -> bool:
        return self.failure is None

    @property
    def cause(self) -> str | None:
        return self.failure.cause if self.failure else None


class CollectedTest(Struct):
    """A test that pytest found. Its `timeout` is in seconds, and is 0 if it has none."""

    id: str
    points: float
    timeout: float
    uses_reference: bool
    uses_random: bool


class Collected(Struct, tag=True):
    """`errors` says, by its name, why a file could not be loaded. An empty name means all."""

    tests: list[CollectedTest]
    errors: dict[str, TestResult]
    precedents: list[str] = []
    compiled: dict[str, bytes] = {}


class CaseCodeResult(Struct, tag=True):
    values: list[Value]
    precedents: list[str]
    use: ProxyUse


Request = Collect | RunTest | RunCaseCode
Report = ToStudent | TestResult | Collected | CaseCodeResult
orders: msgpack.Decoder[Request] = msgpack.Decoder(Request)
reports: msgpack.Decoder[Report] = msgpack.Decoder(Report)
