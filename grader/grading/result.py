"""The one record behind the terminal, HTML, JSON, JUnit and the gradebook.

It is whole, so that showing it needs no course; and it has no language until it is shown.
"""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from grader.i18n import Phrase, Wording, joined, phrase
from grader.submission.source import Source
from grader.values import Array

Status = Literal["passed", "failed", "error", "timeout"]
MAX_SCORE = 100
# Spelled out, so that a whole score is still whole when it has been stored and read back.
Score = int | float


class Finding(Struct):
    """Something to tell the student. A `note` costs no marks."""

    id: str
    phrase: Phrase
    line: int | None = None
    note: bool = False

    def at(self, line: int | None) -> "Finding":
        """Return the same finding, pointing at this line."""
        return replace(self, line=line)

    def followed_by(self, *more: Wording, gap: str = " ") -> "Finding":
        """Return the same finding, with more sentences after its own."""
        return replace(self, phrase=joined([self.phrase, *more], gap))

    @property
    def message(self) -> str:
        return str(self.phrase)


class Evidence(Struct):
    """What a public case asked and got, cut to what a reader can take in."""

    call: str
    inputs: list[str]
    expected: Wording
    actual: Wording
    traceback: list[Wording]
    # A right value earns nothing if no hidden case confirms it.
    right: bool


class CaseResult(Struct):
    """One output of one case. A hidden one has no evidence."""

    name: str
    label: Phrase
    hidden: bool
    status: Status | Literal["skipped"]
    score: Score
    max_score: Score
    evidence: Evidence | None

    @property
    def title(self) -> str:
        return str(self.label)


class Layer(Struct, frozen=True):
    """In contours and surfaces, `z[i, j]` is the height at `(x[i], y[j])`."""

    kind: Literal["points", "line", "contours", "surface"]
    x: Array
    y: Array
    z: Array = Array((0,), b"")


class Panel(Struct):
    layers: tuple[Layer, ...]
    xlabel: Wording
    ylabel: Wording
    legend: tuple[str, ...] = ()


class Picture(Struct):
    """The student's panel beside the reference's. A chart's two share a backdrop and a scale."""

    kind: Literal["chart", "figure"]
    title: Phrase
    expected: Panel
    yours: Panel | None
    # Whether the case that it shows was right.
    right: bool
    backdrop: tuple[Layer, ...] = ()


class Result(Struct, kw_only=True):
    format: int = 1
    level: str
    title: Phrase
    status: Status
    score: Score
    max_score: Score = MAX_SCORE
    cases: list[CaseResult]
    findings: list[Finding]
    source: Source
    printed: str
    pictures: list[Picture]
    # Equal for two submissions that gave the same wrong outputs.
    signature: str

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def lead(self) -> Finding | None:
        """The finding that helps most."""
        return next((finding for finding in self.findings if not finding.note), None)

    def to_json(self) -> str:
        """The documented result, in the current language."""
        import json

        def fields(record: object, names: str) -> dict[str, object]:
            return {name: getattr(record, name) for name in names.split()}

        cases = [fields(case, "name hidden status score max_score title") for case in self.cases]
        findings = [fields(finding, "id message line note") for finding in self.findings]
        for finding, shown in zip(self.findings, findings, strict=True):
            if found := self.source.cell_of(finding.line or 0):
                shown["cell"], shown["cell_line"] = found
        verdict = fields(self, "format level status score max_score")
        return json.dumps({**verdict, "cases": cases, "findings": findings})


def place(source: Source, line: int) -> Wording:
    """`file:line`; or in a notebook, the cell and its line."""
    if found := source.cell_of(line):
        return phrase(
            "{file}, cell {cell}, line {line}", file=source.file, cell=found[0], line=found[1]
        )
    return f"{source.file}:{line}"


def tidy_score(score: float) -> float:
    """To two decimals, and a whole number where it is one."""
    score = round(score, 2)
    return int(score) if score == int(score) else score
