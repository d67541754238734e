"""Report a function that is right except for its name, its arguments or its results."""

from grader.diagnosis.common_findings import combine
from grader.diagnosis.context import DiagnosisContext
from grader.diagnosis.interface_search import (
    MAX_RESULTS,
    WHOLE_VALUE,
    Interface,
    call_arguments,
    find_interface,
)
from grader.grading.outcomes import STUB_FORM
from grader.grading.result import Finding
from grader.i18n import phrase, verbatim
from grader.submission.regions_and_definitions import normalize_name

_MAX_FUNCTIONS = 12


def find_reordered_parameters(context: DiagnosisContext) -> list[Finding]:
    """Look for a wrong interface if the `def` line lists the arguments in another order."""
    parameters = list(map(normalize_name, context.outline.parameters(context.function or "")))
    arguments = list(map(normalize_name, call_arguments(context.case)))
    is_reordered = parameters != arguments and sorted(parameters) == sorted(arguments)
    if is_reordered and context.first_wrong.has_value:
        return find_wrong_interface(context)
    return []


def find_wrong_interface(context: DiagnosisContext) -> list[Finding]:
    """Report how the function differs from the one asked for, if another call shows it right."""
    name = context.function
    if not name or context.case.hidden:
        return []
    interface = _best_interface(context, name)
    if not interface:
        return []

    line_finder = context.line_finder
    differences = [
        _wrong_name(name, interface),
        _wrong_argument_order(context, interface),
        _wrong_results(context, interface),
    ]
    findings = [finding for finding in differences if finding]
    if not findings:
        if interface.form == context.form:
            return []
        return [_wrong_form(context, interface).at(line_finder.only_line(name))]

    if findings[0].id in ("results-swapped", "wrong-shape"):
        line = line_finder.matching_line(r"\breturn\b", interface.function)
    else:
        line = line_finder.definition_line(interface.function)
    if len(interface.positions) == len(context.case.outputs):
        return [combine(findings, phrase("It is otherwise right.")).at(line)]
    return [combine(findings).at(line)]


def _best_interface(context: DiagnosisContext, name: str) -> Interface | None:
    """Return the interface with the most right outputs. If `name` is missing, try other names."""
    functions = [name]
    failure = context.failure
    if failure and failure.cause == "missing" and failure.detail == name:
        asked_for = set(map(normalize_name, context.prepared.process_factory.functions))
        functions = [
            own for own in context.outline.definitions if normalize_name(own) not in asked_for
        ]

    interfaces = []
    for function in functions[:_MAX_FUNCTIONS]:
        interface = find_interface(context, function)
        if interface:
            interfaces.append(interface)
    return max(interfaces, key=lambda interface: len(interface.positions), default=None)


def _wrong_name(name: str, interface: Interface) -> Finding | None:
    if interface.function == name:
        return None
    message = phrase(
        "There is no `{name}`, but your `{found}` does that job. Rename it.",
        name=name,
        found=interface.function,
    )
    return Finding(id="missing-function", phrase=message)


def _wrong_argument_order(context: DiagnosisContext, interface: Interface) -> Finding | None:
    if not interface.argument_order:
        return None
    arguments = call_arguments(context.case)
    message = phrase(
        "`{name}` takes its arguments in another order, ({order}), but it is called as `{call}`.",
        name=interface.function,
        call=context.case.code,
        order=", ".join(arguments[index] for index in interface.argument_order),
    )
    return Finding(id="wrong-signature", phrase=message)


def _wrong_results(context: DiagnosisContext, interface: Interface) -> Finding | None:
    """Report results that are too few, too many, or in another order."""
    outputs = list(context.case.outputs)
    positions = interface.positions
    if len(positions) < len(outputs):
        message = phrase(
            "`{name}` returns only {found}, which is right. It must return ({expected}), together.",
            name=interface.function,
            found=", ".join(sorted(positions, key=lambda output: positions[output])),
            expected=", ".join(outputs),
        )
        return Finding(id="wrong-shape", phrase=message)

    if len(outputs) == 1 and positions[outputs[0]] != WHOLE_VALUE:
        message = phrase(
            "`{name}` returns {count} values, but the task asks for one. Return only the value in "
            "position {place}, counting from 1.",
            name=interface.function,
            count=interface.result_count,
            place=positions[outputs[0]] + 1,
        )
        return Finding(id="wrong-shape", phrase=message)

    if len(outputs) > 1 and list(positions.values()) != list(range(len(outputs))):
        output_at = {position: output for output, position in positions.items()}
        shown_positions = range(min(interface.result_count, MAX_RESULTS))
        message = phrase(
            "`{name}` returns the right values as ({order}). The task asks for ({expected}).",
            name=interface.function,
            order=", ".join(output_at.get(position, "…") for position in shown_positions),
            expected=", ".join(outputs),
        )
        return Finding(id="results-swapped", phrase=message)
    return None


def _wrong_form(context: DiagnosisContext, interface: Interface) -> Finding:
    form_names = context.prepared.declaration.form_names
    message = phrase(
        "`{name}` is right for {other}. But the stub calls it with {form}, and then it gives a "
        "wrong result with no error. Most often, NumPy broadcasts a row and a column into a "
        "table. Print the `.shape` of each part.",
        name=interface.function,
        other=verbatim(form_names[interface.form]),
        form=verbatim(form_names[STUB_FORM]),
    )
    return Finding(id="broadcast", phrase=message)
