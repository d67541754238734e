"""Find work that has not been written yet, in this course's stub or in another course's."""

import ast
import re
from textwrap import dedent

from grader.diagnosis.common_findings import (
    computes_nothing,
    empty_file,
    still_raises,
    unfilled_region,
)
from grader.diagnosis.context import DiagnosisContext
from grader.grading.result import Finding
from grader.submission.regions_and_definitions import Outline
from grader.values import Failure, as_numbers

_TODO_COMMENT = re.compile(r"(?i)#.*(your code|code here|todo|在此|补充|填写)")
# What stubs call while they compute nothing.
_PLACEHOLDER_CALLS = {
    "NotImplementedError", "array", "copy", "empty", "figure", "len", "matrix", "print", "range",
    "shape", "show", "size", "zeros", "zeros_like",
}  # fmt: skip
_COMPUTING_NODES = (ast.BinOp, ast.AugAssign, ast.UnaryOp, ast.Compare, ast.If, ast.comprehension)
# Only a short text is safe to parse outside the sandbox.
_MAX_PARSED_CHARACTERS = 4000
# How far to look above a region for the start of its block, and below a function for a comment.
_LINES_ABOVE_REGION = 20
_LINES_BELOW_FUNCTION = 3


def find_unwritten_code(context: DiagnosisContext) -> list[Finding]:
    """Report an empty file, an empty region, or a function that is only a placeholder."""
    outline = context.outline
    function = context.function
    failure = context.failure
    if not any(outline.compact_lines) and not context.line_finder.source.prose:
        return [empty_file()]
    if context.case.hidden or (function and not outline.definition_span(function)):
        return []
    if failure and failure.cause == "syntax":
        return _find_block_without_body(outline, failure)
    if function and failure and failure.detail.startswith("NotImplementedError"):
        return [still_raises(function).at(context.line_finder.failure_line(failure))]

    stub = context.prepared.level.stub
    if not stub.regions_of(function):
        return []
    empty = [region for region in outline.regions_of(function) if not outline.code_in(region)]
    if empty and (not context.own_code.strip() or _gives_nothing(context)):
        return [unfilled_region(function).at(empty[0].first)]
    if not function:
        return []
    # `cost = J` computes nothing, but its error says more.
    has_own_error = failure and context.line_finder.raising_code(failure)
    is_placeholder = not has_own_error and _is_placeholder(outline, function)
    if is_placeholder or outline.has_same_definition(stub, function):
        return [computes_nothing(function).at(context.line_finder.definition_line(function))]
    return []


def _find_block_without_body(outline: Outline, syntax_error: Failure) -> list[Finding]:
    """Report an empty region that leaves its `for` or `def` with no body."""
    if "expected an indented" not in syntax_error.detail:
        return []
    for region in outline.regions:
        start = max(0, region.first - _LINES_ABOVE_REGION)
        code_above = "".join(outline.compact_lines[start : region.first])
        if not outline.code_in(region) and code_above.endswith(":"):
            return [unfilled_region(outline.enclosing_definition(region.first)).at(region.first)]
    return []


def _gives_nothing(context: DiagnosisContext) -> bool:
    """Return whether the output is None or all zeros, or fails for want of a value."""
    failure = context.failure
    if failure:
        lacks_a_value = re.match("Name|Unbound|.*NoneType", failure.detail)
        return failure.cause == "missing" or bool(lacks_a_value)

    actual = context.first_wrong.actual
    if actual is None:
        return True
    array = as_numbers(actual)
    return array is not None and not array.any()


def _is_placeholder(outline: Outline, function: str) -> bool:
    """Return whether a function computes nothing, as `J = 0; return J` does, or only raises."""
    span = outline.definition_span(function)
    if not span:
        return False
    surroundings = "\n".join(outline.lines[span.first - 1 : span.last + _LINES_BELOW_FUNCTION])
    if len(surroundings) >= _MAX_PARSED_CHARACTERS:
        return False
    definition = _parse_function(outline.lines[span.first - 1 : span.last])
    if not definition:
        return False

    harmless_calls = set(_PLACEHOLDER_CALLS)
    if _TODO_COMMENT.search(surroundings):
        harmless_calls.update(["append", *outline.definitions])
    for statement in definition.body:
        if any(_computes(node, harmless_calls) for node in ast.walk(statement)):
            return False
    return True


def _parse_function(lines: list[str]) -> ast.FunctionDef | None:
    """Parse lines that hold one function, or return None if they hold anything else."""
    code = dedent("\n".join(lines)).replace("\\", "")
    try:
        statements = ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None  # A student's code need not parse. It is then not taken for a placeholder.
    match statements:
        case [ast.FunctionDef() as definition]:
            return definition
    return None


def _computes(node: ast.AST, harmless_calls: set[str]) -> bool:
    """Return whether a node does something that a stub's placeholder would not."""
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name not in harmless_calls
        case ast.Subscript(value, ctx=ast.Load()):
            return getattr(value, "attr", "") != "shape"
        case ast.Assign(value=ast.Constant(constant)) | ast.Return(ast.Constant(constant)):
            return bool(constant)
        case ast.Constant(float(number)):
            return bool(number)
        case ast.Attribute(attr="T" | "I") | ast.Dict([_, *_]) | ast.List([ast.Constant(), *_]):
            return True
    return isinstance(node, _COMPUTING_NODES)
