"""Replace a script's call to `main()` by that function's body, so that its variables can be read.

The function may have any name.
"""

import ast
from collections.abc import Iterator

from grader.runtime.data_flow import names_bound_by, names_bound_by_any
from grader.runtime.statements import Statement
from grader.submission.regions_and_definitions import normalize_name


def inline_main_call(statements: list[Statement], variables: list[str]) -> list[Statement]:
    """Return the statements with one call inlined, if only that sets one of the `variables`."""
    nodes = [statement.node for statement in statements]
    unset = set(map(normalize_name, variables)) - names_bound_by_any(nodes)
    if not unset:
        return statements

    functions = {node.name: node for node in nodes if isinstance(node, ast.FunctionDef)}
    for position, caller in enumerate(statements):
        for function, call in _calls_to(functions, caller.node):
            body = _inlined_body(function, call, caller)
            if any(names_bound_by(statement.node) & unset for statement in body):
                return [*statements[:position], *body, *statements[position + 1 :]]
    return statements


def _calls_to(
    functions: dict[str, ast.FunctionDef], node: ast.stmt
) -> Iterator[tuple[ast.FunctionDef, ast.Call]]:
    """Yield each of `functions` that a statement calls, with the call, if it is an expression."""
    if not _is_only_an_expression(node):
        return
    for part in ast.walk(node):
        match part:
            case ast.Call(func=ast.Name(id=name)) if name in functions:
                yield functions[name], part


def _is_only_an_expression(node: ast.stmt) -> bool:
    """Return whether a statement is an expression, or a `try` around just one expression."""
    if isinstance(node, ast.Try):
        return len(node.body) == 1 and _is_only_an_expression(node.body[0])
    return isinstance(node, ast.Expr)


def _inlined_body(function: ast.FunctionDef, call: ast.Call, caller: Statement) -> list[Statement]:
    """Return statements that do the work of `call`, or none if they need to be in a function."""
    if any(isinstance(node, ast.Global) for node in ast.walk(function)):
        return []

    nodes = [_parameter_binding(function, call), *function.body]
    if isinstance(nodes[-1], ast.Return):
        nodes.pop()
    try:
        return [
            Statement(node, caller.file, caller.compiler_flags, inlined_from=function.name)
            for node in nodes
        ]
    except SyntaxError:  # An early `return`, for example. The script then runs as it was written.
        return []


def _parameter_binding(function: ast.FunctionDef, call: ast.Call) -> ast.stmt:
    """Return a statement that sets the function's parameters, as globals, to the call's arguments.

    It calls a function with the same signature, so that Python itself matches the arguments.
    """
    arguments = ", ".join(map(ast.unparse, [*call.args, *call.keywords]))
    entry = f"def entry({ast.unparse(function.args)}): return locals()"
    # The `if` makes one statement of the two.
    binding = ast.parse(f"if True:\n {entry}\n globals().update(entry({arguments}))").body[0]
    for node in ast.walk(binding):
        ast.copy_location(node, call)
    return binding
