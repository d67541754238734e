"""The rules that say which of a student's attempts at a level counts, and what it earns."""

import math
from collections.abc import Sequence

from grader.gradebook.attempt_policy import (
    Lateness,
    Terms,
    first_later_non_code_file,
    latest,
    least_lateness,
    possibly_later,
)
from grader.gradebook.records import Attempt, Policy, Summary
from grader.gradebook.ungraded_messages import file_not_graded
from grader.grading.result import MAX_SCORE, round_score
from grader.i18n import Phrase, Wording, phrase


class LevelAttempts:
    """One student's attempts at one level, in the store's order.

    `summaries` has the results that are known, by the hash of the files. A "doubt" is a reason why
    a score cannot be worked out. An attempt is "disputed" if two runs of one of its tests disagree.
    """

    def __init__(
        self,
        policy: Policy,
        terms: Terms,
        attempts: list[Attempt],
        summaries: dict[str, Summary],
        *,
        is_overridden: bool,
    ) -> None:
        self.policy = policy
        self.terms = terms
        self.attempts = attempts
        self.summaries = summaries
        self._is_overridden = is_overridden
        self._zone = policy.tzinfo
        # By the attempt's number, because there may be hundreds.
        self._lateness_cache: dict[int, Lateness] = {}

    # Which attempt counts

    def attempt_that_counts(self, attempts: Sequence[Attempt]) -> Attempt | None:
        """Return the candidate for best that earns most, or else the latest attempt.

        The latest attempt wins a tie. Any other tie goes to the later candidate.
        """
        last = latest(attempts, self._zone)
        best = last
        best_rank = (-math.inf, False)
        for attempt in reversed(self._candidates_for_best(attempts)):
            if attempt.files_hash not in self.summaries:
                continue
            # Lateness is slow to work out, and can only lower a score.
            if (round_score(self._score_before_penalty(attempt)), attempt is last) <= best_rank:
                continue
            earned = self.earned(attempt)
            if earned is not None and (earned, attempt is last) > best_rank:
                best = attempt
                best_rank = (earned, attempt is last)
        return best

    def _candidates_for_best(self, attempts: Sequence[Attempt]) -> list[Attempt]:
        """Return the attempts of which the best counts. Return none if the latest counts.

        If the teacher chose neither, the latest counts for a student with no server attempts.
        Otherwise the candidates are the latest downloaded attempt and every server attempt.
        """
        if self.policy.keep == "best":
            return list(attempts)
        if self.policy.keep == "latest":
            return self._latest_and_last_drafts(attempts)

        from_server = [attempt for attempt in attempts if attempt.is_from_server]
        if not from_server:
            return []
        downloaded = [attempt for attempt in attempts if not attempt.is_from_server]
        last_downloaded = latest(downloaded, self._zone)
        if last_downloaded is None:
            return from_server
        return [last_downloaded, *from_server]

    def _latest_and_last_drafts(self, attempts: Sequence[Attempt]) -> list[Attempt]:
        """Return the student's latest attempt and any drafts that an exam's end handed in after it.

        The student did not choose to hand in such a draft, so it counts only if it is no worse.
        """
        drafts = [attempt for attempt in attempts if attempt.is_last_draft]
        if not drafts:
            return []
        chosen = latest([one for one in attempts if not one.is_last_draft], self._zone)
        if chosen is None:
            return drafts
        return [chosen, *(draft for draft in drafts if draft.number > chosen.number)]

    @property
    def keeps_best(self) -> bool:
        """Whether the best attempt counts, rather than the latest."""
        return self.policy.keep == "best" or bool(self._candidates_for_best(self.attempts))

    # Which attempts need a result

    def attempts_to_grade(self) -> list[Attempt]:
        """Return the attempts that need a result: those that may count, and their other versions.

        An attempt that has a `problem` is left out, because it cannot be graded.
        """
        last = latest(self.attempts, self._zone)
        if last is None:
            return []
        may_count = self._candidates_for_best(self.attempts)
        if self.policy.in_order:
            may_count = self.attempts  # Any that passes opens the next level.
        elif not may_count:
            may_count = [last, *possibly_later(last, self.attempts, self._zone)]
        gradable = [attempt for attempt in may_count if not attempt.problem]
        return gradable + self.other_versions(gradable)

    def other_versions(self, attempts: Sequence[Attempt]) -> list[Attempt]:
        """Return the attempts that have the normalized hash of one of these, but other files.

        Their scores decide whether a time or an override carries over, so they need a result
        only where there is a deadline or an override.
        """
        if not self._is_overridden and not any(map(self._can_be_late, attempts)):
            return []
        normalized_hashes = {attempt.normalized_hash for attempt in attempts}
        files_hashes = {attempt.files_hash for attempt in attempts}
        return [
            other
            for other in self.attempts
            if not other.problem
            and other.normalized_hash in normalized_hashes
            and other.files_hash not in files_hashes
        ]

    # What one attempt earns

    def earned(self, attempt: Attempt) -> float | None:
        """Return an attempt's score after its late penalty, or None if that is in doubt."""
        if self._doubt_about(attempt):
            return None
        return self._after_penalty(attempt, self._score_before_penalty(attempt))

    def _after_penalty(self, attempt: Attempt, score: float) -> float:
        return round_score(score * (1 - self.lateness_of(attempt).penalty / 100))

    def _score_before_penalty(self, attempt: Attempt) -> float:
        return self._raw_score(attempt)

    def _has_same_writing(self, first: Attempt, second: Attempt) -> bool:
        """Say whether a marker would read the same in two graded attempts, if there is a marker."""
        return self.summaries[first.files_hash].writing == self.summaries[second.files_hash].writing

    def _raw_score(self, attempt: Attempt) -> float:
        """Return a graded attempt's automatic score, before any penalty or adjustment."""
        return self.summaries[attempt.files_hash].score

    def _are_graded(self, first: Attempt, second: Attempt) -> bool:
        return first.files_hash in self.summaries and second.files_hash in self.summaries

    def _can_be_late(self, attempt: Attempt) -> bool:
        return bool(self.terms.due or attempt.late)

    def lateness_of(self, attempt: Attempt) -> Lateness:
        """Return how late an attempt is. If the same work was sent twice, the first time counts.

        The lateness is in doubt while it depends on a version that has not been graded yet.
        """
        if not self._can_be_late(attempt):
            return Lateness()
        if attempt.number in self._lateness_cache:
            return self._lateness_cache[attempt.number]

        copies, possible_copies = self._copies_of(attempt)
        lateness = least_lateness(copies, self.policy, self.terms)
        if possible_copies:
            best_case = least_lateness(copies + possible_copies, self.policy, self.terms)
            if best_case != lateness:
                return lateness._replace(doubt=not_graded_yet())

        summary = self.summaries.get(attempt.files_hash)
        if summary and not summary.problem:
            self._lateness_cache[attempt.number] = lateness
        return lateness

    def _copies_of(self, attempt: Attempt) -> tuple[list[Attempt], list[Attempt]]:
        """Return the attempts whose time this one may take, and those that need grading to tell.

        An attempt with the same files is a copy, and so is the attempt itself. One that differs
        only in comment lines and blank lines is a copy if it scores at least as much, because
        code can read its own comments. Where a person marks questions, the comments and the text
        cells are the answer, and so must be the same too.
        """
        copies = []
        possible_copies = []
        for other in filter(attempt.resembles, self.attempts):
            if other.content == attempt.content:
                copies.append(other)
            elif other.problem:
                continue
            elif not self._are_graded(attempt, other):
                possible_copies.append(other)
            elif not self._has_same_writing(attempt, other):
                continue
            elif self._raw_score(attempt) <= self._raw_score(other):
                copies.append(other)
        return copies, possible_copies

    # Doubts

    def _doubt_about(self, attempt: Attempt) -> Wording:
        """Return why it is unknown what this attempt earns, or "" if it is known."""
        if attempt.problem:
            return file_not_graded(attempt.file, attempt.problem)
        summary = self.summaries.get(attempt.files_hash)
        if summary is None:
            return not_graded_yet()
        if summary.problem:
            return summary.problem
        can_earn = summary.score or summary.questions or self._score_before_penalty(attempt)
        if not can_earn and not self._may_be_too_late_to_count(attempt):
            return ""  # No penalty can change a score of 0.
        return self.lateness_of(attempt).doubt

    def _may_be_too_late_to_count(self, attempt: Attempt) -> bool:
        """Say whether an attempt may have come after the close, so that another would count."""
        if not attempt.late or self.keeps_best or len(self.attempts) == 1:
            return False
        return self.lateness_of(attempt).may_be_after_close

    def _doubt_from_other_attempts(self, counted: Attempt) -> Wording:
        """Return why another attempt might count instead and earn something else, or "".

        A later file that is not code may hold a better answer, unless this one has full marks.
        """
        non_code_file = first_later_non_code_file(counted, self.attempts, self._zone)
        if non_code_file and self._raw_score(counted) < MAX_SCORE:
            return self._doubt_about(non_code_file)
        if self.keeps_best:
            return self._doubt_that_it_is_best(counted)
        return self._doubt_that_it_is_latest(counted)

    def _doubt_that_it_is_latest(self, counted: Attempt) -> Wording:
        """Return a doubt if an attempt that may be later earns something else."""
        for other in possibly_later(counted, self.attempts, self._zone):
            if self.earned(other) != self.earned(counted):
                return phrase(
                    "we cannot tell whether {file} or another attempt came last, and "
                    "they earn different scores",
                    file=counted.file,
                )
        return ""

    def _doubt_that_it_is_best(self, counted: Attempt) -> Wording:
        """Return the doubt about the first candidate that might earn more. None beats full marks.

        A candidate that is not the latest attempt is passed over if its file has a `problem`, or
        if the server has given it a verdict. The server tells a student at once what cannot be
        graded, and the student tries again. But a disputed attempt is never passed over: it may
        be right, and then the student has nothing to fix.
        """
        if self.earned(counted) == MAX_SCORE:
            return ""

        last = latest(self.attempts, self._zone)
        candidates = self._candidates_for_best(self.attempts)
        to_check = []
        for attempt in candidates:
            has_server_verdict = attempt.is_from_server and attempt.files_hash in self.summaries
            if attempt is last or not (attempt.problem or has_server_verdict):
                to_check.append(attempt)
        to_check += filter(self._is_disputed, candidates)

        for attempt in to_check:
            doubt = self._doubt_about(attempt)
            if doubt:
                return doubt
        return ""

    def _is_disputed(self, attempt: Attempt) -> bool:
        """Say whether two runs of a test disagree about this attempt."""
        summary = self.summaries.get(attempt.files_hash)
        return bool(summary and summary.evidence)

    def doubt(self, counted: Attempt) -> Wording:
        """Return why the score of the attempt that counts cannot be given, or ""."""
        return self._doubt_about(counted) or self._doubt_from_other_attempts(counted)

    def last_disputed(self) -> Attempt | None:
        """Return the latest attempt on which a test's two runs disagree."""
        return next(filter(self._is_disputed, reversed(self.attempts)), None)

    # What an override was made on

    def counted_up_to(self, last_number: int) -> Attempt | None:
        """Return the attempt that counted when the store's last attempt had this number."""
        return self.attempt_that_counts([one for one in self.attempts if one.number <= last_number])

    def is_same_work(self, before: Attempt, now: Attempt) -> bool:
        """Say whether two attempts differ at most in comment lines and blank lines.

        They are not the same work if they have other problems, or are known to have other scores
        or other answers to a level's questions.
        """
        if before.migrated and before.problem and now.problem:
            return True  # The first release kept nothing of a file that it could not read.
        if not before.resembles(now) or before.problem != now.problem:
            return False
        if not self._are_graded(before, now):
            return True
        has_same_score = self._raw_score(before) == self._raw_score(now)
        return has_same_score and self._has_same_writing(before, now)


def not_graded_yet() -> Phrase:
    """Return the doubt about an attempt that needs a result and has none."""
    return phrase("it has not been graded yet")
