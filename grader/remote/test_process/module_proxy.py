"""The module that a test gets when it imports the student's module."""

import sys
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from grader.remote.student_process import request_functions
from grader.remote.test_process.remote_submission import RemoteSubmission


class ModuleProxy(ModuleType):
    """A module whose names are read and set in the student's process."""

    _remote_submission: RemoteSubmission

    def __init__(self, name: str, submission: RemoteSubmission) -> None:
        super().__init__(name)
        vars(self)["_remote_submission"] = submission

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return _star_import_names(self._remote_submission)
        if name.startswith("__"):
            raise AttributeError(name)
        return self._remote_submission.read_attribute(None, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._remote_submission.call(request_functions.set_name, name, value)

    def __delattr__(self, name: str) -> None:
        self._remote_submission.call(request_functions.delete_name, name)


def _star_import_names(submission: RemoteSubmission) -> list[str]:
    """Return the names that `import *` gives.

    They are a right answer's names, so that a student's `abs` cannot take the place of a test's.
    """
    allowed_operations = submission.allowed_operations
    if allowed_operations.is_learning:
        for name in submission.call(request_functions.own_names):
            allowed_operations.learn(f"* {name}")
    return sorted(allowed_operations.endings_after("* "))


def install_module_proxies(names: list[str], submission: RemoteSubmission) -> None:
    """Put a proxy in `sys.modules` under the first name, and each other that no module has."""
    for name, module in list(sys.modules.items()):
        if type(module) is ModuleProxy:  # It is left from an earlier request.
            del sys.modules[name]

    free_names = [name for name in names[1:] if not find_spec(name)]
    new_modules: dict[str, ModuleType] = {}
    for name in [names[0], *free_names]:
        new_modules[name] = ModuleProxy(name, submission)
        _add_parent_packages(name, new_modules)
    sys.modules.update(new_modules)


def _add_parent_packages(name: str, modules: dict[str, ModuleType]) -> None:
    """Add the packages that a module with a dotted name is in: `a.b` and `a`, for `a.b.c`."""
    module = modules[name]
    while "." in name:
        name, _dot, child_name = name.rpartition(".")
        package = modules.setdefault(name, ModuleType(name))
        vars(package).update({child_name: module, "__path__": []})
        module = package
