"""Patch Python's file functions, so that ordinary code still works in a confined child."""

import builtins
import io
import os
from collections.abc import Callable
from typing import Any


def patch_chmod_and_utime(work_dir: str) -> None:
    """Make `os.chmod` and `os.utime` do nothing to a path in `work_dir`.

    `shutil.copy` and its relatives set modes and times. Landlock cannot keep those calls to one
    folder, so the kernel refuses them all.
    """

    def skipped_in_work_dir(real_function: Callable[..., None]) -> Callable[..., None]:
        def wrapper(path: Any, *args: Any, **kwargs: Any) -> None:
            if isinstance(path, int) or not os.path.realpath(path).startswith(work_dir):
                real_function(path, *args, **kwargs)
            os.stat(path)  # A missing file still raises the usual error.

        return wrapper

    for name in ("chmod", "utime"):
        setattr(os, name, skipped_in_work_dir(getattr(os, name)))


def patch_open(maps_fd: int) -> None:
    """Let `open` read /proc/self/maps, and overwrite a data file that is only linked.

    scikit-learn looks for its BLAS in the maps file. The child opened that file, as `maps_fd`,
    before it lost access to /proc. Writing to a linked file makes a new file in the link's place.
    """
    real_open = io.open

    def open_file(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if isinstance(file, str) and file == "/proc/self/maps":
            file = os.dup(maps_fd)
            os.lseek(file, 0, os.SEEK_SET)
        elif "w" in mode and isinstance(file, str | os.PathLike) and os.path.islink(file):
            os.unlink(file)
        return real_open(file, mode, *args, **kwargs)

    builtins.open = open_file
    io.open = open_file
