"""Patch the library functions that look at an object's class, so that they work on a proxy."""

import dataclasses
import inspect
import unittest.case
from collections.abc import Callable
from types import ModuleType
from typing import Any

from grader.remote.student_process.request_functions import call_by_name
from grader.remote.test_process.proxies import is_instance, is_proxy

_PATCHED_FUNCTIONS = {dataclasses: ("asdict", "astuple", "replace"), inspect: ("isgenerator",)}


def extend_libraries() -> None:
    """Make those functions run in the student's process when they are given a proxy."""

    def extended(module: ModuleType, name: str, original: Callable[..., Any]) -> Callable[..., Any]:
        def function(obj: Any, /, *args: Any, **kwargs: Any) -> Any:
            if not is_proxy(obj):
                return original(obj, *args, **kwargs)
            submission = obj._remote_submission
            return submission.call(call_by_name, module.__name__, name, obj, *args, **kwargs)

        return function

    vars(unittest.case)["isinstance"] = is_instance  # For `assertIsInstance`.
    for module, names in _PATCHED_FUNCTIONS.items():
        for name in names:
            setattr(module, name, extended(module, name, getattr(module, name)))
