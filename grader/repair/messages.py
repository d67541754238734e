"""The messages between the grader and the process that searches for a repair.

A reply may have been forged by the student's code. So the grader tries each repair again in a new
process, and takes from a reply only what `Change` can hold.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct, msgpack

from grader.compare import Comparison
from grader.runtime.protocol import Step
from grader.submission.source import Source
from grader.values import Value

MAX_CHANGES = 2

# The kinds of change that name a mistake. Those that explain the most come first.
NamedKind = Literal[
    "floor-division", "caret", "misspelled-name", "global-for-argument", "typed-size",
    "missing-import", "prints-result", "missing-return", "return-in-loop", "skipped-return",
    "stops-early",
    "not-accumulated", "other-axis", "no-axis", "indices-swapped", "range-start", "range-end",
    "equal-sides", "one-kind-of-empty", "precedence", "not-squared", "size-for-rows",
    "shared-rows", "not-copied", "not-called", "square-brackets", "result-dropped", "assigns-none",
    "compares", "returns-error", "missing-self", "starts-at-zero",
    "item-for-sequence", "no-first-value",
    "extra-transpose", "missing-transpose", "matrix-product", "element-product", "sign",
    "divides", "multiplies", "neighbour-index", "test-order", "extra-line", "indented-too-far",
    "indented-too-little", "too-late",
]  # fmt: skip
# The kinds that only say which part of a line must change, or where a step is missing.
GeneralKind = Literal[
    "returned-value", "condition", "loop-items", "assigned-value", "statement", "other-name",
    "off-by-one", "operator", "missing-at-end", "empty-input", "missing-before", "missing-after",
    "constant", "not-converted", "fails-when-empty",
]  # fmt: skip
Kind = NamedKind | GeneralKind


class Change(Struct, frozen=True):
    """One changed statement, as the student is told of it. `name` is a name on that line."""

    kind: Kind
    line: int
    name: Annotated[str, Meta(max_length=60)] = ""


class CaseCheck(Struct, tag=True):
    """A case that a repair must pass."""

    step: Step
    expected: list[Value]
    comparison: Comparison
    # About how many lines a right answer runs at most. A candidate that runs more is stopped.
    line_limit: int
    # Whether an argument is an empty sequence.
    has_empty_input: bool


class TestCheck(Struct, tag=True):
    """A test that a repair must pass. `command` has plain pytest run it."""

    command: bytes


Check = CaseCheck | TestCheck


class Checks(Struct):
    """What a repair is tried on."""

    required: list[Check]
    # The further inputs, the smallest first. See `course/further_inputs.py`.
    further: list[CaseCheck] = []
    # The tests' own calls, where the tests may accept other results than the reference's. The
    # further inputs then count only for a candidate that has the reference's results on these.
    examples: list[CaseCheck] = []


class Inspect(Struct, tag=True):
    """A request to say whether the student's code is plain. It comes before any of that has run."""

    keeps_everything: bool


class FindRepair(Struct, tag=True):
    """A request to search. Only if the code is plain may it hold donors or anything hidden."""

    # Whether every top-level statement matters, as in a script. Otherwise unused ones are left out.
    keeps_everything: bool
    # The checks in each form that the inputs may be meant to have, the likeliest form first.
    checks_by_form: list[Checks]
    # The lines that the student wrote. No others are changed.
    own_lines: set[int]
    # Right answers from which pieces may be taken: the reference's, and classmates'.
    donors: list[Source]
    # The most CPU time that the search may take.
    seconds: float
    # Whether the code has passed a limit on time or memory in grading.
    may_not_end: bool
    # The texts of the repairs that the grader has tried, and that failed.
    rejected: list[str] = []
    # For tests: the command that loads them.
    collect_command: bytes = b""
    # Only for a notebook's test cells: the command that has them begin again.
    restart_command: bytes = b""

    @property
    def has_test_cells(self) -> bool:
        """Whether the tests are cells of a notebook."""
        return bool(self.restart_command)


class Repair(Struct, tag=True):
    """A changed file that passed every check. It may hold a donor's text: never show it."""

    changes: Annotated[list[Change], Meta(min_length=1, max_length=MAX_CHANGES)]
    source: Source
    # Whether top-level statements that no case needs, but that an import runs, were taken out.
    lacks_trial_code: bool = False


class NoRepair(Struct, tag=True):
    """The reply of a search that has found nothing."""

    # If the student's own code had to be stopped: the line of the loop that it was in.
    loop_line: int | None = None


Report = Repair | NoRepair
report_decoder: msgpack.Decoder[Report] = msgpack.Decoder(Report)
request_decoder: msgpack.Decoder[Inspect | FindRepair] = msgpack.Decoder(Inspect | FindRepair)
