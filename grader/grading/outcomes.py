"""A submission's values beside the reference's. Hidden ones are here, so this stays in grading."""

from msgspec import Struct

from grader.author import Case
from grader.course.solutions import Solution
from grader.grading.compare import Difference
from grader.remote.messages import TestResult
from grader.runtime.protocol import Note
from grader.values import Failure, Value


class Outcome(Struct, frozen=True, eq=False):
    """One output of one case."""

    case: Case
    output: str
    actual: Value
    expected: Value
    difference: Difference | None
    # In a test, its line that failed.
    asked: str = ""

    @property
    def right(self) -> bool:
        return self.difference is None

    @property
    def label(self) -> str:
        """What to call this output in a message."""
        case = self.case
        if case.code and case.has_code_to_hide and not case.hidden and not self.output:
            return f"`{case.code.splitlines()[-1]}`"
        return f"`{self.output or self.case.function or 'print'}`"

    @property
    def cause(self) -> str | None:
        """Why there is no value, where there is none."""
        return self.actual.cause if isinstance(self.actual, Failure) else None

    @property
    def has_value(self) -> bool:
        return self.cause in (None, "count", "assertion", "no-file")

    @property
    def was_stopped(self) -> bool:
        stops = ("memory", "crash", "blocked", "too-large", "garbled", "skipped")
        return self.timed_out or self.cause in stops

    @property
    def timed_out(self) -> bool:
        return self.cause in ("timeout", "asleep")


class Dispute(Struct, frozen=True):
    """A test that failed on the proxy, for what may be the proxy's own fault."""

    case: Case
    outside: TestResult
    # If so, plain pytest passed it. Otherwise the test has something that must stay outside.
    ran_inside: bool


class SubmissionRun(Struct, frozen=True):
    """How a submission did in an exam, against the right solution that it agrees with most."""

    outcomes: list[Outcome]
    solution: Solution
    # The form that each subject was asked in.
    forms: dict[str, int]
    # The script's outputs that were read before its end.
    read_early: list[str]
    printed: str
    notes: list[Note]
    disputes: list[Dispute] = []
