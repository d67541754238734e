"""A course's data sets, or an instructor's own copies of them."""

import re
from collections.abc import Mapping
from pathlib import Path

from grader.author import Data
from grader.errors import GraderError
from grader.files import MB, files_in

_MAX_BYTES = 16 * MB
_BARE_NUMBERS = re.compile(rb"[-+.,eE\d\r\n]+")


def read_data(folder: Path, replacements: Path | None = None) -> Data:
    names = [path.relative_to(folder).as_posix() for path in files_in(folder)]
    files = {name: _read(folder / name) for name in names if not name.startswith(("__", "README"))}
    if replacements:
        files |= _replacing(files, replacements)
    if sum(map(len, files.values())) > _MAX_BYTES:
        raise GraderError("data.too-large", path=replacements or folder)
    return Data(files)


def _read(path: Path) -> bytes:
    if path.stat().st_size > _MAX_BYTES:
        raise GraderError("data.too-large", path=path)
    return path.read_bytes()


def _replacing(originals: Mapping[str, bytes], folder: Path) -> dict[str, bytes]:
    """The folder's files of the same names. A table of numbers is put into the original's form."""
    from grader.tables import read_numbers

    if not folder.is_dir():
        raise GraderError("data.not-a-folder", path=folder)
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
        raise GraderError("data.no-file-matches", path=folder, names=names)
    return replaced
