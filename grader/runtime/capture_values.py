"""Turn a student's objects into values."""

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

from grader.files import digest
from grader.runtime.failures import NoValue, printable
from grader.runtime.protocol import MAX_REPLY_BYTES
from grader.runtime.tensors import tensor_numbers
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

_LARGE = 10**11
_MOST_DENSE = MAX_REPLY_BYTES // 9
# A subclass, such as a named tuple, has the kind of the first type here that it belongs to.
_CONTAINERS: dict[Any, Container] = {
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
    """Converts objects, giving up as soon as they cannot fit in a reply."""

    def __init__(self) -> None:
        self._room = MAX_REPLY_BYTES
        self._is_plain = True

    def value(self, thing: Any, depth: int = 1) -> Value:
        """Convert an object. At depth 1 it is a whole output, and is marked if it is plain."""
        if depth > 1:
            return self._convert(thing, depth)
        self._is_plain = True
        value = self._convert(thing, depth)
        if not self._is_plain:
            return float(value) if type(value) is int else value
        if isinstance(value, Items | Mapping):
            return replace(value, plain=True)
        return PlainFloat(value) if isinstance(value, float) else value

    def _convert(self, thing: Any, depth: int) -> Value:
        self._spend(9)
        if depth >= MAX_DEPTH:
            raise NoValue(Failure("too-large"))
        if thing is None or type(thing) is float:
            return thing
        if isinstance(thing, np.generic):
            self._is_plain = False
        if isinstance(thing, str):
            self._spend(len(thing))
            return printable(thing)
        if isinstance(thing, bool | np.bool_):
            return bool(thing)
        if isinstance(thing, Number):
            return _number(thing)
        if isinstance(thing, np.ndarray):
            return self._array(np.asarray(thing), depth)
        if isinstance(thing, AnyMapping):
            return Mapping({_key(k): self.value(v, depth + 1) for k, v in thing.items()})
        for container, kind in _CONTAINERS.items():
            if isinstance(thing, container):
                items = [self.value(item, depth + 1) for item in thing]
                return Items(items, ordered=kind not in ("set", "frozenset"), kind=kind)
        if hasattr(type(thing), "tocoo"):
            return self._sparse(thing, depth)
        if (torch := sys.modules.get("torch")) and isinstance(thing, torch.Tensor):
            value = self._array(tensor_numbers(thing), depth)
            rough = thing.is_floating_point() and thing.dtype != torch.float64
            return replace(value, rough=rough) if isinstance(value, Array) else value
        return self._from_pandas(thing, depth)

    def parts(self, result: Any, due: int) -> list[Value]:
        """A result as `due` values. Of a tuple that is too long, the first."""
        if due == 1 or result is None:
            return [self.value(result)] * due
        parts = result[:due] if isinstance(result, tuple) else result
        parts = parts if isinstance(parts, tuple | list) else [result]
        if len(parts) == due:
            return [self.value(part) for part in parts]
        miscount = Failure("count", str(len(parts)))
        first = self.value(result) if len(parts) == 1 else miscount
        return [first, *[miscount] * (due - 1)]

    def _sparse(self, matrix: Any, depth: int) -> Value:
        """As its dense twin where that is small, and otherwise as its entries."""
        if prod(matrix.shape) <= _MOST_DENSE:
            return self._array(matrix.toarray(), depth)
        (matrix := matrix.tocsr(copy=True)).sum_duplicates()
        matrix.eliminate_zeros()
        parts = {"shape": matrix.shape, "places": matrix.nonzero(), "values": matrix.data}
        return self._convert(parts, depth)

    def _array(self, array: Any, depth: int) -> Value:
        self._is_plain = False
        self._spend(8 * array.size)
        # As floats, large integers would lose their last digits.
        large = array.dtype.kind in "iu" and (np.abs(array.astype(float)) >= _LARGE).any()
        if array.dtype.kind in "biuf" and not large:
            return replace(Array.of(array), boolean=array.dtype.kind == "b")
        if array.dtype.kind in "mM":  # As text, in one unit whichever the student used.
            array = array.astype(f"{array.dtype.kind}8[us]").astype(str)
        value = self.value(array.tolist(), depth + 1)
        return replace(value, kind="array") if isinstance(value, Items) else value

    def _from_pandas(self, thing: Any, depth: int) -> Value:
        if pandas := sys.modules.get("pandas"):
            if thing is pandas.NA:
                return float("nan")
            if isinstance(thing, pandas.Period | pandas.Interval):
                return str(thing)
            if isinstance(thing, pandas.Series) and _has_labels(thing.index):
                thing = thing.to_frame("")
            if isinstance(
                thing, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray
            ):
                return self._array(thing.to_numpy(), depth)
            if isinstance(thing, pandas.DataFrame):
                columns = [self._array(column.to_numpy(), depth + 1) for _, column in thing.items()]
                index = self.value(thing.index, depth + 1) if _has_labels(thing.index) else None
                return Table([printable(str(name)) for name in thing.columns], columns, index)
        if hasattr(type(thing), "isoformat"):
            return printable(thing.isoformat())
        return Opaque(type(thing).__name__)

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise NoValue(Failure("too-large"))


def _has_labels(index: Any) -> bool:
    """Whether an index says what each row is. Integers with no name only count the rows."""
    if any(index.names):
        return True
    infer_dtype = sys.modules["pandas"].api.types.infer_dtype
    return len(index) > 0 and infer_dtype(index.to_numpy(), skipna=False) != "integer"


def file_value(name: str) -> Value:
    """Text is compared as printed output is. Any other file must be the same to the byte."""
    try:
        with open(name, "rb") as file:
            content = file.read(MAX_REPLY_BYTES)
        return Printout(content.decode("utf-8-sig"))
    except UnicodeError:
        return f"{len(content)} bytes, {digest(content)[:16]}"
    except OSError:
        return Failure("no-file", name)


def _number(number: Any) -> Value:
    if number.imag:
        return Items([float(number.real), float(number.imag)], kind="complex")
    if not isinstance(number, Integral):
        return float(number.real)
    return Whole(hex(int(number))) if abs(int(number)) >= _LARGE else int(number)


def _key(key: Any) -> str:
    return printable(repr(_plain_key(key)))


def _plain_key(key: Any) -> Any:
    """One spelling for keys that a dictionary takes for the same."""
    if isinstance(key, tuple):
        return tuple(map(_plain_key, key))
    if isinstance(key, frozenset):
        return frozenset(sorted(map(_plain_key, key), key=repr))
    key = key.item() if isinstance(key, np.generic) else key
    return int(key) if isinstance(key, float) and key.is_integer() else key
