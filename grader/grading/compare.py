"""The comparison rule. Scoring, diagnosis and the report all read what it returns."""

import re
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from grader.grading.container_types import sort_key, wrong_container
from grader.values import (
    Array,
    Axes,
    Failure,
    Figure,
    Floats,
    Items,
    Mapping,
    PlainFloat,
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


class Difference(NamedTuple):
    """The first thing that is wrong with a value.

    `at` counts from 0: the flat index of a number, a table's row, or a printed line. `parts` names
    a table's column, or what is wrong in a figure.
    """

    what: Literal[
        "type", "value", "shape", "transposed", "number", "line", "figure",
        "row-labels", "column-order", "column-names", "table-shape", "cell",
    ]  # fmt: skip
    at: int = 0
    parts: tuple[str, ...] = ()


def difference(actual: Value, expected: Value, close: Closeness) -> Difference | None:
    """Return the first thing that is wrong with a whole output, or None if it is right."""
    if wrong_container(actual, expected):
        return Difference("type")
    return _of_contents(actual, expected, close)


def _of_contents(actual: Value, expected: Value, close: Closeness) -> Difference | None:
    """Compare what two values hold, whichever containers it is in."""
    match actual, expected:
        case Table(), Table():
            return _of_tables(actual, expected, close)
        case Table([""], [column]), _:  # A Series, whose labels were not asked for.
            return _of_contents(column, expected, close)
        case Array() | Items(kind="array"), Table(is_series=True):
            return Difference("row-labels")
        case Printout(), Printout():
            return _of_printouts(actual.text, expected.text, close)
        case Figure(), Figure():
            return _of_figures(actual, expected, close)
        case Mapping(given), Mapping(due):
            if given.keys() != due.keys():
                return Difference("value")
            return _of_items([given[key] for key in due], list(due.values()), close)
        case Failure(), Failure():  # Only a known mistake's outputs hold a failure.
            return _unless(actual.cause == expected.cause == "count")
        case (Whole(), Whole()) | (str(), str()) | (None, None):
            return _unless(actual == expected)
        case float() | PlainFloat() | Array(), Whole(digits) if (
            near := numbers(actual)
        ) is not None:
            if not near.ndim and np.isfinite(near):  # A float has lost digits that count.
                return None if round(float(near)) == int(digits, 16) else Difference("number")
        case Items([only]), str() | Whole():
            return _of_contents(only, expected, close)
        case _, Items([only], ordered=True) if first_of(Whole, only):
            return _of_contents(actual, only, close)
        case Items([only]), Items([_, _, *_]) if first_of(Whole, expected):
            return _of_contents(only, expected, close)
        case _, Items(items, ordered=False):
            listed = sorted(_listed(actual), key=sort_key)
            return _of_items(listed, sorted(items, key=sort_key), close)
        case (Items([_, _, *_], ordered=False), _) | (_, Table()):
            return Difference("type")
    if not _needs_each_item_compared(expected) and (wanted := numbers(expected)) is not None:
        return _of_numbers(numbers(actual), wanted, close)
    if isinstance(expected, Items):
        return _of_items(_listed(actual), expected.items, close)
    return Difference("type")


def _needs_each_item_compared(value: Value) -> bool:
    """Whether a container holds what an array of floats would lose: a set, or a large integer."""
    return isinstance(value, Items) and (_holds_a_set(value) or first_of(Whole, value) is not None)


def _holds_a_set(value: Value) -> bool:
    return isinstance(value, Items) and (not value.ordered or any(map(_holds_a_set, value.items)))


def _unless(same: bool) -> Difference | None:
    return None if same else Difference("value")


def _of_numbers(actual: Floats | None, expected: Floats, close: Closeness) -> Difference | None:
    if actual is None:
        return Difference("type")
    if actual.shape != expected.shape:
        turned = actual.T.shape == expected.shape and close(actual.T, expected).all()
        return Difference("transposed" if turned else "shape")
    near = close(actual, expected)
    return None if near.all() else Difference("number", int(np.argmin(near)))


def _of_items(actual: list[Value], expected: list[Value], close: Closeness) -> Difference | None:
    pairs = zip(actual, expected, strict=False)
    return _unless(len(actual) == len(expected) and not any(_of_contents(*p, close) for p in pairs))


def _listed(value: Value) -> list[Value]:
    if isinstance(value, Array) and value.shape:
        return [Array.of(row) if row.ndim else float(row) for row in value.array]
    return value.items if isinstance(value, Items) else [value]


def _of_tables(actual: Table, expected: Table, close: Closeness) -> Difference | None:
    if expected.index is not None and _of_contents(actual.index, expected.index, close):
        return Difference("row-labels")
    if len(actual.columns) != len(expected.columns):
        return Difference("table-shape")
    pairs = zip(expected.names, actual.columns, expected.columns, strict=True)
    wrong = [(name, found) for name, a, e in pairs if (found := _of_contents(a, e, close))]
    if not wrong and actual.names == expected.names:
        return None
    if sorted(actual.names) == sorted(expected.names) and all(
        any(not _of_contents(a, e, close) for a in actual.columns) for e in expected.columns
    ):
        return Difference("column-order")
    if not wrong:
        return Difference("column-names")
    if actual.shape != expected.shape:
        return Difference("table-shape")
    return Difference("cell", wrong[0][1].at, (wrong[0][0],))


def _of_printouts(actual: str, expected: str, close: Closeness) -> Difference | None:
    """Numbers are compared as numbers. Only a line's indentation matters of its spacing."""
    given, wanted = actual.rstrip().splitlines(), expected.rstrip().splitlines()
    for index, lines in enumerate(zip(given, wanted, strict=False)):
        ours, theirs = (_NUMBER.split(line) for line in lines)
        words = [[text.split() for text in pieces[::2]] for pieces in (ours, theirs)]
        values = [np.array(list(map(float, pieces[1::2]))) for pieces in (ours, theirs)]
        indents = {len(line.rstrip()) - len(line.strip()) for line in lines}
        digits = zip(ours[1::2], theirs[1::2], strict=False)
        respelled = any(_SPELLED.fullmatch(e) and a != e for a, e in digits)
        if words[0] != words[1] or len(indents) > 1 or respelled or not close(*values).all():
            return Difference("line", index)
    return None if len(given) == len(wanted) else Difference("line", min(len(given), len(wanted)))


def _of_figures(actual: Figure, expected: Figure, close: Closeness) -> Difference | None:
    """Each expected plot is set beside the student's most like it."""
    for due in expected.axes:
        flaws = min((_flaws(a, due, close) for a in actual.axes), key=len, default=("empty",))
        if flaws:
            return Difference("figure", parts=flaws)
    return None


def _flaws(actual: Axes, expected: Axes, close: Closeness) -> tuple[str, ...]:
    """The parts of a plot that are wrong. Labels may be in any words."""

    def all_among(lines: Iterable[Array], others: list[Array]) -> bool:
        return all(any(_same_curve(_rows(a), _rows(b), close) for b in others) for a in lines)

    right = {
        "points": not _of_numbers(_rows(actual.points), _rows(expected.points), close),
        "bars": not _of_numbers(_rows(actual.bars), _rows(expected.bars), close),
        "lines": all_among(actual.lines, expected.lines)
        and all_among(expected.lines, actual.lines),
        "xlabel": actual.xlabel or not expected.xlabel,
        "ylabel": actual.ylabel or not expected.ylabel,
        "title": actual.title or not expected.title,
        "legend": actual.legend or not expected.legend,
    }
    return tuple(part for part, is_right in right.items() if not is_right)


def _rows(pairs: Array) -> Floats:
    return np.unique(pairs.array, axis=0)


def _same_curve(first: Floats, second: Floats, close: Closeness) -> bool:
    """Whether two lines trace one curve, through whichever of its points each was drawn."""
    if not _of_numbers(first, second, close):
        return True
    if min(len(first), len(second)) < 2 or not close(first[[0, -1]], second[[0, -1]]).all():
        return False
    return all(
        close(np.interp(one[:, 0], other[:, 0], other[:, 1]), one[:, 1]).all()
        for one, other in ((first, second), (second, first))
    )
