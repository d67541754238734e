"""Read what `flatten` wrote. It is untrusted: only the types named here are ever made."""

import builtins
import collections
import datetime
import decimal
import fractions
import io
import re
from collections.abc import Callable
from math import prod
from types import MappingProxyType
from typing import Any

import numpy as np

from grader.remote.student_process.encoding import Encoded
from grader.remote.student_process.object_server import PLAIN_TYPES

_MAX_PARTS = 5_000_000
_MAX_DIGITS = 100_000
_MAX_SIDE = 1 << 25
_DTYPE = re.compile(r"[<>|=]?([biufcSU]\d{1,7}|[mM]8(\[\w{1,6}\])?|O)")
_PANDAS_DTYPE = re.compile(
    r"(?i)(u?int|float|bool|str|object|[dt]\w+64|period|interval|comp)[\w\[\], /:+-]*"
)
_TYPES = {kind.__name__: kind for kind in (*PLAIN_TYPES, type(None))}
_SEQUENCES: dict[str, Callable[[Any], Any]] = {
    **{name: getattr(builtins, name) for name in ("list", "tuple", "set", "frozenset")},
    "dict_keys": lambda keys: dict.fromkeys(keys).keys(),
    "dict_items": lambda pairs: dict(pairs).items(),
}


class Decoder:
    """As `Flattener`. `referent` makes what stands for an object that stayed inside."""

    def __init__(
        self, known: dict[int, Any], first: int, bulk: bytes, referent: Callable[..., Any]
    ):
        self.made: dict[int, Any] = {}
        self.tags = collections.Counter[str]()
        # The numbers of the tensors that were computed from others which need gradients.
        self.in_a_graph: list[int] = []
        self._known, self._first = {number: (thing, 1) for number, thing in known.items()}, first
        self._bulk, self._referent, self._parts = io.BytesIO(bulk), referent, 0

    def value(self, flat: Encoded) -> Any:
        before, self._parts = self._parts, self._parts + 1
        match flat:
            case None | int() | float() | str():
                return flat
            case ["int", str(digits)] if len(digits) < _MAX_DIGITS:
                return int(digits, 16)
            case ["str", int(size)]:
                return self._read(size).decode(errors="surrogatepass")
            case ["same", int(number)]:
                # Counted as if copied, or a few bytes could stand for more than can be compared.
                thing, parts = self._known[number]
                if (total := self._parts + parts) > _MAX_PARTS:
                    raise ValueError("too many parts")
                self._parts = total
                return thing
        thing = self._contents(flat)
        self.made[number := self._first + len(self.made)] = thing
        self._known[number] = thing, self._parts - before
        self.tags[flat[0]] += 1
        self.in_a_graph += [number] if flat[0] == "Tensor" and not flat[-1] else []
        return thing

    def _each(self, flats: list[Encoded]) -> list[Any]:
        return [self.value(flat) for flat in flats]

    def _read(self, size: int) -> bytes:
        self._parts += size >> 6
        return self._bulk.read(max(0, size))

    def _contents(self, flat: Encoded) -> Any:
        match flat:
            case [str(name), list(items)] if name in _SEQUENCES:
                return _SEQUENCES[name](self._each(items))
            case ["deque", list(items), None | int() as most]:
                return collections.deque(self._each(items), most)
            case ["dict" | "OrderedDict" | "Counter" | "defaultdict" as name, keys, values, made]:
                entries = dict(zip(self._each(keys), self._each(values), strict=True))
                if name == "defaultdict":
                    return collections.defaultdict(self.value(made), entries)
                return entries if name == "dict" else getattr(collections, name)(entries)
            case ["mappingproxy", keys, values, _made]:
                return MappingProxyType(
                    dict(zip(self._each(keys), self._each(values), strict=True))
                )
            case ["view", int(number), int(start), list(shape), list(strides)]:
                return _view(self._known[number][0], start, shape, strides)
            case ["bytes" | "bytearray" as name, int(size)]:
                return getattr(builtins, name)(self._read(size))
            case ["complex", float(real), float(imaginary)]:
                return complex(real, imaginary)
            case ["range", *ends]:
                return range(*self._each(ends))
            case ["date" | "datetime" | "time" as name, str(text)]:
                return getattr(datetime, name).fromisoformat(text)
            case ["timedelta", int(days), int(seconds), int(microseconds)]:
                return datetime.timedelta(days, seconds, microseconds)
            case ["Decimal", str(text)] if re.fullmatch(r"[^eE]{1,9999}([eE].{1,5})?", text):
                return decimal.Decimal(text)
            case ["Fraction", *ratio]:
                return fractions.Fraction(*map(int, self._each(ratio)))
            case ["type", str(name)]:
                return _TYPES[name]
            case ["dtype", str(text)] if _DTYPE.fullmatch(text):
                return np.dtype(text)
            case ["scalar" | "ndarray" | "matrix" as name, block]:
                array = self._block(block)
                return array[()] if name == "scalar" else array.view(getattr(np, name))
            case ["sparse", str(name), [int(rows), int(columns)], *blocks]:
                return _sparse(name, (rows, columns), *map(self._block, blocks))
            case ["Tensor" | "Size" | "torch.dtype" | "torch.device", *_]:
                return self._torch(flat)
            case ["lent" | "handle" | "record" | "error" | "error-type", *_]:
                return self._referent(flat, self)
        return self._pandas(flat)

    def _block(self, flat: Encoded) -> Any:
        kind, shape, contents = flat
        if not _DTYPE.fullmatch(kind) or not all(0 <= side < _MAX_SIDE for side in shape):
            raise ValueError("no such array")
        if kind.endswith("O"):
            return np.fromiter(self._each(contents), object, len(contents)).reshape(shape)
        return np.frombuffer(self._read(contents), kind).reshape(shape).copy()

    def _torch(self, flat: Encoded) -> Any:
        import torch

        kinds = {name: kind for name, kind in vars(torch).items() if type(kind) is torch.dtype}
        match flat:
            case ["Size", list(sides)]:
                return torch.Size(sides)
            case ["torch.dtype", str(name)]:
                return kinds[name]
            case ["torch.device", "cpu"]:
                return torch.device("cpu")
        _tag, block, kind, needs_grad, grad, _is_leaf = flat
        grad, tensor = self.value(grad), torch.from_numpy(self._block(block)).to(kinds[kind])
        tensor.requires_grad_(bool(needs_grad)).grad = grad
        return tensor

    def _column(self, flat: Encoded) -> Any:
        import pandas as pd

        if flat[0] == "category":
            codes, names = self._block(flat[1]), self._column(flat[2])
            return pd.Series(pd.Categorical.from_codes(codes, pd.Index(names), bool(flat[3])))
        if not _PANDAS_DTYPE.fullmatch(flat[0]):
            raise ValueError("no such column")
        return pd.Series(self._block(flat[1]), dtype=flat[0])

    def _pandas(self, flat: Encoded) -> Any:
        import pandas as pd

        match flat:
            case ["NAType" | "NaTType" as name]:
                return pd.NA if name == "NAType" else pd.NaT
            case ["Timestamp" | "Timedelta" as name, str(text)]:
                return getattr(pd, name)(text[:100])
            case ["Period", str(text), str(frequency)]:
                return pd.Period(text[:100], frequency[:20])
            case ["Interval", left, right, closed]:
                return pd.Interval(self.value(left), self.value(right), closed)
            case ["pandas.array", column]:
                return self._column(column).array
            case ["Index", levels, names, frequency]:
                arrays, names = list(map(self._column, levels)), self._each(names)
                index = pd.MultiIndex.from_arrays(arrays) if arrays[1:] else pd.Index(arrays[0])
                if frequency and isinstance(index, pd.DatetimeIndex):
                    index = pd.DatetimeIndex(index, frequency)
                return index.set_names(names)
            case ["Series", column, index, name]:
                series = self._column(column).set_axis(self.value(index))
                series.name = self.value(name)
                return series
            case ["DataFrame", columns, index, names]:
                by_place, index = dict(enumerate(map(self._column, columns))), self.value(index)
                table = pd.DataFrame(by_place, pd.RangeIndex(len(index)))
                return table.set_axis(index).set_axis(self.value(names), axis=1)
        raise ValueError("no such value")


def _sparse(name: str, shape: tuple[int, int], values: Any, rows: Any, columns: Any) -> Any:
    from scipy import sparse

    if not re.fullmatch(r"(coo|csr|csc|lil|dok|dia|bsr)_(matrix|array)", name):
        raise ValueError("no such matrix")
    # The other layouts can take far more room than their entries do.
    layout = name[:3] if name[:3] in ("coo", "csc") or max(shape) < 2000 else "csr"
    if max(shape) >= _MAX_SIDE:
        raise ValueError("too large")
    return getattr(sparse, f"coo{name[3:]}")((values, (rows, columns)), shape).asformat(layout)


def _view(whole: Any, start: int, shape: list[int], strides: list[int]) -> Any:
    """Make a view of an array, if all of the view lies within it.

    NumPy's own check is not enough: it takes -1 for a length, and its sums can overflow.
    """
    if not isinstance(whole, np.ndarray) or whole.dtype.hasobject or not whole.flags.forc:
        raise ValueError("no such view")
    if not all(type(number) is int for number in (*shape, *strides)):
        raise ValueError("no such view")
    if min(shape, default=1) < 1 or prod(shape) > whole.size:
        raise ValueError("no such view")
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    lowest = start + sum(reach for reach in reaches if reach < 0)
    highest = start + sum(reach for reach in reaches if reach > 0)
    if lowest < 0 or highest + whole.itemsize > whole.nbytes:
        raise ValueError("no such view")
    return np.ndarray(shape, whole.dtype, whole.T if whole.flags.fnc else whole, start, strides)
