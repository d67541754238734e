"""A submission's values beside the reference's. This never leaves the grader."""

from dataclasses import dataclass

from grader.author import Case
from grader.protocol import Noted
from grader.values import Failure, Value


@dataclass(frozen=True, eq=False)
class Check:
    """One output of one case."""

    case: Case
    output: str
    actual: Value
    expected: Value
    right: bool

    @property
    def track(self) -> tuple[str, str]:
        """Shared by the checks of the same output on other inputs."""
        return self.case.subject, self.output

    @property
    def label(self) -> str:
        """What to call this output in a message."""
        return f"`{self.output or self.case.function or 'print'}`"


@dataclass(frozen=True)
class Attempt:
    checks: list[Check]
    solution: int
    forms: dict[str, int]
    printed: str
    notes: list[Noted]


def timed_out(value: Value) -> bool:
    return isinstance(value, Failure) and value.cause in ("timeout", "asleep")
