"""Pickle a test's arguments for the student's process.

Data and libraries' objects go as copies. The test's own functions and objects stay in this process,
as callbacks. A proxy goes as the number of the student's object that it stands for.
"""

import collections
import io
import pickle
from collections.abc import Callable, Iterator
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any
from unittest.mock import NonCallableMock

from grader.remote.student_process import request_functions
from grader.remote.student_process.library_objects import is_library_object
from grader.remote.student_process.protocol import Preamble
from grader.remote.student_process.tensor_changes import leaf_grad
from grader.remote.test_process.callbacks import CallbackTable
from grader.remote.test_process.mutations import MutationTracker
from grader.remote.test_process.proxy_doubts import CallLog
from grader.remote.test_process.proxy_table import ProxyTable
from grader.remote.test_process.sent_objects import SentObjects
from grader.runtime.array_layout import reduce_with_gaps
from grader.runtime.tensors import tensor_to_array

# A method of one of these, such as `calls.append`, has to act on the test's own object.
_STATEFUL_TYPES = (list, tuple, dict, set, collections.deque, bytearray, io.IOBase)
_ALWAYS_CALLBACKS = (MethodType, partial, Iterator, io.IOBase, NonCallableMock, ModuleType)


class ArgumentPickler:
    """Pickles what is sent. `is_test_module` says whether a module's name is of the tests' own."""

    def __init__(
        self,
        is_test_module: Callable[[str], bool],
        proxies: ProxyTable,
        callbacks: CallbackTable,
        log: CallLog,
    ) -> None:
        self._is_test_module = is_test_module
        self._proxies = proxies
        self._callbacks = callbacks
        self._log = log
        self.sent_objects = SentObjects(log)

    def dumps(
        self, *values: Any, mutations: MutationTracker, new_data: dict[int, Any] | None = None
    ) -> bytes:
        """Return the values' pickles, one after another. Shared data goes only as its number.

        `new_data` is mutable data, by id, that is to be shared from now on. The leaf tensors that
        are met in the values are added to it, and it goes in one more pickle at the end. That
        also has the libraries' objects among the values, in a test that has no second run.
        """
        reduce = self._reduce
        library_objects = []

        # This class keeps `new_data` alive until the garbage collector frees the class. Moving it
        # out of here would make `MutationTracker.prune` drop data sooner, which changes the doubts.
        class Pickler(pickle.Pickler):
            def persistent_id(self, obj: Any) -> int | None:
                return mutations.numbers_by_id.get(id(obj))

            def reducer_override(self, obj: Any) -> Any:
                is_tensor = hasattr(type(obj), "requires_grad")
                if new_data is not None and is_tensor and obj.is_leaf:
                    new_data[id(obj)] = obj
                reduced = reduce(obj)
                if mutations.is_only_run and reduced is NotImplemented and is_library_object(obj):
                    library_objects.append(obj)
                return reduced

        stream = io.BytesIO()
        pickler = Pickler(stream, pickle.HIGHEST_PROTOCOL)
        for value in values:
            pickler.dump(value)
        if new_data is not None:
            newly_shared = mutations.assign_numbers(new_data)
            pickler.dump((newly_shared, self.sent_objects.add(library_objects)))
            mutations.add(newly_shared)
        library_objects.clear()
        return stream.getvalue()

    def _reduce(self, obj: Any) -> Any:
        """Return the function and arguments that rebuild the object, as `__reduce__` does.

        NotImplemented means that the object is pickled in the usual way.
        """
        cls = type(obj)
        number = self._proxies.number_of(obj)
        if number is not None:
            return request_functions.student_object, (number,)

        number = self.sent_objects.number_of(obj)
        if number is not None:
            return request_functions.library_object, (number,)

        self._log.note_argument(obj)
        if issubclass(cls, BaseException):
            builtin_base = next(base for base in cls.__mro__ if base.__module__ == "builtins")
            number = self._callbacks.register(obj)
            return request_functions.callback_error, (number, builtin_base, obj.args)
        if issubclass(cls, tuple) and hasattr(cls, "_fields") and cls is not Preamble:
            return request_functions.named_tuple, (cls.__name__, obj._fields, tuple(obj))
        if hasattr(cls, "requires_grad"):  # The usual pickle of a tensor drops its gradient.
            is_parameter = cls.__name__ == "Parameter"
            grad = leaf_grad(obj)
            arguments = (is_parameter, tensor_to_array(obj), obj.dtype, obj.requires_grad, grad)
            return request_functions.tensor, (*arguments, obj.is_leaf)
        if self._is_callback(obj):
            return request_functions.callback_proxy, (self._callbacks.register(obj),)
        return reduce_with_gaps(obj)

    def _is_callback(self, obj: Any) -> bool:
        """Return whether the object has to stay in this process."""
        if isinstance(obj, FunctionType | type):
            is_local_or_lambda = "<" in obj.__qualname__
            return is_local_or_lambda or self._is_test_module(obj.__module__)
        if isinstance(obj, BuiltinFunctionType):
            owner = obj.__self__
            if isinstance(owner, _STATEFUL_TYPES):
                return True
            return self._is_test_module(type(owner).__module__)
        return isinstance(obj, _ALWAYS_CALLBACKS) or self._is_test_module(type(obj).__module__)
