"""Parse and compile the statements of a test cell, once in each process.

A cell may run hundreds of times: to confirm a pass, for each candidate repair, and for each
student whom one test process serves. Compiling it costs far more than running it.
"""

import ast
from functools import cache, cached_property
from types import CodeType
from typing import Any

from grader.remote.cell_tests.file_format import TestCell, doctest_text


class CellStatement:
    """A top-level statement of a test cell. `is_last` says that it ends the cell."""

    def __init__(self, node: ast.stmt, file: str, *, is_last: bool) -> None:
        self.node = node
        self._file = file
        # These are read first, because compiling rewrites the asserts inside `node`.
        self.dump = ast.dump(node)
        parts = list(ast.walk(node))
        self.names = {part.id for part in parts if isinstance(part, ast.Name)}
        self.assigned_names = {
            part.id
            for part in parts
            if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)
        }
        self._has_asserts = any(isinstance(part, ast.Assert) for part in parts)
        self.doctest_text = doctest_text(node)
        self.gives_cell_value = is_last and isinstance(node, ast.Expr)

    def run(self, names: dict[str, Any], local_names: dict[str, Any] | None = None) -> None:
        """Run the statement. A failed assert shows its values, as under pytest."""
        exec(self._code, names, local_names)

    def value(self, names: dict[str, Any]) -> Any:
        """Work out the value of an expression, or the right side of an assignment."""
        return eval(self._value_code, names)

    @cached_property
    def _code(self) -> CodeType:
        from _pytest.assertion.rewrite import rewrite_asserts

        module = ast.Module([self.node], type_ignores=[])
        if self._has_asserts:
            rewrite_asserts(module, b"")
        return compile(module, self._file, "exec", dont_inherit=True)

    @cached_property
    def _value_code(self) -> CodeType:
        assert isinstance(self.node, ast.Expr | ast.Assign)
        return compile(ast.Expression(self.node.value), self._file, "eval", dont_inherit=True)


def statements_of(cell: TestCell, file: str) -> list[CellStatement]:
    """Return a cell's statements, with the line numbers that they have in its file."""
    return _parse(cell.code, cell.first_line, file)


@cache
def _parse(code: str, first_line: int, file: str) -> list[CellStatement]:
    nodes = ast.parse("\n" * (first_line - 1) + code).body
    return [CellStatement(node, file, is_last=node is nodes[-1]) for node in nodes]
