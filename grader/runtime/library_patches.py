"""Make Python and its libraries behave the same for every student, whatever is installed."""

import builtins
import io
import ntpath
import os
import site
import sys
import warnings
from collections.abc import Collection
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np

from grader.runtime import restore_old_numpy
from grader.runtime.seeding import SeedingFinder

# The place in `sys.meta_path` that is just before Python's own path finder.
BEFORE_PATH_FINDER = 2


def preload(modules: tuple[str, ...]) -> None:
    """Patch the built-in names and NumPy, and import `modules`, before any student's code runs."""
    warnings.simplefilter("ignore")
    # Students use `exit` and `quit`, and Jupyter's `display`, without importing them.
    site.setquit()
    vars(builtins).setdefault("display", print)

    restore_old_numpy.restore_removed_names()
    restore_old_numpy.restore_array_methods()
    # The first product and the first solution each set up buffers that every child can then share.
    np.linalg.solve(np.eye(2) @ np.eye(2), np.ones(2))

    sys.meta_path.insert(BEFORE_PATH_FINDER, SeedingFinder())
    for module in modules:
        # If the module is needed, the student's own import fails too, and that is reported.
        with suppress(Exception):
            import_module(module)

    if "matplotlib.pyplot" in sys.modules:
        from grader.runtime import capture_figures

        capture_figures.draw_offscreen()


def redirect_reading(folder: str, names: Collection[str]) -> None:
    """Make `open` read the files `names` from `folder`, whichever folder the student's code gives.

    So `D:\\ml\\ex1data1.txt` is the level's ex1data1.txt. Also, `open(0)` reads the case's input.
    """
    paths_by_name = {name.lower(): os.path.join(folder, name) for name in names}
    real_open = io.open

    def open_file(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if file in (0, "/dev/stdin"):
            return sys.stdin.buffer if "b" in mode else sys.stdin
        if file in (1, "/dev/stdout"):  # Closing this file must not close the descriptor.
            file = os.dup(1)
        if isinstance(file, str | os.PathLike) and mode.strip("bt") == "r":
            # `ntpath` understands both kinds of slash.
            name = ntpath.basename(str(file)).lower()
            file = paths_by_name.get(name, file)
        return real_open(file, mode, *args, **kwargs)

    builtins.open = open_file
