"""Say what can be seen of a wrong value that has no known cause."""

import math
import re

import numpy as np

from grader.diagnosis.context import DiagnosisContext
from grader.grading.compare import Difference, Tolerance, difference
from grader.grading.container_types import WrongContainer, wrong_container
from grader.grading.outcomes import Outcome
from grader.grading.result import Finding
from grader.i18n import Phrase, Wording, joined, phrase
from grader.values import (
    Array,
    Floats,
    Items,
    Mapping,
    Opaque,
    PlainFloat,
    Table,
    Value,
    Whole,
    numbers,
)

_ROUNDING = r"round|float32|float16|:\.\d+f"
_KINDS: dict[type, str] = {
    bool: "kind.truth",
    int: "kind.number",
    float: "kind.number",
    PlainFloat: "kind.number",
    Whole: "kind.number",
    str: "kind.string",
    Array: "kind.array",
    Mapping: "kind.dictionary",
    Table: "kind.table",
}
_CONTAINERS = {
    "array": "kind.array",
    "complex": "kind.complex",
    "deque": "kind.deque",
    "iterator": "kind.iterator",
    "list": "kind.plain-list",
    "range": "kind.range",
    "tuple": "kind.tuple",
    "view": "kind.view",
}


def wrong_value(suspect: DiagnosisContext) -> list[Finding]:
    first, function, lines = suspect.first, suspect.function, suspect.lines
    outputs = [o.output for o in suspect.outcomes if o.case is first.case and not o.right]
    rounds = bool(re.search(_ROUNDING, suspect.code))
    tracks = map(suspect.track, outputs[: None if function else 1])
    seen = [said for track in tracks if (said := describe(track, rounds))]
    line = lines.matching(_ROUNDING, function) if seen[0].id == "low-precision" else None
    # A later output, such as a history, may show where it starts.
    alike = [other for other in seen if other.id == seen[0].id == "wrong-value"]
    return [Finding.of(joined(alike or seen[:1]), line or lines.only(function))]


def describe(track: list[Outcome], rounds: bool = False) -> Phrase | None:
    """`track` holds one output's outcomes. The first wrong one is public, and is described."""
    outcome = next((outcome for outcome in track if not outcome.right), track[0])
    if not (found := outcome.difference):
        return None
    name, actual, expected = outcome.label, outcome.actual, outcome.expected
    if actual is None:
        if outcome.case.function:
            return phrase("returns-none", name=outcome.case.function)
        return phrase("returns-none.variable", name=outcome.output)
    if container := wrong_container(actual, expected):
        return _container(name, container)
    if found.what == "row-labels":
        return phrase("wrong-value.row-labels", name=name)
    if isinstance(actual, Table) and isinstance(expected, Table):
        return _table(name, actual, expected, found)
    if isinstance(actual, bool) and isinstance(expected, bool):
        return phrase("wrong-value.truth", name=name, actual=str(actual), expected=str(expected))
    given, wanted = numbers(actual), numbers(expected)
    match found.what:
        case "figure":
            return joined(phrase(f"wrong-figure.{part}") for part in found.parts)
        case "line" if outcome.case.writes:
            return phrase("wrong-output.file", line=found.at + 1, name=outcome.output)
        case "line":
            return phrase("wrong-output", line=found.at + 1)
        case "transposed":
            return phrase("transposed", name=name)
        case "number" if given is not None and wanted is not None:
            return _numbers(track, outcome, given, wanted, rounds)
        case "shape" if given is not None and wanted is not None:
            return _shape(name, given, wanted, Tolerance(outcome.case.rtol, outcome.case.atol))
    # Two ordered containers get here only for what they hold, since their types did not count.
    are_sequences = all(isinstance(one, Items) and one.ordered for one in (actual, expected))
    if found.what != "type" or are_sequences or _kind(actual) == _kind(expected):
        return phrase("wrong-value", name=name)
    return phrase("wrong-shape", name=name, actual=_kind(actual), expected=_kind(expected))


def _container(name: str, wrong: WrongContainer) -> Phrase:
    actual = _kind(wrong.actual)
    expected = _kind(wrong.expected)
    if actual == expected:
        return phrase("wrong-value", name=name)
    if wrong.path is None:
        return phrase("wrong-shape.in-set", name=name, actual=actual, expected=expected)
    if wrong.path:
        path = wrong.path[:200]
        return phrase("wrong-shape.item", name=name, path=path, actual=actual, expected=expected)
    return phrase("wrong-shape", name=name, actual=actual, expected=expected)


def _kind(value: Value) -> Wording:
    if isinstance(value, Items):
        return phrase(_CONTAINERS.get(value.kind, "kind.list") if value.ordered else "kind.set")
    if isinstance(value, Table) and value.is_series:
        return phrase("kind.series")
    if isinstance(value, Opaque):
        return phrase("kind.object", name=value.type_name[:80])
    return phrase(_KINDS[type(value)]) if type(value) in _KINDS else "None"


def _shape(name: str, given: Floats, wanted: Floats, close: Tolerance) -> Phrase:
    def size(block: Floats) -> Phrase:
        if not block.size:
            return phrase("size.none")
        if block.ndim > 1:
            return phrase("size.table", shape=" × ".join(map(str, block.shape)))
        return phrase("size.several", count=block.size) if block.ndim else phrase("size.one")

    problem = phrase("wrong-shape", name=name, actual=size(given), expected=size(wanted))
    if given.ndim == wanted.ndim > 0 and min(len(given), len(wanted)) > 2:
        ends = {
            "ends.extra-first": (given[1:], wanted),
            "ends.extra-last": (given[:-1], wanted),
            "ends.lacks-first": (given, wanted[1:]),
            "ends.lacks-last": (given, wanted[:-1]),
        }
        for key, (ours, theirs) in ends.items():
            if not difference(Array.of(ours), Array.of(theirs), close):
                return joined([problem, phrase(key)])
    return problem


@np.errstate(all="ignore")
def _numbers(
    track: list[Outcome], outcome: Outcome, given: Floats, wanted: Floats, rounds: bool
) -> Phrase:
    name, finite = outcome.label, np.isfinite(wanted)
    if (~np.isfinite(given) & finite).any():
        return phrase("not-finite", name=name)
    if finite.all() and (pattern := _pattern(track, name, given, wanted)):
        return pattern
    error = np.abs(given - wanted).max() / np.abs(wanted).max()
    digits = int(-math.log10(error)) if 0 < error < 1 else 0
    single = digits >= 5 and np.array_equal(given, given.astype(np.float32))
    if single or (rounds and digits >= 2):
        return phrase("low-precision", name=name, digits=digits)
    if digits < 6 and wanted.size > 2 and outcome.difference:
        index = [int(n) for n in np.unravel_index(outcome.difference.at, wanted.shape)]
        return phrase("wrong-value.index", name=name, index=str(index))
    if digits > 2:
        return phrase("wrong-value.digits", name=name, n=digits)
    return phrase("wrong-value", name=name)


def _pattern(track: list[Outcome], name: str, given: Floats, wanted: Floats) -> Phrase | None:
    """What holds in every case. It is worked out from a public one; the hidden only confirm it."""
    blocks = [(numbers(outcome.actual), numbers(outcome.expected)) for outcome in track]
    usable = [(a, e) for a, e in blocks if a is not None and e is not None and a.shape == e.shape]
    actual, expected = (np.hstack([pair[side].ravel() for pair in usable]) for side in (0, 1))
    if len(usable) < len(track) or len(np.unique(expected)) < 3:
        return None
    if np.abs(actual).max() < 1e-12:
        return phrase("wrong-value.zeros", name=name)
    largest = np.unravel_index(np.argmax(np.abs(wanted)), wanted.shape)
    factor, offset = given[largest] / wanted[largest], given[largest] - wanted[largest]
    if np.isfinite(factor) and abs(factor - 1) > 1e-5 and _near(actual, factor * expected):
        if math.isclose(factor, -1):
            return phrase("wrong-value.sign", name=name)
        return phrase("wrong-value.factor", name=name, factor=f"{factor:.6g}")
    if abs(offset) > 1e-7 and _near(actual - offset, expected):
        return phrase("wrong-value.offset", name=name, offset=f"{offset:.6g}")
    return None


def _near(actual: Floats, expected: Floats) -> bool:
    return bool(np.allclose(actual, expected, 1e-10, 1e-10))


def _table(name: str, actual: Table, expected: Table, found: Difference) -> Phrase:
    match found.what:
        case "column-order":
            return phrase("columns-swapped", name=name)
        case "column-names":
            given, due = ", ".join(actual.names)[:200], ", ".join(expected.names)
            return phrase("column-names", name=name, actual=given, expected=due)
    if any(numbers(c) is None for c in actual.columns) and numbers(expected) is not None:
        return phrase("wrong-value.text", name=name)
    if found.what == "cell" and expected.is_series:
        return phrase("wrong-value", name=name)
    if found.what == "cell":
        return phrase("wrong-value.column", name=name, column=found.parts[0])
    given, due = str(actual.shape), str(expected.shape)
    return phrase("wrong-shape.table", name=name, actual=given, expected=due)
