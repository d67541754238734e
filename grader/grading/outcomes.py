"""A submission's values beside the reference's. Hidden ones are here, so this stays in grading."""

from msgspec import Struct

from grader.author import Case
from grader.course.solutions import Solution
from grader.course.suites import GradedTest
from grader.grading.compare import Difference
from grader.remote.messages import TestResult
from grader.runtime.protocol import Note
from grader.values import Failure, Value


class BaseOutcome(Struct, frozen=True, eq=False):
    """What the outcome of a case and the outcome of a test have in common."""

    @property
    def failure(self) -> Failure | None:
        """Why there is no value, or why the test failed."""
        raise NotImplementedError

    @property
    def cause(self) -> str | None:
        """The cause of the failure, if there is one."""
        return self.failure.cause if self.failure else None

    @property
    def has_value(self) -> bool:
        """Whether the code ran far enough to be judged on what it gave."""
        return self.cause in (None, "count", "assertion", "no-file")

    @property
    def was_stopped(self) -> bool:
        """Whether the sandbox ended the code, or never started it."""
        stops = ("memory", "crash", "blocked", "too-large", "garbled", "skipped")
        return self.timed_out or self.cause in stops

    @property
    def timed_out(self) -> bool:
        """Whether the code passed its time limit."""
        return self.cause in ("timeout", "asleep")


class Outcome(BaseOutcome, frozen=True, eq=False):
    """One output of one case, beside the reference's."""

    case: Case
    output: str
    actual: Value
    expected: Value
    difference: Difference | None

    @property
    def failure(self) -> Failure | None:
        """Why there is no value."""
        return self.actual if isinstance(self.actual, Failure) else None

    @property
    def right(self) -> bool:
        """Whether the output equals the reference's."""
        return self.difference is None

    @property
    def name(self) -> str:
        """The name of the case."""
        return self.case.name

    @property
    def hidden(self) -> bool:
        """Whether the case is hidden."""
        return self.case.hidden

    @property
    def points(self) -> float:
        """This output's share of the case's points."""
        return self.case.points / len(self.case.outputs)

    @property
    def label(self) -> str:
        """What to call this output in a message."""
        case = self.case
        if case.code and case.has_code_to_hide and not case.hidden and not self.output:
            return f"`{case.code.splitlines()[-1]}`"
        return f"`{self.output or self.case.function or 'print'}`"


class TestOutcome(BaseOutcome, frozen=True, eq=False):
    """How one test went. It can be wrong with no failure, in a stub that nobody has filled in."""

    name: str
    points: float
    hidden: bool
    right: bool
    result: TestResult

    @classmethod
    def of(cls, test: GradedTest, result: TestResult) -> "TestOutcome":
        """Make the outcome of a test from the run that counts."""
        return cls(
            name=test.name,
            points=test.points,
            hidden=test.hidden,
            right=result.passed,
            result=result,
        )

    @property
    def failure(self) -> Failure | None:
        """Why the test failed."""
        return self.result.failure


AnyOutcome = Outcome | TestOutcome


class Dispute(Struct, frozen=True):
    """A test that failed on the proxy, for what may be the proxy's own fault."""

    name: str
    hidden: bool
    outside: TestResult
    # If so, plain pytest passed it. Otherwise the test has something that must stay outside.
    ran_inside: bool


class SubmissionRun(Struct, frozen=True):
    """How a submission did in an exam, against the right solution that it agrees with most."""

    outcomes: list[Outcome]
    test_outcomes: list[TestOutcome]
    solution: Solution
    # The form that each subject was asked in.
    forms: dict[str, int]
    # The script's outputs that were read before its end.
    read_early: list[str]
    printed: str
    notes: list[Note]
    disputes: list[Dispute] = []

    @property
    def all_outcomes(self) -> list[AnyOutcome]:
        """The outcomes of the cases and of the tests, the public ones first."""
        both: list[AnyOutcome] = [*self.outcomes, *self.test_outcomes]
        return sorted(both, key=lambda outcome: outcome.hidden)
