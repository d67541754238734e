"""Cut a student's source into top-level statements, to run one by one as a notebook does."""

import __future__

import ast
from collections.abc import Iterator
from types import CodeType

from grader.submission.outline import loose
from grader.submission.source import Source

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


class Statement:
    def __init__(self, node: ast.stmt, file: str, flags: int, guarded: bool) -> None:
        self.node = node
        self.place = (file, node.lineno)
        self.guarded = guarded
        self.code: CodeType = compile(ast.Module([node], []), file, "exec", flags, True)

    @property
    def defines(self) -> bool:
        """Whether this is a definition, an import, or an assignment that calls nothing."""
        if isinstance(self.node, ast.Assign):
            return not any(isinstance(node, ast.Call) for node in ast.walk(self.node))
        return isinstance(self.node, _DEFINITIONS)

    def mentions(self, names: set[str]) -> bool:
        return not names.isdisjoint(map(loose, self.code.co_names))


def split(source: Source) -> tuple[list[Statement], list[SyntaxError]]:
    """The statements, and the errors of notebook cells that were left out."""
    if not source.cells:
        return list(_statements(source.text, source.file)), []
    statements, errors, lines = [], [], source.text.split("\n")
    for start, end in zip(source.cells, [*source.cells[1:], len(lines) + 1], strict=True):
        cell = "\n" * (start - 1) + "\n".join(lines[start - 1 : end - 1])
        try:
            statements += list(_statements(cell, source.file))
        except SyntaxError as error:
            errors.append(error)
    return statements, errors


def _statements(text: str, file: str) -> Iterator[Statement]:
    flags = 0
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
    """`import sklearn, numpy` as two statements, so that one can fail alone."""
    if not isinstance(node, ast.Import):
        return [node]
    return [ast.copy_location(ast.Import([name]), node) for name in node.names]


def _is_main_guard(node: ast.If) -> bool:
    match node:
        case ast.If(
            ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]), orelse=[]
        ):
            return True
    return False
