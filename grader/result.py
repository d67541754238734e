"""The one record behind the terminal, HTML, JSON, JUnit and the gradebook."""

from typing import Literal

import msgspec

from grader.source import Source
from grader.values import Value

Status = Literal["passed", "failed", "error", "timeout"]
MAX_SCORE = 100
# Spelled out, so that a whole score is still whole when it has been stored and read back.
Score = int | float


class Finding(msgspec.Struct):
    """Something to tell the student. A `note` costs no marks."""

    id: str
    message: str
    line: int | None = None
    note: bool = False


class CaseResult(msgspec.Struct):
    """One output of one case. `title` is `name` in the reader's language."""

    name: str
    hidden: bool
    status: Status | Literal["skipped"]
    score: Score
    max_score: Score
    title: str


class Shown(msgspec.Struct):
    """What a public case asked and got. Hidden cases have no such record."""

    index: int
    case: str
    output: str
    solution: int
    form: int
    actual: Value
    # A right value earns nothing if no hidden case confirms it.
    right: bool


class Details(msgspec.Struct):
    """What a report shows beyond the verdict."""

    sources: list[Source]
    printed: str
    shown: list[Shown]
    # Equal for two submissions that gave the same wrong outputs.
    signature: str


class Result(msgspec.Struct, kw_only=True):
    format: int = 1
    level: str
    status: Status
    score: Score
    max_score: Score = MAX_SCORE
    cases: list[CaseResult]
    findings: list[Finding]
    details: Details

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def lead(self) -> Finding | None:
        """The finding that helps most."""
        return next((finding for finding in self.findings if not finding.note), None)

    def to_json(self) -> str:
        import json

        fields = {name: getattr(self, name) for name in self.__struct_fields__ if name != "details"}
        return json.dumps(msgspec.to_builtins(fields))


def tidy_score(score: float) -> float:
    """To two decimals, and a whole number where it is one."""
    score = round(score, 2)
    return int(score) if score == int(score) else score
