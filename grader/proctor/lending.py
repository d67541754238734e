"""Send a test's arguments in: data and libraries' objects as copies, and its own things on loan."""

import collections
import io
import operator
import pickle
from collections.abc import Callable, Iterator
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any
from unittest import TestCase
from unittest.mock import NonCallableMock

from grader.proctor.sharing import Sharing
from grader.sandbox.child import remote
from grader.sandbox.child.flatten import tensor_numbers

_ROUTINES = (FunctionType, MethodType, BuiltinFunctionType, partial, type)
_CONTAINERS = (list, tuple, dict, set, collections.deque)
_ACTIONS: dict[str, Callable[..., Any]] = {
    "len": len,
    "iter": iter,
    "next": next,
    "bool": bool,
    "str": str,
    **{name: getattr(operator, name) for name in ("contains", "getitem", "setitem")},
    "enter": lambda thing: thing.__enter__(),
    "exit": lambda thing, kind, error, _traceback: thing.__exit__(kind, error, None),
}


class Lender:
    """`is_ours` says whether a module, by its name, is one of the tests' own."""

    def __init__(self, is_ours: Callable[[str], bool], number_of: Callable[[Any], int | None]):
        self._is_ours, self._number_of = is_ours, number_of
        self.loans: list[Any] = []
        self._numbers: dict[int, int] = {}

    def pickled(
        self, *messages: Any, sharing: Sharing, found: dict[int, Any] | None = None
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
            return remote.own, (number,)
        if issubclass(kind, BaseException):
            known = next(base for base in kind.__mro__ if base.__module__ == "builtins")
            return remote.borrowed_error, (self._lend(thing), known, thing.args)
        if issubclass(kind, tuple) and hasattr(kind, "_fields") and kind is not remote.Preamble:
            return remote.named_tuple, (kind.__name__, thing._fields, tuple(thing))
        if hasattr(kind, "requires_grad"):  # A pickle would drop its gradient.
            grad = thing.grad if thing.is_leaf else None
            parts = tensor_numbers(thing), thing.dtype, thing.requires_grad, grad
            return remote.tensor, (kind.__name__ == "Parameter", *parts)
        return (remote.borrowed, (self._lend(thing),)) if self._stays(thing) else NotImplemented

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
        # Each `a.append` is a new object, and yet the same callback.
        is_method = isinstance(thing, MethodType | BuiltinFunctionType)
        key = hash((id(thing.__self__), thing.__name__)) if is_method else id(thing)
        if self._numbers.setdefault(key, len(self.loans)) == len(self.loans):
            self.loans.append(thing)
        return self._numbers[key]

    def use(self, number: int, action: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """A function can only be called. An object also shows its own public names."""
        thing = self.loans[number]
        if action == "call":
            return thing(*args, **kwargs)
        if isinstance(thing, _ROUTINES) and action in ("bool", "str"):
            return True if action == "bool" else "<function>"
        if action == "getattr" and isinstance(thing, _ROUTINES) and args == ("__name__",):
            return getattr(thing, "__name__", "function")
        if action in ("getattr", "setattr"):
            name = args[0]
            if type(name) is not str or not self._shows(thing, name, action):
                raise AttributeError(name)
            return getattr(thing, name) if action == "getattr" else setattr(thing, name, args[1])
        if isinstance(thing, (*_ROUTINES, ModuleType, TestCase, BaseException)):
            raise TypeError(action)
        return _ACTIONS[action](thing, *args)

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
