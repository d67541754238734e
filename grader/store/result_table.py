"""Results, each stored under a version of its level and the files that were graded."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from msgspec import Raw, json, msgpack

from grader.digests import digest
from grader.gradebook.records import Assignment, Summary
from grader.grading.result import Result
from grader.i18n import Wording
from grader.store.connection import Connection
from grader.store.file_table import FileTable, compress, decompress

# zlib looks back 32 KB. The rest of that is left for the student's own files.
_MAX_SAMPLE_BYTES = 24 << 10
_SUMMARY_HASH_BYTES = 12
# A picture's array of this size is stored as a file, and the result has only the file's hash.
_LARGE_ARRAY_BYTES = 4 << 10
_FILE_HASH_EXTENSION = 1
_decode_fields = msgpack.Decoder(dict[str, Raw]).decode
_decode_cases = lru_cache(2000)(json.Decoder(list[tuple[Wording, bool]]).decode)


@lru_cache(5000)
def decode_summary(record: bytes) -> Summary:
    """Decode a summary. Most of a class have the same one, and so can share one object.

    Those that differ still share their list of cases, which is most of their size.
    """
    fields = json.decode(record, type=dict[str, Raw])
    cases = bytes(fields.pop("cases"))
    summary = json.decode(json.encode(fields), type=Summary)
    summary.cases = _decode_cases(cases)
    return summary


class ResultTable:
    """The results of a class.

    A result repeats the student's code, and much of any other result of its level. So it is
    compressed against the files and the level's first result. A chart's large arrays are too far
    apart for that, and most are the same for everyone, so each is stored once.
    """

    def __init__(self, connection: Connection, files: FileTable) -> None:
        self._connection = connection
        self._files = files

    def level_version(self, level_digest: str) -> int:
        """Return the id for a version of a level, which is made if it is new."""
        query = "SELECT id FROM level_version WHERE digest = ?"
        known: int | None = self._connection.fetch_value(query, level_digest)
        if known:
            return known
        return self._connection.insert(
            "INSERT INTO level_version (digest) VALUES (?)", level_digest
        )

    def digest_of_version(self, level_version: int) -> str:
        """Return the digest that a version of a level was made with."""
        query = "SELECT digest FROM level_version WHERE id = ?"
        return self._connection.fetch_value(query, level_version) or ""

    def summary(self, level_version: int, files_hash: str) -> Summary | None:
        """Return the stored summary of these files, if there is one."""
        stored = self._connection.fetch_value(
            "SELECT summary.record FROM result JOIN summary ON summary.id = result.summary"
            " WHERE file = ? AND level_version = ?",
            self._files.id_of(files_hash),
            level_version,
        )
        return decode_summary(stored) if stored else None

    def encoded(self, level_version: int, files_hash: str) -> bytes:
        """Return the stored result of these files as MessagePack. It is empty if there is none."""
        query = "SELECT content FROM result WHERE file = ? AND level_version = ?"
        stored = self._connection.fetch_value(query, self._files.id_of(files_hash), level_version)
        if not stored:
            return b""
        encoded = decompress(stored, self._dictionary(level_version, files_hash))
        return self._with_large_arrays(encoded)

    def result(self, assignment: Assignment, level: str, files_hash: str) -> Result | None:
        """Return the stored result of these files on a level of an assignment, if there is one."""
        encoded = self.encoded(assignment.level_versions[level], files_hash)
        return decode_result(encoded, assignment) if encoded else None

    def save(self, level_version: int, files_hash: str, summary: Summary, encoded: bytes) -> None:
        """Store a summary, with its result as MessagePack, in place of any that these files had."""
        execute = self._connection.execute
        record = json.encode(summary)
        summary_hash = bytes.fromhex(digest(record))[:_SUMMARY_HASH_BYTES]
        with self._connection.transaction():
            execute(
                "INSERT OR IGNORE INTO summary (hash, record) VALUES (?,?)", [summary_hash, record]
            )
            summary_id = self._connection.fetch_value(
                "SELECT id FROM summary WHERE hash = ?", summary_hash
            )

            stored = b""
            if encoded:
                encoded = self._without_large_arrays(encoded)
                query = "UPDATE level_version SET sample = ? WHERE id = ? AND sample IS NULL"
                execute(query, [encoded[-_MAX_SAMPLE_BYTES:], level_version])
                stored = compress(encoded, self._dictionary(level_version, files_hash))

            key = [self._files.id_of(files_hash), level_version]
            execute("DELETE FROM result WHERE file = ? AND level_version = ?", key)
            execute("INSERT INTO result VALUES (?,?,?,?)", [*key, summary_id, stored])

    def awaits_search(self, level_version: int, files_hash: str) -> bool:
        """Say whether these files have a result whose search for the faulty line is pending."""
        summary = self.summary(level_version, files_hash)
        return bool(summary and summary.awaits_search)

    def save_searched(
        self, level_version: int, files_hash: str, summary: Summary, encoded: bytes
    ) -> None:
        """Store a result that has been searched, unless the stored one no longer awaits that.

        Another process may have searched it meanwhile, or deleted its version of the level.
        """
        with self._connection.transaction():
            if self.awaits_search(level_version, files_hash):
                self.save(level_version, files_hash, summary, encoded)

    def last_position(self) -> int:
        """Return the position of the newest result. One that is stored later has a higher one."""
        return self._connection.fetch_value("SELECT max(rowid) FROM result") or 0

    def passing_files(self, level_version: int, *, after: int, limit: int) -> list[str]:
        """Return the hashes of the files that passed, among the results after a position."""
        # A look at all the results reads only the index, and a look at the newest only their rows.
        access = "NOT INDEXED" if after else "INDEXED BY result_by_file"
        rows = self._connection.execute(
            f"SELECT lower(hex(file.hash)) FROM result {access}"
            " CROSS JOIN summary ON summary.id = result.summary"
            " CROSS JOIN file ON file.id = result.file"
            " WHERE result.rowid > ? AND level_version = ?"
            " AND json_extract(CAST(record AS TEXT), '$.status') IN ('passed', 'unmarked')"
            " ORDER BY result.file LIMIT ?",
            [after, level_version, limit],
        )
        return [files_hash for (files_hash,) in rows]

    def _without_large_arrays(self, encoded: bytes) -> bytes:
        """Store a result's large arrays as files, and return it with their hashes instead."""
        fields = _decode_fields(encoded)
        if len(fields.get("pictures", b"")) < _LARGE_ARRAY_BYTES:
            return encoded
        pictures = self._store_large_arrays(msgpack.decode(fields["pictures"]))
        return msgpack.encode(fields | {"pictures": pictures})

    def _store_large_arrays(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._store_large_arrays(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self._store_large_arrays(item) for item in value]
        if isinstance(value, bytes) and len(value) >= _LARGE_ARRAY_BYTES:
            file_hash = digest(value)
            self._files.add(file_hash, value)
            return msgpack.Ext(_FILE_HASH_EXTENSION, bytes.fromhex(file_hash))
        return value

    def _with_large_arrays(self, encoded: bytes) -> bytes:
        """Return a result with each large array back in the place of its hash."""
        fields = _decode_fields(encoded)
        if "pictures" not in fields:
            return encoded
        pictures = msgpack.decode(
            fields["pictures"], ext_hook=lambda _code, file_hash: self._files.read(file_hash.hex())
        )
        return msgpack.encode(fields | {"pictures": pictures})

    def _dictionary(self, level_version: int, files_hash: str) -> bytes:
        query = "SELECT sample FROM level_version WHERE id = ?"
        sample: bytes = self._connection.fetch_value(query, level_version) or b""
        return sample + self._files.read(files_hash)

    def delete_versions_except(self, wanted: Iterable[int]) -> None:
        """Delete the results of every version of a level but these."""
        rows = self._connection.execute("SELECT id FROM level_version WHERE sample IS NOT NULL")
        unused = {level_version for (level_version,) in rows}.difference(wanted)
        if not unused:
            return
        # The results on a level's public cases alone are under the negative of its version.
        listed = ",".join(f"{version},{-version}" for version in unused)
        with self._connection.transaction():
            self._connection.execute(f"DELETE FROM result WHERE level_version IN ({listed})")
            self._connection.execute(
                f"UPDATE level_version SET sample = NULL WHERE id IN ({listed})"
            )

    def similarity_search(self, key: str) -> bytes | None:
        """Return the encoded search for similar answers that was saved under this key, or None."""
        query = "SELECT answer FROM similar WHERE question = ?"
        encoded: bytes | None = self._connection.fetch_value(query, key)
        return encoded

    def save_similarity_search(self, level: str, key: str, encoded: bytes) -> None:
        """Save a level's encoded search under this key, in place of the level's last one."""
        self._connection.execute("REPLACE INTO similar VALUES (?,?,?)", [level, key, encoded])


def decode_result(encoded: bytes, assignment: Assignment) -> Result:
    """Decode a result, as its assignment shows it now.

    So a new title regrades nothing, nor does turning off the search for the faulty line.
    """
    result = msgpack.decode(encoded, type=Result)
    result.title = assignment.titles.get(result.level, result.title)
    return result if assignment.policy.line_search else result.without_search()
