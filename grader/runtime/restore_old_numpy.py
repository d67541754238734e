"""Give NumPy back the names and behaviour that older versions had, and that tutorials use."""

import builtins
import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.runtime.numpy_rename_table import RENAMED_IN_NUMPY

# CPython's `Py_TPFLAGS_IMMUTABLETYPE`.
_IMMUTABLE_TYPE_FLAG = 1 << 8
# How many machine words a CPython type has between the object header and its flags.
_WORDS_BEFORE_TYPE_FLAGS = 19

# The step runner sets this, to learn where a one-element array was used as a number.
on_array_as_number: Callable[[], None] | None = None


def restore_removed_names() -> None:
    """Add each name of `RENAMED_IN_NUMPY` that the installed NumPy does not have."""
    for old_name, replacement in RENAMED_IN_NUMPY.items():
        if old_name in vars(np):
            continue
        is_a_call = "(" in replacement
        expression = f"lambda a: {replacement}" if is_a_call else replacement
        setattr(np, old_name, eval(expression))
        if old_name not in vars(builtins):  # `from numpy import *` must leave `float` alone.
            np.__all__.append(old_name)


def restore_array_methods() -> None:
    """Give arrays their removed methods, and let a one-element array be used as a number.

    NumPy 2.4 refuses `float(a)` and `b[0] = a` for a one-element `a`; older versions do not. Every
    such conversion goes through ndarray's own `__float__` or `__int__`, so those are replaced. For
    that, the type's read-only flag is cleared in memory for a moment.
    """
    offset = object.__basicsize__ + _WORDS_BEFORE_TYPE_FLAGS * ctypes.sizeof(ctypes.c_void_p)
    flags = ctypes.c_ulong.from_address(id(np.ndarray) + offset)
    if flags.value != np.ndarray.__flags__:
        raise RuntimeError("this build of Python lays out its types differently")

    flags.value &= ~_IMMUTABLE_TYPE_FLAG
    for name in ("__float__", "__int__"):
        setattr(np.ndarray, name, _accepting_one_element(getattr(np.ndarray, name)))
    for name, removed_method in (("itemset", _itemset), ("ptp", _ptp)):
        setattr(np.ndarray, name, removed_method)
    flags.value |= _IMMUTABLE_TYPE_FLAG


def _itemset(array: Any, *arguments: Any) -> None:
    """Set one element, as the removed `ndarray.itemset` did. The last argument is the value."""
    *indices, value = arguments
    index = indices[0] if len(indices) == 1 else tuple(indices)
    if isinstance(index, tuple):
        array[index] = value
    else:
        array.flat[index] = value


def _ptp(array: Any, axis: int | None = None, **options: Any) -> Any:
    """Return the range from the smallest value to the largest, as the removed `ndarray.ptp` did."""
    return array.max(axis, **options) - array.min(axis, **options)


def _accepting_one_element(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Return a version of `convert` that takes a one-element array of any shape."""

    def lenient(array: Any) -> Any:
        if array.ndim and array.size == 1:
            if on_array_as_number:
                # It finds the student's frame by its depth, so it must be called from right here.
                on_array_as_number()
            array = np.asarray(array).reshape(())
        return convert(array)

    return lenient
