"""Write the files of a results folder, but never over one that someone else has changed."""

import os
from pathlib import Path

from grader.digests import digest
from grader.errors import GraderError
from grader.files import write_atomic
from grader.i18n import phrase
from grader.store.tables import Store


class OutputFiles:
    """The files that the grader writes in a results folder. The store keeps a digest of each.

    A file's `made_from` is a fingerprint of its inputs, which tells whether it is up to date.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self.folder = store.folder

    def name_of(self, path: Path) -> str:
        """Return the name under which a path is recorded, which is relative to the folder."""
        try:
            return os.path.relpath(path, self.folder)
        except ValueError:  # On Windows, a path on another drive cannot be made relative.
            return str(path.resolve())

    def written(self) -> dict[str, str]:
        """Return each recorded file's `made_from`, which is empty until the file is written."""
        return dict(
            self._store.connection.execute("SELECT path, max(made_from) FROM written GROUP BY path")
        )

    def may_overwrite(self, name: str) -> bool:
        """Return whether the file is absent, or exactly as the grader wrote it."""
        path = self.folder / name
        if not path.exists():
            return not path.is_symlink()
        query = "SELECT 1 FROM written WHERE path = ? AND digest = ?"
        return bool(self._store.connection.fetch_value(query, name, digest(path.read_bytes())))

    def require_may_overwrite(self, name: str) -> None:
        """Raise unless the file may be overwritten."""
        if not self.may_overwrite(name):
            raise GraderError(
                phrase(
                    "{path} is not the file that the grader wrote, so it will not be overwritten. "
                    "Move or rename it. Changes to scores belong in adjustments.csv.",
                    path=os.path.normpath(self.folder / name),
                )
            )

    def write(self, name: str, content: bytes, made_from: str = "") -> None:
        """Write one file. Raise if someone else has changed it."""
        self.write_all([(name, content, made_from)])

    def write_all(self, files: list[tuple[str, bytes, str]]) -> None:
        """Write several files, each given as its name, its content and its `made_from`.

        The new digests are stored beside the old ones first. So after a crash, each file is still
        known as the grader's own, whichever content it has.
        """
        records = [(name, digest(content), made_from) for name, content, made_from in files]
        with self._store.transaction():
            for name, content_digest, _made_from in records:
                self.require_may_overwrite(name)
                self._store.connection.execute(
                    "UPDATE written SET made_from = '' WHERE path = ?", [name]
                )
                self._store.connection.execute(
                    "REPLACE INTO written VALUES (?,?,'')", [name, content_digest]
                )

        for name, content, _made_from in files:
            write_atomic(self.folder / name, content)

        with self._store.transaction():
            for name, content_digest, made_from in records:
                self._store.connection.execute("DELETE FROM written WHERE path = ?", [name])
                self._store.connection.execute(
                    "INSERT INTO written VALUES (?,?,?)", [name, content_digest, made_from]
                )

    def remove(self, name: str) -> None:
        """Forget a file, and delete it unless someone else has changed it."""
        if self.may_overwrite(name):
            (self.folder / name).unlink(missing_ok=True)
        self.forget(name)

    def forget(self, name: str) -> None:
        """Forget a file, and leave it where it is."""
        self._store.connection.execute("DELETE FROM written WHERE path = ?", [name])
