"""The facts that a class's ledger holds."""

from __future__ import annotations

from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import Struct, field

from grader.files import digest
from grader.gradebook.people import Person, squashed
from grader.grading.result import Result, Score, Status
from grader.i18n import Wording

# Why a file is taken for a level's answer: it is named for it; it is chiefly about it; it answers
# it beside another; only one level was set; or it is no code, but may hold the answer.
How = Literal["name", "content", "also", "default", "aside"]
# The origin of an attempt that came in no download.
SERVER = "server"


class Policy(Struct):
    """What the teacher has said once, and need not say again. Penalties are in per cent."""

    late_penalty: float = 0
    daily_penalty: float = 0
    due: datetime | None = None
    # By default, the best of a student's latest download and what they evaluated on the server.
    keep: Literal["latest", "best"] | None = None
    weights: dict[str, float] = {}


class Settings(Struct):
    seed: int
    policy: Policy = field(default_factory=Policy)
    roster: list[Person] = []
    asked: list[str] = []
    # Each level of the gradebook, with the fingerprint of its exam.
    levels: dict[str, str] = {}
    # The adjustments that the last finished batch applied; None while one is unfinished.
    finished_with: str | None = None
    # The options that named a course or data of the teacher's own.
    graded_with: list[str] = []
    # On the server, whether a level opens only when those before it are passed.
    in_order: bool = False


class Submitter(Struct):
    """A student, or a group, as a download knows them."""

    person: Person
    # Each file in their last download that answers no level, with the reason.
    left_out: dict[str, Wording] = {}
    # What a file's name must begin with for their LMS to hand it back to them.
    address: str = ""
    serial: int = 0

    @property
    def key(self) -> str:
        return f"{self.person.id.casefold()} {squashed(self.person.name)}"


class Attempt(Struct, omit_defaults=True):
    """One answer to one level. If `level` is empty, it may answer any, and has a `problem`."""

    sender: str
    level: str
    file: str
    how: How
    # The digests of its files, and of their code without comment lines and blank lines.
    code: str = ""
    gist: str = ""
    problem: Wording = ""
    untouched: bool = False
    # When it was handed in, as far as the LMS says. A time with no zone is in the deadline's.
    time: datetime | None = None
    serial: int = 0
    late: bool = False
    # The LMS gave a time that we cannot read.
    time_unread: str = ""
    # It repeats an older file, in a download with no order, and so may or may not be new work.
    repeats: bool = False
    # It was read by the first release, whose text of a notebook differs a little from today's.
    migrated: bool = False
    origin: str = ""
    # Equal for those who handed it in together, where the LMS says so.
    team: str = ""
    # On the server, most of it came into the editor in one piece.
    at_once: bool = False
    # Its place in the ledger.
    number: int = 0

    @property
    def is_served(self) -> bool:
        return self.origin == SERVER

    @property
    def is_deliberate(self) -> bool:
        return self.how in ("name", "content") and not self.untouched

    @property
    def content(self) -> str:
        """A digest of exactly what was handed in. A file that cannot be read has only a gist."""
        return self.code or self.gist

    def resembles(self, other: Attempt) -> bool:
        """Say whether the two have the same code, apart from comment lines and blank lines.

        The files are compared too, because a gist can depend on the version of Python.
        """
        return self.content == other.content or self.gist == other.gist


class Anchor(NamedTuple):
    """For an adjustment: the last attempt that the teacher can have seen, and whose."""

    attempt: int
    sender: str = ""


def result_key(exam: str, code: str) -> str:
    """From the fingerprints of the level, with its data, seed and engine; and of the files."""
    return digest(exam, code)


class Summary(Struct):
    """As much of a result as the gradebook needs; or the `problem` that there is none."""

    status: Status = "error"
    score: Score = 0
    cases: list[tuple[Wording, bool]] = []
    faults: dict[str, Wording] = {}
    signature: str = ""
    problem: Wording = ""
    # Where two runs of a test disagree, both. Only the teacher may see it.
    evidence: Wording = ""
    # What went wrong, if the `problem` is the grader's own fault and not the submission's.
    grader_fault: str = ""

    @classmethod
    def of(cls, result: Result) -> Summary:
        faults: dict[str, Wording] = {}
        for finding in (finding for finding in result.findings if not finding.note):
            faults.setdefault(finding.id, finding.phrase)
        cases: list[tuple[Wording, bool]] = [(c.label, c.status == "passed") for c in result.cases]
        return cls(result.status, result.score, cases, faults, result.signature)
