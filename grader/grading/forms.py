"""Which array convention to report on, when a function is right in none of them."""

from collections.abc import Callable
from typing import NamedTuple

from grader.course.exam import Exam
from grader.grading.diagnosis.mistakes import resembles_a_mistake
from grader.grading.outcomes import Outcome
from grader.values import Failure

_SHAPE_ERRORS = ("ValueError", "IndexError", "LinAlgError", "AxisError")


class Trial(NamedTuple):
    """One form, tried until it missed: `passed` cases, and then one with these `outcomes`."""

    exam: Exam
    form: int
    from_stub: bool
    passed: int
    outcomes: list[Outcome]

    @property
    def failures(self) -> list[Failure]:
        return [o.actual for o in self.outcomes if isinstance(o.actual, Failure)]


# The weightiest first: each only breaks the ties that those above it leave.
RULES: dict[str, Callable[[Trial], int]] = {
    "passes more cases": lambda trial: trial.passed,
    "runs until it is stopped": lambda trial: any(o.timed_out for o in trial.outcomes),
    "gets more outputs right": lambda trial: sum(o.right for o in trial.outcomes),
    "shows a known mistake": lambda trial: resembles_a_mistake(trial.exam, trial.outcomes),
    "is the stub's, in a file made from it": lambda trial: trial.from_stub and trial.form == 0,
    "gives more outputs of the right shape": lambda trial: sum(
        not o.difference or o.difference.what == "number" for o in trial.outcomes
    ),
    # An error about shapes is the form's doing; any other is the student's own.
    "raises fewer errors about shapes": lambda trial: (
        -sum(failure.detail.startswith(_SHAPE_ERRORS) for failure in trial.failures)
    ),
    "raises fewer errors": lambda trial: -len(trial.failures),
    "raises on a later line": lambda trial: max(
        (failure.frames[0].line for failure in trial.failures if failure.frames), default=0
    ),
}


def furthest(trials: list[Trial]) -> Trial:
    return max(trials, key=lambda trial: [rule(trial) for rule in RULES.values()])
