"""Explain why a name that the level asks for is not defined."""

import re
from difflib import get_close_matches

from msgspec.structs import replace

from grader.compare import Tolerance, find_difference
from grader.diagnosis.common_findings import combine, wrong_level
from grader.diagnosis.context import DiagnosisContext
from grader.grading.result import Finding
from grader.i18n import phrase
from grader.submission.level_detection import levels_answered
from grader.submission.regions_and_definitions import normalize_name
from grader.values import Mapping, Value

_MAX_NAME_CHARACTERS = 80
_MIN_NAME_SIMILARITY = 0.75


def find_missing_name(context: DiagnosisContext) -> list[Finding]:
    """Report a missing function or variable, with the likely reason if there is one."""
    failure = context.failure
    if not failure or failure.cause != "missing":
        return []
    name = failure.detail[:_MAX_NAME_CHARACTERS]
    finding = (
        _defined_in_text_cell(context, name)
        or _variables_with_other_names(context)
        or _file_for_another_level(context)
        or _nested_definition(context, name)
        or _function_with_similar_name(context, name)
        or _not_defined(name)
    )
    return [finding]


def _defined_in_text_cell(context: DiagnosisContext, name: str) -> Finding | None:
    definition = rf"(?m)^[ \t]*(def {re.escape(name)}\b|{re.escape(name)} ?=[^=])"
    for cell, text in context.line_finder.source.prose.items():
        if re.search(definition, text):
            message = phrase(
                "`{name}` is in cell {cell}, which is a text cell and is never run. "
                "Make it a code cell.",
                name=name,
                cell=cell,
            )
            return Finding(id="missing-function", phrase=message)
    return None


def _variables_with_other_names(context: DiagnosisContext) -> Finding | None:
    """Report the script's variables that hold what the missing ones should, in a public case."""
    if context.function:
        return None
    case = context.case
    step = replace(context.prepared.steps.step(case), try_each_variable=True)
    surveys = context.case_runner.session.ask(step)
    outcomes = [outcome for outcome in context.outcomes if outcome.case is case]

    findings = []
    for output_index, (outcome, survey) in enumerate(zip(outcomes, surveys, strict=True)):
        failure = outcome.failure
        if not failure or failure.cause != "missing" or not isinstance(survey, Mapping):
            continue
        variable = _variable_with_right_value(context, output_index, survey.entries)
        if variable:
            message = phrase(
                "There is no `{name}`, but your `{found}` holds its value. Rename it.",
                name=failure.detail[:_MAX_NAME_CHARACTERS],
                found=variable[:_MAX_NAME_CHARACTERS],
            )
            findings.append(Finding(id="missing-function", phrase=message))
    return combine(findings) if findings else None


def _variable_with_right_value(
    context: DiagnosisContext, output_index: int, variables: dict[str, Value]
) -> str | None:
    """Return the first of the file's own variables that holds a right value of one output."""
    case = context.case
    expected = context.prepared.expected
    right_values = [
        expected.outputs(solution, case)[output_index] for solution in expected.solutions
    ]
    tolerance = Tolerance(case.rtol, case.atol)
    for name, value in variables.items():
        is_right = any(not find_difference(value, right, tolerance) for right in right_values)
        if is_right and context.outline.defines(name):
            return name
    return None


def _file_for_another_level(context: DiagnosisContext) -> Finding | None:
    """Report a file that has nothing of this level, and defines only what another's stub does."""
    prepared = context.prepared
    outline = context.outline
    needed_names = prepared.declaration.required_names
    stubs = prepared.level.course.stubs
    if all(map(outline.defines, prepared.process_factory.functions or needed_names)):
        return None
    if not outline.regions and any(map(outline.defines, needed_names)):
        return None

    levels = levels_answered(outline, prepared.declaration.required_names_by_level(), stubs)
    if not levels or levels[0] == prepared.level.name:
        return None
    likely_level = levels[0]
    defines_nothing_else = all(map(stubs[likely_level].definition_span, outline.definitions))
    if defines_nothing_else and (outline.regions or outline.definitions):
        return wrong_level(likely_level, prepared.level.name)
    return None


def _nested_definition(context: DiagnosisContext, name: str) -> Finding | None:
    for line, code in context.line_finder.own_lines.items():
        if re.match(rf"\s+def {re.escape(name)}\b", code):
            message = phrase(
                "`{name}` is defined inside something else, so it cannot be called "
                "from outside. Unindent it.",
                name=name,
            )
            return Finding(id="missing-function", phrase=message, line=line)
    return None


def _function_with_similar_name(context: DiagnosisContext, name: str) -> Finding | None:
    if not context.function:
        return None
    needed_names = set(map(normalize_name, context.prepared.declaration.required_names))
    spellings = {normalize_name(own): own for own in context.outline.definitions}
    candidates = spellings.keys() - needed_names
    matches = get_close_matches(normalize_name(name), candidates, n=1, cutoff=_MIN_NAME_SIMILARITY)
    if not matches:
        return None

    similar = spellings[matches[0]]
    message = phrase(
        "There is no `{name}`, but there is `{found}`. If you meant that function, rename it.",
        name=name,
        found=similar,
    )
    line = context.line_finder.definition_line(similar)
    return Finding(id="missing-function", phrase=message, line=line)


def _not_defined(name: str) -> Finding:
    message = phrase(
        "The file does not define `{name}`. Keep the names that the task gives.", name=name
    )
    return Finding(id="missing-function", phrase=message)
