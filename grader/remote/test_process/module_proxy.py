"""The module that a test gets when it imports the student's module."""

import sys
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from grader.remote.student_process import request_functions
from grader.remote.test_process.remote_submission import RemoteSubmission


class ModuleProxy(ModuleType):
    """A module whose names are read and set in the student's process.

    `prefix` is empty for the student's main module, and `module:` for another.
    """

    _remote_submission: RemoteSubmission
    _name_prefix: str

    def __init__(self, name: str, submission: RemoteSubmission, prefix: str = "") -> None:
        super().__init__(name)
        vars(self).update(_remote_submission=submission, _name_prefix=prefix)

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return _star_import_names(self._remote_submission, self._name_prefix)
        if name.startswith("__") and name not in ("__version__", "__author__"):
            raise AttributeError(name)
        return self._remote_submission.read_attribute(None, self._name_prefix + name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._remote_submission.call(request_functions.set_name, self._name_prefix + name, value)

    def __delattr__(self, name: str) -> None:
        self._remote_submission.call(request_functions.delete_name, self._name_prefix + name)


def _star_import_names(submission: RemoteSubmission, prefix: str) -> list[str]:
    """Return the names that `import *` gives.

    They are a right answer's names, so that a student's `abs` cannot take the place of a test's.
    """
    allowed_operations = submission.allowed_operations
    if allowed_operations.is_learning:
        for name in submission.call(request_functions.own_names, prefix):
            allowed_operations.learn(f"*{prefix} {name}")
    return sorted(allowed_operations.endings_after(f"*{prefix} "))


def install_module_proxies(
    names: list[str], other_modules: list[str], submission: RemoteSubmission
) -> None:
    """Put a proxy in `sys.modules` for the student's main module, and for each of the others.

    The main one gets the first of `names`, and each other name that no module has.
    """
    for name, module in list(sys.modules.items()):
        if type(module) is ModuleProxy:  # It is left from an earlier request.
            del sys.modules[name]

    free_names = [name for name in names[1:] if not find_spec(name)]
    new_modules: dict[str, ModuleType] = {}
    for name in [names[0], *free_names]:
        new_modules[name] = ModuleProxy(name, submission)
    for name in other_modules:
        new_modules[name] = ModuleProxy(name, submission, prefix=f"{name}:")
    for name in list(new_modules):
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
