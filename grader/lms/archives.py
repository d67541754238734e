"""List what a folder or a zip holds. Nothing is ever unpacked onto the disk."""

from __future__ import annotations

import io
import os
import re
import stat
import struct
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO

from grader.errors import UnreadableFile
from grader.files import MB, possible_decodings, reads_as_chinese
from grader.i18n import Phrase, phrase

MAX_UNPACKED = 4096 * MB
MAX_ENTRIES = 200_000
MAX_DEPTH = 3
# Inner zips are opened in memory, and one student's must not hold up the class.
_MAX_INNER_BYTES = 256 * MB
_CLUTTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "venv", "site-packages"}
_UTF8_FLAG = 0x800
_UNICODE_PATH_FIELD = 0x7075
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


@dataclass(frozen=True, eq=False)
class Entry:
    """A file. If it has a `problem`, it is only to be reported."""

    path: str
    size: int = 0
    modified: float = 0
    open: Callable[[], IO[bytes]] = io.BytesIO
    problem: Phrase | None = None

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.path)[1].lower()

    def read(self, limit: int) -> bytes:
        """At most `limit` + 1 bytes, whatever size the archive claims."""
        try:
            with self.open() as stream:
                return stream.read(min(limit, self.size) + 1)
        except Exception as error:  # Each compression method has errors of its own.
            raise UnreadableFile(phrase("it is damaged, locked or unreadable")) from error


def is_clutter(name: str) -> bool:
    hidden = name.startswith((".", "~$")) and name != ".."
    return hidden or name.lower() in _CLUTTER or name.endswith("Zone.Identifier")


def folder_entries(folder: Path, leave_out: set[Path], prefix: str = "") -> Iterator[Entry]:
    for item in sorted(os.scandir(folder), key=lambda item: item.name):
        if is_clutter(item.name) or Path(item.path) in leave_out:
            continue
        # An unzip that guessed wrongly leaves GBK bytes in names on Linux.
        name = item.name if item.name.isprintable() else _decoded([os.fsencode(item.name)])[0]
        path = prefix + unicodedata.normalize("NFC", name)
        if item.is_dir(follow_symlinks=False):
            try:
                inside = list(folder_entries(Path(item.path), leave_out, f"{path}/"))
            except (OSError, RecursionError):
                inside = [Entry(f"{path}/", problem=phrase("it is damaged, locked or unreadable"))]
            yield from inside or [Entry(f"{path}/", problem=phrase("it is empty"))]
        elif item.is_file(follow_symlinks=False):
            facts = item.stat()
            yield Entry(path, facts.st_size, facts.st_mtime, partial(io.FileIO, item.path))
        else:
            yield Entry(path, problem=phrase("it is a link, which is not followed"))


def zip_entries(file: Path | IO[bytes]) -> list[Entry]:
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, ValueError, NotImplementedError, EOFError) as error:
        raise UnreadableFile(phrase("it is not a zip file, or not a whole one")) from error
    members = archive.infolist()
    if len(members) > MAX_ENTRIES or sum(member.file_size for member in members) > MAX_UNPACKED:
        raise UnreadableFile(phrase("it is over the limit of 4 GB unpacked or 200,000 entries"))
    unflagged = [member for member in members if not member.flag_bits & _UTF8_FLAG]
    decoded = _decoded([member.orig_filename.encode("cp437") for member in unflagged])
    names = {m: _unicode_path(m) or name for m, name in zip(unflagged, decoded, strict=True)}
    entries = []
    for member in members:
        name = unicodedata.normalize("NFC", names.get(member, member.filename)).replace("\\", "/")
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if name.endswith("/") or not parts or any(map(is_clutter, parts)):
            continue
        entry = Entry(
            "/".join(parts), member.file_size, _time(member), partial(archive.open, member)
        )
        if ".." in parts or re.match("/|[A-Za-z]:", name):
            entry = Entry(name, problem=phrase("its path leads out of the archive"))
        elif stat.S_ISLNK(member.external_attr >> 16):
            entry = Entry(entry.path, problem=phrase("it is a link, which is not followed"))
        elif member.compress_type not in _METHODS:
            entry = Entry(
                entry.path,
                problem=phrase(
                    "it is compressed by a method that we cannot read, such as the "
                    "Deflate64 of Windows Explorer. Unzip it, and grade the folder"
                ),
            )
        entries.append(entry)
    return entries


def _unicode_path(member: zipfile.ZipInfo) -> str:
    """The true name, which some archivers keep in a field of its own beside a lossy one."""
    extra, check = member.extra, zlib.crc32(member.orig_filename.encode("cp437"))
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        field, extra = extra[4 : 4 + size], extra[4 + size :]
        if kind == _UNICODE_PATH_FIELD and field[:5] == struct.pack("<BI", 1, check):
            return field[5:].decode(errors="replace")
    return ""


def _time(member: zipfile.ZipInfo) -> float:
    with suppress(ValueError, OSError):
        return datetime(*member.date_time).timestamp()
    return 0


def _decoded(names: list[bytes]) -> list[str]:
    """Decided once for all the names, since one alone can be valid in two encodings."""
    joined = b"\n".join(re.sub(rb"[\0\r\n]", b"?", name) for name in names)
    # A zip's Western names are in DOS's code page, and never in Windows'.
    texts = [t for t in possible_decodings(joined) if t.encode() == joined or reads_as_chinese(t)]
    texts = texts or [joined.decode("cp850")]
    if max(texts[0], default="") < "\u0800":  # 郑伟 in GBK is valid UTF-8, for Hebrew and Greek.
        with suppress(UnicodeError):
            if reads_as_chinese(chinese := joined.decode("gb2312")):
                texts = [chinese]
    lines = texts[0].split("\n")
    return lines if len(lines) == len(names) else [name.decode("cp437") for name in names]


class Unpacker:
    """Opens the zips inside one student's work, on one allowance."""

    def __init__(self) -> None:
        self._bytes, self._entries = _MAX_INNER_BYTES, MAX_ENTRIES

    def expand(self, entry: Entry, depth: int = 1) -> list[Entry]:
        if entry.problem or entry.suffix != ".zip":
            return [entry]
        try:
            if depth > MAX_DEPTH:
                raise UnreadableFile(phrase("it is nested more than 3 zips deep"))
            self._bytes -= entry.size
            if self._bytes < 0 or self._entries < 0:
                raise UnreadableFile(
                    phrase("it is over the limit of 256 MB of zips for one student")
                )
            inside = zip_entries(io.BytesIO(entry.read(entry.size)))
            if not inside:
                raise UnreadableFile(phrase("it is empty"))
        except UnreadableFile as refusal:
            return [replace(entry, problem=refusal.reason)]
        self._entries -= len(inside)
        moved = (replace(inner, path=f"{entry.path}/{inner.path}") for inner in inside)
        return [leaf for inner in moved for leaf in self.expand(inner, depth + 1)]
