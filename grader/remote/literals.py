"""Write plain data as Python text, and read it back."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

_SIMPLE_TYPES = (type(None), bool, int, str)
_MAX_ITEMS = 500
_MAX_DEPTH = 6
_MAX_INT_BITS = 256


class NotLiteral(Exception):
    """A value is not plain data, or is too large to write."""


def call_text(function: str, arguments: Sequence[Any], keywords: Sequence[str] = ()) -> str:
    """Write a call. The last of its `arguments` are passed by these `keywords`."""
    names = [""] * (len(arguments) - len(keywords)) + [f"{keyword}=" for keyword in keywords]
    writer = _Writer()
    parts = [name + writer.text(value) for name, value in zip(names, arguments, strict=True)]
    return f"{function}({', '.join(parts)})"


def read_call(text: str) -> tuple[str, tuple[Any, ...], dict[str, Any]]:
    """Return the function's name and the arguments in a text that `call_text` wrote.

    The text is run, so it must come from the course, and never from a student's code.
    """
    function, bracket, rest = text.partition("(")
    scope = {"np": np, "collect": lambda *args, **kwargs: (args, kwargs)}
    args, kwargs = eval(f"collect{bracket}{rest}", scope)
    return function, args, kwargs


class _Writer:
    def __init__(self) -> None:
        self._items_left = _MAX_ITEMS

    def text(self, value: Any, depth: int = 0) -> str:
        kind = type(value)
        self._items_left -= 1 + (len(value) // 10 if kind is str else 0)
        if kind is np.ndarray or kind is np.matrix:
            return self._array_text(value, depth)
        is_huge = kind is int and value.bit_length() > _MAX_INT_BITS
        if self._items_left < 0 or depth > _MAX_DEPTH or is_huge:
            raise NotLiteral
        if kind in _SIMPLE_TYPES or (kind is float and math.isfinite(value)):
            return repr(value)
        if kind is dict:
            pairs = [[self.text(one, depth + 1) for one in pair] for pair in value.items()]
            return "{" + ", ".join(map(": ".join, pairs)) + "}"
        if kind not in (list, tuple, set):
            raise NotLiteral

        items = [self.text(item, depth + 1) for item in value]
        if kind is set:
            return "{" + ", ".join(sorted(items)) + "}" if items else "set()"
        if kind is tuple:
            return f"({', '.join(items)}{',' * (len(items) == 1)})"
        return f"[{', '.join(items)}]"

    def _array_text(self, array: Any, depth: int) -> str:
        if not 0 < array.size <= self._items_left or array.dtype not in (float, int, bool):
            raise NotLiteral
        maker = "np.matrix" if type(array) is np.matrix else "np.array"
        return f"{maker}({self.text(array.tolist(), depth + 1)})"
