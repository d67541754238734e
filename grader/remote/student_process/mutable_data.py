"""Detect and copy changes to mutable data, of which each of the two processes holds a copy.

Both processes use these functions, so that the copies are alike again after every message.
"""

import operator
import sys
import weakref
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

from grader.remote.student_process import table_changes, tensor_changes
from grader.remote.student_process.array_memory import address_range, array_fingerprint, base_chain

CONTAINERS = (list, dict, set, deque)
# The commonest immutable types, which are ruled out first for speed.
SCALARS = (float, int, str)

# `sys.getrefcount(container[key])` gives this if nothing else refers to the item: one reference is
# the container's, and the other is the argument of `getrefcount`.
REFCOUNT_IF_UNUSED = 2

_WORK_FOR_AN_OBJECT = 100
_WORK_FOR_A_TABLE = 5000
_ARRAY_ITEMS_PER_UNIT = 8

# A list of a container's items, or the state of a tensor or a table. For other data, a fingerprint
# that changes when the data does.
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
    if package == "pandas" and _is_pandas_array(obj):
        return True
    if cls in (np.ndarray, np.matrix):
        return True
    return cls.__name__ == "Generator" and package == "numpy"


def _is_tensor(obj: Any) -> bool:
    return hasattr(type(obj), "requires_grad")


def _is_table(obj: Any) -> bool:
    return hasattr(type(obj), "iloc")


def _is_pandas_array(obj: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(obj, pandas.api.extensions.ExtensionArray)


def take_snapshot(obj: Any) -> Snapshot:
    """Return what `has_changed` needs to tell, later, whether this mutable data has changed."""
    if isinstance(obj, dict):
        return [*obj, *obj.values()]
    if isinstance(obj, CONTAINERS):
        return list(obj)
    if isinstance(obj, bytearray | np.ndarray):
        return array_fingerprint(obj)
    if _is_tensor(obj):
        return tensor_changes.take_snapshot(obj)
    if _is_table(obj):
        return table_changes.take_snapshot(obj)
    if _is_pandas_array(obj):
        return table_changes.column_fingerprint(obj)
    if hasattr(type(obj), "bit_generator"):  # A random number generator.
        return repr(obj.bit_generator.state)
    matrix = obj.tocoo()
    return [array_fingerprint(array) for array in (matrix.data, matrix.row, matrix.col)]


def has_changed(obj: Any, snapshot: Snapshot) -> bool:
    """Return whether the data has changed since the snapshot was taken."""
    now = take_snapshot(obj)
    if isinstance(obj, CONTAINERS):
        return len(now) != len(snapshot) or any(map(operator.is_not, now, snapshot))
    if hasattr(now, "fingerprint"):
        return bool(now.fingerprint != snapshot.fingerprint)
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


def items_of(obj: Any) -> Iterable[Any]:
    """Return a dict's values, or another container's items. Any other object has none."""
    if isinstance(obj, dict):
        return obj.values()
    if isinstance(obj, (*CONTAINERS, tuple)):
        return obj
    return ()


def memory_references(obj: Any) -> list[weakref.ref[Any]]:
    """Return weak references to the memory of a tensor or a table, whose parts can outlive it."""
    if _is_tensor(obj) and tensor_changes.is_dense(obj):
        return [weakref.ref(obj.untyped_storage())]
    return _weak_references(table_changes.column_arrays(obj)) if _is_table(obj) else []


def _weak_references(values: Iterable[Any]) -> list[weakref.ref[Any]]:
    """Return weak references to the arrays among these values, and to what they are views of."""
    chains = [one for value in values for one in base_chain(value)]
    return [weakref.ref(one) for one in chains if isinstance(one, np.ndarray)]


def overlapping_numbers(data: dict[int, Any]) -> set[int]:
    """Return the numbers of the data whose memory may overlap that of other data."""
    ranges = [(*one, number) for number, obj in data.items() for one in _address_ranges(obj)]
    overlapping = set()
    last_end, last_number = 0, 0
    for start, end, number in sorted(ranges):
        if start < min(end, last_end) and number != last_number:
            overlapping |= {number, last_number}
        last_end, last_number = max((last_end, last_number), (end, number))
    return overlapping


def _address_ranges(obj: Any) -> list[tuple[int, int]]:
    if isinstance(obj, np.ndarray):
        return [address_range(obj)]
    if _is_table(obj):
        arrays = table_changes.column_arrays(obj)
        return [address_range(one) for one in arrays if isinstance(one, np.ndarray)]
    if hasattr(obj, "indptr"):  # A sparse matrix in a compressed format.
        return list(map(address_range, (obj.data, obj.indices, obj.indptr)))
    if _is_tensor(obj) and tensor_changes.is_dense(obj):
        storage = obj.untyped_storage()
        return [(storage.data_ptr(), storage.data_ptr() + storage.nbytes())]
    return []


def contents_of(obj: Any, before: Snapshot) -> Any:
    """Return what `set_contents` needs to repeat the change since a snapshot. It is a copy."""
    if hasattr(type(obj), "bit_generator"):
        return obj.bit_generator.state
    if _is_tensor(obj):
        return tensor_changes.contents_of(obj, before)
    if _is_table(obj):
        return table_changes.contents_of(obj, before)
    return obj.copy()


def set_all_contents(
    data: dict[int, Any], updates: list[tuple[int, Any]], *, checks_overlap: bool
) -> bool:
    """Apply each update. With `checks_overlap`, return False on a doubt or if other data changes.

    That happens to data which overlaps the updated data, where their copies do not overlap.
    """
    if not checks_overlap:
        for number, contents in updates:
            set_contents(data[number], contents)
        return True

    with_memory = {number: obj for number, obj in data.items() if not isinstance(obj, CONTAINERS)}
    updated = with_memory.keys() & dict(updates)
    others = with_memory.keys() - updated if updated else set()
    snapshots = {number: take_snapshot(data[number]) for number in others}

    is_exact = True
    for number, contents in updates:
        is_exact &= set_contents(data[number], contents)
        if number in updated:
            snapshots[number] = take_snapshot(data[number])
    return is_exact and not any(has_changed(data[key], one) for key, one in snapshots.items())


def set_contents(obj: Any, contents: Any) -> bool:
    """Repeat a change that `contents_of` took from the data's copy. Return False on a doubt."""
    if _is_table(obj):
        return table_changes.set_contents(obj, contents)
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
    elif _is_tensor(obj):
        tensor_changes.set_contents(obj, contents)
    elif _is_pandas_array(obj):
        with suppress(TypeError, ValueError):  # It may be read-only in this process.
            obj[:] = contents
    elif type(contents) is type(obj):
        return _replace_sparse_matrix(obj, contents)
    return True


def _replace_sparse_matrix(matrix: Any, contents: Any) -> bool:
    """Give a matrix new arrays. Return False if something still uses the old ones."""
    old_memory = _weak_references(vars(matrix).values())
    vars(matrix).update(vars(contents.copy()))
    return all(reference() is None for reference in old_memory)
