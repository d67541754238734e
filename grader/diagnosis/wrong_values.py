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
_KINDS: dict[type, Phrase] = {
    bool: phrase("True or False"),
    int: phrase("a number"),
    float: phrase("a number"),
    PlainFloat: phrase("a number"),
    Whole: phrase("a number"),
    str: phrase("a string"),
    Array: phrase("an array"),
    Mapping: phrase("a dictionary"),
    Table: phrase("a DataFrame"),
}
_CONTAINERS = {
    "array": phrase("an array"),
    "complex": phrase("a complex number"),
    "deque": phrase("a deque"),
    "iterator": phrase("a generator or an iterator"),
    "list": phrase("a list"),
    "range": phrase("a range"),
    "tuple": phrase("a tuple"),
    "view": phrase("a view of a dictionary"),
}
_FIGURE_PARTS = {
    "bars": phrase("A bar is missing, extra, or of the wrong size."),
    "empty": phrase("Nothing was drawn. Plot the points with matplotlib or pandas."),
    "legend": phrase("The plot has no legend, or nothing in it has a label."),
    "lines": phrase("A line is missing, extra, or does not pass through the expected points."),
    "points": phrase("The loose points are not the data. Draw each as a marker, not joined up."),
    "title": phrase("The plot has no title."),
    "xlabel": phrase("The x axis has no label."),
    "ylabel": phrase("The y axis has no label."),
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
    return [
        seen[0].followed_by(*(more.phrase for more in alike[1:])).at(line or lines.only(function))
    ]


def describe(track: list[Outcome], rounds: bool = False) -> Finding | None:
    """`track` holds one output's outcomes. The first wrong one is public, and is described."""
    outcome = next((outcome for outcome in track if not outcome.right), track[0])
    if not (found := outcome.difference):
        return None
    name, actual, expected = outcome.label, outcome.actual, outcome.expected
    if actual is None:
        if outcome.case.function:
            return Finding(
                "returns-none",
                phrase(
                    "`{name}` gives None. Check that it ends with `return`, and sets "
                    "what it returns.",
                    name=outcome.case.function,
                ),
            )
        return Finding(
            "returns-none",
            phrase("`{name}` is still None. Set it between the markers.", name=outcome.output),
        )
    if container := wrong_container(actual, expected):
        return _container(name, container)
    if found.what == "row-labels":
        return Finding(
            "wrong-value", phrase("{name} does not have the expected row labels.", name=name)
        )
    if isinstance(actual, Table) and isinstance(expected, Table):
        return _table(name, actual, expected, found)
    if isinstance(actual, bool) and isinstance(expected, bool):
        return Finding(
            "wrong-value",
            phrase(
                "{name} is {truth}, but should be {expected}.",
                name=name,
                truth=str(actual),
                expected=str(expected),
            ),
        )
    given, wanted = numbers(actual), numbers(expected)
    match found.what:
        case "figure":
            return Finding("wrong-figure", joined(_FIGURE_PARTS[part] for part in found.parts))
        case "line" if outcome.case.writes:
            return Finding(
                "wrong-output",
                phrase(
                    "Line {line} of `{name}` is not as expected.",
                    line=found.at + 1,
                    name=outcome.output,
                ),
            )
        case "line":
            return Finding(
                "wrong-output",
                phrase("The output first differs on its line {line}.", line=found.at + 1),
            )
        case "transposed":
            return Finding(
                "transposed",
                phrase("{name} has the right numbers, with rows and columns swapped.", name=name),
            )
        case "number" if given is not None and wanted is not None:
            return _numbers(track, outcome, given, wanted, rounds)
        case "shape" if given is not None and wanted is not None:
            return _shape(name, given, wanted, Tolerance(outcome.case.rtol, outcome.case.atol))
    # Two ordered containers get here only for what they hold, since their types did not count.
    are_sequences = all(isinstance(one, Items) and one.ordered for one in (actual, expected))
    if found.what != "type" or are_sequences or _kind(actual) == _kind(expected):
        return Finding("wrong-value", phrase("{name} is not the expected value.", name=name))
    return Finding(
        "wrong-shape",
        phrase(
            "{name} is {actual}, but should be {expected}.",
            name=name,
            actual=_kind(actual),
            expected=_kind(expected),
        ),
    )


def _container(name: str, wrong: WrongContainer) -> Finding:
    actual = _kind(wrong.actual)
    expected = _kind(wrong.expected)
    if actual == expected:
        return Finding("wrong-value", phrase("{name} is not the expected value.", name=name))
    if wrong.path is None:
        return Finding(
            "wrong-shape",
            phrase(
                "In {name}, an item of a set is {actual}, but should be {expected}.",
                name=name,
                actual=actual,
                expected=expected,
            ),
        )
    if wrong.path:
        path = wrong.path[:200]
        return Finding(
            "wrong-shape",
            phrase(
                "In {name}, the item {path} is {actual}, but should be {expected}.",
                name=name,
                path=path,
                actual=actual,
                expected=expected,
            ),
        )
    return Finding(
        "wrong-shape",
        phrase(
            "{name} is {actual}, but should be {expected}.",
            name=name,
            actual=actual,
            expected=expected,
        ),
    )


def _kind(value: Value) -> Wording:
    if isinstance(value, Items):
        return (
            _CONTAINERS.get(value.kind, phrase("a list or tuple"))
            if value.ordered
            else phrase("a set")
        )
    if isinstance(value, Table) and value.is_series:
        return phrase("a Series")
    if isinstance(value, Opaque):
        return phrase("an object of type {name}", name=value.type_name[:80])
    return _KINDS.get(type(value), "None")


def _shape(name: str, given: Floats, wanted: Floats, close: Tolerance) -> Finding:
    def size(block: Floats) -> Phrase:
        if not block.size:
            return phrase("empty")
        if block.ndim > 1:
            return phrase("a table of {shape}", shape=" × ".join(map(str, block.shape)))
        return phrase("{count} numbers", count=block.size) if block.ndim else phrase("one number")

    problem = Finding(
        "wrong-shape",
        phrase(
            "{name} is {actual}, but should be {expected}.",
            name=name,
            actual=size(given),
            expected=size(wanted),
        ),
    )
    if given.ndim == wanted.ndim > 0 and min(len(given), len(wanted)) > 2:
        ends = {
            phrase("The first is extra, and the rest are right."): (given[1:], wanted),
            phrase("The last is extra, and the rest are right."): (given[:-1], wanted),
            phrase("The first is missing, and the rest are right."): (given, wanted[1:]),
            phrase("The last is missing, and the rest are right."): (given, wanted[:-1]),
        }
        for key, (ours, theirs) in ends.items():
            if not difference(Array.of(ours), Array.of(theirs), close):
                return problem.followed_by(key)
    return problem


@np.errstate(all="ignore")
def _numbers(
    track: list[Outcome], outcome: Outcome, given: Floats, wanted: Floats, rounds: bool
) -> Finding:
    name, finite = outcome.label, np.isfinite(wanted)
    if (~np.isfinite(given) & finite).any():
        return Finding(
            "not-finite",
            phrase(
                "{name} holds NaN or infinity. Look for a division by zero, the root "
                "or logarithm of a negative number, or values that grow without "
                "bound.",
                name=name,
            ),
        )
    if finite.all() and (pattern := _pattern(track, name, given, wanted)):
        return pattern
    error = np.abs(given - wanted).max() / np.abs(wanted).max()
    digits = int(-math.log10(error)) if 0 < error < 1 else 0
    single = digits >= 5 and np.array_equal(given, given.astype(np.float32))
    if single or (rounds and digits >= 2):
        return Finding(
            "low-precision",
            phrase(
                "{name} is right to only about {digits} digits. Keep every number in "
                "float64, and do not round along the way.",
                name=name,
                digits=digits,
            ),
        )
    if digits < 6 and wanted.size > 2 and outcome.difference:
        index = [int(n) for n in np.unravel_index(outcome.difference.at, wanted.shape)]
        return Finding(
            "wrong-value",
            phrase(
                "{name} first differs at index {index}. Work that entry out by hand and compare.",
                name=name,
                index=str(index),
            ),
        )
    if digits > 2:
        return Finding(
            "wrong-value",
            phrase(
                "{name} agrees with the expected value to only {n} digits.", name=name, n=digits
            ),
        )
    return Finding("wrong-value", phrase("{name} is not the expected value.", name=name))


def _pattern(track: list[Outcome], name: str, given: Floats, wanted: Floats) -> Finding | None:
    """What holds in every case. It is worked out from a public one; the hidden only confirm it."""
    blocks = [(numbers(outcome.actual), numbers(outcome.expected)) for outcome in track]
    usable = [(a, e) for a, e in blocks if a is not None and e is not None and a.shape == e.shape]
    actual, expected = (np.hstack([pair[side].ravel() for pair in usable]) for side in (0, 1))
    if len(usable) < len(track) or len(np.unique(expected)) < 3:
        return None
    if np.abs(actual).max() < 1e-12:
        return Finding("wrong-value", phrase("{name} is zero in every case.", name=name))
    largest = np.unravel_index(np.argmax(np.abs(wanted)), wanted.shape)
    factor, offset = given[largest] / wanted[largest], given[largest] - wanted[largest]
    if np.isfinite(factor) and abs(factor - 1) > 1e-5 and _near(actual, factor * expected):
        if math.isclose(factor, -1):
            return Finding(
                "wrong-value", phrase("{name} has the right size and the opposite sign.", name=name)
            )
        return Finding(
            "wrong-value",
            phrase(
                "{name} is always {factor} times the expected value. Check the constant factors.",
                name=name,
                factor=f"{factor:.6g}",
            ),
        )
    if abs(offset) > 1e-7 and _near(actual - offset, expected):
        return Finding(
            "wrong-value",
            phrase("{name} is always off by {offset}.", name=name, offset=f"{offset:.6g}"),
        )
    return None


def _near(actual: Floats, expected: Floats) -> bool:
    return bool(np.allclose(actual, expected, 1e-10, 1e-10))


def _table(name: str, actual: Table, expected: Table, found: Difference) -> Finding:
    match found.what:
        case "column-order":
            return Finding(
                "columns-swapped",
                phrase(
                    "{name} has the right columns in the wrong order, or under each other's names.",
                    name=name,
                ),
            )
        case "column-names":
            given, due = ", ".join(actual.names)[:200], ", ".join(expected.names)
            return Finding(
                "column-names",
                phrase(
                    "{name} has the right values, but its columns are called {actual}, "
                    "not {expected}.",
                    name=name,
                    actual=given,
                    expected=due,
                ),
            )
    if any(numbers(c) is None for c in actual.columns) and numbers(expected) is not None:
        return Finding(
            "wrong-value",
            phrase(
                "{name} holds text in place of numbers. Check the separator, header and types.",
                name=name,
            ),
        )
    if found.what == "cell" and expected.is_series:
        return Finding("wrong-value", phrase("{name} is not the expected value.", name=name))
    if found.what == "cell":
        return Finding(
            "wrong-value",
            phrase(
                "{name} first differs in the column {column}.", name=name, column=found.parts[0]
            ),
        )
    given, due = str(actual.shape), str(expected.shape)
    return Finding(
        "wrong-shape",
        phrase(
            "{name} has the shape {actual}, where {expected} is expected.",
            name=name,
            actual=given,
            expected=due,
        ),
    )
