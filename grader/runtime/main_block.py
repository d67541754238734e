"""Find out whether the code under `if __name__ == "__main__"` would print, if it were run."""

import ast

from grader.runtime.statements import Statement

_PRINTING_FUNCTIONS = {"print", "pprint"}


def would_print(skipped: list[Statement], statements: list[Statement]) -> bool:
    """Return whether a skipped statement calls `print`, itself or through a function.

    `statements` are all those of the file.
    """
    calls_by_function = {
        statement.node.name: _called_names(statement.node)
        for statement in statements
        if isinstance(statement.node, ast.FunctionDef)
    }
    reached: set[str] = set()
    unvisited = [name for statement in skipped for name in _called_names(statement.node)]
    while unvisited:
        name = unvisited.pop()
        if name not in reached:
            reached.add(name)
            unvisited += calls_by_function.get(name, set())
    return bool(reached & _PRINTING_FUNCTIONS)


def _called_names(node: ast.AST) -> set[str]:
    names = set()
    for part in ast.walk(node):
        if isinstance(part, ast.Call) and isinstance(part.func, ast.Name):
            names.add(part.func.id)
    return names
