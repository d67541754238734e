"""One student's row, and their mark on each level: graded, not handed in, or unsettled."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from grader.gradebook.adjustments import Adjustment
from grader.gradebook.attempt_policy import Lateness, lateness, later_asides, latest, rivals_of
from grader.gradebook.people import Person
from grader.gradebook.records import Attempt, Policy, Submitter, Summary
from grader.grading.result import MAX_SCORE, tidy_score
from grader.i18n import Phrase, Wording, joined, phrase


@dataclass(slots=True)
class LevelGrade:
    """`settle` works out `attempt`, `lateness` and `doubt` from the other fields."""

    policy: Policy
    attempts: list[Attempt] = field(default_factory=list)
    # By the digest of the code.
    summaries: dict[str, Summary] = field(default_factory=dict)
    adjustments: list[Adjustment] = field(default_factory=list)
    # Whether the teacher has adjusted this level or the student's total.
    is_adjusted: bool = False
    extension: datetime | None = None
    # Why having no attempt may not mean that nothing was handed in.
    maybe: Wording = ""
    # A doubt that no adjustment settles.
    dispute: Wording = ""
    attempt: Attempt | None = None
    lateness: Lateness = Lateness()
    doubt: Wording = ""
    # A served attempt's lateness is kept once it is known, because there may be hundreds.
    _lateness: dict[int, Lateness] = field(default_factory=dict)

    def contenders(self) -> list[Attempt]:
        """The attempts that need a result."""
        if not (last := latest(self.attempts)):
            return []
        every = self._eligible(self.attempts) or [last, *rivals_of(last, self.attempts)]
        every = [attempt for attempt in every if not attempt.problem]
        return every + self.other_versions(every)

    def other_versions(self, attempts: Sequence[Attempt]) -> list[Attempt]:
        """Return the attempts that have the gist of one of these, but other files.

        Their scores decide whether a time or an adjustment carries over, so they need a result
        only where there is a deadline or an adjustment.
        """
        if not (self.is_adjusted or any(map(self._can_be_late, attempts))):
            return []
        gists = {attempt.gist for attempt in attempts}
        codes = {attempt.code for attempt in attempts}
        readable = (other for other in self.attempts if not other.problem)
        return [other for other in readable if other.gist in gists and other.code not in codes]

    @property
    def keeps_best(self) -> bool:
        return self.policy.keep == "best" or bool(self._eligible(self.attempts))

    def _eligible(self, attempts: Sequence[Attempt]) -> list[Attempt]:
        """Those of which the best counts. Empty where the latest does."""
        if self.policy.keep:
            return list(attempts) if self.policy.keep == "best" else []
        served = [attempt for attempt in attempts if attempt.is_served]
        downloaded = served and latest([attempt for attempt in attempts if not attempt.is_served])
        return [downloaded, *served] if downloaded else served

    def settle(self) -> None:
        self.attempt = attempt = self._counted(self.attempts)
        if attempt is None:
            self.doubt = self.maybe
            return
        self.lateness = self.lateness_of(attempt)
        self.doubt = self._doubt_of(attempt) or self._rival(attempt)

    def _counted(self, attempts: Sequence[Attempt]) -> Attempt | None:
        last = latest(attempts)
        graded = [
            attempt
            for attempt in reversed(self._eligible(attempts))
            if self.earned(attempt) is not None
        ]
        return max(graded, key=lambda a: (self.earned(a), a is last), default=last)

    def _can_be_late(self, attempt: Attempt) -> bool:
        return bool(self.policy.due or self.extension or attempt.late)

    def lateness_of(self, attempt: Attempt) -> Lateness:
        """Return how late an attempt is.

        It takes the time of an earlier attempt with the same gist only if it scores no more than
        that one, because code can read its own comments.
        """
        if not self._can_be_late(attempt):
            return Lateness()
        if attempt.number in self._lateness:
            return self._lateness[attempt.number]
        same: list[Attempt] = []
        ungraded: list[Attempt] = []
        for other in filter(attempt.resembles, self.attempts):
            if other.content == attempt.content:
                same.append(other)
            elif other.problem:
                continue
            elif not self._are_graded(attempt, other):
                ungraded.append(other)
            elif self.summaries[attempt.code].score <= self.summaries[other.code].score:
                same.append(other)
        found = lateness(same, self.policy, self.extension)
        if ungraded and found != lateness(same + ungraded, self.policy, self.extension):
            return found._replace(doubt=phrase("it has not been graded yet"))
        summary = self.summaries.get(attempt.code)
        if attempt.is_served and summary and not summary.problem:
            self._lateness[attempt.number] = found
        return found

    def _are_graded(self, first: Attempt, second: Attempt) -> bool:
        return first.code in self.summaries and second.code in self.summaries

    def earned(self, attempt: Attempt) -> float | None:
        """After its penalty."""
        if self._doubt_of(attempt):
            return None
        penalty = self.lateness_of(attempt).penalty
        return tidy_score(self.summaries[attempt.code].score * (1 - penalty / 100))

    def _doubt_of(self, attempt: Attempt) -> Wording:
        if attempt.problem:
            return phrase(
                "{file} was not graded: {reason}", file=attempt.file, reason=attempt.problem
            )
        if not (summary := self.summaries.get(attempt.code)):
            return phrase("it has not been graded yet")
        return summary.problem or (self.lateness_of(attempt).doubt if summary.score else "")

    def _rival(self, attempt: Attempt) -> Wording:
        """Another attempt that might count instead, and earn something else."""
        for aside in later_asides(attempt, self.attempts):
            if self.summaries[attempt.code].score < MAX_SCORE:
                return self._doubt_of(aside)
        if not self.keeps_best:
            rivals = rivals_of(attempt, self.attempts)
            differs = any(self.earned(rival) != self.earned(attempt) for rival in rivals)
            return (
                phrase(
                    "we cannot tell whether {file} or another attempt came last, and "
                    "they earn different scores",
                    file=attempt.file,
                )
                if differs
                else ""
            )
        last, eligible = latest(self.attempts), self._eligible(self.attempts)
        # On the server, a student is told at once of what cannot be graded, and tries again.
        # But work whose runs disagree may be right, and there is nothing for them to fix.
        told = [a.problem or (a.is_served and a.code in self.summaries) for a in eligible]
        unknown = [a for a, known in zip(eligible, told, strict=True) if a is last or not known]
        unknown += [attempt for attempt in eligible if self._evidence_of(attempt)]
        doubts = map(self._doubt_of, unknown if self.earned(attempt) != MAX_SCORE else [])
        return next(filter(None, doubts), "")

    def _evidence_of(self, attempt: Attempt) -> Wording:
        summary = self.summaries.get(attempt.code)
        return summary.evidence if summary else ""

    @property
    def disputed_attempt(self) -> Attempt | None:
        """The latest attempt on which a test's two runs disagree, while there is no score."""
        if not self.reason:
            return None
        return next(filter(self._evidence_of, reversed(self.attempts)), None)

    def _is_disputed_anew(self, seen: list[Attempt]) -> bool:
        """Whether an attempt that might count is disputed, and is like none of those `seen`."""
        disputed = filter(self._evidence_of, self._eligible(self.attempts)) if self.doubt else []
        seen = list(filter(self._evidence_of, seen))
        return any(not any(map(attempt.resembles, seen)) for attempt in disputed)

    def changed_since(self, adjustment: Adjustment) -> bool:
        """Whether another attempt counts now, or may, than when the teacher made the adjustment."""
        seen = [attempt for attempt in self.attempts if attempt.number <= adjustment.anchor]
        if self._is_disputed_anew(seen):
            return True
        then = self._counted(seen)
        now = self.attempt
        if now is None or now is then:
            return False
        if then and then.migrated and then.problem and now.problem:
            return False  # The first release kept nothing of a file that it could not read.
        if then is None or not then.resembles(now) or then.problem != now.problem:
            return True
        if not self._are_graded(then, now):
            return False
        return self.summaries[then.code].score != self.summaries[now.code].score

    @property
    def summary(self) -> Summary | None:
        summary = self.summaries.get(self.attempt.code) if self.attempt else None
        return summary if summary and not summary.problem else None

    @property
    def computed(self) -> float | None:
        if self.summary:
            return self.summary.score
        return None if self.doubt else 0

    @property
    def reason(self) -> Wording:
        """Why there is no score, where there is none."""
        for adjustment in self.adjustments:
            if adjustment.changes_the_score and self.changed_since(adjustment):
                return phrase(
                    "line {line} of adjustments.csv was made on an earlier attempt. "
                    "Delete it, or edit its comment to confirm it",
                    line=adjustment.line,
                )
        is_set = any(adjustment.score is not None for adjustment in self.adjustments)
        return self.dispute or ("" if is_set else self.doubt)

    @property
    def score(self) -> float | None:
        if self.reason:
            return None
        earned = self.earned(self.attempt) if self.attempt and not self.doubt else 0
        return _adjusted(earned, self.adjustments)


@dataclass(slots=True)
class StudentGrades:
    person: Person
    marks: dict[str, LevelGrade]
    # The same student, or their group, as each download knows them.
    senders: list[Submitter] = field(default_factory=list)
    # Those on the total.
    adjustments: list[Adjustment] = field(default_factory=list)
    concerns: list[Wording] = field(default_factory=list)
    page: str = ""

    def sent_by(self, sender_key: str) -> bool:
        return any(sender.key == sender_key for sender in self.senders)

    def weight(self, level: str) -> float:
        return self.marks[level].policy.weights.get(level, 1)

    @property
    def out_of(self) -> float:
        return tidy_score(MAX_SCORE * sum(map(self.weight, self.marks)))

    @property
    def total(self) -> float | None:
        scores = {level: mark.score for level, mark in self.marks.items()}
        weighted = [self.weight(level) * s for level, s in scores.items() if s is not None]
        if self._outdated() or any(mark.dispute for mark in self.marks.values()):
            return None
        return _adjusted(sum(weighted) if len(weighted) == len(scores) else None, self.adjustments)

    def _outdated(self) -> list[Phrase]:
        """A change to the total outlives a new level's first attempt, but no replaced one."""
        return [
            phrase(
                "line {line} of adjustments.csv was made on an earlier attempt. "
                "Delete it, or edit its comment to confirm it",
                line=adjustment.line,
            )
            for adjustment in self.adjustments
            for mark in self.marks.values()
            if adjustment.changes_the_score and mark.changed_since(adjustment)
            if adjustment.score is not None or mark.attempts[0].number <= adjustment.anchor
        ][:1]

    @property
    def notes(self) -> list[str]:
        """All that the teacher should know of this student."""
        notes, by_reason = [*self.concerns, *self._outdated()], dict[str, list[str]]()
        for level, mark in self.marks.items():
            if mark.reason:
                by_reason.setdefault(str(mark.reason), []).append(level)
            if mark.summary and "wrong-level" in mark.summary.faults:
                notes.append(joined([f"{level}:", mark.summary.faults["wrong-level"]]))
            if mark.adjustments and (mark.score or 0) > MAX_SCORE:
                notes.append(phrase("{level} is adjusted to more than full marks", level=level))
            if mark.extension and mark.attempt and mark.attempt.late and not mark.attempt.time:
                notes.append(
                    phrase(
                        "{level} is marked late with no time, and is taken to be within the "
                        "extension",
                        level=level,
                    )
                )
        told = [f"{', '.join(levels)}: {reason}" for reason, levels in by_reason.items()]
        return told + [note for note in map(str, notes) if note not in by_reason]

    @property
    def disputed_attempts(self) -> list[Attempt]:
        return list(filter(None, (mark.disputed_attempt for mark in self.marks.values())))

    def summary_of(self, attempt: Attempt) -> Summary:
        return self.marks[attempt.level].summaries[attempt.code]

    @property
    def has_served_work(self) -> bool:
        return any(attempt.is_served for mark in self.marks.values() for attempt in mark.attempts)

    @property
    def late(self) -> bool:
        return any(mark.lateness.late for mark in self.marks.values())

    @property
    def left_out(self) -> dict[str, Wording]:
        return {file: why for sender in self.senders for file, why in sender.left_out.items()}

    @property
    def comments(self) -> list[str]:
        every = [a for mark in self.marks.values() for a in mark.adjustments] + self.adjustments
        return [adjustment.comment for adjustment in every if adjustment.comment]


def _adjusted(score: float | None, adjustments: list[Adjustment]) -> float | None:
    for adjustment in adjustments:
        score = adjustment.applied_to(score)
    return None if score is None else tidy_score(score)
