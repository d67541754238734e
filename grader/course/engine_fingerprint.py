"""Identify this version of the grader, so that nothing cached by another version is trusted."""

import os
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from grader.digests import digest

# An installed copy holds the bundled course, which has fingerprints of its own.
_NOT_THE_ENGINE = ("__pycache__", "levels", "reference", "data", "templates")


def _engine_files() -> Iterator[str]:
    package_folder = os.path.dirname(os.path.dirname(__file__))
    for parent, folders, names in os.walk(package_folder):
        folders[:] = [name for name in folders if name not in _NOT_THE_ENGINE]
        yield from (f"{parent}{os.sep}{name}" for name in names if name.endswith(".py"))


def engine_code() -> list[bytes]:
    """Return the contents of the grader's own Python files, sorted."""
    return sorted(Path(path).read_bytes() for path in _engine_files())


@cache
def engine_fingerprint() -> str:
    """Return a digest that changes with the grader's code, Python, or a library that computes."""
    return digest(*_library_versions(), *engine_code())


@cache
def installation_fingerprint() -> str:
    """Like `engine_fingerprint`, but from the files' sizes and times, and so for one copy only.

    Reading all the files would take a twentieth of `grader run`.
    """
    statuses = map(os.stat, _engine_files())
    stamps = sorted((one.st_size, one.st_mtime_ns, one.st_ctime_ns) for one in statuses)
    return digest(*_library_versions(), repr(stamps))


def _library_versions() -> list[str]:
    """Return Python's version, and when each library that computes was installed."""
    versions = [sys.version]
    for library in ("numpy", "pandas", "matplotlib"):
        spec = find_spec(library)
        if spec:
            versions.append(str(Path(spec.origin or "").stat().st_mtime_ns))
    return versions
