"""Read an ordinary notebook, whose tests are asserts, checks or calls of test functions."""

import ast
import re

from grader.authoring.authors_files import statements_of
from grader.authoring.guess_answers import mark_bodies
from grader.authoring.importers.nbgrader import add_answer_code
from grader.authoring.importers.notebook_draft import Cell, NotebookDraft, as_python
from grader.authoring.importers.target_tests import TargetTests
from grader.authoring.solution_markers import (
    convert_markers,
    has_markers,
    mark_whole,
    parses,
    without_blocks,
)
from grader.i18n import _
from grader.remote.cell_tests.file_format import TestCell
from grader.runtime.data_flow import walk_outside_functions
from grader.runtime.notebook_cells import checker_nodes
from grader.submission.regions_and_definitions import Outline
from grader.submission.test_labels import label_comment, labels_in

_WRITTEN_SOLUTION = re.compile(r"(?is)\*\*solution:?\*\*.*")
_ANSWER_TAGS = {"otter_answer_cell", "otter_assign_solution_cell"}
_ASKS_FOR_CODE = re.compile(r"(?i)#.*\b(your code|your solution|your answer|to ?do)\b")


class PlainNotebook:
    """Reads a notebook that was not written for nbgrader or for otter's `assign`.

    `target_tests` are the test functions that its cells may call. `tested_names` are the words in
    its test files. With `finds_asserts`, a cell that asserts is a test.
    """

    def __init__(
        self,
        cells: list[Cell],
        draft: NotebookDraft,
        target_tests: TargetTests,
        tested_names: set[str],
        *,
        finds_asserts: bool,
    ) -> None:
        self._draft = draft
        self._target_tests = target_tests
        self._tested_names = tested_names
        self._finds_asserts = finds_asserts
        self._cells = _without_checker(cells)
        codes = [cell.text for cell in self._cells if cell.kind == "code"]
        self._has_markers = any(map(_is_tagged_as_answer, cells)) or any(map(has_markers, codes))

    def read(self) -> None:
        """Add the notebook's cells and tests to the draft."""
        self._draft.answers_are_guessed = not self._has_markers
        for index, cell in enumerate(self._cells):
            if cell.kind == "code":
                self._add_code(index, cell)
            elif _is_tagged_as_answer(cell):
                self._draft.add_written_answer(cell.text, _("Write your answer here."))
            else:
                text = without_blocks(without_blocks(cell.text, "SOLUTION"), "MARK SCHEME")
                self._draft.add_text(_WRITTEN_SOLUTION.sub("", text), cell.kind)

    def _add_code(self, index: int, cell: Cell) -> None:
        code = self._marked(index, cell)
        solution = convert_markers(code).solution
        statements = statements_of(as_python(solution))
        regions = Outline(solution).regions
        given = [
            one for one in statements if not any(span.contains(one.lineno) for span in regions)
        ]
        checks = [one for one in given if self._is_check(one)]
        if checks:
            # A cell that is only a test runs whole, with what it sets up.
            imports = [one for one in given if isinstance(one, ast.Import | ast.ImportFrom)]
            test = [*imports, *checks] if regions else statements
            label = f"cell {index + 1}"
            name = self._target_tests.name_called_in(checks) or label
            tests = self._draft.tests
            test_cell = TestCell(name, "", tests.next_number(), at=label)
            self._target_tests.add(tests, test_cell, test, hidden=False)
            code = f"{code}\n{label_comment(label)}"
        if cell.metadata.get("nbgrader"):
            add_answer_code(self._draft, code, is_answer=False)
        else:
            self._draft.add_code(convert_markers(code))

    def _is_check(self, statement: ast.stmt) -> bool:
        if self._target_tests.name_called_in([statement]):
            return True
        if not self._finds_asserts or isinstance(statement, ast.Try):
            return False
        return any(map(_is_assertion, walk_outside_functions(statement)))

    def _marked(self, index: int, cell: Cell) -> str:
        """Return a cell's code, with markers around the answer if it has one that is unmarked.

        With no markers anywhere, the answers are the bodies of the functions, and the cells that
        ask for code or that come just before a test.
        """
        code = cell.text
        is_locked = cell.metadata.get("editable") is False
        if has_markers(code) or (
            (self._has_markers or is_locked) and not _is_tagged_as_answer(cell)
        ):
            return code
        statements = statements_of(as_python(code))
        others = [one for one in statements if not isinstance(one, ast.FunctionDef | ast.ClassDef)]
        has_definitions = len(others) < len(statements)
        has_assignment = any(
            isinstance(one, ast.Assign | ast.AugAssign | ast.For) for one in others
        )

        is_asked_for = _is_tagged_as_answer(cell) or self._comes_before_test(index)
        is_asked_for = is_asked_for or bool(_ASKS_FOR_CODE.search(code))
        is_asked_for = is_asked_for or self._is_asked_by_text_above(index, statements)
        if has_definitions and not parses(code):
            return mark_whole(code)
        if has_definitions:
            return mark_bodies(code, with_assignments=is_asked_for)
        if is_asked_for and (has_assignment or _is_tagged_as_answer(cell)):
            is_test = any(map(self._is_check, statements))
            return code if is_test else mark_whole(code)
        return code

    def _is_asked_by_text_above(self, index: int, statements: list[ast.stmt]) -> bool:
        """Say whether a cell assigns a tested variable, which the text just above it names."""
        if not index or self._cells[index - 1].kind != "markdown":
            return False
        targets = [one.targets[0] for one in statements if isinstance(one, ast.Assign)]
        assigned = {target.id for target in targets if isinstance(target, ast.Name)}
        text = self._cells[index - 1].text
        # A word with an underscore is a variable's name, even without backquotes.
        named = {*re.findall(r"`(\w+)`", text), *re.findall(r"\w+_\w+", text)}
        return bool(assigned & named & self._tested_names)

    def _comes_before_test(self, index: int) -> bool:
        """Say whether only code lies between a cell and the next test that may check a variable."""
        for cell in self._cells[index:]:
            statements = statements_of(as_python(cell.text))
            if cell.kind != "code" or self._target_tests.name_called_in(statements):
                return False
            if any(labels_in(cell.text)) or any(map(self._is_check, statements)):
                return True
        return False


def _is_assertion(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(attr=name))):
            return name.startswith("assert")
    return isinstance(node, ast.Assert)


def _is_tagged_as_answer(cell: Cell) -> bool:
    is_nbgrader_answer = (cell.metadata.get("nbgrader") or {}).get("solution")
    return bool(is_nbgrader_answer or _ANSWER_TAGS.intersection(cell.metadata.get("tags") or ()))


def _without_checker(cells: list[Cell]) -> list[Cell]:
    """Return the cells without the lines that run otter or okpy. Each check becomes a label."""
    trees = [statements_of(as_python(cell.text)) if cell.kind == "code" else [] for cell in cells]
    unwanted = checker_nodes([node for tree in trees for node in tree])

    result = []
    for cell, tree in zip(cells, trees, strict=True):
        lines: list[str | None] = list(cell.text.split("\n"))
        for node in unwanted.intersection(tree):
            label = next(labels_in(ast.unparse(node)), None)
            last = node.end_lineno or node.lineno
            lines[node.lineno - 1 : last] = [None] * (last - node.lineno + 1)
            if label:
                lines[node.lineno - 1] = label_comment(label[0])
        kept = [line for line in lines if line is not None]
        has_lost_all = len(kept) < len(lines) and all(line.startswith("#") for line in kept)
        if not has_lost_all or any(labels_in("\n".join(kept))):
            result.append(cell._replace(text="\n".join(kept)))
    return result
