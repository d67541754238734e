"""Decode what `student_process/encoding.py` wrote.

The student's code can forge the input, so only the types that are named here are ever made. Any
error that is raised here ends the student's process, and is reported as the test's failure.
"""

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
from typing import Any, Literal

import numpy as np

from grader.remote.student_process.encoding import Encoded
from grader.remote.student_process.protocol import PLAIN_TYPES
from grader.runtime.array_layout import is_within, view_of, with_layout

# A reply's size is counted in parts. Each value is one part, and so are this many bytes of bulk.
_BYTES_PER_PART = 64
_MAX_PARTS = 5_000_000
_MAX_HEX_DIGITS = 100_000
_MAX_AXIS_LENGTH = 1 << 25
_MAX_TIME_TEXT_LENGTH = 100
_MAX_FREQUENCY_LENGTH = 20
# A sparse matrix with an axis of this length or more is made only in a compact format.
_LONG_SPARSE_AXIS = 2000

_NUMPY_DTYPE = re.compile(r"[<>|=]?([biufcSU]\d{1,7}|[mM]8(\[\w{1,6}\])?|O)")
_PANDAS_DTYPE = re.compile(
    r"(?i)(u?int|float|bool|str|object|[dt]\w+64|period|interval|comp)[\w\[\], /:+-]*"
)
# A decimal number whose digits and exponent are both of limited length.
_DECIMAL_PATTERN = r"[^eE]{1,9999}([eE].{1,5})?"
_SPARSE_CLASS_PATTERN = r"(coo|csr|csc|lil|dok|dia|bsr)_(matrix|array)"

_TYPES_BY_NAME = {cls.__name__: cls for cls in (*PLAIN_TYPES, type(None))}
_SEQUENCE_BUILDERS: dict[str, Callable[[Any], Any]] = {
    "list": list,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "dict_keys": lambda keys: dict.fromkeys(keys).keys(),
    "dict_items": lambda pairs: dict(pairs).items(),
}


class Decoder:
    """Decodes the values of one reply, and numbers them just as `Encoder` did.

    `known` is the data that the student's process has too, by number. `decode_reference` decodes a
    reference to an object that was not copied.
    """

    def __init__(
        self,
        known: dict[int, Any],
        first_number: int,
        bulk: bytes,
        decode_reference: Callable[..., Any],
    ) -> None:
        # The objects that have been decoded, by number.
        self.decoded: dict[int, Any] = {}
        self.tag_counts = collections.Counter[str]()
        # The numbers of the tensors that were computed from others which need gradients.
        self.non_leaf_tensors: list[int] = []
        self._known = known
        # The size in parts of each decoded object, by number.
        self._part_counts: dict[int, int] = {}
        # Each array that a view needed in another order, and its copy. See `_in_order`.
        self._copies_in_order: dict[tuple[int, str], tuple[Any, Any]] = {}
        self._first_number = first_number
        self._bulk = io.BytesIO(bulk)
        self._decode_reference = decode_reference
        self._part_count = 0

    def decode(self, encoded: Encoded) -> Any:
        """Return the object that was encoded."""
        parts_before = self._part_count
        self._part_count = parts_before + 1
        match encoded:
            case None | int() | float() | str():
                return encoded
            case ["int", str(digits)] if len(digits) < _MAX_HEX_DIGITS:
                return int(digits, 16)
            case ["str", int(size)]:
                return self._read_bulk(size).decode(errors="surrogatepass")
            case ["same", int(number)]:
                # Counted as if copied, or a few bytes could stand for more than can be compared.
                obj = self._find(number)
                part_count = self._part_counts.get(number, 1)
                if self._part_count + part_count > _MAX_PARTS:
                    raise ValueError("too many parts")
                self._part_count += part_count
                return obj

        obj = self._decode_object(encoded)
        number = self._first_number + len(self.decoded)
        self.decoded[number] = obj
        self._part_counts[number] = self._part_count - parts_before

        tag = encoded[0]
        self.tag_counts[tag] += 1
        if tag == "Tensor":
            is_leaf = encoded[-1]
            if not is_leaf:
                self.non_leaf_tensors.append(number)
        return obj

    def _find(self, number: int) -> Any:
        """Return an object that has been decoded, or that was shared before this reply."""
        return self.decoded[number] if number in self.decoded else self._known[number]

    def _decode_each(self, items: list[Encoded]) -> list[Any]:
        return [self.decode(item) for item in items]

    def _read_bulk(self, size: int) -> bytes:
        self._part_count += size // _BYTES_PER_PART
        return self._bulk.read(max(0, size))

    def _count_bytes(self, size: int) -> None:
        """Count memory or work that the reply's own size does not show. Raise if it is too much."""
        self._part_count += size // _BYTES_PER_PART
        if self._part_count > _MAX_PARTS:
            raise ValueError("too many parts")

    def _decode_object(self, encoded: Encoded) -> Any:
        """Decode any of the objects that get a number."""
        match encoded:
            case [str(tag), list(items)] if tag in _SEQUENCE_BUILDERS:
                return _SEQUENCE_BUILDERS[tag](self._decode_each(items))
            case ["deque", list(items), None | int() as max_length]:
                return collections.deque(self._decode_each(items), max_length)
            case ["dict" | "OrderedDict" | "Counter" | "defaultdict" as tag, keys, values, factory]:
                entries = self._decode_dict(keys, values)
                if tag == "dict":
                    return entries
                if tag == "defaultdict":
                    return collections.defaultdict(self.decode(factory), entries)
                return getattr(collections, tag)(entries)
            case ["mappingproxy", keys, values, _factory]:
                return MappingProxyType(self._decode_dict(keys, values))
            case ["view", int(number), int(offset), list(shape), list(strides), "C" | "F" as order]:
                whole = self._find(number)
                return _checked_view(self._in_order(whole, order), offset, shape, strides)
            case ["view", int(number), int(offset), list(shape), list(strides), list()]:
                whole = self._find(number)
                self._count_bytes(whole.nbytes)  # Each of its items is looked at.
                return _checked_view(whole, offset, shape, strides)
            case ["bytes" | "bytearray" as tag, int(size)]:
                return getattr(builtins, tag)(self._read_bulk(size))
            case ["complex", float(real), float(imaginary)]:
                return complex(real, imaginary)
            case ["range", *arguments]:
                return range(*self._decode_each(arguments))
            case ["date" | "datetime" | "time" as tag, str(text)]:
                return getattr(datetime, tag).fromisoformat(text)
            case ["timedelta", int(days), int(seconds), int(microseconds)]:
                return datetime.timedelta(days, seconds, microseconds)
            case ["Decimal", str(text)] if re.fullmatch(_DECIMAL_PATTERN, text):
                return decimal.Decimal(text)
            case ["Fraction", *ratio]:
                return fractions.Fraction(*map(int, self._decode_each(ratio)))
            case ["type", str(name)]:
                return _TYPES_BY_NAME[name]
            case ["dtype", str(text)] if _NUMPY_DTYPE.fullmatch(text):
                return np.dtype(text)
            case ["ndarray", encoded_array, "C" | "F" as order]:
                return with_layout(self._decode_array(encoded_array), order)
            case ["ndarray", encoded_array, list(strides)]:
                array = with_layout(self._decode_array(encoded_array), strides)
                self._count_bytes(array.base.nbytes)
                return array
            case ["scalar" | "matrix" as tag, encoded_array]:
                array = self._decode_array(encoded_array)
                return array[()] if tag == "scalar" else array.view(np.matrix)
            case ["sparse", str(name), [int(rows), int(columns)], *arrays]:
                return _sparse_matrix(name, (rows, columns), *map(self._decode_array, arrays))
            case ["Tensor" | "Size" | "torch.dtype" | "torch.device", *_]:
                return self._decode_torch(encoded)
            case ["lent" | "handle" | "record" | "error" | "error-type", *_]:
                return self._decode_reference(encoded, self)
        return self._decode_pandas(encoded)

    def _in_order(self, whole: Any, order: Literal["C", "F"]) -> Any:
        """Return an array that lies in memory as the student's does: this one, or else a copy.

        A test's array that has wide gaps has none in the student's process.
        """
        if not isinstance(whole, np.ndarray) or whole.flags[order]:
            return whole
        if (id(whole), order) not in self._copies_in_order:
            self._copies_in_order[id(whole), order] = whole, np.array(whole, order=order)
        return self._copies_in_order[id(whole), order][1]

    def update_views(self) -> None:
        """Have the views of copies show the changes that the reply has made to their arrays."""
        for whole, copy in self._copies_in_order.values():
            copy[...] = whole

    def _decode_dict(self, keys: list[Encoded], values: list[Encoded]) -> dict[Any, Any]:
        return dict(zip(self._decode_each(keys), self._decode_each(values), strict=True))

    def _decode_array(self, encoded: Encoded) -> Any:
        """Decode an array. Its contents are a list of objects, or else a size in the bulk."""
        dtype, shape, contents = encoded
        if not _NUMPY_DTYPE.fullmatch(dtype):
            raise ValueError("no such array")
        if not all(0 <= length < _MAX_AXIS_LENGTH for length in shape):
            raise ValueError("no such array")

        if dtype.endswith("O"):
            return np.fromiter(self._decode_each(contents), object, len(contents)).reshape(shape)
        return np.frombuffer(self._read_bulk(contents), dtype).reshape(shape).copy()

    def _decode_torch(self, encoded: Encoded) -> Any:
        import torch

        dtypes = {name: value for name, value in vars(torch).items() if type(value) is torch.dtype}
        match encoded:
            case ["Size", list(lengths)]:
                return torch.Size(lengths)
            case ["torch.dtype", str(name)]:
                return dtypes[name]
            case ["torch.device", "cpu"]:
                return torch.device("cpu")

        _tag, array, dtype_name, requires_grad, encoded_grad, _is_leaf = encoded
        grad = self.decode(encoded_grad)
        tensor = torch.from_numpy(self._decode_array(array)).to(dtypes[dtype_name])
        tensor.requires_grad_(bool(requires_grad))
        tensor.grad = grad
        return tensor

    def _decode_column(self, encoded: Encoded) -> Any:
        """Decode a dtype and some values, as a pandas Series."""
        import pandas as pd

        dtype = encoded[0]
        if dtype == "category":
            codes = self._decode_array(encoded[1])
            categories = pd.Index(self._decode_column(encoded[2]))
            is_ordered = bool(encoded[3])
            return pd.Series(pd.Categorical.from_codes(codes, categories, is_ordered))

        if not _PANDAS_DTYPE.fullmatch(dtype):
            raise ValueError("no such column")
        return pd.Series(self._decode_array(encoded[1]), dtype=dtype)

    def _decode_index(self, levels: Encoded, encoded_names: Encoded, frequency: Any) -> Any:
        import pandas as pd

        arrays = list(map(self._decode_column, levels))
        names = self._decode_each(encoded_names)
        index = pd.MultiIndex.from_arrays(arrays) if len(arrays) > 1 else pd.Index(arrays[0])
        if frequency and isinstance(index, pd.DatetimeIndex):
            index = pd.DatetimeIndex(index, frequency)
        return index.set_names(names)

    def _decode_pandas(self, encoded: Encoded) -> Any:
        import pandas as pd

        match encoded:
            case ["NAType"]:
                return pd.NA
            case ["NaTType"]:
                return pd.NaT
            case ["Timestamp" | "Timedelta" as tag, str(text)]:
                return getattr(pd, tag)(text[:_MAX_TIME_TEXT_LENGTH])
            case ["Period", str(text), str(frequency)]:
                return pd.Period(text[:_MAX_TIME_TEXT_LENGTH], frequency[:_MAX_FREQUENCY_LENGTH])
            case ["Interval", left, right, closed]:
                return pd.Interval(self.decode(left), self.decode(right), closed)
            case ["pandas.array", column]:
                return self._decode_column(column).array
            case ["Index", levels, names, frequency]:
                return self._decode_index(levels, names, frequency)
            case ["Series", column, encoded_index, name]:
                series = self._decode_column(column).set_axis(self.decode(encoded_index))
                series.name = self.decode(name)
                return series
            case ["DataFrame", columns, encoded_index, names]:
                columns_by_position = dict(enumerate(map(self._decode_column, columns)))
                index = self.decode(encoded_index)
                table = pd.DataFrame(columns_by_position, pd.RangeIndex(len(index)))
                return table.set_axis(index).set_axis(self.decode(names), axis=1)
        raise ValueError("no such value")


def _sparse_matrix(
    class_name: str, shape: tuple[int, int], values: Any, rows: Any, columns: Any
) -> Any:
    """Return a SciPy sparse matrix or array that has these values at these rows and columns."""
    from scipy import sparse

    if not re.fullmatch(_SPARSE_CLASS_PATTERN, class_name):
        raise ValueError("no such matrix")
    if max(shape) >= _MAX_AXIS_LENGTH:
        raise ValueError("too large")

    sparse_format, _underscore, matrix_or_array = class_name.partition("_")
    # The other formats can take far more memory than their entries do.
    if sparse_format not in ("coo", "csc") and max(shape) >= _LONG_SPARSE_AXIS:
        sparse_format = "csr"
    coo_class = getattr(sparse, f"coo_{matrix_or_array}")
    return coo_class((values, (rows, columns)), shape).asformat(sparse_format)


def _checked_view(whole: Any, offset: int, shape: list[int], strides: list[int]) -> Any:
    """Return a view of an array. Raise ValueError unless all of the view lies within the array.

    NumPy's own check is not enough: it takes -1 for a length, and its sums can overflow.
    """
    if not isinstance(whole, np.ndarray) or whole.dtype.hasobject:
        raise ValueError("no such view")
    if not all(type(number) is int for number in (*shape, *strides)):
        raise ValueError("no such view")
    if min(shape, default=1) < 1 or prod(shape) > whole.size:
        raise ValueError("no such view")
    if not is_within(whole, offset, shape, strides):
        raise ValueError("no such view")
    return view_of(whole, offset, shape, strides)
