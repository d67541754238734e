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
from grader.files import MB
from grader.i18n import Phrase, phrase
from grader.logs import get_logger
from grader.text_decoding import looks_like_chinese, possible_decodings

logger = get_logger(__name__)

_MAX_UNPACKED_BYTES = 4096 * MB
_MAX_ENTRIES = 200_000
_MAX_ZIP_DEPTH = 3
_SECONDS_TO_SAVE = 60
# Inner zips are opened in memory, and one student's zips must not hold up the class.
_MAX_INNER_BYTES = 256 * MB
_CLUTTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "venv", "site-packages"}
# Only with these does `zipfile` unpack no more than it is asked to read.
_READABLE_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)

# These come from the zip format.
_UTF8_FLAG = 0x800
_UNIX_MODE_SHIFT = 16
_EXTRA_FIELD_HEADER = struct.Struct("<HH")  # The field's kind and size.
_UNICODE_PATH_FIELD = 0x7075
_UNICODE_PATH_VERSION = 1
# Every character below this one takes at most two bytes in UTF-8.
_FIRST_THREE_BYTE_CHARACTER = "\u0800"


@dataclass(frozen=True, eq=False)
class Entry:
    """A file in a folder or a zip. One that has a `problem` is reported, and is not graded."""

    path: str
    size: int = 0
    modified: float = 0
    open: Callable[[], IO[bytes]] = io.BytesIO
    problem: Phrase | None = None
    # Whether `modified` is when the file was written on this computer, and so not the LMS's time.
    was_saved_here: bool = False

    @property
    def name(self) -> str:
        """The last part of the path."""
        return self.path.rpartition("/")[2]

    @property
    def suffix(self) -> str:
        """The file's extension, in lower case and with its dot."""
        return os.path.splitext(self.path)[1].lower()

    def read(self, limit: int) -> bytes:
        """Return at most `limit` + 1 bytes of the file, whatever size the archive claims."""
        try:
            with self.open() as stream:
                return stream.read(min(limit, self.size) + 1)
        except Exception as error:  # Each compression method has errors of its own.
            raise UnreadableFile(phrase("it is damaged, locked or unreadable")) from error


def _is_clutter(name: str) -> bool:
    """Say whether a file or folder is one that a system or a tool made, and nobody's work."""
    is_hidden = name.startswith((".", "~$")) and name != ".."
    return is_hidden or name.lower() in _CLUTTER or name.endswith("Zone.Identifier")


def folder_entries(folder: Path, leave_out: set[Path], prefix: str = "") -> Iterator[Entry]:
    """Yield the files in a folder, at any depth, with `prefix` before each path.

    A link, or a folder that is empty or unreadable, is yielded with a `problem`.
    """
    for item in sorted(os.scandir(folder), key=lambda item: item.name):
        if _is_clutter(item.name) or Path(item.path) in leave_out:
            continue
        name = item.name
        if not name.isprintable():
            # On Linux, an unzip that guessed the encoding wrongly leaves GBK bytes in names.
            name = _decode_names([os.fsencode(name)])[0]
        path = prefix + unicodedata.normalize("NFC", name)

        if item.is_dir(follow_symlinks=False):
            try:
                inside = list(folder_entries(Path(item.path), leave_out, f"{path}/"))
            except (OSError, RecursionError):
                inside = [Entry(f"{path}/", problem=phrase("it is damaged, locked or unreadable"))]
            yield from inside or [Entry(f"{path}/", problem=phrase("it is empty"))]
        elif item.is_file(follow_symlinks=False):
            status = item.stat()
            yield Entry(
                path=path,
                size=status.st_size,
                modified=status.st_mtime,
                # An unzip that keeps a file's time leaves it earlier than the file's own creation.
                was_saved_here=status.st_mtime > status.st_ctime - _SECONDS_TO_SAVE,
                open=partial(io.FileIO, item.path),
            )
        else:
            yield Entry(path, problem=phrase("it is a link, which is not followed"))


def zip_entries(file: Path | IO[bytes]) -> list[Entry]:
    """Return the files in a zip. Raise UnreadableFile if it is damaged or too large."""
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, ValueError, NotImplementedError, EOFError) as error:
        raise UnreadableFile(phrase("it is not a zip file, or not a whole one")) from error

    members = archive.infolist()
    unpacked_bytes = sum(member.file_size for member in members)
    if len(members) > _MAX_ENTRIES or unpacked_bytes > _MAX_UNPACKED_BYTES:
        raise UnreadableFile(phrase("it is over the limit of 4 GB unpacked or 200,000 entries"))

    legacy_names = _legacy_names(members)
    entries = []
    for member in members:
        name = legacy_names.get(member, member.filename)
        name = unicodedata.normalize("NFC", name).replace("\\", "/")
        entry = _zip_entry(archive, member, name)
        if entry:
            entries.append(entry)
    return entries


def _zip_entry(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> Entry | None:
    """Return the entry for a zip's member, or None for a folder or clutter."""
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.endswith("/") or not parts or any(map(_is_clutter, parts)):
        return None
    if ".." in parts or re.match("/|[A-Za-z]:", name):
        return Entry(name, problem=phrase("its path leads out of the archive"))

    path = "/".join(parts)
    if stat.S_ISLNK(member.external_attr >> _UNIX_MODE_SHIFT):
        return Entry(path, problem=phrase("it is a link, which is not followed"))
    if member.compress_type not in _READABLE_METHODS:
        problem = phrase(
            "it is compressed by a method that we cannot read, such as the "
            "Deflate64 of Windows Explorer. Unzip it, and grade the folder"
        )
        return Entry(path, problem=problem)
    return Entry(
        path=path,
        size=member.file_size,
        modified=_modified_time(member),
        open=partial(archive.open, member),
    )


def _modified_time(member: zipfile.ZipInfo) -> float:
    """Return when a member was last saved, or 0 if its date is invalid."""
    try:
        return datetime(*member.date_time).timestamp()
    except (ValueError, OSError):
        logger.debug("%r has an invalid date in its zip", member.filename)
        return 0


def _legacy_names(members: list[zipfile.ZipInfo]) -> dict[zipfile.ZipInfo, str]:
    """Return the true name of each member whose name is not flagged as UTF-8."""
    unflagged = [member for member in members if not member.flag_bits & _UTF8_FLAG]
    guessed_names = _decode_names([_raw_name(member) for member in unflagged])
    names = {}
    for member, guessed_name in zip(unflagged, guessed_names, strict=True):
        names[member] = _unicode_path(member) or guessed_name
    return names


def _raw_name(member: zipfile.ZipInfo) -> bytes:
    """Return the bytes of an unflagged name, which `zipfile` has decoded as code page 437."""
    return member.orig_filename.encode("cp437")


def _unicode_path(member: zipfile.ZipInfo) -> str:
    """Return the true name that some archivers keep in an extra field beside a lossy one, or ""."""
    # The field begins with a checksum of the lossy name, to show that it is not out of date.
    prefix = struct.pack("<BI", _UNICODE_PATH_VERSION, zlib.crc32(_raw_name(member)))
    extra = member.extra
    while len(extra) >= _EXTRA_FIELD_HEADER.size:
        kind, size = _EXTRA_FIELD_HEADER.unpack_from(extra)
        end = _EXTRA_FIELD_HEADER.size + size
        field = extra[_EXTRA_FIELD_HEADER.size : end]
        if kind == _UNICODE_PATH_FIELD and field.startswith(prefix):
            return field.removeprefix(prefix).decode(errors="replace")
        extra = extra[end:]
    return ""


def _decode_names(names: list[bytes]) -> list[str]:
    """Decode file names of an unknown encoding.

    One encoding is chosen for all the names, because a single name can be valid in two.
    """
    joined = b"\n".join(re.sub(rb"[\0\r\n]", b"?", name) for name in names)
    text = _likeliest_decoding(joined)
    if max(text, default="") < _FIRST_THREE_BYTE_CHARACTER:
        # 郑伟 in GBK is also valid UTF-8, for Hebrew and Greek letters.
        with suppress(UnicodeError):  # Then the names are not Chinese.
            chinese = joined.decode("gb2312")
            if looks_like_chinese(chinese):
                text = chinese

    lines = text.split("\n")
    if len(lines) != len(names):
        return [name.decode("cp437") for name in names]
    return lines


def _likeliest_decoding(raw: bytes) -> str:
    """Decode names as UTF-8 or Chinese if they read so, and otherwise as Western."""
    for text in possible_decodings(raw):
        if text.encode() == raw or looks_like_chinese(text):
            return text
    # A zip's Western names are in the code page of DOS, and never in that of Windows.
    return raw.decode("cp850")


class InnerZipOpener:
    """Opens the zips inside one student's work. They share one limit on bytes and on entries."""

    def __init__(self) -> None:
        self._bytes_left = _MAX_INNER_BYTES
        self._entries_left = _MAX_ENTRIES

    def expand(self, entry: Entry, depth: int = 1) -> list[Entry]:
        """Return the files in a zip and in the zips inside it. Any other file is returned as it is.

        A zip that cannot be opened is returned with a `problem`.
        """
        if entry.problem or entry.suffix != ".zip":
            return [entry]
        try:
            inside = self._open(entry, depth)
        except UnreadableFile as error:
            return [replace(entry, problem=error.reason)]

        files = []
        for inner in inside:
            files += self.expand(replace(inner, path=f"{entry.path}/{inner.path}"), depth + 1)
        return files

    def _open(self, entry: Entry, depth: int) -> list[Entry]:
        """Return one zip's entries, and count them against the limits."""
        if depth > _MAX_ZIP_DEPTH:
            raise UnreadableFile(phrase("it is nested more than 3 zips deep"))
        self._bytes_left -= entry.size
        if self._bytes_left < 0 or self._entries_left < 0:
            raise UnreadableFile(phrase("it is over the limit of 256 MB of zips for one student"))

        inside = zip_entries(io.BytesIO(entry.read(entry.size)))
        if not inside:
            raise UnreadableFile(phrase("it is empty"))
        self._entries_left -= len(inside)
        return inside
