"""One student's grade on one level: what their attempts earn, after the teacher's overrides.

A level is graded, not handed in (which scores 0), excused, or unsettled. An unsettled level has no
score, but a reason that the teacher must look into. The grader never guesses a score. A level is
also unsettled while one of its questions waits for a mark.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from grader.gradebook.attempt_policy import Lateness, Terms, is_after_close
from grader.gradebook.level_attempts import LevelAttempts
from grader.gradebook.marked_attempts import MarkedAttempts
from grader.gradebook.partial_credit import CreditedAttempts
from grader.gradebook.question_marks import GivenMark, Marking
from grader.gradebook.records import (
    Assignment,
    Attempt,
    Override,
    Policy,
    Summary,
    WaitingQuestion,
    writing_hash,
)
from grader.grading.result import MAX_SCORE, Result
from grader.i18n import Wording


@dataclass(slots=True)
class LevelGrade:
    """The result of `grade_level`."""

    assignment: Assignment
    terms: Terms
    # The overrides that name this level, except its marks.
    adjustments: Sequence[Override] = ()
    # The overrides that add points, to this level or to its assignment's total.
    additions: Sequence[Override] = ()
    # The score of the work that points on the total were given for, by their `last_seen_attempt`.
    earlier_scores: dict[int, float] = field(default_factory=dict)
    # The attempt that counts, its summary if it has a result, and its lateness.
    attempt: Attempt | None = None
    summary: Summary | None = None
    lateness: Lateness = Lateness()
    # Why the attempts alone give no score.
    doubt: Wording = ""
    # The final score. Without one, the level is excused or there is a `reason`.
    score: float | None = None
    is_excused: bool = False
    reason: Wording = ""
    # Whether a line of adjustments.csv may mean this student or another.
    has_ambiguous_override: bool = False
    # What else the teacher should know.
    notes: Sequence[Wording] = ()
    attempt_count: int = 0
    last_summary: Summary | None = None
    # Whether any attempt passed, on time or late, but before the close.
    has_passed: bool = False
    keeps_best: bool = False
    # The latest attempt on which a test's two runs disagree, until the teacher decides on it.
    disputed: tuple[Attempt, Summary] | None = None
    # How far the attempt that counts has been marked, if it has questions for a person.
    marking: Marking | None = None
    # That attempt's unmarked questions, if they are the only `reason` for having no score.
    waiting: Sequence[WaitingQuestion] = ()
    # An attempt that may count in place of the marked one, and how far it has been marked.
    newer: Attempt | None = None
    newer_summary: Summary | None = None
    newer_marking: Marking | None = None
    # The partial credit and comments on the attempt that counts.
    credit: GivenMark | None = None
    # How many of the level's marks the student does not see yet.
    unreleased_marks: int = 0
    # The marks that may have been meant for another of the student's answers.
    unnamed_marks: Sequence[Override] = ()
    # Every attempt, with its results. `forget_history` drops them, to save memory.
    history: LevelAttempts | None = None
    attempts: Sequence[Attempt] = ()

    @property
    def policy(self) -> Policy:
        """The policy of the level's assignment."""
        return self.assignment.policy

    @property
    def extension(self) -> datetime | None:
        """The student's own deadline, if an override gave them one."""
        return self.terms.extension

    @property
    def computed(self) -> float | None:
        """The score before penalties and overrides. With no result, it is None if in doubt."""
        if self.summary:
            return self.summary.score
        return None if self.doubt else 0

    @property
    def newer_waiting(self) -> Sequence[WaitingQuestion]:
        """The questions of the `newer` attempt that have no mark."""
        return self.newer_marking.waiting if self.newer_marking else ()

    @property
    def has_set_score(self) -> bool:
        """Whether the teacher has set the score, so that no mark can change it."""
        return any(override.score is not None for override in self.adjustments)

    @property
    def counts_as_passed(self) -> bool:
        """Whether the work that counts has passed and earns something, or the teacher says so.

        Partial credit never passes a level. A pass still counts if it was late, and an attempt with
        partial credit earns more.
        """
        credit = self.credit.earned if self.credit and not self.has_set_score else 0
        if self.score is not None and self.score - credit >= MAX_SCORE:
            return True
        if credit and self.score and self.has_passed:
            return True
        is_earning = bool(self.score) or bool(self.waiting)
        return is_earning and self.summary is not None and self.summary.passed

    @property
    def summaries(self) -> dict[str, Summary]:
        """The summary of each attempt that has one, by the hash of its files."""
        assert self.history
        return self.history.summaries

    def attempts_to_grade(self) -> list[Attempt]:
        """Return the attempts that need a result, whether or not they have one."""
        assert self.history
        attempts = self.history.attempts_to_grade()
        return attempts + [one for one in self.attempts_given_points() if one not in attempts]

    def attempts_given_points(self) -> list[Attempt]:
        """Return the attempts that points were added to. An earlier one may decide the score."""
        assert self.history
        given = [self.history.counted_up_to(one.last_seen_attempt) for one in self.additions]
        return [attempt for attempt in given if attempt and not attempt.problem]

    def earned(self, attempt: Attempt) -> float | None:
        """Return what an attempt earns after its penalty, or None if that is not known."""
        assert self.history
        if self.came_after_close(attempt):
            return 0
        return self.history.earned(attempt)

    def lateness_of(self, attempt: Attempt) -> Lateness:
        """Return how late an attempt is."""
        assert self.history
        if self.came_after_close(attempt):
            return Lateness(late=True, penalty=100)
        return self.history.lateness_of(attempt)

    def came_after_close(self, attempt: Attempt) -> bool:
        """Say whether an attempt came after the student's close, and so does not count."""
        return is_after_close(attempt, self.policy, self.terms)

    def answers_to_mark(self) -> Iterator[tuple[Attempt, WaitingQuestion]]:
        """Yield each question that waits, first in the attempt that counts and then in a newer."""
        for attempt, questions in ((self.attempt, self.waiting), (self.newer, self.newer_waiting)):
            if attempt:
                yield from ((attempt, question) for question in questions)

    def is_unmarked(self, attempt: Attempt) -> bool:
        """Say whether an attempt has a question with no mark, and so may earn more."""
        if not isinstance(self.history, MarkedAttempts) or self.came_after_close(attempt):
            return False
        marking = self.history.marking(attempt)
        return bool(marking and marking.waiting)

    def marked_score(self, attempt: Attempt) -> float | None:
        """Return an attempt's score before any penalty, if it has marks and waits for no more."""
        marking = self.marking_on(attempt)
        return marking.score if marking and marking.is_finished else None

    def waits_behind_marked(self, attempt: Attempt) -> bool:
        """Say whether an earlier, marked answer counts unless the teacher marks this one."""
        if not isinstance(self.history, MarkedAttempts) or not self.attempt or not self.newer:
            return False
        is_in_time = not self.came_after_close(attempt)
        return is_in_time and self.history.waits_behind(attempt, self.attempt)

    def cannot_beat_marked(self, attempt: Attempt) -> bool:
        """Say whether the teacher is not asked to mark an attempt, since it cannot earn more."""
        if not isinstance(self.history, MarkedAttempts) or not self.attempt:
            return False
        is_in_time = not self.came_after_close(attempt)
        return is_in_time and self.history.cannot_beat(attempt, self.attempt)

    def marks_on(self, attempt: Attempt) -> list[Override]:
        """Return the marks that an attempt's work was given, in the order in which they apply."""
        return self.history.marks_on(attempt) if isinstance(self.history, CreditedAttempts) else []

    def marking_on(self, attempt: Attempt) -> Marking | None:
        """Return the marks and the partial credit of an attempt, or None if it has neither."""
        if not isinstance(self.history, CreditedAttempts):
            return None
        marking = isinstance(self.history, MarkedAttempts) and self.history.marking(attempt)
        if not marking:
            return self.history.credit_as_marking(attempt)
        return marking if marking.marks or marking.credit else None

    def other_credits(self) -> list[GivenMark]:
        """Return the partial credit and comments on answers other than the one that counts."""
        history = self.history
        if not isinstance(history, CreditedAttempts) or not self.attempt:
            return []
        marked = [history.attempt_given(mark) for mark in history.marks if not mark.question]
        others = [one for one in marked if one and not history.is_same_answer(one, self.attempt)]
        return list(filter(None, map(history.credit, others)))

    def marking_of(self, result: Result, attempt: Attempt | None = None) -> Marking | None:
        """Return what the teacher has given the work in a result, or None if nothing yet.

        A result with no questions does not say whose it is, so its credit needs the `attempt`.
        """
        if not result.unmarked or not isinstance(self.history, MarkedAttempts):
            return self.marking_on(attempt) if attempt else None
        writing = writing_hash(result)
        is_counted = self.summary and self.summary.writing == writing
        if is_counted and self.marking and self.marking.waiting and self.score is not None:
            # The level has a `score`.
            return Marking(marks={}, waiting=[], score=self.score, credit=self.credit)

        for one in [attempt] if attempt else self.history.attempts:
            summary = self.summaries.get(one.files_hash)
            marking = summary and summary.writing == writing and self.marking_on(one)
            if marking:
                return marking
        return None

    def forget_history(self) -> None:
        """Drop the attempts that do not count, so that a whole term fits in memory."""
        self.history = None
        self.attempts = ()
