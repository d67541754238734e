"""The result of grading: the one record behind the terminal, HTML, JSON, JUnit and the gradebook.

A result holds all that is shown, so showing it needs no course. Its messages are translated only
when they are shown.
"""

from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from grader.i18n import Phrase, Wording, joined, phrase
from grader.submission.source import Source
from grader.values import Array

# A question that waits for a person is "unmarked". So is a result that has one, and no other fault.
Status = Literal["passed", "failed", "error", "timeout", "unmarked"]
MAX_SCORE = 100
# `int` is named too, so that a whole score is still whole when it has been stored and read back.
Score = int | float


class Finding(Struct):
    """Something to tell the student. A `note` costs no points."""

    id: str
    phrase: Phrase
    line: int | None = None
    note: bool = False
    # If the search for the faulty line may improve this finding: the subject that it is about.
    subject: str = ""
    # If a repair has proved the finding: a name for that repair. It quotes nobody's work, and is
    # equal for all the students who need the same kind of change in the same function.
    repair: Wording = ""
    # Where that name is too general, this tells different repairs apart. It is never shown.
    repair_group: str = ""

    def at(self, line: int | None) -> "Finding":
        """Return the same finding, pointing at this line."""
        return replace(self, line=line)

    def followed_by(self, *more: Wording, gap: str = " ") -> "Finding":
        """Return the same finding, with more sentences after its own."""
        return replace(self, phrase=joined([self.phrase, *more], gap))

    @property
    def message(self) -> str:
        """The finding's text, in the current language."""
        return str(self.phrase)


class TestLine(Struct, frozen=True, array_like=True):
    """A line of a public test. The statement at which the test failed `is_marked`."""

    text: str
    is_marked: bool = False


class Evidence(Struct):
    """A public case's call, inputs and values, as text that is short enough to read."""

    call: str
    inputs: list[str]
    expected: Wording
    actual: Wording
    traceback: list[Wording]
    # A right value earns nothing if no hidden case confirms it.
    right: bool
    # The other fields are for a failed test, whose `inputs` are its values when it stopped.
    test_lines: list[TestLine] = []
    # The expression whose value `actual` is, unless it is the call.
    checked: str = ""
    remarks: list[Wording] = []


class CaseResult(Struct):
    """The result of a test, a question or one output of a case. A hidden one has no evidence."""

    name: str
    label: Phrase
    hidden: bool
    status: Status | Literal["skipped"]
    score: Score
    max_score: Score
    evidence: Evidence | None
    # For a question that a person marks: the points that the author gave it. Otherwise 0.
    question_points: Score = 0
    # What the code printed during a public case or test. One of a case's outputs has it all.
    printed: str = ""

    @property
    def title(self) -> str:
        """The name to show, in the current language."""
        return str(self.label)


class Layer(Struct, frozen=True):
    """One thing that is drawn in a panel.

    In contours and surfaces, `z[i, j]` is the height at `(x[i], y[j])`.
    """

    kind: Literal["points", "line", "contours", "surface"]
    x: Array
    y: Array
    z: Array = Array(shape=(0,), data=b"")


class Panel(Struct):
    """One plot: what is drawn in it, and its labels."""

    layers: tuple[Layer, ...]
    xlabel: Wording
    ylabel: Wording
    legend: tuple[str, ...] = ()


class Picture(Struct):
    """The student's panel beside the reference's. In a chart, they share a backdrop and a scale."""

    kind: Literal["chart", "figure"]
    title: Phrase
    expected: Panel
    yours: Panel | None
    # Whether the case that it shows was right.
    right: bool
    backdrop: tuple[Layer, ...] = ()


class FileOutput(Struct, frozen=True):
    """What there is to say about printed output, apart from that of each case."""

    on_load: str = ""
    # Whether the code printed more than a result keeps.
    is_cut: bool = False
    # Whether code under `if __name__ == "__main__"` would print, and grading did not run it.
    main_block_prints: bool = False


class SearchPlan(Struct, frozen=True):
    """What the search for the faulty line must know of a run, so that it can be done later."""

    # The form that each subject's inputs were passed in.
    forms: dict[str, int]
    # The position of the right solution that the answer agrees with most.
    solution: int


class Result(Struct, kw_only=True):
    """The score of one submission on one level, with all that explains it.

    The score is the automatic part. It has nothing for the questions that a person marks.
    """

    format: int = 1
    level: str
    title: Phrase
    status: Status
    score: Score
    max_score: Score = MAX_SCORE
    cases: list[CaseResult]
    findings: list[Finding]
    source: Source
    file_output: FileOutput = FileOutput()
    # Only a result from an older release has this: all that was printed, as one text.
    unlabelled_output: str = field(default="", name="printed")
    pictures: list[Picture]
    # Equal for two submissions that gave the same wrong outputs.
    signature: str
    # In a level of several files: the student's files beside `source`.
    other_files: list[Source] = []
    # This is set while the search for the faulty line has not been done, and may help.
    pending_search: SearchPlan | None = None
    # If that search has changed the findings: what they were before.
    findings_before_search: list[Finding] | None = None

    def without_search(self) -> "Result":
        """Return the result as it is for an assignment that has that search turned off."""
        before = self.findings_before_search
        findings = self.findings if before is None else before
        return replace(self, findings=findings, findings_before_search=None, pending_search=None)

    @property
    def passed(self) -> bool:
        """Whether every case and test passed."""
        return self.status in ("passed", "unmarked")

    @property
    def printed(self) -> str:
        """All that the code printed, as one text."""
        by_case = [case.printed for case in self.cases]
        return "".join([self.unlabelled_output, self.file_output.on_load, *by_case])

    @property
    def unmarked(self) -> list[CaseResult]:
        """The questions that wait for a person."""
        return [case for case in self.cases if case.status == "unmarked"]

    @property
    def lead(self) -> Finding | None:
        """The finding that helps most: the first that is not a note."""
        return next((finding for finding in self.findings if not finding.note), None)

    def to_json(self) -> str:
        """Return the result as the JSON that the manual documents, in the current language."""
        import json

        return json.dumps(
            {
                "format": self.format,
                "level": self.level,
                "status": self.status,
                "score": self.score,
                "max_score": self.max_score,
                "cases": [_case_as_json(case) for case in self.cases],
                "findings": [_finding_as_json(finding, self.source) for finding in self.findings],
            }
        )


def _case_as_json(case: CaseResult) -> dict[str, object]:
    return {
        "name": case.name,
        "hidden": case.hidden,
        "status": case.status,
        "score": case.score,
        "max_score": case.max_score,
        "title": case.title,
    }


def _finding_as_json(finding: Finding, source: Source) -> dict[str, object]:
    fields: dict[str, object] = {
        "id": finding.id,
        "message": finding.message,
        "line": finding.line,
        "note": finding.note,
    }
    in_notebook = source.cell_of(finding.line or 0)
    if in_notebook:
        fields["cell"], fields["cell_line"] = in_notebook
    return fields


def format_location(source: Source, line: int) -> Wording:
    """Return where a line is: `file:line` or, in a notebook, the cell and the line in it."""
    in_notebook = source.cell_of(line)
    if not in_notebook:
        return f"{source.file}:{line}"
    cell, cell_line = in_notebook
    return phrase("{file}, cell {cell}, line {line}", file=source.file, cell=cell, line=cell_line)


def round_score(score: float) -> float:
    """Round a score to two decimals, and return an `int` if it is then whole."""
    score = round(score, 2)
    return int(score) if score == int(score) else score
