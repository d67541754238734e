"""The records of how a submission did on each case and test, with the expected values.

They hold the values of hidden cases too, so they must never be stored or shown as they are.
"""

import re

from msgspec import Struct

from grader.author import Case
from grader.compare import Difference
from grader.course.solution_variants import Solution
from grader.course.suites import GradedTest
from grader.remote.host_messages import TestResult
from grader.runtime.protocol import Note
from grader.sandbox.printed_log import PrintedLog
from grader.values import Failure, Value

# A form is an index into a level's array conventions. The first is the one that its stub uses.
STUB_FORM = 0
_TEST_PREFIX = re.compile("^test(?:_+|(?=[A-Z]))")
_WORD_START = re.compile("[A-Z](?=[a-z])")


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
        """Whether the code exceeded its time limit."""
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
    # These two are empty for a hidden test.
    id: str = ""
    printed: str = ""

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

    @property
    def title(self) -> str:
        """The test's name as words: "adds two [3]" for `test_adds_two[3]` or `testAddsTwo[3]`."""
        path, bracket, parameters = self.name.partition("[")
        *owners, function = path.split("::")
        words = _TEST_PREFIX.sub("", function)
        if not words[:1].isalpha():
            return self.name
        if words != function and "_" not in function:
            words = _WORD_START.sub(lambda start: " " + start[0].lower(), words)
        title = ": ".join([*owners, words.replace("_", " ").strip()])
        return f"{title} {bracket}{parameters}".strip()

    @property
    def share(self) -> float:
        """The part of its points that the test earns although it failed."""
        return self.result.share


AnyOutcome = Outcome | TestOutcome


def count_right(outcomes: list[Outcome]) -> int:
    """Return how many of the outcomes are right."""
    return sum(outcome.right for outcome in outcomes)


def all_right(outcomes: list[Outcome]) -> bool:
    """Return whether every one of the outcomes is right."""
    return all(outcome.right for outcome in outcomes)


class Dispute(Struct, frozen=True):
    """A case or test whose verdict through the proxy may have been caused by the proxy itself."""

    name: str
    hidden: bool
    proxy_result: TestResult
    # If so, plain pytest passed it. Otherwise the test uses something that the student's process
    # must not have.
    ran_plain_pytest: bool


class SubmissionRun(Struct, frozen=True):
    """How a submission did on a level, against the right solution that it agrees with most."""

    outcomes: list[Outcome]
    test_outcomes: list[TestOutcome]
    solution: Solution
    # The form that each subject's inputs were passed in.
    forms: dict[str, int]
    # The script's outputs that were read before its end.
    outputs_read_early: list[str]
    printed: PrintedLog
    # What each public case printed, with the conventions that count.
    printed_by_case: dict[Case, str]
    notes: list[Note]
    disputes: list[Dispute] = []

    @property
    def all_outcomes(self) -> list[AnyOutcome]:
        """The outcomes of the cases and of the tests, the public ones first."""
        both: list[AnyOutcome] = [*self.outcomes, *self.test_outcomes]
        return sorted(both, key=lambda outcome: outcome.hidden)

    def form_for(self, case: Case) -> int:
        """Return the form that a case's inputs were passed in."""
        return self.forms.get(case.subject, STUB_FORM)
