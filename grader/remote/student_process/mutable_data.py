"""Detect and copy changes to mutable data, of which each of the two processes holds a copy.

Both processes use these functions, so that the copies are alike again after every message.
"""

import operator
import pickle
import sys
import zlib
from collections import defaultdict, deque
from collections.abc import Iterable
from math import prod
from typing import Any

import numpy as np

from grader.runtime.tensors import tensor_to_array

CONTAINERS = (list, dict, set, deque)
# The commonest immutable types, which are ruled out first for speed.
SCALARS = (float, int, str)

# `sys.getrefcount(container[key])` gives this if nothing else refers to the item: one reference is
# the container's, and the other is the argument of `getrefcount`.
REFCOUNT_IF_UNUSED = 2

# Each new view is compared with each other view of its array, up to these limits.
_MAX_VIEWS_COMPARED = 30
_MAX_WORK_ON_OVERLAP: Any = 1000  # NumPy's type hints allow only 0 and -1.

_WORK_FOR_AN_OBJECT = 100
_WORK_FOR_A_TABLE = 5000
_ARRAY_ITEMS_PER_UNIT = 8

# A list of a container's items. For other data, a fingerprint that changes when the data does.
Snapshot = Any


def is_mutable(obj: Any) -> bool:
    """Return whether this is a kind of data that is copied, and that can be changed in place."""
    cls = type(obj)
    if cls.__module__ in ("builtins", "collections"):
        return issubclass(cls, (*CONTAINERS, bytearray))

    package = cls.__module__.partition(".")[0]
    if package in ("torch", "scipy"):  # A tensor, or a sparse matrix.
        return hasattr(cls, "requires_grad") or hasattr(cls, "tocoo")

    pandas = sys.modules.get("pandas")
    if pandas and cls in (pandas.DataFrame, pandas.Series):
        return True
    if cls in (np.ndarray, np.matrix):
        return True
    return cls.__name__ == "Generator" and package == "numpy"


def take_snapshot(obj: Any) -> Snapshot:
    """Return what `has_changed` needs to tell, later, whether this mutable data has changed."""
    if isinstance(obj, dict):
        return [*obj, *obj.values()]
    if isinstance(obj, CONTAINERS):
        return list(obj)
    return _fingerprint(obj)


def has_changed(obj: Any, snapshot: Snapshot) -> bool:
    """Return whether the data has changed since the snapshot was taken."""
    now = take_snapshot(obj)
    if isinstance(obj, CONTAINERS):
        return len(now) != len(snapshot) or any(map(operator.is_not, now, snapshot))
    return bool(now != snapshot)


def work_to_check(obj: Any) -> int:
    """Return what `has_changed` costs. The unit is the check of one item of a list.

    Work is counted, and not timed, so that a grade does not depend on the machine.
    """
    if isinstance(obj, (*CONTAINERS, bytearray)):
        return _WORK_FOR_AN_OBJECT + len(obj)
    if isinstance(obj, np.ndarray):
        return _WORK_FOR_AN_OBJECT + obj.size // _ARRAY_ITEMS_PER_UNIT
    if hasattr(obj, "shape"):  # A table, a tensor or a sparse matrix.
        return _WORK_FOR_A_TABLE + int(prod(obj.shape))
    return _WORK_FOR_AN_OBJECT


def _fingerprint(obj: Any) -> object:
    """Return the fingerprint of any mutable data that is not a container."""
    if isinstance(obj, bytearray | np.ndarray):
        array = np.ascontiguousarray(obj)
        return array.shape, array.dtype, zlib.crc32(array.ravel().tobytes())
    if hasattr(type(obj), "bit_generator"):  # A random number generator.
        return repr(obj.bit_generator.state)
    if hasattr(type(obj), "requires_grad"):
        return _tensor_fingerprint(obj)
    if hasattr(type(obj), "tocoo"):  # A sparse matrix.
        matrix = obj.tocoo()
        return [_fingerprint(array) for array in (matrix.data, matrix.row, matrix.col)]
    return _table_fingerprint(obj)


def _tensor_fingerprint(tensor: Any) -> object:
    grad = leaf_grad(tensor)
    fingerprint = [tensor.requires_grad, _fingerprint(tensor_to_array(tensor))]
    if grad is not None:
        fingerprint.append(_fingerprint(tensor_to_array(grad)))
    return fingerprint


def _table_fingerprint(table: Any) -> int:
    """Return the fingerprint of a DataFrame or a Series."""
    columns = [table]
    if table.ndim == 2:
        columns = [column for _name, column in table.items()]
    labels = [(axis.names, axis.tolist()) for axis in table.axes]
    values = [(str(column.dtype), column.tolist()) for column in columns]
    return zlib.crc32(pickle.dumps([labels, values]))


def leaf_grad(tensor: Any) -> Any:
    """Return a tensor's gradient, or None if it is not a leaf of its graph."""
    return tensor.grad if tensor.is_leaf else None


def is_any_held(items: list[Any]) -> bool:
    """Return whether anything besides this list refers to one of its items.

    The items that nothing else refers to are removed from the list. They may have held other items,
    so the rest are then checked again. A view also counts as held if the array behind it is.
    """
    items[:] = _with_bases(items)
    while items:
        count = len(items)
        # Each item is reached by its index, because a loop variable would be one more reference.
        items[:] = [
            items[n] for n in range(count) if sys.getrefcount(items[n]) > REFCOUNT_IF_UNUSED
        ]
        if len(items) == count:
            return True
    return False


def _with_bases(items: list[Any]) -> list[Any]:
    """Return the items, and whatever their arrays are views of, each once."""
    by_id = {id(one): one for item in items for one in base_chain(item)}
    return list(by_id.values())


def base_chain(obj: Any) -> list[Any]:
    """Return an object, and then each that it is a view of. The last one owns the memory."""
    chain = [obj]
    while isinstance(chain[-1], np.ndarray) and chain[-1].base is not None:
        chain.append(chain[-1].base)
    return chain


def items_of(obj: Any) -> Iterable[Any]:
    """Return a dict's values, or another container's items. Any other object has none."""
    if isinstance(obj, dict):
        return obj.values()
    if isinstance(obj, (*CONTAINERS, tuple)):
        return obj
    return ()


def have_shared_memory(new_data: Iterable[Any], old_data: Iterable[Any]) -> bool:
    """Return whether a new array may overlap another array. Their copies would not overlap."""
    new_arrays = [one for one in new_data if isinstance(one, np.ndarray)]
    if not new_arrays:
        return False

    by_owner: defaultdict[int, list[Any]] = defaultdict(list)
    for one in old_data:
        by_owner[id(base_chain(one)[-1])].append(one)
    for array in new_arrays:
        others = by_owner[id(base_chain(array)[-1])]
        if len(others) > _MAX_VIEWS_COMPARED or any(may_overlap(array, one) for one in others):
            return True
        others.append(array)
    return False


def may_overlap(first: Any, second: Any) -> bool:
    """Say whether two arrays may have an item in common. Two columns of a table have none."""
    return bool(np.may_share_memory(first, second, max_work=_MAX_WORK_ON_OVERLAP))


def contents_of(obj: Any) -> Any:
    """Return a copy of the data's contents, for `set_contents`. The copy itself is not shared."""
    if hasattr(type(obj), "bit_generator"):
        return obj.bit_generator.state
    if hasattr(type(obj), "requires_grad"):
        grad = leaf_grad(obj)
        if grad is not None:
            grad = grad.detach()
        return obj.detach(), grad, obj.requires_grad
    return obj.copy()


def set_contents(obj: Any, contents: Any) -> None:
    """Change the data in place, to have the contents that `contents_of` took from its copy."""
    if isinstance(obj, list | bytearray):
        obj[:] = contents
    elif isinstance(obj, dict | set):
        obj.clear()
        obj.update(contents)
    elif isinstance(obj, deque):
        obj.clear()
        obj.extend(contents)
    elif isinstance(obj, np.ndarray):
        if obj.shape != contents.shape:
            obj.resize(contents.shape, refcheck=obj.size != contents.size)
        if obj.flags.writeable:
            obj[...] = contents
    elif hasattr(type(obj), "bit_generator"):
        obj.bit_generator.state = contents
    elif hasattr(type(obj), "requires_grad"):
        obj.data, grad, requires_grad = contents
        if obj.is_leaf:
            obj.requires_grad_(bool(requires_grad))
            obj.grad = grad
    elif type(contents) is type(obj):  # A table, or a sparse matrix.
        vars(obj).update(vars(contents))
