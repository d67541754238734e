"""Watch the libraries' objects that a test has sent, such as a model or an optimiser.

Both processes do this, in a test that has no second run. The student's process has a copy of each
object, and keeps it for as long as it uses it or has changed it. Its tensors are shared data.
"""

from collections import deque
from collections.abc import Iterable
from enum import Enum
from typing import Any

import numpy as np

from grader.remote.student_process.array_memory import array_fingerprint
from grader.remote.student_process.mutable_data import is_any_held, is_mutable, take_snapshot

_PLAIN_TYPES = (bool, int, float, str, type(None))
_MAX_INT_BITS = 63
# The objects of these packages are data, or the parts of data.
_DATA_PACKAGES = {"builtins", "collections", "grader", "numpy", "pandas", "pathlib"}
_MAX_DEPTH = 10
# Every message checks every object, so only the start of a large array is read.
_MAX_ARRAY_ITEMS = 10_000


def is_library_object(obj: Any) -> bool:
    """Say whether an object that is sent as a copy has attributes that must be watched."""
    package = str(type(obj).__module__).partition(".")[0]
    if package in _DATA_PACKAGES or isinstance(obj, type | Enum) or is_mutable(obj):
        return False
    return hasattr(obj, "__dict__")


def is_plain_attribute(value: Any) -> bool:
    """Say whether a value is of the only kind that the student's code can set in the test."""
    if type(value) is int:
        return value.bit_length() <= _MAX_INT_BITS
    if type(value) is str:
        return value.isprintable()
    return type(value) in _PLAIN_TYPES


class LibraryObjects:
    """One process's side of the watched objects, by number."""

    def __init__(self) -> None:
        self.by_number: dict[int, Any] = {}
        # The fingerprint of each attribute, as the other process knows it.
        self._states: dict[int, dict[str, object]] = {}
        self._kept: dict[int, Any] = {}

    def keep(self, number: int) -> None:
        """Count an object as in use from now on. It may have a state that its original lacks."""
        self._kept[number] = self.by_number[number]

    def add(self, by_number: dict[int, Any]) -> None:
        """Start to watch these objects."""
        self.by_number.update(by_number)
        for number, obj in by_number.items():
            self._states[number] = _state(obj)

    def remove(self, numbers: Iterable[int]) -> None:
        """Stop watching the objects that have these numbers."""
        for number in list(numbers):
            self.by_number.pop(number, None)
            self._states.pop(number, None)
            self._kept.pop(number, None)

    def remove_unused(self) -> list[int]:
        """Stop watching the objects that nothing else refers to, and return their numbers."""
        ids = {number: id(obj) for number, obj in self.by_number.items()}
        objects = list(self.by_number.values())
        self.by_number.clear()
        is_any_held(objects)

        held = {id(obj): obj for obj in objects}
        self.by_number.update({number: held[key] for number, key in ids.items() if key in held})
        unused = [number for number, key in ids.items() if key not in held]
        self.remove(unused)
        return unused

    def take_changes(self) -> list[tuple[int, str]]:
        """Return the number and the name of each attribute that has changed since the last time.

        A new private attribute is left out, because libraries keep their caches in those.
        """
        changes = []
        for number, obj in self.by_number.items():
            old = self._states[number]
            new = self._states[number] = _state(obj)
            if new == old:
                continue
            for name in old | new:
                is_cache = name not in old and name.startswith("_")
                if old.get(name) != new.get(name) and not is_cache:
                    changes.append((number, name))
        return changes

    def set_attribute(self, number: int, name: str, value: Any) -> None:
        """Make a change that the other process has made to its side of an object."""
        if number in self.by_number:
            vars(self.by_number[number])[name] = value
            self._states[number][name] = _fingerprint(value, set(), depth=0)


def _state(obj: Any) -> dict[str, object]:
    return {name: _fingerprint(value, set(), depth=0) for name, value in vars(obj).items()}


def _fingerprint(value: Any, seen: set[int], depth: int) -> object:
    """Return what changes when a value does. What is watched elsewhere counts by its identity."""
    cls = type(value)
    if cls in _PLAIN_TYPES:
        return repr(value) if cls is float else (cls, value)
    if issubclass(cls, dict | list | tuple | set | deque):
        if not value:
            return ()
        if id(value) in seen or depth > _MAX_DEPTH:
            return id(value)
        seen.add(id(value))
        items = [*value, *value.values()] if issubclass(cls, dict) else value
        return [_fingerprint(item, seen, depth + 1) for item in items]
    if cls is np.ndarray:
        return value.shape, array_fingerprint(value.flat[:_MAX_ARRAY_ITEMS])
    if is_mutable(value) and hasattr(cls, "iloc"):
        return take_snapshot(value.iloc[:_MAX_ARRAY_ITEMS]).fingerprint
    return id(value)
