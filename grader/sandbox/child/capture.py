"""Turn a student's objects and exceptions into values."""

import errno
import sys
from collections import deque
from collections.abc import Container, Iterable, Iterator, ValuesView
from collections.abc import Mapping as AnyMapping
from collections.abc import Set as AnySet
from numbers import Integral, Number
from types import FrameType
from typing import Any

import numpy as np

from grader.sandbox.protocol import MAX_REPLY_BYTES
from grader.values import (
    MAX_DEPTH,
    Array,
    Cause,
    Failure,
    Frame,
    Items,
    Mapping,
    Opaque,
    Table,
    Value,
    Whole,
)

_DENIED = (errno.EPERM, errno.EACCES, errno.EROFS, errno.ENOSPC, errno.EFBIG)
_SEQUENCES = (list, tuple, range, deque, Iterator, ValuesView, AnySet)


class NoValue(Exception):
    """Raised by us, with a failure's cause and its detail."""


class Capture:
    """Converts objects, giving up as soon as they cannot fit in a reply."""

    def __init__(self) -> None:
        self._room = MAX_REPLY_BYTES

    def value(self, thing: Any, depth: int = 1) -> Value:
        self._spend(9)
        if depth >= MAX_DEPTH:
            raise NoValue("too-large", "")
        if thing is None or type(thing) is float:
            return thing
        if isinstance(thing, str):
            self._spend(len(thing))
            return printable(thing)
        if isinstance(thing, Number | np.bool_):
            return _number(thing)
        if isinstance(thing, np.ndarray):
            return self._array(np.asarray(thing), depth)
        if isinstance(thing, AnyMapping):
            return Mapping({_key(k): self.value(v, depth + 1) for k, v in thing.items()})
        if isinstance(thing, _SEQUENCES):
            items = [self.value(item, depth + 1) for item in thing]
            return Items(items, ordered=not isinstance(thing, set | frozenset))
        return self._from_pandas(thing, depth)

    def _array(self, array: Any, depth: int) -> Value:
        self._spend(8 * array.size)
        if array.dtype.kind in "biuf":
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
            raise NoValue("too-large", "")


def _number(number: Any) -> Value:
    if number.imag:
        return Items([float(number.real), float(number.imag)])
    if isinstance(number, Integral) and abs(int(number)) >= 10**11:
        return Whole(hex(int(number)))
    return float(number.real)


def _key(key: Any) -> str:
    key = key.item() if isinstance(key, np.generic) else key
    return printable(repr(int(key) if isinstance(key, float) and key.is_integer() else key))


def printable(text: str) -> str:
    return str.encode(text, errors="replace").decode()


def own_frames(stack: Iterable[tuple[FrameType, int]], files: Container[str]) -> list[Frame]:
    frames = [Frame(f.f_code.co_filename, line or 0, f.f_code.co_name) for f, line in stack]
    return [frame for frame in frames if frame.file in files][-6:]


def failure_of(error: BaseException, files: Container[str]) -> Failure:
    """Say what an exception means, keeping only the frames that lie in the student's `files`."""
    stack, traceback = [], error.__traceback__
    while traceback:
        stack.append((traceback.tb_frame, traceback.tb_lineno))
        traceback = traceback.tb_next
    frames = own_frames(stack, files)
    if isinstance(error, SyntaxError) and error.filename and error.filename in files:
        detail = printable(f"{type(error).__name__}: {error.msg}")
        return Failure("syntax", detail, [Frame(error.filename, error.lineno or 1, "")])
    if isinstance(error, NoValue):
        return Failure(error.args[0], printable(error.args[1][:500]), frames)
    detail = f"{type(error).__name__}: {error}".removesuffix(": ")
    return Failure(_cause(error, inside_own_code=bool(frames)), printable(detail[:500]), frames)


def _cause(error: BaseException, inside_own_code: bool) -> Cause:
    if isinstance(error, MemoryError | SystemExit):
        return "memory" if isinstance(error, MemoryError) else "exit"
    if isinstance(error, TypeError) and not inside_own_code and "argument" in str(error):
        return "signature"
    for link in (error, error.__context__):
        if isinstance(link, OSError) and link.errno == errno.ENOMEM:
            return "memory"
        if isinstance(link, OSError) and (link.errno in _DENIED or "gaierror" in repr(type(link))):
            return "blocked"
    return "exception"
