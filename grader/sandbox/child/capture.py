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

from grader.files import digest
from grader.sandbox.child.failures import NoValue, printable
from grader.sandbox.child.flatten import tensor_numbers
from grader.sandbox.protocol import MAX_REPLY_BYTES
from grader.values import (
    MAX_DEPTH,
    Array,
    Failure,
    Items,
    Mapping,
    Opaque,
    Printout,
    Table,
    Value,
    Whole,
)

_LARGE = 10**11
_MOST_DENSE = MAX_REPLY_BYTES // 9
_SEQUENCES = (list, tuple, range, deque, Iterator, ValuesView, AnySet)


class Capture:
    """Converts objects, giving up as soon as they cannot fit in a reply."""

    def __init__(self) -> None:
        self._room = MAX_REPLY_BYTES

    def value(self, thing: Any, depth: int = 1) -> Value:
        self._spend(9)
        if depth >= MAX_DEPTH:
            raise NoValue(Failure("too-large"))
        if thing is None or type(thing) is float:
            return thing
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
        if isinstance(thing, _SEQUENCES):
            items = [self.value(item, depth + 1) for item in thing]
            return Items(items, ordered=not isinstance(thing, set | frozenset))
        if hasattr(type(thing), "tocoo"):
            return self._sparse(thing, depth)
        if (torch := sys.modules.get("torch")) and isinstance(thing, torch.Tensor):
            value = self._array(tensor_numbers(thing), depth)
            rough = thing.is_floating_point() and thing.dtype != torch.float64
            return Array(value.shape, value.data, rough) if isinstance(value, Array) else value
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
        return self.value(parts, depth)

    def _array(self, array: Any, depth: int) -> Value:
        self._spend(8 * array.size)
        # As floats, large integers would lose their last digits.
        large = array.dtype.kind in "iu" and (np.abs(array.astype(float)) >= _LARGE).any()
        if array.dtype.kind in "biuf" and not large:
            return Array.of(array)
        if array.dtype.kind in "mM":  # As text, in one unit whichever the student used.
            array = array.astype(f"{array.dtype.kind}8[us]").astype(str)
        return self.value(array.tolist(), depth + 1)

    def _from_pandas(self, thing: Any, depth: int) -> Value:
        if pandas := sys.modules.get("pandas"):
            if thing is pandas.NA:
                return float("nan")
            if isinstance(thing, pandas.Period | pandas.Interval):
                return str(thing)
            if isinstance(thing, pandas.Series) and any(thing.index.names):
                thing = thing.to_frame("")
            if isinstance(
                thing, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray
            ):
                return self._array(thing.to_numpy(), depth)
            if isinstance(thing, pandas.DataFrame):
                columns = [self._array(column.to_numpy(), depth + 1) for _, column in thing.items()]
                index = self.value(thing.index, depth + 1) if any(thing.index.names) else None
                return Table([printable(str(name)) for name in thing.columns], columns, index)
        if hasattr(type(thing), "isoformat"):
            return printable(thing.isoformat())
        return Opaque(type(thing).__name__)

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise NoValue(Failure("too-large"))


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
        return Items([float(number.real), float(number.imag)])
    if isinstance(number, Integral) and abs(int(number)) >= _LARGE:
        return Whole(hex(int(number)))
    return float(number.real)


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
