"""Make the libraries behave the same for every student, whichever versions are installed."""

import builtins
import ctypes
import io
import ntpath
import os
import site
import sys
import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np

from grader.runtime.removed_numpy_names import RENAMED_IN_NUMPY
from grader.runtime.seeding import SeedingFinder

# Set by the runner, to learn where a one-element array was used as a number.
on_array_as_number: Callable[[], None] | None = None


def preload(modules: tuple[str, ...]) -> None:
    warnings.simplefilter("ignore")
    site.setquit()
    vars(builtins).setdefault("display", print)
    for old, new in RENAMED_IN_NUMPY.items():
        if old not in vars(np):
            setattr(np, old, eval(f"lambda a: {new}" if "(" in new else new))
            if old not in vars(builtins):  # `from numpy import *` must leave `float` alone.
                np.__all__.append(old)
    _restore_array_methods()
    # The first use of each sets up buffers that every child can then share.
    np.linalg.solve(np.eye(2) @ np.eye(2), np.ones(2))
    sys.meta_path.insert(2, SeedingFinder())
    for module in modules:
        with suppress(Exception):  # The student's own import will show it, if it is needed.
            import_module(module)
    if "matplotlib.pyplot" in sys.modules:
        from grader.runtime import capture_figures

        capture_figures.work_offscreen()


def redirect_reading(folder: str, names: Collection[str]) -> None:
    """Reading `D:\\ml\\ex1data1.txt` reads our ex1data1.txt, and `open(0)` our input."""
    ours = {name.lower(): os.path.join(folder, name) for name in names}
    real_open = io.open

    def open_file(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if file in (0, "/dev/stdin"):
            return sys.stdin.buffer if "b" in mode else sys.stdin
        if isinstance(file, str | os.PathLike) and mode.strip("bt") == "r":
            file = ours.get(ntpath.basename(str(file)).lower(), file)
        return real_open(file, mode, *args, **kwargs)

    builtins.open = open_file


def _restore_array_methods() -> None:
    """NumPy 2.4 refuses `float(a)` and `b[0] = a` for a one-element `a`; older ones do not.

    Every such conversion goes through ndarray's own `__float__` or `__int__`, so those are
    replaced. That takes lifting the type's read-only flag, 20 words into a CPython type's body.
    """
    immutable = 1 << 8
    offset = object.__basicsize__ + 19 * ctypes.sizeof(ctypes.c_void_p)
    flags = ctypes.c_ulong.from_address(id(np.ndarray) + offset)
    if flags.value != np.ndarray.__flags__:
        raise RuntimeError("this build of Python lays out its types differently")
    flags.value &= ~immutable
    for method in ("__float__", "__int__"):
        setattr(np.ndarray, method, _accepting_one_element(getattr(np.ndarray, method)))
    for name, removed in (("itemset", _itemset), ("ptp", _ptp)):
        setattr(np.ndarray, name, removed)
    flags.value |= immutable


def _itemset(array: Any, *arguments: Any) -> None:
    *place, value = arguments
    index = place[0] if len(place) == 1 else tuple(place)
    (array if isinstance(index, tuple) else array.flat)[index] = value


def _ptp(array: Any, axis: int | None = None, **options: Any) -> Any:
    return array.max(axis, **options) - array.min(axis, **options)


def _accepting_one_element(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def lenient(array: Any) -> Any:
        if array.ndim and array.size == 1:
            if on_array_as_number:
                on_array_as_number()
            array = np.asarray(array).reshape(())
        return convert(array)

    return lenient
