"""The earlier versions of a student's drafts, so that anything they typed can be restored."""

import zlib
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from msgspec import msgpack

from grader.digests import digest
from grader.files import MB
from grader.gradebook import dates
from grader.store.server_database import ServerDatabase

# A level's versions may take this much space for one student. Past it, the oldest are deleted.
MAX_VERSIONS_MB = 5
# What a row takes besides its content.
_ROW_BYTES = 100
# Typing makes a new version at least this often, and at each change of this many characters.
_MAX_TYPING_TIME = timedelta(minutes=2)
_LARGE_CHANGE = 120

# A "typed" version may be merged with the next one. A "kept" version never is.
Kind = Literal["typed", "kept"]


class VersionInfo(NamedTuple):
    """A version's id, and when it was saved. An older release did not record the time."""

    id: int
    saved_at: datetime | None


class _Row(NamedTuple):
    id: int
    text: str
    # When the typing that it holds began, if more typing may be merged into it.
    typed_since: datetime | None
    # The size of this version and of all those before it.
    bytes_so_far: int


class DraftVersions:
    """One student's versions. A level is given by its name."""

    def __init__(self, database: ServerDatabase, user: str) -> None:
        self._database = database
        self._user = user

    def add(self, level: str, text: str, stub: str, kind: Kind) -> None:
        """Store a text as the newest version, unless it is empty or the stub.

        A version that was typed a moment ago is replaced, but only if every character of it is
        still in the new version or in the one before it.
        """
        with self._database.transaction():
            rows = self._newest_rows(level)
            is_repeat = bool(rows) and rows[0].text == text
            has_no_work = text == stub or not text.strip()
            if rows and (has_no_work or (is_repeat and kind == "kept")):
                query = "UPDATE draft_versions SET typed_since = NULL WHERE id = ?"
                self._database.execute(query, rows[0].id)
            if is_repeat or has_no_work:
                return

            typed_since = dates.now() if kind == "typed" else None
            if typed_since and rows and _adds_nothing(rows, text):
                replaced = rows.pop(0)
                typed_since = replaced.typed_since
                self._database.execute("DELETE FROM draft_versions WHERE id = ?", replaced.id)
            bytes_before = rows[0].bytes_so_far if rows else 0
            self._insert(level, text, stub, typed_since, bytes_before)

    def _newest_rows(self, level: str) -> list[_Row]:
        """Return the last two versions, the newest first."""
        rows = self._database.execute(
            "SELECT id, stub, content, typed_since, bytes_so_far FROM draft_versions"
            " WHERE who = ? AND level = ? ORDER BY id DESC LIMIT 2",
            self._user,
            level,
        )
        return [
            _Row(row_id, self._decode(stub, content), _as_time(typed_since), bytes_so_far)
            for row_id, stub, content, typed_since, bytes_so_far in rows
        ]

    def _insert(
        self, level: str, text: str, stub: str, typed_since: datetime | None, bytes_before: int
    ) -> None:
        stub_id, content = self._encode(text, stub)
        bytes_so_far = bytes_before + len(content) + _ROW_BYTES
        self._database.execute(
            "INSERT INTO draft_versions"
            " (who, level, saved_at, typed_since, bytes_so_far, stub, content)"
            " VALUES (?,?,?,?,?,?,?)",
            self._user,
            level,
            dates.now().isoformat(),
            typed_since and typed_since.isoformat(),
            bytes_so_far,
            stub_id,
            content,
        )
        if bytes_so_far > MAX_VERSIONS_MB * MB:
            query = "DELETE FROM draft_versions WHERE who = ? AND level = ? AND bytes_so_far < ?"
            self._database.execute(query, self._user, level, bytes_so_far - MAX_VERSIONS_MB * MB)

    def newest_first(self, level: str) -> list[VersionInfo]:
        """Return all the versions of a level's draft, without their texts."""
        query = "SELECT id, saved_at FROM draft_versions WHERE who = ? AND level = ?"
        rows = self._database.execute(query + " ORDER BY id DESC", self._user, level)
        return [VersionInfo(row_id, _as_time(saved_at)) for row_id, saved_at in rows]

    def text(self, level: str, version_id: int) -> str | None:
        """Return the text of a version, if it is this student's and this level's."""
        query = "SELECT stub, content FROM draft_versions WHERE who = ? AND level = ? AND id = ?"
        rows = self._database.execute(query, self._user, level, version_id)
        return self._decode(*rows[0]) if rows else None

    def add_attempt_text(self, number: int, text: str, stub: str) -> None:
        """Store the editor's text for an attempt whose own files do not give it back exactly."""
        query = "REPLACE INTO attempt_texts VALUES (?,?,?,?)"
        self._database.execute(query, self._user, number, *self._encode(text, stub))

    def attempt_text(self, number: int) -> str | None:
        """Return what `add_attempt_text` stored for an attempt, if anything."""
        query = "SELECT stub, content FROM attempt_texts WHERE who = ? AND attempt = ?"
        rows = self._database.execute(query, self._user, number)
        return self._decode(*rows[0]) if rows else None

    def _encode(self, text: str, stub: str) -> tuple[int, bytes]:
        """Store the stub if it is new. Return its id, and the text as its difference from that."""
        stub_hash = digest(stub)
        stub_id = self._database.fetch_value("SELECT id FROM stubs WHERE hash = ?", stub_hash)
        if stub_id is None:
            query = "INSERT OR IGNORE INTO stubs (hash, text) VALUES (?,?)"
            self._database.execute(query, stub_hash, stub)
            return self._encode(text, stub)
        return stub_id, zlib.compress(msgpack.encode(_parts(text, stub)))

    def _decode(self, stub_id: int | None, content: bytes | str) -> str:
        """Return a stored text. One that an older release stored is whole, and has no stub."""
        if isinstance(content, str):
            return content
        stub_lines = self._database.fetch_value("SELECT text FROM stubs WHERE id = ?", stub_id)
        stub_lines = stub_lines.split("\n")
        lines: list[str] = []
        for part in msgpack.decode(zlib.decompress(content)):
            lines += [part] if isinstance(part, str) else stub_lines[part[0] : part[1]]
        return "\n".join(lines)


def _parts(text: str, stub: str) -> list[str | list[int]]:
    """Split a text into its own lines, and the start and end of each run of the stub's lines."""
    stub_lines = stub.split("\n")
    positions = {line: index for index, line in enumerate(stub_lines)}
    parts: list[str | list[int]] = []
    for line in text.split("\n"):
        run = parts[-1] if parts else ""
        if isinstance(run, list) and stub_lines[run[1] : run[1] + 1] == [line]:
            run[1] += 1
        elif line in positions:
            parts.append([positions[line], positions[line] + 1])
        else:
            parts.append(line)
    return parts


def _adds_nothing(rows: list[_Row], new_text: str) -> bool:
    """Say whether the newest of the rows is only a step in the typing of a new text."""
    newest, *earlier = rows
    if not newest.typed_since or dates.now() - newest.typed_since > _MAX_TYPING_TIME:
        return False
    if abs(len(new_text) - len(newest.text)) >= _LARGE_CHANGE:
        return False
    others = [new_text, *(row.text for row in earlier)]
    return any(_is_within(newest.text, other) for other in others)


def _is_within(text: str, other: str) -> bool:
    """Say whether a few insertions turn `text` into `other`."""
    if not 0 <= len(other) - len(text) < _LARGE_CHANGE:
        return False
    remaining = iter(other)
    return all(character in remaining for character in text)


def _as_time(stored: str | None) -> datetime | None:
    return datetime.fromisoformat(stored) if stored else None
