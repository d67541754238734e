"""Find work that has not been written yet, in this course's stub or in another course's."""

import ast
import re

from grader.diagnosis.code_facts import MAX_PARSED_CHARACTERS, parse_function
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
# What only changes a value's type or layout.
_CONVERSIONS = {
    "array", "asarray", "asmatrix", "astype", "copy", "flatten", "float", "int", "len", "list",
    "mat", "matrix", "ravel", "reshape", "squeeze", "to_numpy", "transpose",
}  # fmt: skip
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
    # So does a limit that is exceeded, as by `while True: pass`.
    says_more = has_own_error or context.first_wrong.was_stopped
    is_placeholder = not says_more and _is_placeholder(outline, function)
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
    """Return whether the output is None or all zeros, or fails because a name has no value."""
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
    nearby_text = "\n".join(outline.lines[span.first - 1 : span.last + _LINES_BELOW_FUNCTION])
    if len(nearby_text) >= MAX_PARSED_CHARACTERS:
        return False
    definition = parse_function(outline, function)
    if not definition:
        return False

    harmless_calls = set(_PLACEHOLDER_CALLS)
    if _TODO_COMMENT.search(nearby_text):
        harmless_calls.update(["append", *outline.definitions])
    for statement in _without_unused_conversions(definition.body):
        if any(_computes(node, harmless_calls) for node in ast.walk(statement)):
            return False
    return True


def _without_unused_conversions(body: list[ast.stmt]) -> list[ast.stmt]:
    """Leave out each statement such as `x = x.reshape(-1)` whose result is never used."""
    kept: list[ast.stmt] = []
    used_later: set[str] = set()
    for statement in reversed(body):
        match statement:
            case ast.Assign([ast.Name(name)], value) if name not in used_later:
                if all(map(_only_converts, ast.walk(value))):
                    continue
        kept.append(statement)
        used_later.update(node.id for node in ast.walk(statement) if isinstance(node, ast.Name))

    # With no `return`, a conversion may be the whole answer, which is only not returned.
    return kept[::-1] if isinstance(body[-1], ast.Return) else body


def _only_converts(node: ast.AST) -> bool:
    """Return whether a node does no more than change a value's type or layout."""
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name in _CONVERSIONS
        case ast.UnaryOp(ast.USub(), ast.Constant()) | ast.Attribute(attr="T"):
            return True
    return not _computes(node, set())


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
