"""Partial credit: points that a marker adds to the automatic score of one answer.

It is a mark with no `question`. Its `answer` names the files that it was given on.
"""

from collections.abc import Sequence

from grader.gradebook.attempt_policy import Terms
from grader.gradebook.level_attempts import LevelAttempts
from grader.gradebook.mark_details import MarkDetails
from grader.gradebook.question_marks import GivenMark, Marking
from grader.gradebook.records import Attempt, Override, Policy, Summary
from grader.grading.result import MAX_SCORE, round_score
from grader.i18n import Wording


def missing_points(summary: Summary) -> float:
    """Return the automatic points that an answer did not earn, which is the most credit for it."""
    if summary.passed:
        return 0
    return max(0, round_score(MAX_SCORE - summary.waiting_points - summary.score))


def apply_credit(summary: Summary, credit: Override) -> GivenMark:
    """Return what partial credit earns.

    If a regrade has raised the automatic score, that rise comes out of the credit. Otherwise the
    same work would be paid twice.
    """
    assert credit.details
    missing = missing_points(summary)
    points = credit.details.points(max(credit.out_of, missing))
    risen = max(0, credit.out_of - missing)
    earned = round_score(max(0, min(points - risen, missing)))
    return GivenMark(points, earned, credit.comment, credit.details)


def out_of_after_edit(summary: Summary, old: Override, details: MarkDetails) -> float:
    """Return the `out_of` for credit that replaces `old`, so that it remembers any regrade.

    Points that a marker adds count in full, even if a regrade rose by more than the old credit.
    """
    assert old.details
    if details.total <= old.details.total:
        return old.out_of
    given = apply_credit(summary, old)
    return round_score(missing_points(summary) + given.points - given.earned)


class CreditedAttempts(LevelAttempts):
    """One student's attempts at a level, where some were given partial credit or comments.

    Credit only raises what its own answer earns. The policy then chooses an attempt as usual.
    """

    def __init__(
        self,
        policy: Policy,
        terms: Terms,
        attempts: list[Attempt],
        summaries: dict[str, Summary],
        *,
        is_overridden: bool,
        marks: Sequence[Override],
    ) -> None:
        super().__init__(
            policy, terms, attempts, summaries, is_overridden=is_overridden or bool(marks)
        )
        self.marks = marks
        self._marked_attempts = [self.attempt_given(mark) for mark in marks]

    def attempt_given(self, mark: Override) -> Attempt | None:
        """Return the attempt that a mark was given on, or None if it is not among these.

        The earliest wins, so later files cannot take a mark by having a similar digest.
        """
        if not mark.answer:
            return None
        return next((one for one in self.attempts if one.files_hash.startswith(mark.answer)), None)

    def is_same_answer(self, first: Attempt, second: Attempt) -> bool:
        """Say whether two attempts have the same code and writing, whatever their files' names."""
        if first.content == second.content:
            return True
        return self._are_graded(first, second) and self.is_same_work(first, second)

    def marks_on(self, attempt: Attempt) -> list[Override]:
        """Return the marks of both kinds that an attempt's work was given, in applying order."""
        return [
            mark
            for mark, marked in zip(self.marks, self._marked_attempts, strict=True)
            if marked and self.is_same_answer(marked, attempt)
        ]

    def credit(self, attempt: Attempt) -> GivenMark | None:
        """Return an attempt's partial credit, if it has been given any and has a score."""
        credits = [mark for mark in self.marks_on(attempt) if not mark.question]
        summary = self.summaries.get(attempt.files_hash)
        if not credits or not summary or summary.problem:
            return None
        return apply_credit(summary, credits[-1])

    def credit_as_marking(self, attempt: Attempt) -> Marking | None:
        """Return an attempt's score with its partial credit, or None if it has been given none."""
        credit = self.credit(attempt)
        if not credit:
            return None
        score = round_score(self._raw_score(attempt) + credit.earned)
        return Marking(marks={}, waiting=[], score=score, credit=credit)

    def _score_before_penalty(self, attempt: Attempt) -> float:
        credit = self.credit(attempt)
        return self._raw_score(attempt) + (credit.earned if credit else 0)

    def newer_attempt(self, counted: Attempt) -> Attempt | None:
        """Return the attempt that would count without partial credit. It may deserve more."""
        plain = LevelAttempts(
            self.policy, self.terms, self.attempts, self.summaries, is_overridden=True
        )
        other = plain.attempt_that_counts(self.attempts)
        return other if other and not self.is_same_answer(other, counted) else None

    def attempts_to_grade(self) -> list[Attempt]:
        """Return the attempts that need a result. Every marked attempt does."""
        attempts = super().attempts_to_grade()
        marked = [one for one in self.attempts if self.marks_on(one) and one not in attempts]
        return attempts + marked + self.other_versions(marked)

    def doubt(self, counted: Attempt) -> Wording:
        """Return a doubt also until it is known whether another version's credit carries over."""
        for marked in filter(None, self._marked_attempts):
            if marked.resembles(counted) and marked.files_hash not in self.summaries:
                return self._doubt_about(marked)
        return super().doubt(counted)
