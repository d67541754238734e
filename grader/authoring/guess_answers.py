"""Put markers in a solution that has none, around what students most likely write."""

import ast
import re
from collections.abc import Container

from grader.authoring.solution_markers import (
    BEGIN,
    END,
    is_blank_or_comment,
    without_magics,
)
from grader.submission.tokens import indent_of

_ASKS_FOR_CODE = re.compile(r"(?i)your code (goes )?here")
_IS_TO_DO = re.compile(r"(?i)#.*\b(to ?do|your (code|answer))\b")
_Function = ast.FunctionDef | ast.AsyncFunctionDef


def mark_bodies(
    code: str, *, with_assignments: bool = False, tested_names: Container[str] | None = None
) -> str:
    """Return the code with markers around the body of each function and method, and each lambda.

    A docstring stays outside the markers. If there are no functions, the markers go around
    everything after the first imports. With `with_assignments`, each top-level one is marked too.
    Otherwise only those with a comment such as "TODO" are.

    If some functions say "YOUR CODE HERE", the others are given, unless they are in `tested_names`.
    """
    tree = ast.parse(without_magics(code))
    functions = _functions_and_methods(tree)
    asking = [one for one in functions if _ASKS_FOR_CODE.search(_text_of(one, code))]
    if asking and tested_names is not None:
        functions = [one for one in functions if one in asking or one.name in tested_names]

    bodies = [_without_docstring(function) for function in functions]
    if not bodies:
        bodies = [_without_leading_imports(_without_docstring(tree))]
    else:
        assignments = [node for node in tree.body if isinstance(node, ast.Assign | ast.For)]
        for node in assignments:
            if with_assignments or _is_lambda(node) or _IS_TO_DO.search(_text_of(node, code)):
                bodies.append([node])

    lines = code.split("\n")
    # The last body comes first, so that the line numbers of the others stay valid.
    for body in sorted(filter(None, bodies), key=lambda body: -body[0].lineno):
        _insert_markers(lines, body)
    return "\n".join(lines)


def mark_program(code: str) -> str:
    """Return a program with markers around all of it but its docstring."""
    lines = code.split("\n")
    body = _without_docstring(ast.parse(code))
    if body:
        _insert_markers(lines, body)
    return "\n".join(lines)


def _text_of(node: ast.stmt, code: str) -> str:
    return "\n".join(code.split("\n")[node.lineno - 1 : node.end_lineno])


def _is_lambda(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda)


def _functions_and_methods(tree: ast.Module) -> list[_Function]:
    statements = []
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            statements += node.body
        else:
            statements.append(node)
    return [node for node in statements if isinstance(node, _Function)]


def _without_docstring(node: ast.Module | _Function) -> list[ast.stmt]:
    if ast.get_docstring(node) is None:
        return node.body
    return node.body[1:]


def _without_leading_imports(body: list[ast.stmt]) -> list[ast.stmt]:
    while body and isinstance(body[0], ast.Import | ast.ImportFrom):
        body = body[1:]
    return body


def _insert_markers(lines: list[str], body: list[ast.stmt]) -> None:
    """Change `lines` so that these statements stand between a begin and an end marker."""
    decorators = getattr(body[0], "decorator_list", ())
    start = min(node.lineno for node in (body[0], *decorators)) - 1
    stop = body[-1].end_lineno or 0
    # The text before the first statement on its line. `ast` counts columns in bytes.
    prefix = lines[start].encode()[: body[0].col_offset].decode()

    if prefix.strip():
        # The body shares a line with its heading, as in `def f(): return 1`. Split that line.
        indent = indent_of(prefix) + "    "
        first_line = indent + lines[start][len(prefix) :]
        inside = [first_line, *lines[start + 1 : stop]]
        lines[start:stop] = [prefix.rstrip(), indent + BEGIN, *inside, indent + END]
        return

    # Comments above the body describe the answer, so they go between the markers too.
    while start and is_blank_or_comment(lines[start - 1]):
        start -= 1
    lines[start:stop] = [prefix + BEGIN, *lines[start:stop], prefix + END]
