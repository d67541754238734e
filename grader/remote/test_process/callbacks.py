"""Let the student's code use the test's own functions and objects, within limits.

Such an object is called a callback. The student's code has a `CallbackProxy` for it.
"""

import builtins
import copy
import dataclasses
import io
import operator
from collections.abc import Callable
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any
from unittest import TestCase
from unittest.mock import NonCallableMock

from grader.remote.student_process.protocol import (
    CALLBACK_BUILTINS,
    CALLBACK_DATACLASS_FUNCTIONS,
    CALLBACK_OPERATORS,
)
from grader.remote.test_process.callback_guard import CallbackGuard
from grader.remote.test_process.proxy_doubts import CallLog

# `opener` is the last of the eight arguments of `open`.
_OPENER_POSITION = 8

_ACTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(builtins, name) for name in CALLBACK_BUILTINS},
    **{name: getattr(operator, name) for name in CALLBACK_OPERATORS},
    **{name: getattr(dataclasses, name) for name in CALLBACK_DATACLASS_FUNCTIONS},
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "enter": lambda obj: obj.__enter__(),
    "exit": lambda obj, error_type, error, _traceback: obj.__exit__(error_type, error, None),
}

_ROUTINES = (FunctionType, MethodType, BuiltinFunctionType, partial, type)
# An object of one of these types is opaque: these actions reveal nothing about it.
_OPAQUE_TYPES = (*_ROUTINES, ModuleType, TestCase, BaseException)
_OPAQUE_ACTIONS: dict[str, Callable[..., Any]] = {
    "bool": lambda _obj: True,
    "str": lambda _obj: "<function>",
    "repr": lambda _obj: "<function>",
    "eq": operator.is_,
    "ne": operator.is_not,
    "hash": hash,
    "copy": lambda obj: obj,
    "deepcopy": lambda obj: obj,
}
# What a model of the test's own class shows of `torch.nn.Module`. None of these runs given code.
_MODULE_METHODS = {
    "cpu", "eval", "named_parameters", "parameters", "state_dict", "to", "train", "zero_grad",
}  # fmt: skip


class CallbackTable:
    """The callbacks that one submission has been given.

    `is_test_module` says whether a module's name is of the tests' own.
    """

    def __init__(
        self, is_test_module: Callable[[str], bool], guard: CallbackGuard, log: CallLog
    ) -> None:
        self._is_test_module = is_test_module
        self._guard = guard
        self._log = log
        # A callback's number is its index here.
        self.objects: list[Any] = []
        self._numbers_by_key: dict[int, int] = {}
        # Whether the class of a callback is the test's own, and is based on a library's.
        self.has_library_subclass = False

    def register(self, obj: Any) -> int:
        """Make the object a callback, unless it is one already. Return its number."""
        self._log.doubt("loan")
        if self._is_test_module(type(obj).__module__) and self._library_bases(obj):
            self.has_library_subclass = True
        key = id(obj)
        if isinstance(obj, MethodType | BuiltinFunctionType):
            # Each `a.append` is a new object, and yet the same callback.
            key = hash((id(obj.__self__), obj.__name__))

        if key not in self._numbers_by_key:
            self._numbers_by_key[key] = len(self.objects)
            self.objects.append(obj)
        return self._numbers_by_key[key]

    def _library_bases(self, obj: Any) -> list[type]:
        bases = [cls for cls in type(obj).__mro__ if not self._is_test_module(cls.__module__)]
        return [cls for cls in bases if cls.__module__ not in ("abc", "builtins", "typing")]

    def use(self, number: int, action: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Do to a callback what the student's code asks, under the guard. Return the result."""
        if "opener" in kwargs or (len(args) == _OPENER_POSITION and callable(args[-1])):
            self._guard.refuse("an opener, which could name any descriptor")

        arguments_to_check = []
        if action != "getattr":  # `_may_access` checks the name of an attribute that is read.
            arguments_to_check = [*args, *kwargs.values()]
        with self._guard.watching(arguments_to_check):
            return self._use(self.objects[number], action, args, kwargs)

    def _use(self, obj: Any, action: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Do the action. A function can only be called. An object also shows its public names.

        Do not rename this method, or move an action out of it. If an action uses an operator on a
        proxy, the name "_use" is in the allowed operation, which released courses have stored.
        """
        if action == "call":
            return obj(*args, **kwargs)
        if isinstance(obj, _OPAQUE_TYPES) and action in _OPAQUE_ACTIONS:
            return _OPAQUE_ACTIONS[action](obj, *args)
        if action == "getattr" and isinstance(obj, _ROUTINES) and args == ("__name__",):
            return getattr(obj, "__name__", "function")

        if action in ("getattr", "setattr"):
            name = args[0]
            if type(name) is not str or not self._may_access(obj, name, action):
                raise AttributeError(name)
            if action == "getattr":
                return getattr(obj, name)
            setattr(obj, name, args[1])
            return None

        if isinstance(obj, _OPAQUE_TYPES):
            raise TypeError(action)
        if action in ("asdict", "astuple") and _has_private_fields(obj):
            raise TypeError(action)
        return _ACTIONS[action](obj, *args, **kwargs)

    def _may_access(self, obj: Any, name: str, action: str) -> bool:
        """Return whether the student's code may do this "getattr" or "setattr"."""
        if name.startswith("_") or isinstance(obj, (*_ROUTINES, ModuleType, TestCase)):
            return False
        if isinstance(obj, NonCallableMock):
            return action == "getattr" and not hasattr(NonCallableMock, name)
        if isinstance(obj, io.IOBase):
            return action == "getattr"

        test_classes = [cls for cls in type(obj).__mro__ if self._is_test_module(cls.__module__)]
        if not test_classes:
            return False
        if action == "setattr":  # A method may not be replaced.
            return not any(callable(getattr(owner, name, None)) for owner in (obj, type(obj)))
        # Most of what the object inherits from a library's class is not shown.
        if any(name in getattr(owner, "__dict__", ()) for owner in (obj, *test_classes)):
            return True
        is_model = any(cls.__module__ == "torch.nn.modules.module" for cls in type(obj).__mro__)
        if is_model and name in _MODULE_METHODS:
            return True
        if name in dir(obj):
            self._log.doubt("inherited")
        return False


def _has_private_fields(obj: Any) -> bool:
    return any(field.name.startswith("_") for field in dataclasses.fields(obj))
