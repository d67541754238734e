"""Find where two values differ. Only plain data is compared, so no student's code runs."""

from os.path import commonprefix
from typing import Any

import numpy as np

from grader.remote.failed_checks.records import Mismatch
from grader.remote.failed_checks.value_display import (
    display,
    is_data,
    is_numeric_array,
    is_scalar,
    is_table,
    shortened,
)

_MAX_ITEMS_COMPARED = 10_000
_MAX_DEPTH = 10
_SHORT_TEXT = 60
_EXCERPT_CHARACTERS = 20


class _CannotTell(Exception):
    """Two items are not plain data, so a later difference may not be the first."""


def find_mismatch(actual: Any, expected: Any, *, is_exact: bool) -> Mismatch | None:
    """Return how two values differ, unless that is plain to see, or cannot be told.

    Numbers that need only be close differ a little anyway, so there it is the largest difference.
    """
    try:
        if is_table(actual) and is_table(expected):
            return _in_tables(actual, expected, is_exact=is_exact)
        if not is_exact or is_numeric_array(actual) or is_numeric_array(expected):
            return _in_arrays(actual, expected, is_exact=is_exact)
        if type(actual) is str and type(expected) is str:
            return _in_texts(actual, expected)
        mismatch = _Search().compare(actual, expected, "", 0)
    except (_CannotTell, TypeError, ValueError, OverflowError):
        return None
    if mismatch and mismatch.kind == "item" and not mismatch.place:
        return _of_type(actual, expected)
    return mismatch


def _of_type(actual: Any, expected: Any) -> Mismatch | None:
    kinds = {type(actual), type(expected)}
    if len(kinds) == 1 or actual is None or expected is None:
        return None
    if is_scalar(actual) and is_scalar(expected) and not kinds & {str, bytes}:
        return None
    return Mismatch("type", "", type(actual).__name__, type(expected).__name__)


class _Search:
    """One search through nested containers, which gives up after a number of items."""

    def __init__(self) -> None:
        self._items_left = _MAX_ITEMS_COMPARED

    def compare(self, actual: Any, expected: Any, place: str, depth: int) -> Mismatch | None:
        self._items_left -= 1
        if self._items_left < 0 or depth > _MAX_DEPTH:
            raise _CannotTell
        if actual is expected:
            return None
        if is_scalar(actual) and is_scalar(expected):
            return None if actual == expected else _item(place, actual, expected)

        kinds = {type(actual), type(expected)}
        if kinds in ({list}, {tuple}):
            return self._in_sequences(actual, expected, place, depth)
        if kinds == {dict}:
            mismatch = _in_members(actual, expected, place)
            pairs = [(key, actual.get(key), value) for key, value in expected.items()]
            return mismatch or self._in_pairs(pairs, place, depth)
        if kinds <= {set, frozenset}:
            return _in_members(actual, expected, place)
        for value in (actual, expected):
            if not is_scalar(value) and type(value) not in (list, tuple, dict, set, frozenset):
                raise _CannotTell
        return _item(place, actual, expected)

    def _in_sequences(self, actual: Any, expected: Any, place: str, depth: int) -> Mismatch | None:
        if len(actual) != len(expected):
            return Mismatch("length", shortened(place), str(len(actual)), str(len(expected)))
        return self._in_pairs(zip(range(len(actual)), actual, expected, strict=True), place, depth)

    def _in_pairs(self, pairs: Any, place: str, depth: int) -> Mismatch | None:
        for key, actual, expected in pairs:
            mismatch = self.compare(actual, expected, f"{place}[{key!r}]", depth + 1)
            if mismatch:
                return mismatch
        return None


def _in_members(actual: Any, expected: Any, place: str) -> Mismatch | None:
    """Return a key or a member that only one of two dictionaries or sets has."""
    if not all(map(_is_plain_key, [*actual, *expected])):
        raise _CannotTell
    for member in expected:
        if member not in actual:
            return Mismatch("missing", shortened(place), expected=shortened(repr(member)))
    for member in actual:
        if member not in expected:
            return Mismatch("extra", shortened(place), actual=shortened(repr(member)))
    return None


def _is_plain_key(key: Any) -> bool:
    return is_scalar(key) or (type(key) is tuple and all(map(is_scalar, key)))


def _item(place: str, actual: Any, expected: Any) -> Mismatch:
    return Mismatch("item", shortened(place), display(actual), display(expected))


def _in_texts(actual: str, expected: str) -> Mismatch | None:
    """Return the first line in which two texts differ, or the first part of a long line."""
    if "\n" not in actual.rstrip("\n") + expected.rstrip("\n"):
        if max(len(actual), len(expected)) <= _SHORT_TEXT:
            return None
        start = len(commonprefix([actual, expected]))
        end = start + _EXCERPT_CHARACTERS
        return _item(f"[{start}:{end}]", actual[start:end], expected[start:end])

    lines = zip(actual.splitlines(), expected.splitlines(), strict=False)
    for number, (actual_line, expected_line) in enumerate(lines, 1):
        if actual_line != expected_line:
            return Mismatch("line", str(number), display(actual_line), display(expected_line))
    counts = [str(len(text.splitlines())) for text in (actual, expected)]
    if counts[0] != counts[1]:
        return Mismatch("lines", "", *counts)
    if actual.removesuffix("\n") == expected.removesuffix("\n"):
        return _item("[-1]", actual[-1], expected[-1])
    return None


def _in_arrays(actual: Any, expected: Any, *, is_exact: bool) -> Mismatch | None:
    first = _as_numbers(actual)
    second = _as_numbers(expected)
    if not first.ndim or not second.ndim:
        return None
    if first.shape != second.shape:
        if type(actual) in (list, tuple) and len(first) != len(second):
            return Mismatch("length", "", str(len(first)), str(len(second)))
        return Mismatch("shape", "", str(first.shape), str(second.shape))

    index = _differing_index(first, second, is_exact=is_exact)
    if index is None:
        return None
    place = "".join(f"[{number}]" for number in index)
    return _between_numbers(place, first[index], second[index], is_exact=is_exact)


def _in_tables(actual: Any, expected: Any, *, is_exact: bool) -> Mismatch | None:
    if actual.shape != expected.shape:
        return Mismatch("shape", "", str(actual.shape), str(expected.shape))
    if actual.ndim == 2 and list(actual.columns) != list(expected.columns):
        return _item(".columns", list(actual.columns), list(expected.columns))
    if list(actual.index) != list(expected.index):
        return _item(".index", list(actual.index), list(expected.index))

    first = _as_numbers(actual.to_numpy())
    second = _as_numbers(expected.to_numpy())
    index = _differing_index(first, second, is_exact=is_exact)
    if index is None or (not is_exact and np.allclose(first, second, equal_nan=True)):
        return None
    place = f".iloc[{', '.join(map(str, index))}]"
    return _between_numbers(place, first[index], second[index], is_exact=is_exact)


def _between_numbers(place: str, actual: Any, expected: Any, *, is_exact: bool) -> Mismatch:
    return Mismatch("item" if is_exact else "largest", place, display(actual), display(expected))


def _differing_index(first: Any, second: Any, *, is_exact: bool) -> tuple[int, ...] | None:
    """Return the index of the first difference or, unless `is_exact`, of the largest."""
    differs = (first != second) & ~(np.isnan(first) & np.isnan(second))
    if not differs.any():
        return None
    sizes = differs
    if not is_exact:
        with np.errstate(all="ignore"):
            sizes = np.where(differs, np.nan_to_num(abs(first * 1.0 - second), nan=np.inf), 0)
    return tuple(map(int, np.unravel_index(sizes.argmax(), sizes.shape)))


def _as_numbers(value: Any) -> Any:
    if not _holds_only_data(value, 0):
        raise _CannotTell
    array = np.asarray(value)
    if array.dtype.kind not in "biufc":
        raise _CannotTell
    return array


def _holds_only_data(value: Any, depth: int) -> bool:
    if type(value) not in (list, tuple):
        return is_data(value) and type(value) is not range
    if depth > _MAX_DEPTH or len(value) > _MAX_ITEMS_COMPARED:
        return False
    return all(_holds_only_data(item, depth + 1) for item in value)
