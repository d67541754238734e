"""Write the student's objects for the proctor: plain data as a copy, and the rest as handles.

Anything but a bare number or a short text becomes `[tag, ...]`. `proctor/rebuild.py` reads it.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.runtime.failures import NoValue
from grader.runtime.protocol import MAX_BULK_BYTES, MAX_REPLY_BYTES
from grader.runtime.tensors import tensor_numbers
from grader.values import Failure

Encoded = Any
_MAX_DEPTH = 60
_SHORT = 200
_SEQUENCES = {"list", "tuple", "set", "frozenset", "dict_keys", "dict_items", "Size"}
_MAPPINGS = {"dict", "OrderedDict", "Counter", "defaultdict", "mappingproxy"}
_HOMES = {"builtins", "collections", "datetime", "decimal", "fractions", "pathlib"}
_HOMES |= {"numpy", "pandas", "scipy", "torch"}


class CyclicValue(Exception):
    """It holds itself, or is nested too deep to copy."""


class Encoder:
    """`known` is the data that the proctor has too, by number. `refer` writes a handle.

    Whatever is written gets the next number from `first`, so that it can be referred to again.
    """

    def __init__(
        self, known: dict[int, Any], first: int, refer: Callable[[Any, "Encoder"], Encoded]
    ) -> None:
        self.bulk = bytearray()
        self.written: dict[int, Any] = {}
        self._known, self._first = known, first
        self._numbers = {id(thing): number for number, thing in known.items()}
        self._refer, self._depth, self._room = refer, 0, MAX_REPLY_BYTES

    def flat(self, thing: Any) -> Encoded:
        kind = type(thing)
        self._room -= 3
        if self._room < 0 or len(self.bulk) > MAX_BULK_BYTES:
            raise NoValue(Failure("too-large"))
        if thing is None or kind is float or kind is bool:
            return thing
        if kind is int:
            return thing if abs(thing) < 1 << 63 else ["int", hex(thing)]
        if kind is str:
            if len(thing) < _SHORT and thing.isprintable():
                return thing
            return ["str", self._size(thing.encode(errors="surrogatepass"))]
        if id(thing) in self._numbers:
            return ["same", self._numbers[id(thing)]]
        return self._numbered(thing, self._contents(thing))

    def _numbered(self, thing: Any, flat: Encoded) -> Encoded:
        self._numbers[id(thing)] = number = self._first + len(self.written)
        self.written[number] = thing
        return flat

    def _view(self, array: Any) -> Encoded:
        """So that a test can tell a view of its argument from a copy."""
        for number, whole in self._known.items() if array.base is not None else ():
            if (
                isinstance(whole, np.ndarray)
                and whole.flags.forc
                and np.may_share_memory(array, whole)
            ):
                start = array.ctypes.data - whole.ctypes.data
                fits = array.dtype == whole.dtype and not whole.dtype.hasobject and start >= 0
                fits &= array.size <= whole.size
                return ["view", number, start, array.shape, array.strides] if fits else None
        return None

    def _contents(self, thing: Any) -> Encoded:
        if (depth := self._depth) > _MAX_DEPTH:
            raise CyclicValue
        self._depth += 1
        home, name = str(type(thing).__module__).partition(".")[0], type(thing).__name__
        copy = home in _HOMES and (self._standard(thing, name) or self._numeric(thing, home))
        if not copy and _is_a_plain_named_tuple(thing):
            handle = self._numbered(thing, self._refer(thing, self))
            copy = ["record", handle, list(thing._fields), self._each(thing)]
        flat = copy or self._refer(thing, self)
        self._depth = depth
        return flat

    def _size(self, content: bytes) -> int:
        self.bulk += content
        return len(content)

    def _each(self, things: Any) -> list[Encoded]:
        return [self.flat(thing) for thing in things]

    def _standard(self, thing: Any, name: str) -> Encoded:
        if name in _SEQUENCES:
            return [name, self._each(thing)]
        if name in _MAPPINGS:
            factory = getattr(thing, "default_factory", None)
            return [name, self._each(thing), self._each(thing.values()), self.flat(factory)]
        match name:
            case "deque":
                return [name, self._each(thing), thing.maxlen]
            case "bytes" | "bytearray":
                return [name, self._size(thing)]
            case "complex":
                return [name, thing.real, thing.imag]
            case "range":
                return [name, *self._each([thing.start, thing.stop, thing.step])]
            case "date" | "datetime" | "time" | "Timestamp" | "Timedelta":
                return [name, thing.isoformat()]
            case "timedelta":
                return [name, thing.days, thing.seconds, thing.microseconds]
            case "Decimal":
                return [name, str(thing)]
            case "Fraction":
                return [name, *self._each(thing.as_integer_ratio())]
            case "NAType" | "NaTType":
                return [name]
        return None

    def _numeric(self, thing: Any, home: str) -> Encoded:
        if isinstance(thing, np.dtype):
            return ["dtype", thing.str]
        if isinstance(thing, np.generic) or type(thing) in (np.ndarray, np.matrix):
            tag = "scalar" if isinstance(thing, np.generic) else type(thing).__name__
            if thing.dtype.kind in "VT":
                return None
            return (tag == "ndarray" and self._view(thing)) or [tag, self._block(np.asarray(thing))]
        if home == "pandas":
            return self._pandas(thing, sys.modules[home])
        if home == "torch":
            return self._torch(thing, sys.modules[home])
        if home == "scipy" and hasattr(thing, "tocoo") and thing.ndim == 2:
            spread = thing.tocoo()
            blocks = map(self._block, (spread.data, spread.row, spread.col))
            return ["sparse", type(thing).__name__, list(map(int, thing.shape)), *blocks]
        return None

    def _block(self, array: Any) -> Encoded:
        if array.dtype.kind == "O":
            return ["O", array.shape, self._each(array.ravel().tolist())]
        return [array.dtype.str, array.shape, self._size(array.tobytes())]

    def _column(self, column: Any) -> Encoded:
        if str(column.dtype) == "category":
            codes, names = np.asarray(column.array.codes), column.array.categories
            return ["category", self._block(codes), self._column(names), column.array.ordered]
        own = isinstance(column.dtype, np.dtype)
        return [str(column.dtype), self._block(column.to_numpy(None if own else object))]

    def _pandas(self, thing: Any, pandas: Any) -> Encoded:
        if isinstance(thing, pandas.Index):
            levels = [self._column(thing.get_level_values(n)) for n in range(thing.nlevels)]
            return ["Index", levels, self._each(thing.names), getattr(thing, "freqstr", None)]
        if isinstance(thing, pandas.Series):
            return ["Series", self._column(thing), *self._each([thing.index, thing.name])]
        if isinstance(thing, pandas.DataFrame):
            columns = [self._column(column) for _name, column in thing.items()]
            return ["DataFrame", columns, *self._each([thing.index, thing.columns])]
        if isinstance(thing, pandas.api.extensions.ExtensionArray):
            return ["pandas.array", self._column(pandas.Series(thing))]
        if isinstance(thing, pandas.Interval):
            return ["Interval", *self._each([thing.left, thing.right]), thing.closed]
        return ["Period", str(thing), thing.freqstr] if isinstance(thing, pandas.Period) else None

    def _torch(self, thing: Any, torch: Any) -> Encoded:
        if isinstance(thing, torch.dtype | torch.device):
            return [f"torch.{type(thing).__name__}", str(thing).removeprefix("torch.")]
        if not isinstance(thing, torch.Tensor):
            return None
        grad = self.flat(thing.grad) if thing.is_leaf else None
        kind = str(thing.dtype).removeprefix("torch.")
        block = self._block(tensor_numbers(thing))
        return ["Tensor", block, kind, thing.requires_grad, grad, thing.is_leaf]


def _is_a_plain_named_tuple(thing: Any) -> bool:
    """Whether it is a named tuple that has no operators of its own."""
    kind = type(thing)
    if not issubclass(kind, tuple) or not hasattr(kind, "_fields"):
        return False
    own_classes = kind.__mro__[: kind.__mro__.index(tuple)]
    members = [member for base in own_classes for member in vars(base).items()]
    special = {name for name, value in members if name.startswith("__") and callable(value)}
    return special <= {"__new__", "__repr__", "__str__", "__getnewargs__", "__replace__"}
