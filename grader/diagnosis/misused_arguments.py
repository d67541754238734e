"""Report a function whose parameters are in the wrong order, and that has another mistake too."""

import ast
import re
from collections.abc import Iterator
from itertools import islice, product

from msgspec.structs import replace

from grader.diagnosis.code_facts import parse_function
from grader.diagnosis.context import DiagnosisContext
from grader.diagnosis.interface_search import call_arguments, find_interface
from grader.grading.case_runner import compare_with_solutions
from grader.grading.outcomes import count_right
from grader.grading.result import Finding
from grader.i18n import phrase
from grader.runtime.data_flow import names_read_by
from grader.submission.regions_and_definitions import normalize_name
from grader.submission.tokens import indent_of
from grader.values import Failure

# A top-level variable that holds a size: a whole number, a length, or a part of a shape.
_SIZE_ASSIGNMENT = re.compile(r"(\w{1,40}) *= *(\d+|len\(.*\)|\w+\.(size|shape\[\d\]))$")
_MAX_EXPERIMENTS = 6


def find_swapped_parameters(context: DiagnosisContext) -> list[Finding]:
    """Report a `def` line with the stub's parameters in another order, if that does harm.

    The function is not right in its own order either, or an earlier rule would have said so.
    """
    function = context.function
    if not function or context.case.hidden or context.first_wrong.was_stopped:
        return []
    parameters = context.outline.parameters(function)
    stub_parameters = context.prepared.level.stub.parameters(function)
    own = list(map(normalize_name, parameters))
    asked = list(map(normalize_name, stub_parameters))
    if own == asked or sorted(own) != sorted(asked):
        return []
    if len(asked) != len(call_arguments(context.case)):
        return []

    size_finding = _find_global_size(context, function)
    if not size_finding and not _does_better_in_order(context, list(map(asked.index, own))):
        return []

    position = next(index for index, name in enumerate(own) if name != asked[index])
    message = phrase(
        "`{name}` lists its parameters as ({order}), but it is called as `{call}`. "
        "So `{parameter}` gets the value of `{argument}`.",
        name=function,
        order=", ".join(parameters),
        call=context.case.code,
        parameter=parameters[position],
        argument=stub_parameters[position],
    )
    line = context.line_finder.definition_line(function)
    swapped = Finding(id="wrong-signature", phrase=message, line=line)
    return [swapped, size_finding] if size_finding else [swapped]


def _does_better_in_order(context: DiagnosisContext, order: list[int]) -> bool:
    """Return whether, with the arguments in this order, an error is gone or more is right."""
    case = context.case
    step = replace(
        context.prepared.steps.step(case, context.form),
        substitute_function=context.function or "",
        argument_order=order,
    )
    values = context.case_runner.session.ask(step)
    if any(isinstance(value, Failure) for value in values):
        return False
    right_count = max(map(count_right, compare_with_solutions(context.prepared, case, values)))
    right_before = len(case.outputs) - len(context.wrong_in_case)
    return not context.first_wrong.has_value or right_count > right_before


def _find_global_size(context: DiagnosisContext, function: str) -> Finding | None:
    """Report a top-level size, if the function is right when it takes that from an argument."""
    definition = parse_function(context.outline, function)
    if not definition or definition.body[0].lineno == definition.lineno:
        return None

    lines = context.outline.lines
    start = definition.body[0].lineno - 1
    indentation = indent_of(lines[start])
    candidates = product(
        _global_sizes(context, definition), _parameters_with_length(context, function)
    )
    for (line, variable), parameter in islice(candidates, _MAX_EXPERIMENTS):
        inserted = f"{indentation}{variable} = len({parameter})"
        if _is_right_as(context, function, "\n".join([*lines[:start], inserted, *lines[start:]])):
            return _global_size(function, variable, parameter).at(line)
    return None


def _is_right_as(context: DiagnosisContext, function: str, code: str) -> bool:
    """Return whether, with this code as the file, some way of calling the function is right."""
    session = context.case_runner.session
    original = session.setup
    main, *others = original.sources
    session.load(replace(original, sources=[replace(main, text=code), *others]))
    try:
        interface = find_interface(context, function)
    finally:
        session.load(original)
    return interface is not None and len(interface.positions) == len(context.case.outputs)


def _global_sizes(
    context: DiagnosisContext, definition: ast.FunctionDef
) -> Iterator[tuple[int, str]]:
    """Yield the line and the name of each top-level size that the function reads."""
    names_read = names_read_by(definition)
    for line, code in context.line_finder.own_lines_in(None).items():
        match = _SIZE_ASSIGNMENT.match(code.strip())
        if match and normalize_name(match[1]) in names_read:
            yield line, match[1]


def _parameters_with_length(context: DiagnosisContext, function: str) -> list[str]:
    inputs = context.case.inputs
    sized = {normalize_name(name) for name in inputs if hasattr(inputs[name], "__len__")}
    return [name for name in context.outline.parameters(function) if normalize_name(name) in sized]


def _global_size(function: str, variable: str, parameter: str) -> Finding:
    message = phrase(
        "`{name}` reads the top-level variable `{variable}`, which does not change with the data. "
        "Compute it inside the function, from `{parameter}`.",
        name=function,
        variable=variable,
        parameter=parameter,
    )
    return Finding(id="hard-coded", phrase=message)
