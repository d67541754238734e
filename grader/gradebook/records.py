"""The records that a class's store holds.

They are stored under their fields' names, so a field may be renamed only with `field(name=...)`.
"""

from __future__ import annotations

from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import Struct, field

from grader.files import digest
from grader.gradebook.people import Person, normalize_text
from grader.grading.result import Result, Score, Status
from grader.i18n import Wording

# Why a file is taken as the answer to a level.
How = Literal[
    "name",  # It is named for the level.
    "content",  # It is chiefly about the level.
    "also",  # It answers the level beside another one.
    "default",  # Only one level was set.
    "aside",  # It is not code, but it may hold the answer.
]
# The origin of an attempt that was made on the server, and so came in no download.
SERVER = "server"


class Policy(Struct):
    """The teacher's rules for grades. They are stored, so they need to be given only once."""

    # Both penalties are in per cent. The first is charged once, and the second for each day.
    late_penalty: float = 0
    daily_penalty: float = 0
    due: datetime | None = None
    # Which attempt counts. By default, it is the best of the student's latest downloaded attempt
    # and their attempts on the server.
    keep: Literal["latest", "best"] | None = None
    weights: dict[str, float] = {}

    @property
    def has_penalty(self) -> bool:
        """Whether late work loses anything."""
        return bool(self.late_penalty or self.daily_penalty)

    def weight(self, level: str) -> float:
        """Return how many times a level counts in the total. The default is once."""
        return self.weights.get(level, 1)


class Settings(Struct):
    """Everything that is stored about a class as a whole."""

    seed: int
    policy: Policy = field(default_factory=Policy)
    roster: list[Person] = []
    # The levels that the teacher named. If there are none, they are inferred from the work.
    asked: list[str] = []
    # Each level of the gradebook, with the fingerprint of the prepared level.
    levels: dict[str, str] = {}
    # The digest of the adjustments that the last batch applied, or None if it is unfinished.
    finished_with: str | None = None
    # The options that named a course or data of the teacher's own.
    graded_with: list[str] = []
    # On the server, whether a level opens only when those before it are passed.
    in_order: bool = False


class Submitter(Struct):
    """A student, or a group, as a download names them."""

    person: Person
    # Each file in their last download that answers no level, with the reason.
    left_out: dict[str, Wording] = {}
    # What a file's name must begin with for their LMS to hand it back to them.
    address: str = ""
    # The LMS's serial number for the upload that `address` comes from.
    serial: int = 0

    @property
    def key(self) -> str:
        """The text that identifies the submitter in the store."""
        return f"{self.person.id.casefold()} {normalize_text(self.person.name)}"


class Attempt(Struct, omit_defaults=True):
    """One answer to one level. If `level` is empty, it may answer any, and has a `problem`."""

    # The submitter's key.
    sender: str
    level: str
    file: str
    how: How
    # The digest of its files.
    code: str = ""
    # The digest of its code without comment lines and blank lines.
    gist: str = ""
    # Why it cannot be graded, if it cannot.
    problem: Wording = ""
    # It is the level's stub, with no work in it.
    untouched: bool = False
    # When it was handed in, as far as the LMS says. A time with no zone is in the deadline's.
    time: datetime | None = None
    # The LMS's number for the upload, which is higher for a later one. It is 0 if there is none.
    serial: int = 0
    # The LMS flagged it as late.
    late: bool = False
    # The text of a time that the LMS gave and that cannot be read.
    time_unread: str = ""
    # It repeats an older file, in a download with no order, and so may or may not be new work.
    repeats: bool = False
    # It was read by the first release, whose text of a notebook is slightly different.
    migrated: bool = False
    # The path of its download, or SERVER.
    origin: str = ""
    # This is equal for those who handed it in together, where the LMS says so.
    team: str = ""
    # On the server, most of it was pasted into the editor in one piece.
    at_once: bool = False
    # Its position in the store. A later attempt has a higher number.
    number: int = 0

    @property
    def is_served(self) -> bool:
        """Whether the attempt was made on the server."""
        return self.origin == SERVER

    @property
    def is_deliberate(self) -> bool:
        """Whether the file is meant for this level, and holds more than the stub."""
        return self.how in ("name", "content") and not self.untouched

    @property
    def is_dated(self) -> bool:
        """Whether the attempt has a time, even an unreadable one, or a serial number."""
        return bool(self.time or self.serial or self.time_unread)

    @property
    def content(self) -> str:
        """A digest of exactly what was handed in. An unreadable file has only a `gist`."""
        return self.code or self.gist

    def resembles(self, other: Attempt) -> bool:
        """Say whether the two have the same code, apart from comment lines and blank lines.

        The files are compared too, because a normalized hash can depend on the version of Python.
        """
        return self.content == other.content or self.gist == other.gist


class Anchor(NamedTuple):
    """The work that an adjustment was made on."""

    # The number of the last attempt that the teacher can have seen.
    attempt: int
    # The key of the submitter whom the adjustment was first applied to.
    sender: str = ""


def result_key(level_fingerprint: str, files_hash: str) -> str:
    """Return the key under which a result is stored.

    The level's fingerprint covers its data, the seed and the engine.
    """
    return digest(level_fingerprint, files_hash)


class Summary(Struct):
    """As much of a result as the gradebook needs, or the `problem` that prevented a result."""

    status: Status = "error"
    score: Score = 0
    # Each case's title, and whether it passed.
    cases: list[tuple[Wording, bool]] = []
    # The first message for each finding id. Findings that are only notes are left out.
    faults: dict[str, Wording] = {}
    # This is equal for wrong answers that have the same output.
    signature: str = ""
    problem: Wording = ""
    # Both runs of a test, if they disagree. Only the teacher may see this.
    evidence: Wording = ""
    # What went wrong, if the `problem` is the grader's own fault and not the submission's.
    grader_fault: str = ""

    @classmethod
    def of(cls, result: Result) -> Summary:
        """Return the summary of a result."""
        mistakes: dict[str, Wording] = {}
        for finding in result.findings:
            if not finding.note:
                mistakes.setdefault(finding.id, finding.phrase)
        return cls(
            status=result.status,
            score=result.score,
            cases=[(case.label, case.status == "passed") for case in result.cases],
            faults=mistakes,
            signature=result.signature,
        )
