"""What each outcome is worth, and whether it is earned."""

from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from grader.grading.outcomes import AnyOutcome, Outcome
from grader.grading.result import MAX_SCORE, Status, tidy_score

Miss = Literal["failed", "error", "timeout", "skipped"]


class Credit(NamedTuple):
    outcome: AnyOutcome
    earned: bool
    worth: float


def credit(outcomes: list[AnyOutcome]) -> tuple[list[Credit], float]:
    """Each outcome's credit, and the score, which is worked out before anything is rounded."""
    of_cases = [outcome for outcome in outcomes if isinstance(outcome, Outcome)]
    right = {(outcome.case, outcome.output) for outcome in of_cases if outcome.right}
    hidden = list(dict.fromkeys(outcome.case for outcome in of_cases if outcome.hidden))

    def is_earned(outcome: AnyOutcome) -> bool:
        if outcome.hidden or not isinstance(outcome, Outcome):
            return outcome.right
        # Copied numbers earn nothing: an output right in no hidden case loses its public credit.
        backers = outcome.case.backers(outcome.output, hidden)
        confirmed = not backers or any((case, outcome.output) in right for case in backers)
        return outcome.right and confirmed

    weights = [outcome.points for outcome in outcomes]
    earned, unit = list(map(is_earned, outcomes)), MAX_SCORE / sum(weights)
    # Rounded as running totals, so that the parts add up to full marks.
    edges = pairwise(round(unit * total, 2) for total in (0, *accumulate(weights)))
    worths = [tidy_score(after - before) for before, after in edges]
    score = unit * sum(weight for weight, won in zip(weights, earned, strict=True) if won)
    return list(map(Credit, outcomes, earned, worths)), tidy_score(score)


def miss(outcome: AnyOutcome, every: list[AnyOutcome]) -> Miss:
    """How an outcome fell short. A hidden one's code could choose that, to tell of its input.

    So a hidden one has simply failed, unless all the public ones fell short in one other way.
    """
    if not outcome.hidden:
        return _own_miss(outcome)
    public = {_own_miss(other) for other in every if not other.hidden}
    return public.pop() if len(public) == 1 else "failed"


def _own_miss(outcome: AnyOutcome) -> Miss:
    if outcome.has_value:
        return "failed"
    if outcome.cause == "skipped":
        return "skipped"
    return "timeout" if outcome.timed_out else "error"


def status(outcomes: list[AnyOutcome]) -> Status:
    if all(outcome.right for outcome in outcomes):
        return "passed"
    if any(outcome.timed_out for outcome in outcomes):
        return "timeout"
    public = [outcome for outcome in outcomes if not outcome.hidden]
    has_run = any(outcome.has_value for outcome in public) or any(o.right for o in outcomes)
    return "failed" if has_run or not public else "error"
