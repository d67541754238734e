"""Note how a test uses the proxies, to tell whether plain pytest could give another verdict.

A proxy is exact for calls and attribute reads that carry copies of plain data. Anything else is a
doubt. Doubts last to the end of the run, since a fixture can carry their effect to a later test.

The doubts' names are stored in released courses, so they must stay:

    operator   an operator, or another function that is not exact, was applied to a proxy
    copy       an argument or a result was copied, and the copy may differ from the original
    loan       the student's code was given a callback
    file       a file was shared with the student's process
    shared     both processes may hold data that is no longer shared, or two arrays overlap
    refusal    an operation was not allowed
    gradient   the student's `backward()` stopped at a tensor that the test had computed
    inherited  a callback hid what it inherits, or may so have caused the named error (for one test)

More are noted only in a test that has no second run, and last only for that test:

    diverged   one process changed data that is no longer shared, and the other holds it too
    unchecked  a call used callbacks so often that some shared data was no longer checked
    overlap    data overlaps other data in only one process, and was changed or its address was read
    changed C.a    the student's code changed the attribute `a` of a library's object of class `C`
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

from grader.digests import digest
from grader.remote.guess_difficulty import bits_in_value
from grader.remote.host_messages import PlainCall, ProxyUse, is_missed_change
from grader.remote.literals import NotLiteral, call_text
from grader.remote.student_process import notebook_requests, request_functions
from grader.remote.student_process.protocol import Preamble
from grader.remote.test_process.proxies import is_proxy
from grader.runtime.array_layout import loses_its_layout, reduce_with_gaps, with_layout
from grader.runtime.capture_values import ValueCapture
from grader.runtime.failures import NoValue

# These look for what the proxy has missed, and run none of the student's code.
CHECKS = (request_functions.missed_changes, request_functions.has_other_overlap)
_GRADERS_OWN_FUNCTIONS = (notebook_requests.control, *CHECKS)
_EXACT_FUNCTIONS = (
    getattr, setattr, iter, next, len, repr, str,
    request_functions.look_up, request_functions.own_names, request_functions.any_is_rigged,
    notebook_requests.read, *_GRADERS_OWN_FUNCTIONS,
)  # fmt: skip
# The builtin containers are exact too, but `pickle` never asks about them.
_EXACT_ARGUMENT_TYPES = (
    FunctionType, BuiltinFunctionType, complex, range, slice, Preamble,
    collections.Counter, collections.OrderedDict, collections.deque, datetime.date,
    datetime.timedelta, decimal.Decimal, fractions.Fraction, np.ndarray,
)  # fmt: skip
# For these, an instance of a subclass is exact too.
_EXACT_ARGUMENT_BASES = (type, np.generic, np.dtype)
_EXACT_RESULT_TAGS = {
    "list", "tuple", "set", "frozenset", "dict", "Counter", "OrderedDict", "bytes", "bytearray",
    "complex", "range", "date", "timedelta", "Decimal", "Fraction", "type", "dtype", "scalar",
    "ndarray", "handle", "error", "error-type",
}  # fmt: skip

_MAX_RESULTS_MEASURED = 100
_MAX_CALLS_RECORDED = 50
_MAX_LITERAL_CALLS = 20
_MAX_INPUT_BYTES_RECORDED = 10_000
# An integer below this size, or a text up to this length, is a result that is easy to guess.
_SMALL_INT = 1 << 32
_SHORT_TEXT = 100


class CallLog:
    """A record of how the tests have used one submission's proxies.

    With `measures_results`, it also notes how hard the returned data is to guess.
    """

    def __init__(self, *, measures_results: bool) -> None:
        self._measures_results = measures_results
        self._doubts: set[str] = set()
        self.records_calls = False
        # How many calls have been made in the student's process.
        self.call_count = 0
        # The names of the module's own functions, by the id of each one's proxy.
        self._function_names: dict[int, str] = {}
        self.begin_test()

    def begin_test(self) -> None:
        """Forget the last test's calls. Most of the doubts are kept."""
        self._doubts = set(filter(_outlasts_its_test, self._doubts))
        # How many of the student's objects the test has been given.
        self.object_count = 0
        self.has_compared_objects = False
        # Whether the answer did something whose only use is to win a test.
        self.is_trick = False
        self._result_digests: list[str] = []
        self._result_bits = 0.0
        self._calls: list[PlainCall] = []
        self._literal_calls: list[str] = []

    def doubt(self, name: str) -> None:
        """Note one way in which plain pytest could behave differently."""
        self._doubts.add(name)

    def has_doubt(self, name: str) -> bool:
        """Return whether this doubt has been noted."""
        return name in self._doubts

    def note_call(self, function: Any) -> None:
        """Note a function that is about to be called in the student's process."""
        self.call_count += 1
        if function is operator.eq:
            self.has_compared_objects = True
        if not is_proxy(function) and function not in _EXACT_FUNCTIONS:
            self.doubt("operator")

    def note_argument(self, obj: Any) -> None:
        """Note an object of the test's that is being sent to the student's process."""
        if type(obj) not in _EXACT_ARGUMENT_TYPES and not isinstance(obj, _EXACT_ARGUMENT_BASES):
            self.doubt("copy")
        if type(obj) is np.ndarray and loses_its_layout(obj):
            self.doubt("copy")

    def note_result(self, function: Any, value: Any, tag_counts: collections.Counter[str]) -> None:
        """Note what a call gave. `tag_counts` counts the tags in the value's encoding."""
        if tag_counts.keys() - _EXACT_RESULT_TAGS:
            self.doubt("copy")

        proxy_count = tag_counts["handle"]
        if proxy_count:
            # The module's own names do not count.
            if function is not request_functions.look_up and function is not notebook_requests.read:
                self.object_count += proxy_count
        elif any(function is one for one in _GRADERS_OWN_FUNCTIONS):
            pass  # Its result is no part of the answer.
        elif self._measures_results and len(self._result_digests) < _MAX_RESULTS_MEASURED:
            self._measure(value)

    def _measure(self, value: Any) -> None:
        """Note a result's digest, and how hard the result is to guess."""
        with suppress(NoValue):  # A result that cannot be captured is left out of the measure.
            captured = ValueCapture().convert(value)
            self._result_digests.append(digest(repr(captured)))
            self._result_bits += bits_in_value(captured)

    def note_function(self, name: str, value: Any) -> None:
        """Note the value of one of the module's names, so that calls to it can be recorded."""
        if is_proxy(value):
            self._function_names[id(value)] = name

    def note_arguments(self, function: Any, args: Any, kwargs: Any) -> None:
        """Note the text of a right answer's call, if it is of a module's function on plain data."""
        name = self._function_names.get(id(function))
        if name and self._measures_results and len(self._literal_calls) < _MAX_LITERAL_CALLS:
            with suppress(NotLiteral):
                text = call_text(name, [*args, *kwargs.values()], list(kwargs))
                self._literal_calls.append(text)

    def inputs_to_record(self, function: Any, args: Any, kwargs: Any) -> bytes | None:
        """Pickle a call's arguments, if it is of a module's function and they are small data."""
        is_wanted = self.records_calls and len(self._calls) < _MAX_CALLS_RECORDED
        if not is_wanted or id(function) not in self._function_names:
            return None

        stream = io.BytesIO()
        try:
            _DataPickler(stream).dump({"_args": args, "_kwargs": kwargs})
        except pickle.PicklingError:  # An argument is not plain data.
            return None
        if stream.tell() > _MAX_INPUT_BYTES_RECORDED:
            return None
        return stream.getvalue()

    def record_call(self, function: Any, inputs: bytes, value: Any) -> None:
        """Record a call, with what `inputs_to_record` gave, if its result is easy to guess."""
        if _is_easy_to_guess(value):
            name = self._function_names[id(function)]
            result = ValueCapture().convert(value)
            self._calls.append(PlainCall(function=name, inputs=inputs, result=result))

    def summary(self) -> ProxyUse:
        """Return what the grader is told about the present test."""
        use = ProxyUse(
            doubts=sorted(self._doubts),
            object_count=self.object_count,
            is_trick=self.is_trick,
            bits=self._result_bits,
            literal_calls=self._literal_calls,
        )
        if self._result_digests:
            use.returned_digest = digest(*self._result_digests)
        if len(self._calls) > 1:
            use.calls = self._calls
        return use


class _DataPickler(pickle.Pickler):
    """Pickles only builtin data and NumPy's data, and raises PicklingError for anything else."""

    def reducer_override(self, obj: Any) -> Any:
        # `pickle` calls this for every object that is not builtin data.
        function_or_class = obj if callable(obj) else type(obj)
        module_name = getattr(function_or_class, "__module__", None)
        if obj is with_layout:
            return NotImplemented
        if is_proxy(obj) or not str(module_name).startswith("numpy"):
            raise pickle.PicklingError
        return reduce_with_gaps(obj)


def _outlasts_its_test(doubt: str) -> bool:
    return not is_missed_change(doubt) and not doubt.startswith(("unchecked", "inherited"))


def _is_easy_to_guess(value: Any) -> bool:
    if type(value) is int:
        return abs(value) < _SMALL_INT
    if type(value) is str:
        return len(value) <= _SHORT_TEXT
    return type(value) is bool
