"""The records that a class's store holds.

They are stored under their fields' names, so a field may be renamed only with `field(name=...)`.
"""

from __future__ import annotations

from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import Struct, field

from grader.digests import digest
from grader.gradebook.people import Person, normalize_text
from grader.grading.result import Result, Score, Status
from grader.i18n import Wording

# Why a file is taken as the answer to a level.
Placement = Literal[
    "name",  # It is named for the level.
    "content",  # It is chiefly about the level.
    "also",  # It answers the level beside another one.
    "default",  # Only one level was set.
    "aside",  # It is not code, but it may hold the answer.
]
# The origin of an attempt that was made on the server, and so came in no download.
SERVER_ORIGIN = "server"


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
    asked_levels: list[str] = field(default_factory=list, name="asked")
    # Each level of the gradebook, with the fingerprint of the prepared level.
    levels: dict[str, str] = {}
    # The digest of the adjustments that the last batch applied, or None if it is unfinished.
    applied_adjustments_digest: str | None = field(default=None, name="finished_with")
    # The options that named a course or data of the teacher's own.
    course_options: list[str] = field(default_factory=list, name="graded_with")
    # On the server, whether a level opens only when those before it are passed.
    levels_open_in_order: bool = field(default=False, name="in_order")


class Submitter(Struct):
    """A student, or a group, as a download names them."""

    person: Person
    # Each file in their last download that answers no level, with the reason.
    left_out: dict[str, Wording] = {}
    # What a file's name must begin with for their LMS to hand it back to them.
    feedback_address: str = field(default="", name="address")
    # The LMS's serial number for the upload that `feedback_address` comes from.
    serial: int = 0

    @property
    def key(self) -> str:
        """The text that identifies the submitter in the store."""
        return f"{self.person.id.casefold()} {normalize_text(self.person.name)}"


class Attempt(Struct, omit_defaults=True):
    """One answer to one level. If `level` is empty, it may answer any, and has a `problem`."""

    # The submitter's key.
    submitter_key: str = field(name="sender")
    level: str
    file: str
    how: Placement
    # The digest of its files.
    code: str = ""
    # The digest of its code without comment lines and blank lines.
    normalized_hash: str = field(default="", name="gist")
    # Why it cannot be graded, if it cannot.
    problem: Wording = ""
    # It is the level's stub, with no work in it.
    is_untouched_stub: bool = field(default=False, name="untouched")
    # When it was handed in, as far as the LMS says. A time with no zone is in the deadline's.
    time: datetime | None = None
    # The LMS's number for the upload, which is higher for a later one. It is 0 if there is none.
    serial: int = 0
    # The LMS flagged it as late.
    late: bool = False
    # The text of a time that the LMS gave and that cannot be read.
    unreadable_time: str = field(default="", name="time_unread")
    # It repeats an older file, in a download with no order, and so may or may not be new work.
    repeats_older_file: bool = field(default=False, name="repeats")
    # It was read by the first release, whose text of a notebook is slightly different.
    migrated: bool = False
    # The path of its download, or SERVER.
    origin: str = ""
    # This is equal for those who handed it in together, where the LMS says so.
    team: str = ""
    # On the server, most of it was pasted into the editor in one piece.
    was_pasted: bool = field(default=False, name="at_once")
    # Its position in the store. A later attempt has a higher number.
    number: int = 0

    @property
    def is_from_server(self) -> bool:
        """Whether the attempt was made on the server."""
        return self.origin == SERVER_ORIGIN

    @property
    def is_deliberate(self) -> bool:
        """Whether the file is meant for this level, and holds more than the stub."""
        return self.how in ("name", "content") and not self.is_untouched_stub

    @property
    def is_dated(self) -> bool:
        """Whether the attempt has a time, even an unreadable one, or a serial number."""
        return bool(self.time or self.serial or self.unreadable_time)

    @property
    def content(self) -> str:
        """A digest of what was handed in. An unreadable file has only a `normalized_hash`."""
        return self.code or self.normalized_hash

    def resembles(self, other: Attempt) -> bool:
        """Say whether the two have the same code, apart from comment lines and blank lines.

        The files are compared too, because a normalized hash can depend on the version of Python.
        """
        return self.content == other.content or self.normalized_hash == other.normalized_hash


class Anchor(NamedTuple):
    """The work that an adjustment was made on."""

    # The number of the last attempt that the teacher can have seen.
    attempt_number: int
    # The key of the submitter whom the adjustment was first applied to.
    submitter_key: str = ""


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
    def from_result(cls, result: Result) -> Summary:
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
