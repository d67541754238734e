"""Rebuild the student's errors and error classes, so that a test can catch them."""

import builtins
import sys
from contextlib import suppress
from typing import Any
from unittest import SkipTest

from grader.remote.test_process.proxies import is_proxy

# The `__module__` of each error class that is a copy, and not a library's real class.
COPIED_CLASS_MODULE = "submission"

# The real error classes of these packages are used. None of them can skip, pass or end a run.
_TRUSTED_PACKAGES = {
    "builtins", "csv", "dataclasses", "decimal", "io", "json", "numpy", "pandas", "queue", "re",
    "scipy", "sklearn", "statistics", "torch",
}  # fmt: skip
_MAX_NAME_LENGTH = 100


def rebuild_error_type(module_name: str, name: str, bases: list[Any]) -> type[BaseException]:
    """Return a library's real error class, or else a copy that is an ordinary `Exception`."""
    real_class = getattr(sys.modules.get(module_name), "__dict__", {}).get(name)
    is_trusted = module_name.partition(".")[0] in _TRUSTED_PACKAGES
    if is_trusted and isinstance(real_class, type) and _is_safe_to_raise(real_class, module_name):
        return real_class

    ordinary_bases = [one for one in bases if isinstance(one, type) and issubclass(one, Exception)]
    members = {"__str__": _text_of, "__module__": COPIED_CLASS_MODULE}
    return type(name[:_MAX_NAME_LENGTH], tuple(ordinary_bases) or (Exception,), members)


def _is_safe_to_raise(cls: type, module_name: str) -> bool:
    """Return whether the class is `SystemExit`, or an ordinary error that this module defines."""
    if cls is SystemExit:
        return True
    if not issubclass(cls, Exception) or issubclass(cls, SkipTest):
        return False
    is_exception_group = hasattr(cls, "exceptions")
    return cls.__module__ == module_name and not is_exception_group


def _text_of(error: BaseException) -> str:
    """Return the text that the error had in the student's process."""
    return str(vars(error).get("_text", BaseException.__str__(error)))


def rebuild_error(
    cls: Any, args: tuple[Any, ...], text: str, fields: dict[str, Any]
) -> BaseException:
    """Return a copy of a student's error. No constructor is run but a builtin class's."""
    if is_proxy(cls) or not issubclass(cls, BaseException):
        raise ValueError("no such error")

    error: BaseException = cls.__new__(cls)
    # This sets attributes such as `errno`. The copy does without them if `args` do not fit.
    with suppress(Exception):
        builtin_base: Any = next(base for base in cls.__mro__ if _is_builtin(base))
        builtin_base.__init__(error, *args)
    error.args = args

    for name, value in fields.items():
        if name[0] != "_" and not hasattr(cls, name):
            vars(error)[name] = value
    vars(error)["_text"] = str(text)
    return error


def _is_builtin(cls: type) -> bool:
    return vars(builtins).get(cls.__name__) is cls
