"""Files, each stored once under its hash, and compressed."""

import zlib

from grader.store.connection import Connection

# A course's data can be hundreds of megabytes, for which the usual level is too slow.
_LARGE_BYTES = 1 << 20


def compress(content: bytes, dictionary: bytes = b"") -> bytes:
    """Compress some bytes. What they share with `dictionary` takes almost no space."""
    compressor = zlib.compressobj(1 if len(content) > _LARGE_BYTES else 6, zdict=dictionary)
    return compressor.compress(content) + compressor.flush()


def decompress(stored: bytes, dictionary: bytes = b"") -> bytes:
    """Return the bytes that `compress` was given, with the same dictionary."""
    return zlib.decompressobj(zdict=dictionary).decompress(stored)


class FileTable:
    """The submissions and the course's files. A hash is a digest in hexadecimal."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def id_of(self, file_hash: str) -> int | None:
        """Return the id of the file that has this hash, if it is stored."""
        query = "SELECT id FROM file WHERE hash = ?"
        file_id: int | None = self._connection.fetch_value(query, bytes.fromhex(file_hash))
        return file_id

    def add(self, file_hash: str, content: bytes, *, like: int | None = None) -> int:
        """Store a file unless it is there, and return its id.

        `like` is the id of a file that is probably much like this one, such as an answer to the
        same stub.
        """
        known = self.id_of(file_hash)
        if known:
            return known
        # A base has no base itself, so that reading a file never takes more than two rows.
        base = like and self._connection.fetch_value(
            "SELECT coalesce(base, id) FROM file WHERE id = ?", like
        )
        stored = compress(content, self._content(base) if base else b"")
        query = "INSERT OR IGNORE INTO file (hash, base, content) VALUES (?,?,?)"
        self._connection.execute(query, [bytes.fromhex(file_hash), base, stored])
        return self.id_of(file_hash) or 0

    def read(self, file_hash: str) -> bytes:
        """Return a stored file's content."""
        return self._content(self.id_of(file_hash))

    def _content(self, file_id: int | None) -> bytes:
        query = "SELECT base, content FROM file WHERE id = ?"
        base, stored = self._connection.execute(query, [file_id]).fetchone()
        return decompress(stored, self._content(base) if base else b"")
