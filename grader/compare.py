"""The comparison rule."""

import re
from collections.abc import Callable, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from grader.values import (
    Array,
    Axes,
    Failure,
    Figure,
    Floats,
    Items,
    Mapping,
    Printout,
    Table,
    Value,
    Whole,
    first_of,
    numbers,
)

_NUMBER = re.compile(r"(-?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)", re.ASCII)
# Digits that are more than a quantity: 03 in a time, or a long binary number.
_SPELLED = re.compile(r"-?(0\d+|\d{12,})")
# Says, number by number, whether the first array is near enough to the second.
Closeness = Callable[[Floats, Floats], NDArray[np.bool_]]


class Tolerance(Struct):
    """`rtol` is a share of the largest expected number. Neither can tighten the rule."""

    rtol: float = 0
    atol: float = 0

    def __call__(self, actual: Floats, expected: Floats) -> NDArray[np.bool_]:
        finite = np.isfinite(expected)
        size = np.where(finite, np.abs(expected), 0)
        floor = max(1e-10, self.atol, self.rtol * size.max(initial=0) if self.rtol else 0)
        with np.errstate(all="ignore"):
            near = np.abs(actual - expected) <= np.maximum(floor, 1e-12 * size)
        if finite.all():
            return near
        return np.asarray(near | (actual == expected) | (np.isnan(actual) & np.isnan(expected)))


def matches(actual: Value, expected: Value, close: Closeness) -> bool:
    if isinstance(expected, Table):
        return (
            isinstance(actual, Table)
            and actual.names == expected.names
            and _all_match(actual.columns, expected.columns, close)
            and (expected.index is None or matches(actual.index, expected.index, close))
        )
    if isinstance(expected, Whole) and isinstance(actual, Whole):
        return actual == expected
    if isinstance(expected, Items) and not expected.ordered:
        listed = _listed(actual)
        return _all_match(sorted(listed, key=_rank), sorted(expected.items, key=_rank), close)
    holds_whole = isinstance(expected, Items) and first_of(Whole, expected) is not None
    if not holds_whole and (wanted := numbers(expected)) is not None:
        return _same_numbers(numbers(actual), wanted, close) and not _is_set(actual)
    match expected, actual:
        case Items(), _:
            return not _is_set(actual) and _all_match(_listed(actual), expected.items, close)
        case Mapping(entries), Mapping(given):
            same_keys = given.keys() == entries.keys()
            return same_keys and all(matches(given[k], v, close) for k, v in entries.items())
        case Printout(), Printout():
            return first_different_line(actual.text, expected.text, close) is None
        case Figure(), Figure():
            return all(any(not flaws(a, e, close) for a in actual.axes) for e in expected.axes)
        case Failure(), Failure():  # Only a known mistake's outputs hold a failure.
            return actual.cause == expected.cause == "count"
        case str(), Items([only]):
            return matches(only, expected, close)
    return (expected is None or isinstance(expected, str)) and actual == expected


def _same_numbers(actual: Floats | None, expected: Floats, close: Closeness) -> bool:
    if actual is None or actual.shape != expected.shape:
        return False
    return bool(close(actual, expected).all())


def _all_match(actual: Sequence[Value], expected: Sequence[Value], close: Closeness) -> bool:
    if len(actual) != len(expected):
        return False
    return all(matches(a, e, close) for a, e in zip(actual, expected, strict=True))


def _is_set(value: Value) -> bool:
    return isinstance(value, Items) and not value.ordered and len(value.items) > 1


def _listed(value: Value) -> list[Value]:
    if isinstance(value, Array) and value.shape:
        return [Array.of(row) if row.ndim else float(row) for row in value.array]
    return value.items if isinstance(value, Items) else [value]


def _rank(value: Value) -> tuple[list[float], str]:
    block = numbers(value)
    return ([], repr(value)) if block is None else (block.ravel().tolist(), "")


def first_different_line(actual: str, expected: str, close: Closeness) -> int | None:
    """Numbers are compared as numbers. Only a line's indentation matters of its spacing."""
    given, wanted = actual.rstrip().splitlines(), expected.rstrip().splitlines()
    for index, lines in enumerate(zip(given, wanted, strict=False)):
        ours, theirs = (_NUMBER.split(line) for line in lines)
        words = [[text.split() for text in pieces[::2]] for pieces in (ours, theirs)]
        values = [np.array(list(map(float, pieces[1::2]))) for pieces in (ours, theirs)]
        indents = {len(line.rstrip()) - len(line.strip()) for line in lines}
        if words[0] != words[1] or len(indents) > 1 or not close(*values).all():
            return index
        if any(
            _SPELLED.fullmatch(e) and a != e for a, e in zip(ours[1::2], theirs[1::2], strict=True)
        ):
            return index
    return None if len(given) == len(wanted) else min(len(given), len(wanted))


def flaws(actual: Axes, expected: Axes, close: Closeness) -> list[str]:
    """The parts of a plot that are wrong. Labels may be in any words."""
    drawn, due = [_sorted_rows(a) for a in actual.lines], [_sorted_rows(e) for e in expected.lines]
    right = {
        "points": _same_numbers(_sorted_rows(actual.points), _sorted_rows(expected.points), close),
        "bars": _same_numbers(_sorted_rows(actual.bars), _sorted_rows(expected.bars), close),
        "lines": all(any(_same_curve(a, e, close) for a in drawn) for e in due)
        and all(any(_same_curve(a, e, close) for e in due) for a in drawn),
        "xlabel": actual.xlabel or not expected.xlabel,
        "ylabel": actual.ylabel or not expected.ylabel,
        "title": actual.title or not expected.title,
        "legend": actual.legend or not expected.legend,
    }
    return [part for part, is_right in right.items() if not is_right]


def _sorted_rows(pairs: Array) -> Floats:
    return np.unique(pairs.array, axis=0)


def _same_curve(actual: Floats, expected: Floats, close: Closeness) -> bool:
    """Whether two lines trace one curve, through whichever of its points each was drawn."""
    if _same_numbers(actual, expected, close):
        return True
    if min(len(actual), len(expected)) < 2 or not close(actual[[0, -1]], expected[[0, -1]]).all():
        return False
    return all(
        close(np.interp(one[:, 0], other[:, 0], other[:, 1]), one[:, 1]).all()
        for one, other in ((actual, expected), (expected, actual))
    )
