"""Identify this version of the grader, so that nothing cached by another version is trusted."""

import os
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from grader.digests import digest

# An installed copy holds the bundled course, which has fingerprints of its own.
_NOT_THE_ENGINE = ("__pycache__", "levels", "reference", "data", "templates")


def engine_code() -> list[bytes]:
    """Return the contents of the grader's own Python files, sorted.

    They are read on every run. So this avoids pathlib, which would take three times as long.
    """
    package_folder = os.path.dirname(os.path.dirname(__file__))
    contents = []
    for parent, folders, names in os.walk(package_folder):
        folders[:] = [name for name in folders if name not in _NOT_THE_ENGINE]
        for name in names:
            if name.endswith(".py"):
                with open(os.path.join(parent, name), "rb", buffering=0) as file:
                    contents.append(file.read())
    return sorted(contents)


@cache
def engine_fingerprint() -> str:
    """Return a digest that changes with the grader's code, Python, or a library that computes."""
    install_times = []
    for library in ("numpy", "pandas", "matplotlib"):
        spec = find_spec(library)
        if spec:
            install_times.append(str(Path(spec.origin or "").stat().st_mtime_ns))
    return digest(sys.version, *install_times, *engine_code())
