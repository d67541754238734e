"""A course's data sets, or an instructor's own copies of them."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from grader.errors import GraderError
from grader.files import MB
from grader.i18n import _
from grader.values import Floats

_MAX_BYTES = 16 * MB
_BARE_NUMBERS = re.compile(rb"[-+.,eE\d\r\n]+")


class Data:
    """The files that students' code finds in its working folder."""

    def __init__(self, folder: Path, replacements: Path | None = None) -> None:
        paths = [path for path in sorted(folder.rglob("*")) if path.is_file()]
        names = [path.relative_to(folder).as_posix() for path in paths]
        self.files = {name: _read(folder / name) for name in names if not _is_ours(name)}
        if replacements:
            self.files |= _replacing(self.files, replacements)
        if sum(map(len, self.files.values())) > _MAX_BYTES:
            raise _too_large(replacements or folder)

    def table(self, name: str) -> Floats:
        """A file of comma-separated numbers with no header, as a 2-D array."""
        return np.loadtxt(self.files[name].decode().splitlines(), delimiter=",", ndmin=2)

    @staticmethod
    def text(table: ArrayLike) -> str:
        """The reverse of `table`, for a case that brings a file of its own."""
        rows = np.asarray(table, dtype=float).tolist()
        return "".join(",".join(repr(n).removesuffix(".0") for n in row) + "\n" for row in rows)


def _is_ours(name: str) -> bool:
    return name.startswith(("__", ".", "README"))


def _too_large(path: Path) -> GraderError:
    return GraderError(_("{path} is over the limit of 16 MB for a course's data.", path=path))


def _read(path: Path) -> bytes:
    if path.stat().st_size > _MAX_BYTES:
        raise _too_large(path)
    return path.read_bytes()


def _replacing(originals: Mapping[str, bytes], folder: Path) -> dict[str, bytes]:
    """The folder's files of the same names. A table of numbers is put into the original's form."""
    from grader.tables import read_numbers

    if not folder.is_dir():
        raise GraderError(_("{path} is not a folder. Give --data a folder.", path=folder))
    offered = {path.name.lower(): path for path in folder.iterdir()}
    replaced = {}
    for name, original in originals.items():
        path = offered.get(name.lower(), folder / name)
        if path.is_file():
            replaced[name] = _read(path)
            if _BARE_NUMBERS.fullmatch(original):
                width = original.partition(b"\n")[0].count(b",") + 1
                replaced[name] = Data.text(read_numbers(path, width)).encode()
    if not replaced:
        names = ", ".join(originals)
        raise GraderError(
            _("{path} holds none of the data files: {names}.", path=folder, names=names)
        )
    return replaced
