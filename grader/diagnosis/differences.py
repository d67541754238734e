"""Say what can be seen of a wrong value that matches no known mistake."""

import math

import numpy as np

from grader.checks import Check
from grader.compare import Tolerance, first_different_line, flaws, matches
from grader.i18n import _
from grader.values import (
    Array,
    Figure,
    Floats,
    Items,
    Mapping,
    Opaque,
    Printout,
    Table,
    Value,
    Whole,
    first_of,
    numbers,
)

# A finding's id and its message.
Seen = tuple[str, str]


def describe(track: list[Check]) -> Seen:
    """`track` holds the public checks of one output, at least one of them wrong."""
    check = next(check for check in track if not check.right)
    name, close = check.label, Tolerance(check.case.rtol, check.case.atol)
    actual, expected = check.actual, check.expected
    if actual is None and check.case.function:
        return "returns-none", _(
            "`{name}` gives None. Check that it ends with `return`, and sets what it returns.",
            name=check.case.function,
        )
    match actual, expected:
        case Table(), Table():
            return _table(name, actual, expected, close)
        case Figure(), Figure():
            return _figure(actual, expected, close)
        case Printout(), Printout():
            line = first_different_line(actual.text, expected.text, close) or 0
            return "wrong-output", _("The output first differs on its line {line}.", line=line + 1)
    given, wanted = numbers(actual), None if isinstance(expected, Table) else numbers(expected)
    if given is not None and wanted is not None and not first_of(Whole, expected):
        if given.shape != wanted.shape:
            return _shape(name, given, wanted, close)
        return _numbers(name, given, wanted, _pairs(track), close)
    if _kind(actual) != _kind(expected):
        return "wrong-shape", _(
            "{name} is {actual}, but should be {expected}.",
            name=name,
            actual=_kind(actual),
            expected=_kind(expected),
        )
    return "wrong-value", _("{name} is not the expected value.", name=name)


def _kind(value: Value) -> str:
    if isinstance(value, Opaque):
        return _("an object of type {name}", name=value.type_name[:80])
    kinds: dict[type, str] = {
        float: _("a number"),
        str: _("a string"),
        Array: _("an array"),
        Items: _("a list or tuple"),
        Mapping: _("a dictionary"),
        Table: _("a DataFrame"),
        Whole: _("a number"),
    }
    return kinds.get(type(value), "None")


def _size(block: Floats) -> str:
    if block.ndim > 1:
        return _("a table of {shape}", shape=" × ".join(map(str, block.shape)))
    return _("{count} numbers", count=block.size) if block.ndim else _("one number")


def _shape(name: str, given: Floats, wanted: Floats, close: Tolerance) -> Seen:
    if given.T.shape == wanted.shape and close(given.T, wanted).all():
        return "transposed", _(
            "{name} has the right numbers, with rows and columns swapped.", name=name
        )
    return "wrong-shape", _(
        "{name} is {actual}, but should be {expected}.",
        name=name,
        actual=_size(given),
        expected=_size(wanted),
    )


def _pairs(track: list[Check]) -> tuple[Floats, Floats]:
    """Every actual number of the track, beside its expected one."""
    blocks = [(numbers(check.actual), numbers(check.expected)) for check in track]
    usable = [(a, e) for a, e in blocks if a is not None and e is not None and a.shape == e.shape]
    return np.hstack([a.ravel() for a, _e in usable]), np.hstack([e.ravel() for _a, e in usable])


@np.errstate(all="ignore")
def _numbers(
    name: str, given: Floats, wanted: Floats, pairs: tuple[Floats, Floats], close: Tolerance
) -> Seen:
    actual, expected = pairs
    if (~np.isfinite(actual) & np.isfinite(expected)).any():
        return "not-finite", _(
            "{name} holds NaN or infinity. Look for a division by zero, the root or logarithm of"
            " a negative number, or values that grow without bound.",
            name=name,
        )
    error = float(np.nanmax(np.abs(given - wanted)) / np.nanmax(np.abs(wanted)))
    digits = int(-math.log10(error)) if 0 < error < 1 else 0
    rounded = any(np.allclose(actual, expected.round(places), 0, 1e-12) for places in range(10))
    alike_throughout = np.allclose(actual, expected, 1e-4, 1e-4)
    single = digits >= 4 and np.array_equal(actual, actual.astype(np.float32))
    if (rounded and digits) or single or (digits >= 6 and alike_throughout):
        return "low-precision", _(
            "{name} is right to only about {digits} digits. Keep every number in float64,"
            " and do not round along the way.",
            name=name,
            digits=digits,
        )
    if not actual.any():
        return "wrong-value", _("{name} is all zeros. Check where you store it.", name=name)
    largest = int(np.argmax(np.nan_to_num(np.abs(expected))))
    factor = float(actual[largest] / expected[largest])
    if factor and actual.size > 1 and np.allclose(actual, factor * expected, 1e-8, 1e-9):
        if math.isclose(factor, -1):
            return "wrong-value", _("{name} has the right size and the opposite sign.", name=name)
        return "wrong-value", _(
            "{name} is always {factor} times the expected value. Check the constant factors.",
            name=name,
            factor=f"{factor:.6g}",
        )
    offset = float(actual[0] - expected[0])
    if actual.size > 2 and np.allclose(actual - offset, expected, 1e-11, 1e-9):
        return "wrong-value", _(
            "{name} is always off by {offset}.", name=name, offset=f"{offset:.6g}"
        )
    if wanted.size > 2:
        index = np.argwhere(~close(given, wanted))[0]
        return "wrong-value", _(
            "{name} first differs at index {index}. Work that entry out by hand and compare.",
            name=name,
            index=str(index.tolist()),
        )
    if digits > 1:
        return "wrong-value", _(
            "{name} agrees with the expected value to only {n} digits.", name=name, n=digits
        )
    return "wrong-value", _("{name} is not the expected value.", name=name)


def _table(name: str, actual: Table, expected: Table, close: Tolerance) -> Seen:
    def same(column: Value, other: Value) -> bool:
        return matches(column, other, close)

    if expected.index is not None and not same(actual.index, expected.index):
        return "wrong-value", _("{name} does not have the expected row labels.", name=name)
    if len(actual.columns) == len(expected.columns):
        in_place = all(map(same, actual.columns, expected.columns))
        all_there = all(any(same(a, e) for a in actual.columns) for e in expected.columns)
        if sorted(actual.names) == sorted(expected.names) and all_there:
            return "columns-swapped", _(
                "{name} has the right columns in the wrong order, or under each other's names.",
                name=name,
            )
        if in_place:
            return "column-names", _(
                "{name} has the right values, but its columns are called {actual}, not {expected}.",
                name=name,
                actual=", ".join(actual.names)[:200],
                expected=", ".join(expected.names),
            )
    if any(numbers(c) is None for c in actual.columns) and numbers(expected) is not None:
        return "wrong-value", _(
            "{name} holds text in place of numbers. Check the separator, header and types.",
            name=name,
        )
    if actual.shape != expected.shape:
        return "wrong-shape", _(
            "{name} has the shape {actual}, where {expected} is expected.",
            name=name,
            actual=actual.shape,
            expected=expected.shape,
        )
    columns = zip(expected.names, actual.columns, expected.columns, strict=True)
    column = next(column for column, given, wanted in columns if not same(given, wanted))
    return "wrong-value", _(
        "{name} first differs in the column {column}.", name=name, column=column
    )


def _figure(actual: Figure, expected: Figure, close: Tolerance) -> Seen:
    if not actual.axes:
        return "wrong-figure", _("Nothing was drawn. Plot the points with matplotlib or pandas.")
    best = [min((flaws(a, e, close) for a in actual.axes), key=len) for e in expected.axes]
    messages = {
        "points": _("The loose points are not the data. Draw each as a marker, not joined up."),
        "lines": _("A line is missing, extra, or does not pass through the expected points."),
        "bars": _("A bar is missing, extra, or of the wrong size."),
        "xlabel": _("The x axis has no label."),
        "ylabel": _("The y axis has no label."),
        "title": _("The plot has no title."),
        "legend": _("The plot has no legend, or nothing in it has a label."),
    }
    return "wrong-figure", " ".join(messages[part] for part in next(filter(None, best)))
