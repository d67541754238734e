"""Find code that works only for the one size that all the public cases have."""

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from grader.author import Case
from grader.diagnosis.context import DiagnosisContext
from grader.grading.outcomes import all_right
from grader.grading.result import Finding
from grader.i18n import Phrase, phrase, verbatim
from grader.values import Failure

_MAX_DIMENSIONS = 2


class _Axis(NamedTuple):
    """One direction of one input, such as its rows."""

    input_name: str
    number: int


def find_fixed_size(context: DiagnosisContext) -> list[Finding]:
    """Report code that passes a public case, and fails it with one more row, column or item.

    The hidden cases only confirm it: those that fail must be the ones that have another size.
    """
    public = [case for case in context.all_cases if not case.hidden]
    if not context.case.hidden or not public or not context.function:
        return []
    if any(outcome.was_stopped for outcome in context.outcomes):
        return []

    example = public[0]
    for axis in _axes_of(example):
        is_suspect = _explains_which_cases_fail(context, example, axis)
        if is_suspect and _fails_when_larger(context, example, axis):
            failed = phrase(
                "The hidden case “{name}” does not pass.", name=verbatim(context.case.name)
            )
            cause = phrase(
                "In every public case, {size}. With one more, `{name}` goes wrong. Make it work "
                "for any size.",
                size=_describe_size(example, axis),
                name=context.function,
            )
            line = context.line_finder.only_line(context.function)
            return [Finding(id="hard-coded", phrase=failed, line=line).followed_by(cause)]
    return []


def _shape_of(value: Any) -> tuple[int, ...]:
    """Return the shape of an array of numbers or of a list, and nothing for any other value."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "if":
        return value.shape if value.ndim <= _MAX_DIMENSIONS else ()
    return (len(value),) if type(value) is list else ()


def _axes_of(case: Case) -> Iterator[_Axis]:
    for name, value in case.inputs.items():
        for number, size in enumerate(_shape_of(value)):
            if size:
                yield _Axis(name, number)


def _size(case: Case, axis: _Axis) -> int | None:
    shape = _shape_of(case.inputs.get(axis.input_name))
    return shape[axis.number] if axis.number < len(shape) else None


def _explains_which_cases_fail(context: DiagnosisContext, example: Case, axis: _Axis) -> bool:
    """Return whether just the cases with the example's size pass, and every public one has it."""
    for case in context.all_cases:
        passes = all_right([outcome for outcome in context.outcomes if outcome.case is case])
        if passes != (_size(case, axis) == _size(example, axis)):
            return False
    return True


def _fails_when_larger(context: DiagnosisContext, example: Case, axis: _Axis) -> bool:
    """Return whether the code fails the example once it has grown, although the solution runs."""
    inputs = dict(example.inputs)
    for other in _axes_of(example):
        # Sizes that are equal in every case, such as the lengths of two columns, must stay equal.
        if all(_size(case, other) == _size(case, axis) for case in context.all_cases):
            inputs[other.input_name] = _with_one_more(inputs[other.input_name], other.number)

    # As a hidden case, it is not stored.
    larger = dataclasses.replace(example, inputs=inputs, hidden=True)
    outcomes = context.case_runner.best_outcomes(larger, context.form)
    if any(isinstance(outcome.expected, Failure) for outcome in outcomes):
        return False
    return not all_right(outcomes) and not any(outcome.was_stopped for outcome in outcomes)


def _with_one_more(value: Any, axis_number: int) -> Any:
    """Return a list with its last item again, or an array with one more row or column."""
    if isinstance(value, list):
        return [*value, value[-1]]  # A sorted list stays sorted.
    # A plain copy would make a matrix singular, so the numbers are put in another order.
    extra = np.roll(value.take([-1], axis_number), 1)
    return np.concatenate([value, extra], axis_number)


def _describe_size(example: Case, axis: _Axis) -> Phrase:
    name = axis.input_name
    count = _size(example, axis) or 0
    if len(_shape_of(example.inputs[name])) == 1:
        return phrase("`{name}` has {count} items", name=name, count=count)
    if axis.number == 0:
        return phrase("`{name}` has {count} rows", name=name, count=count)
    return phrase("`{name}` has {count} columns", name=name, count=count)
