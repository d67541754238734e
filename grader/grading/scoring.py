"""Work out what each outcome is worth, whether it is earned, and the status to show."""

from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from grader.author import Case
from grader.grading.outcomes import AnyOutcome, Outcome, TestOutcome
from grader.grading.result import MAX_SCORE, Status, round_score

FailureStatus = Literal["failed", "error", "timeout", "skipped"]


class Credit(NamedTuple):
    """An outcome, whether it earns its points, and its share of the maximum score."""

    outcome: AnyOutcome
    earned: bool
    worth: float

    @property
    def share(self) -> float:
        """The part of its points that the outcome earns, from 0 to 1."""
        if self.earned:
            return 1
        return self.outcome.share if isinstance(self.outcome, TestOutcome) else 0


class Scores(NamedTuple):
    """Each outcome's credit, each question's share of the maximum score, and the score."""

    credits: list[Credit]
    question_worths: list[float]
    score: float


def score_outcomes(outcomes: list[AnyOutcome], question_weights: list[float]) -> Scores:
    """Score the outcomes. The score is summed before it is rounded."""
    case_outcomes = [outcome for outcome in outcomes if isinstance(outcome, Outcome)]
    right_outputs = {(outcome.case, outcome.output) for outcome in case_outcomes if outcome.right}
    hidden_cases = list(dict.fromkeys(outcome.case for outcome in case_outcomes if outcome.hidden))

    points = [outcome.points for outcome in outcomes] + question_weights
    score_per_point = MAX_SCORE / sum(points)
    # The running totals are rounded, and not the parts, so that the parts add up to the maximum.
    running_totals = [round(score_per_point * total, 2) for total in (0, *accumulate(points))]
    worths = [round_score(after - before) for before, after in pairwise(running_totals)]

    credits = []
    for outcome, worth in zip(outcomes, worths, strict=False):
        earned = _is_earned(outcome, hidden_cases, right_outputs)
        credits.append(Credit(outcome=outcome, earned=earned, worth=worth))

    points_earned = sum(one.outcome.points * one.share for one in credits)
    return Scores(credits, worths[len(outcomes) :], round_score(score_per_point * points_earned))


def _is_earned(
    outcome: AnyOutcome, hidden_cases: list[Case], right_outputs: set[tuple[Case, str]]
) -> bool:
    if not outcome.right:
        return False
    if outcome.hidden or not isinstance(outcome, Outcome):
        return True
    # A public output counts only if a similar hidden one is right, so copied numbers earn nothing.
    similar_cases = outcome.case.backing_cases(outcome.output, hidden_cases)
    if not similar_cases:
        return True
    return any((case, outcome.output) in right_outputs for case in similar_cases)


def failure_status(outcome: AnyOutcome, all_outcomes: list[AnyOutcome]) -> FailureStatus:
    """Return the status to show for an outcome that earns nothing.

    Code could choose how it fails a hidden case, to reveal the input. So a hidden outcome has
    simply "failed", unless all the public ones have one other status.
    """
    if not outcome.hidden:
        return _true_failure_status(outcome)
    public_statuses = {_true_failure_status(other) for other in all_outcomes if not other.hidden}
    if len(public_statuses) == 1:
        return public_statuses.pop()
    return "failed"


def _true_failure_status(outcome: AnyOutcome) -> FailureStatus:
    if outcome.has_value:
        return "failed"
    if outcome.cause == "skipped":
        return "skipped"
    if outcome.timed_out:
        return "timeout"
    return "error"


def overall_status(outcomes: list[AnyOutcome]) -> Status:
    """Return the status of a whole submission. A test with no points cannot fail it."""
    if all(outcome.right for outcome in outcomes if outcome.points):
        return "passed"
    if any(outcome.timed_out for outcome in outcomes):
        return "timeout"

    public = [outcome for outcome in outcomes if not outcome.hidden]
    has_public_value = any(outcome.has_value for outcome in public)
    has_right_outcome = any(outcome.right for outcome in outcomes)
    if public and not has_public_value and not has_right_outcome:
        return "error"
    return "failed"
