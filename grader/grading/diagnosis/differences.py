"""Say what can be seen of a wrong value that matches no known mistake."""

import math

import numpy as np

from grader.grading.compare import Difference
from grader.grading.outcomes import Outcome
from grader.i18n import Phrase, Words, joined, phrase
from grader.values import Array, Floats, Items, Mapping, Opaque, Table, Value, Whole, numbers

_KINDS: dict[type, str] = {
    float: "kind.number",
    Whole: "kind.number",
    str: "kind.string",
    Array: "kind.array",
    Items: "kind.list",
    Mapping: "kind.dictionary",
    Table: "kind.table",
}


def describe(track: list[Outcome]) -> Phrase:
    """`track` holds the public outcomes of one output, at least one of them wrong."""
    outcome, found = next((o, o.difference) for o in track if o.difference)
    name, actual, expected = outcome.label, outcome.actual, outcome.expected
    if actual is None and outcome.case.function:
        return phrase("returns-none", name=outcome.case.function)
    if isinstance(actual, Table) and isinstance(expected, Table):
        return _table(name, actual, expected, found)
    given, wanted = numbers(actual), numbers(expected)
    match found.what:
        case "figure":
            return joined(phrase(f"wrong-figure.{part}") for part in found.parts)
        case "line":
            return phrase("wrong-output", line=found.at + 1)
        case "transposed":
            return phrase("transposed", name=name)
        case "number" if given is not None and wanted is not None:
            return _numbers(name, given, wanted, _pairs(track), found.at)
        case "shape" if given is not None and wanted is not None:
            is_, due = _size(given), _size(wanted)
        case _:
            is_, due = _kind(actual), _kind(expected)
    if is_ == due:
        return phrase("wrong-value", name=name)
    return phrase("wrong-shape", name=name, actual=is_, expected=due)


def _kind(value: Value) -> Words:
    if isinstance(value, Items) and not value.ordered:
        return phrase("kind.set")
    if isinstance(value, Opaque):
        return phrase("kind.object", name=value.type_name[:80])
    return phrase(_KINDS[type(value)]) if type(value) in _KINDS else "None"


def _size(block: Floats) -> Words:
    if block.ndim > 1:
        return phrase("size.table", shape=" × ".join(map(str, block.shape)))
    return phrase("size.several", count=block.size) if block.ndim else phrase("size.one")


def _pairs(track: list[Outcome]) -> tuple[Floats, Floats]:
    """Every actual number of the track, beside its expected one."""
    blocks = [(numbers(outcome.actual), numbers(outcome.expected)) for outcome in track]
    usable = [(a, e) for a, e in blocks if a is not None and e is not None and a.shape == e.shape]
    return np.hstack([a.ravel() for a, _e in usable]), np.hstack([e.ravel() for _a, e in usable])


@np.errstate(all="ignore")
def _numbers(
    name: str, given: Floats, wanted: Floats, pairs: tuple[Floats, Floats], at: int
) -> Phrase:
    actual, expected = pairs
    if (~np.isfinite(actual) & np.isfinite(expected)).any():
        return phrase("not-finite", name=name)
    error = float(np.nanmax(np.abs(given - wanted)) / np.nanmax(np.abs(wanted)))
    digits = int(-math.log10(error)) if 0 < error < 1 else 0
    rounded = any(np.allclose(actual, expected.round(places), 0, 1e-12) for places in range(10))
    alike_throughout = np.allclose(actual, expected, 1e-4, 1e-4)
    single = digits >= 4 and np.array_equal(actual, actual.astype(np.float32))
    if (rounded and digits) or single or (digits >= 6 and alike_throughout):
        return phrase("low-precision", name=name, digits=digits)
    if not actual.any():
        return phrase("wrong-value.zeros", name=name)
    largest = int(np.argmax(np.nan_to_num(np.abs(expected))))
    factor = float(actual[largest] / expected[largest])
    if factor and actual.size > 1 and np.allclose(actual, factor * expected, 1e-8, 1e-9):
        if math.isclose(factor, -1):
            return phrase("wrong-value.sign", name=name)
        return phrase("wrong-value.factor", name=name, factor=f"{factor:.6g}")
    offset = float(actual[0] - expected[0])
    if actual.size > 2 and np.allclose(actual - offset, expected, 1e-11, 1e-9):
        return phrase("wrong-value.offset", name=name, offset=f"{offset:.6g}")
    if wanted.size > 2:
        return phrase(
            "wrong-value.index",
            name=name,
            index=str(list(map(int, np.unravel_index(at, wanted.shape)))),
        )
    if digits > 1:
        return phrase("wrong-value.digits", name=name, n=digits)
    return phrase("wrong-value", name=name)


def _table(name: str, actual: Table, expected: Table, found: Difference) -> Phrase:
    match found.what:
        case "row-labels":
            return phrase("wrong-value.row-labels", name=name)
        case "column-order":
            return phrase("columns-swapped", name=name)
        case "column-names":
            return phrase(
                "column-names",
                name=name,
                actual=", ".join(actual.names)[:200],
                expected=", ".join(expected.names),
            )
    if any(numbers(c) is None for c in actual.columns) and numbers(expected) is not None:
        return phrase("wrong-value.text", name=name)
    if found.what == "cell":
        return phrase("wrong-value.column", name=name, column=found.parts[0])
    return phrase(
        "wrong-shape.table", name=name, actual=str(actual.shape), expected=str(expected.shape)
    )
