"""Split a student's notebook into the cells to run, and find where each test comes among them."""

import ast
from itertools import groupby
from typing import NamedTuple

from grader.runtime.data_flow import names_bound_by, names_read_by
from grader.runtime.statements import Statement
from grader.submission.source import Source
from grader.submission.test_labels import labels_in

# The label of each place where tests run, in order, with the `ast.dump` of its public statements.
TestPlaces = dict[str, list[str]]
# The packages with which a notebook runs its own tests. Those statements are left out.
_CHECKER_PACKAGES = ("otter", "client", "okpy", "gofer")


class NotebookCells(NamedTuple):
    """The cells to run, and for each label, how many of them come before its tests."""

    cells: list[list[Statement]]
    counts_before: dict[str, int]


def split_at_tests(
    source: Source, statements: list[Statement], places: TestPlaces
) -> NotebookCells:
    """Return a source's cells, without its own copies of the tests.

    In a script, each statement is a cell. Tests whose place is not found run with the next that
    is, or else at the end.
    """
    ends = _last_lines(source, statements, places)
    left_out = checker_nodes([statement.node for statement in statements])
    for label, last_line in ends.items():
        left_out |= _copies_of_tests(source, statements, last_line, places[label])

    kept = [statement for statement in statements if statement.node not in left_out]
    cells = [list(group) for _end, group in groupby(kept, lambda one: _cell_end(source, one))]

    counts_before = {}
    count = len(cells)
    for label in reversed(places):
        if label in ends:
            count = sum(cell[0].node.lineno <= ends[label] for cell in cells)
        counts_before[label] = count
    return NotebookCells(cells, counts_before)


def _last_lines(source: Source, statements: list[Statement], places: TestPlaces) -> dict[str, int]:
    """Return the last line before each label's tests, for the labels whose place is found.

    Without its label, a cell is known by the last statement of its public test.
    """
    labelled = {}
    for label, offset in labels_in(source.text):
        if label in places:
            labelled[label] = source.text.count("\n", 0, offset) + 1

    ends = {}
    previous_end = 0
    for label, dumps in places.items():
        line = labelled.get(label)
        if not line and dumps:
            later = (one.node for one in statements if one.node.lineno > previous_end)
            line = next((node.lineno for node in later if ast.dump(node) == dumps[-1]), None)
        if line:
            previous_end = _end_of_cell_with(source, line)
            ends[label] = previous_end
    return ends


def _end_of_cell_with(source: Source, line: int) -> int:
    if not source.cell_start_lines:
        return line
    after_last_cell = source.text.count("\n") + 2
    return next((start for start in source.cell_start_lines if start > line), after_last_cell) - 1


def _cell_end(source: Source, statement: Statement) -> int:
    return _end_of_cell_with(source, statement.node.lineno)


def _copies_of_tests(
    source: Source, statements: list[Statement], last_line: int, dumps: list[str]
) -> set[ast.stmt]:
    """Return the statements of a test's cell that the test itself will run.

    Imports stay, and so does whatever the student has added.
    """
    copies = set()
    for statement in reversed([one for one in statements if one.node.lineno <= last_line]):
        if source.cell_start_lines and _cell_end(source, statement) != last_line:
            break
        if isinstance(statement.node, ast.Import | ast.ImportFrom):
            continue
        if ast.dump(statement.node) in dumps:
            copies.add(statement.node)
        elif not source.cell_start_lines:
            break
    return copies


def checker_nodes(nodes: list[ast.stmt]) -> set[ast.stmt]:
    """Return the statements that load otter or okpy, and those that call it."""
    checker_names: set[str] = set()
    found = set()
    for node in nodes:
        if _imports_checker(node) or _calls_checker(node, checker_names):
            found.add(node)
            checker_names |= names_bound_by(node) - {""}
        else:
            checker_names -= names_bound_by(node)
    return found


def _imports_checker(node: ast.stmt) -> bool:
    match node:
        case ast.Import([ast.alias("otter")]):
            return True
        case ast.ImportFrom(str(module)):
            return module != "client" and module.partition(".")[0] in _CHECKER_PACKAGES
    return False


def _calls_checker(node: ast.stmt, checker_names: set[str]) -> bool:
    match node:
        case ast.Expr(ast.Call(function)) | ast.Assign(value=ast.Call(function)):
            return bool(checker_names & names_read_by(function))
    return False
