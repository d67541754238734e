"""Read a course's data files, or a teacher's replacements. This module is quick to import."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from grader.errors import GraderError
from grader.files import MB, files_in
from grader.i18n import phrase

_MAX_TOTAL_MB = 500
_MAX_SENT_BYTES = MB
# A sandbox's folder can hold only so many files, and each data file is there twice. So a tiny file
# counts as this many bytes, which limits how many files are sent.
_MIN_COUNTED_BYTES = 1024
_MAX_TOP_LEVEL_NAMES = 4000
_MAX_NAMES_SHOWN = 20
_NUMBERS_ONLY = re.compile(rb"[-+.,eE\d\r\n]+")


class DataFiles(Mapping[str, bytes]):
    """The contents of a course's data files, by their names relative to `data/`.

    The smallest files, up to a megabyte in all, are `sent` to each submission's process. The others
    are `linked`, which gives the real path of each top-level file or folder. `replacement_paths`
    gives the path of each file that the teacher has replaced.
    """

    def __init__(self, folder: Path, replacements: Path | None = None) -> None:
        self._folder = folder
        self._paths: dict[str, Path] = {}
        for path in files_in(folder):
            name = path.relative_to(folder).as_posix()
            if not name.startswith(("__", "README")):
                self._paths[name] = path

        self.replacement_paths: dict[str, Path] = {}
        if replacements:
            self.replacement_paths = _find_replacements(list(self._paths), replacements)

        sizes = Counter[str]()
        for name, path in (self._paths | self.replacement_paths).items():
            sizes[_top_level_name(name)] += max(_MIN_COUNTED_BYTES, path.stat().st_size)
        _require_within_limits(sizes, folder, replacements)
        self.linked = self._choose_linked(sizes)

    def _choose_linked(self, sizes: Counter[str]) -> dict[str, str]:
        """Link the largest top-level files and folders, until the rest are small enough to send."""
        linked = {}
        bytes_to_send = sizes.total()
        for top_name, size in sizes.most_common():
            holds_replacement = any(
                name.startswith(f"{top_name}/") for name in self.replacement_paths
            )
            can_be_linked = top_name != "data" and not holds_replacement
            if bytes_to_send > _MAX_SENT_BYTES and can_be_linked:
                path = self.replacement_paths.get(top_name, self._folder / top_name)
                linked[top_name] = str(path.resolve())
                bytes_to_send -= size
        return linked

    @cached_property
    def sent(self) -> dict[str, bytes]:
        """The contents of the files that are not linked."""
        names = [name for name in self._paths if _top_level_name(name) not in self.linked]
        return {name: self._read(name) for name in names}

    def _read(self, name: str) -> bytes:
        """Read a file or its replacement. A replaced table of numbers gets the original's form."""
        original = self._paths[name].read_bytes()
        replacement = self.replacement_paths.get(name)
        if replacement is None:
            return original
        if name in self.linked or not _NUMBERS_ONLY.fullmatch(original):
            return replacement.read_bytes()

        from grader.author import Data
        from grader.tables import read_numbers

        first_line = original.partition(b"\n")[0]
        table = read_numbers(replacement, width=first_line.count(b",") + 1)
        return Data.text(table).encode()

    def __getitem__(self, name: str) -> bytes:
        return self.sent[name] if name in self.sent else self._read(name)

    def __contains__(self, name: object) -> bool:
        return name in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


def _top_level_name(name: str) -> str:
    return name.partition("/")[0]


def _require_within_limits(sizes: Counter[str], folder: Path, replacements: Path | None) -> None:
    """Raise if the data is too large or has too many top-level names, which `sizes` is keyed by."""
    if sizes.total() > _MAX_TOTAL_MB * MB:
        raise GraderError(
            phrase(
                "{path}: a course's data must not be larger than {size} MB in total.",
                path=replacements or folder,
                size=_MAX_TOTAL_MB,
            )
        )
    if len(sizes) > _MAX_TOP_LEVEL_NAMES:
        raise GraderError(
            phrase(
                "{path} has more than {count} files and folders at its top level. Move some of "
                "them into a subfolder.",
                path=folder,
                count=_MAX_TOP_LEVEL_NAMES,
            )
        )


def _find_replacements(names: list[str], folder: Path) -> dict[str, Path]:
    """Return the folder's files that have these names. At its top level, letter case is ignored."""
    if not folder.is_dir():
        raise GraderError(phrase("{path} is not a folder. Give --data a folder.", path=folder))

    by_lowercase_name = {path.name.lower(): path for path in folder.iterdir()}
    replacements = {}
    for name in names:
        path = by_lowercase_name.get(name.lower(), folder / name)
        if path.is_file():
            replacements[name] = path

    if not replacements:
        raise GraderError(
            phrase(
                "{path} holds none of the data files that the course has: {names}.",
                path=folder,
                names=", ".join(names[:_MAX_NAMES_SHOWN]) or "–",
            )
        )
    return replacements
