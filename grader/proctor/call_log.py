"""Note how a test uses the proxy, to tell whether plain pytest could give another verdict.

The proxy is exact for calls and attribute reads that carry copies of plain data. Anything else is
a doubt. Doubts last to the end of the run, since a fixture can carry their effect to a later test.
"""

import collections
import datetime
import decimal
import fractions
import operator
from contextlib import suppress
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np

from grader.files import digest
from grader.proctor.guessing import size_in_bits
from grader.proctor.handles import is_handle
from grader.proctor.messages import ProxyUse
from grader.sandbox.child import remote
from grader.sandbox.child.capture import Capture
from grader.sandbox.child.failures import NoValue

_EXACT_ACTIONS = (
    getattr, setattr, iter, next, len, repr, str, remote.look_up, remote.own_names,
    remote.has_a_liar,
)  # fmt: skip
# Besides the builtin containers, which `pickle` never asks about.
_EXACT_ARGUMENTS = (
    FunctionType, BuiltinFunctionType, complex, range, slice, remote.Preamble,
    collections.Counter, collections.OrderedDict, collections.deque, datetime.date,
    datetime.timedelta, decimal.Decimal, fractions.Fraction, np.ndarray,
)  # fmt: skip
_EXACT_FAMILIES = (type, np.generic, np.dtype)
_EXACT_RESULTS = {
    "list", "tuple", "set", "frozenset", "dict", "Counter", "OrderedDict", "bytes", "bytearray",
    "complex", "range", "date", "timedelta", "Decimal", "Fraction", "type", "dtype", "scalar",
    "ndarray", "handle", "error", "error-type",
}  # fmt: skip


class CallLog:
    """With `measures_results`, it also notes how hard the returned data is to guess."""

    def __init__(self, measures_results: bool) -> None:
        self._measures_results = measures_results
        self._doubts: set[str] = set()
        self.begin_test()

    def begin_test(self) -> None:
        self.objects = 0
        self.compared_objects = False
        self.is_trick = False
        self._returned: list[str] = []
        self._bits = 0.0

    def doubt(self, reason: str) -> None:
        self._doubts.add(reason)

    def note_action(self, function: Any) -> None:
        self.compared_objects |= function is operator.eq
        if not is_handle(function) and function not in _EXACT_ACTIONS:
            self.doubt("operator")

    def note_argument(self, thing: Any) -> None:
        """For each object that goes to the student's process as a copy."""
        if type(thing) not in _EXACT_ARGUMENTS and not isinstance(thing, _EXACT_FAMILIES):
            self.doubt("copy")

    def note_result(self, function: Any, value: Any, tags: collections.Counter[str]) -> None:
        """`tags` counts the kinds of thing that the value was rebuilt from."""
        if tags.keys() - _EXACT_RESULTS:
            self.doubt("copy")
        if function is remote.look_up and tags["handle"]:
            return
        self.objects += tags["handle"]
        if self._measures_results and not tags["handle"] and len(self._returned) < 100:
            with suppress(NoValue):
                captured = Capture().value(value)
                self._returned.append(digest(repr(captured)))
                self._bits += size_in_bits(captured)

    def summary(self) -> ProxyUse:
        return ProxyUse(
            doubts=sorted(self._doubts),
            objects=self.objects,
            is_trick=self.is_trick,
            returned=digest(*self._returned) if self._returned else "",
            bits=self._bits,
        )
