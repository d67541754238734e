"""The rules for one student's grade on each level, and for their total.

A level is graded, or not handed in (which scores 0), or unsettled. An unsettled level has no
score, but a reason that the teacher must look into. The grader never guesses a score.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from grader.gradebook.adjustments import Adjustment
from grader.gradebook.attempt_policy import (
    Lateness,
    first_later_non_code_file,
    latest,
    least_lateness,
    possibly_later,
)
from grader.gradebook.people import Person
from grader.gradebook.records import Attempt, Policy, Submitter, Summary
from grader.gradebook.ungraded_messages import file_not_graded
from grader.grading.result import MAX_SCORE, round_score
from grader.i18n import Phrase, Wording, joined, phrase


@dataclass(slots=True)
class LevelGrade:
    """One student's grade on one level. Call `settle` after changing what it is based on.

    A "doubt" is a reason why a score cannot be worked out. An attempt is "disputed" if two runs
    of one of its tests disagree.
    """

    policy: Policy
    # The attempts are in the store's order.
    attempts: list[Attempt] = field(default_factory=list)
    # The summaries of their results, by the hash of the files.
    summaries: dict[str, Summary] = field(default_factory=dict)
    adjustments: list[Adjustment] = field(default_factory=list)
    # Whether the teacher has adjusted this level or the student's total.
    is_adjusted: bool = False
    extension: datetime | None = None
    # Why having no attempt may not mean that nothing was handed in.
    absence_doubt: Wording = ""
    # The message that an adjustment may mean this student or another. While there is one, the
    # level and the total have no score, even if another adjustment sets one.
    ambiguous_adjustment: Wording = ""

    # `settle` works out these three: the attempt that counts, its lateness, and any doubt.
    attempt: Attempt | None = None
    lateness: Lateness = Lateness()
    doubt: Wording = ""
    # The lateness of server attempts, by their number, because there may be hundreds.
    _lateness_cache: dict[int, Lateness] = field(default_factory=dict)

    # Which attempt counts

    def settle(self) -> None:
        """Work out which attempt counts, how late it is, and whether its score is in doubt."""
        attempt = self._attempt_that_counts(self.attempts)
        self.attempt = attempt
        if attempt is None:
            self.doubt = self.absence_doubt
            return
        self.lateness = self.lateness_of(attempt)
        self.doubt = self._doubt_about(attempt) or self._doubt_from_other_attempts(attempt)

    def _attempt_that_counts(self, attempts: Sequence[Attempt]) -> Attempt | None:
        """Return the candidate for best that earns most, or else the latest attempt.

        The latest attempt wins a tie. Any other tie goes to the later candidate.
        """
        last = latest(attempts)
        candidates = reversed(self._candidates_for_best(attempts))
        graded = [attempt for attempt in candidates if self.earned(attempt) is not None]
        if not graded:
            return last
        return max(graded, key=lambda attempt: (self.earned(attempt), attempt is last))

    def _candidates_for_best(self, attempts: Sequence[Attempt]) -> list[Attempt]:
        """Return the attempts of which the best counts. Return none if the latest counts.

        If the teacher chose neither, the latest counts for a student with no server attempts.
        Otherwise the candidates are the latest downloaded attempt and every server attempt.
        """
        if self.policy.keep == "best":
            return list(attempts)
        if self.policy.keep == "latest":
            return []

        from_server = [attempt for attempt in attempts if attempt.is_from_server]
        if not from_server:
            return []
        last_downloaded = latest([attempt for attempt in attempts if not attempt.is_from_server])
        if last_downloaded is None:
            return from_server
        return [last_downloaded, *from_server]

    @property
    def keeps_best(self) -> bool:
        """Whether the best attempt counts, rather than the latest."""
        return self.policy.keep == "best" or bool(self._candidates_for_best(self.attempts))

    # Which attempts need a result

    def attempts_to_grade(self) -> list[Attempt]:
        """Return the attempts that need a result: those that may count, and their other versions.

        An attempt that has a `problem` is left out, because it cannot be graded.
        """
        last = latest(self.attempts)
        if last is None:
            return []
        may_count = self._candidates_for_best(self.attempts)
        if not may_count:
            may_count = [last, *possibly_later(last, self.attempts)]
        gradable = [attempt for attempt in may_count if not attempt.problem]
        return gradable + self.other_versions(gradable)

    def other_versions(self, attempts: Sequence[Attempt]) -> list[Attempt]:
        """Return the attempts that have the normalized hash of one of these, but other files.

        Their scores decide whether a time or an adjustment carries over, so they need a result
        only where there is a deadline or an adjustment.
        """
        if not self.is_adjusted and not any(map(self._can_be_late, attempts)):
            return []
        normalized_hashes = {attempt.normalized_hash for attempt in attempts}
        files_hashes = {attempt.code for attempt in attempts}
        return [
            other
            for other in self.attempts
            if not other.problem
            and other.normalized_hash in normalized_hashes
            and other.code not in files_hashes
        ]

    # What one attempt earns

    def earned(self, attempt: Attempt) -> float | None:
        """Return an attempt's score after its late penalty, or None if that is in doubt."""
        if self._doubt_about(attempt):
            return None
        penalty = self.lateness_of(attempt).penalty
        return round_score(self._raw_score(attempt) * (1 - penalty / 100))

    def _raw_score(self, attempt: Attempt) -> float:
        """Return a graded attempt's score, before any penalty or adjustment."""
        return self.summaries[attempt.code].score

    def _are_graded(self, first: Attempt, second: Attempt) -> bool:
        return first.code in self.summaries and second.code in self.summaries

    def _can_be_late(self, attempt: Attempt) -> bool:
        return bool(self.policy.due or self.extension or attempt.late)

    def lateness_of(self, attempt: Attempt) -> Lateness:
        """Return how late an attempt is. If the same work was sent twice, the first time counts.

        The lateness is in doubt while it depends on a version that has not been graded yet.
        """
        if not self._can_be_late(attempt):
            return Lateness()
        if attempt.number in self._lateness_cache:
            return self._lateness_cache[attempt.number]

        copies, possible_copies = self._copies_of(attempt)
        lateness = least_lateness(copies, self.policy, self.extension)
        if possible_copies:
            best_case = least_lateness(copies + possible_copies, self.policy, self.extension)
            if best_case != lateness:
                return lateness._replace(doubt=_not_graded_yet())

        summary = self.summaries.get(attempt.code)
        if attempt.is_from_server and summary and not summary.problem:
            self._lateness_cache[attempt.number] = lateness
        return lateness

    def _copies_of(self, attempt: Attempt) -> tuple[list[Attempt], list[Attempt]]:
        """Return the attempts whose time this one may take, and those that need grading to tell.

        An attempt with the same files is a copy, and so is the attempt itself. One that differs
        only in comment lines and blank lines is a copy if it scores at least as much, because
        code can read its own comments.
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
            elif self._raw_score(attempt) <= self._raw_score(other):
                copies.append(other)
        return copies, possible_copies

    # Doubts

    def _doubt_about(self, attempt: Attempt) -> Wording:
        """Return why it is unknown what this attempt earns, or "" if it is known."""
        if attempt.problem:
            return file_not_graded(attempt.file, attempt.problem)
        summary = self.summaries.get(attempt.code)
        if summary is None:
            return _not_graded_yet()
        if summary.problem:
            return summary.problem
        if not summary.score:
            return ""  # No penalty can change a score of 0.
        return self.lateness_of(attempt).doubt

    def _doubt_from_other_attempts(self, counted: Attempt) -> Wording:
        """Return why another attempt might count instead and earn something else, or "".

        A later file that is not code may hold a better answer, unless this one has full marks.
        """
        non_code_file = first_later_non_code_file(counted, self.attempts)
        if non_code_file and self._raw_score(counted) < MAX_SCORE:
            return self._doubt_about(non_code_file)
        if self.keeps_best:
            return self._doubt_that_it_is_best(counted)
        return self._doubt_that_it_is_latest(counted)

    def _doubt_that_it_is_latest(self, counted: Attempt) -> Wording:
        """Return a doubt if an attempt that may be later earns something else."""
        for other in possibly_later(counted, self.attempts):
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

        last = latest(self.attempts)
        candidates = self._candidates_for_best(self.attempts)
        to_check = []
        for attempt in candidates:
            has_server_verdict = attempt.is_from_server and attempt.code in self.summaries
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
        summary = self.summaries.get(attempt.code)
        return bool(summary and summary.evidence)

    @property
    def disputed_attempt(self) -> Attempt | None:
        """The latest attempt on which a test's two runs disagree, while there is no score."""
        if not self.reason:
            return None
        for attempt in reversed(self.attempts):
            if self._is_disputed(attempt):
                return attempt
        return None

    # Adjustments

    def changed_since(self, adjustment: Adjustment) -> bool:
        """Say whether other work counts, or may count, than when the adjustment was made.

        An attempt that differs only in comment lines and blank lines is the same work, unless it
        has another problem or is known to have another score.
        """
        seen = [attempt for attempt in self.attempts if attempt.number <= adjustment.anchor]
        if self._has_new_disputed_attempt(seen):
            return True

        before = self._attempt_that_counts(seen)
        now = self.attempt
        if now is None or now is before:
            return False
        if before is None:
            return True
        if before.migrated and before.problem and now.problem:
            return False  # The first release kept nothing of a file that it could not read.
        if not before.resembles(now) or before.problem != now.problem:
            return True
        return self._are_graded(before, now) and self._raw_score(before) != self._raw_score(now)

    def _has_new_disputed_attempt(self, seen: list[Attempt]) -> bool:
        """Say whether a candidate for best is disputed, and is like no disputed attempt `seen`.

        This matters only while the grade is in doubt.
        """
        if not self.doubt:
            return False
        seen_disputed = [attempt for attempt in seen if self._is_disputed(attempt)]
        for attempt in self._candidates_for_best(self.attempts):
            if self._is_disputed(attempt) and not any(map(attempt.resembles, seen_disputed)):
                return True
        return False

    # The outcome

    @property
    def summary(self) -> Summary | None:
        """The summary of the attempt that counts, if that attempt has a result."""
        if self.attempt is None:
            return None
        summary = self.summaries.get(self.attempt.code)
        if summary is None or summary.problem:
            return None
        return summary

    @property
    def computed(self) -> float | None:
        """The score before penalties and adjustments. With no result, it is None if in doubt."""
        if self.summary:
            return self.summary.score
        if self.doubt:
            return None
        return 0

    @property
    def reason(self) -> Wording:
        """Why there is no score, or "" if there is one.

        An adjustment that was made on other work comes first, then one that may mean another
        student, and then any doubt. An adjustment that sets the score overrides only the doubt.
        """
        for adjustment in self.adjustments:
            if adjustment.changes_the_score and self.changed_since(adjustment):
                return _made_on_earlier_attempt(adjustment)
        if self.ambiguous_adjustment:
            return self.ambiguous_adjustment
        if any(adjustment.score is not None for adjustment in self.adjustments):
            return ""
        return self.doubt

    @property
    def score(self) -> float | None:
        """The final score, or None if there is a `reason`.

        It is what the attempt earns after its penalty, or 0 with no attempt, and then adjusted.
        """
        if self.reason:
            return None
        if self.attempt is None or self.doubt:
            # With a doubt but no `reason`, an adjustment sets the score and replaces this 0.
            return _apply_adjustments(0, self.adjustments)
        return _apply_adjustments(self.earned(self.attempt), self.adjustments)


@dataclass(slots=True)
class StudentGrades:
    """One student in the gradebook, with their grade on each level."""

    person: Person
    # The grades, by level.
    marks: dict[str, LevelGrade]
    # The same student, or their group, as each download names them.
    submitters: list[Submitter] = field(default_factory=list)
    # The adjustments to the total.
    adjustments: list[Adjustment] = field(default_factory=list)
    warnings: list[Wording] = field(default_factory=list)
    # The path of the student's report, within the results folder.
    page: str = ""

    def settle(self) -> None:
        """Work out the grade on every level."""
        for grade in self.marks.values():
            grade.settle()

    def has_submitter(self, submitter_key: str) -> bool:
        """Say whether the submitter with this key is the student or their group."""
        return any(submitter.key == submitter_key for submitter in self.submitters)

    def weight(self, level: str) -> float:
        """Return how many times a level counts in the total."""
        return self.marks[level].policy.weight(level)

    @property
    def out_of(self) -> float:
        """The total that full marks on every level give."""
        return round_score(MAX_SCORE * sum(map(self.weight, self.marks)))

    @property
    def total(self) -> float | None:
        """The weighted sum of the levels' scores, after the adjustments to the total.

        If a level has no score, the total is None unless an adjustment sets it. It is always None
        while an adjustment to it is outdated, or any adjustment may mean another student.
        """
        weighted_scores = []
        for level, grade in self.marks.items():
            score = grade.score
            if score is not None:
                weighted_scores.append(self.weight(level) * score)

        if self._outdated_adjustment():
            return None
        if any(grade.ambiguous_adjustment for grade in self.marks.values()):
            return None
        if len(weighted_scores) < len(self.marks):
            return _apply_adjustments(None, self.adjustments)
        return _apply_adjustments(sum(weighted_scores), self.adjustments)

    def _outdated_adjustment(self) -> Adjustment | None:
        """Return the first adjustment to the total that was made on other work, if any.

        One that sets the total is outdated by a change on any level. One that only adds to the
        total stays valid when a level that had no attempt gets one.
        """
        for adjustment in self.adjustments:
            if not adjustment.changes_the_score:
                continue
            for grade in self.marks.values():
                if not grade.changed_since(adjustment):
                    continue
                had_an_attempt = grade.attempts[0].number <= adjustment.anchor
                if adjustment.score is not None or had_an_attempt:
                    return adjustment
        return None

    @property
    def notes(self) -> list[str]:
        """All that the teacher should know about this student. Missing scores come first."""
        other_notes = list(self.warnings)
        outdated = self._outdated_adjustment()
        if outdated:
            other_notes.append(_made_on_earlier_attempt(outdated))

        levels_by_reason: dict[str, list[str]] = {}
        for level, grade in self.marks.items():
            reason = grade.reason
            if reason:
                levels_by_reason.setdefault(str(reason), []).append(level)
            other_notes += _notes_on_level(level, grade)

        notes = [f"{', '.join(levels)}: {why}" for why, levels in levels_by_reason.items()]
        notes += [note for note in map(str, other_notes) if note not in levels_by_reason]
        return notes

    @property
    def counted_attempts(self) -> dict[str, Attempt]:
        """The attempt that counts on each level that has one."""
        return {level: grade.attempt for level, grade in self.marks.items() if grade.attempt}

    @property
    def disputed_attempts(self) -> list[Attempt]:
        """The `disputed_attempt` of each level that has one."""
        attempts = [grade.disputed_attempt for grade in self.marks.values()]
        return [attempt for attempt in attempts if attempt]

    def summary_of(self, attempt: Attempt) -> Summary:
        """Return the summary of one of the student's graded attempts."""
        return self.marks[attempt.level].summaries[attempt.code]

    @property
    def has_server_attempts(self) -> bool:
        """Whether the student made any attempt on the server."""
        for grade in self.marks.values():
            if any(attempt.is_from_server for attempt in grade.attempts):
                return True
        return False

    @property
    def late(self) -> bool:
        """Whether any attempt that counts is late."""
        return any(grade.lateness.late for grade in self.marks.values())

    @property
    def left_out(self) -> dict[str, Wording]:
        """The student's files that answer no level, each with the reason."""
        reason_by_file: dict[str, Wording] = {}
        for submitter in self.submitters:
            reason_by_file.update(submitter.left_out)
        return reason_by_file

    @property
    def comments(self) -> list[str]:
        """The teacher's comments: first those on the levels, and then those on the total."""
        adjustments: list[Adjustment] = []
        for grade in self.marks.values():
            adjustments += grade.adjustments
        adjustments += self.adjustments
        return [adjustment.comment for adjustment in adjustments if adjustment.comment]


def _apply_adjustments(score: float | None, adjustments: list[Adjustment]) -> float | None:
    """Return the score after the adjustments, which are applied in the order of their lines."""
    for adjustment in adjustments:
        score = adjustment.applied_to(score)
    if score is None:
        return None
    return round_score(score)


def _notes_on_level(level: str, grade: LevelGrade) -> list[Wording]:
    """Return what the teacher should know about a grade, apart from why it has no score."""
    notes: list[Wording] = []
    if grade.summary and "wrong-level" in grade.summary.faults:
        notes.append(joined([f"{level}:", grade.summary.faults["wrong-level"]]))
    if grade.adjustments and (grade.score or 0) > MAX_SCORE:
        notes.append(phrase("{level} is adjusted to more than full marks", level=level))
    if grade.extension and grade.attempt and grade.attempt.late and not grade.attempt.time:
        notes.append(
            phrase(
                "{level} is marked late with no time, and is taken to be within the extension",
                level=level,
            )
        )
    return notes


def _not_graded_yet() -> Phrase:
    return phrase("it has not been graded yet")


def _made_on_earlier_attempt(adjustment: Adjustment) -> Phrase:
    return phrase(
        "line {line} of adjustments.csv was made on an earlier attempt. "
        "Delete it, or edit its comment to confirm it",
        line=adjustment.line,
    )
