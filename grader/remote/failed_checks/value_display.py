"""Write a test's value for a student to read. A long one is shortened by whole items or lines."""

import re
import sys
from typing import Any

import numpy as np

from grader.remote.failed_checks.records import MAX_CHARACTERS
from grader.runtime.failures import replace_surrogates

_SCALAR_TYPES = (type(None), bool, int, float, complex, str, bytes)
_BRACKETS: dict[type, str] = {
    list: "[{}]",
    tuple: "({})",
    set: "{{{}}}",
    frozenset: "frozenset({{{}}})",
    dict: "{{{}}}",
}
_CONTAINER_CHARACTERS = 300
_MAX_DEPTH = 5
_MAX_LINES = 20
_MAX_ARRAY_NUMBERS = 30
_MAX_TABLE_ROWS = 10
_MAX_TABLE_COLUMNS = 8
_MODULE_OF_CLASS = re.compile(r"<(class ')?(?:[\w<>]+\.)+(?=\w+(?:'>| object))")
_ADDRESS = re.compile(" at 0x[0-9a-fA-F]+")


def is_table(value: object) -> bool:
    """Return whether a value is a DataFrame or a Series."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and type(value) in (pandas.DataFrame, pandas.Series)


def is_numeric_array(value: Any) -> bool:
    """Return whether a value is a NumPy array that holds no Python objects."""
    return type(value) in (np.ndarray, np.matrix) and not value.dtype.hasobject


def is_scalar(value: object) -> bool:
    """Return whether a value is None, a number or a text, of Python's or NumPy's own type."""
    is_numpy = issubclass(type(value), np.generic) and type(value).__module__ == "numpy"
    return is_numpy or type(value) in _SCALAR_TYPES


def is_data(value: object) -> bool:
    """Return whether a value can be shown without running any of the student's code."""
    if is_scalar(value) or type(value) in _BRACKETS or type(value) is range:
        return True
    return is_numeric_array(value) or is_table(value) or _is_tensor(value)


def _is_tensor(value: object) -> bool:
    return type(value) is getattr(sys.modules.get("torch"), "Tensor", None)


def display(value: Any, *, may_call_repr: bool = False) -> str:
    """Return a value as text. A text of several lines is shown as those lines.

    `may_call_repr` is for a value that the test's own message has shown already. Of any other, the
    student's `__repr__` is not run, since it might never end.
    """
    if type(value) is str and "\n" in value.rstrip("\n"):
        return shortened(f'"""\n{value}"""')
    if is_table(value):
        return shortened(_table_text(value))
    return shortened(_text(value, _CONTAINER_CHARACTERS, 0, may_call_repr=may_call_repr))


def shortened(text: str) -> str:
    """Return a text within the limits of a record. An ellipsis stands for what is left out."""
    lines = replace_surrogates(text[: 2 * MAX_CHARACTERS]).split("\n")
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES:] = ["…"]
    text = "\n".join(lines)
    if len(text) <= MAX_CHARACTERS:
        return text
    start = text[: MAX_CHARACTERS - 2]
    if "\n" in start:
        return start.rpartition("\n")[0] + "\n…"
    return start + "…"


def _text(value: Any, space: int, depth: int, *, may_call_repr: bool) -> str:
    if type(value) in _BRACKETS and value:
        return _container_text(value, space, depth, may_call_repr=may_call_repr)
    if is_numeric_array(value):
        return _array_text(value)
    if is_scalar(value):
        return repr(value.item() if isinstance(value, np.generic) else value)
    if is_data(value) or may_call_repr:
        return _MODULE_OF_CLASS.sub(r"<\1", _ADDRESS.sub("", repr(value)))
    return f"<{type(value).__name__} object>"


def _container_text(container: Any, space: int, depth: int, *, may_call_repr: bool) -> str:
    parts = []
    for item in container:
        if space <= 0 or depth >= _MAX_DEPTH:
            parts.append("…")
            break
        part = _text(item, space, depth + 1, may_call_repr=may_call_repr)
        if type(container) is dict:
            part += ": " + _text(container[item], space, depth + 1, may_call_repr=may_call_repr)
        parts.append(part)
        space -= len(part) + len(", ")

    text = ", ".join(parts)
    if type(container) is tuple and len(container) == 1:
        text += ","
    return _BRACKETS[type(container)].format(text)


def _array_text(array: Any) -> str:
    numbers = np.array2string(
        np.asarray(array), separator=", ", prefix="array(", threshold=_MAX_ARRAY_NUMBERS
    )
    numbers = numbers.replace("...", "…")
    if array.size > _MAX_ARRAY_NUMBERS:
        return f"array({numbers}, shape={array.shape})"
    return f"array({numbers})"


def _table_text(table: Any) -> str:
    if table.ndim == 1:
        return str(table.to_string(max_rows=_MAX_TABLE_ROWS, name=True, dtype=True))
    return str(table.to_string(max_rows=_MAX_TABLE_ROWS, max_cols=_MAX_TABLE_COLUMNS))
