"""What a test holds in place of the student's objects.

A proxy forwards only what the tests also did to a right answer's objects. So where a right answer
is data, no object of the student's is ever shown what it is being compared with.

An attribute of a proxy's own hides the student's attribute of the same name. So a proxy has few,
and its helpers are functions of this module.
"""

from __future__ import annotations

import builtins
import copy
import operator
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NoReturn, Protocol

from grader.remote.student_process import request_functions
from grader.remote.student_process.protocol import SPECIAL_METHODS
from grader.remote.test_process.allowed_proxy_operations import AllowedOperations

# Each of these also has a reflected form and an in-place form, such as `__radd__` and `__iadd__`.
_ARITHMETIC_OPERATORS = [
    "add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift",
    "and", "or", "xor",
]  # fmt: skip
# The special methods that are always forwarded, as a call of the function of the same name.
_FORWARDED_BUILTINS = [
    "len", "iter", "next", "reversed", "float", "int", "complex", "round", "bool", "str", "repr",
    "format",
]  # fmt: skip
_FORWARDED_OPERATORS = ["index", "abs", "neg", "pos", "invert", "setitem", "delitem"]
# The beginnings of the only names with two leading underscores that are read from an object.
_READABLE_DUNDERS = ("__name__", "__qualname__", "__dict__", "__sklearn_")
# The special methods by which a test can use a name that is missing.
_USES_OF_A_MISSING_NAME = [
    "call", "eq", "ne", "lt", "le", "gt", "ge", "bool", "len", "iter", "getitem", "float", "int",
    "add", "sub", "mul", "truediv",
]  # fmt: skip
_MAX_CLASS_NAME_LENGTH = 100
_MAX_CLASSES_CACHED = 1000


class Remote(Protocol):
    """The parts of `RemoteSubmission` that a proxy uses."""

    allowed_operations: AllowedOperations

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call a function in the student's process."""

    def read_attribute(self, owner: Proxy | None, name: str) -> Any:
        """Return an attribute of a student's object."""


class Proxy:
    """A test's proxy for one object in the student's process.

    Every proxy has the operators, which `_add_common_methods` adds. It has other special methods
    only if its object has them: see `_proxy_type`.
    """

    __slots__ = ("_remote_submission", "_remote_number")
    _remote_submission: Remote
    # The number by which the student's process knows the object.
    _remote_number: int

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and not name.startswith(_READABLE_DUNDERS):
            raise AttributeError(name)
        return self._remote_submission.read_attribute(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._remote_submission.call(setattr, self, name, value)

    def __delattr__(self, name: str) -> None:
        self._remote_submission.call(delattr, self, name)

    def __eq__(self, other: object) -> Any:
        if is_proxy(other):
            return self._remote_submission.call(operator.eq, self, other)
        return _apply_to_plain_data(operator.eq, self, other)

    def __ne__(self, other: object) -> Any:
        if is_proxy(other):
            return self._remote_submission.call(operator.ne, self, other)
        return _apply_to_plain_data(operator.ne, self, other)

    def __copy__(self) -> Any:
        return self._remote_submission.call(copy.copy, self)

    def __deepcopy__(self, memo: object) -> Any:
        return self._remote_submission.call(copy.deepcopy, self)


def new_proxy(submission: Remote, number: int, class_name: str, methods: tuple[int, ...]) -> Any:
    """Return a proxy for the student's object with this number.

    `methods` are the indexes, in `SPECIAL_METHODS`, of the special methods that the object has.
    """
    proxy = object.__new__(_proxy_type(class_name, methods))
    object.__setattr__(proxy, "_remote_submission", submission)
    object.__setattr__(proxy, "_remote_number", number)
    return proxy


@lru_cache(_MAX_CLASSES_CACHED)
def _proxy_type(class_name: str, methods: tuple[int, ...]) -> type[Proxy]:
    """Return a subclass of `Proxy` that has this name and these special methods."""
    names = [SPECIAL_METHODS[index] for index in methods]
    members = {f"__{name}__": _METHODS[name] for name in names}
    doc = property(lambda self: self._remote_submission.call(getattr, self, "__doc__"))
    namespace = {"__slots__": (), "__doc__": doc, **members}
    return type(class_name[:_MAX_CLASS_NAME_LENGTH], (Proxy,), namespace)


def is_proxy(obj: object) -> bool:
    """Return whether the object is a proxy. Unlike `isinstance`, this reads no attribute of it."""
    return issubclass(type(obj), Proxy)


def is_instance(obj: Any, classes: Any) -> bool:
    """Do `isinstance` for the tests, so that a proxy for a model is a `torch.nn.Module`."""
    obj = _proxy_if_named_tuple(obj)
    if is_proxy(obj):
        return bool(obj._remote_submission.call(isinstance, obj, classes))
    return isinstance(obj, classes)


def is_subclass(cls: Any, classes: Any) -> bool:
    """Do `issubclass` for the tests, so that it works on a proxy for a class."""
    if is_proxy(cls):
        return bool(cls._remote_submission.call(issubclass, cls, classes))
    return issubclass(cls, classes)


# The plain data in an object, such as the items of an instance of a subclass of `list`.


def plain_data(proxy: Proxy) -> list[Any]:
    """Return a list whose one item is a copy of the object's data, or an empty list."""
    found = proxy._remote_submission.call(request_functions.plain_data, proxy)
    if type(found) is not list or any(map(is_proxy, found)):
        return []
    return found[:1]


def plain_data_or(proxy: Proxy, default: Any) -> Any:
    """Return a copy of the object's data, or `default` if the object is not data."""
    data = plain_data(proxy)
    return data[0] if data else default


def _apply_to_plain_data(
    function: Callable[..., Any], proxy: Proxy, other: Any, *, reflected: bool = False
) -> Any:
    """Apply an operator in this process, to a copy of the object's data.

    Return NotImplemented if the object is not data.
    """
    # This must stay a generator expression. If the data holds proxies, the operator reaches them
    # from here, and the function's name in their allowed operation is "<genexpr>".
    if reflected:
        results = (function(other, data) for data in plain_data(proxy))
    else:
        results = (function(data, other) for data in plain_data(proxy))
    return next(results, NotImplemented)


# The special methods of proxies. Each one that calls `allows_here` must call it directly.


def _forwarded(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a method that calls the function on the object, in the student's process."""
    return lambda self, *args: self._remote_submission.call(function, self, *args)


def _operator(name: str, *, reflected: bool = False) -> Callable[..., Any]:
    """Return the method for an operator that has two operands."""
    function = divmod if name == "divmod" else getattr(operator, f"__{name}__")

    def apply(self: Proxy, other: Any) -> Any:
        submission = self._remote_submission
        if not is_proxy(other) and not submission.allowed_operations.allows_here(name):
            return _apply_to_plain_data(function, self, other, reflected=reflected)
        if reflected:
            return submission.call(function, other, self)
        return submission.call(function, self, other)

    return apply


def _contains(self: Any, item: Any) -> bool:
    """Do `item in self`. If the object may not see the item, the search is done in this process."""
    submission = self._remote_submission
    if is_proxy(item) or submission.allowed_operations.allows_here("contains"):
        return bool(submission.call(operator.contains, self, item))

    data = plain_data(self)
    # A generator, because `iter(self)` could be a proxy whose own `__contains__` would be asked.
    members = (member for member in self)
    if data:
        return item in data[0]
    return item in members


def _getitem(self: Proxy, key: Any) -> Any:
    """Do `self[key]`. If the object may not see the key, look in a copy of the object's data."""
    submission = self._remote_submission
    if type(key) in (int, slice, str) or submission.allowed_operations.allows_here("getitem"):
        return submission.call(operator.getitem, self, key)
    return plain_data_or(self, default={})[key]


def _exit(self: Proxy, _error_type: Any, error: BaseException | None, _traceback: Any) -> bool:
    """Leave a `with` block. The student's object can neither see nor swallow a test's verdict."""
    is_shown = isinstance(error, Exception) and not isinstance(error, AssertionError)
    shown_error = error if is_shown else None
    swallows = self._remote_submission.call(request_functions.exit_context, self, shown_error)
    return bool(swallows) and is_shown


def _hash(self: Proxy) -> int:
    """Return the hash of the object's data if it is data, since the proxy equals that data."""
    data = plain_data(self)
    if data:
        return hash(data[0])
    return int(self._remote_submission.call(hash, self))


def _instancecheck(self: Proxy, obj: Any) -> bool:
    """Do `isinstance(obj, self)`. Only a student's object can be of a student's class."""
    return is_proxy(_proxy_if_named_tuple(obj)) and is_instance(obj, self)


_METHODS: dict[str, Callable[..., Any]] = {
    **{name: _forwarded(getattr(builtins, name)) for name in _FORWARDED_BUILTINS},
    **{name: _forwarded(getattr(operator, name)) for name in _FORWARDED_OPERATORS},
    "call": lambda self, /, *args, **kwargs: self._remote_submission.call(self, *args, **kwargs),
    "instancecheck": _instancecheck,
    "subclasscheck": lambda self, cls: self._remote_submission.call(issubclass, cls, self),
    "contains": _contains,
    "getitem": _getitem,
    "enter": _forwarded(operator.methodcaller("__enter__")),
    "exit": _exit,
    "hash": _hash,
}


def _add_common_methods() -> None:
    """Give `Proxy` the special methods that every proxy has."""
    for name in ("bool", "str", "repr", "format"):
        setattr(Proxy, f"__{name}__", _METHODS[name])
    for name in ("lt", "le", "gt", "ge"):
        setattr(Proxy, f"__{name}__", _operator(name))
    for name in (*_ARITHMETIC_OPERATORS, "divmod"):
        setattr(Proxy, f"__{name}__", _operator(name))
        setattr(Proxy, f"__r{name}__", _operator(name, reflected=True))
    for name in _ARITHMETIC_OPERATORS:
        setattr(Proxy, f"__i{name}__", _operator(f"i{name}"))


_add_common_methods()


class NamedTupleCopy(tuple[Any, ...]):
    """A copy of a student's named tuple. It is a real tuple, so that libraries take it for one."""

    # The proxy for the original, which serves for all but the items.
    _tuple_proxy: Proxy
    _fields: tuple[str, ...]

    def __getattr__(self, name: str) -> Any:
        if name in self._fields:
            return self[self._fields.index(name)]
        if name.startswith("__"):
            raise AttributeError(name)
        return self._tuple_proxy._remote_submission.read_attribute(self._tuple_proxy, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._tuple_proxy, name, value)

    def __repr__(self) -> str:
        return repr(self._tuple_proxy)

    def __str__(self) -> str:
        return str(self._tuple_proxy)

    def __reduce__(self) -> tuple[Any, ...]:
        return copy_named_tuple, (self._tuple_proxy, self._fields, tuple(self))


def copy_named_tuple(proxy: Any, fields: Sequence[str], items: Sequence[Any]) -> NamedTupleCopy:
    """Return a copy, with these fields and items, of the named tuple that the proxy stands for."""
    if not is_proxy(proxy) or len(fields) != len(items):
        raise ValueError("no such record")
    named_tuple = _named_tuple_type(type(proxy).__name__)(items)
    vars(named_tuple).update(_tuple_proxy=proxy, _fields=tuple(map(str, fields)))
    return named_tuple


@lru_cache(_MAX_CLASSES_CACHED)
def _named_tuple_type(class_name: str) -> type[NamedTupleCopy]:
    return type(class_name, (NamedTupleCopy,), {})


def _proxy_if_named_tuple(obj: Any) -> Any:
    """Return the proxy of a `NamedTupleCopy`, and any other object as it is."""
    return obj._tuple_proxy if isinstance(obj, NamedTupleCopy) else obj


def missing_name_placeholder(fail: Callable[[], NoReturn]) -> Any:
    """Return a placeholder for a name that the student's file lacks. Any use of it calls `fail`."""

    def use(*_args: Any, **_kwargs: Any) -> NoReturn:
        fail()

    def get_attribute(self: Any, name: str) -> Any:
        if not name.startswith("_"):
            fail()
        return object.__getattribute__(self, name)

    members: dict[str, Any] = {f"__{name}__": use for name in _USES_OF_A_MISSING_NAME}
    members["__hash__"] = None
    members["__getattr__"] = get_attribute
    return type("_Absent", (), members)()


def is_missing_name_placeholder(obj: object) -> bool:
    """Return whether the object is a placeholder from `missing_name_placeholder`."""
    return type(obj).__name__ == "_Absent"
