"""Recognise a level's known mistakes by their outputs."""

import numpy as np
from numpy.typing import NDArray

from grader.checks import Check
from grader.compare import matches
from grader.exam import Exam, Solution
from grader.values import Failure, Floats, Value


def alike(actual: Floats, expected: Floats) -> NDArray[np.bool_]:
    """Looser than the grading rule, since a mistake may diverge and magnify its rounding."""
    with np.errstate(all="ignore"):
        near = np.abs(actual - expected) <= 1e-9 * np.maximum(1, np.abs(expected))
        overflowed = ~(np.abs(actual) < 1e150) & ~(np.abs(expected) < 1e150)
        return np.asarray((near & np.isfinite(expected)) | overflowed)


def recognise(exam: Exam, checks: list[Check]) -> list[Solution]:
    """The wrong solutions that account for one subject's checks. None rather than a guess."""
    tracks: dict[str, list[Check]] = {}
    for check in filter(_has_value, checks):
        tracks.setdefault(check.output, []).append(check)
    wrong = [track for track in tracks.values() if not all(check.right for check in track)]
    candidates = _candidates(exam, checks[0]) if wrong else []
    explaining = [[s for s in candidates if _explains(exam, s, track)] for track in wrong]
    whole = [s for s in candidates if all(s in solutions for solutions in explaining)]
    exact = [s for s in whole if all(_agrees(exam, s, check) for check in checks if check.right)]
    found = []
    for solutions in [exact or whole] if whole else explaining:
        if len({solution.mistake for solution in solutions}) == 1:
            found.append(solutions[0])
    return found


def resembles_a_mistake(exam: Exam, checks: list[Check]) -> bool:
    wrong = [check for check in checks if not check.right and _has_value(check)]
    return any(_explains(exam, s, [check]) for check in wrong for s in _candidates(exam, check))


def _has_value(check: Check) -> bool:
    return not isinstance(check.actual, Failure) or check.actual.cause == "count"


def _candidates(exam: Exam, check: Check) -> list[Solution]:
    """Where functions have cases of their own, their mistakes are looked for there, and only."""
    solutions = exam.wrong_solutions
    if check.case.function:
        return [solution for solution in solutions if solution.function]
    if any(case.function for case in exam.cases):
        return [solution for solution in solutions if not solution.function]
    return solutions


def _explains(exam: Exam, solution: Solution, track: list[Check]) -> bool:
    # A wrong check first: most candidates then cost one small case and no more.
    ordered = sorted(track, key=lambda check: check.right)
    if not all(_agrees(exam, solution, check) for check in ordered):
        return False
    return not all(matches(_output(exam, solution, c), c.expected, alike) for c in ordered)


def _agrees(exam: Exam, solution: Solution, check: Check) -> bool:
    return matches(check.actual, _output(exam, solution, check), alike)


def _output(exam: Exam, solution: Solution, check: Check) -> Value:
    return exam.outputs(solution, check.case)[list(check.case.outputs).index(check.output)]
