"""The files in a results folder. We never overwrite one that is not as we left it."""

import os
from pathlib import Path

from grader.errors import GraderError
from grader.files import digest, write_atomic
from grader.i18n import phrase
from grader.store.database import Store


class OutputFiles:
    def __init__(self, ledger: Store) -> None:
        self._ledger, self._sql, self.folder = ledger, ledger.sql, ledger.folder

    def name_of(self, path: Path) -> str:
        """From the folder where it can be: on Windows, another drive cannot."""
        try:
            return os.path.relpath(path, self.folder)
        except ValueError:
            return str(path.resolve())

    def written(self) -> dict[str, str]:
        """The files that we have finished writing, each with what it was made from."""
        return dict(self._sql("SELECT path, max(made_from) FROM written GROUP BY path"))

    def is_ours(self, name: str) -> bool:
        """Whether the file is absent, or exactly as we left it."""
        path = self.folder / name
        if not path.exists():
            return not path.is_symlink()
        query = "SELECT 1 FROM written WHERE path = ? AND digest = ?"
        return bool(self._ledger.one(query, name, digest(path.read_bytes())))

    def require_ours(self, name: str) -> None:
        if not self.is_ours(name):
            raise GraderError(
                phrase(
                    "{path} is not as the grader wrote it, and will not be overwritten. "
                    "Move or rename it. Changes to scores belong in adjustments.csv.",
                    path=os.path.normpath(self.folder / name),
                )
            )

    def write(self, name: str, content: bytes, made_from: str = "") -> None:
        self.write_all([(name, content, made_from)])

    def write_all(self, files: list[tuple[str, bytes, str]]) -> None:
        """Each is claimed before it is written, so that no crash leaves a file that we disown."""
        marks = [(name, digest(content), made_from) for name, content, made_from in files]
        with self._ledger.transaction():
            for name, mark, _made_from in marks:
                self.require_ours(name)
                self._sql("UPDATE written SET made_from = '' WHERE path = ?", [name])
                self._sql("REPLACE INTO written VALUES (?,?,'')", [name, mark])
        for name, content, _made_from in files:
            write_atomic(self.folder / name, content)
        with self._ledger.transaction():
            for record in marks:
                self._sql("DELETE FROM written WHERE path = ?", record[:1])
                self._sql("INSERT INTO written VALUES (?,?,?)", record)

    def remove(self, name: str) -> None:
        if self.is_ours(name):
            (self.folder / name).unlink(missing_ok=True)
        self._sql("DELETE FROM written WHERE path = ?", [name])
