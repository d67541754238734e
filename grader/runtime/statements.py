"""Split a student's source into top-level statements, to run one by one as a notebook does."""

import __future__

import ast
import builtins
from collections.abc import Iterator
from copy import copy
from functools import cached_property
from inspect import CO_COROUTINE
from types import CodeType
from typing import Any

from grader.submission.source import Source

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


class Statement:
    """A compiled top-level statement of a student's file.

    `is_under_main_guard` says that it is under `if __name__ == "__main__"`, and so is meant only
    for a script. `inlined_from` names the function from whose body it was taken, if any.
    """

    def __init__(
        self,
        node: ast.stmt,
        file: str,
        compiler_flags: int,
        *,
        guarded: bool = False,
        inlined_from: str = "",
    ) -> None:
        self.node = node
        self.file = file
        self.location = (file, node.lineno)
        self.compiler_flags = compiler_flags
        self.is_under_main_guard = guarded
        self.inlined_from = inlined_from
        self.code = self._compile()

    @cached_property
    def dump(self) -> str:
        """A text that is the same for equal statements, wherever they are."""
        return ast.dump(self.node)

    @property
    def is_definition(self) -> bool:
        """Whether this is a function, a class, an import, or an assignment that calls nothing."""
        if isinstance(self.node, ast.Assign):
            return not any(isinstance(node, ast.Call) for node in ast.walk(self.node))
        return isinstance(self.node, _DEFINITIONS)

    @property
    def defined_names(self) -> list[str]:
        """The name of the function or class that this defines, or those that its `from` imports."""
        if isinstance(self.node, ast.ImportFrom):
            return [alias.asname or alias.name for alias in self.node.names]
        if isinstance(self.node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            return [self.node.name]
        return []

    def leaf_nodes(self) -> list[ast.stmt]:
        """Return this statement's node or, if it is a `with`, `try` or `if`, the nodes in it."""
        return [node for _block, node in _leaves_with_blocks([self.node])]

    def with_calls_after(self, function: str, arguments: dict[ast.stmt, int]) -> "Statement":
        """Return a copy that calls `function` after each leaf in `arguments`, with its number."""
        inserted = []
        for block, node in list(_leaves_with_blocks([self.node])):
            if node in arguments:
                call = ast.parse(f"{function}({arguments[node]})").body[0]
                block.insert(block.index(node) + 1, call)
                inserted.append((block, call))

        with_calls = copy(self)
        with_calls.code = self._compile()

        # Both statements share one syntax tree, which must stay as the student wrote it.
        for block, call in inserted:
            block.remove(call)
        return with_calls

    def run(self, scope: dict[str, Any]) -> None:
        """Run the statement with `scope` as its global variables."""
        # A statement with a top-level `await` gives a coroutine. Any other gives None.
        coroutine = eval(self.code, scope)
        if coroutine:
            import asyncio

            asyncio.run(coroutine)

    def run_as_last_in_cell(self, scope: dict[str, Any]) -> None:
        """Run the statement. If it is an expression, its value becomes `_`, as in Jupyter."""
        if not isinstance(self.node, ast.Expr) or self.code.co_flags & CO_COROUTINE:
            self.run(scope)
            return
        expression = ast.Expression(self.node.value)
        flags = self.compiler_flags
        value = eval(compile(expression, self.file, "eval", flags, dont_inherit=True), scope)
        if value is not None:
            vars(builtins)["_"] = value

    def _compile(self) -> CodeType:
        module = ast.Module(body=[self.node], type_ignores=[])
        compiled: CodeType = compile(
            module, self.file, "exec", self.compiler_flags, dont_inherit=True
        )
        return compiled


def split_into_statements(source: Source) -> tuple[list[Statement], dict[str, SyntaxError]]:
    """Return a source's statements, and the error of each notebook cell that is left out.

    The errors are keyed by the cell's text. In a file that is not a notebook, an error is raised.
    """
    if not source.cell_start_lines:
        return _parse_statements(source.text, source.file, compiler_flags=0), {}

    statements: list[Statement] = []
    broken_cells = {}
    for lines_before, text in source.cell_texts():
        # The blank lines give each statement its line number in the whole source.
        cell = "\n" * lines_before + text
        try:
            statements += _parse_statements(cell, source.file, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        except SyntaxError as error:
            broken_cells[cell] = error
    return statements, broken_cells


def _parse_statements(text: str, file: str, compiler_flags: int) -> list[Statement]:
    """Return a text's top-level statements. Those under a main guard count as top-level too."""
    statements = []
    for top_node in ast.parse(text, file).body:
        if isinstance(top_node, ast.ImportFrom) and top_node.module == "__future__":
            compiler_flags |= __future__.annotations.compiler_flag

        guarded_body = _main_guard_body(top_node)
        for node in _with_single_imports(guarded_body or [top_node]):
            guarded = bool(guarded_body) and not isinstance(node, _DEFINITIONS)
            statements.append(Statement(node, file, compiler_flags, guarded=guarded))
    return statements


def _main_guard_body(node: ast.stmt) -> list[ast.stmt] | None:
    """Return the body of an `if __name__ == "__main__"` that has no `else`, or else None."""
    match node:
        case ast.If(
            test=ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]),
            body=body,
            orelse=[],
        ):
            return body
    return None


def _with_single_imports(nodes: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield the nodes, with each import split into one statement for each name.

    So in `import sklearn, numpy`, one of the two can fail alone.
    """
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                single = ast.ImportFrom(module=node.module, names=[alias], level=node.level)
                yield ast.copy_location(single, node)
        elif isinstance(node, ast.Import):
            for alias in node.names:
                yield ast.copy_location(ast.Import(names=[alias]), node)
        else:
            yield node


def _leaves_with_blocks(block: list[ast.stmt]) -> Iterator[tuple[list[ast.stmt], ast.stmt]]:
    """Yield each leaf as a pair: the block that holds it, and the leaf.

    A leaf is any statement but a `with`, `try` or `if`. The blocks of those are searched instead.
    """
    for node in block:
        if isinstance(node, ast.With | ast.Try | ast.If):
            for field in ("body", "orelse", "finalbody"):
                yield from _leaves_with_blocks(getattr(node, field, []))
        else:
            yield block, node
