"""Work out from the source alone which lines some cases may depend on.

The result may include a line that they never run. Nothing that the student's process reported is
used.
"""

import ast
import builtins
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from grader.logs import get_logger
from grader.runtime.data_flow import ANY_NAME, DataFlow, names_bound_by, names_read_by
from grader.submission.imports import RUN_FILE_FUNCTION
from grader.submission.regions_and_definitions import normalize_name
from grader.submission.source import Source

logger = get_logger(__name__)

# A longer text could crash Python's parser, so only the sandbox parses it.
_MAX_PARSED_CHARACTERS = 1 << 15
_ALWAYS_DEFINED = {
    normalize_name(name) for name in [*vars(builtins), "__file__", RUN_FILE_FUNCTION]
}


class _TooLong(Exception):
    """A file or a cell is too long to parse here."""


class _Statement(NamedTuple):
    """A top-level statement. Its `node` counts lines from the start of its cell."""

    file: str
    lines_before_cell: int
    node: ast.stmt

    @property
    def lines(self) -> range:
        """The statement's line numbers in the whole file, with those of its decorators."""
        decorators = getattr(self.node, "decorator_list", [])
        first = min(node.lineno for node in [self.node, *decorators])
        last = self.node.end_lineno or first
        return range(self.lines_before_cell + first, self.lines_before_cell + last + 1)


class LineDependencies:
    """The lines that the values of `names` may depend on. The first source is the graded file.

    With `runs_whole_file`, the cases also depend on all that the graded file does when it is run.
    """

    def __init__(
        self, sources: list[Source], names: Iterable[str], *, runs_whole_file: bool
    ) -> None:
        self._main_file = sources[0].file
        self._runs_whole_file = runs_whole_file
        self._lines: set[tuple[str, int]] = set()
        self._includes_everything = False
        try:
            statements = _parse_sources(sources)
            for statement in self._needed_statements(statements, set(map(normalize_name, names))):
                self._lines.update((statement.file, line) for line in statement.lines)
        except (_TooLong, RecursionError, MemoryError) as error:
            logger.debug("Code could not be analysed, so all of its lines count: %r", error)
            self._includes_everything = True

    def includes(self, file: str, line: int) -> bool:
        """Return whether the cases may depend on this line."""
        return self._includes_everything or (file, line) in self._lines

    def _needed_statements(self, statements: list[_Statement], names: set[str]) -> set[_Statement]:
        """Return the statements that set `names`, and those that they depend on in turn."""
        setters = _setters_by_name(statements)
        pending: list[_Statement] = []
        for name in {ANY_NAME, *names}:
            pending += setters[name]
        if self._runs_whole_file:
            pending += [statement for statement in statements if statement.file == self._main_file]

        needed: set[_Statement] = set()
        free_names: set[str] = set()
        while pending:
            statement = pending.pop()
            if statement in needed:
                continue
            needed.add(statement)
            names_read = names_read_by(statement.node)
            free_names |= names_read - _names_set_inside(statement.node)
            for name in names_read:
                pending += setters.pop(name, [])
            for name in _names_from_other_modules(statement.node):
                pending += [one for one in setters.get(name, []) if one.file != self._main_file]

        # A star import matters if it is the only possible source of a name that is used.
        defined = _ALWAYS_DEFINED | names
        for statement in statements:
            defined.update(names_bound_by(statement.node))
        if free_names - defined:
            needed.update(filter(_is_star_import, statements))
        return needed


def _setters_by_name(statements: list[_Statement]) -> defaultdict[str, list[_Statement]]:
    """Return the statements that may change each name. Star imports are left out."""
    flow = DataFlow([statement.node for statement in statements])
    setters = defaultdict(list)
    for statement in statements:
        if not _is_star_import(statement):
            for name in flow.names_changed_by(statement.node):
                setters[name].append(statement)
    return setters


def _parse_sources(sources: list[Source]) -> list[_Statement]:
    statements = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python would warn of the student's escapes.
        for source in sources:
            for lines_before, code in source.cell_texts():
                statements += [
                    _Statement(file=source.file, lines_before_cell=lines_before, node=node)
                    for node in _parse_cell(code)
                ]
    return statements


def _parse_cell(code: str) -> Iterator[ast.stmt]:
    """Yield the top-level statements, with those under `if __name__` taken one by one."""
    if len(code) > _MAX_PARSED_CHARACTERS:
        raise _TooLong
    try:
        module = ast.parse(code)
    except (SyntaxError, ValueError):
        return  # Code that cannot be parsed never runs, so nothing depends on it.

    for node in module.body:
        if isinstance(node, ast.If) and normalize_name("__name__") in names_read_by(node.test):
            yield from node.body + node.orelse
        else:
            yield node


def _is_star_import(statement: _Statement) -> bool:
    return isinstance(statement.node, ast.ImportFrom) and statement.node.names[0].name == "*"


def _names_set_inside(node: ast.stmt) -> set[str]:
    """Return the names that a statement binds at any depth, such as a lambda's parameters."""
    names = set()
    for part in ast.walk(node):
        match part:
            case ast.Name(name, ast.Store()) | ast.arg(name) | ast.ExceptHandler(name=str(name)):
                names.add(normalize_name(name))
    return names


def _names_from_other_modules(node: ast.stmt) -> set[str]:
    """Return the names that a statement may take from another module."""
    names = set()
    for part in ast.walk(node):
        match part:
            case ast.Attribute(attr=name) | ast.alias(name):
                names.add(normalize_name(name))
    return names
