"""The proxies that the student's code gets in place of a test's own functions and objects.

Such an object is called a callback. It stays in the test process, where `CallbackTable` decides
what may be done to it.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

from grader.remote.student_process import current
from grader.remote.student_process.protocol import (
    CALLBACK_BUILTINS,
    CALLBACK_DATACLASS_FUNCTIONS,
    CALLBACK_OPERATORS,
)

# The attribute that holds a callback's number, on a `CallbackProxy` or a copy of a test's error.
CALLBACK_NUMBER = "_callback_number"


class CallbackProxy:
    """A proxy for an object of the test's. Each use of it is sent to the test process."""

    # The callback's number.
    _callback_number: int

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and name != "__name__":
            raise AttributeError(name)
        return current.server.ask(self._callback_number, "getattr", (name,), {})

    def __setattr__(self, name: str, value: Any) -> None:
        current.server.ask(self._callback_number, "setattr", (name, value), {})

    def __exit__(self, *exc_info: Any) -> Any:
        without_traceback = (*exc_info[:2], None)
        return current.server.ask(self._callback_number, "exit", without_traceback, {})

    def __deepcopy__(self, memo: object) -> Any:
        return current.server.ask(self._callback_number, "deepcopy", (), {})

    def __format__(self, specification: str) -> Any:
        return format(str(self), specification)


def _forwarding_method(action: str) -> Callable[..., Any]:
    """Return a method that asks the test process to do this action to the callback."""
    return lambda self, /, *args, **kwargs: current.server.ask(
        self._callback_number, action, args, kwargs
    )


for _action in ["call", "enter", "copy", *CALLBACK_BUILTINS, *CALLBACK_OPERATORS]:
    setattr(CallbackProxy, f"__{_action}__", _forwarding_method(_action))


def extend_dataclasses() -> None:
    """Make the functions of `dataclasses` work on a `CallbackProxy` too."""

    def extended(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
        def function(obj: Any, /, **options: Any) -> Any:
            if type(obj) is CallbackProxy:
                return _forwarding_method(name)(obj, **options)
            return original(obj, **options)

        return function

    for name in CALLBACK_DATACLASS_FUNCTIONS:
        setattr(dataclasses, name, extended(name, getattr(dataclasses, name)))
