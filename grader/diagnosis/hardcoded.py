"""Find answers and sizes that were typed in, where they should have been computed."""

import re

import numpy as np

from grader.compare import Tolerance, find_difference
from grader.diagnosis.context import DiagnosisContext
from grader.grading.outcomes import Outcome, all_right
from grader.grading.result import Finding
from grader.i18n import phrase
from grader.values import as_numbers

_LONG_DECIMAL = re.compile(r"(?<![\w.])\d{1,20}\.\d{4,20}")
# How near a typed number must be to an expected one, to count as a copy of it.
_COPY_RTOL = 1e-5
# A smaller number is too common in code to be taken for a size.
_MIN_SIZE = 10
_MAX_LINES = 500
_MAX_NUMBERS_IN_LINE = 20


def find_hardcoded_values(context: DiagnosisContext) -> list[Finding]:
    """Report an output that is wrong in every hidden case, if it seems to have been typed in."""
    outcomes = context.outcomes_of(context.first_wrong.output)
    public = [outcome for outcome in outcomes if not outcome.hidden]
    hidden = [outcome for outcome in outcomes if outcome.hidden]
    if not hidden or any(outcome.right or outcome.was_stopped for outcome in hidden):
        return []

    line = _line_with_expected_number(context, public) or _line_with_size(context, public)
    if not line and not _repeats_public_values(public, hidden):
        return []

    message = phrase(
        "{name} is wrong in every hidden case, so it earns nothing. Compute it from the inputs. "
        "Do not type in numbers or sizes.",
        name=context.first_wrong.label,
    )
    line = line or context.line_finder.only_line(context.function)
    return [Finding(id="hard-coded", phrase=message, line=line)]


def _line_with_expected_number(context: DiagnosisContext, public: list[Outcome]) -> int | None:
    """Return the first line that holds the first or the last number of an expected value."""
    expected_numbers = []
    for outcome in public:
        array = as_numbers(outcome.expected)
        if array is not None and array.size:
            expected_numbers += np.abs(array).ravel()[[0, -1]].tolist()

    own_lines = context.line_finder.own_lines_in(context.function)
    for line, code in list(own_lines.items())[:_MAX_LINES]:
        if "print" in code:
            continue
        for typed in _LONG_DECIMAL.findall(code)[:_MAX_NUMBERS_IN_LINE]:
            if np.isclose(float(typed), expected_numbers, rtol=_COPY_RTOL, atol=0).any():
                return line
    return None


def _line_with_size(context: DiagnosisContext, public: list[Outcome]) -> int | None:
    """Return the one line that holds a length of the public data, if all public cases pass."""
    sizes = []
    for outcome in public:
        for array in [as_numbers(outcome.expected), *outcome.case.inputs.values()]:
            sizes += [str(size) for size in getattr(array, "shape", ()) if size >= _MIN_SIZE]
    if not sizes or not all_right(public):
        return None
    return context.line_finder.matching_line(rf"\b({'|'.join(sizes)})\b", context.function)


def _repeats_public_values(public: list[Outcome], hidden: list[Outcome]) -> bool:
    """Return whether each hidden case got a value that is the right one for a public case.

    Where a public case is wrong too, the value must also be the same in every public case.
    """
    right = [outcome for outcome in public if outcome.right]
    for outcome in hidden:
        if not any(_have_same_value(outcome, other) for other in right):
            return False
    return all_right(public) or all(_have_same_value(outcome, hidden[0]) for outcome in public)


def _have_same_value(one: Outcome, other: Outcome) -> bool:
    return not find_difference(one.actual, other.actual, Tolerance())
