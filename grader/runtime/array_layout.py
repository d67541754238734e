"""Give the copy of a NumPy array the same layout in memory as its original.

Code can depend on the layout: `reshape` gives a view of an array with no gaps, but may copy a
column. A copy's gaps hold zeros, so they show nothing of the data around the original.
"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import as_strided

# Rows one after another, columns one after another, or else the strides in bytes.
Layout = Literal["C", "F"] | list[int]

# Gaps take memory in each copy, so wide ones are not kept.
_MAX_SPAN_BYTES = 1 << 20
_MAX_SPAN_FOR_EACH_BYTE = 64
_SMALL_SPAN_BYTES = 4096


def layout_of(array: Any) -> Layout:
    """Return the layout that an array's copy gets."""
    if array.flags.forc:
        return "F" if array.flags.fnc else "C"
    if _can_have_strides(array, array.strides):
        return list(array.strides)
    return "C"


def loses_its_layout(array: Any) -> bool:
    """Say whether an array has gaps that its copy will not have."""
    return not array.flags.forc and layout_of(array) == "C"


def with_layout(array: Any, layout: Layout) -> Any:
    """Return an array's items in a layout. Raise ValueError if `layout_of` could not give that."""
    if isinstance(layout, str):
        return np.asarray(array, order=layout)
    if not all(type(stride) is int for stride in layout) or not _can_have_strides(array, layout):
        raise ValueError("no such layout")

    lowest, highest = _offset_range(array.shape, layout)
    memory = np.zeros(highest - lowest + array.itemsize, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, memory, -lowest, layout)
    copy[...] = array
    copy.flags.writeable = array.flags.writeable
    return copy


def reduce_with_gaps(obj: Any) -> Any:
    """Do as `__reduce__` does, for an array with gaps. Return NotImplemented for all else."""
    if type(obj) is not np.ndarray:
        return NotImplemented
    layout = layout_of(obj)
    if isinstance(layout, str):
        return NotImplemented
    items = obj.copy()
    items.flags.writeable = obj.flags.writeable
    return with_layout, (items, layout)


def _offset_range(shape: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """Return the lowest and the highest distance in bytes from an array's first item to another."""
    spans = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    return sum(span for span in spans if span < 0), sum(span for span in spans if span > 0)


def is_within(whole: Any, offset: int, shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Say whether a view lies within an array, and has nothing of that array's gaps.

    `offset` is the distance in bytes from the array's first item to the view's.
    """
    lowest, highest = _offset_range(shape, strides)
    own_lowest, own_highest = _offset_range(whole.shape, whole.strides)
    if offset + lowest < own_lowest or offset + highest > own_highest:
        return False
    if whole.flags.forc:
        return True
    own_offsets = _item_offsets(whole.shape, whole.strides)
    return bool(np.isin(offset + _item_offsets(shape, strides), own_offsets).all())


def view_of(whole: Any, offset: int, shape: Sequence[int], strides: Sequence[int]) -> Any:
    """Return a view that `is_within` an array."""
    if whole.flags.forc:
        # A buffer has to be in C order, so an array that is in Fortran order is transposed.
        buffer = whole.T if whole.flags.fnc else whole
        return np.ndarray(shape, whole.dtype, buffer, offset, strides)

    is_first_item = _item_offsets(whole.shape, whole.strides) == offset
    position = np.unravel_index(np.argmax(is_first_item), whole.shape)
    first_item = whole[tuple(slice(index, index + 1) for index in position)]
    return as_strided(first_item, shape, strides)


def _item_offsets(shape: Sequence[int], strides: Sequence[int]) -> Any:
    """Return the distance in bytes from the first item to each item, in the items' order."""
    offsets = np.zeros((), np.int64)
    for length, stride in zip(shape, strides, strict=True):
        offsets = np.add.outer(offsets, np.arange(length, dtype=np.int64) * stride)
    return offsets.ravel()


def _can_have_strides(array: Any, strides: Sequence[int]) -> bool:
    if array.dtype.hasobject or not array.size:
        return False
    lowest, highest = _offset_range(array.shape, strides)
    allowed = max(_SMALL_SPAN_BYTES, _MAX_SPAN_FOR_EACH_BYTE * array.nbytes)
    return bool(highest - lowest <= min(allowed, _MAX_SPAN_BYTES))
