"""Note how a test uses the proxy, to tell whether plain pytest could give another verdict.

The proxy is exact for calls and attribute reads that carry copies of plain data. Anything else is
a doubt. Doubts last to the end of the run, since a fixture can carry their effect to a later test.
"""

import collections
import datetime
import decimal
import fractions
import io
import operator
import pickle
from contextlib import suppress
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np

from grader.files import digest
from grader.remote.guess_difficulty import size_in_bits
from grader.remote.messages import PlainCall, ProxyUse
from grader.remote.student_process import object_server
from grader.remote.test_process.proxies import is_proxy
from grader.runtime.capture_values import ValueCapture
from grader.runtime.failures import NoValue

_EXACT_ACTIONS = (
    getattr, setattr, iter, next, len, repr, str, object_server.look_up, object_server.own_names,
    object_server.has_a_liar,
)  # fmt: skip
# Besides the builtin containers, which `pickle` never asks about.
_EXACT_ARGUMENTS = (
    FunctionType, BuiltinFunctionType, complex, range, slice, object_server.Preamble,
    collections.Counter, collections.OrderedDict, collections.deque, datetime.date,
    datetime.timedelta, decimal.Decimal, fractions.Fraction, np.ndarray,
)  # fmt: skip
_EXACT_FAMILIES = (type, np.generic, np.dtype)
_EXACT_RESULTS = {
    "list", "tuple", "set", "frozenset", "dict", "Counter", "OrderedDict", "bytes", "bytearray",
    "complex", "range", "date", "timedelta", "Decimal", "Fraction", "type", "dtype", "scalar",
    "ndarray", "handle", "error", "error-type",
}  # fmt: skip


_MOST_CALLS_RECORDED = 50
_MOST_BYTES_RECORDED = 10_000


class _DataPickler(pickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        """`pickle` asks this about all but the builtin data. Only NumPy's is taken besides."""
        home = getattr(thing if callable(thing) else type(thing), "__module__", None)
        if is_proxy(thing) or not str(home).startswith("numpy"):
            raise pickle.PicklingError
        return NotImplemented


class CallLog:
    """With `measures_results`, it also notes how hard the returned data is to guess."""

    def __init__(self, measures_results: bool) -> None:
        self._measures_results = measures_results
        self._doubts: set[str] = set()
        self.records_calls = False
        # The module's own functions, by the id of each one's proxy.
        self._function_names: dict[int, str] = {}
        self.begin_test()

    def begin_test(self) -> None:
        self.objects = 0
        self.compared_objects = False
        self.is_trick = False
        self._returned: list[str] = []
        self._bits = 0.0
        self._calls: list[PlainCall] = []

    def doubt(self, reason: str) -> None:
        self._doubts.add(reason)

    def note_action(self, function: Any) -> None:
        self.compared_objects |= function is operator.eq
        if not is_proxy(function) and function not in _EXACT_ACTIONS:
            self.doubt("operator")

    def note_argument(self, thing: Any) -> None:
        """For each object that goes to the student's process as a copy."""
        if type(thing) not in _EXACT_ARGUMENTS and not isinstance(thing, _EXACT_FAMILIES):
            self.doubt("copy")

    def note_result(self, function: Any, value: Any, tags: collections.Counter[str]) -> None:
        """`tags` counts the kinds of thing that the value was rebuilt from."""
        if tags.keys() - _EXACT_RESULTS:
            self.doubt("copy")
        if function is object_server.look_up and tags["handle"]:
            return
        self.objects += tags["handle"]
        if self._measures_results and not tags["handle"] and len(self._returned) < 100:
            with suppress(NoValue):
                captured = ValueCapture().value(value)
                self._returned.append(digest(repr(captured)))
                self._bits += size_in_bits(captured)

    def note_function(self, name: str, function: Any) -> None:
        if is_proxy(function):
            self._function_names[id(function)] = name

    def inputs_to_record(self, function: Any, args: Any, kwargs: Any) -> bytes | None:
        """Pickle a call's arguments, if it is of a module's function and they are small data."""
        is_wanted = self.records_calls and len(self._calls) < _MOST_CALLS_RECORDED
        if not is_wanted or id(function) not in self._function_names:
            return None
        stream = io.BytesIO()
        try:
            _DataPickler(stream).dump({"_args": args, "_kwargs": kwargs})
        except pickle.PicklingError:
            return None
        return stream.getvalue() if stream.tell() <= _MOST_BYTES_RECORDED else None

    def record_call(self, function: Any, inputs: bytes, value: Any) -> None:
        is_small = type(value) is int and abs(value) < 1 << 32
        if type(value) is bool or is_small or (type(value) is str and len(value) <= 100):
            name = self._function_names[id(function)]
            self._calls.append(PlainCall(name, inputs, ValueCapture().value(value)))

    def summary(self) -> ProxyUse:
        return ProxyUse(
            doubts=sorted(self._doubts),
            objects=self.objects,
            is_trick=self.is_trick,
            returned=digest(*self._returned) if self._returned else "",
            bits=self._bits,
            calls=self._calls if len(self._calls) > 1 else [],
        )
