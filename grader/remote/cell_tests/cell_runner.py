"""Run test cells in their order, each at its place in the student's notebook."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from grader.remote.cell_tests.file_format import TestCell, doctest_text
from grader.remote.partial_credit import require_full_credit
from grader.runtime.notebook_cells import TestPlaces

if TYPE_CHECKING:
    from doctest import Example

_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)


class Notebook(Protocol):
    """A run of the student's notebook, in this process or in another."""

    def scope_for(self, cell: TestCell, *, is_hidden: bool) -> dict[str, Any]:
        """Run the notebook up to a cell's place, and return the cell's global variables."""

    def scope_to_repeat(self, cell: TestCell) -> dict[str, Any] | None:
        """Return global variables on which a cell can run again, or None if it cannot."""

    def before_statement(self) -> None:
        """Bring the tests' files up to date with those that the notebook has written."""

    def explained(self, error: NameError) -> BaseException:
        """Return the error that says why the notebook lacks a name."""

    def forget_failure(self) -> None:
        """Keep the failure of a cell that is not being graded from failing the one that is."""


# It is given the places of the tests, and the words of their code.
StartNotebook = Callable[[TestPlaces, set[str]], Notebook]


class CellInFile(NamedTuple):
    """A test cell, with the path of its file. `is_own` says that this run grades that file."""

    cell: TestCell
    file: str
    is_hidden: bool
    is_own: bool


class CannotRepeat(Exception):
    """A test has run already, and the notebook has moved on."""


class CellRunner:
    """Runs the cells of a file of tests. In a hidden file's run, the public cells run as well."""

    def __init__(self, cells: list[CellInFile], start: StartNotebook) -> None:
        public = [one for one in cells if not one.is_hidden]
        by_number = {one.cell.number: one for one in [*public, *cells]}
        self.cells = [by_number[number] for number in sorted(by_number)]
        self._start = start
        self._notebook: Notebook | None = None
        self._cells_run = 0
        self._passed: set[str] = set()

        self._places: TestPlaces = {one.cell.at: [] for one in self.cells if one.cell.at}
        for one in public:
            if one.cell.at and not one.cell.isolated:
                self._places[one.cell.at] += map(ast.dump, one.cell.statements())

    def run(self, test: CellInFile) -> None:
        """Run one test, after the cells that come before it. Raise what makes it fail."""
        notebook = self._notebook or self._start_notebook()
        position = self.cells.index(test)
        if position < self._cells_run:
            scope = notebook.scope_to_repeat(test.cell)
            if scope is None:
                raise CannotRepeat
            self._run_code(test, scope, test.cell.statements())
            return

        self._run_earlier_cells(self.cells[self._cells_run : position])
        self._cells_run = position + 1
        self._run_cell(test, test.cell.statements())
        for name in test.cell.requires:
            if name not in self._passed:
                raise AssertionError(f"{name} ✗")

    def _start_notebook(self) -> Notebook:
        words = set(re.findall(r"\w+", " ".join(one.cell.code for one in self.cells)))
        self._notebook = self._start(self._places, words)
        return self._notebook

    def _run_earlier_cells(self, cells: list[CellInFile]) -> None:
        """Run cells that are not being graded now, for what they leave behind.

        A test of our own that was passed over may have ended the student's process. So up to the
        last of those, only imports and definitions are run.
        """
        passed_over = [index for index, one in enumerate(cells) if _is_own_test(one)]
        for index, one in enumerate(cells):
            statements = one.cell.statements()
            is_whole = index > max(passed_over, default=-1)
            if not is_whole:
                statements = [node for node in statements if isinstance(node, _DEFINITIONS)]
            with suppress(BaseException):  # The run that grades the cell reports this.
                self._run_cell(one, statements)
            if not is_whole:
                self._passed.discard(one.cell.name)
            assert self._notebook
            self._notebook.forget_failure()

    def _run_cell(self, one: CellInFile, statements: list[ast.stmt]) -> None:
        assert self._notebook
        scope = self._notebook.scope_for(one.cell, is_hidden=one.is_hidden)
        self._run_code(one, scope, statements)
        self._passed.add(one.cell.name)

    def _run_code(self, one: CellInFile, scope: dict[str, Any], statements: list[ast.stmt]) -> None:
        assert self._notebook
        try:
            for statement in statements:
                self._notebook.before_statement()
                self._run_statement(one, scope, statement, is_last=statement is statements[-1])
        except NameError as error:
            raise self._notebook.explained(error) from None
        except AssertionError as error:
            if one.cell.message:
                error.args = (f"{one.cell.message}\n{error}",)
            raise

    def _run_statement(
        self, one: CellInFile, scope: dict[str, Any], statement: ast.stmt, *, is_last: bool
    ) -> None:
        text = doctest_text(statement)
        if text is not None:
            self._run_doctest(one, scope, text, statement.lineno)
        elif is_last and isinstance(statement, ast.Expr):
            expression = ast.Expression(statement.value)
            self.use_last_value(one.cell, eval(_compiled(expression, one.file), scope))
        else:
            exec(_compiled(_with_explained_asserts(statement), one.file), scope)

    def _run_doctest(self, one: CellInFile, scope: dict[str, Any], text: str, line: int) -> None:
        from doctest import DocTestParser

        from grader.remote.cell_tests import doctests

        assert self._notebook
        for example in DocTestParser().get_examples(text):
            if not doctests.is_skipped(example):
                self._notebook.before_statement()
                shown = doctests.shown_by(example, scope, one.file, line + example.lineno)
                self.use_output(one.cell, example, shown)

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


def _with_explained_asserts(statement: ast.stmt) -> ast.Module:
    """Return a module of one statement, whose failed asserts show their values as pytest's do."""
    from _pytest.assertion.rewrite import rewrite_asserts

    module = ast.Module([statement], type_ignores=[])
    if any(isinstance(node, ast.Assert) for node in ast.walk(statement)):
        rewrite_asserts(module, b"")
    return module


def _compiled(tree: ast.Module | ast.Expression, file: str) -> Any:
    mode = "exec" if isinstance(tree, ast.Module) else "eval"
    return compile(tree, file, mode, dont_inherit=True)
