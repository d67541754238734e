"""Run a notebook in the process of its test cells, where they get the student's real objects."""

from importlib import import_module
from typing import Any

from grader.remote.cell_tests.notebook import Notebook
from grader.remote.test_process.allowed_proxy_operations import AllowedOperations
from grader.runtime import notebook_run
from grader.runtime.failures import NoValue
from grader.runtime.module_runner import ModuleRunner
from grader.runtime.notebook_cells import TestPlaces


class LocalNotebook(Notebook):
    """The `Notebook` of plain pytest."""

    def __init__(
        self, modules: ModuleRunner, operations: AllowedOperations, places: TestPlaces
    ) -> None:
        self.operations = operations
        self._run = notebook_run.start(modules, places)
        self._missing: dict[str, NoValue] = {}

    def control(self, method: str, *arguments: Any) -> Any:
        """Call a method of the run."""
        return getattr(self._run, method)(*arguments)

    def change(self, method: str, *arguments: Any) -> Any:
        """Call the run's `write` or `delete`."""
        return self.control(method, *arguments)

    def read(self, name: str) -> Any:
        """Return the value of a name, or raise KeyError."""
        try:
            return self._run.read(name)
        except NoValue as reason:
            self._missing[name] = reason
            raise KeyError(name) from None

    def import_module(self, name: str) -> Any:
        """Return a module."""
        return import_module(name)

    def explained(self, error: NameError) -> BaseException:
        """Return the error that says why the notebook lacks a name."""
        reason = self._missing.pop(error.name or "", None)
        return reason.with_traceback(error.__traceback__) if reason else error

    def doubt(self) -> None:
        """Do nothing, since this is the second opinion."""

    def before_statement(self) -> None:
        """Do nothing, since the tests and the notebook have one folder."""

    def forget_failure(self) -> None:
        """Forget the names that were missing."""
        self._missing.clear()

    def forget_values(self) -> None:
        """Do nothing, since `read` keeps no values."""
