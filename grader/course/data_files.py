"""A course's data sets, or an instructor's own copies of them. Light to import."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from grader.errors import GraderError
from grader.files import MB, files_in
from grader.i18n import phrase

MAX_MB = 500
_MAX_SENT_BYTES = MB
# A child's folder has room for only so many files, and each is there twice.
_LEAST_BYTES, _MAX_LOOSE = 1024, 4000
_BARE_NUMBERS = re.compile(rb"[-+.,eE\d\r\n]+")


class DataFiles(Mapping[str, bytes]):
    """A megabyte of the smallest are `sent` to each submission. The others are `linked`."""

    def __init__(self, folder: Path, replacements: Path | None = None) -> None:
        names = [path.relative_to(folder).as_posix() for path in files_in(folder)]
        self._paths = {n: folder / n for n in names if not n.startswith(("__", "README"))}
        self.replaced = _replacing(list(self._paths), replacements) if replacements else {}
        sizes = Counter[str]()
        for name, path in (self._paths | self.replaced).items():
            sizes[name.partition("/")[0]] += max(_LEAST_BYTES, path.stat().st_size)
        if (left := sizes.total()) > MAX_MB * MB:
            raise GraderError(
                phrase(
                    "{path}: a course's data may be {size} MB in all.",
                    path=replacements or folder,
                    size=MAX_MB,
                )
            )
        if len(sizes) > _MAX_LOOSE:
            raise GraderError(
                phrase(
                    "{path} may hold {count} files and folders at its top level. Move "
                    "the others into a folder there.",
                    path=folder,
                    count=_MAX_LOOSE,
                )
            )
        self.linked: dict[str, str] = {}
        for top, size in sizes.most_common():
            is_mixed = any(name.startswith(f"{top}/") for name in self.replaced)
            if left > _MAX_SENT_BYTES and top != "data" and not is_mixed:
                self.linked[top] = str(self.replaced.get(top, folder / top).resolve())
                left -= size

    @cached_property
    def sent(self) -> dict[str, bytes]:
        return {n: self._read(n) for n in self._paths if n.partition("/")[0] not in self.linked}

    def _read(self, name: str) -> bytes:
        """A teacher's own table of numbers is put into the original's form."""
        original = self._paths[name].read_bytes()
        if not (path := self.replaced.get(name)):
            return original
        if name in self.linked or not _BARE_NUMBERS.fullmatch(original):
            return path.read_bytes()
        from grader.author import Data
        from grader.tables import read_numbers

        return Data.text(read_numbers(path, original.partition(b"\n")[0].count(b",") + 1)).encode()

    def __getitem__(self, name: str) -> bytes:
        return self.sent[name] if name in self.sent else self._read(name)

    def __contains__(self, name: object) -> bool:
        return name in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


def _replacing(names: list[str], folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise GraderError(phrase("{path} is not a folder. Give --data a folder.", path=folder))
    offered = {path.name.lower(): path for path in folder.iterdir()}
    paths = {name: offered.get(name.lower(), folder / name) for name in names}
    if replaced := {name: path for name, path in paths.items() if path.is_file()}:
        return replaced
    raise GraderError(
        phrase(
            "{path} holds none of the data files that the course has: {names}.",
            path=folder,
            names=", ".join(names[:20]) or "–",
        )
    )
