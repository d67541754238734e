"""The functions that the test process's requests call in the student's process.

A request is a pickle, which names these functions. Those in the first group run while it is being
unpickled, to rebuild an argument. Each of the others is the call that a request asks for.
"""

import collections
import sys
from collections.abc import Mapping, Set
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from grader.remote.student_process import current
from grader.remote.student_process.callback_proxies import CALLBACK_NUMBER, CallbackProxy
from grader.remote.student_process.mutable_data import overlapping_numbers
from grader.remote.student_process.protocol import PLAIN_TYPES
from grader.remote.student_process.rigged_comparisons import equals_everything, is_rigged

# `bool` is left out, because it can have no subclass.
_PLAIN_BASES = (*(base for base in PLAIN_TYPES if base is not bool), np.ndarray)


# Functions that rebuild an argument.


def student_object(number: int) -> Any:
    """Return the student's object that the test's proxy with this number stands for."""
    return current.server.objects[number]


def callback_proxy(number: int) -> Any:
    """Return the proxy for the callback with this number. It is the same proxy each time."""
    proxies = current.server.callback_proxies
    if number not in proxies:
        proxy = CallbackProxy()
        vars(proxy)[CALLBACK_NUMBER] = number
        proxies[number] = proxy
    return proxies[number]


def callback_error(
    number: int, error_type: type[BaseException], args: tuple[Any, ...]
) -> BaseException:
    """Return a copy of a test's error. If it is sent back, `number` finds the original."""
    error = error_type.__new__(error_type)
    vars(error)[CALLBACK_NUMBER] = number
    error.args = args
    return error


def named_tuple(name: str, fields: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    """Return a copy of a test's named tuple, whose class is not in this process."""
    return collections.namedtuple(name, fields, rename=True)(*values)


def tensor(
    is_parameter: bool, array: Any, dtype: Any, requires_grad: bool, grad: Any, is_leaf: bool
) -> Any:
    """Return a copy of a test's tensor, with its gradient. The copy is always a leaf."""
    import torch

    result = torch.from_numpy(array).to(dtype)
    if is_parameter:
        result = torch.nn.Parameter(result, requires_grad)
    else:
        result.requires_grad_(requires_grad)
    result.grad = grad
    if not is_leaf:
        result.register_hook(torch.utils.hooks.unserializable_hook(_note_cut_gradient))
    return result


def _note_cut_gradient(_gradient: Any) -> None:
    current.server.has_cut_gradient = True


def library_object(number: int) -> Any:
    """Return the copy that this process has kept of a test's library object."""
    return current.server.library_objects.by_number[number]


# Functions that a request asks for.


def look_up(name: str) -> Any:
    """Return the value of a name in the student's module, or of `module:name` in another."""
    scope, name = _scope_and_name(name)
    return current.server.modules.look_up(scope, name)


def set_name(name: str, value: Any) -> None:
    """Set a name, written as for `look_up`."""
    delete_name(name)
    scope, name = _scope_and_name(name)
    scope[name] = value


def delete_name(name: str) -> None:
    """Remove a name, written as for `look_up`, if it is there."""
    scope, name = _scope_and_name(name)
    scope.pop(name, None)


def own_names(prefix: str) -> list[str]:
    """Return the public names that a module defines itself. `prefix` is empty, or `module:`."""
    scope, _name = _scope_and_name(prefix)
    names = current.server.modules.own_names(scope)
    return [name for name in names if name[0] != "_"]


def _scope_and_name(name: str) -> tuple[dict[str, Any], str]:
    module, _colon, name = name.rpartition(":")
    if module:
        return vars(import_module(module)), name
    return current.server.modules.scope_with(current.server.scope, name), name


def import_origin(name: str) -> str:
    """Return where a name was imported from, as "module" or "module:function".

    The result is empty unless the name is of a library's module, function or class.
    """
    obj = look_up(name)
    if isinstance(obj, ModuleType):
        return str(obj.__name__) if is_library(obj) else ""
    if not callable(obj):
        return ""

    module = sys.modules.get(obj.__module__)
    if not module or not is_library(module):
        return ""
    return f"{module.__name__}:{obj.__name__}"


def is_library(module: Any) -> bool:
    """Return whether the module was imported, and not from one of the student's files."""
    if not module.__spec__:
        return False
    return module.__loader__ is not current.server.modules.sibling_finder


def backward(number: int, gradient: Any) -> None:
    """Go on with a test's `backward()`, from the shared tensor with this number."""
    current.server.shared.by_number[number].backward(gradient, retain_graph=True)


def call_by_name(module: str, function: str, /, *args: Any, **kwargs: Any) -> Any:
    """Call this process's own version of a library's function."""
    return getattr(import_module(module), function)(*args, **kwargs)


def exit_context(manager: Any, error: BaseException | None) -> Any:
    """Call a context manager's `__exit__`, with no traceback."""
    error_type = error and type(error)
    return manager.__exit__(error_type, error, None)


def any_is_rigged() -> bool:
    """Return whether an object that the test was given has a rigged comparison."""
    return any(map(is_rigged, list(current.server.recent_objects)))


def any_equals_everything() -> bool:
    """Return whether an object that the test was given claims to equal everything."""
    return any(map(equals_everything, list(current.server.recent_objects)))


def missed_changes(held_by_test: frozenset[int], changed_by_test: frozenset[int]) -> list[bool]:
    """Return whether the last test has the doubt "diverged", and whether it has "overlap".

    The arguments are the numbers in the test process's `UnsharedData`.
    """
    server = current.server
    has_changed_overlap = server.shared.has_changed_overlap
    server.shared.has_changed_overlap = False
    changed = changed_by_test | server.unshared_data.take_changed_numbers()
    return [bool(changed & held_by_test & server.unshared_data.held_numbers), has_changed_overlap]


def has_other_overlap(overlapping_in_test: frozenset[int]) -> bool:
    """Return whether any shared data overlaps other data here, and not in the test process."""
    return not overlapping_numbers(current.server.shared.by_number) <= overlapping_in_test


def plain_data(obj: Any) -> list[Any]:
    """Return a list whose one item is the object as plain data, or an empty list if it is not data.

    An instance of a subclass of a plain type, such as a named tuple, is data.
    """
    for base in _PLAIN_BASES:
        if issubclass(type(obj), base):
            return [_as_base_type(obj, base)]

    # Python makes any mapping equal to a dict of its items, and any set equal to a `set`.
    if isinstance(obj, Mapping):
        return [dict(obj)]
    if isinstance(obj, Set):
        return [set(obj)]
    return []


def _as_base_type(obj: Any, base: type) -> Any:
    if base is str:
        return str.__str__(obj)  # `str(obj)` would call the subclass's `__str__`.
    if base is np.ndarray:
        return np.asarray(obj)
    return base(obj)
