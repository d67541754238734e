"""What students' code may hand back: plain data, validated as it is decoded."""

from __future__ import annotations

import math
from typing import Literal, TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Found = TypeVar("Found")
MAX_DEPTH = 20


class Array(Struct, tag=True, frozen=True, omit_defaults=True):
    shape: tuple[int, ...]
    data: bytes
    # It was a tensor of 32 bits or fewer, so only its first digits mean anything.
    rough: bool = False
    # It held True and False, which are stored as 1 and 0.
    boolean: bool = False

    def __post_init__(self) -> None:
        if len(self.shape) > 8 or not all(0 <= length < 1 << 24 for length in self.shape):
            raise ValueError("an impossible shape")
        if math.prod(filter(None, self.shape)) >> 32 or len(self.data) != 8 * math.prod(self.shape):
            raise ValueError("the shape does not fit the data")

    @classmethod
    def of(cls, numbers: ArrayLike) -> Array:
        array = np.asarray(numbers, dtype="<f8")
        return cls(array.shape, array.tobytes())

    @property
    def array(self) -> Floats:
        return np.frombuffer(self.data, "<f8").reshape(self.shape)


class Whole(Struct, tag=True):
    """An integer so large that the tolerance would let its neighbours pass. In hexadecimal."""

    digits: str

    def __post_init__(self) -> None:
        int(self.digits, 16)

    @property
    def rounded(self) -> float:
        try:
            return float.fromhex(self.digits)
        except (OverflowError, ValueError):
            return math.inf


class PlainFloat(Struct, tag=True):
    """An output that is one of Python's own floats.

    An output that is a bare `float` was one of NumPy's numbers, or was stored by an older version,
    which did not tell the two apart.
    """

    number: float


# `array` is one whose items are not floats. Older versions stored no kind, which reads as empty.
Container = Literal[
    "", "array", "complex", "deque", "frozenset", "iterator", "list", "range", "set", "tuple",
    "view",
]  # fmt: skip


class Items(Struct, tag=True, omit_defaults=True):
    """The items of a container. Only a set is not `ordered`.

    `plain` is set on a whole output that holds nothing from NumPy or a library like it.
    """

    items: list[Value]
    ordered: bool = True
    kind: Container = ""
    plain: bool = False


class Mapping(Struct, tag=True, omit_defaults=True):
    """A dictionary, with each key as Python writes it. `plain` is as in `Items`."""

    entries: dict[str, Value]
    plain: bool = False


class Table(Struct, tag=True):
    """A DataFrame's columns, or a Series that has row labels as one column with no name.

    It has an `index` only if that has a name, or holds anything but integers.
    """

    names: list[str]
    columns: list[Value]
    index: Value = None

    def __post_init__(self) -> None:
        if len(self.names) != len(self.columns):
            raise ValueError("the names do not fit the columns")

    @property
    def is_series(self) -> bool:
        return self.names == [""] and self.index is not None

    @property
    def shape(self) -> tuple[int, int]:
        first = self.columns[0] if self.columns else None
        rows = first.array.size if isinstance(first, Array) else len(_inside(first))
        return rows, len(self.columns)


class Printout(Struct, tag=True):
    text: str


class Axes(Struct):
    """One plot: its loose points, lines and bars' ends, as rows of (x, y), and its words."""

    points: Array
    lines: list[Array]
    xlabel: str
    ylabel: str
    title: str
    legend: list[str]
    bars: Array = Array((0, 2), b"")

    def __post_init__(self) -> None:
        if any(drawn.shape[1:] != (2,) for drawn in (self.points, self.bars, *self.lines)):
            raise ValueError("points are pairs")


class Figure(Struct, tag=True):
    axes: list[Axes]


class Opaque(Struct, tag=True):
    """An object that is not data. It equals nothing, whatever its `__eq__` says."""

    type_name: str


class Frame(Struct):
    file: str
    line: int
    function: str


Cause = Literal[
    "asleep", "assertion", "blocked", "count", "crash", "exception", "exit", "forbidden",
    "garbled", "library-blocked", "memory", "missing", "no-file", "no-package",
    "notebook-import", "signature", "skipped", "slow", "syntax", "timeout", "too-large",
]  # fmt: skip


class Failure(Struct, tag=True):
    """Why there is no value. `frames` are the student's own lines, outermost first."""

    cause: Cause
    detail: str = ""
    frames: list[Frame] = []


Value = (
    None
    | bool
    | int
    | float
    | str
    | PlainFloat
    | Whole
    | Array
    | Items
    | Mapping
    | Table
    | Printout
    | Figure
    | Opaque
    | Failure
)


def _inside(value: Value) -> list[Value]:
    if isinstance(value, Table):
        return [*value.columns, value.index]
    if isinstance(value, Mapping):
        return list(value.entries.values())
    return value.items if isinstance(value, Items) else []


def too_deep(value: Value, allowed: int = MAX_DEPTH) -> bool:
    return any(allowed == 0 or too_deep(part, allowed - 1) for part in _inside(value))


def first_of(kind: type[Found], value: Value) -> Found | None:
    """The value, or else the first thing nested in it, that is of this kind."""
    if isinstance(value, kind):
        return value
    return next(filter(None, (first_of(kind, part) for part in _inside(value))), None)


def numbers(value: Value) -> Floats | None:
    """The value as an array without length-one axes, if it is a regular block of numbers."""
    if isinstance(value, float | int):
        return np.array(value, dtype=float)
    if isinstance(value, PlainFloat):
        return np.array(value.number)
    if isinstance(value, Whole):
        return np.array(value.rounded)
    if isinstance(value, Array):
        return value.array.squeeze()
    if not isinstance(value, Items | Table):
        return None
    parts: list[Floats] = []
    for item in value.items if isinstance(value, Items) else value.columns:
        part = numbers(item)
        if part is None or (parts and part.shape != parts[0].shape):
            return None
        parts.append(part)
    block = np.array(parts, dtype=float).squeeze()
    return block.T if isinstance(value, Table) else block
