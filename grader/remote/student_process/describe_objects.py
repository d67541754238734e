"""Describe an object that stays in the student's process, so that the test can have a proxy for it.

`ProxyTable` in the test process reads these descriptions.
"""

from pathlib import PurePath
from typing import Any

from grader.remote.student_process.encoding import Encoded, Encoder
from grader.remote.student_process.protocol import SPECIAL_METHODS
from grader.runtime.failures import replace_surrogates

_METHOD_NAMES = [f"__{name}__" for name in SPECIAL_METHODS]


def describe(obj: Any, number: int, encoder: Encoder) -> Encoded:
    """Return the description of an error class, an error or any other object, with its number."""
    cls = type(obj)
    if issubclass(cls, type) and issubclass(obj, BaseException):
        bases = [base for base in obj.__bases__ if issubclass(base, BaseException)]
        return ["error-type", number, obj.__module__, obj.__name__, encoder.encode(bases)]

    if issubclass(cls, BaseException):
        fields = {name: value for name, value in vars(obj).items() if name[0] != "_"}
        parts = (cls, obj.args, str(obj), fields)
        return ["error", number, *map(encoder.encode, parts)]

    methods = _special_methods_of(cls)
    path = str(obj) if issubclass(cls, PurePath) else ""
    return ["handle", number, replace_surrogates(cls.__name__), methods, path]


def _special_methods_of(cls: type) -> list[int]:
    """Return the indexes, in `SPECIAL_METHODS`, of the methods that this class's instances have."""
    indexes = [index for index, name in enumerate(_METHOD_NAMES) if getattr(cls, name, None)]
    if issubclass(cls, type):
        return indexes
    # `getattr` also finds the metaclass's methods: every class can be called, but not every object.
    return [index for index in indexes if _defines_or_inherits(cls, _METHOD_NAMES[index])]


def _defines_or_inherits(cls: type, name: str) -> bool:
    return any(name in vars(base) for base in cls.__mro__)
