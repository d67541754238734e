"""Send a test's arguments in: data and libraries' objects as copies, and its own things on loan."""

import builtins
import collections
import copy
import dataclasses
import io
import operator
import pickle
from collections.abc import Callable, Iterator
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any
from unittest import TestCase
from unittest.mock import NonCallableMock

from grader.remote.student_process import object_server
from grader.remote.test_process.call_log import CallLog
from grader.remote.test_process.callback_guard import CallbackGuard
from grader.remote.test_process.mutations import MutationTracker
from grader.runtime.tensors import tensor_numbers

_ROUTINES = (FunctionType, MethodType, BuiltinFunctionType, partial, type)
# Among the arguments of `open`.
_OPENER_POSITION = 8
_CONTAINERS = (list, tuple, dict, set, collections.deque)
_ACTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(builtins, name) for name in object_server.LENT_BUILTINS},
    **{name: getattr(operator, name) for name in object_server.LENT_OPERATORS},
    **{name: getattr(dataclasses, name) for name in object_server.LENT_DATACLASS_FUNCTIONS},
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "enter": lambda thing: thing.__enter__(),
    "exit": lambda thing, kind, error, _traceback: thing.__exit__(kind, error, None),
}


# These show nothing of themselves.
_CLOSED = (*_ROUTINES, ModuleType, TestCase, BaseException)
_ANSWERS_WHEN_CLOSED: dict[str, Callable[..., Any]] = {
    "bool": lambda _thing: True,
    "str": lambda _thing: "<function>",
    "repr": lambda _thing: "<function>",
    "eq": operator.is_,
    "ne": operator.is_not,
    "hash": hash,
    "copy": lambda thing: thing,
    "deepcopy": lambda thing: thing,
}


def _has_private_fields(thing: Any) -> bool:
    return any(field.name.startswith("_") for field in dataclasses.fields(thing))


class ArgumentSender:
    """`is_ours` says whether a module, by its name, is one of the tests' own."""

    def __init__(
        self,
        is_ours: Callable[[str], bool],
        number_of: Callable[[Any], int | None],
        guard: CallbackGuard,
        log: CallLog,
    ) -> None:
        self._is_ours = is_ours
        self._number_of = number_of
        self._guard = guard
        self._log = log
        self.loans: list[Any] = []
        self._numbers: dict[int, int] = {}

    def pickled(
        self, *messages: Any, sharing: MutationTracker, found: dict[int, Any] | None = None
    ) -> bytes:
        """With `found`, the data that is now shared goes last, with the tensors met on the way."""
        stream, lender = io.BytesIO(), self

        class Packer(pickle.Pickler):
            def persistent_id(self, thing: Any) -> int | None:
                return sharing.numbers.get(id(thing))

            def reducer_override(self, thing: Any) -> Any:
                is_tensor = hasattr(type(thing), "requires_grad")
                if found is not None and is_tensor and thing.is_leaf:
                    found[id(thing)] = thing
                return lender._reduced(thing)

        packer = Packer(stream, pickle.HIGHEST_PROTOCOL)
        for message in messages:
            packer.dump(message)
        if found is not None:
            packer.dump(fresh := sharing.numbered(found))
            sharing.add(fresh)
        return stream.getvalue()

    def _reduced(self, thing: Any) -> Any:
        kind = type(thing)
        if (number := self._number_of(thing)) is not None:
            return object_server.own, (number,)
        self._log.note_argument(thing)
        if issubclass(kind, BaseException):
            known = next(base for base in kind.__mro__ if base.__module__ == "builtins")
            return object_server.borrowed_error, (self._lend(thing), known, thing.args)
        if (
            issubclass(kind, tuple)
            and hasattr(kind, "_fields")
            and kind is not object_server.Preamble
        ):
            return object_server.named_tuple, (kind.__name__, thing._fields, tuple(thing))
        if hasattr(kind, "requires_grad"):  # A pickle would drop its gradient.
            grad = thing.grad if thing.is_leaf else None
            parts = tensor_numbers(thing), thing.dtype, thing.requires_grad, grad
            return object_server.tensor, (kind.__name__ == "Parameter", *parts)
        return (
            (object_server.borrowed, (self._lend(thing),)) if self._stays(thing) else NotImplemented
        )

    def _stays(self, thing: Any) -> bool:
        if isinstance(thing, FunctionType | type):
            return "<" in thing.__qualname__ or self._is_ours(thing.__module__)
        if isinstance(thing, BuiltinFunctionType):
            owner = thing.__self__
            is_data = isinstance(owner, (*_CONTAINERS, bytearray, io.IOBase))
            return is_data or self._is_ours(type(owner).__module__)
        own = isinstance(thing, (MethodType, partial, Iterator, io.IOBase, NonCallableMock))
        return own or isinstance(thing, ModuleType) or self._is_ours(type(thing).__module__)

    def _lend(self, thing: Any) -> int:
        self._log.doubt("loan")
        # Each `a.append` is a new object, and yet the same callback.
        is_method = isinstance(thing, MethodType | BuiltinFunctionType)
        key = hash((id(thing.__self__), thing.__name__)) if is_method else id(thing)
        if self._numbers.setdefault(key, len(self.loans)) == len(self.loans):
            self.loans.append(thing)
        return self._numbers[key]

    def use(self, number: int, action: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Do to a loan what the student's code asks."""
        if "opener" in kwargs or (len(args) == _OPENER_POSITION and callable(args[-1])):
            self._guard.refuse("an opener, which could name any descriptor")
        # An attribute's name is checked by `_shows`.
        arguments = [] if action == "getattr" else [*args, *kwargs.values()]
        with self._guard.watching(arguments):
            return self._use(self.loans[number], action, args, kwargs)

    def _use(self, thing: Any, action: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """A function can only be called. An object also shows its own public names."""
        if action == "call":
            return thing(*args, **kwargs)
        if isinstance(thing, _CLOSED) and action in _ANSWERS_WHEN_CLOSED:
            return _ANSWERS_WHEN_CLOSED[action](thing, *args)
        if action == "getattr" and isinstance(thing, _ROUTINES) and args == ("__name__",):
            return getattr(thing, "__name__", "function")
        if action in ("getattr", "setattr"):
            name = args[0]
            if type(name) is not str or not self._shows(thing, name, action):
                raise AttributeError(name)
            return getattr(thing, name) if action == "getattr" else setattr(thing, name, args[1])
        if isinstance(thing, _CLOSED):
            raise TypeError(action)
        if action in ("asdict", "astuple") and _has_private_fields(thing):
            raise TypeError(action)
        return _ACTIONS[action](thing, *args, **kwargs)

    def _shows(self, thing: Any, name: str, action: str) -> bool:
        if name.startswith("_") or isinstance(thing, (*_ROUTINES, ModuleType, TestCase)):
            return False
        if isinstance(thing, NonCallableMock):
            return action == "getattr" and not hasattr(NonCallableMock, name)
        if isinstance(thing, io.IOBase):
            return action == "getattr"
        own = [kind for kind in type(thing).__mro__ if self._is_ours(kind.__module__)]
        if action == "setattr":
            return bool(own) and not any(
                callable(getattr(o, name, 0)) for o in (thing, type(thing))
            )
        return any(name in getattr(owner, "__dict__", ()) for owner in (thing, *own) if own)
