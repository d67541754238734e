"""Data of which the proctor and the child each hold a copy, kept alike at every crossing."""

import pickle
import sys
import zlib
from collections import deque
from typing import Any

import numpy as np

from grader.runtime.tensors import tensor_numbers

CONTAINERS = (list, dict, set, deque)


def is_changeable(thing: Any) -> bool:
    kind = type(thing)
    if kind.__module__ in ("builtins", "collections"):
        return issubclass(kind, (*CONTAINERS, bytearray))
    pandas, home = sys.modules.get("pandas"), kind.__module__.partition(".")[0]
    if home == "torch" or home == "scipy":
        return hasattr(kind, "requires_grad") or hasattr(kind, "tocoo")
    tables = (pandas.DataFrame, pandas.Series) if pandas else ()
    return (
        kind in (np.ndarray, np.matrix, *tables) or kind.__name__ == "Generator" and home == "numpy"
    )


def state(thing: Any) -> tuple[object, object]:
    """What shows whether it has changed; and its parts, so that their ids stay theirs."""
    if isinstance(thing, CONTAINERS):
        parts = [*thing, *thing.values()] if isinstance(thing, dict) else list(thing)
        return list(map(id, parts)), parts
    if isinstance(thing, bytearray | np.ndarray):
        block = np.ascontiguousarray(thing)
        return (block.shape, block.dtype, zlib.crc32(block.ravel().tobytes())), None
    if hasattr(type(thing), "bit_generator"):
        return repr(thing.bit_generator.state), None
    if hasattr(type(thing), "requires_grad"):
        both = thing, thing.grad if thing.is_leaf else None
        return [
            thing.requires_grad,
            *(t is not None and state(tensor_numbers(t))[0] for t in both),
        ], None
    if hasattr(type(thing), "tocoo"):
        return [state(getattr(thing.tocoo(), part))[0] for part in ("data", "row", "col")], None
    columns = [column for _name, column in thing.items()] if thing.ndim == 2 else [thing]
    labels = [(axis.names, axis.tolist()) for axis in thing.axes]
    return zlib.crc32(pickle.dumps([labels, [(str(c.dtype), c.tolist()) for c in columns]])), None


def is_any_held(things: list[Any]) -> bool:
    """Empty the list, and say whether anything else still refers to one of its items.

    Some items are parts of others, so each is looked at again when those have been let go.
    """
    while things:
        count = len(things)
        # A lone item is referred to by the list, and by the argument of `getrefcount`.
        things[:] = [things[n] for n in range(count) if sys.getrefcount(things[n]) > 2]
        if len(things) == count:
            return True
    return False


def contents_of(thing: Any) -> Any:
    """A twin that is not itself shared, for `put_back`."""
    if hasattr(type(thing), "bit_generator"):
        return thing.bit_generator.state
    if hasattr(type(thing), "requires_grad"):
        grad = thing.grad if thing.is_leaf else None
        return thing.detach(), None if grad is None else grad.detach(), thing.requires_grad
    return thing.copy()


def put_back(original: Any, new: Any) -> None:
    if isinstance(original, list | bytearray):
        original[:] = new
    elif isinstance(original, dict | set | deque):
        original.clear()
        (original.extend if isinstance(original, deque) else original.update)(new)
    elif isinstance(original, np.ndarray):
        if original.shape != new.shape:
            original.resize(new.shape, refcheck=original.size != new.size)
        if original.flags.writeable:
            original[...] = new
    elif hasattr(type(original), "bit_generator"):
        original.bit_generator.state = new
    elif hasattr(type(original), "requires_grad"):
        original.data, grad, needs_grad = new
        if original.is_leaf:
            original.requires_grad_(bool(needs_grad)).grad = grad
    elif type(new) is type(original):  # A table, or a sparse matrix.
        vars(original).update(vars(new))
