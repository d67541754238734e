"""The student's notebook as test cells use it, in whichever process it runs.

What a test may take from the notebook, and what it hands over, is learned from the solution. So a
student's own `assert_equal` or `len` does not take the place of a test's, and a hidden test's
variables stay hidden. The entries among the allowed operations are:

    mentioned NAME    the solution uses this global name, so it is given a test's value for it
    assigned NAME     the solution assigns it, so its value is the notebook's after each cell
    global NAME       the solution's functions assign it, so its value is always the notebook's
    NAME from ORIGIN  the solution imports it, so the tests import it themselves
    given CELL NAME   at that test cell, the solution has it as the author gave it
    changed CELL NAME at that test cell, the solution has changed it
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from grader.remote.test_process.allowed_proxy_operations import AllowedOperations


class Notebook(ABC):
    """A run of the notebook. Its methods are all that the test cells' names need."""

    operations: AllowedOperations
    # The builtins that the tests need in another form here.
    builtins: Mapping[str, Any] = {}

    @abstractmethod
    def control(self, method: str, *arguments: Any) -> Any:
        """Call a method of the `NotebookRun` that takes and gives none of the student's values."""

    @abstractmethod
    def read(self, name: str) -> Any:
        """Return the value of a name, or raise KeyError."""

    @abstractmethod
    def change(self, method: str, *arguments: Any) -> Any:
        """Call the run's `write` or `delete`."""

    @abstractmethod
    def import_module(self, name: str) -> Any:
        """Return a module of the notebook's own process."""

    @abstractmethod
    def explained(self, error: NameError) -> BaseException:
        """Return the error that says why the notebook lacks a name."""

    @abstractmethod
    def doubt(self) -> None:
        """Note that plain pytest could give the present test another verdict."""

    @abstractmethod
    def before_statement(self) -> None:
        """Bring the tests' files up to date with those that the notebook has written."""

    @abstractmethod
    def forget_failure(self) -> None:
        """Keep the failure of a cell that is not being graded from failing the one that is."""

    @abstractmethod
    def forget_values(self) -> None:
        """Let go of any values that `read` has kept."""
