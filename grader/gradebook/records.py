"""The records that a class's store holds.

They are stored under their fields' names, so a field may be renamed only with `field(name=...)`.
"""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timezone, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo

from msgspec import Struct, field

from grader.digests import digest
from grader.gradebook.dates import instant, readers_zone
from grader.gradebook.mark_details import MarkDetails
from grader.gradebook.people import Person, normalize_text
from grader.grading.result import MAX_SCORE, Finding, Result, Score, Status, round_score
from grader.i18n import Phrase, Wording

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
# The name of the assignment that `batch` and `serve` make in a folder that has none.
DEFAULT_ASSIGNMENT_NAME = "assignment"
_WRITING_HASH_LENGTH = 24


class Policy(Struct):
    """The rules of one assignment.

    A time is kept as it was typed. One with no UTC offset is the time on a clock in `zone`.
    """

    # Both penalties are in per cent. The first is charged once, and the second for each day.
    late_penalty: float = 0
    daily_penalty: float = 0
    opens: datetime | None = None
    due: datetime | None = None
    closes: datetime | None = None
    # A name such as "Asia/Shanghai". If it is empty, the zone is the UTC offset of `due`.
    zone: str = ""
    # Which attempt counts. By default, it is the best of the student's latest downloaded attempt
    # and their attempts on the server.
    keep: Literal["latest", "best"] | None = None
    weights: dict[str, float] = {}
    # How many attempts the server takes on each level.
    max_attempts: int | None = None
    # On the server, whether a level opens only when those before it are passed.
    in_order: bool = False
    # In an exam, how long each student has from their own start.
    minutes: float | None = None
    # Which cases a student is told about. The teacher publishes the results by choosing "all".
    feedback: Literal["all", "public", "none"] = "all"
    # Whether wrong answers are searched for their faulty line.
    line_search: bool = True

    @property
    def has_penalty(self) -> bool:
        """Whether late work loses anything."""
        return bool(self.late_penalty or self.daily_penalty)

    @property
    def tzinfo(self) -> tzinfo:
        """The zone that times are read and shown in."""
        if self.zone:
            return ZoneInfo(self.zone)
        if self.due and self.due.tzinfo:
            return self.due.tzinfo
        return timezone.utc

    def weight(self, level: str) -> float:
        """Return how many times a level counts in the total. The default is once."""
        return self.weights.get(level, 1)

    def show(self, time: datetime, *, seconds: bool = False) -> str:
        """Return a time as text, with the name of its zone: the reader's, or the assignment's."""
        zone = readers_zone.get() or self.tzinfo
        if time.tzinfo or zone != self.tzinfo:
            time = instant(time, self.tzinfo, latest=True)
        local = time.astimezone(zone) if time.tzinfo else time
        clock = local.strftime("%Y-%m-%d %H:%M:%S" if seconds else "%Y-%m-%d %H:%M")
        return f"{clock} {zone}"


class Assignment(Struct):
    """Some levels under one policy. A level belongs to at most one assignment."""

    id: int
    name: str
    policy: Policy = field(default_factory=Policy)
    # In the course's order.
    levels: list[str] = []
    # If not, the levels are inferred from the downloads.
    levels_were_named: bool = False
    # The stored version of the course that grades it. It is 0 until one is published.
    course_version: int = 0
    # For each level, the id that its results are stored under.
    level_versions: dict[str, int] = {}
    # Each level's title. A stored result may have an older one.
    titles: dict[str, Phrase] = {}
    # For each level that has questions for a person, their points by their names.
    questions: dict[str, dict[str, float]] = {}
    # A digest of the grader and the course that last worked out all of `level_versions`.
    published_with: str = ""
    # When its newest download was made. Work that the LMS took later is not here. If its levels
    # come from several assignments, this is the earliest of their times.
    downloaded_at: datetime | None = None
    # It is a copy with only some of the levels, so no score or change to the total applies.
    is_partial: bool = False

    @property
    def out_of(self) -> float:
        """The total that full marks on every level give."""
        return round_score(MAX_SCORE * sum(map(self.policy.weight, self.levels)))


def levels_of(assignments: Iterable[Assignment]) -> list[str]:
    """Return the levels of all these assignments, in their order."""
    return [level for assignment in assignments for level in assignment.levels]


def level_versions_of(assignments: Iterable[Assignment]) -> dict[str, int]:
    """Return the id that results are stored under, for each level of these assignments."""
    versions: dict[str, int] = {}
    for assignment in assignments:
        versions.update(assignment.level_versions)
    return versions


class Settings(Struct):
    """What is stored about a class as a whole."""

    seed: int
    # Where the teacher keeps the course and their own data. Empty means the bundled ones.
    course_folder: str = ""
    data_folder: str = ""
    # A release before 0.4 kept only which of --course and --data were given, and not the paths.
    options_to_repeat: list[str] = []
    # The stored version of the course that was published last. An older release left it at 0.
    published_version: int = 0
    # A digest of the course's folder, if the server's page has published something else over it.
    superseded_course: str = ""
    # A digest of each option that `serve` has applied, by the option's name.
    served_options: dict[str, str] = {}
    # The teacher has changed assignments, people or the course on the server's pages.
    is_managed_on_page: bool = False
    # The owner that the teacher chose for each file that names nobody, by the file's digest.
    file_owners: dict[str, int] = {}
    # On the server, whether students may only read their feedback.
    read_only: bool = False
    # A batch has begun to change the gradebook, and has not finished.
    batch_is_unfinished: bool = False
    # The assignment that each level was last in. Its attempts follow it to another.
    last_assignment_of: dict[str, int] = {}
    # For each level, when the newest download that could hold its work was made.
    last_download_of: dict[str, datetime] = {}
    # Each removed assignment's id, by its normalized name. It is reused if that name returns.
    removed_assignments: dict[str, int] = {}
    # The lines of adjustments.csv that were not applied, or that need a look.
    adjustment_warnings: list[Wording] = []


# An "unlisted" student handed work in, and has never been on a roster.
Enrolment = Literal["enrolled", "dropped", "unlisted"]


class Student(Struct):
    """A person whose marks, drafts and sign-in code stay theirs, whatever a roster calls them."""

    id: int
    # What the server knows them by. It never changes.
    key: str
    person: Person
    enrolment: Enrolment

    @property
    def is_unclear_work(self) -> bool:
        """Whether this is only a row for work whose id and name are two different students'."""
        return self.enrolment == "unlisted" and not self.person.id


class Assistant(Struct):
    """Someone who may watch and mark, but may not change people, policy or the course."""

    id: int
    name: str
    is_removed: bool = False

    @property
    def key(self) -> str:
        """What the server knows them by."""
        return f"assistant:{self.id}"


class Override(Struct, omit_defaults=True):
    """A teacher's decision about one student. Nothing that the student does can undo it.

    With no `level`, a score or a change is to the assignment's total, and the rest is for each of
    the assignment's levels.
    """

    assignment: int
    level: str = ""
    # Its line names the assignment, and so is in the assignment's points even with one level.
    names_assignment: bool = False
    score: float | None = None
    change: float = 0
    comment: str = ""
    # An extension. It never makes the deadline earlier.
    due: datetime | None = None
    extra_minutes: float = 0
    extra_attempts: int = 0
    is_excused: bool = False
    # The number of the attempt that was made from the student's saved draft, if one was.
    draft_attempt: int = 0
    draft_saved_at: datetime | None = None
    # Its line asked for a draft, and there was none. Nothing on the line is applied.
    found_no_draft: bool = False
    # The number of the last attempt that the teacher can have seen.
    last_seen_attempt: int = 0
    # Its line in adjustments.csv, and the id on that line without leading zeros. One that was
    # given on the server's page has the line 0.
    line: int = 0
    typed_id: str = ""
    # The line may mean this student or another. It is not applied, and withholds the score.
    is_ambiguous: bool = False
    # With a question, this is a mark: `score` is in the author's points, of which it had `out_of`.
    question: str = ""
    out_of: float = 0
    # The start of the hash of the files that the mark was given on, and whether its line has that.
    answer: str = ""
    names_answer: bool = False
    # A mark from the marking page has these. With no `question`, it is partial credit, and `out_of`
    # is the automatic points that its answer lacked.
    details: MarkDetails | None = None
    # Its student does not see it yet. If it was changed after a release, they see `as_released`.
    is_unreleased: bool = False
    as_released: Override | None = None

    @property
    def is_mark(self) -> bool:
        """Whether it is about one answer: a question's mark, or partial credit."""
        return bool(self.question) or self.details is not None

    @property
    def changes_the_score(self) -> bool:
        """Whether it sets a score or adds to one."""
        return bool(self.change) or self.score is not None

    def applied_to(self, score: float | None) -> float | None:
        """Return the score after this override: first set, then changed, and never below 0.

        An unknown score (None) stays unknown, unless the override sets one.
        """
        if self.score is not None:
            score = self.score
        if score is None:
            return None
        return max(0, score + self.change)


class AbsenceDoubt(Struct):
    """A reason why work under another name may be a student's. No `level` means any level."""

    assignment: int
    level: str
    reason: Wording
    # Whether the teacher is told of it even where the student has an attempt.
    is_a_warning: bool = False
    # An attempt in a download that may be theirs, and so may count in place of their own.
    work: Attempt | None = None


class Submitter(Struct):
    """A student, or a group, as a download names them."""

    person: Person
    # Each file in their last download that answers no level, with the reason.
    left_out: dict[str, Wording] = {}
    # What a file's name must begin with for their LMS to hand it back to them.
    feedback_address: str = field(default="", name="address")
    # The LMS's serial number for the upload that `feedback_address` comes from.
    serial: int = 0
    # The latest time that a Moodle worksheet gave their work, if their last download had one.
    worksheet_time: datetime | None = None
    # The assignment whose download named them. An LMS may number students anew in each.
    assignment: int = 0

    @property
    def key(self) -> str:
        """The text that identifies the submitter in the store."""
        return f"{self.person.id.casefold()} {normalize_text(self.person.name)}"


class Attempt(Struct, omit_defaults=True, gc=False):
    """One answer to one level. If `level` is empty, it may answer any, and has a `problem`."""

    # The submitter's key. It is empty for an attempt on the server.
    submitter_key: str = field(name="sender")
    level: str
    file: str
    how: Placement
    # The digest of its files.
    files_hash: str = field(default="", name="code")
    # The digest of its code without comment lines and blank lines.
    normalized_hash: str = field(default="", name="gist")
    # Why it cannot be graded, if it cannot.
    problem: Wording = ""
    # It is the level's stub, with no work in it.
    is_untouched_stub: bool = field(default=False, name="untouched")
    # Its level is not one of the assignment's, and it plainly answers none of those.
    is_other_work: bool = False
    # When it was handed in. A time with no UTC offset is in the assignment's zone.
    time: datetime | None = None
    # The LMS's number for the upload, which is higher for a later one. It is 0 if there is none.
    serial: int = 0
    # From Moodle's own zip, the time of the zip's newest file. It tells which zip is the later.
    zip_time: datetime | None = None
    # The LMS flagged it as late.
    late: bool = False
    # When a flagged attempt with no time was first graded. It was handed in before that.
    first_seen: datetime | None = None
    # The text of a time that the LMS gave and that cannot be read.
    unreadable_time: str = field(default="", name="time_unread")
    # It repeats an older file, in a download with no order, and so may or may not be new work.
    repeats_older_file: bool = field(default=False, name="repeats")
    # It was read by the first release, whose text of a notebook is slightly different.
    migrated: bool = False
    # The path of its download, or SERVER_ORIGIN.
    origin: str = ""
    # This is equal for those who handed it in together, where the LMS says so.
    team: str = ""
    # On the server, most of it was pasted into the editor in one piece.
    was_pasted: bool = field(default=False, name="at_once")
    # The version of its level when the student pressed Evaluate. It is 0 for any other attempt.
    level_version: int = 0
    # It is the last saved draft, which the server handed in when an exam ended.
    is_last_draft: bool = False
    # Its position in the store. A later attempt has a higher number.
    number: int = 0
    # The id of the assignment that it was handed in to.
    assignment: int = 0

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
        return self.files_hash or self.normalized_hash

    def resembles(self, other: Attempt) -> bool:
        """Say whether the two have the same code, apart from comment lines and blank lines.

        The files are compared too, because a normalized hash can depend on the version of Python.
        """
        return self.content == other.content or self.normalized_hash == other.normalized_hash


class WaitingQuestion(Struct, frozen=True):
    """A question that a person marks: the author's points for it, and its share of 100."""

    name: str
    points: Score
    worth: Score


def writing_hash(result: Result) -> str:
    """Return a digest of all that a marker reads: the code, its comments and the text cells."""
    texts = []
    for source in (result.source, *result.other_files):
        texts += [source.text, *source.prose.values()]
    return digest(*texts)[:_WRITING_HASH_LENGTH]


class ToldMistake(Struct, frozen=True, array_like=True):
    """The part of a finding that the class's pages show. Notes are left out."""

    id: str
    message: Wording
    # The name of the repair that proved it, if one did.
    repair: Wording = ""
    repair_group: str = ""


def _told_mistakes(findings: list[Finding]) -> tuple[ToldMistake, ...]:
    """Return the first finding of each id and repair, without notes and a repair's symptoms."""
    repaired = {finding.subject for finding in findings if finding.repair}
    told: list[ToldMistake] = []
    for finding in findings:
        if finding.subject in repaired and not finding.repair:
            continue
        is_repeat = any(one.id == finding.id and one.repair == finding.repair for one in told)
        if not finding.note and not is_repeat:
            told.append(
                ToldMistake(finding.id, finding.phrase, finding.repair, finding.repair_group)
            )
    return tuple(told)


class Summary(Struct):
    """The part of a result that the gradebook needs, or the `problem` that prevented a result."""

    status: Status = "error"
    # The automatic part.
    score: Score = 0
    # Each case's title, and whether it passed. Questions are left out.
    cases: list[tuple[Wording, bool]] = []
    # The first message for each finding id. Findings that are only notes are left out.
    # The search for the faulty line never changes these, since marking groups and the evidence of
    # copying go by them. To show findings, use `mistakes`.
    faults: dict[str, Wording] = {}
    # This is equal for wrong answers that have the same output.
    signature: str = ""
    problem: Wording = ""
    # Both runs of a test, if they disagree. Only the teacher may see this.
    evidence: Wording = ""
    # What went wrong, if the `problem` is the grader's own fault and not the submission's.
    grader_fault: str = ""
    # The questions that a person must mark and, if there are any, the `writing_hash`.
    questions: tuple[WaitingQuestion, ...] = ()
    writing: str = ""
    # Whether the result has a `pending_search`.
    awaits_search: bool = False
    # The findings after that search, if it has changed them.
    after_search: tuple[ToldMistake, ...] = ()

    def mistakes(self, policy: Policy) -> tuple[ToldMistake, ...]:
        """Return the findings that the student is told under this policy, without the notes."""
        if policy.line_search and self.after_search:
            return self.after_search
        return tuple(ToldMistake(*fault) for fault in self.faults.items())

    @property
    def passed(self) -> bool:
        """Whether the automatic part passed."""
        return self.status in ("passed", "unmarked")

    @property
    def waiting_points(self) -> float:
        """The share of 100 that a person must mark."""
        return round_score(sum(question.worth for question in self.questions))

    @classmethod
    def from_result(cls, result: Result) -> Summary:
        """Return the summary of a result."""
        mistakes: dict[str, Wording] = {}
        for finding in result.without_search().findings:
            if not finding.note:
                mistakes.setdefault(finding.id, finding.phrase)
        was_changed = result.findings_before_search is not None
        cases = [case for case in result.cases if not case.question_points]
        questions = tuple(
            WaitingQuestion(name=case.name, points=case.question_points, worth=case.max_score)
            for case in result.unmarked
        )
        return cls(
            status=result.status,
            score=result.score,
            cases=[(case.label, case.status == "passed") for case in cases],
            faults=mistakes,
            signature=result.signature,
            questions=questions,
            writing=writing_hash(result) if questions else "",
            awaits_search=result.pending_search is not None,
            after_search=_told_mistakes(result.findings) if was_changed else (),
        )
