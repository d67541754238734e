"""Find which of a level's array conventions, or forms, a student's function was written for."""

from collections.abc import Callable
from typing import NamedTuple

from grader.author import Case
from grader.course.prepared_level import PreparedLevel
from grader.grading.case_runner import CaseRunner
from grader.grading.known_mistakes import resembles_a_mistake
from grader.grading.outcomes import STUB_FORM, Outcome, all_right, count_right
from grader.values import Failure

_SHAPE_ERRORS = ("ValueError", "IndexError", "LinAlgError", "AxisError")


class FailedForm(NamedTuple):
    """A form that was tried until a case failed. `outcomes` are those of that case."""

    prepared: PreparedLevel
    form: int
    from_stub: bool
    cases_passed: int
    outcomes: list[Outcome]

    @property
    def failures(self) -> list[Failure]:
        """The failure of each output that has no value."""
        return [outcome.failure for outcome in self.outcomes if outcome.failure]


def _count_right_shapes(failed: FailedForm) -> int:
    differences = [outcome.difference for outcome in failed.outcomes]
    return sum(not difference or difference.kind == "number" for difference in differences)


def _count_shape_errors(failed: FailedForm) -> int:
    """Count the errors about shapes. The form causes those, and the student causes any other."""
    return sum(failure.detail.startswith(_SHAPE_ERRORS) for failure in failed.failures)


def _latest_failing_line(failed: FailedForm) -> int:
    return max((failure.frames[0].line for failure in failed.failures if failure.frames), default=0)


# These rules choose the form to report on when none passes. The highest value wins. The most
# important rule comes first, and each later one only breaks the ties that are left.
RULES: dict[str, Callable[[FailedForm], int]] = {
    "passes more cases": lambda failed: failed.cases_passed,
    "runs until it is stopped": lambda failed: any(one.timed_out for one in failed.outcomes),
    "gets more outputs right": lambda failed: count_right(failed.outcomes),
    "shows a known mistake": lambda failed: resembles_a_mistake(failed.prepared, failed.outcomes),
    "is the stub's, in a file made from it": lambda failed: (
        failed.from_stub and failed.form == STUB_FORM
    ),
    "gives more outputs of the right shape": _count_right_shapes,
    "raises fewer errors about shapes": lambda failed: -_count_shape_errors(failed),
    "raises fewer errors": lambda failed: -len(failed.failures),
    "raises on a later line": _latest_failing_line,
}


def best_failed_form(failed_forms: list[FailedForm]) -> FailedForm:
    """Return the failed form that `RULES` rank highest."""
    return max(failed_forms, key=lambda failed: [rule(failed) for rule in RULES.values()])


def choose_form(case_runner: CaseRunner, cases: list[Case], *, from_stub: bool) -> int:
    """Return the first form that passes all of `cases`, or else the one that gets furthest."""
    failed_forms = []
    for form in range(len(case_runner.prepared.declaration.forms)):
        failed = _try_form(case_runner, cases, form, from_stub=from_stub)
        if failed is None:
            return form
        failed_forms.append(failed)

        if case_runner.is_exhausted(cases[0]):
            break
        # The stub promises its form, so there a wrong number is wrong. Only an error is forgiven.
        if from_stub and form == STUB_FORM and _gives_a_wrong_value(case_runner, cases):
            break
    return best_failed_form(failed_forms).form


def _try_form(
    case_runner: CaseRunner, cases: list[Case], form: int, *, from_stub: bool
) -> FailedForm | None:
    """Run the cases in one form until one fails. Return None if they all pass."""
    for cases_passed, case in enumerate(cases):
        outcomes = case_runner.best_outcomes(case, form)
        if not all_right(outcomes):
            return FailedForm(
                prepared=case_runner.prepared,
                form=form,
                from_stub=from_stub,
                cases_passed=cases_passed,
                outcomes=outcomes,
            )
    return None


def _gives_a_wrong_value(case_runner: CaseRunner, cases: list[Case]) -> bool:
    """Return whether any case, in the stub's form, runs to its end and gives a wrong value."""
    for case in cases:
        for outcome in case_runner.best_outcomes(case, STUB_FORM):
            if outcome.has_value and not outcome.right:
                return True
    return False
