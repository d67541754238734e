"""What a test holds in place of the student's module, objects and exceptions.

A handle forwards only what the tests also did to a right answer's objects. So where a right answer
is data, no object of the student's is ever shown what it is being compared with.
"""

from __future__ import annotations

import builtins
import copy
import dataclasses
import inspect
import operator
import sys
import unittest.case
from collections.abc import Callable, Sequence
from functools import lru_cache
from types import ModuleType
from typing import Any, NoReturn, Protocol
from unittest import SkipTest

from grader.remote.student_process import object_server

_OPERATORS = """
    add sub mul matmul truediv floordiv mod pow lshift rshift and or xor
""".split()  # noqa: SIM905
_READABLE = ("__name__", "__qualname__", "__dict__", "__sklearn_")
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(builtins, name) for name in "len iter next reversed float int".split()},  # noqa: SIM905
    **{name: getattr(builtins, name) for name in "complex round bool str repr format".split()},  # noqa: SIM905
    **{name: getattr(operator, name) for name in "index abs neg pos invert".split()},  # noqa: SIM905
    **{name: getattr(operator, name) for name in ("setitem", "delitem")},
    "enter": operator.methodcaller("__enter__"),
}
# Exceptions from these are real ones. None of them can skip, pass or end a run.
_ERRORS_OF = (
    "builtins csv dataclasses decimal io json numpy pandas queue re scipy sklearn statistics torch"
)


class Crossings(Protocol):
    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any: ...
    def allows(self, action: str, here: bool = False) -> bool: ...
    def attribute(self, owner: Proxy | None, name: str) -> Any: ...


class Proxy:
    """It has only the special methods that its object has: see `proxy_type`."""

    __slots__ = ("_bridge", "_number")
    _bridge: Crossings
    _number: int

    def _plain(self) -> list[Any]:
        found = self._bridge.call(object_server.plain, self)
        return found[:1] if type(found) is list and not any(map(is_proxy, found)) else []

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and not name.startswith(_READABLE):
            raise AttributeError(name)
        return self._bridge.attribute(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._bridge.call(setattr, self, name, value)

    def __delattr__(self, name: str) -> None:
        self._bridge.call(delattr, self, name)

    def __eq__(self, other: object) -> Any:
        if is_proxy(other):
            return self._bridge.call(operator.eq, self, other)
        return next((data == other for data in self._plain()), NotImplemented)

    def __ne__(self, other: object) -> Any:
        if is_proxy(other):
            return self._bridge.call(operator.ne, self, other)
        return next((data != other for data in self._plain()), NotImplemented)

    def __copy__(self) -> Any:
        return self._bridge.call(copy.copy, self)

    def __deepcopy__(self, memo: object) -> Any:
        return self._bridge.call(copy.deepcopy, self)


def is_proxy(thing: object) -> bool:
    return issubclass(type(thing), Proxy)


class Record(tuple[Any, ...]):
    """A copy of a student's named tuple. It is a real tuple, so that libraries take it for one."""

    _handle: Proxy
    _fields: tuple[str, ...]

    def __getattr__(self, name: str) -> Any:
        if name in self._fields:
            return self[self._fields.index(name)]
        if name.startswith("__"):
            raise AttributeError(name)
        return self._handle._bridge.attribute(self._handle, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._handle, name, value)

    def __repr__(self) -> str:
        return repr(self._handle)

    def __str__(self) -> str:
        return str(self._handle)

    def __reduce__(self) -> tuple[Any, ...]:
        return record_of, (self._handle, self._fields, tuple(self))


def record_of(handle: Any, fields: Sequence[str], items: Sequence[Any]) -> Record:
    if not is_proxy(handle) or len(fields) != len(items):
        raise ValueError("no such record")
    record = _record_type(type(handle).__name__)(items)
    vars(record).update(_handle=handle, _fields=tuple(map(str, fields)))
    return record


@lru_cache(1000)
def _record_type(name: str) -> type[Record]:
    return type(name, (Record,), {})


def _as_handle(thing: Any) -> Any:
    return thing._handle if isinstance(thing, Record) else thing


def absent(stop: Callable[[], NoReturn]) -> Any:
    """Make what stands for a name that the student's file lacks. Any use of it calls `stop`."""

    def use(*_args: Any, **_kwargs: Any) -> NoReturn:
        stop()

    def attribute(self: Any, name: str) -> Any:
        return object.__getattribute__(self, name) if name.startswith("_") else use()

    uses = "call eq ne lt le gt ge bool len iter getitem float int add sub mul truediv".split()  # noqa: SIM905
    members: dict[str, Any] = {f"__{name}__": use for name in uses}
    return type("_Absent", (), {**members, "__hash__": None, "__getattr__": attribute})()


def is_absent(thing: object) -> bool:
    return type(thing).__name__ == "_Absent"


def _forwarded(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *args: self._bridge.call(function, self, *args)


def _operator(name: str, reflected: bool = False) -> Callable[..., Any]:
    function = divmod if name == "divmod" else getattr(operator, f"__{name}__")

    def apply(self: Proxy, other: Any) -> Any:
        order = slice(None, None, -1 if reflected else 1)
        if is_proxy(other) or self._bridge.allows(name, here=True):
            return self._bridge.call(function, *(self, other)[order])
        return next((function(*(data, other)[order]) for data in self._plain()), NotImplemented)

    return apply


def _contains(self: Any, item: Any) -> bool:
    if is_proxy(item) or self._bridge.allows("contains", here=True):
        return bool(self._bridge.call(operator.contains, self, item))
    return item in next(iter(self._plain()), (part for part in self))


def _getitem(self: Proxy, key: Any) -> Any:
    if type(key) in (int, slice, str) or self._bridge.allows("getitem", here=True):
        return self._bridge.call(operator.getitem, self, key)
    return next(iter(self._plain()), {})[key]


def _exit(self: Proxy, _kind: Any, error: BaseException | None, _traceback: Any) -> bool:
    """A test's own verdict is neither shown to the student's object, nor swallowed by it."""
    shown = isinstance(error, Exception) and not isinstance(error, AssertionError)
    return bool(self._bridge.call(object_server.leave, self, error if shown else None)) and shown


def _hash(self: Proxy) -> int:
    return hash(data[0]) if (data := self._plain()) else int(self._bridge.call(hash, self))


_SPECIAL: dict[str, Callable[..., Any]] = {
    **{name: _forwarded(function) for name, function in _FUNCTIONS.items()},
    "call": lambda self, /, *args, **kwargs: self._bridge.call(self, *args, **kwargs),
    "instancecheck": lambda self, thing: is_proxy(_as_handle(thing)) and is_instance(thing, self),
    "subclasscheck": lambda self, kind: self._bridge.call(issubclass, kind, self),
    "contains": _contains,
    "getitem": _getitem,
    "exit": _exit,
    "hash": _hash,
}
for _name in ("bool", "str", "repr", "format"):
    setattr(Proxy, f"__{_name}__", _SPECIAL[_name])
for _name in (*_OPERATORS, "divmod", "lt", "le", "gt", "ge", *(f"i{name}" for name in _OPERATORS)):
    setattr(Proxy, f"__{_name}__", _operator(_name))
for _name in (*_OPERATORS, "divmod"):
    setattr(Proxy, f"__r{_name}__", _operator(_name, reflected=True))


@lru_cache(1000)
def proxy_type(name: str, methods: tuple[int, ...]) -> type[Proxy]:
    names = [object_server.SPECIAL_METHODS[number] for number in methods]
    members = {f"__{method}__": _SPECIAL[method] for method in names}
    doc = property(lambda self: self._bridge.call(getattr, self, "__doc__"))
    return type(name[:100], (Proxy,), {"__slots__": (), "__doc__": doc, **members})


def is_instance(thing: Any, kinds: Any) -> bool:
    """The tests' `isinstance`, by which a student's model is a `torch.nn.Module`."""
    thing = _as_handle(thing)
    if is_proxy(thing):
        return bool(thing._bridge.call(isinstance, thing, kinds))
    return isinstance(thing, kinds)


def is_subclass(kind: Any, kinds: Any) -> bool:
    if is_proxy(kind):
        return bool(kind._bridge.call(issubclass, kind, kinds))
    return issubclass(kind, kinds)


def extend_libraries() -> None:
    """Those functions that tests use on an object, and that look at its class."""

    def extended(module: ModuleType, name: str, usual: Callable[..., Any]) -> Callable[..., Any]:
        def function(thing: Any, /, *args: Any, **kwargs: Any) -> Any:
            if not is_proxy(thing):
                return usual(thing, *args, **kwargs)
            return thing._bridge.call(
                object_server.by_name, module.__name__, name, thing, *args, **kwargs
            )

        return function

    vars(unittest.case)["isinstance"] = is_instance
    for module, names in {dataclasses: "asdict astuple replace", inspect: "isgenerator"}.items():
        for name in names.split():
            setattr(module, name, extended(module, name, getattr(module, name)))


def error_type(module: str, name: str, bases: list[Any]) -> type[BaseException]:
    """A library's own class, or else a twin that is an ordinary exception."""
    real = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    if module.partition(".")[0] in _ERRORS_OF.split() and isinstance(real, type):
        is_ordinary = issubclass(real, Exception) and not issubclass(real, SkipTest)
        is_group = hasattr(real, "exceptions")
        if real is SystemExit or (is_ordinary and real.__module__ == module and not is_group):
            return real
    ordinary = tuple(b for b in bases if isinstance(b, type) and issubclass(b, Exception))
    members = {"__str__": _text_of, "__module__": "submission"}
    return type(name[:100], ordinary or (Exception,), members)


def _text_of(error: BaseException) -> str:
    return str(vars(error).get("_text", BaseException.__str__(error)))


class ModuleProxy(ModuleType):
    def __init__(self, name: str, bridge: Crossings, everything: Callable[[], list[str]]) -> None:
        super().__init__(name)
        vars(self).update(_bridge=bridge, _everything=everything)

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return self._everything()
        if name.startswith("__"):
            raise AttributeError(name)
        return self._bridge.attribute(None, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._bridge.call(object_server.assign, name, value)

    def __delattr__(self, name: str) -> None:
        self._bridge.call(object_server.assign, name)
