"""Detect a change to a DataFrame or a Series, and make the same change to its copy.

A write into a column's memory is repeated through pandas. So pandas itself decides which of the
column's views show it, as it would with one process.
"""

import pickle
import sys
import warnings
import zlib
from typing import Any, NamedTuple

import numpy as np

from grader.remote.student_process.array_memory import array_fingerprint

# The references to a column's memory from its table, from a variable and from `getrefcount`.
_USUAL_REFERENCES = 3


class TableSnapshot(NamedTuple):
    """The state of a table."""

    # The fingerprint of the labels, and then that of each column.
    fingerprint: list[object]
    # What `column_arrays` gave. It keeps the memory in use, so no new memory gets the same address.
    arrays: list[Any]


def take_snapshot(table: Any) -> TableSnapshot:
    """Return a table's present state."""
    columns = _columns(table)
    labels = [(list(axis.names), column_fingerprint(axis)) for axis in table.axes]
    return TableSnapshot([labels, *map(column_fingerprint, columns)], list(map(_array, columns)))


def column_arrays(table: Any) -> list[Any]:
    """Return a view of each column's memory, or else the column's own pandas array."""
    return list(map(_array, _columns(table)))


def _columns(table: Any) -> list[Any]:
    return [column for _name, column in table.items()] if table.ndim == 2 else [table]


def _array(column: Any) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def column_fingerprint(column: Any) -> object:
    """Return the fingerprint of a Series, an Index or one of pandas's own arrays."""
    if isinstance(column.dtype, np.dtype) and not column.dtype.hasobject:
        return array_fingerprint(column.to_numpy())
    return str(column.dtype), zlib.crc32(pickle.dumps(column.tolist()))


def _place(array: Any) -> object:
    if not isinstance(array, np.ndarray):
        return id(array)
    return array.ctypes.data, array.shape, array.strides, array.dtype


def contents_of(table: Any, before: TableSnapshot) -> tuple[Any, ...]:
    """Return what `set_contents` needs to repeat the change since a snapshot.

    That is a copy; the old and new position of each column that was changed in its own memory; and
    whether that may have been done without pandas, through an array.
    """
    now = take_snapshot(table)
    old_positions = {_place(array): position for position, array in enumerate(before.arrays)}
    writes = []
    for new in range(len(now.arrays)):
        old = old_positions.get(_place(now.arrays[new]))
        if old is not None and now.fingerprint[new + 1] != before.fingerprint[old + 1]:
            writes.append((old, new))

    views = [*now.arrays, *before.arrays]
    has_other_holder = any(_has_other_holder(now.arrays[new], views) for _old, new in writes)
    return table.copy(), tuple(writes), has_other_holder


def _has_other_holder(array: Any, views: list[Any]) -> bool:
    """Say whether anything holds an array's memory, besides its table and these views."""
    owner = getattr(array, "base", None)
    if owner is None:
        return False
    own_references = [getattr(view, "base", None) is owner for view in views].count(True)
    return sys.getrefcount(owner) > own_references + _USUAL_REFERENCES


def set_contents(table: Any, contents: tuple[Any, ...]) -> bool:
    """Repeat a change. Return False if it is unknown whether other tables should show it too."""
    copy, writes, may_bypass_pandas = contents
    if type(copy) is not type(table):
        return True
    old_arrays = column_arrays(table)
    new_arrays = column_arrays(copy)
    for old, new in dict(writes).items():
        if _can_hold(old_arrays[old], new_arrays[new]):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # pandas 2 warns of a write to a slice.
                table.iloc[(slice(None), old) if table.ndim == 2 else slice(None)] = new_arrays[new]

    now = take_snapshot(table)
    moves = [_place(now.arrays[old]) != _place(old_arrays[old]) for old in dict(writes)]
    if now.fingerprint != take_snapshot(copy).fingerprint:
        vars(table).update(vars(copy.copy()))
    return not (may_bypass_pandas and any(moves))


def _can_hold(array: Any, values: Any) -> bool:
    return bool((array.shape, array.dtype) == (values.shape, values.dtype))
