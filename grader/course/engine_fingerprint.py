"""What identifies the grader itself, so that nothing kept from another version is trusted."""

import os
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from grader.files import digest

# An installed copy holds the bundled course, which has fingerprints of its own.
_NOT_THE_ENGINE = ("__pycache__", "levels", "reference", "data", "templates")


def engine_code() -> list[bytes]:
    """Read on every run, so without pathlib, which would take three times as long."""
    home, code = os.path.dirname(os.path.dirname(__file__)), []
    for parent, folders, names in os.walk(home):
        folders[:] = [name for name in folders if name not in _NOT_THE_ENGINE]
        for name in (name for name in names if name.endswith(".py")):
            with open(os.path.join(parent, name), "rb", 0) as file:
                code.append(file.read())
    return sorted(code)


@cache
def engine_fingerprint() -> str:
    """Changes with the grader's code, Python, and the libraries that compute."""
    specs = filter(None, map(find_spec, ("numpy", "pandas", "matplotlib")))
    installed = [str(Path(spec.origin or "").stat().st_mtime_ns) for spec in specs]
    return digest(sys.version, *installed, *engine_code())
