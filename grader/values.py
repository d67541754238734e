"""The values that students' code may return, as plain data that is validated as it is decoded.

The names of these classes and of their fields are stored in results and releases: keep them.
"""

from __future__ import annotations

import math
from typing import Literal, TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Found = TypeVar("Found")
# How deeply containers may be nested.
MAX_DEPTH = 20
_MAX_DIMENSIONS = 8
# An array's longest axis, and its number of items, must stay below these.
_LENGTH_LIMIT = 1 << 24
_SIZE_LIMIT = 1 << 32
_BYTES_PER_FLOAT = 8


class Array(Struct, tag=True, frozen=True, omit_defaults=True):
    """An array of numbers. `data` holds them as little-endian 64-bit floats."""

    shape: tuple[int, ...]
    data: bytes
    # The value was a tensor of 32 bits or fewer, so only its first digits mean anything.
    rough: bool = False
    # The value held True and False, which are stored as 1 and 0.
    boolean: bool = False

    def __post_init__(self) -> None:
        shape = self.shape
        if len(shape) > _MAX_DIMENSIONS or not all(0 <= length < _LENGTH_LIMIT for length in shape):
            raise ValueError("an impossible shape")
        # An axis of length 0 must not hide the size of the other axes.
        is_too_large = math.prod(filter(None, shape)) >= _SIZE_LIMIT
        if is_too_large or len(self.data) != _BYTES_PER_FLOAT * math.prod(shape):
            raise ValueError("the shape does not fit the data")

    @classmethod
    def of(cls, numbers: ArrayLike) -> Array:
        """Make an Array from anything that NumPy can turn into floats."""
        array = np.asarray(numbers, dtype="<f8")
        return cls(shape=array.shape, data=array.tobytes())

    @property
    def array(self) -> Floats:
        """The numbers, as a read-only NumPy array."""
        return np.frombuffer(self.data, "<f8").reshape(self.shape)


class Whole(Struct, tag=True):
    """An integer so large that the tolerance would accept its neighbours.

    Its `digits` are hexadecimal.
    """

    digits: str

    def __post_init__(self) -> None:
        int(self.digits, 16)  # Raises ValueError unless the digits are hexadecimal.

    @property
    def rounded(self) -> float:
        """The nearest float, or infinity if the integer is too large for one."""
        try:
            return float.fromhex(self.digits)
        except (OverflowError, ValueError):  # No float can hold the number.
            return math.inf


class PlainFloat(Struct, tag=True):
    """An output that is one of Python's own floats.

    An output that is a bare `float` was one of NumPy's numbers, or was stored by an older version,
    which did not tell the two apart.
    """

    number: float


# The type of an `Items`. "array" is an array whose items are not floats. The empty string is for a
# value from an older version, which stored no kind.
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

    A table has an `index` only if the index has a name, or holds anything but integers.
    """

    names: list[str]
    columns: list[Value]
    index: Value = None

    def __post_init__(self) -> None:
        if len(self.names) != len(self.columns):
            raise ValueError("the names do not fit the columns")

    @property
    def is_series(self) -> bool:
        """Whether the table was a Series and not a DataFrame."""
        return self.names == [""] and self.index is not None

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows and the number of columns."""
        if not self.columns:
            return 0, 0
        first = self.columns[0]
        rows = first.array.size if isinstance(first, Array) else len(_children(first))
        return rows, len(self.columns)


class Printout(Struct, tag=True):
    """The text that a program printed, or wrote to a file."""

    text: str


class Axes(Struct):
    """One plot and its labels. Its points, lines and bars' ends are arrays of (x, y) rows."""

    points: Array
    lines: list[Array]
    xlabel: str
    ylabel: str
    title: str
    legend: list[str]
    bars: Array = Array(shape=(0, 2), data=b"")

    def __post_init__(self) -> None:
        if any(drawn.shape[1:] != (2,) for drawn in (self.points, self.bars, *self.lines)):
            raise ValueError("points are pairs")


class Figure(Struct, tag=True):
    """The plots that the code drew with Matplotlib."""

    axes: list[Axes]


class Opaque(Struct, tag=True):
    """An object that is not data. It equals nothing, whatever its `__eq__` says."""

    type_name: str


class Frame(Struct):
    """One line of a traceback."""

    file: str
    line: int
    function: str


# Why a `Failure` has no value.
Cause = Literal[
    "asleep", "assertion", "blocked", "count", "crash", "exception", "exit", "forbidden",
    "garbled", "library-blocked", "memory", "missing", "no-file", "no-package",
    "notebook-import", "signature", "skipped", "slow", "syntax", "timeout", "too-large",
]  # fmt: skip


class Failure(Struct, tag=True):
    """The reason that there is no value. `frames` are the student's own lines, outermost first."""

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


def _children(value: Value) -> list[Value]:
    """Return the values that are directly inside a container or a table."""
    if isinstance(value, Table):
        return [*value.columns, value.index]
    if isinstance(value, Mapping):
        return list(value.entries.values())
    if isinstance(value, Items):
        return value.items
    return []


def is_too_deep(value: Value, max_depth: int = MAX_DEPTH) -> bool:
    """Say whether the value has parts that are nested more than `max_depth` deep."""
    children = _children(value)
    if max_depth == 0:
        return bool(children)
    return any(is_too_deep(child, max_depth - 1) for child in children)


def find_first(kind: type[Found], value: Value) -> Found | None:
    """Return the value if it has this type, or else the first value nested in it that does."""
    if isinstance(value, kind):
        return value
    for child in _children(value):
        found = find_first(kind, child)
        if found:
            return found
    return None


def as_numbers(value: Value) -> Floats | None:
    """Return the value as an array without length-one axes, if it is a regular block of numbers."""
    if isinstance(value, float | int):
        return np.array(value, dtype=float)
    if isinstance(value, PlainFloat):
        return np.array(value.number)
    if isinstance(value, Whole):
        return np.array(value.rounded)
    if isinstance(value, Array):
        return value.array.squeeze()
    if isinstance(value, Items):
        return _stack(value.items)
    if isinstance(value, Table):
        columns = _stack(value.columns)
        return None if columns is None else columns.T
    return None


def _stack(values: list[Value]) -> Floats | None:
    """Return the values as the rows of one array, if all are numbers of the same shape."""
    rows: list[Floats] = []
    for value in values:
        row = as_numbers(value)
        if row is None:
            return None
        if rows and row.shape != rows[0].shape:
            return None
        rows.append(row)
    return np.array(rows, dtype=float).squeeze()
