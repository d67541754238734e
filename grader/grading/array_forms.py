"""Which array convention a function was written for."""

from collections.abc import Callable
from typing import NamedTuple

from grader.author import Case
from grader.course.prepared_level import PreparedLevel
from grader.grading.case_runner import CaseRunner, count_right
from grader.grading.known_mistakes import resembles_a_mistake
from grader.grading.outcomes import Outcome
from grader.values import Failure

_SHAPE_ERRORS = ("ValueError", "IndexError", "LinAlgError", "AxisError")


class FormTried(NamedTuple):
    """One form, tried until it missed: `passed` cases, and then one with these `outcomes`."""

    exam: PreparedLevel
    form: int
    from_stub: bool
    passed: int
    outcomes: list[Outcome]

    @property
    def failures(self) -> list[Failure]:
        return [o.actual for o in self.outcomes if isinstance(o.actual, Failure)]


# Which form to report on, where none passes. The weightiest first: each
# only breaks the ties that those above it leave.
RULES: dict[str, Callable[[FormTried], int]] = {
    "passes more cases": lambda tried: tried.passed,
    "runs until it is stopped": lambda tried: any(o.timed_out for o in tried.outcomes),
    "gets more outputs right": lambda tried: sum(o.right for o in tried.outcomes),
    "shows a known mistake": lambda tried: resembles_a_mistake(tried.exam, tried.outcomes),
    "is the stub's, in a file made from it": lambda tried: tried.from_stub and tried.form == 0,
    "gives more outputs of the right shape": lambda tried: sum(
        not o.difference or o.difference.what == "number" for o in tried.outcomes
    ),
    # An error about shapes is the form's doing; any other is the student's own.
    "raises fewer errors about shapes": lambda tried: (
        -sum(failure.detail.startswith(_SHAPE_ERRORS) for failure in tried.failures)
    ),
    "raises fewer errors": lambda tried: -len(tried.failures),
    "raises on a later line": lambda tried: max(
        (failure.frames[0].line for failure in tried.failures if failure.frames), default=0
    ),
}


def furthest(forms: list[FormTried]) -> FormTried:
    return max(forms, key=lambda tried: [rule(tried) for rule in RULES.values()])


def choose_form(examiner: CaseRunner, cases: list[Case], from_stub: bool) -> int:
    """The first form that passes every one of `cases`, or else the one that gets furthest."""
    forms: list[FormTried] = []
    for form in range(len(examiner.exam.declaration.forms)):
        judged = (examiner.best(case, form) for case in cases)
        misses = ((n, found) for n, found in enumerate(judged) if count_right(found) < len(found))
        if not (miss := next(misses, None)):
            return form
        forms.append(FormTried(examiner.exam, form, from_stub, *miss))
        if examiner.exhausted(cases[0]):
            break
        # The stub promises its form, so there a wrong number is wrong. Only an error is forgiven.
        outcomes = (outcome for case in cases for outcome in examiner.best(case))
        if from_stub and not form and any(o.has_value and not o.right for o in outcomes):
            break
    return furthest(forms).form
