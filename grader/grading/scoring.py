"""What each outcome is worth, and whether it is earned."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Literal

from grader.grading.outcomes import Outcome
from grader.grading.result import MAX_SCORE, Status, tidy_score


def credit(outcomes: list[Outcome]) -> Iterator[tuple[Outcome, bool, float]]:
    hidden = [outcome for outcome in outcomes if outcome.case.hidden]
    # Copied numbers earn nothing: an output right in no hidden case loses its public credit.
    unproven = {o.track for o in hidden} - {o.track for o in hidden if o.right}
    totals = [0, *accumulate(o.case.points / len(o.case.outputs) for o in outcomes)]
    # Whole marks where that leaves none worthless; rounded as running totals, to add up exactly.
    digits = 0 if min(b - a for a, b in pairwise(totals)) >= totals[-1] / 25 else 2
    marks = pairwise(round(MAX_SCORE * total / totals[-1], digits) for total in totals)
    for outcome, (before, after) in zip(outcomes, marks, strict=True):
        yield outcome, outcome.right and outcome.track not in unproven, tidy_score(after - before)


def miss(outcome: Outcome) -> Literal["failed", "error", "timeout", "skipped"]:
    if outcome.cause in (None, "count"):
        return "failed"
    if outcome.cause == "skipped":
        return "skipped"
    return "timeout" if outcome.timed_out else "error"


def status(outcomes: list[Outcome]) -> Status:
    if all(outcome.right for outcome in outcomes):
        return "passed"
    if any(outcome.timed_out for outcome in outcomes):
        return "timeout"
    return "failed" if any(miss(outcome) == "failed" for outcome in outcomes) else "error"
