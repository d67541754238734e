"""Cut a student's source into top-level statements, to run one by one as a notebook does."""

import __future__

import ast
from collections.abc import Iterator
from copy import copy
from types import CodeType
from typing import Any

from grader.runtime.data_flow import binds
from grader.submission.outline import normalize_name
from grader.submission.source import Source

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


class Statement:
    """`guarded`: it runs only in `__main__`. `within`: the function that it was lifted out of."""

    def __init__(
        self, node: ast.stmt, file: str, flags: int, guarded: bool = False, within: str = ""
    ) -> None:
        self.node, self.flags, self.guarded, self.within = node, flags, guarded, within
        self.place = (file, node.lineno)
        self._code: CodeType = compile(ast.Module([node], []), file, "exec", flags, True)

    @property
    def defines(self) -> bool:
        """Whether this is a definition, an import, or an assignment that calls nothing."""
        if isinstance(self.node, ast.Assign):
            return not any(isinstance(node, ast.Call) for node in ast.walk(self.node))
        return isinstance(self.node, _DEFINITIONS)

    @property
    def names(self) -> list[str]:
        """Those that it gives to functions and classes, or imports."""
        if isinstance(self.node, ast.ImportFrom):
            return [alias.asname or alias.name for alias in self.node.names]
        return [self.node.name] if isinstance(self.node, ast.FunctionDef | ast.ClassDef) else []

    def steps(self) -> list[ast.stmt]:
        """Itself or, if it is a `with`, `try` or `if`, the statements in it."""
        return [step for _block, step in _steps([self.node])]

    def calling(self, function: str, after: dict[ast.stmt, int]) -> "Statement":
        """A twin, which calls `function` with a number after each of these steps."""
        twin, pairs = copy(self), [(b, step) for b, step in _steps([self.node]) if step in after]
        calls = [ast.parse(f"{function}({after[step]})").body[0] for _block, step in pairs]
        for (block, step), call in zip(pairs, calls, strict=True):
            block.insert(block.index(step) + 1, call)
        twin._code = compile(ast.Module([self.node], []), self.place[0], "exec", self.flags, True)
        for (block, _step), call in zip(pairs, calls, strict=True):
            block.remove(call)
        return twin

    def run(self, scope: dict[str, Any]) -> None:
        if awaiting := eval(self._code, scope):
            import asyncio

            asyncio.run(awaiting)


def _steps(block: list[ast.stmt]) -> Iterator[tuple[list[ast.stmt], ast.stmt]]:
    for node in block:
        if not isinstance(node, ast.With | ast.Try | ast.If):
            yield block, node
            continue
        for part in ("body", "orelse", "finalbody"):
            yield from _steps(getattr(node, part, []))


def split(source: Source) -> tuple[list[Statement], dict[str, SyntaxError]]:
    """The statements; and the notebook cells that were left out, each with its error."""
    if not source.cells:
        return list(_statements(source.text, source.file, 0)), {}
    statements: list[Statement] = []
    broken = {}
    for lines_before, text in source.cell_texts():
        cell = "\n" * lines_before + text
        try:
            statements += list(_statements(cell, source.file, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT))
        except SyntaxError as error:
            broken[cell] = error
    return statements, broken


def _statements(text: str, file: str, flags: int) -> Iterator[Statement]:
    for node in ast.parse(text, file).body:
        if isinstance(node, ast.ImportFrom) and node.module == "__future__":
            flags |= __future__.annotations.compiler_flag
        if isinstance(node, ast.If) and _is_main_guard(node):
            nodes, guarded = node.body, True
        else:
            nodes, guarded = [node], False
        for one in (part for whole in nodes for part in _single_imports(whole)):
            yield Statement(one, file, flags, guarded and not isinstance(one, _DEFINITIONS))


def _single_imports(node: ast.stmt) -> list[ast.stmt]:
    """`import sklearn, numpy` as two statements, so that one can fail alone. So too for `from`."""
    if isinstance(node, ast.ImportFrom):
        parts = (ast.ImportFrom(node.module, [name], node.level) for name in node.names)
        return [ast.copy_location(part, node) for part in parts]
    if isinstance(node, ast.Import):
        return [ast.copy_location(ast.Import([name]), node) for name in node.names]
    return [node]


def _is_main_guard(node: ast.If) -> bool:
    match node:
        case ast.If(
            ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]), orelse=[]
        ):
            return True
    return False


def unfolded(statements: list[Statement], variables: list[str]) -> list[Statement]:
    """With `main()` replaced by its body, where only that sets one of the `variables`."""
    absent = set(map(normalize_name, variables)).difference(*(binds(s.node) for s in statements))
    functions = {s.node.name: s.node for s in statements if isinstance(s.node, ast.FunctionDef)}
    for position, caller in enumerate(statements if absent else ()):
        for call in ast.walk(caller.node) if _only_calls(caller.node) else ():
            match call:
                case ast.Call(ast.Name(name)) if name in functions:
                    body = _lifted(functions[name], call, caller)
                    if any(binds(statement.node) & absent for statement in body):
                        return [*statements[:position], *body, *statements[position + 1 :]]
    return statements


def _only_calls(node: ast.stmt) -> bool:
    if isinstance(node, ast.Try):
        return len(node.body) == 1 and _only_calls(node.body[0])
    return isinstance(node, ast.Expr)


def _lifted(function: ast.FunctionDef, call: ast.Call, caller: Statement) -> list[Statement]:
    """Empty if the body cannot stand outside a function."""
    if any(isinstance(node, ast.Global) for node in ast.walk(function)):
        return []
    given = ", ".join(map(ast.unparse, [*call.args, *call.keywords]))
    entry = f"def entry({ast.unparse(function.args)}): return locals()"
    start = ast.parse(f"if True:\n {entry}\n globals().update(entry({given}))").body[0]
    for node in ast.walk(start):
        ast.copy_location(node, call)
    body = function.body[:-1] if isinstance(function.body[-1], ast.Return) else function.body
    try:
        file, flags = caller.place[0], caller.flags
        return [Statement(node, file, flags, within=function.name) for node in (start, *body)]
    except SyntaxError:
        return []
