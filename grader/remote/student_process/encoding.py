"""Encode the student's objects for the test process: data as a copy, and the rest as references.

None, a number or a short text is its own encoding. Anything else becomes a list, `[tag, ...]`.
Long texts, bytes and arrays' numbers go in the message's bulk, and the list has only their size.
`test_process/decoding.py` reads all this.

The tags of references are "handle" for an object that gets a proxy, "lent" for a test's callback,
"record" for a named tuple, "error" and "error-type".
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.remote.student_process.array_memory import may_overlap
from grader.remote.student_process.shared_data import SharedData
from grader.runtime.array_layout import is_within, layout_of, loses_its_layout
from grader.runtime.failures import NoValue
from grader.runtime.protocol import MAX_BULK_BYTES, MAX_REPLY_BYTES
from grader.runtime.tensors import tensor_to_array
from grader.values import Failure

Encoded = Any

_MAX_DEPTH = 60
# A text of this length or more goes in the bulk.
_LONG_TEXT = 200
# An integer of this size or more does not fit in msgpack's 64 bits.
_LARGE_INT = 1 << 63
# What each value is assumed to take in a reply, so that a huge reply is given up early.
_BYTES_PER_VALUE = 3

# Only an object whose class is from one of these packages is copied, besides a named tuple.
_COPIED_PACKAGES = {
    "builtins", "collections", "datetime", "decimal", "fractions", "pathlib",
    "numpy", "pandas", "scipy", "torch",
}  # fmt: skip
_SEQUENCES = {"list", "tuple", "set", "frozenset", "dict_keys", "dict_items", "Size"}
_MAPPINGS = {"dict", "OrderedDict", "Counter", "defaultdict", "mappingproxy"}
# NumPy's codes for structured arrays and for arrays of variable-width strings.
_UNCOPIED_DTYPE_KINDS = "VT"
# The special methods that a named tuple may define, and still be copied.
_NAMED_TUPLE_METHODS = {"__new__", "__repr__", "__str__", "__getnewargs__", "__replace__"}


class CyclicValue(Exception):
    """A value cannot be copied, because it contains itself or is nested too deeply."""


class Encoder:
    """Encodes the values of one reply.

    `shared` is the data that the test process has too. Each other object gets the next
    number, counting from `first_number`, so that it can be referred to again. `encode_reference`
    encodes an object that is not copied.
    """

    def __init__(
        self,
        shared: SharedData,
        first_number: int,
        encode_reference: Callable[[Any, "Encoder"], Encoded],
    ) -> None:
        self.bulk = bytearray()
        # The objects that have been encoded, by number.
        self.written: dict[int, Any] = {}
        self._shared = shared
        self._first_number = first_number
        self._numbers_by_id: dict[int, int] = {}
        self._encode_reference = encode_reference
        self._depth = 0
        self._bytes_left = MAX_REPLY_BYTES

    def encode(self, obj: Any) -> Encoded:
        """Return the object's encoding. Raise `NoValue` if the reply has grown too large."""
        cls = type(obj)
        self._bytes_left -= _BYTES_PER_VALUE
        if self._bytes_left < 0 or len(self.bulk) > MAX_BULK_BYTES:
            raise NoValue(Failure("too-large"))

        if obj is None or cls is float or cls is bool:
            return obj
        if cls is int:
            return obj if abs(obj) < _LARGE_INT else ["int", hex(obj)]
        if cls is str:
            if len(obj) < _LONG_TEXT and obj.isprintable():
                return obj
            return ["str", self._add_to_bulk(obj.encode(errors="surrogatepass"))]
        number = self._numbers_by_id.get(id(obj), self._shared.numbers_by_id.get(id(obj)))
        if number is not None:
            return ["same", number]

        encoded = self._encode_object(obj)
        self._assign_number(obj)
        return encoded

    def _encode_each(self, items: Any) -> list[Encoded]:
        return [self.encode(item) for item in items]

    def _assign_number(self, obj: Any) -> None:
        number = self._first_number + len(self.written)
        self._numbers_by_id[id(obj)] = number
        self.written[number] = obj

    def _add_to_bulk(self, content: bytes) -> int:
        """Add the bytes to the bulk, and return their size."""
        self.bulk += content
        return len(content)

    def _encode_object(self, obj: Any) -> Encoded:
        """Encode an object that has no number yet: as a copy if possible, or as a reference."""
        depth = self._depth
        if depth > _MAX_DEPTH:
            raise CyclicValue
        self._depth += 1

        package = str(type(obj).__module__).partition(".")[0]
        encoded = None
        if package in _COPIED_PACKAGES:
            encoded = self._encode_standard(obj) or self._encode_scientific(obj, package)
        if not encoded and _is_plain_named_tuple(obj):
            encoded = self._encode_named_tuple(obj)
        if not encoded:
            encoded = self._encode_reference(obj, self)

        self._depth = depth
        return encoded

    def _encode_named_tuple(self, obj: Any) -> Encoded:
        """Encode the items, and also a reference through which the test can call the methods."""
        reference = self._encode_reference(obj, self)
        self._assign_number(obj)  # The decoder numbers the reference as a value of its own.
        return ["record", reference, list(obj._fields), self._encode_each(obj)]

    def _encode_standard(self, obj: Any) -> Encoded:
        """Encode an object that is known by its class's name. Return None for any other."""
        name = type(obj).__name__
        if name in _SEQUENCES:
            return [name, self._encode_each(obj)]
        if name in _MAPPINGS:
            factory = getattr(obj, "default_factory", None)
            keys = self._encode_each(obj)
            values = self._encode_each(obj.values())
            return [name, keys, values, self.encode(factory)]

        match name:
            case "deque":
                return [name, self._encode_each(obj), obj.maxlen]
            case "bytes" | "bytearray":
                return [name, self._add_to_bulk(obj)]
            case "complex":
                return [name, obj.real, obj.imag]
            case "range":
                return [name, *self._encode_each([obj.start, obj.stop, obj.step])]
            case "date" | "datetime" | "time" | "Timestamp" | "Timedelta":
                return [name, obj.isoformat()]
            case "timedelta":
                return [name, obj.days, obj.seconds, obj.microseconds]
            case "Decimal":
                return [name, str(obj)]
            case "Fraction":
                return [name, *self._encode_each(obj.as_integer_ratio())]
            case "NAType" | "NaTType":
                return [name]
        return None

    def _encode_scientific(self, obj: Any, package: str) -> Encoded:
        """Encode the data of NumPy, pandas, PyTorch or SciPy. Return None for any other object."""
        if isinstance(obj, np.dtype):
            return ["dtype", obj.str]
        if isinstance(obj, np.generic) or type(obj) in (np.ndarray, np.matrix):
            return self._encode_numpy(obj)
        if package == "pandas":
            return self._encode_pandas(obj, sys.modules[package])
        if package == "torch":
            return self._encode_torch(obj, sys.modules[package])
        if package == "scipy" and hasattr(obj, "tocoo") and obj.ndim == 2:
            matrix = obj.tocoo()
            arrays = map(self._encode_array, (matrix.data, matrix.row, matrix.col))
            return ["sparse", type(obj).__name__, list(map(int, obj.shape)), *arrays]
        return None

    def _encode_numpy(self, obj: Any) -> Encoded:
        if obj.dtype.kind in _UNCOPIED_DTYPE_KINDS:
            return None
        tag = "scalar" if isinstance(obj, np.generic) else type(obj).__name__
        if tag == "ndarray":
            view = self._view(obj)
            if view:
                return view
            return [tag, self._encode_array(obj), layout_of(obj)]
        return [tag, self._encode_array(np.asarray(obj))]

    def _view(self, array: Any) -> Encoded:
        """Encode an array as a view of a known array. Return None if it is not one.

        This lets a test tell a view of its argument from a copy.
        """
        if array.base is None:
            return None
        for number, whole in self._shared.by_number.items():
            if not isinstance(whole, np.ndarray) or not may_overlap(array, whole):
                continue
            if not whole.flags.forc and (type(whole) is not np.ndarray or loses_its_layout(whole)):
                continue

            offset = array.ctypes.data - whole.ctypes.data
            if array.dtype != whole.dtype or whole.dtype.hasobject:
                return None
            if array.size > whole.size or not is_within(whole, offset, array.shape, array.strides):
                return None
            return ["view", number, offset, array.shape, array.strides, layout_of(whole)]
        return None

    def _encode_array(self, array: Any) -> Encoded:
        """Encode an array's dtype, shape and contents, with no tag."""
        if array.dtype.kind == "O":
            return ["O", array.shape, self._encode_each(array.ravel().tolist())]
        return [array.dtype.str, array.shape, self._add_to_bulk(array.tobytes())]

    def _encode_column(self, column: Any) -> Encoded:
        """Encode the dtype and the values of a pandas Series or Index."""
        if str(column.dtype) == "category":
            codes = self._encode_array(np.asarray(column.array.codes))
            categories = self._encode_column(column.array.categories)
            return ["category", codes, categories, column.array.ordered]

        has_numpy_dtype = isinstance(column.dtype, np.dtype)
        array = column.to_numpy(None if has_numpy_dtype else object)
        return [str(column.dtype), self._encode_array(array)]

    def _encode_pandas(self, obj: Any, pandas: Any) -> Encoded:
        if isinstance(obj, pandas.Index):
            levels = [self._encode_column(obj.get_level_values(n)) for n in range(obj.nlevels)]
            return ["Index", levels, self._encode_each(obj.names), getattr(obj, "freqstr", None)]
        if isinstance(obj, pandas.Series):
            return ["Series", self._encode_column(obj), *self._encode_each([obj.index, obj.name])]
        if isinstance(obj, pandas.DataFrame):
            columns = [self._encode_column(column) for _name, column in obj.items()]
            return ["DataFrame", columns, *self._encode_each([obj.index, obj.columns])]
        if isinstance(obj, pandas.api.extensions.ExtensionArray):
            return ["pandas.array", self._encode_column(pandas.Series(obj))]
        if isinstance(obj, pandas.Interval):
            return ["Interval", *self._encode_each([obj.left, obj.right]), obj.closed]
        if isinstance(obj, pandas.Period):
            return ["Period", str(obj), obj.freqstr]
        return None

    def _encode_torch(self, obj: Any, torch: Any) -> Encoded:
        if isinstance(obj, torch.dtype | torch.device):
            return [f"torch.{type(obj).__name__}", str(obj).removeprefix("torch.")]
        if not isinstance(obj, torch.Tensor):
            return None

        # The gradient is encoded before the numbers, because it is decoded before them.
        grad = self.encode(obj.grad) if obj.is_leaf else None
        dtype = str(obj.dtype).removeprefix("torch.")
        array = self._encode_array(tensor_to_array(obj))
        return ["Tensor", array, dtype, obj.requires_grad, grad, obj.is_leaf]


def _is_plain_named_tuple(obj: Any) -> bool:
    """Return whether the object is a named tuple that has no operators of its own."""
    cls = type(obj)
    if not issubclass(cls, tuple) or not hasattr(cls, "_fields"):
        return False

    subclasses_of_tuple = cls.__mro__[: cls.__mro__.index(tuple)]
    for base in subclasses_of_tuple:
        for name, member in vars(base).items():
            if name.startswith("__") and callable(member) and name not in _NAMED_TUPLE_METHODS:
                return False
    return True
