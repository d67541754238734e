"""Tell whose memory an array uses, whether arrays overlap, and whether their contents change."""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

# Each new view is compared with each other view of its array, up to these limits.
_MAX_VIEWS_COMPARED = 30
_MAX_WORK_ON_OVERLAP: Any = 1000  # NumPy's type hints allow only 0 and -1.


def array_fingerprint(obj: Any) -> object:
    """Return a value that changes when an array does."""
    array = np.ascontiguousarray(obj)
    return array.shape, array.dtype, zlib.crc32(array.ravel().tobytes())


def base_chain(obj: Any) -> list[Any]:
    """Return an object, and then each that it is a view of. The last one owns the memory."""
    chain = [obj]
    while isinstance(chain[-1], np.ndarray) and chain[-1].base is not None:
        chain.append(chain[-1].base)
    if hasattr(type(obj), "requires_grad") and obj._base is not None:
        chain.append(obj._base)
    return chain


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


def address_range(array: Any) -> tuple[int, int]:
    """Return the address of an array's lowest byte, and the address after its highest."""
    start = array.ctypes.data
    if not array.size:
        return start, start
    spans = [(length - 1) * step for length, step in zip(array.shape, array.strides, strict=True)]
    low = start + sum(span for span in spans if span < 0)
    return low, start + sum(span for span in spans if span > 0) + array.itemsize
