"""Convert a student's objects to the plain values that the grader compares."""

import sys
from collections import deque
from collections.abc import Iterator, ValuesView
from collections.abc import Mapping as AnyMapping
from collections.abc import Set as AnySet
from math import prod
from numbers import Integral, Number
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.digests import digest
from grader.runtime.failures import NoValue, replace_surrogates
from grader.runtime.protocol import MAX_REPLY_BYTES
from grader.runtime.tensors import tensor_to_array
from grader.values import (
    MAX_DEPTH,
    Array,
    Container,
    Failure,
    Items,
    Mapping,
    Opaque,
    PlainFloat,
    Printout,
    Table,
    Value,
    Whole,
)

# From this size on, an integer is kept exactly, as a `Whole`.
_LARGE_INTEGER = 10**11
# What each object, and each element of an array, is counted as taking in a reply.
_BYTES_PER_OBJECT = 9
_BYTES_PER_ELEMENT = 8
_MAX_DENSE_ELEMENTS = MAX_REPLY_BYTES // _BYTES_PER_OBJECT
_FILE_DIGEST_LENGTH = 16
# NumPy's codes for the kinds of dtype.
_INTEGER_KINDS = "iu"
_REAL_KINDS = "biuf"
_TIME_KINDS = "mM"
# A subclass, such as a named tuple, has the kind of the first type here that it belongs to.
_CONTAINER_KINDS: dict[Any, Container] = {
    list: "list",
    tuple: "tuple",
    set: "set",
    frozenset: "frozenset",
    range: "range",
    deque: "deque",
    Iterator: "iterator",
    ValuesView: "view",
    AnySet: "view",
}


class ValueCapture:
    """Converts objects to values. It raises `NoValue` as soon as they cannot fit in one reply."""

    def __init__(self) -> None:
        self._bytes_left = MAX_REPLY_BYTES
        # Whether the current output has held nothing from NumPy or a library like it, so far.
        self._is_plain = True

    def convert(self, obj: Any, depth: int = 1) -> Value:
        """Return an object as a value.

        At depth 1 the object is a whole output, and its value records whether it was plain Python.
        """
        if depth > 1:
            return self._convert(obj, depth)

        self._is_plain = True
        value = self._convert(obj, depth)
        if not self._is_plain:
            return float(value) if type(value) is int else value
        if isinstance(value, Items | Mapping):
            return replace(value, plain=True)
        if isinstance(value, float):
            return PlainFloat(value)
        return value

    def convert_outputs(self, result: Any, expected_count: int) -> list[Value]:
        """Return a function's result as one value for each of its expected outputs.

        A tuple that is too long gives its first items. Any other wrong count gives failures.
        """
        if expected_count == 1 or result is None:
            return [self.convert(result)] * expected_count

        parts = result[:expected_count] if isinstance(result, tuple) else result
        if not isinstance(parts, tuple | list):
            parts = [result]
        if len(parts) == expected_count:
            return [self.convert(part) for part in parts]

        wrong_count = Failure("count", str(len(parts)))
        first = self.convert(result) if len(parts) == 1 else wrong_count
        others = [wrong_count] * (expected_count - 1)
        return [first, *others]

    def _convert(self, obj: Any, depth: int) -> Value:
        self._reserve(_BYTES_PER_OBJECT)
        if depth >= MAX_DEPTH:
            raise NoValue(Failure("too-large"))

        if obj is None or type(obj) is float:
            return obj
        if isinstance(obj, np.generic):
            self._is_plain = False
        if isinstance(obj, str):
            self._reserve(len(obj))
            return replace_surrogates(obj)
        if isinstance(obj, bool | np.bool_):
            return bool(obj)
        if isinstance(obj, Number):
            return _convert_number(obj)

        if isinstance(obj, np.ndarray):
            return self._convert_array(np.asarray(obj), depth)
        if isinstance(obj, AnyMapping):
            entries = {_key_text(key): self.convert(item, depth + 1) for key, item in obj.items()}
            return Mapping(entries)
        for container_type, kind in _CONTAINER_KINDS.items():
            if isinstance(obj, container_type):
                items = [self.convert(item, depth + 1) for item in obj]
                return Items(items=items, ordered=kind not in ("set", "frozenset"), kind=kind)

        return self._convert_library_object(obj, depth)

    def _convert_library_object(self, obj: Any, depth: int) -> Value:
        """Convert an object of SciPy, PyTorch, pandas or `datetime`. Any other one is opaque."""
        if hasattr(type(obj), "tocoo"):
            return self._convert_sparse(obj, depth)

        # A library that is not loaded cannot have made the object, so none is imported here.
        torch = sys.modules.get("torch")
        if torch and isinstance(obj, torch.Tensor):
            value = self._convert_array(tensor_to_array(obj), depth)
            has_low_precision = obj.is_floating_point() and obj.dtype != torch.float64
            return replace(value, rough=has_low_precision) if isinstance(value, Array) else value

        pandas = sys.modules.get("pandas")
        if pandas:
            if obj is pandas.NA:
                return float("nan")
            if isinstance(obj, pandas.Period | pandas.Interval):
                return str(obj)
            if isinstance(obj, pandas.Series) and _has_labels(obj.index):
                obj = obj.to_frame("")
            if isinstance(obj, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray):
                return self._convert_array(obj.to_numpy(), depth)
            if isinstance(obj, pandas.DataFrame):
                return self._convert_data_frame(obj, depth)

        if hasattr(type(obj), "isoformat"):
            return replace_surrogates(obj.isoformat())
        return Opaque(type(obj).__name__)

    def _convert_sparse(self, matrix: Any, depth: int) -> Value:
        """Convert a sparse matrix to a dense array if that is small, or else to its entries."""
        if prod(matrix.shape) <= _MAX_DENSE_ELEMENTS:
            return self._convert_array(matrix.toarray(), depth)

        matrix = matrix.tocsr(copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        entries = {"shape": matrix.shape, "places": matrix.nonzero(), "values": matrix.data}
        return self._convert(entries, depth)

    def _convert_array(self, array: Any, depth: int) -> Value:
        """Convert a NumPy array to an `Array` if floats can hold it, or else item by item."""
        self._is_plain = False
        self._reserve(_BYTES_PER_ELEMENT * array.size)

        kind = array.dtype.kind
        if kind in _REAL_KINDS and not _has_large_integers(array):
            return replace(Array.of(array), boolean=kind == "b")
        if kind in _TIME_KINDS:
            # Times become text, in microseconds, whichever unit the student used.
            array = array.astype(f"{kind}8[us]").astype(str)

        value = self.convert(array.tolist(), depth + 1)
        return replace(value, kind="array") if isinstance(value, Items) else value

    def _convert_data_frame(self, frame: Any, depth: int) -> Table:
        columns = []
        for _name, column in frame.items():
            columns.append(self._convert_array(column.to_numpy(), depth + 1))
        index = self.convert(frame.index, depth + 1) if _has_labels(frame.index) else None
        names = [replace_surrogates(str(name)) for name in frame.columns]
        return Table(names=names, columns=columns, index=index)

    def _reserve(self, size: int) -> None:
        """Count `size` more bytes of the reply, and raise `NoValue` if they do not fit."""
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise NoValue(Failure("too-large"))


def file_value(name: str) -> Value:
    """Return the value of a file that the student's code wrote.

    Text is compared as printed output is. Any other file must be the same in every byte.
    """
    try:
        with open(name, "rb") as file:
            content = file.read(MAX_REPLY_BYTES)
        return Printout(content.decode("utf-8-sig"))
    except UnicodeError:
        return f"{len(content)} bytes, {digest(content)[:_FILE_DIGEST_LENGTH]}"
    except OSError:
        return Failure("no-file", name)


def _has_large_integers(array: Any) -> bool:
    """Return whether an array holds integers that might lose their last digits as floats."""
    if array.dtype.kind not in _INTEGER_KINDS:
        return False
    return bool((np.abs(array.astype(float)) >= _LARGE_INTEGER).any())


def _has_labels(index: Any) -> bool:
    """Return whether a pandas index says what each row is. Unnamed integers only count rows."""
    if any(index.names):
        return True
    infer_dtype = sys.modules["pandas"].api.types.infer_dtype
    return len(index) > 0 and infer_dtype(index.to_numpy(), skipna=False) != "integer"


def _convert_number(number: Any) -> Value:
    if number.imag:
        return Items([float(number.real), float(number.imag)], kind="complex")
    if not isinstance(number, Integral):
        return float(number.real)
    if abs(int(number)) >= _LARGE_INTEGER:
        return Whole(hex(int(number)))
    return int(number)


def _key_text(key: Any) -> str:
    """Return a dictionary's key as Python writes it."""
    return replace_surrogates(repr(_normalize_key(key)))


def _normalize_key(key: Any) -> Any:
    """Return one form for all keys that a dictionary treats as the same, such as 1.0 and 1."""
    if isinstance(key, tuple):
        return tuple(map(_normalize_key, key))
    if isinstance(key, frozenset):
        return frozenset(sorted(map(_normalize_key, key), key=repr))
    if isinstance(key, np.generic):
        key = key.item()
    if isinstance(key, float) and key.is_integer():
        return int(key)
    return key
