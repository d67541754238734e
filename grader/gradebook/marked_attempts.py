"""The rules that say which attempt counts in a level whose questions a person marks.

A mark stays with the work that it was given on. Marked work counts ahead of unmarked work, so a
student cannot undo a mark, or blank their grade, by handing in again.
"""

from collections.abc import Sequence

from grader.gradebook.attempt_policy import first_later_non_code_file, latest, possibly_later
from grader.gradebook.partial_credit import CreditedAttempts
from grader.gradebook.question_marks import Marking, apply_marks
from grader.gradebook.records import Attempt, Override
from grader.i18n import Wording, phrase


class MarkedAttempts(CreditedAttempts):
    """One student's attempts at a level with questions, and the `marks` that they were given.

    What an attempt has earned is its automatic part, and the marks that it has so far.
    """

    # Which work has which marks

    def _question_marks_on(self, attempt: Attempt) -> list[Override]:
        return [mark for mark in self.marks_on(attempt) if mark.question]

    def marking(self, attempt: Attempt) -> Marking | None:
        """Return how far an attempt has been marked, or None if it has no question to mark."""
        summary = self.summaries.get(attempt.files_hash)
        if not summary or not summary.questions:
            return None
        return apply_marks(summary, self._question_marks_on(attempt), self.credit(attempt))

    def _is_started(self, attempt: Attempt) -> bool:
        """Say whether an attempt has a mark, even one that no longer fits its level."""
        summary = self.summaries.get(attempt.files_hash)
        if summary and not summary.problem and not summary.questions:
            return False
        return bool(self._question_marks_on(attempt))

    def _is_finished(self, attempt: Attempt) -> bool:
        marking = self.marking(attempt)
        return bool(marking and marking.is_finished)

    def _score_before_penalty(self, attempt: Attempt) -> float:
        marking = self.marking(attempt)
        return marking.unrounded_score if marking else super()._score_before_penalty(attempt)

    # Which attempt counts

    def attempt_that_counts(self, attempts: Sequence[Attempt]) -> Attempt | None:
        """Choose among the attempts that are fully marked, or else partly marked, or else all."""
        started = list(filter(self._is_started, attempts))
        finished = list(filter(self._is_finished, started))
        return self._choose(finished or started or attempts)

    def _choose(self, attempts: Sequence[Attempt]) -> Attempt | None:
        """Return the candidate for best that can earn most, or else the latest attempt.

        A tie goes to work that is on time, and then to the latest.
        """
        ranked = [
            (attempt, (self._most_it_can_earn(attempt), not self.lateness_of(attempt).late))
            for attempt in self._candidates_for_best(attempts)
            if self.earned(attempt) is not None
        ]
        if ranked:
            best_rank = max(rank for _attempt, rank in ranked)
            attempts = [attempt for attempt, rank in ranked if rank == best_rank]
        return latest(attempts, self._zone)

    def _most_it_can_earn(self, attempt: Attempt) -> float:
        """Return what a graded attempt earns if each question that waits gets full marks."""
        marking = self.marking(attempt)
        most = marking.unrounded_most if marking else self._score_before_penalty(attempt)
        return self._after_penalty(attempt, most)

    def doubt(self, counted: Attempt) -> Wording:
        """Return why the score cannot be given. Unmarked work casts no doubt on marked work."""
        if not self._is_started(counted):
            return super().doubt(counted)
        for attempt in filter(self._is_started, self.attempts):
            if attempt.files_hash not in self.summaries:
                return self._doubt_about(attempt)
        return self._doubt_about(counted)

    def _doubt_that_it_is_latest(self, counted: Attempt) -> Wording:
        """Return a doubt also if an attempt that may be later has other writing."""
        doubt = super()._doubt_that_it_is_latest(counted)
        others = possibly_later(counted, self.attempts, self._zone)
        if doubt or all(self._has_same_writing(counted, other) for other in others):
            return doubt
        return phrase(
            "we cannot tell whether {file} or another attempt came last, and their written "
            "answers differ",
            file=counted.file,
        )

    # What the teacher should look at beside the marked attempt

    def newer_attempt(self, counted: Attempt) -> Attempt | None:
        """Return the attempt that may count in place of a marked one, once it is marked too."""
        if not self._is_started(counted):
            return None
        started = list(filter(self._is_started, self.attempts))
        unfinished = [
            attempt
            for attempt in started
            if not self._is_finished(attempt)
            and not self.is_same_answer(attempt, counted)
            and self._may_replace(attempt, counted)
        ]
        if unfinished:
            return self._choose(unfinished)

        last_marked = latest(started, self._zone) or counted
        later = [
            attempt
            for attempt in self.attempts
            if attempt not in started
            and self._is_later(attempt, last_marked)
            and self._may_replace(attempt, counted)
        ]
        non_code_file = first_later_non_code_file(last_marked, self.attempts, self._zone)
        return self._choose(later) or non_code_file

    def waits_behind(self, attempt: Attempt, counted: Attempt) -> bool:
        """Say whether an attempt came after the marked one, and may count once it is marked."""
        marking = self.marking(counted)
        if not marking or not marking.marks or self.is_same_answer(attempt, counted):
            return False
        if self._is_finished(attempt) or not self._is_later(attempt, counted):
            return False
        return self._may_replace(attempt, counted)

    def cannot_beat(self, attempt: Attempt, counted: Attempt) -> bool:
        """Say whether an attempt's questions need no marks, as the marked one earns as much."""
        marking = self.marking(attempt)
        if not marking or marking.is_finished or self.is_same_answer(attempt, counted):
            return False
        if not self.keeps_best or not self._is_started(counted):
            return False
        return not self._may_replace(attempt, counted)

    def _is_later(self, attempt: Attempt, other: Attempt) -> bool:
        in_stored_order = sorted([attempt, other], key=lambda one: one.number)
        return latest(in_stored_order, self._zone) is attempt

    def _may_replace(self, attempt: Attempt, counted: Attempt) -> bool:
        if not self.keeps_best and not self._is_later(attempt, counted):
            return False
        if self.earned(attempt) is None:
            return True
        if not self.marking(attempt):
            return False
        return not self.keeps_best or self._most_it_can_earn(attempt) > (self.earned(counted) or 0)
