"""A frame of a test that has stopped: its statement, and the values of that statement's parts.

Nothing is evaluated again. pytest rewrites an `assert` so that each part's value is put in a
variable, and those variables are still in the frame.
"""

import ast
import dis
from collections.abc import Iterator
from functools import cached_property
from types import TracebackType
from typing import Any

from _pytest.assertion.rewrite import AssertionRewriter

# The value of an expression that is not known.
UNKNOWN: Any = object()
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class _VariableFinder(AssertionRewriter):
    """Rewrites an `assert` as pytest did, to learn which variable each of its parts is put in."""

    def __init__(self, statement: ast.Assert) -> None:
        super().__init__(None, None, b"")
        self.names: dict[ast.AST, str] = {}
        self.visit_Assert(statement)

    def visit(self, node: ast.AST) -> Any:
        result, explanation = super().visit(node)
        if isinstance(result, ast.Name):
            self.names[node] = result.id
        return result, explanation


class StoppedFrame:
    """One entry of a traceback, in the test file that `tree` was parsed from."""

    def __init__(self, entry: TracebackType, tree: ast.Module) -> None:
        self.entry = entry
        self.frame = entry.tb_frame
        path = list(_statements_around(tree, entry.tb_lineno))
        self.statement = path[-1]
        functions = [one for one in path[:-1] if isinstance(one, _FUNCTIONS)]
        self.function = functions[-1] if functions else None
        self.body = self.function.body if self.function else tree.body

    @property
    def own_parts(self) -> list[ast.AST]:
        """The statement's expressions. Of a `with`, its block too, since it may fail at the end."""
        if isinstance(self.statement, ast.Assert):
            return [self.statement.test]
        parts = list(ast.iter_child_nodes(self.statement))
        if isinstance(self.statement, ast.With):
            return parts
        return [part for part in parts if not isinstance(part, ast.stmt | ast.ExceptHandler)]

    def variable(self, name: str) -> Any:
        """Return the value of a name, or of `self.name`, or else `UNKNOWN`."""
        if name.startswith("self."):
            owner = self.variable("self")
            return getattr(owner, "__dict__", {}).get(name.removeprefix("self."), UNKNOWN)
        for scope in (self.frame.f_locals, self.frame.f_globals, self.frame.f_builtins):
            value = scope.get(name, UNKNOWN)
            if value is not UNKNOWN:
                return value
        return UNKNOWN

    def value(self, node: ast.AST) -> Any:
        """Return the value of a part of the statement that surely ran, or else `UNKNOWN`."""
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name):
            return self.variable(node.id)
        name = self._variable_names.get(node)
        return self.frame.f_locals.get(name, UNKNOWN) if name else UNKNOWN

    def value_if_it_ran(self, node: ast.AST) -> Any:
        """Return the value of any part of the statement, or `UNKNOWN` if it may not have run."""
        value = self.value(node)
        if value is not None:
            return value
        # pytest sets its variables to None after each `assert` that passes.
        if any(isinstance(part, ast.BoolOp) for part in ast.walk(self.statement)):
            return UNKNOWN
        return None if self._variable_names.get(node) in self._stored_so_far else UNKNOWN

    @cached_property
    def _variable_names(self) -> dict[ast.AST, str]:
        if isinstance(self.statement, ast.Assert):
            return _VariableFinder(self.statement).names
        return {}

    @cached_property
    def _stored_so_far(self) -> set[object]:
        """The variables that the statement's instructions set before the one that failed."""
        code = self.frame.f_code
        lines = range(self.statement.lineno, (self.statement.end_lineno or 0) + 1)
        start = min(offset for offset, _end, line in code.co_lines() if line in lines)
        return {
            instruction.argval
            for instruction in dis.get_instructions(code)
            if instruction.opname.startswith("STORE")
            and start <= instruction.offset < self.entry.tb_lasti
        }


def _statements_around(node: ast.AST, line: int) -> Iterator[ast.stmt]:
    """Yield the statements that hold a line, the outermost first."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from _statements_around(child, line)
        elif isinstance(child, ast.stmt) and child.lineno <= line <= (child.end_lineno or 0):
            yield child
            yield from _statements_around(child, line)
