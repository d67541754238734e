"""The global variables of test cells whose notebook runs in the student's process.

What a test may take from the notebook, and what it hands over, is learned from the solution. So a
student's own `assert_equal` or `len` cannot take the place of a test's, and a hidden test's
variables stay hidden. The entries among the allowed operations are:

    mentioned NAME   the solution uses this global name, so it is given a test's value for it
    assigned NAME    the solution assigns it, so its value is the notebook's after each cell
    global NAME      the solution's functions assign it, so its value is always the notebook's
    NAME from ORIGIN the solution imports it, so the tests import it themselves
"""

import builtins
from dataclasses import dataclass
from importlib import import_module
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from grader.remote.cell_tests.file_format import TESTS_MODULE
from grader.remote.student_process import notebook_requests
from grader.remote.suite_analysis import PLAIN_LIBRARIES
from grader.remote.test_process.proxies import is_instance, is_proxy, is_subclass
from grader.remote.test_process.remote_submission import RemoteSubmission
from grader.values import Failure

# These keep the figures, so the tests must use those of the student's process.
_DRAWING_MODULES = ("matplotlib.pyplot", "matplotlib.pylab", "pylab", "seaborn")


def _type_of(obj: Any, *others: Any) -> Any:
    """Do `type`, so that it gives the class of a proxy's own object.

    A library's class is given as the tests import it, if the solution's object has that class too.
    """
    if not is_proxy(obj):
        return type(obj, *others)
    submission = obj._remote_submission
    origin = submission.call(notebook_requests.class_origin, obj)
    if origin and submission.allowed_operations.allows(f"class {origin}"):
        return resolve_name(origin)
    return submission.call(type, obj)


def _is_instance(obj: Any, classes: Any) -> bool:
    return is_instance(obj, type if classes is _type_of else classes)


_BUILTINS_FOR_PROXIES = {"isinstance": _is_instance, "issubclass": is_subclass, "type": _type_of}


@dataclass
class Checkpoint:
    """The tests' own names when a cell began, and whether it went on to read a student's data."""

    own_names: dict[str, Any]
    has_read_data: bool = False


class SharedNames(dict[str, Any]):
    """A dictionary that holds the tests' own names, and reads the others from the notebook.

    `used_by_student` are the names that the student's cells mention.
    """

    def __init__(self, submission: RemoteSubmission, used_by_student: set[str]) -> None:
        super().__init__(__name__=TESTS_MODULE)
        self._submission = submission
        self._operations = submission.allowed_operations
        self._used_by_student = used_by_student
        self._helpers: dict[str, Any] = {}
        self._is_defining_helpers = False
        self._is_hidden = False
        # The tests' own names before the present cell, if that is isolated.
        self._before_isolated_cell: dict[str, Any] | None = None
        self._checkpoint = Checkpoint({})
        # The values that were read since the student's code last ran, and the call count then.
        self._cache: dict[str, Any] = {}
        self._cache_is_for = -1
        # Why the notebook lacks each name that it was found to lack.
        self.missing: dict[str, Failure] = {}

    def scope_for_helpers(self) -> "SharedNames":
        """Keep the names that are assigned from now on as the tests' own, for good."""
        self._is_defining_helpers = True
        return self

    def begin_cell(self, *, is_hidden: bool, is_isolated: bool) -> None:
        """Give up the names that the notebook's cells may have changed since the last test."""
        if self._before_isolated_cell is not None:
            self._replace_own_names(self._before_isolated_cell)
        for name, value in list(self.items()):
            is_code = callable(value) or isinstance(value, ModuleType)
            if self._solution("assigned", name) or (
                self._solution("mentioned", name) and not is_code
            ):
                super().__delitem__(name)

        self._is_defining_helpers = False
        self._is_hidden = is_hidden
        self._before_isolated_cell = self.copy() if is_isolated else None
        self._checkpoint = Checkpoint({})

    def checkpoint(self) -> Checkpoint:
        """Return a record of how the present cell began."""
        self._checkpoint.own_names = dict(self.items())
        return self._checkpoint

    def go_back_to(self, checkpoint: Checkpoint) -> None:
        """Make the tests' own names what they were when a hidden cell began."""
        self._replace_own_names(checkpoint.own_names)
        self._is_hidden = True

    def _replace_own_names(self, names: dict[str, Any]) -> None:
        self.clear()
        self.update(names)

    def _solution(self, kind: str, name: str) -> bool:
        return self._operations.has(f"{kind} {name}")

    def __getitem__(self, name: str) -> Any:
        is_own = super().__contains__(name)
        is_isolated = self._before_isolated_cell is not None
        if is_own and (is_isolated or not self._solution("global", name)):
            return super().__getitem__(name)
        if name in self._helpers:
            return self._helpers[name]

        if not self._solution("assigned", name):
            origins = self._operations.endings_after(f"{name} from ")
            if origins:
                return self._imported(name, min(origins))
            if name in vars(builtins):
                return _BUILTINS_FOR_PROXIES.get(name, vars(builtins)[name])
        if not name.isidentifier() or name.startswith("__"):  # It is pytest's, or Python's.
            raise KeyError(name)
        return self._read(name)

    def _imported(self, name: str, origin: str) -> Any:
        """Return our own import of what the notebook imports, if the student's has the name too."""
        module, _colon, attribute = origin.partition(":")
        if name not in self._used_by_student:
            if not self._submission.call(notebook_requests.control, "has", name):
                return self._read(name)
            self._used_by_student.add(name)
        if module.partition(".")[0] not in PLAIN_LIBRARIES:
            self._submission.log.doubt("copy")

        if module in _DRAWING_MODULES:
            remote = self._submission.call(import_module, module)
            return getattr(remote, attribute) if attribute else remote
        return resolve_name(origin)

    def _read(self, name: str) -> Any:
        """Return the notebook's value for a name, or raise KeyError."""
        log = self._submission.log
        if self._cache_is_for != log.call_count:
            self._cache = {}
        if name not in self._cache:
            try:
                self._cache[name] = self._submission.call(notebook_requests.read, name)
            except Exception:  # noqa: BLE001 (`missing` keeps the reason.)
                self.missing[name] = self._submission.failures.latest_failure()
                raise KeyError(name) from None
            self._cache_is_for = log.call_count
        if not callable(self._cache[name]):
            self._checkpoint.has_read_data = True
        return self._cache[name]

    def __setitem__(self, name: str, value: Any) -> None:
        if self._is_defining_helpers:
            self._helpers[name] = value
            return
        if type(value) is ModuleType and value.__name__ in _DRAWING_MODULES:
            value = self._submission.call(import_module, value.__name__)
        elif self._is_handed_over(name) and type(value) is not ModuleType:
            try:
                self._submission.call(notebook_requests.change, "write", name, value)
            except Exception:  # noqa: BLE001 (It cannot be sent, so plain pytest must judge too.)
                self._submission.log.doubt("copy")
        super().__setitem__(name, value)

    def __delitem__(self, name: str) -> None:
        was_own = self.pop(name, self) is not self
        was_students = False
        if self._is_handed_over(name):
            was_students = self._submission.call(notebook_requests.change, "delete", name)
        if not was_own and not was_students:
            raise KeyError(name)

    def _is_handed_over(self, name: str) -> bool:
        """Return whether the notebook sees what a test does to a name."""
        if self._before_isolated_cell is not None:
            return False
        if self._solution("mentioned", name):
            return True
        return not self._is_hidden and name in self._used_by_student

    def __contains__(self, name: object) -> bool:
        if super().__contains__(name) or name in self._helpers:
            return True
        return bool(self._submission.call(notebook_requests.control, "has", name))

    def get(self, name: str, default: Any = None) -> Any:
        """Return a name's value, as `globals().get` does."""
        try:
            return self[name]
        except KeyError:
            return default
