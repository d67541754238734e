"""Recognise a level's known mistakes by their outputs."""

import numpy as np
from numpy.typing import NDArray

from grader.compare import find_difference
from grader.course.prepared_level import PreparedLevel
from grader.course.solution_variants import Solution
from grader.errors import GraderError
from grader.grading.outcomes import Outcome, all_right
from grader.logs import get_logger
from grader.values import Floats, Value

logger = get_logger(__name__)

_LOOSE_TOLERANCE = 1e-9
# A number of this size or more counts as having overflowed.
_OVERFLOW = 1e150


def recognise_mistakes(prepared: PreparedLevel, outcomes: list[Outcome]) -> list[Solution]:
    """Return the wrong solutions that explain one subject's outcomes.

    Where different mistakes explain them equally well, none of those is returned.
    """
    wrong_outputs = _wrong_outputs(outcomes)
    if not wrong_outputs:
        return []

    candidates = _candidates(prepared, outcomes[0])
    explanations = []
    for output_outcomes in wrong_outputs:
        explanations.append(
            [solution for solution in candidates if _explains(prepared, solution, output_outcomes)]
        )

    # One mistake that explains every wrong output is better than a mistake for each. It is better
    # still if it also agrees on the outputs that are right.
    complete = candidates
    for solutions in explanations:
        complete = [solution for solution in complete if solution in solutions]
    if complete:
        right = [outcome for outcome in outcomes if outcome.right]
        exact = [solution for solution in complete if _agrees(prepared, solution, right)]
        explanations = [exact or complete]

    recognised = []
    for solutions in explanations:
        mistakes = {solution.mistake for solution in solutions}
        if len(mistakes) == 1:
            recognised.append(solutions[0])
    return recognised


def resembles_a_mistake(prepared: PreparedLevel, outcomes: list[Outcome]) -> bool:
    """Return whether a known mistake explains any one of the wrong values."""
    wrong = [outcome for outcome in outcomes if not outcome.right and outcome.has_value]
    try:
        for outcome in wrong:
            for solution in _candidates(prepared, outcome):
                if _explains(prepared, solution, [outcome]):
                    return True
    except GraderError:  # `grader check` reports a broken mistake. It must cost no grade.
        logger.warning("A known mistake of level %s is broken", prepared.level.name, exc_info=True)
    return False


def _wrong_outputs(outcomes: list[Outcome]) -> list[list[Outcome]]:
    """Group the outcomes that have a value by output, and return the groups with a wrong one."""
    by_output: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        if outcome.has_value:
            by_output.setdefault(outcome.output, []).append(outcome)
    return [group for group in by_output.values() if not all_right(group)]


def _candidates(prepared: PreparedLevel, outcome: Outcome) -> list[Solution]:
    """Return the wrong solutions to compare an outcome with.

    Where functions have cases of their own, a mistake in a function is looked for only in those.
    """
    solutions = prepared.expected.wrong_solutions
    if outcome.case.function:
        return [solution for solution in solutions if solution.function]
    if any(case.function for case in prepared.cases):
        return [solution for solution in solutions if not solution.function]
    return solutions


def _explains(prepared: PreparedLevel, solution: Solution, outcomes: list[Outcome]) -> bool:
    """Return whether a wrong solution gives the student's values, and is wrong on one of them."""
    # With a wrong outcome first, most candidates are ruled out by running one small case.
    wrong_first = sorted(outcomes, key=lambda outcome: outcome.right)
    if not _agrees(prepared, solution, wrong_first):
        return False
    for outcome in wrong_first:
        value = _value_of(prepared, solution, outcome)
        if find_difference(value, outcome.expected, _is_roughly_close):
            return True
    return False


def _agrees(prepared: PreparedLevel, solution: Solution, outcomes: list[Outcome]) -> bool:
    """Return whether a solution gives the student's value in each of the outcomes."""
    for outcome in outcomes:
        value = _value_of(prepared, solution, outcome)
        if find_difference(outcome.actual, value, _is_roughly_close):
            return False
    return True


def _value_of(prepared: PreparedLevel, solution: Solution, outcome: Outcome) -> Value:
    """Return a solution's value for the case and the output of this outcome."""
    values = prepared.expected.outputs(solution, outcome.case)
    return values[list(outcome.case.outputs).index(outcome.output)]


def _is_roughly_close(actual: Floats, expected: Floats) -> NDArray[np.bool_]:
    """Compare more loosely than grading does: a mistake may diverge and magnify its rounding."""
    with np.errstate(all="ignore"):
        near = np.abs(actual - expected) <= _LOOSE_TOLERANCE * np.maximum(1, np.abs(expected))
        # This is written with `~` so that NaN counts as an overflow too.
        both_overflowed = ~(np.abs(actual) < _OVERFLOW) & ~(np.abs(expected) < _OVERFLOW)
        return np.asarray((near & np.isfinite(expected)) | both_overflowed)
