"""Run test cells in their order, each at its place in the student's notebook."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from grader.remote.assertion_messages import WrongOutput
from grader.remote.cell_tests.file_format import TestCell
from grader.remote.cell_tests.notebook import Notebook
from grader.remote.cell_tests.shared_names import SharedNames
from grader.remote.cell_tests.statements import CellStatement, statements_of
from grader.remote.partial_credit import require_full_credit
from grader.runtime.notebook_cells import TestPlaces

if TYPE_CHECKING:
    from doctest import Example

_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)


StartNotebook = Callable[[TestPlaces], Notebook]


class CellInFile(NamedTuple):
    """A test cell, with the path of its file. `is_own` says that this run grades that file."""

    cell: TestCell
    file: str
    is_hidden: bool
    is_own: bool

    @property
    def statements(self) -> list[CellStatement]:
        """The cell's top-level statements."""
        return statements_of(self.cell, self.file)


class CannotRun(Exception):
    """A test cannot run, which says nothing more about the answer."""


class CellRunner:
    """Runs the cells of a file of tests. In a hidden file's run, the public cells run as well."""

    def __init__(self, cells: list[CellInFile], start: StartNotebook) -> None:
        public = [one for one in cells if not one.is_hidden]
        by_number = {one.cell.number: one for one in [*public, *cells]}
        self.cells = [by_number[number] for number in sorted(by_number)]
        self._start = start
        self._cells_run = 0
        self._passed: set[str] = set()

        self._places: TestPlaces = {one.cell.at: [] for one in self.cells if one.cell.at}
        for one in public:
            if one.cell.at and not one.cell.isolated:
                self._places[one.cell.at] += [statement.dump for statement in one.statements]

    def restart(self) -> None:
        """Forget the cells that have run, so that the next test begins a new run."""
        self._cells_run = 0
        self._passed = set()
        vars(self).pop("_notebook", None)
        vars(self).pop("_names", None)

    def run(self, test: CellInFile) -> None:
        """Run one test, after the cells that come before it. Raise what makes it fail."""
        position = self.cells.index(test)
        if position < self._cells_run:
            if not self._names.repeat_cell(test.cell):
                raise CannotRun("later cells of the notebook have run since")
            self._run_code(test, test.statements)
            return

        self._run_earlier_cells(self.cells[self._cells_run : position])
        self._cells_run = position + 1
        self._run_cell(test, test.statements)
        for name in test.cell.requires:
            if name not in self._passed:
                raise AssertionError(f"{name} ✗")

    @cached_property
    def _notebook(self) -> Notebook:
        return self._start(self._places)

    @cached_property
    def _names(self) -> SharedNames:
        words = set(re.findall(r"\w+", " ".join(one.cell.code for one in self.cells)))
        return SharedNames(self._notebook, words)

    def _run_earlier_cells(self, cells: list[CellInFile]) -> None:
        """Run cells that are not being graded now, for what they leave behind.

        A test of our own that was passed over may have ended the student's process. So up to the
        last of those, only imports and definitions are run.
        """
        passed_over = [index for index, one in enumerate(cells) if _is_own_test(one)]
        for index, one in enumerate(cells):
            statements = one.statements
            is_whole = index > max(passed_over, default=-1)
            if not is_whole:
                statements = [each for each in statements if isinstance(each.node, _DEFINITIONS)]
            with suppress(BaseException):  # The run that grades the cell reports this.
                self._run_cell(one, statements)
            if not is_whole:
                self._passed.discard(one.cell.name)
            self._notebook.forget_failure()

    def _run_cell(self, one: CellInFile, statements: list[CellStatement]) -> None:
        if one.cell.helpers:
            self._add_given(one)
            return
        self._names.begin_cell(one.cell, is_hidden=one.is_hidden)
        self._run_code(one, statements)
        self._passed.add(one.cell.name)

    def _add_given(self, one: CellInFile) -> None:
        """Take the functions and the values that students are given."""
        for statement in one.statements:
            match statement.node:
                case ast.Assign([ast.Name(name)]):
                    self._names.add_given_value(name, partial(statement.value, self._names))
                case ast.FunctionDef():
                    defined: dict[str, Any] = {}
                    statement.run(self._names, defined)
                    self._names.add_given_code(defined)

    def _run_code(self, one: CellInFile, statements: list[CellStatement]) -> None:
        try:
            for statement in statements:
                self._notebook.before_statement()
                self._run_statement(one, statement)
        except NameError as error:
            if self._is_from_a_failed_test(error.name or "", one):
                raise CannotRun(f"the test that sets `{error.name}` has failed") from None
            raise self._notebook.explained(error) from None
        except AssertionError as error:
            if one.cell.message:
                error.args = (f"{one.cell.message}\n{error}",)
                vars(error)["cell_message"] = one.cell.message
            raise
        self._names.end_cell()

    def _is_from_a_failed_test(self, name: str, test: CellInFile) -> bool:
        """Say whether a name is not the answer's, but one that a failed test did not set."""
        if self._notebook.operations.has(f"assigned {name}"):
            return False
        earlier = self.cells[: self.cells.index(test)]
        failed = [
            one for one in earlier if not one.cell.helpers and one.cell.name not in self._passed
        ]
        return any(name in each.assigned_names for one in failed for each in one.statements)

    def _run_statement(self, one: CellInFile, statement: CellStatement) -> None:
        self._names.begin_statement(statement)
        if statement.doctest_text is not None:
            self._run_doctest(one, statement.doctest_text, statement.node.lineno)
        elif statement.gives_cell_value:
            self.use_last_value(one.cell, statement.value(self._names))
        else:
            statement.run(self._names)

    def _run_doctest(self, one: CellInFile, text: str, line: int) -> None:
        from doctest import DocTestParser

        from grader.remote.cell_tests import doctests

        for example in DocTestParser().get_examples(text):
            if not doctests.is_skipped(example):
                self._notebook.before_statement()
                shown = doctests.shown_by(example, self._names, one.file, line + example.lineno)
                try:
                    self.use_output(one.cell, example, shown)
                except WrongOutput as error:
                    error.file = one.file
                    error.line = line + example.lineno
                    raise

    def use_output(self, cell: TestCell, example: "Example", shown: str) -> None:
        """Raise unless an example has shown what it should."""
        from grader.remote.cell_tests.doctests import require_shown

        require_shown(example, shown)

    def use_last_value(self, cell: TestCell, value: Any) -> None:
        """Raise if the value of a cell's last line gives it only a part of its points."""
        if cell.partial:
            score = as_score(value)
            require_full_credit(cell.points if score is None else score, cell.points)


def as_score(value: Any) -> float | None:
    """Return the points that a cell's last value stands for, or None if it is no number."""
    is_number = isinstance(value, int | float) or type(value).__name__.startswith(("int", "float"))
    return float(value) if is_number and not isinstance(value, bool) else None


def _is_own_test(one: CellInFile) -> bool:
    return one.is_own and not one.cell.helpers
