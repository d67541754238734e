"""Compare a value with the expected one. Scoring, diagnosis and the report all use this rule."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from grader.container_types import sort_key, wrong_container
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
    as_numbers,
    find_first,
)

_MIN_ATOL = 1e-10
_MIN_RTOL = 1e-12
# How much the order of a sum can change a tensor of 32 bits.
_ROUGH_RTOL = 1e-5
_NUMBER = re.compile(r"(-?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)", re.ASCII)
# Digits that are more than a quantity, and must be printed exactly: 03 in a time, or a long binary
# number.
_EXACT_DIGITS = re.compile(r"-?(0\d+|\d{12,})")
# Says, number by number, whether the first array is near enough to the second.
Closeness = Callable[[Floats, Floats], NDArray[np.bool_]]


class Tolerance(Struct):
    """The `Closeness` that grading uses. Its two fields can loosen the rule, but not tighten it.

    `rtol` is a share of the largest expected number.
    """

    rtol: float = 0
    atol: float = 0

    def __call__(self, actual: Floats, expected: Floats) -> NDArray[np.bool_]:
        """Return, number by number, whether `actual` is near enough to `expected`."""
        finite = np.isfinite(expected)
        magnitudes = np.where(finite, np.abs(expected), 0)
        allowed = max(_MIN_ATOL, self.atol)
        if self.rtol:
            allowed = max(allowed, self.rtol * magnitudes.max(initial=0))

        with np.errstate(all="ignore"):
            near = np.abs(actual - expected) <= np.maximum(allowed, _MIN_RTOL * magnitudes)
        if finite.all():
            return near
        return np.asarray(near | (actual == expected) | (np.isnan(actual) & np.isnan(expected)))


class Difference(NamedTuple):
    """The first thing that is wrong with a value.

    `position` counts from 0: the flat index of a number, a table's row, or a printed line. `parts`
    names a table's column, or what is wrong in a figure.
    """

    kind: Literal[
        "type", "value", "shape", "transposed", "number", "line", "figure",
        "row-labels", "column-order", "column-names", "table-shape", "cell",
    ]  # fmt: skip
    position: int = 0
    parts: tuple[str, ...] = ()


class Comparison(Struct, frozen=True):
    """How one case's outputs are compared. The fields are those of a `Case`."""

    rtol: float = 0
    atol: float = 0
    by_words: bool = False
    any_case: bool = False
    same_spacing: bool = False

    def difference(self, actual: Value, expected: Value) -> Difference | None:
        """Return the first thing that is wrong with an output, or None if it is right."""
        array = find_first(Array, expected)
        minimum_rtol = _ROUGH_RTOL if array and array.rough else 0
        tolerance = Tolerance(max(self.rtol, minimum_rtol), self.atol)
        if self.by_words and isinstance(actual, Printout) and isinstance(expected, Printout):
            return compare_words(
                actual.text,
                expected.text,
                tolerance,
                any_case=self.any_case,
                same_spacing=self.same_spacing,
            )
        return find_difference(actual, expected, tolerance)


def find_difference(actual: Value, expected: Value, is_close: Closeness) -> Difference | None:
    """Return the first thing that is wrong with a whole output, or None if it is right."""
    if wrong_container(actual, expected):
        return Difference("type")
    return _compare_contents(actual, expected, is_close)


def _compare_contents(actual: Value, expected: Value, is_close: Closeness) -> Difference | None:
    """Compare what two values hold, whichever containers they hold it in."""
    match actual, expected:
        case Table(), Table():
            return _compare_tables(actual, expected, is_close)
        case Table([""], [column]), _:  # A Series, whose labels were not asked for.
            return _compare_contents(column, expected, is_close)
        case Array() | Items(kind="array"), Table(is_series=True):
            return Difference("row-labels")
        case Printout(), Printout():
            return _compare_printouts(actual.text, expected.text, is_close)
        case Figure(), Figure():
            return _compare_figures(actual, expected, is_close)
        case Mapping(), Mapping():
            return _compare_mappings(actual, expected, is_close)
        case Failure(), Failure():  # Only a known mistake's outputs hold a failure.
            return None if actual.cause == expected.cause == "count" else Difference("value")
        case (Whole(), Whole()) | (str(), str()) | (None, None):
            return None if actual == expected else Difference("value")

        # A float may have lost digits of a large integer, so no tolerance applies.
        case float() | PlainFloat() | Array(), Whole(digits):
            number = as_numbers(actual)
            if number is not None and number.ndim == 0 and np.isfinite(number):
                return None if round(float(number)) == int(digits, 16) else Difference("number")

        # A container of one item counts as that item, as an axis of length one does in an array.
        case Items([only]), str() | Whole():
            return _compare_contents(only, expected, is_close)
        case _, Items([only], ordered=True) if find_first(Whole, only):
            return _compare_contents(actual, only, is_close)
        case Items([only]), Items([_, _, *_]) if find_first(Whole, expected):
            return _compare_contents(only, expected, is_close)

        case _, Items(expected_items, ordered=False):
            actual_items = sorted(_as_list(actual), key=sort_key)
            return _compare_items(actual_items, sorted(expected_items, key=sort_key), is_close)
        case (Items([_, _, *_], ordered=False), _) | (_, Table()):
            return Difference("type")

    if not _needs_each_item_compared(expected):
        expected_numbers = as_numbers(expected)
        if expected_numbers is not None:
            return _compare_numbers(as_numbers(actual), expected_numbers, is_close)
    if isinstance(expected, Items):
        return _compare_items(_as_list(actual), expected.items, is_close)
    return Difference("type")


def _needs_each_item_compared(value: Value) -> bool:
    """Return whether a container holds what an array of floats would lose: a set or a `Whole`."""
    return isinstance(value, Items) and (
        _holds_a_set(value) or find_first(Whole, value) is not None
    )


def _holds_a_set(value: Value) -> bool:
    return isinstance(value, Items) and (not value.ordered or any(map(_holds_a_set, value.items)))


def _as_list(value: Value) -> list[Value]:
    """Return an array's rows, a container's items, or any other value alone in a list."""
    if isinstance(value, Array) and value.shape:
        return [Array.of(row) if row.ndim else float(row) for row in value.array]
    if isinstance(value, Items):
        return value.items
    return [value]


def _compare_numbers(
    actual: Floats | None, expected: Floats, is_close: Closeness
) -> Difference | None:
    if actual is None:
        return Difference("type")
    if actual.shape != expected.shape:
        if actual.T.shape == expected.shape and is_close(actual.T, expected).all():
            return Difference("transposed")
        return Difference("shape")

    near = is_close(actual, expected)
    if near.all():
        return None
    return Difference("number", position=int(np.argmin(near)))


def _compare_items(
    actual: list[Value], expected: list[Value], is_close: Closeness
) -> Difference | None:
    if len(actual) != len(expected):
        return Difference("value")
    for actual_item, expected_item in zip(actual, expected, strict=True):
        if _compare_contents(actual_item, expected_item, is_close):
            return Difference("value")
    return None


def _compare_mappings(actual: Mapping, expected: Mapping, is_close: Closeness) -> Difference | None:
    if actual.entries.keys() != expected.entries.keys():
        return Difference("value")
    actual_values = [actual.entries[key] for key in expected.entries]
    return _compare_items(actual_values, list(expected.entries.values()), is_close)


def _compare_tables(actual: Table, expected: Table, is_close: Closeness) -> Difference | None:
    if expected.index is not None and _compare_contents(actual.index, expected.index, is_close):
        return Difference("row-labels")
    if len(actual.columns) != len(expected.columns):
        return Difference("table-shape")

    wrong_cells = []
    columns = zip(expected.names, actual.columns, expected.columns, strict=True)
    for name, actual_column, expected_column in columns:
        found = _compare_contents(actual_column, expected_column, is_close)
        if found:
            wrong_cells.append(Difference("cell", position=found.position, parts=(name,)))

    if not wrong_cells and actual.names == expected.names:
        return None
    if _has_columns_in_any_order(actual, expected, is_close):
        return Difference("column-order")
    if not wrong_cells:
        return Difference("column-names")
    if actual.shape != expected.shape:
        return Difference("table-shape")
    return wrong_cells[0]


def _has_columns_in_any_order(actual: Table, expected: Table, is_close: Closeness) -> bool:
    """Return whether a table has every expected name and column, however the two are paired."""
    if sorted(actual.names) != sorted(expected.names):
        return False
    for expected_column in expected.columns:
        if all(_compare_contents(column, expected_column, is_close) for column in actual.columns):
            return False
    return True


def _compare_printouts(actual: str, expected: str, is_close: Closeness) -> Difference | None:
    actual_lines = actual.rstrip().splitlines()
    expected_lines = expected.rstrip().splitlines()
    pairs = zip(actual_lines, expected_lines, strict=False)
    for index, (actual_line, expected_line) in enumerate(pairs):
        if not _is_same_line(actual_line, expected_line, is_close):
            return Difference("line", position=index)

    if len(actual_lines) != len(expected_lines):
        return Difference("line", position=min(len(actual_lines), len(expected_lines)))
    return None


def compare_words(
    actual: str, expected: str, tolerance: Tolerance, *, any_case: bool, same_spacing: bool
) -> Difference | None:
    """Compare printed words as a contest's judge does. The position is the expected word's line."""
    if any_case:
        actual = actual.lower()
        expected = expected.lower()
    actual_words = iter(actual.split())
    lines = expected.rstrip().splitlines()
    for index, line in enumerate(lines):
        for word in line.split():
            if not _is_same_word(next(actual_words, ""), word, tolerance):
                return Difference("line", position=index)
    if next(actual_words, ""):
        return Difference("line", position=len(lines))

    if same_spacing:
        for index, pair in enumerate(zip(actual.splitlines(), lines, strict=False)):
            if re.split(r"\S+", pair[0]) != re.split(r"\S+", pair[1]):
                return Difference("line", position=index)
    return None


def _is_same_word(actual: str, expected: str, tolerance: Tolerance) -> bool:
    """Compare two words. They count as numbers only where there is a tolerance."""
    if actual == expected:
        return True
    are_numbers = _NUMBER.fullmatch(actual.removeprefix("+")) and _NUMBER.fullmatch(expected)
    if not are_numbers or not (tolerance.rtol or tolerance.atol):
        return False
    return bool(tolerance(_parse_floats([actual]), _parse_floats([expected])).all())


def _is_same_line(actual: str, expected: str, is_close: Closeness) -> bool:
    """Compare printed lines. Numbers count as numbers, and of the spacing only the indentation."""
    actual_words, actual_numbers = _words_and_numbers(actual)
    expected_words, expected_numbers = _words_and_numbers(expected)
    if actual_words != expected_words or _indentation(actual) != _indentation(expected):
        return False

    for actual_number, expected_number in zip(actual_numbers, expected_numbers, strict=True):
        if _EXACT_DIGITS.fullmatch(expected_number) and actual_number != expected_number:
            return False
    return bool(is_close(_parse_floats(actual_numbers), _parse_floats(expected_numbers)).all())


def _words_and_numbers(line: str) -> tuple[list[list[str]], list[str]]:
    """Split a line into the groups of words around its numbers, and the numbers as written."""
    pieces = _NUMBER.split(line)
    return [text.split() for text in pieces[::2]], pieces[1::2]


def _indentation(line: str) -> int:
    return len(line.rstrip()) - len(line.strip())


def _parse_floats(texts: list[str]) -> Floats:
    return np.array(list(map(float, texts)))


def _compare_figures(actual: Figure, expected: Figure, is_close: Closeness) -> Difference | None:
    """Compare each expected plot with the student's plot that is most like it."""
    for expected_axes in expected.axes:
        candidates = [_wrong_parts(axes, expected_axes, is_close) for axes in actual.axes]
        wrong_parts = min(candidates, key=len, default=("empty",))
        if wrong_parts:
            return Difference("figure", parts=wrong_parts)
    return None


def _wrong_parts(actual: Axes, expected: Axes, is_close: Closeness) -> tuple[str, ...]:
    """Return the names of the parts of a plot that are wrong. Labels may be in any words."""
    is_right = {
        "points": _are_same_points(actual.points, expected.points, is_close),
        "bars": _are_same_points(actual.bars, expected.bars, is_close),
        "lines": (
            _are_all_among(actual.lines, expected.lines, is_close)
            and _are_all_among(expected.lines, actual.lines, is_close)
        ),
        "xlabel": actual.xlabel or not expected.xlabel,
        "ylabel": actual.ylabel or not expected.ylabel,
        "title": actual.title or not expected.title,
        "legend": actual.legend or not expected.legend,
    }
    return tuple(part for part in is_right if not is_right[part])


def sorted_points(points: Array) -> Floats:
    """Return the distinct (x, y) rows from left to right, whatever order they were drawn in."""
    return np.unique(points.array, axis=0)


def _are_same_points(actual: Array, expected: Array, is_close: Closeness) -> bool:
    return not _compare_numbers(sorted_points(actual), sorted_points(expected), is_close)


def _are_all_among(lines: list[Array], others: list[Array], is_close: Closeness) -> bool:
    """Return whether each of `lines` traces the same curve as one of `others`."""
    for line in lines:
        has_a_match = any(_is_same_curve(line, other, is_close) for other in others)
        if not has_a_match:
            return False
    return True


def _is_same_curve(line: Array, other: Array, is_close: Closeness) -> bool:
    """Return whether two lines trace one curve, through whichever of its points each was drawn."""
    first = sorted_points(line)
    second = sorted_points(other)
    if not _compare_numbers(first, second, is_close):
        return True
    if min(len(first), len(second)) < 2:
        return False

    has_same_ends = is_close(first[[0, -1]], second[[0, -1]]).all()
    if not has_same_ends:
        return False
    return _lie_on(first, second, is_close) and _lie_on(second, first, is_close)


def _lie_on(points: Floats, line: Floats, is_close: Closeness) -> bool:
    heights = np.interp(points[:, 0], line[:, 0], line[:, 1])
    return bool(is_close(heights, points[:, 1]).all())
