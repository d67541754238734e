"""Read facts from the syntax of a student's function, which hold whatever its inputs are."""

import ast
import re
from collections.abc import Iterable
from textwrap import dedent

from grader.runtime.data_flow import walk_outside_functions
from grader.submission.regions_and_definitions import Outline, normalize_name

# Only a short text is safe to parse outside the sandbox.
MAX_PARSED_CHARACTERS = 4000
_MAX_DEFINITIONS = 50
_WAYS_OUT = (ast.Break, ast.Return, ast.Raise, ast.Yield, ast.YieldFrom, ast.Assert)


def parse_definition(outline: Outline, name: str) -> ast.FunctionDef | ast.ClassDef | None:
    """Return a function or class with the file's line numbers, unless it is long or broken."""
    span = outline.definition_span(name)
    if not span:
        return None
    code = dedent("\n".join(outline.lines[span.first - 1 : span.last]))
    if len(code) >= MAX_PARSED_CHARACTERS:
        return None
    try:
        # Without its backslashes, a string draws no warning about a bad escape.
        module = ast.parse(code.replace("\\\n", "\0").replace("\\", "").replace("\0", "\\\n"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None  # A student's code need not parse. Nothing is then known of it.
    match module.body:
        case [ast.FunctionDef() | ast.ClassDef() as definition]:
            return ast.increment_lineno(definition, span.first - 1)
    return None


def parse_function(outline: Outline, name: str) -> ast.FunctionDef | None:
    """Return a function as `parse_definition` does, or None for a class."""
    definition = parse_definition(outline, name)
    return definition if isinstance(definition, ast.FunctionDef) else None


def own_nodes(function: ast.FunctionDef) -> list[ast.AST]:
    """Return the nodes of a function's body, without those of the functions inside it."""
    return [node for statement in function.body for node in walk_outside_functions(statement)]


def definitions_used_by(outline: Outline, entry_points: Iterable[str]) -> list[str]:
    """Return these functions and classes of the file, and those that they mention, at any depth."""
    wanted = set(map(normalize_name, entry_points))
    used = [name for name in outline.definitions if normalize_name(name) in wanted]
    for name in used:  # The list grows while it is read.
        span = outline.definitions[name]
        words = set(re.findall(r"\w+", " ".join(outline.lines[span.first : span.last])))
        used += [other for other in outline.definitions if other in words and other not in used]
        del used[_MAX_DEFINITIONS:]
    return used


def endless_loop_line(outline: Outline, definitions: list[str]) -> int | None:
    """Return the line of a `while True` with no way out, if these definitions have exactly one."""
    lines = []
    for name in definitions:
        definition = parse_definition(outline, name)
        nodes = list(ast.walk(definition)) if definition else []
        for node in nodes:
            if isinstance(node, ast.While) and _is_endless(node, nodes):
                lines.append(node.lineno)
    return lines[0] if len(lines) == 1 else None


def _is_endless(loop: ast.While, definition_nodes: list[ast.AST]) -> bool:
    if not isinstance(loop.test, ast.Constant) or not loop.test.value:
        return False
    for node in definition_nodes:
        if isinstance(node, ast.Try | ast.With) and loop in ast.walk(node):
            return False  # It may be meant to end with an error.
    return not any(map(_leaves_a_loop, ast.walk(loop)))


def _leaves_a_loop(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name in ("exit", "_exit", "quit")
    return isinstance(node, _WAYS_OUT)


def may_return_none(function: ast.FunctionDef) -> bool:
    """Return whether a function can end with no value, or returns what is plainly None."""
    nodes = own_nodes(function)
    if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes):
        return False
    if not _always_leaves(function.body):
        return True

    for node in nodes:
        match node:
            case ast.Return(None | ast.Constant(None) | ast.Call(ast.Name("print"))):
                return True
            case ast.Return(ast.Name(name)):
                assignment = only_assignment(function, name)
                if assignment and ast.unparse(assignment.value) == "None":
                    return True
    return False


def _always_leaves(block: list[ast.stmt]) -> bool:
    """Return whether a block never runs past its end. Where that is hard to tell, it is True."""
    for statement in block:
        match statement:
            case ast.Return() | ast.Raise() | ast.Match() | ast.While(ast.Constant()):
                return True
            case ast.If(_, body, orelse) if _always_leaves(body) and _always_leaves(orelse):
                return True
            case ast.With(_, body) | ast.For(orelse=body) if _always_leaves(body):
                return True
            case ast.Try() if _always_leaves(
                statement.body + statement.orelse + statement.finalbody
            ):
                return True
    return False


def only_assignment(function: ast.FunctionDef, name: str) -> ast.Assign | None:
    """Return the plain assignment to a variable, if nothing else in the function sets it."""
    assignments = []
    store_count = 0
    for node in ast.walk(function):
        match node:
            case ast.Assign(targets) if name in map(ast.unparse, targets):
                assignments.append(node)
            case ast.Name(found, ast.Store()) if found == name:
                store_count += 1
            case ast.arg(found) if found == name:
                return None
            case ast.Global(names) | ast.Nonlocal(names) if name in names:
                return None
    return assignments[0] if len(assignments) == store_count == 1 else None


def constant_result(function: ast.FunctionDef) -> tuple[str, ast.Assign] | None:
    """Return the variable that is the function's only result, if it is set to one plain number."""
    returns = [node for node in own_nodes(function) if isinstance(node, ast.Return)]
    match returns:
        case [ast.Return(ast.Name(name))]:
            assignment = only_assignment(function, name)
            match assignment:
                case ast.Assign(value=ast.Constant(int() | float())):
                    return name, assignment
    return None
