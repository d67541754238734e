"""Split a student's notebook into the cells to run, and find where each test comes among them."""

import ast
import re
from itertools import groupby, takewhile
from typing import NamedTuple

from grader.runtime.data_flow import names_bound_by, names_read_by
from grader.runtime.statements import Statement
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source
from grader.submission.test_labels import labels_in

# The label of each place where tests run, in order, with the `ast.dump` of its public statements.
TestPlaces = dict[str, list[str]]
# The packages with which a notebook runs its own tests. Those statements are left out.
_CHECKER_PACKAGES = ("otter", "client", "okpy", "gofer")
_PLACEHOLDER = re.compile(r"(?m)(\.\.\.|^\s*pass|NotImplementedError\(\))$")
_OTTER_QUESTION = re.compile(r"BEGIN QUESTION\s+(?:.*\n){0,5}?name: *(\S+)")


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
    left_out = checker_nodes([statement.node for statement in statements])
    ends = {}
    for label, line in _lines_of_tests(source, statements, places).items():
        copies = _copies_of_test(source, statements, line, places[label])
        left_out.update(copies)
        ends[label] = _last_line_before_test(source, line, copies)

    def cell_of(statement: Statement) -> tuple[int, int]:
        """Return a key for a statement's cell. A test splits a cell that it is merged with."""
        line = statement.node.lineno
        return _end_of_cell_with(source, line), sum(end < line for end in ends.values())

    kept = [statement for statement in statements if statement.node not in left_out]
    cells = [list(group) for _cell, group in groupby(kept, cell_of)]

    counts_before = {}
    count = len(cells)
    for label in reversed(places):
        if label in ends:
            count = sum(cell[0].node.lineno <= ends[label] for cell in cells)
        counts_before[label] = count
    return NotebookCells(cells, counts_before)


def _lines_of_tests(
    source: Source, statements: list[Statement], places: TestPlaces
) -> dict[str, int]:
    """Return a line of the cell that each label's tests belong to, if that is found.

    Without its label, a cell is known by the last statement of its public test. Of several cells
    with one label, the last before the next question counts.
    """
    labelled: dict[str, list[int]] = {}
    for label, offset in labels_in(source.text):
        if label in places:
            labelled.setdefault(label, []).append(source.text.count("\n", 0, offset) + 1)

    # A label above the first answer is ignored, if the same label also comes later.
    first_answer = min((region.first for region in Outline(source.text).regions), default=0)
    for label, own in labelled.items():
        labelled[label] = [line for line in own if line > first_answer] or own

    for label, line in lines_in_master(source).items():
        labelled.setdefault(label, [line])

    lines = {}
    previous = 0
    for label, dumps in places.items():
        if label in labelled:
            own = labelled.pop(label)
            following = [one for others in labelled.values() for one in others if one > min(own)]
            next_question = min(following, default=max(own))
            lines[label] = max(one for one in own if one <= next_question)
        elif dumps:
            later = (one for one in statements if one.node.lineno > previous)
            found = next((one.node for one in later if one.dump == dumps[-1]), None)
            if found:
                lines[label] = found.lineno
        previous = lines.get(label, previous)
    return lines


def lines_in_master(source: Source) -> dict[str, int]:
    """Return the end of each question's last cell of answers, if this is otter's master.

    An author may grade that file to try the level, and it has no labels.
    """
    starts = dict(zip(source.cell_numbers, source.cell_start_lines, strict=False))
    test_blocks = [number for number, text in source.prose.items() if "BEGIN TESTS" in text]
    lines = {}
    for number, text in source.prose.items():
        question = _OTTER_QUESTION.search(text)
        later_cells = [one for one in starts if one > number]
        if question and later_cells:
            # The first format has no such blocks, and only one cell for an answer.
            tests = min((one for one in test_blocks if one > number), default=0)
            last = max((one for one in later_cells if one < tests), default=later_cells[0])
            lines[question[1]] = _end_of_cell_with(source, starts[last])
    return lines


def _end_of_cell_with(source: Source, line: int) -> int:
    if not source.cell_start_lines:
        return line
    after_last_cell = source.text.count("\n") + 2
    later_starts = (start for start in source.cell_start_lines if start > line)
    return next(later_starts, after_last_cell) - 1


def _copies_of_test(
    source: Source, statements: list[Statement], line: int, dumps: list[str]
) -> list[ast.stmt]:
    """Return the statements of a test's cell that the test itself will run.

    Imports stay, and so does whatever the student has added. A script has no cells, so there the
    copies are those that follow the line or come just before it, with nothing else between.
    """
    others = [one for one in statements if not isinstance(one.node, ast.Import | ast.ImportFrom)]

    def is_copy(statement: Statement) -> bool:
        return statement.dump in dumps

    if source.cell_start_lines:
        first = max((start for start in source.cell_start_lines if start <= line), default=0)
        last = _end_of_cell_with(source, line)
        return [one.node for one in others if first <= one.node.lineno <= last and is_copy(one)]
    before = takewhile(is_copy, (one for one in reversed(others) if one.node.lineno <= line))
    after = takewhile(is_copy, (one for one in others if one.node.lineno > line))
    return [one.node for one in [*before, *after]]


def _last_line_before_test(source: Source, line: int, copies: list[ast.stmt]) -> int:
    """Return the line after which a test runs: its own last line, or its label's.

    If the cell above is still blank, the student has answered below the label. Then the test waits
    for the end of that cell.
    """
    if copies:
        return max(line, *(node.lineno for node in copies))
    starts_above = [start for start in source.cell_start_lines if start <= line][-2:]
    if len(starts_above) == 2:
        first, own = starts_above
        cell_above = "\n".join(source.text.split("\n")[first - 1 : own - 1])
        if _PLACEHOLDER.search(cell_above):
            return _end_of_cell_with(source, line)
    return line


def checker_nodes(nodes: list[ast.stmt]) -> set[ast.stmt]:
    """Return the statements that load otter or okpy, and those that call it."""
    checker_names: set[str] = set()
    found = set()
    for node in nodes:
        if _imports_checker(node) or _calls_checker(node, checker_names):
            found.add(node)
            checker_names |= names_bound_by(node) - {""}
        elif checker_names:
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
            return bool(checker_names and checker_names & names_read_by(function))
    return False
