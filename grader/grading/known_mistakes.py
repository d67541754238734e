"""Recognise a level's known mistakes by their outputs."""

import numpy as np
from numpy.typing import NDArray

from grader.course.prepared_level import PreparedLevel
from grader.course.solutions import Solution
from grader.errors import GraderError
from grader.grading.compare import difference
from grader.grading.outcomes import Outcome
from grader.values import Floats, Value


def alike(actual: Floats, expected: Floats) -> NDArray[np.bool_]:
    """Looser than the grading rule, since a mistake may diverge and magnify its rounding."""
    with np.errstate(all="ignore"):
        near = np.abs(actual - expected) <= 1e-9 * np.maximum(1, np.abs(expected))
        overflowed = ~(np.abs(actual) < 1e150) & ~(np.abs(expected) < 1e150)
        return np.asarray((near & np.isfinite(expected)) | overflowed)


def recognise(exam: PreparedLevel, outcomes: list[Outcome]) -> list[Solution]:
    """The wrong solutions that account for one subject's outcomes. None rather than a guess."""
    tracks: dict[str, list[Outcome]] = {}
    for outcome in (outcome for outcome in outcomes if outcome.has_value):
        tracks.setdefault(outcome.output, []).append(outcome)
    wrong = [track for track in tracks.values() if not all(outcome.right for outcome in track)]
    candidates = _candidates(exam, outcomes[0]) if wrong else []
    explaining = [[s for s in candidates if _explains(exam, s, track)] for track in wrong]
    whole = [s for s in candidates if all(s in solutions for solutions in explaining)]
    exact = [
        s for s in whole if all(_agrees(exam, s, outcome) for outcome in outcomes if outcome.right)
    ]
    found = []
    for solutions in [exact or whole] if whole else explaining:
        if len({solution.mistake for solution in solutions}) == 1:
            found.append(solutions[0])
    return found


def resembles_a_mistake(exam: PreparedLevel, outcomes: list[Outcome]) -> bool:
    wrong = [outcome for outcome in outcomes if not outcome.right and outcome.has_value]
    try:
        return any(_explains(exam, s, [o]) for o in wrong for s in _candidates(exam, o))
    except GraderError:  # `grader check` reports a broken mistake. It costs no grade.
        return False


def _candidates(exam: PreparedLevel, outcome: Outcome) -> list[Solution]:
    """Where functions have cases of their own, their mistakes are looked for there, and only."""
    solutions = exam.expected.wrong_solutions
    if outcome.case.function:
        return [solution for solution in solutions if solution.function]
    if any(case.function for case in exam.cases):
        return [solution for solution in solutions if not solution.function]
    return solutions


def _explains(exam: PreparedLevel, solution: Solution, track: list[Outcome]) -> bool:
    # A wrong outcome first: most candidates then cost one small case and no more.
    ordered = sorted(track, key=lambda outcome: outcome.right)
    if not all(_agrees(exam, solution, outcome) for outcome in ordered):
        return False
    return any(difference(_output(exam, solution, o), o.expected, alike) for o in ordered)


def _agrees(exam: PreparedLevel, solution: Solution, outcome: Outcome) -> bool:
    return not difference(outcome.actual, _output(exam, solution, outcome), alike)


def _output(exam: PreparedLevel, solution: Solution, outcome: Outcome) -> Value:
    return exam.expected.outputs(solution, outcome.case)[
        list(outcome.case.outputs).index(outcome.output)
    ]
