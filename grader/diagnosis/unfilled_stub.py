"""Work that has not been written yet, in our stub or in another course's."""

import ast
import re
from textwrap import dedent

from grader.diagnosis.context import DiagnosisContext
from grader.grading.result import Finding
from grader.i18n import phrase
from grader.submission.outline import Outline
from grader.values import numbers

_INVITATION = re.compile(r"(?i)#.*(your code|code here|todo|在此|补充|填写)")
# What stubs call while they compute nothing.
_IDLE = {"len", "range", "zeros", "zeros_like", "empty", "copy", "array", "matrix", "print"}
_IDLE |= {"NotImplementedError", "figure", "show", "size", "shape"}
_COMPUTING = (ast.BinOp, ast.AugAssign, ast.UnaryOp, ast.Compare, ast.If, ast.comprehension)


def unwritten(suspect: DiagnosisContext) -> list[Finding]:
    outline, function, failure = suspect.lines.outline, suspect.function, suspect.failure
    if not any(outline.code) and not suspect.lines.source.prose:
        return [
            Finding(
                "unfilled", phrase("This file has no code in it. Save your work and try again.")
            )
        ]
    if suspect.first.case.hidden or (function and not outline.definition(function)):
        return []
    if failure and failure.cause == "syntax":
        return _bodiless(outline) if "expected an indented" in failure.detail else []
    if function and failure and failure.detail.startswith("NotImplementedError"):
        return [
            Finding(
                "unfilled",
                phrase(
                    "`{name}` is not written yet: it still raises NotImplementedError.",
                    name=function,
                ),
                suspect.lines.of(failure),
            )
        ]
    stub = suspect.exam.level.stub
    if not stub.regions_of(function):
        return []
    empty = [region for region in outline.regions_of(function) if not outline.code_in(region)]
    if empty and (not suspect.code.strip() or _gives_nothing(suspect)):
        return [unfilled(function, empty[0].first)]
    if function and (outline.has_same_definition(stub, function) or _idles(outline, function)):
        return [
            Finding(
                "unfilled",
                phrase("`{name}` is not written yet: so far it computes nothing.", name=function),
                suspect.lines.heading(function),
            )
        ]
    return []


def unfilled(function: str | None, line: int) -> Finding:
    message = (
        Finding(
            "unfilled",
            phrase("`{name}` is not filled in yet. Write it between the markers.", name=function),
        )
        if function
        else Finding(
            "unfilled",
            phrase("A region is not filled in yet. Write your code between its markers."),
        )
    )
    return message.at(line)


def _bodiless(outline: Outline) -> list[Finding]:
    """An empty region leaves its `for` or `def` with no body."""
    for region in outline.regions:
        before = "".join(outline.code[max(0, region.first - 20) : region.first])
        if not outline.code_in(region) and before.endswith(":"):
            return [unfilled(outline.owner(region.first), region.first)]
    return []


def _gives_nothing(suspect: DiagnosisContext) -> bool:
    if failure := suspect.failure:
        return failure.cause == "missing" or bool(
            re.match("Name|Unbound|.*NoneType", failure.detail)
        )
    block = numbers(suspect.first.actual)
    return suspect.first.actual is None or (block is not None and not block.any())


def _idles(outline: Outline, function: str) -> bool:
    """Whether the function computes nothing: `J = 0; return J`, or `raise NotImplementedError`."""
    span = outline.definition(function)
    text = "\n".join(outline.lines[span.first - 1 : span.last + 3]) if span else ""
    try:  # Only a short text is safe to parse outside the sandbox.
        lines = text.split("\n")[: span.last - span.first + 1] if span and len(text) < 4000 else []
        (definition,) = ast.parse(dedent("\n".join(lines)).replace("\\", "")).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    harmless = _IDLE | ({"append", *outline.definitions} if _INVITATION.search(text) else set())
    for node in (node for part in getattr(definition, "body", []) for node in ast.walk(part)):
        match node:
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)) if name not in harmless:
                return False
            case ast.Subscript(value, ctx=ast.Load()) if getattr(value, "attr", "") != "shape":
                return False
            case ast.Assign(value=ast.Constant(given)) | ast.Return(ast.Constant(given)) if given:
                return False
            case ast.Constant(float(given)) if given:
                return False
            case ast.Attribute(attr="T" | "I") | ast.Dict([_, *_]) | ast.List([ast.Constant(), *_]):
                return False
        if isinstance(node, _COMPUTING):
            return False
    return isinstance(definition, ast.FunctionDef)
