"""Say what can be seen of a wrong value that has no known cause."""

import ast
import re

from grader.compare import Difference
from grader.container_types import WrongContainer, wrong_container
from grader.diagnosis.code_facts import constant_result, parse_function
from grader.diagnosis.common_findings import (
    combine,
    function_gives_none,
    not_the_expected_value,
    variable_is_none,
    wrong_type_or_shape,
)
from grader.diagnosis.context import DiagnosisContext
from grader.diagnosis.wrong_numbers import describe_numbers, describe_shape
from grader.grading.outcomes import Outcome
from grader.grading.result import Finding
from grader.i18n import Phrase, Wording, joined, phrase
from grader.values import Array, Items, Mapping, Opaque, PlainFloat, Table, Value, Whole, as_numbers

_MAX_TYPE_NAME_CHARACTERS = 80
_MAX_QUOTED_CHARACTERS = 200
_ROUNDING = r"round|float32|float16|:\.\d+f"
_A_NUMBER = phrase("a number")
_TYPE_NAMES: dict[type, Phrase] = {
    bool: phrase("True or False"),
    int: _A_NUMBER,
    float: _A_NUMBER,
    PlainFloat: _A_NUMBER,
    Whole: _A_NUMBER,
    str: phrase("a string"),
    Array: phrase("an array"),
    Mapping: phrase("a dictionary"),
    Table: phrase("a DataFrame"),
}
_CONTAINER_NAMES = {
    "array": phrase("an array"),
    "complex": phrase("a complex number"),
    "deque": phrase("a deque"),
    "iterator": phrase("a generator or an iterator"),
    "list": phrase("a list"),
    "range": phrase("a range"),
    "tuple": phrase("a tuple"),
    "view": phrase("a view of a dictionary"),
}
_FIGURE_PROBLEMS = {
    "bars": phrase("A bar is missing, extra, or of the wrong size."),
    "empty": phrase("Nothing was drawn. Plot the points with matplotlib or pandas."),
    "legend": phrase("The plot has no legend, or nothing in it has a label."),
    "lines": phrase("A line is missing, extra, or does not pass through the expected points."),
    "points": phrase(
        "The points in the plot do not match the data. Draw each point as a marker, with no "
        "line between them."
    ),
    "title": phrase("The plot has no title."),
    "xlabel": phrase("The x axis has no label."),
    "ylabel": phrase("The y axis has no label."),
}


def find_wrong_value(context: DiagnosisContext) -> list[Finding]:
    """Describe the first wrong output. This is the last rule, and always reports something."""
    outputs = [outcome.output for outcome in context.wrong_in_case]
    if not context.function:
        outputs = outputs[:1]
    code_rounds = bool(re.search(_ROUNDING, context.own_code))
    findings = []
    for output in outputs:
        finding = describe_wrong_output(context.outcomes_of(output), code_rounds=code_rounds)
        if finding:
            findings.append(finding)

    first = findings[0]
    line = None
    if first.id == "low-precision":
        line = context.line_finder.matching_line(_ROUNDING, context.function)
    elif first.id == "wrong-value":
        # A later output, such as a history, may show where the values start to go wrong.
        first = combine([finding for finding in findings if finding.id == "wrong-value"])
        first = first.followed_by(*_result_never_changed(context))
    return [first.at(line or context.line_finder.only_line(context.function))]


def _result_never_changed(context: DiagnosisContext) -> list[Phrase]:
    """Say so if the function returns a variable that still has its starting number."""
    definition = parse_function(context.outline, context.function or "")
    constant = constant_result(definition) if definition else None
    if not constant:
        return []
    name, assignment = constant
    message = phrase(
        "It returns `{name}`, which is set to {value} and never changed.",
        name=name[:_MAX_TYPE_NAME_CHARACTERS],
        value=ast.unparse(assignment.value)[:_MAX_TYPE_NAME_CHARACTERS],
    )
    return [message]


def describe_wrong_output(outcomes: list[Outcome], *, code_rounds: bool = False) -> Finding | None:
    """Describe the first wrong one of an output's outcomes, which must be public.

    `code_rounds` says that the student's code rounds numbers or lowers their precision.
    """
    outcome = next((outcome for outcome in outcomes if not outcome.right), outcomes[0])
    difference = outcome.difference
    if not difference:
        return None
    return (
        _describe_by_type(outcome, difference)
        or _describe_by_difference(outcome, difference, outcomes, code_rounds=code_rounds)
        or _describe_other(outcome, difference)
    )


def _describe_by_type(outcome: Outcome, difference: Difference) -> Finding | None:
    """Describe None, a wrong container, a table or a truth value."""
    label = outcome.label
    actual = outcome.actual
    expected = outcome.expected
    if actual is None:
        return _describe_none(outcome)
    container = wrong_container(actual, expected)
    if container:
        return _describe_container(label, container)

    if difference.kind == "row-labels":
        message = phrase("{name} does not have the expected row labels.", name=label)
        return Finding(id="wrong-value", phrase=message)
    if isinstance(actual, Table) and isinstance(expected, Table):
        return _describe_table(label, actual, expected, difference)
    if isinstance(actual, bool) and isinstance(expected, bool):
        message = phrase(
            "{name} is {truth}, but should be {expected}.",
            name=label,
            truth=str(actual),
            expected=str(expected),
        )
        return Finding(id="wrong-value", phrase=message)
    return None


def _describe_by_difference(
    outcome: Outcome, difference: Difference, outcomes: list[Outcome], *, code_rounds: bool
) -> Finding | None:
    """Describe a figure, a text or an array of numbers."""
    actual = as_numbers(outcome.actual)
    expected = as_numbers(outcome.expected)
    match difference.kind:
        case "figure":
            message = joined(_FIGURE_PROBLEMS[part] for part in difference.parts)
            return Finding(id="wrong-figure", phrase=message)
        case "line":
            return _describe_text(outcome, line=difference.position + 1)
        case "transposed":
            message = phrase(
                "{name} has the right numbers, with rows and columns swapped.", name=outcome.label
            )
            return Finding(id="transposed", phrase=message)
        case "number" if actual is not None and expected is not None:
            return describe_numbers(outcome, actual, expected, outcomes, code_rounds=code_rounds)
        case "shape" if actual is not None and expected is not None:
            return describe_shape(outcome, actual, expected)
    return None


def _describe_other(outcome: Outcome, difference: Difference) -> Finding:
    """Name the two types if they are what differs. Otherwise say only that the value is wrong."""
    # Two ordered containers get here only for what they hold, since their types did not count.
    are_sequences = _is_sequence(outcome.actual) and _is_sequence(outcome.expected)
    actual = _type_name(outcome.actual)
    expected = _type_name(outcome.expected)
    if difference.kind != "type" or are_sequences or actual == expected:
        return not_the_expected_value(outcome.label)
    return wrong_type_or_shape(outcome.label, actual, expected)


def _is_sequence(value: Value) -> bool:
    return isinstance(value, Items) and value.ordered


def _type_name(value: Value) -> Wording:
    """Return the words for a value's type, such as "a list"."""
    match value:
        case Items(ordered=False):
            return phrase("a set")
        case Items():
            return _CONTAINER_NAMES.get(value.kind, phrase("a list or tuple"))
        case Table(is_series=True):
            return phrase("a Series")
        case Opaque(type_name):
            return phrase("an object of type {name}", name=type_name[:_MAX_TYPE_NAME_CHARACTERS])
    return _TYPE_NAMES.get(type(value), "None")


def _describe_none(outcome: Outcome) -> Finding:
    if not outcome.case.function:
        return variable_is_none(outcome.output)
    return function_gives_none(outcome.case.function)


def _describe_text(outcome: Outcome, line: int) -> Finding:
    """Say where a written file, or the printed output, first differs."""
    if outcome.case.writes:
        message = phrase(
            "Line {line} of `{name}` is not as expected.", line=line, name=outcome.output
        )
    else:
        message = phrase("The first difference is on line {line} of the output.", line=line)
    return Finding(id="wrong-output", phrase=message)


def _describe_container(label: str, wrong: WrongContainer) -> Finding:
    actual = _type_name(wrong.actual)
    expected = _type_name(wrong.expected)
    if actual == expected:
        return not_the_expected_value(label)
    if wrong.path == "":
        return wrong_type_or_shape(label, actual, expected)

    if wrong.path is None:
        message = phrase(
            "In {name}, an item of a set is {actual}, but should be {expected}.",
            name=label,
            actual=actual,
            expected=expected,
        )
    else:
        message = phrase(
            "In {name}, the item {path} is {actual}, but should be {expected}.",
            name=label,
            path=wrong.path[:_MAX_QUOTED_CHARACTERS],
            actual=actual,
            expected=expected,
        )
    return Finding(id="wrong-shape", phrase=message)


def _describe_table(label: str, actual: Table, expected: Table, difference: Difference) -> Finding:
    if difference.kind == "column-order":
        message = phrase(
            "{name} has the right columns, but their order is wrong or their names are swapped.",
            name=label,
        )
        return Finding(id="columns-swapped", phrase=message)

    if difference.kind == "column-names":
        message = phrase(
            "{name} has the right values, but its columns are called {actual}, not {expected}.",
            name=label,
            actual=", ".join(actual.names)[:_MAX_QUOTED_CHARACTERS],
            expected=", ".join(expected.names),
        )
        return Finding(id="column-names", phrase=message)

    has_text = any(as_numbers(column) is None for column in actual.columns)
    if has_text and as_numbers(expected) is not None:
        message = phrase(
            "{name} holds text in place of numbers. Check the separator, header and types.",
            name=label,
        )
        return Finding(id="wrong-value", phrase=message)

    if difference.kind == "cell":
        if expected.is_series:
            return not_the_expected_value(label)
        message = phrase(
            "{name} first differs in the column {column}.", name=label, column=difference.parts[0]
        )
        return Finding(id="wrong-value", phrase=message)

    message = phrase(
        "{name} has the shape {actual}, where {expected} is expected.",
        name=label,
        actual=str(actual.shape),
        expected=str(expected.shape),
    )
    return Finding(id="wrong-shape", phrase=message)
