"""Give test cells the names of a notebook that runs in their own process, as Jupyter does."""

from typing import Any

from grader.remote.cell_tests.file_format import TestCell
from grader.runtime import notebook_run
from grader.runtime.failures import NoValue
from grader.runtime.module_runner import ModuleRunner
from grader.runtime.notebook_cells import TestPlaces


class LocalNotebook:
    """The `Notebook` of plain pytest."""

    def __init__(self, modules: ModuleRunner, places: TestPlaces, words: set[str]) -> None:
        self._run = notebook_run.start(modules, places)
        # In a level of several files, a test may use the names of each.
        for word in words - self._run.scope.keys():
            scope = modules.scope_with(self._run.scope, word)
            if word in scope:
                self._run.scope[word] = scope[word]

    def scope_for(self, cell: TestCell, *, is_hidden: bool) -> dict[str, Any]:
        """Run the notebook up to a cell's place, and return the cell's global variables."""
        if cell.helpers:
            return {}  # The notebook's own functions serve here.
        self._run.run_up_to(cell.at)
        return dict(self._run.scope) if cell.isolated else self._run.scope

    def scope_to_repeat(self, cell: TestCell) -> None:
        """Return None: only the proxy repeats a cell."""

    def before_statement(self) -> None:
        """Do nothing, since the tests and the notebook have one folder."""

    def explained(self, error: NameError) -> BaseException:
        """Return the error that says why the notebook lacks a name."""
        try:
            self._run.read(error.name or "")
        except NoValue as reason:
            is_by_a_test = _innermost_file(error) not in self._run.student_files
            if error.name and is_by_a_test:
                return reason.with_traceback(error.__traceback__)
        return error

    def forget_failure(self) -> None:
        """Do nothing, since no failure is remembered here."""


def _innermost_file(error: BaseException) -> str:
    traceback = error.__traceback__
    while traceback and traceback.tb_next:
        traceback = traceback.tb_next
    return traceback.tb_frame.f_code.co_filename if traceback else ""
