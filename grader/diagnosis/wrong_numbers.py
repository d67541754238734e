"""Say what can be seen of an array that has the wrong shape or the wrong numbers."""

import math

import numpy as np

from grader.compare import Tolerance, find_difference
from grader.diagnosis.common_findings import not_the_expected_value, wrong_type_or_shape
from grader.grading.outcomes import Outcome
from grader.grading.result import Finding
from grader.grading.value_text import format_shape
from grader.i18n import Phrase, phrase
from grader.values import Array, Floats, Items, Value, as_numbers

# The fewest right digits for which float32, or rounding, is given as the reason.
_MIN_DIGITS_OF_FLOAT32 = 5
_MIN_DIGITS_OF_ROUNDING = 2
# From this many right digits on, a difference is too small to be found by hand.
_DIGITS_TOO_CLOSE_TO_CHECK = 6
_MIN_DIGITS_TO_MENTION = 3
# With fewer numbers than this, a pattern could be chance, and an index is no help.
_MIN_NUMBERS = 3

_ZERO = 1e-12
_MIN_FACTOR_ERROR = 1e-5
_MIN_OFFSET = 1e-7
_PATTERN_TOLERANCE = 1e-10


def describe_shape(outcome: Outcome, actual: Floats, expected: Floats) -> Finding:
    """Give both shapes, and say so if only the first or the last entry is extra or missing."""
    names = _shape_name(outcome.actual, actual), _shape_name(outcome.expected, expected)
    finding = wrong_type_or_shape(outcome.label, *names)
    if actual.ndim != expected.ndim or actual.ndim == 0:
        return finding
    if min(len(actual), len(expected)) < _MIN_NUMBERS:
        return finding

    tolerance = Tolerance(outcome.case.rtol, outcome.case.atol)
    trimmed = [
        (phrase("The first item is extra, and the rest are right."), actual[1:], expected),
        (phrase("The last item is extra, and the rest are right."), actual[:-1], expected),
        (phrase("The first item is missing, and the rest are right."), actual, expected[1:]),
        (phrase("The last item is missing, and the rest are right."), actual, expected[:-1]),
    ]
    for hint, actual_part, expected_part in trimmed:
        if not find_difference(Array.of(actual_part), Array.of(expected_part), tolerance):
            return finding.followed_by(hint)
    return finding


def _shape_name(value: Value, array: Floats) -> Phrase:
    if array.size == 0:
        return phrase("empty")
    if array.ndim == 0 and isinstance(value, Items) and value.plain:  # `[6]` is not `6`.
        return phrase("a sequence of one number")
    if array.ndim == 0:
        return phrase("one number")
    if array.ndim == 1:
        return phrase("{count} numbers", count=array.size)
    return phrase("a table of {shape}", shape=format_shape(array.shape))


@np.errstate(all="ignore")
def describe_numbers(
    outcome: Outcome,
    actual: Floats,
    expected: Floats,
    outcomes: list[Outcome],
    *,
    code_rounds: bool,
) -> Finding:
    """Describe how one outcome's numbers differ. `outcomes` are its output's, in every case."""
    expected_is_finite = np.isfinite(expected)
    if (expected_is_finite & ~np.isfinite(actual)).any():
        message = phrase(
            "{name} holds NaN or infinity. Look for a division by zero, the root "
            "or logarithm of a negative number, or values that grow without "
            "bound.",
            name=outcome.label,
        )
        return Finding(id="not-finite", phrase=message)

    if expected_is_finite.all():
        pattern = _find_pattern(outcome.label, actual, expected, outcomes)
        if pattern:
            return Finding(id="wrong-value", phrase=pattern)
    return _describe_accuracy(outcome, actual, expected, code_rounds=code_rounds)


def _describe_accuracy(
    outcome: Outcome, actual: Floats, expected: Floats, *, code_rounds: bool
) -> Finding:
    """Say how many digits are right, or which entry is the first wrong one."""
    label = outcome.label
    relative_error = np.abs(actual - expected).max() / np.abs(expected).max()
    digits = int(-math.log10(relative_error)) if 0 < relative_error < 1 else 0

    is_float32 = digits >= _MIN_DIGITS_OF_FLOAT32 and np.array_equal(
        actual, actual.astype(np.float32)
    )
    is_rounded = code_rounds and digits >= _MIN_DIGITS_OF_ROUNDING
    if is_float32 or is_rounded:
        message = phrase(
            "{name} is right to only about {digits} digits. Keep every number in "
            "float64, and do not round along the way.",
            name=label,
            digits=digits,
        )
        return Finding(id="low-precision", phrase=message)

    if digits < _DIGITS_TOO_CLOSE_TO_CHECK and expected.size >= _MIN_NUMBERS and outcome.difference:
        index = list(map(int, np.unravel_index(outcome.difference.position, expected.shape)))
        message = phrase(
            "{name} first differs at index {index}. Work that entry out by hand and compare.",
            name=label,
            index=str(index),
        )
        return Finding(id="wrong-value", phrase=message)

    if digits >= _MIN_DIGITS_TO_MENTION:
        message = phrase(
            "{name} agrees with the expected value to only {n} digits.", name=label, n=digits
        )
        return Finding(id="wrong-value", phrase=message)
    return not_the_expected_value(label)


def _find_pattern(
    label: str, actual: Floats, expected: Floats, outcomes: list[Outcome]
) -> Phrase | None:
    """Return what holds in every case: all zeros, a constant factor, or a constant offset.

    The constant is worked out from `actual` and `expected`, which are a public case's. The hidden
    cases only confirm it.
    """
    pooled = _pool_numbers(outcomes)
    if pooled is None:
        return None
    all_actual, all_expected = pooled
    if len(np.unique(all_expected)) < _MIN_NUMBERS:
        return None
    if np.abs(all_actual).max() < _ZERO:
        return phrase("{name} is zero in every case.", name=label)

    largest = np.unravel_index(np.argmax(np.abs(expected)), expected.shape)
    factor = actual[largest] / expected[largest]
    is_scaled = np.isfinite(factor) and abs(factor - 1) > _MIN_FACTOR_ERROR
    if is_scaled and _are_near(all_actual, factor * all_expected):
        if math.isclose(factor, -1):
            return phrase("{name} has the right absolute value, but the opposite sign.", name=label)
        return phrase(
            "{name} is always {factor} times the expected value. Check the constant factors.",
            name=label,
            factor=f"{factor:.6g}",
        )

    offset = actual[largest] - expected[largest]
    if abs(offset) > _MIN_OFFSET and _are_near(all_actual - offset, all_expected):
        return phrase("{name} is always off by {offset}.", name=label, offset=f"{offset:.6g}")
    return None


def _pool_numbers(outcomes: list[Outcome]) -> tuple[Floats, Floats] | None:
    """Return all the actual numbers and all the expected ones, or None if any do not pair up."""
    actual_parts = []
    expected_parts = []
    for outcome in outcomes:
        actual = as_numbers(outcome.actual)
        expected = as_numbers(outcome.expected)
        if actual is None or expected is None or actual.shape != expected.shape:
            return None
        actual_parts.append(actual.ravel())
        expected_parts.append(expected.ravel())
    return np.hstack(actual_parts), np.hstack(expected_parts)


def _are_near(actual: Floats, expected: Floats) -> bool:
    return bool(np.allclose(actual, expected, rtol=_PATTERN_TOLERANCE, atol=_PATTERN_TOLERANCE))
