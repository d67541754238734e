"""Recognise an object that answers a comparison without looking at what it is compared with."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

# Two arbitrary numbers to compare with.
_LOW = -1234.5678
_HIGH = 8765.4321

# For each special method, two comparisons that cannot both be true of an honest object.
_CONTRADICTIONS: dict[str, Callable[[Any], list[Any]]] = {
    "__eq__": lambda obj: [obj == _LOW, obj == _HIGH],
    "__ne__": lambda obj: [not _is_true(obj != _LOW), not _is_true(obj != _HIGH)],
    "__lt__": lambda obj: [obj < _LOW, obj > _HIGH],
    "__le__": lambda obj: [obj <= _LOW, obj >= _HIGH],
    "__sub__": lambda obj: [obj - _LOW == 0, obj - _HIGH == 0],
    "__contains__": lambda obj: [object() in obj, _LOW in obj],
}


def is_rigged(obj: Any) -> bool:
    """Return whether a method of the object, written in Python, gives contradictory answers."""
    for method_name, compare in _CONTRADICTIONS.items():
        if not _is_written_in_python(getattr(type(obj), method_name, None)):
            continue
        with suppress(Exception):  # An honest object may refuse to be compared with a number.
            if all(map(_is_true, compare(obj))):
                return True
    return False


def equals_everything(obj: Any) -> bool:
    """Return whether the object equals two different numbers, and an empty object of its class."""
    cls: Any = type(obj)
    with suppress(Exception):  # An honest object may refuse any of these comparisons.
        results = [obj == _LOW, obj == _HIGH, obj == cls.__new__(cls)]
        return _is_written_in_python(cls.__eq__) and all(map(_is_true, results))
    return False


def _is_written_in_python(method: Any) -> bool:
    return hasattr(method, "__code__")


def _is_true(result: Any) -> bool:
    """Return whether a comparison's result is true. An array must have items, all of them true."""
    if isinstance(result, np.ndarray):
        return bool(result.size and result.all())
    return bool(result)
