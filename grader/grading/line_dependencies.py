"""Work out from the source alone which lines some cases may depend on.

It may include a line that they never run. Nothing that the student's process said is used.
"""

import ast
import builtins
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from grader.runtime.data_flow import ANYTHING, DataFlow, binds, reads
from grader.submission.imports import RUN_FILE
from grader.submission.outline import normalize_name
from grader.submission.source import Source

# A longer text could crash Python's parser, so only the sandbox parses it.
_MAX_PARSED = 1 << 15
_ALWAYS_DEFINED = {normalize_name(name) for name in [*vars(builtins), "__file__", RUN_FILE]}


class _Statement(NamedTuple):
    """A top-level statement. Its `node` counts lines from the start of its cell."""

    file: str
    lines_before: int
    node: ast.stmt

    @property
    def lines(self) -> range:
        decorators = getattr(self.node, "decorator_list", [])
        first = min(node.lineno for node in [self.node, *decorators])
        last = self.node.end_lineno or first
        return range(self.lines_before + first, self.lines_before + last + 1)


class LineDependencies:
    """The lines that the values of `names` may depend on. The first source is the graded file.

    With `runs_whole_file`, the cases also depend on all that the graded file does when it is run.
    """

    def __init__(self, sources: list[Source], names: Iterable[str], runs_whole_file: bool) -> None:
        self._main = sources[0].file
        self._lines: set[tuple[str, int]] = set()
        self._is_everything = False
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # Python would warn of the student's escapes.
                statements = [statement for source in sources for statement in _parse(source)]
            for statement in self._reached(
                statements, set(map(normalize_name, names)), runs_whole_file
            ):
                self._lines.update((statement.file, line) for line in statement.lines)
        except (_TooLong, RecursionError, MemoryError):
            self._is_everything = True

    def includes(self, file: str, line: int) -> bool:
        return self._is_everything or (file, line) in self._lines

    def _reached(
        self, statements: list[_Statement], names: set[str], runs_whole_file: bool
    ) -> set[_Statement]:
        flow = DataFlow([statement.node for statement in statements])
        star_imports = [statement for statement in statements if _imports_star(statement.node)]
        setters: dict[str, list[_Statement]] = defaultdict(list)
        for statement in set(statements).difference(star_imports):
            for name in flow.changes(statement.node):
                setters[name].append(statement)

        pending = [statement for name in {ANYTHING, *names} for statement in setters[name]]
        if runs_whole_file:
            pending += [statement for statement in statements if statement.file == self._main]
        reached: set[_Statement] = set()
        unexplained: set[str] = set()
        while pending:
            statement = pending.pop()
            if statement in reached:
                continue
            reached.add(statement)
            used = reads(statement.node)
            unexplained |= used - _names_set_inside(statement.node)
            for name in used:
                pending += setters.pop(name, [])
            for name in _members(statement.node):
                pending += [one for one in setters.get(name, []) if one.file != self._main]

        # A star import matters if it is the only possible source of a name that is used.
        defined = _ALWAYS_DEFINED.union(names, *(binds(one.node) for one in statements))
        return reached.union(star_imports) if unexplained - defined else reached


class _TooLong(Exception):
    """A file or a cell is too long to parse here."""


def _parse(source: Source) -> Iterator[_Statement]:
    """Yield the top-level statements, with those under `if __name__` taken one by one."""
    for lines_before, text in source.cell_texts():
        if len(text) > _MAX_PARSED:
            raise _TooLong
        with suppress(SyntaxError, ValueError):  # Code that cannot be parsed never runs.
            for node in ast.parse(text).body:
                nodes = [node]
                if isinstance(node, ast.If) and normalize_name("__name__") in reads(node.test):
                    nodes = node.body + node.orelse
                yield from (_Statement(source.file, lines_before, one) for one in nodes)


def _imports_star(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.names[0].name == "*"


def _names_set_inside(node: ast.stmt) -> set[str]:
    """Return the names that a statement binds at any depth, such as a lambda's parameters."""
    names = set()
    for part in ast.walk(node):
        match part:
            case ast.Name(name, ast.Store()) | ast.arg(name) | ast.ExceptHandler(name=str(name)):
                names.add(normalize_name(name))
    return names


def _members(node: ast.stmt) -> set[str]:
    """Return the names that a statement may take from another module."""
    names = set()
    for part in ast.walk(node):
        match part:
            case ast.Attribute(attr=name) | ast.alias(name):
                names.add(normalize_name(name))
    return names
